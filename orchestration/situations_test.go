package orchestration_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// These are situations that schedulers of maintenance are known to get wrong.

func TestSituation01CancelLetsThoseInProgressFinish(t *testing.T) {
	scenario(t, numbered(10), func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Parallel: count(2)})
		w.ok(o.cancel())
		w.until("00:04")
		assert.Equal(t, orch.Canceling, o.state())

		assert.Equal(t, "canceled 00:05", o.end())
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 2, orch.Canceled: 8}, o.get().Counts)
		assert.Equal(t, "r0001 00:00, r0002 00:00", w.ran())
	})
}

func TestSituation02ClosedWindowsHoldNoSlot(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		w.open("2027-01-11..2027-01-12", "a", "b")
		w.launch(orch.Spec{Parallel: count(2)})
		assert.Equal(t, "c 00:00", w.ran())
	})
}

func TestSituation03QueuedOperationsWaitForTheNextWindow(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("00:00-00:10", "a", "b", "c", "d")
		o, _ := w.launch(orch.Spec{})
		w.until("00:30")
		w.jump("23:58")
		assert.Equal(t, "succeeded Tue 00:10", o.end())
		assert.Equal(t, "a 00:00, b 00:05, c Tue 00:00, d Tue 00:05", w.ran())
	})
}

func TestSituation04ARestartResumesThoseInProgressFirst(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("00:00-02:00", "b", "c", "d", "e", "f")
		w.open("00:06-01:00", "a") // It would go first, if a slot were free.
		o, r := w.launch(orch.Spec{Parallel: count(2)})
		w.until("00:07")
		r.restart()

		assert.Equal(t, "succeeded 00:17", o.end())
		assert.Equal(t, "b 00:00, c 00:00, d 00:05, e 00:05, d 00:07, e 00:07, a 00:12, f 00:12", w.ran())
		calls := w.callsOn("d")
		assert.Equal(t, calls[0].ID, calls[1].ID)
		assert.False(t, calls[0].Interrupted)
		assert.True(t, calls[1].Interrupted)
		assert.Equal(t, 2, w.mostAtOnce())
	})
}

func TestSituation05ARestartKeepsTheState(t *testing.T) {
	t.Run("canceling", func(t *testing.T) {
		scenario(t, "a b", func(t *testing.T, w *world) {
			o, r := w.launch(orch.Spec{})
			w.ok(o.cancel())
			r.restart()
			w.until("00:03")
			assert.Equal(t, orch.Canceling, o.state())
			assert.Equal(t, "canceled 00:05", o.end())
			assert.Equal(t, "a succeeded, b canceled", o.states())
		})
	})
	t.Run("paused", func(t *testing.T) {
		scenario(t, "a b", func(t *testing.T, w *world) {
			o, r := w.launch(orch.Spec{})
			w.ok(o.pause())
			r.restart()
			w.until("00:20")
			assert.Equal(t, strategy.CauseUser, o.cause())
			assert.Equal(t, "a succeeded, b pending", o.states())
		})
	})
	t.Run("soaking", func(t *testing.T) {
		scenario(t, "a b", func(t *testing.T, w *world) {
			o, r := w.launch(orch.Spec{Waves: canary(20 * time.Minute)})
			w.until("00:15")
			r.restart()
			assert.Equal(t, "succeeded 00:30", o.end())
			assert.Equal(t, at("00:25"), o.op("b").StartedAt)
		})
	})
	t.Run("awaiting approval", func(t *testing.T) {
		scenario(t, "a b", func(t *testing.T, w *world) {
			o, r := w.launch(orch.Spec{Waves: append(canary(0), orch.Wave{Name: "all", Approval: true})})
			w.until("00:10")
			r.restart()
			w.until("00:20")
			assert.Equal(t, "all", o.get().Approval)
			w.ok(o.approve("all"))
			assert.Equal(t, "succeeded 00:25", o.end())
		})
	})
}

