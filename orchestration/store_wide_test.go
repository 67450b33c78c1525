package orchestration_test

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

func mustParsePolicy(t *testing.T, text string) *window.Policy {
	policy, err := window.ParsePolicy([]byte(text))
	require.NoError(t, err)
	return policy
}

func TestPauseAllHoldsEveryOrchestrationButItsExceptions(t *testing.T) {
	scenario(t, "a b c d", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Targets: orch.IDs("a", "b")})
		ending := w.submit(orch.Spec{ID: "ending", Targets: orch.IDs("d")})
		w.until("00:01")
		w.ok(w.client.PauseAll(w.ctx, nil, orch.By("ana"), orch.Because("an incident")))
		w.ok(w.client.PauseAll(w.ctx, []string{"rollback"}))
		later := w.submit(orch.Spec{ID: "later", Targets: orch.IDs("c"), IgnoreWindows: true, IgnoreFreezes: true})
		assert.Equal(t, "succeeded 00:05", ending.end())
		r.restart()
		w.until("00:10")
		assert.Equal(t, "succeeded 00:15", w.submit(orch.Spec{ID: "rollback", Targets: orch.IDs("a")}).end())

		assert.Equal(t, orch.InProgress, o.state())
		assert.Equal(t, strategy.Wait{ID: "b", Code: strategy.WaitPaused,
			Message: "b waits, as ana paused everything at 2027-01-04 00:01 UTC: an incident. Resume everything to go on."}, o.explain("b"))
		assert.Equal(t, strategy.WaitPaused, later.get().Waiting.Code)
		status, err := w.client.StoreStatus(w.ctx)
		w.ok(err)
		assert.Equal(t, orch.StoreStatus{Pause: &orch.StorePause{By: "ana", Reason: "an incident", Since: at("00:01"), Except: []string{"rollback"}}}, status)

		w.ok(later.pause())
		for range 2 {
			w.ok(w.client.ResumeAll(w.ctx))
		}
		assert.Equal(t, "succeeded 00:20", o.end())
		assert.Equal(t, "c pending", later.states(), "it keeps its own pause")
	})
}

func TestPauseAllOvertakesAnyCommit(t *testing.T) {
	for commit := int32(1); commit <= 16; commit++ {
		t.Run(fmt.Sprint("before commit ", commit), func(t *testing.T) {
			scenario(t, numbered(6), func(t *testing.T, w *world) {
				for _, r := range w.fleet {
					w.script(r.ID, takes(time.Second, orch.Result{}, nil))
				}
				o := w.submit(orch.Spec{Notify: true, Waves: append(canary(0), orch.Wave{Name: "early", Size: count(1)})})
				// What may not change: how many have started, the wave, and how many notices there have been.
				facts := func() (started int, wave string, notices int) {
					got := o.get()
					for _, e := range o.events(orch.InfoEvent) {
						var delivered int
						if _, err := fmt.Sscanf(e.Message, "delivered %d", &delivered); err == nil {
							notices += delivered
						}
					}
					return got.Counts[orch.InProgress] + got.Counts[orch.Succeeded], cmp.Or(got.Wave, "canary"), notices + got.UndeliveredNotices
				}
				var commits atomic.Int32
				paused := make(chan string, 1)
				w.startOn(w.hooked(func() {
					if commits.Add(1) == commit {
						assert.NoError(t, w.client.PauseAll(w.ctx, nil))
						paused <- fmt.Sprintln(facts())
					}
				}))
				w.until("00:01")
				assert.Equal(t, <-paused, fmt.Sprintln(facts()))
				w.ok(w.client.ResumeAll(w.ctx))
				assert.Contains(t, o.end(), "succeeded")
			})
		})
	}
}

func TestRunUnattendedReturnsWhenEverythingIsPaused(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a")
		time.AfterFunc(time.Minute, func() { assert.NoError(t, w.client.PauseAll(w.ctx, nil)) })
		_, err := w.newManager(w.config).RunUnattended(w.ctx, complete(orch.Spec{}))
		require.ErrorIs(t, err, orch.ErrBlocked)
		require.ErrorContains(t, err, "somebody paused everything")
		assert.Equal(t, "00:01", hhmm(w.Now()))
		require.ErrorIs(t, w.client.PauseAll(w.ctx, []string{""}), orch.ErrInvalid)
	})
}

func TestReadersSeeWhoIsDriving(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a")
		o := w.submit(orch.Spec{})
		assert.Nil(t, o.get().Driver)

		w.config.Name = "first"
		r := w.start()
		w.until("00:01")
		assert.Equal(t, &orch.Driver{Name: "first", Seen: at("00:01"), Alive: true}, o.get().Driver)
		assert.NotContains(t, o.explain("a").Message, "Nobody")
		r.stop()
		assert.Equal(t, &orch.Driver{Name: "first", Seen: at("00:01")}, o.get().Driver)

		w.config.Name = "second"
		w.start().crash()
		w.pass(w.config.Lease)
		assert.True(t, o.get().Driver.Alive)
		w.pass(time.Second)
		assert.False(t, o.get().Driver.Alive)
		wait := o.explain("a")
		assert.Equal(t, strategy.WaitWindow, wait.Code)
		assert.Contains(t, wait.Message, "Nobody is driving the orchestration: second was last seen at 2027-01-04 00:01 UTC.")
		assert.Equal(t, wait.Message, o.get().Waiting.Message)

		w.ok(o.cancel())
		assert.Nil(t, o.get().Driver)
	})
}

