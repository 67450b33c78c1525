package promises

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

// direct plays a fixed story in a world of one runtime, where nothing goes
// wrong by itself and all the checks apply.
func direct(t *testing.T, story func(w *world, runtime string)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1, setting{replicas: 1, steady: true, failingStore: true})
		w.fleet, w.mischief, w.faultRate = w.fleet[:1], 0, 0
		defer func() {
			w.close()
			require.Empty(t, w.broken, w.told())
		}()
		story(w, w.fleet[0].ID)
	})
}

func TestAnOwnerThatWakesAfterATakeoverDeliversNothing(t *testing.T) {
	direct(t, func(w *world, runtime string) {
		w.locked(func() {
			w.spells[notifier] = time.Now().Add(pollInterval)
			w.submit(orchestration.Spec{ID: "upgrade", Targets: orchestration.All(), Notice: time.Hour})
			w.processes = append(w.processes, w.boot(0, time.Second))
		})
		// It freezes as it polls the store, with a notice due for another try.
		time.Sleep(time.Second + pollInterval - time.Millisecond)
		w.locked(func() {
			w.processes[0].freezeAfter, w.processes[0].freezeFor = 2, 4*lease
			w.processes = append(w.processes, w.boot(1, 0))
		})
		time.Sleep(3 * lease)
		w.locked(func() {
			w.healed = true
			w.ask(w.rollout("upgrade"), w.skip(w.rollout("upgrade")))
		})
		time.Sleep(2 * lease)
		w.locked(func() {
			require.Equal(t, orchestration.NoticeCanceled, w.rollout("upgrade").latest[runtime].lastNotice().Type)
		})
	})
}

func TestATakeoverThatLosesToARenewalLeavesTheOwnerAlone(t *testing.T) {
	for name, answer := range map[string]error{"it is refused": nil, "it is not answered": errStore} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, stop := context.WithCancel(context.Background())
				var running sync.WaitGroup
				defer running.Wait()
				defer stop()
				store, calls := memory.New(), make(chan orchestration.Operation, 10)
				run := func(name string, beforeCommit func() error) {
					m := must(orchestration.New(orchestration.Config{
						Store:    teststore.Wrap(store).BeforeCommit(func([]storage.Write) error { return beforeCommit() }),
						Resolver: orchestration.Fleet{{ID: "r0"}}, Lease: lease, PollInterval: pollInterval,
						Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
							op.Message = name
							calls <- op
							return orchestration.Poll(5 * lease), nil
						}),
					}))
					running.Go(func() { _, _ = m.Run(ctx, orchestration.Spec{ID: "upgrade", Targets: orchestration.All()}) })
				}

				var cutOff atomic.Bool
				run("the owner", func() error {
					if cutOff.Load() {
						return errStore
					}
					return nil
				})
				first := <-calls
				time.Sleep(pollInterval)
				cutOff.Store(true)
				run("the rival", func() error {
					if !cutOff.Swap(false) {
						return nil
					}
					time.Sleep(lease / 3) // The owner is back, and renews first.
					return answer
				})

				second := <-calls
				require.Equal(t, "the owner", second.Message)
				require.Equal(t, first.Fence, second.Fence)
			})
		})
	}
}

func TestPurgingASuccessorDoesNotLetTheOldRolloutRun(t *testing.T) {
	direct(t, func(w *world, runtime string) {
		w.locked(func() {
			w.healed = true
			w.processes = append(w.processes, w.boot(0, 0))
		})
		for _, step := range []func(){
			func() {
				w.submit(orchestration.Spec{ID: "old", Targets: orchestration.IDs("elsewhere"), Start: time.Now().Add(time.Hour)})
			},
			func() {
				w.submit(orchestration.Spec{ID: "new", Targets: orchestration.All(), Supersedes: []string{"old"}, IgnoreWindows: true})
			},
			func() { w.ask(w.rollout("old"), w.insert(w.rollout("old"))) },
		} {
			w.locked(step)
			time.Sleep(2 * time.Minute)
		}
		_, err := w.client.manager.Purge(context.WithValue(context.Background(), controlKey{}, &control{verb: "delete"}), time.Now())
		require.NoError(t, err)
		time.Sleep(time.Hour)
		w.locked(func() { require.Equal(t, orchestration.Skipped, w.rollout("old").latest[runtime].State) })
	})
}

func TestAnOperationThatReadersSawCanceledStaysCanceled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, asked := memory.New(), false
		client := must(orchestration.New(orchestration.Config{Store: store}))
		owner := must(orchestration.New(orchestration.Config{
			Store: store, Resolver: orchestration.Fleet{{ID: "r0"}}, PollInterval: time.Minute,
			Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
				return orchestration.Result{}, nil
			}),
			// The owner decides to skip a pending operation, not knowing that it was just canceled.
			Factory: orchestration.OperationFactoryFunc(func(ctx context.Context, o orchestration.Orchestration, _ orchestration.Runtime) (orchestration.Work, error) {
				if !asked {
					asked = true
					return orchestration.Work{}, orchestration.Temporary(errors.New("not yet"))
				}
				return orchestration.Work{Skip: "it is up to date"}, client.Cancel(ctx, o.ID)
			}),
		}))
		o, err := owner.Run(t.Context(), orchestration.Spec{Targets: orchestration.All()})
		require.NoError(t, err)
		require.Equal(t, map[orchestration.State]int{orchestration.Canceled: 1}, o.Counts)
	})
}