func TestSituation06AThousandInsertsKeepToTheLimit(t *testing.T) {
	scenario(t, "first "+numbered(1000), func(t *testing.T, w *world) {
		ids := strings.Fields(numbered(1000))
		for _, id := range ids {
			w.script(id, takes(time.Second, orch.Result{}, nil))
		}
		o, _ := w.launch(orch.Spec{Targets: orch.IDs("first"), Parallel: count(2)})
		w.ok(o.insert(ids...))
		o.end()
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 1001}, o.get().Counts)
		assert.Equal(t, 2, w.mostAtOnce())
	})
}

func TestSituation07TwoOrchestrationsTakeTurnsOnARuntime(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.launch(orch.Spec{ID: "patch"})
		o := w.submit(orch.Spec{ID: "restart"})
		w.until("00:02")
		assert.Equal(t, strategy.WaitLocked, o.explain("a").Code)
		assert.Contains(t, o.explain("a").Message, `"patch"`)
		assert.Contains(t, o.get().Waiting.Message, `"patch"`)

		assert.Equal(t, "succeeded 00:10", o.end())
		assert.Equal(t, 1, w.mostAtOnce())
	})
}

func TestSituation08ADeletedRuntimeFailsNothing(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.open("01:00-02:00", "b")
		o, _ := w.launch(orch.Spec{})
		w.remove("b")
		assert.Equal(t, "succeeded 00:10", o.end())
		assert.Equal(t, "a succeeded, b canceled", o.states())
	})
}

func TestSituation09OneFailureStopsNoOtherAndCanBeRetried(t *testing.T) {
	scenario(t, numbered(50), func(t *testing.T, w *world) {
		w.script("r0007", fails)
		o, _ := w.launch(orch.Spec{Parallel: count(25)})
		assert.Equal(t, "failed 00:10", o.end())
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 49, orch.Failed: 1}, o.get().Counts)

		o.retry(orch.RetryRequest{})
		assert.Equal(t, "succeeded 00:15", o.end())
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 50}, o.get().Counts)
		assert.Equal(t, "Scheduled 50 operations, retried 1 operation", o.get().Description)
		assert.Equal(t, "in progress, failed, retrying, in progress, succeeded", o.course())
	})
}

func TestSituation10ARetryKeepsTheOldDefaults(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		deploy := func(version string) *replica {
			w.config.Kinds = map[string]orch.Kind{"upgrade": {Executor: w, Parameters: map[string]string{"version": version}}}
			return w.start()
		}
		w.script("a", fails)
		o := w.submit(orch.Spec{Kind: "upgrade"})
		old := deploy("1")
		o.end()
		old.stop()

		deploy("2")
		o.retry(orch.RetryRequest{})
		o.end()
		assert.Equal(t, "1, 1", listOf(w.callsOn("a"), func(c executorCall) string { return c.Parameters["version"] }))
	})
}

func TestSituation11AnOldRetryDoesNotDowngrade(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", fails)
		v1, _ := w.launch(orch.Spec{ID: "v1"})
		v1.end()
		w.submit(orch.Spec{ID: "v2"}).end()

		assert.Equal(t, orch.RetryResult{Refused: []orch.Operation{v1.op("a")}}, v1.retry(orch.RetryRequest{}))
		assert.Equal(t, orch.Failed, v1.state())
	})
}

func TestSituation12ASoakEndsOnTime(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Waves: canary(17*time.Minute + 3*time.Second)})
		o.end()
		assert.Equal(t, at("00:22").Add(3*time.Second), o.op("b").StartedAt)
	})
}

func TestSituation13ASkippedCanaryProvesNothing(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", answers(orch.Skip("hibernated")))
		o, _ := w.launch(orch.Spec{Waves: canary(time.Minute)})
		w.until("00:20")
		assert.Equal(t, strategy.CauseUnproven, o.cause())
		assert.Equal(t, "a skipped, b pending", o.states())

		require.ErrorIs(t, o.resume(), orch.ErrState)
		w.ok(o.accept(strategy.CauseUnproven))
		assert.Equal(t, "succeeded 00:26", o.end())
	})
}

