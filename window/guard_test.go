package window_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

const guardedPolicy = `{"guards":[` +
	`{"name":"quorum","per":"cluster","maxDown":1,"rest":"10m"},` +
	`{"name":"capacity","per":"region","maxDown":"5%","match":{"plan":"premium"},"ignoreFailed":true},` +
	`{"maxDown":200}],` +
	`"down":{"health":"failing|stopped"}}`

func TestGuardsCoverGroupAndAllow(t *testing.T) {
	guards := policy(t, guardedPolicy).Guards()
	require.Len(t, guards, 3)
	quorum, capacity, fleet := guards[0], guards[1], guards[2]
	premium := map[string]string{"Cluster": "a", "PLAN": "premium"}

	assert.Equal(t, 10*time.Minute, quorum.Rest)
	assert.True(t, quorum.Covers(nil))
	assert.Equal(t, "a", quorum.Group(premium))
	assert.Equal(t, 1, quorum.Allows(50))
	assert.False(t, quorum.IsPercentage())

	assert.True(t, capacity.IgnoreFailed)
	assert.True(t, capacity.Covers(premium))
	assert.False(t, capacity.Covers(map[string]string{"plan": "trial"}))
	assert.Empty(t, capacity.Group(premium))
	assert.True(t, capacity.IsPercentage())
	for size, want := range map[int]int{0: 1, 19: 1, 39: 1, 40: 2, 1000: 50} {
		assert.Equal(t, want, capacity.Allows(size), "of %d", size)
	}

	assert.Empty(t, fleet.Group(map[string]string{"": "x"}))
	assert.Equal(t, 200, fleet.Allows(3))
}

func TestDownMatchesLabelsAndNothingWithoutTheKey(t *testing.T) {
	failing := map[string]string{"Health": "failing"}
	assert.True(t, policy(t, guardedPolicy).Down(failing))
	assert.False(t, policy(t, guardedPolicy).Down(map[string]string{"health": "good"}))
	assert.False(t, policy(t, guardedPolicy).Down(nil))
	assert.False(t, policy(t, `{"guards": [{"maxDown": 1}]}`).Down(failing))

	var none *window.Policy
	assert.False(t, none.Down(failing))
	assert.Nil(t, none.Guards())
}

func TestGuardsReadBackFromTheirCanonicalJSON(t *testing.T) {
	typed := policy(t, `{"Down": {"health": "failing|stopped", "other": ""}, "guards": [
		{"MaxDown": "1", "rest": "600s", "per": " cluster", "name": "quorum", "ignoreFailed": false},
		{"name": "capacity", "per": "region", "maxDown": " 5 %", "match": {"plan": "premium"}, "ignoreFailed": "yes"},
		{"maxDown": 200, "rest": "0s", "match": {}}]}`)
	inGo, err := window.NewPolicy(window.PolicySpec{
		Guards: []window.GuardSpec{
			{Name: "quorum", Per: "cluster", MaxDown: "1", Rest: 10 * time.Minute},
			{Name: "capacity", Per: "region", MaxDown: "5%", Match: map[string]string{"plan": "premium"}, IgnoreFailed: true},
			{MaxDown: "200"},
		},
		Down: map[string]string{"health": "failing|stopped"},
	})
	require.NoError(t, err)
	for _, p := range []*window.Policy{typed, inGo, policy(t, guardedPolicy)} {
		data, err := json.Marshal(p)
		require.NoError(t, err)
		assert.Equal(t, guardedPolicy, string(data))
	}
}

func TestGuardsAndDownNeedTheSecondStoredFormat(t *testing.T) {
	assert.Equal(t, 2, policy(t, `{"guards": [{"maxDown": 1}]}`).StoredFormat())
	assert.Equal(t, 2, policy(t, `{"down": {"health": "bad"}}`).StoredFormat())
	assert.Equal(t, 1, policy(t, `{"guards": []}`).StoredFormat())
}

func TestABadGuardIsOneErrorWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		`{"guards": [{"per": "cluster"}]}`:                  `guards[0].maxDown: a guard needs "maxDown"`,
		`{"guards": [{"maxDown": null}]}`:                   `guards[0].maxDown: a guard needs "maxDown"`,
		`{"guards": [{"maxDown": ""}]}`:                     `guards[0].maxDown: "" is not a count`,
		`{"guards": [{"maxDown": 1}, {"maxDown": 0}]}`:      `guards[1].maxDown: zero would let nothing start`,
		`{"guards": [{"maxDown": "0%"}]}`:                   `guards[0].maxDown: zero would let nothing start`,
		`{"guards": [{"maxDown": -1}]}`:                     `guards[0].maxDown: "-1" is not a count`,
		`{"guards": [{"maxDown": "2.5%"}]}`:                 `guards[0].maxDown: "2.5%" is not a count`,
		`{"guards": [{"maxDown": "101%"}]}`:                 `guards[0].maxDown: "101%" is more than 100%`,
		`{"guards": [{"maxDown": 99999999999999999999}]}`:   `is out of range`,
		`{"guards": [{"maxDwn": 1}]}`:                       `(did you mean "maxDown"?)`,
		`{"guards": [{"maxDown": 1, "rest": "-1m"}]}`:       `guards[0].rest: want a rest between 0s and 365d`,
		`{"guards": [{"maxDown": 1, "rest": 10}]}`:          `guards[0].rest: `,
		`{"guards": [{"maxDown": 1, "per": ["a", "b"]}]}`:   `guards[0].per: want one label, not a list`,
		`{"guards": [{"maxDown": 1, "name": "a\nb"}]}`:      `guards[0].name: a name has at most`,
		`{"guards": [{"maxDown": 1, "match": {"a": "("}}]}`: `guards[0].match.a: "(" is not a regular expression`,
		`{"guards": [{"maxDown": 1, "per": null}]}`:         `guards[0].per: want a label, not nothing`,
		`{"guards": [null]}`:                                `guards[0]: want a guard, not nothing`,
		`{"guards": ["quorum"]}`:                            `guards[0]: want `,
		`{"guards": {"maxDown": 1}}`:                        `guards: want a list`,
		`{"down": {}}`:                                      `down: it is empty`,
		`{"down": null}`:                                    `down: it is empty`,
		`{"down": {"health": ""}}`:                          `down: it is empty`,
		`{"down": {"health": null}}`:                        `down: it is empty`,
		`{"down": {"health": ["a", "b"]}}`:                  `down.health: want one pattern`,

		`{"guards": [` + strings.Repeat(`{"maxDown": 1},`, 100) + `{"maxDown": 1}]}`: `guards: 101 guards are more than the limit of 100`,
	} {
		_, err := window.ParsePolicy([]byte(text))
		var problems window.Problems
		require.ErrorAs(t, err, &problems, text)
		assert.Len(t, problems, 1, text)
		assert.ErrorContains(t, err, want)
	}
	_, err := window.NewPolicy(window.PolicySpec{Guards: []window.GuardSpec{{Per: "cluster"}}, Down: map[string]string{}})
	assert.ErrorContains(t, err, `guards[0].maxDown: a guard needs`)
	assert.ErrorContains(t, err, `down: it is empty`)
}

