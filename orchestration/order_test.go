package orchestration_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

var replicasFirst = &strategy.Order{Per: "cluster", By: "role", Values: []string{"replica", "primary"}}

// members lists runtimes such as a1, each in the cluster that its first letter names, with further labels as pairs.
func (w *world) members(role, ids string, pairs ...string) {
	for id := range strings.FieldsSeq(ids) {
		labels := map[string]string{"cluster": id[:1], "role": role}
		for i := 0; i < len(pairs); i += 2 {
			labels[pairs[i]] = pairs[i+1]
		}
		w.add(orch.Runtime{ID: id, Labels: labels})
	}
}

func (o submitted) waves() string {
	return listOf(o.operations(), func(op orch.Operation) string { return op.Runtime.ID + " " + op.Wave })
}

func TestAFailureHoldsThoseBehindItUntilARetrySucceeds(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.members("primary", "a1 b1")
		w.members("replica", "a2 b2")
		w.script("a2", fails)
		_, err := w.newManager(w.config).RunUnattended(w.ctx, complete(orch.Spec{Order: replicasFirst}))
		require.ErrorIs(t, err, orch.ErrBlocked)

		o := submitted{w, "up"}
		assert.Equal(t, "a1 pending, a2 failed, b1 succeeded, b2 succeeded", o.states())
		assert.Equal(t, strategy.WaitOrder, o.explain("a1").Code)
		assert.Contains(t, o.explain("a1").Message, `a1 waits for a2, which comes before it in cluster "a" and has failed`)
		assert.True(t, o.get().Waiting.NeedsPerson)

		w.until("00:30")
		o.retry(orch.RetryRequest{})
		w.start()
		assert.Equal(t, "succeeded 00:40", o.end())
		assert.Equal(t, "a2 00:00, b2 00:05, b1 00:10, a2 00:30, a1 00:35", w.ran())
	})
}

func TestRanksFollowAFailover(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.members("primary", "a1")
		w.members("replica", "a2")
		o, replica := w.launch(orch.Spec{Order: replicasFirst, Start: at("00:30"), Parallel: count(2)})
		w.until("00:10")
		w.members("replica", "a1")
		w.members("primary", "a2")
		w.until("00:20")
		replica.restart()
		o.end()
		assert.Equal(t, "a1 00:30, a2 00:35", w.ran())
	})
}

func TestAFailedRuntimeThatLeavesItsGroupHoldsNobody(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.members("primary", "a1")
		w.members("replica", "a2")
		w.script("a2", fails)
		o, _ := w.launch(orch.Spec{Order: replicasFirst})
		w.until("00:12")
		w.members("replica", "a2", "cluster", "quarantine")
		o.end()
		assert.Equal(t, "a2 00:00, a1 00:15", w.ran())
	})
}

func TestAGroupStaysInOneWave(t *testing.T) {
	trials := []orch.Wave{{Name: "canary", Select: &orch.Selector{Labels: map[string]string{"plan": "trial"}}}}
	for name, c := range map[string]struct {
		change func(w *world)
		want   string
	}{
		"a latecomer joins it": {
			func(w *world) { w.members("replica", "a3", "plan", "trial") },
			"a1 canary, a2 canary, a3 canary, b1 rest, b2 rest, c1 canary",
		},
		"it follows a latecomer that the wave does not select": {
			func(w *world) { w.members("replica", "a3") },
			"a1 rest, a2 rest, a3 rest, b1 rest, b2 rest, c1 canary",
		},
		"it follows a member that the wave no longer selects": {
			func(w *world) { w.members("replica", "a2") },
			"a1 rest, a2 rest, b1 rest, b2 rest, c1 canary",
		},
		"a member follows the group that it moves to": {
			func(w *world) { w.members("primary", "a1", "plan", "trial", "cluster", "b") },
			"a1 rest, a2 canary, b1 rest, b2 rest, c1 canary",
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.members("primary", "a1 b1 c1", "plan", "trial")
				w.members("replica", "a2", "plan", "trial")
				w.members("replica", "b2")
				o, _ := w.launch(orch.Spec{Order: replicasFirst, Waves: trials, Start: at("00:30")})
				w.until("00:10")
				c.change(w)
				assert.Contains(t, o.end(), "succeeded")
				assert.Equal(t, c.want, o.waves())
			})
		})
	}
}

func TestThoseBehindAnOvertakenOperationAreSkippedWithIt(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.config.Kinds = map[string]orch.Kind{"db": {Executor: w}}
		w.members("primary", "a1 b1")
		w.members("replica", "a2 a3 b2")
		v1 := w.submit(orch.Spec{ID: "v1", Kind: "db", Order: replicasFirst, Start: at("00:30")})
		w.launch(orch.Spec{ID: "v2", Kind: "db", Targets: orch.IDs("a2"), Overtakes: true})
		v1.end()
		assert.Equal(t, "a1 skipped, a2 skipped, a3 succeeded, b1 succeeded, b2 succeeded", v1.states())
		assert.Contains(t, v1.op("a1").Message, "it comes after a2")
	})
}

