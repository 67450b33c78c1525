package orchestration_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func TestSpecJSONRoundTrips(t *testing.T) {
	for text, spec := range map[string]orchestration.Spec{
		`{"targets":{}}`: {},
		`{"targets":{"include":[{"ids":[]}]},"parallel":0,"overrun":"0s","retries":0,"waves":[{"select":{}}],"maxFailures":0}`: {
			Targets:  orchestration.Targets{Include: []orchestration.Selector{{IDs: []string{}}}},
			Parallel: strategy.Count(0), Overrun: new(time.Duration(0)), Retries: new(0),
			Waves: []orchestration.Wave{{Select: &orchestration.Selector{}}}, MaxFailures: strategy.Count(0),
		},
		`{"id":"007","kind":"pg","parameters":{"V":"","v":"1.10"},` +
			`"targets":{"include":[{"all":true}],"exclude":[{"ids":["a"],"labels":{"plan":""},"match":{"region":"^eu"}}]},` +
			`"start":"2027-01-09T22:00:00.5Z","parallel":"5%","limits":{"rack":"25%","region":2},"spacing":"1.5s",` +
			`"estimate":"45m","timeout":"2h","overrun":"1h30m","retries":5,"waves":[{"name":"canary","select":{"all":true},` +
			`"size":2,"promoteAt":"90%","soak":"2d","approval":true,"optional":true}],"maxFailures":"2%",` +
			`"supersedes":["old"],"notify":true,"notice":"7d","ignoreWindows":true,"ignoreFreezes":true,"dryRun":true}`: {
			ID: "007", Kind: "pg", Parameters: map[string]string{"v": "1.10", "V": ""},
			Targets: orchestration.Targets{
				Include: []orchestration.Selector{{All: true}},
				Exclude: []orchestration.Selector{{
					IDs: []string{"a"}, Labels: map[string]string{"plan": ""}, Match: map[string]string{"region": "^eu"},
				}},
			},
			Start:    time.Date(2027, 1, 9, 22, 0, 0, 5e8, time.UTC),
			Parallel: strategy.Percent(5),
			Limits:   map[string]strategy.Amount{"region": strategy.Count(2), "rack": strategy.Percent(25)},
			Spacing:  1500 * time.Millisecond, Estimate: 45 * time.Minute, Timeout: 2 * time.Hour,
			Overrun: new(90 * time.Minute), Retries: new(5),
			Waves: []orchestration.Wave{{
				Name: "canary", Select: &orchestration.Selector{All: true}, Size: strategy.Count(2),
				PromoteAt: strategy.Percent(90), Soak: 48 * time.Hour, Approval: true, Optional: true,
			}},
			MaxFailures: strategy.Percent(2), Supersedes: []string{"old"}, Notify: true, Notice: 7 * 24 * time.Hour,
			IgnoreWindows: true, IgnoreFreezes: true, DryRun: true,
		},
	} {
		written, err := json.Marshal(spec)
		require.NoError(t, err)
		assert.Equal(t, text, string(written))

		read := orchestration.Spec{Kind: "left over"}
		require.NoError(t, json.Unmarshal(written, &read))
		assert.Equal(t, spec, read)
	}
}

func TestSpecJSONIsTheSameForSpecsThatMeanTheSame(t *testing.T) {
	start := time.Date(2027, 1, 9, 22, 0, 0, 0, time.UTC)
	plain, err := json.Marshal(orchestration.Spec{Start: start})
	require.NoError(t, err)
	padded, err := json.Marshal(orchestration.Spec{
		Start: start.In(time.FixedZone("", 3600)), Parameters: map[string]string{}, Limits: map[string]strategy.Amount{},
		Waves: []orchestration.Wave{}, Supersedes: []string{}, Targets: orchestration.Targets{Exclude: []orchestration.Selector{}},
	})
	require.NoError(t, err)
	assert.Equal(t, string(plain), string(padded))
}

func TestSpecJSONReportsEveryFault(t *testing.T) {
	var spec orchestration.Spec
	err := json.Unmarshal([]byte(`{"ID": "a", "id": "b",
		"parallal": 2,
		"limits": {"region": 1, "Region": 2},
		"waves": [{"name": "a"}, {"soak": "soon"}]}`), &spec)

	require.ErrorIs(t, err, orchestration.ErrInvalid)
	assert.Equal(t, []string{
		`id: repeated key "id" (keys ignore letter case)`,
		`parallal: unknown key "parallal" (did you mean "parallel"?)`,
		`limits.Region: repeated key "Region" (keys ignore letter case)`,
		`waves[1].soak: "soon" is not a duration such as 45m, 2h30m or 7d`,
	}, strings.Split(err.Error(), "\n"))
}

func TestSpecJSONNeverTakesAMissingValueForNoLimit(t *testing.T) {
	for _, c := range []struct{ place, text string }{
		{"parallel", `{"parallel": _}`},
		{"limits", `{"limits": _}`},
		{"limits.region", `{"limits": {"region": _}}`},
		{"maxFailures", `{"maxFailures": _}`},
		{"timeout", `{"timeout": _}`},
		{"start", `{"start": _}`},
		{"dryRun", `{"dryRun": _}`},
		{"waves", `{"waves": _}`},
		{"waves[0]", `{"waves": [_]}`},
		{"waves[0].select", `{"waves": [{"select": _}]}`},
		{"waves[0].size", `{"waves": [{"size": _}]}`},
		{"waves[0].approval", `{"waves": [{"approval": _}]}`},
		{"targets.exclude", `{"targets": {"exclude": _}}`},
		{"targets.exclude[0]", `{"targets": {"exclude": [_]}}`},
		{"targets.include[0].labels", `{"targets": {"include": [{"all": true, "labels": _}]}}`},
	} {
		for _, nothing := range []string{`null`, `""`} {
			text := strings.Replace(c.text, "_", nothing, 1)
			assert.ErrorContains(t, json.Unmarshal([]byte(text), new(orchestration.Spec)), c.place+": ", text)
		}
	}
}

func TestSpecJSONDoesNotWriteWhatItCouldNotRead(t *testing.T) {
	clash := map[string]string{"plan": "a", "Plan": "b"}
	for _, spec := range []orchestration.Spec{
		{Limits: map[string]strategy.Amount{"region": {}}},
		{Limits: map[string]strategy.Amount{"region": strategy.Count(1), "REGION": strategy.Count(2)}},
		{Targets: orchestration.Targets{Include: []orchestration.Selector{{Labels: clash}}}},
		{Waves: []orchestration.Wave{{Select: &orchestration.Selector{Match: clash}}}},
	} {
		_, err := json.Marshal(spec)
		assert.ErrorIs(t, err, orchestration.ErrInvalid)
	}
}

func TestPartsOfASpecAreReadAsStrictly(t *testing.T) {
	for _, part := range []any{new(orchestration.Wave), new(orchestration.Targets), new(orchestration.Selector)} {
		assert.ErrorIs(t, json.Unmarshal([]byte(`{"colour": "red"}`), part), orchestration.ErrInvalid)
		assert.ErrorIs(t, json.Unmarshal([]byte(`null`), part), orchestration.ErrInvalid)
	}
}
