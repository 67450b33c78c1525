package orchestration_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
)

const quorum = `{"guards": [{"name": "quorum", "per": "cluster", "maxDown": 1}], "down": {"health": "failing"}}`

// clusters lists runtimes such as a1, each in the cluster that its first letter names.
func (w *world) clusters(ids string) {
	for id := range strings.FieldsSeq(ids) {
		w.label("cluster", id[:1], id)
	}
}

// down lists what Down returns: "a1 busy up".
func (w *world) down() string {
	w.t.Helper()
	down, err := w.client.Down(w.ctx)
	w.ok(err)
	return listOf(down, func(d orch.DownRuntime) string { return d.Runtime + " " + string(d.Why) + " " + d.Orchestration })
}

// startFor runs a replica that drives only one kind.
func (w *world) startFor(kind string) *replica {
	w.t.Helper()
	whole := w.config
	defer func() { w.config = whole }()
	w.config.Executor = nil
	w.config.Kinds = map[string]orch.Kind{kind: {Executor: w}}
	return w.start()
}

func TestAGuardHoldsAcrossOrchestrationsAndReplicas(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1 a2")
		w.publish(`{"guards": [{"name": "quorum", "per": "cluster", "maxDown": 1, "rest": "10m"}]}`)
		w.submit(orch.Spec{ID: "os", Kind: "os", Targets: orch.IDs("a1")})
		w.startFor("os")
		db := w.submit(orch.Spec{ID: "db", Kind: "db", Targets: orch.IDs("a2"), IgnoreWindows: true, IgnoreFreezes: true})
		w.startFor("db")
		w.ok(db.reschedule(orch.When{Immediate: true}, "a2"))
		w.until("00:02")
		wait := db.explain("a2")
		assert.Equal(t, strategy.WaitGuard, wait.Code)
		assert.False(t, wait.NeedsPerson)
		assert.Equal(t, `a2 waits for the guard "quorum": at most 1 of cluster "a" may be down, and a1 is busy with an operation of "os".`, wait.Message)
		assert.Equal(t, wait.Message, db.get().Waiting.Message)
		assert.Equal(t, "a1 busy os", w.down())

		w.until("00:08")
		assert.Contains(t, db.explain("a2").Message, "a1 rests until 2027-01-04 00:15 UTC")
		assert.Equal(t, "succeeded 00:20", db.end())
		assert.Equal(t, "a1 00:00, a2 00:15", w.ran())
		assert.Len(t, db.events(orch.OperationEvent), 2, "waiting is no event")
	})
}

func TestOfTwoReplicasThatDecideTogetherOneReadsAgain(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1 a2")
		w.publish(quorum)
		for id, kind := range map[string]string{"a1": "os", "a2": "db"} {
			w.submit(orch.Spec{ID: kind, Kind: kind, Targets: orch.IDs(id), Start: at("00:01")})
			w.startFor(kind).Lag(time.Second)
		}
		w.until("00:20")
		assert.Len(t, w.callsOn(""), 2)
		assert.Equal(t, 1, w.mostAtOnce())
	})
}

func TestAFailedRuntimeSparesItsTwinUntilItIsRepaired(t *testing.T) {
	for name, c := range map[string]struct {
		fail   func(w *world, o submitted)
		repair func(w *world, o submitted)
	}{
		"a failure, and a retry": {
			repair: func(w *world, o submitted) { w.script("a1", succeeds); o.retry(orch.RetryRequest{}) },
		},
		"an abandoned operation, and a person's word": {
			fail:   func(w *world, o submitted) { w.ok(o.abandon("a1")) },
			repair: func(w *world, _ submitted) { w.ok(w.client.MarkRepaired(w.ctx, []string{"a1", "unknown"})) },
		},
		"a failure whose orchestration is deleted, and a skip by the same kind": {
			repair: func(w *world, o submitted) {
				w.ok(o.delete())
				assert.Equal(w.t, "a1 failed os", w.down())
				w.script("a1", answers(orch.Skip("it is fine")))
				w.submit(orch.Spec{ID: "again", Targets: orch.IDs("a1")})
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.clusters("a1 a2")
				w.publish(quorum)
				w.config.Kinds = map[string]orch.Kind{"db": {Executor: w}}
				w.script("a1", fails, succeeds)
				os, r := w.launch(orch.Spec{ID: "os", Targets: orch.IDs("a1")})
				if c.fail != nil {
					c.fail(w, os)
				}
				os.end()
				w.script("a1", succeeds)
				w.submit(orch.Spec{ID: "other", Kind: "db", Targets: orch.IDs("a1")}).end() // Another kind repairs nothing.
				db := w.submit(orch.Spec{ID: "db", Kind: "db", Targets: orch.IDs("a2")})
				w.settle()
				r.restart()
				w.until("00:29")
				wait := db.explain("a2")
				assert.True(t, wait.NeedsPerson)
				assert.Contains(t, wait.Message, `a1 is broken, as an operation of "os" failed there`)
				assert.Equal(t, "a1 failed os", w.down())

				w.until("00:30")
				c.repair(w, os)
				assert.Equal(t, "succeeded 00:35", db.end())
				assert.Empty(t, w.down())
			})
		})
	}
}

