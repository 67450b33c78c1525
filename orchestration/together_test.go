package orchestration_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

func TestForecastCasesOfSeveralRollouts(t *testing.T) {
	data, err := os.ReadFile("testdata/forecasts-together.json")
	require.NoError(t, err)
	var file struct {
		About string
		Cases []struct {
			Name     string
			At       time.Time
			Rollouts []orch.Spec
			Policy   *window.Policy
			Fleet    []map[string]string
			Want     []struct {
				ID            string
				Starts        map[string]time.Time
				Finish        time.Time
				Unschedulable []string
			}
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&file))
	require.NotEmpty(t, file.Cases)
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			joint, err := orch.JointPreview(c.Rollouts, forecastCase{Fleet: c.Fleet}.fleet(), c.Policy, c.At)
			require.NoError(t, err)
			forecasts, err := joint.Forecast(t.Context(), orch.WhatIf{})
			require.NoError(t, err)
			require.Len(t, forecasts, len(c.Want))
			for i, want := range c.Want {
				f := forecasts[i]
				starts := map[string]time.Time{}
				for _, op := range f.Operations {
					starts[op.Runtime.ID] = op.Start
				}
				for _, id := range f.Skipped {
					starts[id] = time.Time{}
				}
				assert.Equal(t, want.ID, f.ID)
				assert.Equal(t, want.Starts, starts, want.ID)
				assert.Equal(t, want.Finish, f.Finish, want.ID)
				assert.Len(t, f.Unschedulable, len(want.Unschedulable))
			}
		})
	}
}

// course words a forecast: "up: a 00:00, b skipped, c never; until 00:10".
func course(f orch.Forecast) string {
	var turns []string
	for _, op := range f.Operations {
		turns = append(turns, op.Runtime.ID+" "+hhmm(op.Start))
	}
	for _, id := range f.Skipped {
		turns = append(turns, id+" skipped")
	}
	for _, u := range f.Unschedulable {
		turns = append(turns, u.Runtime.ID+" never")
	}
	text := f.ID + ": " + strings.Join(turns, ", ")
	if !f.Finish.IsZero() {
		text += "; until " + hhmm(f.Finish)
	}
	return text
}

// together forecasts the store's orchestrations, and the specs after them.
func (w *world) together(m *orch.Manager, specs ...orch.Spec) (courses []string) {
	w.t.Helper()
	joint, err := m.JointView(w.ctx, specs...)
	w.ok(err)
	forecasts, err := joint.Forecast(w.ctx, orch.WhatIf{})
	w.ok(err)
	for _, f := range forecasts {
		courses = append(courses, course(f))
	}
	return courses
}

func fiveMinutes(spec orch.Spec) orch.Spec {
	spec.Estimate = 5 * time.Minute
	return complete(spec)
}

func TestASpecIsForecastBesideWhatTheStoreHasUnderWay(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.members("replica", "a1 a2")
		w.publish(`{"guards": [{"per": "cluster", "maxDown": 1}]}`)
		w.launch(fiveMinutes(orch.Spec{ID: "os"}))
		w.submit(fiveMinutes(orch.Spec{ID: "trial", DryRun: true}))
		w.until("00:02")
		patch := fiveMinutes(orch.Spec{ID: "db", Parallel: count(2)})

		assert.Equal(t, []string{"os: a1 00:00, a2 00:05; until 00:10"}, w.together(w.client))
		assert.Equal(t, []string{"os: a1 00:00, a2 00:05; until 00:10", "db: a1 00:10, a2 00:15; until 00:20"},
			w.together(w.newManager(w.config), patch))
		_, err := w.client.Get(w.ctx, "db")
		require.ErrorIs(t, err, orch.ErrNotFound, "nothing is stored")

		_, err = w.client.JointView(w.ctx, patch)
		assert.ErrorContains(t, err, "only with a resolver")
		_, err = w.newManager(orch.Config{Resolver: w, Clock: w}).JointView(w.ctx, patch)
		assert.ErrorContains(t, err, "the store has had guards")
	})
}