// twoKinds returns a manager whose executor always fails, and the orchestrations that it was called for.
func twoKinds() (*orchestration.Manager, *[]string) {
	var calls []string
	kind := orchestration.Kind{Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
		calls = append(calls, op.Orchestration)
		return orchestration.Result{}, errors.New("it broke")
	})}
	return must(orchestration.New(orchestration.Config{
		Store: memory.New(), Resolver: orchestration.Fleet{{ID: "r0"}}, Kinds: map[string]orchestration.Kind{"upgrade": kind, "rebuild": kind},
	})), &calls
}

var (
	predecessor = orchestration.Spec{ID: "old", Kind: "upgrade", Targets: orchestration.All()}
	successor   = orchestration.Spec{ID: "new", Kind: "rebuild", Targets: orchestration.All(), Supersedes: []string{"old"}}
)

func TestARetryOfAFailedRolloutGivesWayToItsSuccessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, calls := twoKinds()
		must(m.Run(t.Context(), predecessor))
		must(m.Run(t.Context(), successor))
		must(m.Retry(t.Context(), "old", orchestration.RetryRequest{}))
		must(m.Run(t.Context(), predecessor))
		require.Equal(t, []string{"old", "new"}, *calls)
	})
}

func TestASuccessorThatHasRunKeepsItsRuntimeWhenItsRetryIsCanceled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, calls := twoKinds()
		must(m.Submit(t.Context(), predecessor))
		must(m.Run(t.Context(), successor))
		must(m.Retry(t.Context(), "new", orchestration.RetryRequest{}))
		require.NoError(t, m.Cancel(t.Context(), "new"))
		must(m.Run(t.Context(), successor))
		must(m.Run(t.Context(), predecessor))
		require.Equal(t, []string{"new"}, *calls)
	})
}

func TestAWaveWithNoSoakThatPassedWhileTheClockWasAheadHoldsNothingUp(t *testing.T) {
	direct(t, func(w *world, _ string) {
		w.locked(func() {
			w.healed, w.jumpy = true, true
			w.fleet = append(w.fleet, orchestration.Runtime{ID: "r9", Labels: w.fleet[0].Labels})
			w.glitch.Store(&glitch{from: time.Now(), to: time.Now().Add(2 * time.Minute)})
			w.disturb(3 * time.Minute)
			w.submit(orchestration.Spec{
				ID: "upgrade", Targets: orchestration.All(), IgnoreWindows: true, IgnoreFreezes: true,
				Waves: []orchestration.Wave{{Name: "wave-0", Size: strategy.Count(1)}, {Name: "wave-1", Size: strategy.Count(1), Approval: true}},
			})
			w.processes = append(w.processes, w.boot(0, time.Second))
		})
		time.Sleep(3 * time.Minute)
		r := w.rollout("upgrade")
		w.locked(func() { w.ask(r, w.approve(r)) })
		time.Sleep(2 * time.Minute)
		w.locked(func() { require.Equal(t, orchestration.Succeeded, r.State, w.told()) })
	})
}

func TestAReplicaThatKnowsOnlyAShorterRestDoesNotEndALongerOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		fleet := orchestration.Fleet{
			{ID: "a1", Labels: labels{"cluster": "a"}}, {ID: "a2", Labels: labels{"cluster": "a"}},
			{ID: "b1", Labels: labels{"cluster": "b"}}, {ID: "b2", Labels: labels{"cluster": "b", "health": "failing"}},
		}
		replica := func(rest time.Duration) *orchestration.Manager {
			return must(orchestration.New(orchestration.Config{
				Store: store, Resolver: fleet,
				Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
					return orchestration.Result{}, nil
				}),
				Policy: must(window.NewPolicy(window.PolicySpec{
					Guards: []window.GuardSpec{{Per: "cluster", MaxDown: "1", Rest: rest}}, Down: labels{"health": "failing"},
				})),
			}))
		}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		// It waits for b2, and so keeps an eye on who is down.
		running.Go(func() { _, _ = replica(10*time.Second).Run(ctx, orchestration.Spec{Targets: orchestration.IDs("b1")}) })
		time.Sleep(pollInterval)

		began := time.Now()
		must(replica(2*time.Minute).Run(ctx, orchestration.Spec{Targets: orchestration.IDs("a1", "a2")}))
		require.GreaterOrEqual(t, time.Since(began), 2*time.Minute)
	})
}

