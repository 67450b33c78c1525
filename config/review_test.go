package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

func review(t *testing.T, rollout, fleet string, fields ...string) window.Problems {
	t.Helper()
	spec, err := config.ReadRollout("rollout", strings.NewReader(rollout))
	require.NoError(t, err)
	inventory, err := inventory(fleet, fields...)
	require.NoError(t, err)
	return config.Review(config.Inputs{Spec: &spec, Inventory: inventory})
}

func TestWhichUnusedLabelsAreDoubted(t *testing.T) {
	for severity, columns := range map[window.Severity][][2]string{
		window.SeverityError: {
			{"Maintenance Window", "Saturday nights"}, {"maintenance_window", "10 p.m. or so"}, {"DBWindow", "2200-0400"},
			{"WINDOW 2", "22.00-04.00"}, {"patch-window", "22h00"}, {"change window", "Mo-Fr"}, {"cronWindow", "0 2 * * 6"},
			{"next window", "FREQ=WEEKLY;BYDAY=SA"}, {"window.begin", "010000+0100"}, {"Blackout", "2027-12-20"},
			{"Blackouts", "20.12. bis 3.1."}, {"blackout dates", "from Dec 20th"}, {"Code Freeze", "12/20/27 on"},
			{"freezeUntil", "3 January, perhaps"}, {"Blackout", "20271220"}, {"Blackout", "weekends"},
		},
		window.SeverityWarning: {
			{"freeze_exempt", "true"}, {"maintenanceWindow.day", "7"}, {"freeze_country", "FR"}, {"freeze version", "1.10.3"},
			{"window owner", "Sunil May"}, {"Patch Schedule", "every 2 weeks from 2027-01-10 02:00 for 4h"},
			{"Patch Schedule", "Sat 22:00-04:00 ET"}, {"Closed", "2027-12-21..2028-01-03"}, {"Maintenance Windows", "Saturday nights"},
			{"Time Zone", "Asia/Tokyo"}, {"TZ", "CET"}, {"zone", "+02:00"},
		},
		"": {
			{"Windows version", "2022"}, {"is_windows", "true"}, {"Windows language", "fr"}, {"antifreeze", "yes"},
			{"created", "2025-03-01T10:00:00Z"}, {"updated", "2025-03-01 10:00"}, {"backup day", "Sat"}, {"version", "1.10..1.12"},
			{"zone", "eu-west-1a"}, {"zone", "west"}, {"labels.blackout", "2027-12-20"}, {"labels.tz", "Asia/Tokyo"},
		},
	} {
		for _, c := range columns {
			problems := review(t, everyRuntime, "id\twindow\t"+c[0]+"\na\tSat\t\nb\tSat\t"+c[1]+"\n")
			if severity == "" {
				assert.Empty(t, problems, c)
			} else if assert.Len(t, problems, 1, c) {
				assert.Equal(t, severity, problems[0].Severity, c)
				assert.Equal(t, "pipe: "+c[0], problems[0].Place)
			}
		}
	}
}

func TestALostWindowsErrorShowsWaysOutThatWork(t *testing.T) {
	const fleet = "id,Blackout Dates\na,none\nb,Dec 21..Jan 3\n"
	assert.EqualError(t, review(t, everyRuntime, fleet), `pipe: Blackout Dates: would be only a label, and so be ignored, but the runtime "b" has "Dec 21..Jan 3": `+
		`if it is the runtime's freeze, name it "freeze" or give --field 'freeze=Blackout Dates'; if it is a label, name it "labels.Blackout Dates"`)
	assert.Empty(t, review(t, everyRuntime, strings.Replace(fleet, "none", "", 1), "freeze=Blackout Dates"))
	assert.Empty(t, review(t, everyRuntime, strings.Replace(fleet, "Blackout", "labels.Blackout", 1)))
	assert.Empty(t, review(t, everyRuntime, fleet, "note=Blackout Dates"))
	assert.Empty(t, review(t, everyRuntime+"limits: {blackout dates: 1}", fleet))
}

func TestOneLostWindowAmongManyValuesIsFound(t *testing.T) {
	problems := review(t, everyRuntime, "id,Blackout\n"+rows(5000, "r%d,ticket %[1]d\n")+"last,Dec 24\n")
	require.Len(t, problems, 1)
	assert.Equal(t, window.SeverityError, problems[0].Severity)
}

func TestAWindowThatFieldsLeaveBehindIsNotLostInSilence(t *testing.T) {
	assert.ErrorContains(t, review(t, everyRuntime, "id,window,slot\na,Sat,Sun\n", "window=slot"), "pipe: window: would be only a label")

	const nested = `[{"host": "a", "disks": [1], "maintenanceWindow": {"text": "Sat"}}]`
	assert.EqualError(t, review(t, everyRuntime, nested, "id=host"),
		"pipe: maintenanceWindow: is passed over; if it is the runtime's window, give --field window=maintenanceWindow")
	assert.Empty(t, review(t, everyRuntime, nested, "id=host", "window=maintenanceWindow.text"))
}