func TestAWaveHasAPaceAndABudgetOfItsOwn(t *testing.T) {
	scenario(t, "a b c d e f", func(t *testing.T, w *world) {
		w.script("b", takes(5*time.Minute, orch.Result{}, assert.AnError))
		o, _ := w.launch(orch.Spec{Parallel: count(4), MaxFailures: count(3), Waves: []orch.Wave{
			{Name: "canary", Size: count(4), Parallel: strategy.Percent(25), MaxFailures: count(0)},
		}})
		w.until("00:01")
		assert.Equal(t, strategy.WaitParallel, o.explain("b").Code)
		assert.Contains(t, o.explain("b").Message, `wave "canary": 1 operation is in progress there, and its parallel is 1 (25% of 4)`)

		w.until("00:20")
		assert.Equal(t, strategy.CauseBudget, o.cause())
		assert.Equal(t, `in wave "canary", 1 operation has failed, and the wave's maxFailures is 0`, o.get().Pause.Message)
		assert.ErrorIs(t, o.resume(), orch.ErrState)

		assert.ErrorIs(t, o.update(func(s *orch.Spec) { s.Waves[0].Size = count(2) }), orch.ErrConflict)
		w.ok(o.update(func(s *orch.Spec) { s.Waves[0].Parallel, s.Waves[0].MaxFailures = count(2), count(1) }))
		w.ok(o.resume())
		o.end()
		assert.Equal(t, "a 00:00, b 00:05, c 00:20, d 00:20, e 00:25, f 00:25", w.ran())
	})
}

func TestABadOrderOrPaceOfAWaveIsRefusedWithItsPlace(t *testing.T) {
	for keys, want := range map[string]string{
		`"order": null`: "order: has no value",
		`"order": {"by": "role", "values": ["a"]}`:                        "order.per: is missing",
		`"order": {"per": "cluster", "values": ["a"]}`:                    "order.by: is missing",
		`"order": {"per": "cluster", "by": "Cluster", "values": ["a"]}`:   "order.by: is the same label",
		`"order": {"per": "cluster", "by": "role"}`:                       "order.values: is missing",
		`"order": {"per": "cluster", "by": "role", "values": ["a", "a"]}`: `order.values[1]: "a" is already`,
		`"order": {"per": "cluster", "by": "role", "values": ["a", ""]}`:  "order.values[1]: ",
		`"order": {"per": "cluster", "by": "role", "value": ["a"]}`:       `"values"`,
		`"waves": [{"name": "canary", "parallel": 2}]`:                    "waves[0].parallel: needs the rollout to have a parallel",
		`"waves": [{"name": "canary", "maxFailures": 2}]`:                 "waves[0].maxFailures: needs the rollout to have a maxFailures",
		`"parallel": 2, "waves": [{"name": "canary", "parallel": 0}]`:     "waves[0].parallel: must be at least 1",
	} {
		var spec orch.Spec
		err := json.Unmarshal([]byte(`{"targets": {"include": [{"all": true}]}, `+keys+`}`), &spec)
		if err == nil {
			err = spec.Validate()
		}
		assert.ErrorIs(t, err, orch.ErrInvalid, keys)
		assert.ErrorContains(t, err, want, keys)
	}
}

func TestAnOrderOrAWavesOwnPaceShutsTheFirstReleaseOut(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		formats := func(id string) (formats []int) {
			for _, table := range []string{"orchestration", "lease"} {
				stored, err := w.store.Get(w.ctx, table+"\x1f"+id)
				w.ok(err)
				var stamp struct{ Format int }
				w.ok(json.Unmarshal(stored.Value, &stamp))
				formats = append(formats, stamp.Format)
			}
			return formats
		}
		w.submit(orch.Spec{ID: "ordered", Order: replicasFirst, Start: at("01:00")})
		assert.Equal(t, []int{2, 2}, formats("ordered"))

		o, _ := w.launch(orch.Spec{Parallel: count(2), Waves: canary(0), Start: at("01:00")})
		w.until("00:01")
		assert.Equal(t, []int{1, 1}, formats("up"))
		w.ok(o.update(func(s *orch.Spec) { s.Waves[0].Parallel = count(1) }))
		w.until("00:02")
		assert.Equal(t, []int{2, 2}, formats("up"))
	})
}

func TestABrokenPrimaryBehindItsHealthyReplicaNeedsAPerson(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.members("primary", "a1", "health", "failing")
		w.members("replica", "a2")
		w.publish(`{"guards": [{"per": "cluster", "maxDown": 1}], "down": {"health": "failing"}}`)
		o, _ := w.launch(orch.Spec{Order: replicasFirst})
		w.settle()
		assert.Equal(t, strategy.WaitGuard, o.get().Waiting.Code)
		assert.True(t, o.get().Waiting.NeedsPerson)
		assert.True(t, o.explain("a1").NeedsPerson)
	})
}