func TestAControllerIsAliveUntilALeaseAfterItWasDue(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a")
		o := w.submit(orch.Spec{})
		pass, err := w.newManager(w.config).Reconcile(w.ctx, o.id)
		w.ok(err)
		w.pass(pass.After + w.config.Lease)
		assert.True(t, o.get().Driver.Alive)
		w.pass(time.Second)
		assert.False(t, o.get().Driver.Alive)
	})
}

func TestRunningListsWhatIsInProgressAcrossOrchestrations(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		w.launch(orch.Spec{ID: "x", Targets: orch.IDs("b", "c")})
		w.submit(orch.Spec{ID: "y", Targets: orch.IDs("a")})
		w.settle()
		running, err := w.client.Running(w.ctx)
		w.ok(err)
		assert.Equal(t, "x b, y a", listOf(running, func(op orch.Operation) string { return op.Orchestration + " " + op.Runtime.ID }))
		assert.Equal(t, "a busy y, b busy x", w.down(), "a store with no guards knows who is busy")
	})
}

func TestEarlierOrchestrationsSkipWhereOneThatOvertakesHasStarted(t *testing.T) {
	scenario(t, "a b c d", func(t *testing.T, w *world) {
		w.config.Kinds = map[string]orch.Kind{"db": {Executor: w}}
		v1 := w.submit(orch.Spec{ID: "v1", Kind: "db", Start: at("00:30")})
		other := w.submit(orch.Spec{ID: "other", Targets: orch.IDs("a"), Start: at("01:00")})
		w.script("b", answers(orch.Defer(24*time.Hour, "busy")))
		w.script("c", fails)
		v2, _ := w.launch(orch.Spec{ID: "v2", Kind: "db", Targets: orch.IDs("a", "b", "c"), Parallel: count(3), Overtakes: true})
		w.until("00:10")
		w.ok(v2.cancel())
		w.settle()
		w.ok(v2.delete())

		v1.end()
		assert.Equal(t, "a skipped, b succeeded, c skipped, d succeeded", v1.states())
		assert.Contains(t, v1.op("a").Message, `"v2"`)
		other.end()
		assert.Equal(t, "a succeeded", other.states(), "another kind is not overtaken")

		_, err := w.client.Submit(w.ctx, complete(orch.Spec{ID: "unnamed", Overtakes: true}))
		require.ErrorContains(t, err, "overtakes: needs a kind")
	})
}

func TestAMarkIsJudgedOnlyOnceTheLockIsFree(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.config.Kinds = map[string]orch.Kind{"db": {Executor: w}}
		v1 := w.submit(orch.Spec{ID: "v1", Kind: "db", Start: at("00:01")})
		w.script("a", takes(5*time.Minute, orch.Defer(24*time.Hour, "busy"), nil))
		w.launch(orch.Spec{ID: "v2", Kind: "db", Overtakes: true})
		assert.Equal(t, "succeeded 00:10", v1.end())
		assert.Equal(t, "a succeeded", v1.states())
	})
}

func TestAfterRefreshNothingStartsOnOldFacts(t *testing.T) {
	frozen := orch.Runtime{ID: "a", Freezes: windows("00:00-01:00")}
	for name, before := range map[string]func(w *world) orch.Spec{
		"a pending operation": func(w *world) orch.Spec {
			w.open("00:03-02:00", "a")
			return orch.Spec{}
		},
		"one that is in progress, and then put back": func(w *world) orch.Spec {
			w.script("a", takes(2*time.Minute, orch.Defer(time.Second, "busy"), nil))
			return orch.Spec{}
		},
		"one that is yet to be created, from an older listing": func(w *world) orch.Spec {
			w.config.Factory = orch.OperationFactoryFunc(func(context.Context, orch.Orchestration, orch.Runtime) (orch.Work, error) {
				time.Sleep(2 * time.Minute)
				return orch.Work{}, nil
			})
			return orch.Spec{}
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				o, _ := w.launch(before(w))
				w.until("00:01")
				w.add(frozen)
				w.ok(w.client.Refresh(w.ctx, []string{"a", "unknown"}))
				assert.Equal(t, "succeeded 01:05", o.end())
			})
		})
	}
}

func TestWhoResumesEverythingOrMarksARepairIsLogged(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		var lines []string
		m := w.newManager(orch.Config{Logger: funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{})})
		w.ok(m.ResumeAll(w.ctx, orch.By("ana")))
		w.ok(m.MarkRepaired(w.ctx, []string{"a"}, orch.Because("a new disk")))
		require.Len(t, lines, 2)
		assert.Contains(t, lines[0], `"by"="ana"`)
		assert.Contains(t, lines[1], `"Marked as repaired: runtime a" "by"="" "reason"="a new disk"`)
	})
}