func TestSituation14OneFailedStatusCheckFailsNothing(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("00:00-00:15", "a") // The check fails well past the overrun.
		poll := answers(orch.Poll(30 * time.Minute))
		w.script("a", poll, poll, poll, stumbles, poll, succeeds)
		o, _ := w.launch(orch.Spec{})
		assert.Equal(t, "succeeded 02:00", o.end())
	})
}

func TestSituation15NoticesOutlastTheNotifierAndARestart(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.answerNotices(notifierDown)
		o, r := w.launch(orch.Spec{Notify: true})
		w.until("00:30")
		r.restart()
		w.until("01:00")
		assert.Empty(t, w.ran())
		assert.Equal(t, 2, o.get().UndeliveredNotices)

		w.answerNotices(nil)
		assert.Contains(t, o.end(), "succeeded")
		for _, runtime := range []string{"a", "b"} {
			require.Len(t, w.noticesTo(runtime), 1)
			assert.False(t, o.op(runtime).StartedAt.Before(w.noticesTo(runtime)[0].time))
		}
	})
}

func TestSituation16ARetriedCanarySoaksInFull(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", fails)
		o, _ := w.launch(orch.Spec{Waves: canary(20 * time.Minute), Parallel: count(2)})
		w.until("00:06")
		assert.Equal(t, orch.Paused, o.state())

		w.jump("Tue 00:00")
		o.retry(orch.RetryRequest{})
		w.ok(o.resume())
		o.end()
		assert.Equal(t, "a 00:00, a Tue 00:00, b Tue 00:25", w.ran())
	})
}

func TestSituation17ResumingOnEveryPassLeavesTheBudgetsPause(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", takes(0, orch.Result{}, errBroken))
		o, controller := w.submit(orch.Spec{MaxFailures: count(0)}), w.newManager(w.config)
		w.ok(o.resume())
		for range 5 {
			pass, err := controller.Reconcile(w.ctx, o.id)
			w.ok(err)
			require.ErrorIs(t, o.resume(), orch.ErrState)
			w.pass(pass.After)
		}
		assert.Equal(t, strategy.CauseBudget, o.cause())
		assert.Equal(t, "a failed, b pending", o.states())
	})
}

func TestSituation18ALastMomentInsertIsNeverLost(t *testing.T) {
	// The insert comes just before each of the owner's commits in turn.
	var taken, refused atomic.Int32
	t.Cleanup(func() {
		assert.Positive(t, taken.Load())
		assert.Positive(t, refused.Load())
	})
	for commit := int32(1); commit <= 10; commit++ {
		t.Run(fmt.Sprint("before commit ", commit), func(t *testing.T) {
			scenario(t, "a late", func(t *testing.T, w *world) {
				w.script("a", succeeds)
				o := w.submit(orch.Spec{Targets: orch.IDs("a")})
				var commits atomic.Int32
				answer := make(chan error, 1)
				w.startOn(w.hooked(func() {
					if commits.Add(1) == commit {
						answer <- o.insert("late")
					}
				}))
				o.end()
				if commits.Load() < commit {
					answer <- o.insert("late")
				}
				if err := <-answer; err != nil {
					refused.Add(1)
					require.ErrorIs(t, err, orch.ErrState)
					assert.Equal(t, "a succeeded", o.states())
				} else {
					taken.Add(1)
					assert.Equal(t, "a succeeded, late succeeded", o.states())
				}
			})
		})
	}
}

func TestSituation19AnOutageOfTheDatabaseFailsNothing(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		w.script("a", takes(65*time.Second, orch.Result{}, nil)) // It answers during the outage.
		o, _ := w.launch(orch.Spec{Parallel: count(2), Retries: new(0)})
		w.until("00:01")
		w.setOutage(true)
		w.until("00:10")
		assert.Equal(t, "a 00:00, b 00:00", w.ran())
		require.ErrorIs(t, w.callsOn("b")[0].cause, orch.ErrLeaseLost)

		w.setOutage(false)
		assert.Equal(t, "succeeded 00:15", o.end())
		assert.Equal(t, "a 00:00, b 00:00, b 00:10, c 00:10", w.ran())
	})
}
