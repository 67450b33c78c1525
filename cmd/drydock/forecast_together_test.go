package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type fleetForecastCase struct {
	Name, At                     string
	Rollout, Policy, Fleet, Want json.RawMessage
	Rollouts                     []json.RawMessage
	Fail                         []string
}

type wantedForecast struct {
	ID                    string
	Starts                map[string]*string
	Finish                *string
	Unschedulable, Forced []string
	Codes                 map[string][]string
}

type fullForecast struct {
	ID         string
	Finish     *string
	Operations []struct {
		Runtime string
		Start   *string
		Forced  bool
	}
	Unschedulable []struct{ Runtime, Code string }
	Skipped       []string
	Advice        json.RawMessage
}

func (want wantedForecast) check(t *testing.T, got fullForecast) {
	assert.Equal(t, want.ID, got.ID)
	assert.Equal(t, want.Finish, got.Finish)
	starts := map[string]*string{}
	var forced, never []string
	for _, op := range got.Operations {
		starts[op.Runtime] = op.Start
		if op.Forced {
			forced = append(forced, op.Runtime)
		}
	}
	for runtime, start := range want.Starts {
		assert.Equal(t, start, starts[runtime], runtime)
		assert.Equal(t, start == nil, slices.Contains(got.Skipped, runtime), runtime)
	}
	for _, u := range got.Unschedulable {
		never = append(never, u.Runtime)
		if codes := want.Codes[u.Runtime]; codes != nil {
			assert.Contains(t, codes, u.Code)
		}
	}
	assert.ElementsMatch(t, want.Unschedulable, never)
	if want.Forced != nil {
		assert.ElementsMatch(t, want.Forced, forced)
	}
}

func TestFleetForecastCases(t *testing.T) {
	for _, c := range readCases[fleetForecastCase](t, "fleet-forecasts.json") {
		t.Run(c.Name, func(t *testing.T) {
			dir := t.TempDir()
			args := []string{"forecast", "--fleet", saveIn(t, dir, "fleet.json", c.Fleet), "--at", c.At, "--json"}
			if c.Policy != nil {
				args = append(args, "--policy", saveIn(t, dir, "policy.json", c.Policy))
			}
			for _, runtime := range c.Fail {
				args = append(args, "--fail", runtime)
			}
			asList := func(text string) string { return text }
			if c.Rollout != nil {
				c.Rollouts = []json.RawMessage{c.Rollout}
				asList = func(text string) string { return "[" + text + "]" }
			}
			for i, rollout := range c.Rollouts {
				args = append(args, saveIn(t, dir, fmt.Sprint(i, ".json"), rollout))
			}
			got := drydock(t, args...)
			wanted, forecasts := decoded[[]wantedForecast](t, asList(string(c.Want))), decoded[[]fullForecast](t, asList(got.stdout))
			require.Len(t, forecasts, len(wanted), got.stderr)
			status := 0
			for i, want := range wanted {
				want.check(t, forecasts[i])
				status = max(status, min(len(want.Unschedulable), 1))
			}
			assert.Equal(t, status, got.status)
		})
	}
}

const anHourEach = "targets: {include: [{all: true}]}\nestimate: 1h\n"

func forecastOfFour(t *testing.T, args ...string) outcome {
	fleet := file(t, "f.csv", "id,window,Blackout exempt\na,,\nb,,\nc,,\nd,,yes\n")
	return drydock(t, append([]string{"forecast", "--fleet", fleet, "--at", "2027-01-04T00:00:00Z"}, args...)...)
}

func TestSeveralRolloutsAreSummedUpAndWarnedOfOnce(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	got := forecastOfFour(t, file(t, "os.yaml", anHourEach), file(t, "db.yaml", anHourEach+"limits: {rack: 1}\nmaxFailures: 0"), "--fail", "b", "--html", page)
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stdout, "os       4         Mon 2027-01-04 04:00 UTC\ndb       4         never, without a person\n")
	assert.Regexp(t, `^warning: .*f.csv: Blackout exempt.*\nwarning: db: limits: no runtime has the label "rack"\n$`, got.stderr)
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "2 rollouts together")
}

func TestForecastSaysHowFarPastTheDeadlineItGoes(t *testing.T) {
	got := drydock(t, "forecast", file(t, "r.yaml", anHourEach+"deadline: 2027-01-05 01:00:00+01:00"),
		"--fleet", file(t, "f.csv", "id,window\na,Mon\nb,Sat\nc,Sun\n"), "--at", "2027-01-04T00:00:00Z")
	assert.Contains(t, got.stdout, "forces 2 operations. The last forced one ends 2h after it.")
	assert.Contains(t, got.stdout, "Tue 2027-01-05 02:00 UTC (forced)")
}

func TestAdvice(t *testing.T) {
	rollout := file(t, "r.yaml", anHourEach)
	got := forecastOfFour(t, rollout, "--by", "2027-01-04T02:00:00Z", "--json")
	assert.Equal(t, 1, got.status)
	assert.JSONEq(t, `{"meets": false, "late": ["c", "d"], "changes": [{"change": "parallel", "to": 2, "finish": "2027-01-04T02:00:00Z", "meets": true}]}`,
		string(decoded[fullForecast](t, got.stdout).Advice))
	assert.Contains(t, forecastOfFour(t, rollout, "--by", "2027-01-04T02:00:00Z").stdout, `
r is not done by Mon 2027-01-04 02:00 UTC: it is 2h late.
Later or never: c, d.

ONE CHANGE ALONE     FINISH                    IN TIME
raise parallel to 2  Mon 2027-01-04 02:00 UTC  yes
`)
	got = forecastOfFour(t, rollout, "--by", "2027-01-04T04:00:00Z", "--json")
	assert.Zero(t, got.status)
	assert.JSONEq(t, `{"meets": true, "late": [], "changes": []}`, string(decoded[fullForecast](t, got.stdout).Advice))
}

func TestForecastsThatMakeNoSenseAreRefused(t *testing.T) {
	rollout, store := file(t, "r.yaml", anHourEach), filepath.Join(t.TempDir(), "state.db")
	for want, got := range map[string]outcome{
		"name a rollout file":       forecastOfFour(t),
		`two rollouts have the ID`:  forecastOfFour(t, rollout, rollout),
		"advice for one rollout":    forecastOfFour(t, rollout, file(t, "s.yaml", anHourEach), "--by", "2027-01-05T00:00:00Z"),
		"name it with --store":      forecastOfFour(t, file(t, "undo.yaml", "reverts: r\nestimate: 1h")),
		"only run and serve create": forecastOfFour(t, rollout, "--store", store),
	} {
		assert.Equal(t, 2, got.status, want)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout, want)
	}
	assert.NoFileExists(t, store)
}