func TestASpecWhoseIDIsStoredStandsForThatOrchestrationAtItsOwnPace(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		spec := fiveMinutes(orch.Spec{})
		o, _ := w.launch(spec)
		w.until("00:02")
		spec.Parallel = count(3)
		assert.Equal(t, []string{"up: a 00:00, b 00:02, c 00:02; until 00:07"}, w.together(w.client, spec))
		o.end()
		assert.Equal(t, []string{"up: a 00:00, b 00:05, c 00:10; until 00:15"}, w.together(w.client, spec))

		spec.IgnoreWindows = true
		_, err := w.client.JointView(w.ctx, spec)
		require.ErrorIs(t, err, orch.ErrConflict)
	})
}

func TestAnOrchestrationThatNobodyHasTakenUpIsForecastFromTheResolver(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.submit(fiveMinutes(orch.Spec{}))
		assert.Equal(t, []string{"up: a 00:00, b 00:05; until 00:10"}, w.together(w.newManager(w.config)))
		_, err := w.client.JointView(w.ctx)
		require.ErrorIs(t, err, orch.ErrState)
	})
}

func TestARevertIsForecastFromTheStoreAndComesTrue(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		up, _ := w.launch(fiveMinutes(orch.Spec{}))
		w.until("00:06")
		undo := orch.Spec{ID: "undo", Reverts: up.id, Estimate: 5 * time.Minute, Parallel: count(2)}
		assert.Equal(t, []string{"up: a 00:00, b 00:05; until 00:10", "undo: a 00:06, b 00:10; until 00:15"},
			w.together(w.newManager(w.config), undo))
		assert.Equal(t, orch.InProgress, up.state())

		assert.Equal(t, "succeeded 00:15", up.revert(undo).end())
		assert.Equal(t, "a 00:00, b 00:05, a 00:06, b 00:10", w.ran())
	})
}

func TestASuccessorIsForecastWithThePostponementsThatItWouldInherit(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		old, _ := w.launch(fiveMinutes(orch.Spec{Start: at("01:00")}))
		w.ok(old.reschedule(orch.When{NotBefore: at("03:00")}, "a"))
		successor := fiveMinutes(orch.Spec{ID: "new", Targets: orch.IDs("a", "b"), Supersedes: []string{old.id}})
		assert.Equal(t, []string{"up: c 01:00, a skipped, b skipped; until 01:05", "new: b 00:00, a 03:00; until 03:05"},
			w.together(w.newManager(w.config), successor))

		successor.Supersedes = []string{"upp"}
		_, err := w.newManager(w.config).JointView(w.ctx, successor)
		assert.ErrorContains(t, err, `there is no orchestration "upp"`)
	})
}

func TestAForecastKnowsOfRuntimesThatALaterOrchestrationHasOvertaken(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.config.Kinds = map[string]orch.Kind{"db": {Executor: w}}
		old, _ := w.launch(fiveMinutes(orch.Spec{Kind: "db", Start: at("01:00")}))
		w.submit(orch.Spec{ID: "fix", Kind: "db", Overtakes: true, Targets: orch.IDs("a")}).end()

		f, err := w.client.Forecast(w.ctx, old.id, orch.WhatIf{})
		require.NoError(t, err)
		assert.Equal(t, "up: b 01:00, a skipped; until 01:05", course(f))
		assert.Contains(t, old.explain("a").Message, `It will not start, as the later orchestration "fix" has started there.`)
		assert.Equal(t, "succeeded 01:05", old.end())
	})
}

func TestRolloutsThatCannotBeForecastTogetherAreRefusedByName(t *testing.T) {
	fleet := []orch.Runtime{{ID: "a"}}
	one, two := fiveMinutes(orch.Spec{ID: "one"}), fiveMinutes(orch.Spec{ID: "two"})
	for want, specs := range map[string][]orch.Spec{
		`two rollouts have the ID "one"`:     {one, one},
		`"two" has to come before it`:        {fiveMinutes(orch.Spec{Supersedes: []string{"two"}}), two},
		`rollout "bad": targets.include`:     {one, {ID: "bad"}},
		`add one to the spec of "rollout-2"`: {one, {Targets: orch.All()}},
	} {
		joint, err := orch.JointPreview(specs, fleet, nil, monday)
		if err == nil {
			_, err = joint.Forecast(t.Context(), orch.WhatIf{})
		}
		require.ErrorIs(t, err, orch.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