func TestRunUnattendedReturnsOnlyIfBrokenRuntimesAloneKeepItBack(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1 a2 b1")
		w.add(orch.Runtime{ID: "b2", Labels: map[string]string{"cluster": "b", "health": "failing"}})
		w.add(orch.Runtime{ID: "b1", Labels: map[string]string{"cluster": "b"}, Windows: windows("Sun")})
		w.publish(quorum)
		w.submit(orch.Spec{ID: "os", Kind: "os", Targets: orch.IDs("a1")})
		w.startFor("os")

		_, err := w.newManager(w.config).RunUnattended(w.ctx, orch.Spec{ID: "db", Targets: orch.IDs("a2", "b1")})
		require.ErrorIs(t, err, orch.ErrBlocked)
		require.ErrorContains(t, err, "b2 is broken, by its labels")
		assert.Equal(t, "a1 00:00, a2 00:05", w.ran())
		assert.Equal(t, "00:10", hhmm(w.Now()), "it does not wait for b1's window")
	})
}

func TestARuntimeThatIsUpAgainByItsLabelsFreesItsTwin(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1")
		w.add(orch.Runtime{ID: "a2", Labels: map[string]string{"cluster": "a", "health": "failing"}})
		w.publish(quorum)
		o, _ := w.launch(orch.Spec{Targets: orch.IDs("a1")})
		w.until("00:07")
		w.clusters("a2")
		o.end()
		assert.Equal(t, "a1 00:10", w.ran())
	})
}

func TestABusyRuntimeCountsWhereItIsRelabelledTo(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1 a2 b1")
		w.publish(quorum)
		w.script("a1", takes(20*time.Minute, orch.Result{}, nil))
		w.launch(orch.Spec{ID: "os", Targets: orch.IDs("a1")})
		w.until("00:01")
		w.label("cluster", "b", "a1")
		w.until("00:06")
		w.submit(orch.Spec{Targets: orch.IDs("a2", "b1"), Parallel: count(2)}).end()
		assert.Equal(t, "a1 00:00, a2 00:06, b1 00:20", w.ran())
	})
}

func TestReadersNoLongerCountABusyRuntimeWhereItWasRelabelledFrom(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1 a2")
		w.publish(quorum)
		w.script("a1", takes(20*time.Minute, orch.Result{}, nil))
		o, _ := w.launch(orch.Spec{})
		w.until("00:01")
		assert.Equal(t, strategy.WaitGuard, o.explain("a2").Code)
		w.label("cluster", "b", "a1")
		w.until("00:06")
		assert.Equal(t, strategy.WaitParallel, o.explain("a2").Code)
	})
}

func TestAGuardThatIsAddedMidwayCountsWhatIsInProgress(t *testing.T) {
	for name, ownerSeesIt := range map[string]bool{"on every replica": true, "on another replica only": false} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.clusters("a1 a2")
				w.publish(`{"default": "always"}`)
				if !ownerSeesIt {
					w.config.Policy, w.config.PolicyFunc = w.policy, nil
				}
				w.script("a1", fails)
				w.submit(orch.Spec{ID: "os", Kind: "os", Targets: orch.IDs("a1")})
				w.startFor("os")
				w.until("00:01")
				w.config.Policy = nil
				w.publish(quorum)
				db := w.submit(orch.Spec{ID: "db", Kind: "db", Targets: orch.IDs("a2")})
				w.startFor("db")
				w.until("00:20")
				assert.Equal(t, "a1 00:00", w.ran())
				assert.Equal(t, "a1 failed os", w.down())
				assert.True(t, db.explain("a2").NeedsPerson)
			})
		})
	}
}