func TestReviewOfASpec(t *testing.T) {
	fleet := "id,plan,region\nvault,Dedicated,us\n" + rows(19, "db-%d,trial,eu\n")
	for rollout, want := range map[string]string{
		"targets: {include: [{labels: {plan: trial}}, {ids: [Vault]}]}":                               `targets.include[1]: the selector misses "vault" only by`,
		"targets: {include: [{match: {plan: ^gold}}]}":                                                `targets.include[0]: the selector {plan: "^gold"} matches no runtime`,
		"targets: {include: [{all: true}], exclude: [{labels: {pln: x}}]}":                            `targets.exclude[0]: no runtime has the label "pln" (did you mean "plan"?)`,
		"targets: {include: [{labels: {region: eu}}]}\nwaves: [{name: a, select: {ids: [vault]}}]":    `waves[0].select: the selector {id: "vault"} matches no runtime of the targets`,
		everyRuntime + "waves: [{name: a, size: 25%}]\nmaxFailures: 15%":                              `maxFailures: the budget of 3 is more than half of the first wave, "a", which has 5`,
		everyRuntime + "waves: [{name: a, size: 10, select: {labels: {region: us}}}]\nmaxFailures: 1": `which has 1`,
		everyRuntime + "waves: [{name: a, size: 25%}]\nmaxFailures: 14%":                              "",
		everyRuntime + "waves: [{name: a, size: 25%, maxFailures: 1}]\nmaxFailures: 15%":              "",
		everyRuntime + "order: {per: regoin, by: plan, values: [trial]}":                              `order.per: no runtime has the label "regoin" (did you mean "region"?)`,
		everyRuntime + "order: {per: region, by: role, values: [replica]}":                            `order.by: no runtime has the label "role"`,
		everyRuntime + "order: {per: Region, by: plan, values: trial}":                                "",
		everyRuntime + "maxFailures: 20\nlimits: {Region: 1}":                                         "",
	} {
		if problems := review(t, rollout, fleet); want == "" {
			assert.Empty(t, problems, rollout)
		} else if assert.Len(t, problems, 1, rollout) {
			assert.ErrorContains(t, problems, want)
		}
	}
}

func TestOnlyAnUnfinishedRolloutOfTheSameNamedKindCompetes(t *testing.T) {
	earlier := func(id, kind string, state orchestration.State) orchestration.Orchestration {
		return orchestration.Orchestration{ID: id, Spec: orchestration.Spec{Kind: kind}, State: state}
	}
	all := []orchestration.Orchestration{
		earlier("paused", "postgres", orchestration.Paused), earlier("superseded", "postgres", orchestration.InProgress),
		earlier("done", "postgres", orchestration.Succeeded), earlier("other", "kernel", orchestration.Pending),
		earlier("unnamed", "", orchestration.Pending), earlier("itself", "postgres", orchestration.Pending),
	}
	problems := config.Review(config.Inputs{Earlier: all, Spec: &orchestration.Spec{ID: "itself", Kind: "postgres", Supersedes: []string{"superseded"}}})
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, `"paused"`)
	assert.Empty(t, config.Review(config.Inputs{Earlier: all, Spec: &orchestration.Spec{ID: "new"}}))
	assert.Empty(t, config.Review(config.Inputs{Earlier: all, Spec: &orchestration.Spec{ID: "new", Kind: "postgres", Overtakes: true}}))
}

func TestALabelThatAGuardNamesIsNotTakenForALostWindow(t *testing.T) {
	inventory, err := config.LoadInventory(write(t, "fleet.csv", "id,slot\na,Sat 22:00-04:00\n"))
	require.NoError(t, err)
	require.Len(t, config.Review(config.Inputs{Inventory: inventory}), 1)
	policy, err := config.LoadPolicy(write(t, "policy.yaml", "guards:\n  - {per: slot, maxDown: 5%}\n"))
	require.NoError(t, err)
	assert.Empty(t, config.Review(config.Inputs{Inventory: inventory, Policy: policy}))
}

func TestABadGuardNamesItsLine(t *testing.T) {
	_, err := config.LoadPolicy(write(t, "policy.yaml", "guards:\n  - {maxDown: 1}\n  - per: cluster\n    maxDown: 0\n"))
	assert.ErrorContains(t, err, "policy.yaml:4: guards[1].maxDown: zero")
	_, err = config.LoadPolicy(write(t, "policy.yaml", "guards:\n"))
	assert.ErrorContains(t, err, "guards has no value", "a file that was cut short lifts no guard")
}

func TestLintWarnsOfAPatternThatYAMLTookForNothing(t *testing.T) {
	path := write(t, "policy.yaml", "rules:\n- match:\n    plan: #trial\n    region: \"\"\n    tier: NULL\n  allow: Sat\n")
	problems, err := config.LintPolicy(path, lintTime, window.LintOptions{})
	require.NoError(t, err)
	require.Len(t, problems, 2)
	assert.Equal(t, []any{"rules[0].match.plan", 3, "rules[0].match.tier", 5}, []any{problems[0].Place, problems[0].Line, problems[1].Place, problems[1].Line})
}
