package strategy_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// Three rollouts share random guards. Every start must be one that the rule, as
// it is written in mayStart, allows, and nothing that it allows may be left waiting.
func TestGuardsStartAllThatTheRuleAllowsAndNothingElse(t *testing.T) {
	var starts, keptBack int
	for seed := range uint64(100) {
		w := newGuardedWorld(t, rand.New(rand.NewPCG(seed, 15)))
		for range 60 {
			w.endSome()
			for _, r := range w.rollouts {
				starts += w.startAll(t, r, seed)
				for _, item := range r.items {
					if item.State == strategy.Pending && !w.conditions[item.ID].InProgress {
						require.False(t, w.mayStart(item.ID), "seed %d: %s of %s is left waiting", seed, item.ID, r.name)
						wait := r.waves.Explain(item.ID, w.now)
						require.Equal(t, strategy.WaitGuard, wait.Code, "seed %d: %s", seed, wait.Message)
						keptBack++
					}
				}
			}
			w.now = w.now.Add(5 * time.Minute)
		}
	}
	require.Greater(t, starts, 1000)
	require.Greater(t, keptBack, 1000)
}

type guardedWorld struct {
	dice       *rand.Rand
	now        time.Time
	policy     *window.Policy
	labels     map[string]map[string]string
	conditions map[string]down.Condition
	guards     *down.Census
	rollouts   []*guardedRollout
	must       func(error)
}

type guardedRollout struct {
	name  string
	items map[string]*strategy.Item
	waves *strategy.Waves
}

func newGuardedWorld(t *testing.T, dice *rand.Rand) *guardedWorld {
	pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
	w := &guardedWorld{
		dice: dice, now: time.Date(2027, 1, 6, 9, 0, 0, 0, time.UTC), must: func(err error) { require.NoError(t, err) },
		labels: map[string]map[string]string{}, conditions: map[string]down.Condition{},
	}
	guard := func() string {
		return fmt.Sprintf(`{%s %s %s %s "maxDown": %s}`,
			pick("", `"per": "cluster",`, `"per": "region",`), pick("", "", `"match": {"region": "eu"},`),
			pick("", `"rest": "12m",`), pick("", `"ignoreFailed": true,`), pick("1", "2", "4", `"40%"`))
	}
	var err error
	w.policy, err = window.ParsePolicy(fmt.Appendf(nil, `{"guards": [%s, %s], "down": {"health": "bad"}}`, guard(), guard()))
	w.must(err)

	var fleet []window.Runtime
	for i := range 15 {
		id := fmt.Sprint("r", i)
		w.labels[id] = map[string]string{"cluster": pick("", "a", "b", "c"), "region": pick("eu", "us")}
		if dice.IntN(10) == 0 {
			w.labels[id]["health"] = "bad"
		}
		fleet = append(fleet, window.Runtime{ID: id, Labels: w.labels[id]})
	}
	w.guards = down.NewCensus(w.policy, down.NewSurvey(w.policy, fleet, w.now))
	for _, name := range []string{"os", "db", "agent"} {
		r := &guardedRollout{name: name, items: map[string]*strategy.Item{}}
		config := strategy.Config{Pace: strategy.Pace{Parallel: strategy.Percent(100)}, Guards: w.guards}
		r.waves, err = strategy.NewWaves(config, strategy.Checkpoint{})
		w.must(err)
		for _, runtime := range fleet {
			r.items[runtime.ID] = &strategy.Item{ID: runtime.ID, Labels: runtime.Labels, State: strategy.Pending}
			w.must(r.waves.Insert(*r.items[runtime.ID]))
		}
		w.rollouts = append(w.rollouts, r)
	}
	return w
}

func (w *guardedWorld) mayStart(id string) bool {
	for _, g := range w.policy.Guards() {
		busy := func(id string) bool {
			return w.conditions[id].InProgress || w.conditions[id].Ended.Add(g.Rest).After(w.now)
		}
		broken := func(id string) bool {
			return w.policy.Down(w.labels[id]) || len(w.conditions[id].Breakages) > 0 && !g.IgnoreFailed
		}
		var size, others int
		for other, labels := range w.labels {
			if !g.Covers(labels) || g.Group(labels) != g.Group(w.labels[id]) {
				continue
			}
			size++
			if other != id && (busy(other) || broken(other) && !broken(id)) {
				others++
			}
		}
		if g.Covers(w.labels[id]) && others >= g.Allows(size) {
			return false
		}
	}
	return true
}

// set changes a runtime's condition, and holds the other rollouts' items while it is busy, as its lock would.
func (w *guardedWorld) set(id string, c down.Condition) {
	w.conditions[id] = c
	w.guards.Set(id, c)
	for _, r := range w.rollouts {
		item := r.items[id]
		item.Hold = strategy.Hold{}
		if c.InProgress && item.State == strategy.Pending {
			item.Hold.Code = strategy.WaitLocked
		}
		w.must(r.waves.Update(*item))
	}
}

func (w *guardedWorld) startAll(t *testing.T, r *guardedRollout, seed uint64) (starts int) {
	for {
		plan := r.waves.Next(w.now)
		if len(plan.Start) == 0 {
			return starts
		}
		for _, start := range plan.Start {
			require.True(t, w.mayStart(start.ID), "seed %d: %s of %s passes a guard", seed, start.ID, r.name)
			r.waves.Started(start.ID, w.now)
			r.items[start.ID].State = strategy.InProgress
			w.set(start.ID, w.conditions[start.ID].Start(r.name, w.labels[start.ID], w.now))
			starts++
		}
	}
}

// endSome ends some of the operations in progress, and now and then has a person repair a runtime.
func (w *guardedWorld) endSome() {
	outcomes := []strategy.State{strategy.Succeeded, strategy.Succeeded, strategy.Succeeded, strategy.Failed, strategy.Skipped, strategy.Pending}
	for _, id := range slices.Sorted(maps.Keys(w.labels)) {
		for _, r := range w.rollouts {
			if item := r.items[id]; item.State == strategy.InProgress && w.dice.IntN(2) == 0 {
				item.State = outcomes[w.dice.IntN(len(outcomes))]
				w.set(id, w.conditions[id].End(r.name, down.Outcome(item.State), w.now))
			}
		}
		if c := w.conditions[id]; w.dice.IntN(20) == 0 {
			c.Breakages = nil
			w.set(id, c)
		}
	}
}