func TestOnceAStoreHasHadGuardsEveryOperationIsCounted(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1 a2 a3 z1")
		w.publish(quorum)
		first, r := w.launch(orch.Spec{ID: "first", Targets: orch.IDs("z1")})
		first.end()
		r.stop()
		guarded := w.config

		w.config.PolicyFunc = nil
		os := w.submit(orch.Spec{ID: "os", Kind: "os", Targets: orch.IDs("a1", "a2"), Parallel: count(2)})
		r = w.startFor("os")
		w.until("00:10")
		assert.Contains(t, os.explain("a1").Message, "the store has had guards and its present manager has no policy")
		assert.Equal(t, []string{"the store has had guards and its present manager has no policy"}, os.get().Problems)
		r.stop()

		w.config.Policy = mustParsePolicy(t, `{"default": "always"}`) // It is not bound.
		w.startFor("os")
		w.config = guarded
		w.launch(orch.Spec{Targets: orch.IDs("a3")})
		w.until("00:30")
		assert.Equal(t, "z1 00:00, a1 00:10, a2 00:10, a3 00:15", w.ran())
	})
}

func TestNothingThatAGuardCoversStartsUntilTheWholeFleetIsListed(t *testing.T) {
	scenario(t, "free", func(t *testing.T, w *world) {
		w.clusters("a1")
		w.publish(`{"guards": [{"per": "cluster", "maxDown": 1, "match": {"cluster": "."}}]}`)
		var mended atomic.Bool
		var listings atomic.Int32
		w.config.Resolver = orch.RuntimeResolverFunc(func(ctx context.Context, targets orch.Targets) ([]orch.Runtime, error) {
			if targets.Include[0].All && !mended.Load() {
				return nil, errBroken
			}
			if targets.Include[0].All {
				listings.Add(1)
			}
			return w.Resolve(ctx, targets)
		})
		o, _ := w.launch(orch.Spec{Targets: orch.IDs("a1", "free"), Parallel: count(2)})
		w.until("00:01")
		assert.Equal(t, "free 00:00", w.ran())
		assert.Regexp(t, "needs the whole fleet to be listed first .*it broke", o.explain("a1").Message)
		assert.Len(t, o.get().Problems, 1)

		mended.Store(true)
		assert.Equal(t, "succeeded 00:06", o.end())
		for _, id := range []string{"x", "y", "z"} {
			w.submit(orch.Spec{ID: id, Targets: orch.IDs("a1"), Start: at("Sun 00:00")})
		}
		w.until("00:10")
		before := listings.Load()
		w.until("00:30")
		assert.EqualValues(t, 4, listings.Load()-before, "once each interval, for all the orchestrations")
	})
}

func TestNoWayOfEndingLeaksAPlace(t *testing.T) {
	for name, end := range map[string]orch.ExecutorFunc{
		"a success":  succeeds,
		"a skip":     answers(orch.Skip("nothing to do")),
		"a deferral": answers(orch.Defer(time.Hour, "busy")),
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.clusters("a1 a2")
				w.publish(quorum)
				w.script("a1", hangs, end)
				_, r := w.launch(orch.Spec{Parallel: count(2)})
				r.restart()
				w.until("00:10")
				assert.Equal(t, "a1 00:00, a1 00:00, a2 00:00", w.ran())
				assert.Empty(t, w.down())
				assert.Len(t, w.recordsOf("down\x1f"), 1, "only the shared version is left")
			})
		})
	}
}

func TestARecordIsSweptWhenItsRestIsOver(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1")
		w.open("Sun", "later")
		w.publish(`{"guards": [{"per": "cluster", "maxDown": 1, "rest": "10m"}]}`)
		w.launch(orch.Spec{})
		w.until("00:14")
		assert.Equal(t, "a1 busy up", w.down())
		w.until("00:16")
		assert.Empty(t, w.down())
		assert.Empty(t, w.recordsOf("down\x1fa1"))
	})
}

func TestARuntimeWhoseRecordIsDamagedIsBrokenUntilAPersonSaysOtherwise(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.clusters("a1 a2")
		w.publish(quorum)
		w.ok(w.store.Commit(w.ctx, storage.Write{Action: storage.Put, Key: "down\x1fa1", Version: 1, Tag: "busy", Value: []byte("?")}))
		o, _ := w.launch(orch.Spec{Targets: orch.IDs("a2")})
		w.until("00:10")
		assert.Contains(t, o.explain("a2").Message, "damaged")
		w.ok(w.client.MarkRepaired(w.ctx, []string{"a1"}))
		assert.Equal(t, "succeeded 00:15", o.end())
	})
}
