package orchestration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// pairs is a fleet of clusters of two: a1, a2, b1 and so on.
func pairs(clusters string) (fleet []orch.Runtime) {
	for _, cluster := range strings.Split(clusters, "") {
		for _, member := range []string{"1", "2"} {
			fleet = append(fleet, orch.Runtime{ID: cluster + member, Labels: map[string]string{"cluster": cluster}})
		}
	}
	return fleet
}

// advise is about the last of the specs.
func advise(t *testing.T, by string, fleet []orch.Runtime, policyJSON string, specs ...orch.Spec) orch.Advice {
	t.Helper()
	var policy *window.Policy
	if policyJSON != "" {
		var err error
		policy, err = window.ParsePolicy([]byte(policyJSON))
		require.NoError(t, err)
	}
	joint, err := orch.JointPreview(specs, fleet, policy, monday)
	require.NoError(t, err)
	advice, err := joint.Advise(t.Context(), orch.Goal{ID: specs[len(specs)-1].ID, By: at(by)})
	require.NoError(t, err)
	return advice
}

func changes(advice orch.Advice) string {
	return listOf(advice.Changes, func(c orch.Change) string {
		text := c.Lifted + " " + hhmm(c.Finish)
		if c.To > 0 {
			text += fmt.Sprint(" at ", c.To)
		}
		if c.Meets {
			text += " meets"
		}
		return text
	})
}

func TestAGoalThatIsMetNeedsNoAdvice(t *testing.T) {
	advice := advise(t, "00:20", pairs("ab"), "", fiveMinutes(orch.Spec{}))
	written, err := json.Marshal(advice)
	require.NoError(t, err)
	assert.JSONEq(t, `{"meets": true, "late": [], "changes": []}`, string(written))
}

func TestAdviceFindsTheParallelThatMeetsTheGoal(t *testing.T) {
	advice := advise(t, "00:17", pairs("abcde"), "", fiveMinutes(orch.Spec{Parallel: percent(20)}))
	written, err := json.Marshal(advice)
	require.NoError(t, err)
	assert.JSONEq(t, `{"meets": false, "late": ["d1", "d2", "e1", "e2"],
		"changes": [{"change": "parallel", "to": 4, "finish": "2027-01-04T00:15:00Z", "meets": true}]}`, string(written))

	assert.Equal(t, "parallel 00:05 at 10 meets", changes(advise(t, "00:05", pairs("abcde"), "", fiveMinutes(orch.Spec{}))))
	assert.Equal(t, "parallel 00:05", changes(advise(t, "00:04", pairs("abcde"), "", fiveMinutes(orch.Spec{}))))
}

func TestAdviceListsOnlyWhatHelpsSoonestFirst(t *testing.T) {
	spec := fiveMinutes(orch.Spec{
		Parallel: count(10), Limits: map[string]strategy.Amount{"cluster": count(2)}, Notice: 30 * time.Minute,
		Waves: []orch.Wave{{Name: "first", Size: count(2), Parallel: count(1), Soak: 2 * time.Hour}},
	})
	policy := `{"guards": [{"maxDown": 10}, {"per": "cluster", "maxDown": 1, "match": {"cluster": "b"}, "rest": "15m"}]}`
	assert.Equal(t, "waves[0].soak 01:35 meets, notice 02:35, guards[1] 02:45, waves[0].parallel 03:00",
		changes(advise(t, "02:00", pairs("ab"), policy, spec)))
}

func TestAnyFinishIsSoonerThanNone(t *testing.T) {
	fleet := []orch.Runtime{{ID: "a"}, {ID: "b", Windows: windows("Tue"), Freezes: windows("Tue")}}
	advice := advise(t, "12:00", fleet, "", fiveMinutes(orch.Spec{}))
	assert.Equal(t, []string{"b"}, advice.Late)
	assert.Equal(t, "windows 00:10 meets, freezes Tue 00:05", changes(advice))
}

func TestAdviceAllowsForTheOtherRollouts(t *testing.T) {
	other := complete(orch.Spec{ID: "os", Targets: orch.IDs("a1"), Estimate: time.Hour})
	patch := fiveMinutes(orch.Spec{Targets: orch.IDs("a2")})
	policy := `{"guards": [{"per": "cluster", "maxDown": 1}]}`
	assert.True(t, advise(t, "00:30", pairs("a"), policy, patch).Meets)
	assert.Equal(t, "guards[0] 00:05 meets", changes(advise(t, "00:30", pairs("a"), policy, other, patch)))
}