func TestAPostponementThatAPersonOverruledStaysOverruled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store, calls := t.Context(), memory.New(), 0
		// Each pass is a new owner's, which asks the superseded orchestration for its postponements again.
		replica := func() *orchestration.Manager {
			return must(orchestration.New(orchestration.Config{
				Store: store, Resolver: orchestration.Fleet{{ID: "r0"}},
				Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
					calls++
					return orchestration.Defer(time.Minute, "a backup is running"), nil
				}),
			}))
		}
		client, runtimes := replica(), []string{"r0"}
		must(client.Submit(ctx, orchestration.Spec{ID: "old", Targets: orchestration.All(), Start: time.Now().Add(time.Hour)}))
		must(replica().Reconcile(ctx, "old"))
		require.NoError(t, client.Reschedule(ctx, "old", runtimes, orchestration.When{NotBefore: time.Now().Add(24 * time.Hour)}))
		must(client.Submit(ctx, orchestration.Spec{ID: "new", Targets: orchestration.All(), Supersedes: []string{"old"}}))
		must(replica().Reconcile(ctx, "new"))
		require.Zero(t, calls)

		require.NoError(t, client.Reschedule(ctx, "new", runtimes, orchestration.When{Immediate: true}))
		must(replica().Reconcile(ctx, "new"))
		time.Sleep(time.Minute)
		must(replica().Reconcile(ctx, "new"))
		require.Equal(t, 2, calls)
	})
}

func TestAStartWhoseCommitOutlastsTheTimeoutStillHasItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := teststore.Wrap(memory.New()).BeforeCommit(func([]storage.Write) error {
			time.Sleep(2 * time.Second)
			return nil
		})
		m := must(orchestration.New(orchestration.Config{
			Store: slow, Resolver: orchestration.Fleet{{ID: "r0"}},
			Executor: orchestration.ExecutorFunc(func(ctx context.Context, _ orchestration.Operation) (orchestration.Result, error) {
				return orchestration.Result{}, sleep(ctx, time.Second/2)
			}),
		}))
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		o, err := m.Run(ctx, orchestration.Spec{Targets: orchestration.All(), Timeout: time.Second})
		require.NoError(t, err)
		require.Equal(t, orchestration.Succeeded, o.State)
	})
}

func TestAControlThatMayHaveLandedIsNotCalledRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memory.New()
		owner := must(orchestration.New(orchestration.Config{
			Store: store, Resolver: orchestration.Fleet{{ID: "r0"}, {ID: "r1"}},
			Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
				return orchestration.Result{}, nil
			}),
		}))
		spec := orchestration.Spec{ID: "upgrade", Targets: orchestration.IDs("r0")}
		must(owner.Submit(ctx, spec))
		// The answer is lost, and the orchestration ends before the client looks for traces of its commit.
		var ended orchestration.Orchestration
		lossy := teststore.Wrap(store).Intercept(func(_ context.Context, call teststore.Call, proceed func() error) error {
			err := proceed()
			if !call.Commit || ended.ID != "" {
				return err
			}
			require.NoError(t, owner.Pause(ctx, spec.ID))
			require.NoError(t, owner.Resume(ctx, spec.ID))
			ended = must(owner.Run(ctx, spec))
			return errStore
		})
		err := must(orchestration.New(orchestration.Config{Store: lossy})).Insert(ctx, spec.ID, orchestration.IDs("r1"))
		require.Equal(t, 2, ended.Counts[orchestration.Succeeded])
		require.NotErrorIs(t, err, orchestration.ErrState)
		require.ErrorContains(t, err, "may have been applied")
	})
}

func TestAListingThatBeganWhileTheClockWasAheadIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := windowtest.NewClock(time.Now().Add(jump))
		var health atomic.Value
		health.Store("failing")
		resolve := func(_ context.Context, targets orchestration.Targets) ([]orchestration.Runtime, error) {
			fleet := []orchestration.Runtime{{ID: "a"}, {ID: "b", Labels: labels{"health": health.Load().(string)}}}
			if targets.Include[0].All {
				clock.Set(time.Now()) // It is put right while the guards list the fleet.
			}
			return fleet, nil
		}
		m := must(orchestration.New(orchestration.Config{
			Store: memory.New(), Resolver: orchestration.RuntimeResolverFunc(resolve), Executor: &orchestrationtest.Executor{}, Clock: clock,
			Policy: must(window.NewPolicy(window.PolicySpec{Guards: []window.GuardSpec{{MaxDown: "1"}}, Down: labels{"health": "failing"}})),
		}))
		must(m.Submit(t.Context(), orchestration.Spec{ID: "upgrade", Targets: orchestration.IDs("a")}))
		var pass orchestration.Pass
		for range 15 {
			pass = must(m.Reconcile(t.Context(), "upgrade"))
			health.Store("good")
			clock.Advance(time.Minute)
		}
		require.True(t, pass.Done, "b has been up for three resolve intervals")
	})
}