func TestGuardsLeaveWindowsAndTheirSchedulesAlone(t *testing.T) {
	p := policy(t, guardedPolicy)
	own := window.Runtime{Windows: []window.Window{window.MustParse("Sat")}}
	assert.Equal(t, outcome(nil, own), outcome(p, own))
	assert.Equal(t, outcome(nil, window.Runtime{}), outcome(p, window.Runtime{}))

	calculator := window.NewCalculator(p, nil)
	assert.Same(t,
		calculator.Schedule(window.Runtime{Labels: map[string]string{"cluster": "a"}}),
		calculator.Schedule(window.Runtime{Labels: map[string]string{"cluster": "b", "health": "failing"}}))
}

func TestLabelKeysNameThoseOfGuardsOnce(t *testing.T) {
	p := policy(t, `{"rules": [{"match": {"Region": "eu"}, "allow": "Sat"}], "down": {"health": "bad"},
		"guards": [{"per": "region", "maxDown": 1}, {"per": "cluster", "maxDown": 1, "match": {"plan": "a", "CLUSTER": "db"}}]}`)
	assert.Equal(t, []string{"Region", "cluster", "plan", "health"}, p.LabelKeys())
}

func TestScopeIsOfPerAndMatchAlone(t *testing.T) {
	guards := policy(t, `{"guards": [
		{"per": "cluster", "match": {"a": "1", "b": "2"}, "maxDown": 1},
		{"per": "Cluster", "match": {"B": "2", "a": "1", "c": ""}, "maxDown": "9%", "name": "other", "rest": "1h", "ignoreFailed": true},
		{"per": "cluster", "match": {"a": "1"}, "maxDown": 1},
		{"per": "cluster", "match": {"a": "2", "b": "1"}, "maxDown": 1},
		{"match": {"a": "1", "b": "2"}, "maxDown": 1}]}`).Guards()
	assert.Equal(t, guards[0].Scope(), guards[1].Scope())
	for _, other := range guards[2:] {
		assert.NotEqual(t, guards[0].Scope(), other.Scope())
	}
}

func TestLintWarnsOfGuardsThatProtectLessThanTheySeemTo(t *testing.T) {
	var opts window.LintOptions
	for _, cluster := range strings.Split("a a b b c c c d", " ") {
		opts.Fleet = append(opts.Fleet, window.Runtime{Labels: map[string]string{"Cluster": cluster, "health": "good"}})
	}
	for guard, want := range map[string][]string{
		`{"per": "cluster", "maxDown": 1}`:     nil,
		`{"per": "cluster", "maxDown": "99%"}`: nil,
		`{"per": "clustr", "maxDown": 9}`:      {`guards[0].per: no runtime has the label "clustr", so all are one group (did you mean "Cluster"?)`},
		`{"per": "cluster", "maxDown": 2}`:     {`guards[0].maxDown: 2 lets all of a group be down at once in 2 groups, such as the 2 runtimes with cluster "a"`},
		`{"maxDown": 8}`:                       {`guards[0].maxDown: 8 lets all 8 runtimes that the guard covers be down at once`},

		`{"per": "cluster", "maxDown": "100%", "match": {"cluster": "c|d"}}`: {`100% lets all 3 runtimes with cluster "c" be down at once`},
		`{"maxDown": 1, "match": {"plan": "premium"}}`:                       {`guards[0].match.plan: no runtime has the label "plan"`},
		`{"maxDown": 1, "match": {"cluster": "a│b"}}`:                        {`only looks like "|"`, `guards[0]: the guard covers no runtime`},
	} {
		assertWarnings(t, `{"guards": [`+guard+`]}`, opts, want...)
	}
	assertWarnings(t, `{"guards": [{"maxDown": 1}], "down": {"helth": "bad"}}`, opts, `down.helth: no runtime has the label "helth" (did you mean "health"?)`)
	assertWarnings(t, `{"guards": [{"maxDown": 1}], "down": {"alarm": "on"}}`, opts)
	assertWarnings(t, `{"down": {"health": "bad"}}`, window.LintOptions{}, "down: it has no effect")
}