// Each line is checked by making the change in the spec or the policy, as its reader would.
func TestEveryLineOfAdviceComesTrue(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range *forecastSeeds / 2 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := randomCrowd(t, seed)
			last := len(c.Specs) - 1
			goal := orch.Goal{ID: c.Specs[last].ID, By: c.At.Add(c.dice.quarters(1500)), WhatIf: c.WhatIf}
			joint, err := orch.JointPreview(c.Specs, c.Fleet, c.Policy, c.At)
			require.NoError(t, err)
			advice, err := joint.Advise(t.Context(), goal)
			require.NoError(t, err)
			for _, change := range advice.Changes {
				seen[strings.Trim(change.Lifted, "0123456789]")] = true
				require.Equal(t, change.Finish, c.changed(t, change).forecast(t)[last].Finish, change.Lifted)
				if change.To > 1 {
					change.To--
					finish := c.changed(t, change).forecast(t)[last].Finish
					require.True(t, finish.IsZero() || finish.After(goal.By), "a parallel of %d meets it too", change.To)
				}
			}
		})
	}
	for _, lifted := range []string{"parallel", "limits.region", "spacing", "notice", "waves[0].soak", "guards[", "windows", "freezes"} {
		assert.True(t, seen[lifted], "no advice was to lift %s", lifted)
	}
}

// changed returns the crowd with a change made to its last spec or its policy.
func (c crowd) changed(t *testing.T, change orch.Change) crowd {
	data, err := json.Marshal(c.Specs)
	require.NoError(t, err)
	c.Specs = nil
	require.NoError(t, json.Unmarshal(data, &c.Specs))
	spec := &c.Specs[len(c.Specs)-1]
	var n int
	is := func(format string) bool {
		_, err := fmt.Sscanf(change.Lifted, format, &n)
		return err == nil
	}
	switch lifted := change.Lifted; {
	case lifted == "parallel" && change.To > 0:
		spec.Parallel = count(change.To)
	case lifted == "parallel":
		spec.Parallel = percent(100)
	case lifted == "spacing":
		spec.Spacing = 0
	case lifted == "notice":
		spec.Notice = 0
	case lifted == "windows":
		spec.IgnoreWindows = true
	case lifted == "freezes":
		spec.IgnoreFreezes = true
	case is("waves[%d].soak"):
		spec.Waves[n].Soak = 0
	case is("waves[%d].parallel"):
		spec.Waves[n].Parallel = strategy.Amount{}
	case is("guards[%d]"):
		c.forecastWorld = new(*c.forecastWorld)
		c.Policy = withoutGuard(t, c.Policy, n)
	default:
		delete(spec.Limits, strings.TrimPrefix(lifted, "limits."))
	}
	return c
}

func withoutGuard(t *testing.T, policy *window.Policy, n int) *window.Policy {
	data, err := json.Marshal(policy)
	require.NoError(t, err)
	var keys map[string]any
	require.NoError(t, json.Unmarshal(data, &keys))
	if keys["guards"] = slices.Delete(keys["guards"].([]any), n, n+1); len(policy.Guards()) == 1 {
		delete(keys, "guards")
	}
	data, err = json.Marshal(keys)
	require.NoError(t, err)
	policy, err = window.ParsePolicy(data)
	require.NoError(t, err)
	return policy
}

func TestAdviceTellsOfItsProgressAndStopsWithItsContext(t *testing.T) {
	spec := fiveMinutes(orch.Spec{Spacing: time.Second, Notice: time.Minute})
	joint, err := orch.JointPreview([]orch.Spec{spec}, pairs("abcdefgh"), nil, monday)
	require.NoError(t, err)
	var reports []int
	goal := orch.Goal{ID: spec.ID, By: at("00:30"), Progress: func(done, planned int) {
		assert.LessOrEqual(t, done, planned)
		reports = append(reports, done)
	}}
	_, err = joint.Advise(t.Context(), goal)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2, 3, 4, 5, 6, 7, 8, 9}, reports, "as it is, three lifts, and five halvings")

	ctx, cancel := context.WithCancel(t.Context())
	goal.Progress = func(done, _ int) {
		assert.Equal(t, 1, done)
		cancel()
	}
	_, err = joint.Advise(ctx, goal)
	require.ErrorIs(t, err, context.Canceled)

	_, err = joint.Advise(t.Context(), orch.Goal{ID: "other", By: monday})
	require.ErrorIs(t, err, orch.ErrNotFound)
}
