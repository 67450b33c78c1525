package orchestration_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

func TestAnswersThatEndAnOperation(t *testing.T) {
	for name, c := range map[string]struct {
		call    orch.ExecutorFunc
		state   orch.State
		message string
	}{
		"success":        {answers(orch.Result{Message: "now at 2"}), orch.Succeeded, "now at 2"},
		"skip":           {answers(orch.Skip("gone")), orch.Skipped, "gone"},
		"error":          {fails, orch.Failed, "it broke"},
		"own canceling":  {takes(0, orch.Result{}, context.Canceled), orch.Failed, "canceled"},
		"too much saved": {answers(orch.Result{Saved: make([]byte, 64<<10+1)}), orch.Failed, "64 KiB"},
		"panic":          {func(context.Context, orch.Operation) (orch.Result, error) { panic("oops") }, orch.Failed, "oops"},
		"Goexit": {func(context.Context, orch.Operation) (orch.Result, error) {
			runtime.Goexit()
			return orch.Result{}, nil
		}, orch.Failed, "without returning"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				w.script("a", c.call)
				o, _ := w.launch(orch.Spec{})
				o.end()
				assert.Equal(t, "a "+string(c.state)+", b succeeded", o.states())
				assert.Contains(t, o.op("a").Message, c.message)
			})
		})
	}
}

func TestAnErrorsTextIsMadeFitToStore(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", takes(0, orch.Result{}, errors.New("\x00x\xff"+strings.Repeat("é", 5000))))
		o, _ := w.launch(orch.Spec{})
		assert.Equal(t, "\uFFFDx\uFFFD"+strings.Repeat("é", 2044), o.op("a").Message)
	})
}

func TestPollKeepsItsSlotAndItsSavedStateAcrossACrash(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		first := orch.Poll(5 * time.Minute)
		first.Saved = []byte("job-17")
		w.script("a", answers(first), answers(orch.Poll(5*time.Minute)), succeeds)
		o, r := w.launch(orch.Spec{})
		r.restart()
		o.end()
		assert.Equal(t, "a 00:00, a 00:05, a 00:10, b 00:10", w.ran())
		assert.Equal(t, ", job-17, job-17", listOf(w.callsOn("a"), func(c executorCall) string { return string(c.Saved) }))
		assert.False(t, w.callsOn("a")[1].Interrupted)
	})
}

func TestDeferFreesItsSlotAndIsBoundByItsWindow(t *testing.T) {
	scenario(t, "b", func(t *testing.T, w *world) {
		w.add(orch.Runtime{ID: "a", Windows: append(windows("00:00-00:05"), windows("00:20-00:30")...)})
		w.script("a", answers(orch.Defer(10*time.Minute, "backing up")))
		o, _ := w.launch(orch.Spec{})
		o.end()
		assert.Equal(t, "a 00:00, b 00:00, a 00:20", w.ran())
	})
}

func TestDeferWhileCancelingCancels(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", takes(time.Minute, orch.Defer(time.Minute, "busy"), nil))
		o, _ := w.launch(orch.Spec{})
		w.ok(o.cancel())
		assert.Equal(t, "canceled 00:01", o.end())
		assert.Equal(t, "a canceled", o.states())
	})
}

func TestTemporaryErrorsAreRetriedWithGrowingDelays(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		// A good answer in between starts the count again.
		w.script("a", stumbles, answers(orch.Poll(time.Minute)), stumbles, stumbles, stumbles, stumbles)
		o, _ := w.launch(orch.Spec{})
		o.end()
		assert.Equal(t, "a failed, b succeeded", o.states())
		assert.Equal(t, "0s, 1s, 1m1s, 1m2s, 1m4s, 1m8s", listOf(w.callsOn("a"), func(c executorCall) string { return c.time.Sub(monday).String() }))
		assert.Equal(t, o.op("a").EndedAt, o.op("b").StartedAt)
	})
}

func TestATimeoutFailsOnceTheExecutorHasReturned(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", func(ctx context.Context, _ orch.Operation) (orch.Result, error) {
			<-ctx.Done()
			time.Sleep(2 * time.Minute)
			return orch.Result{}, orch.Temporary(ctx.Err())
		})
		o, _ := w.launch(orch.Spec{Timeout: 3 * time.Minute})
		assert.Equal(t, "failed 00:05", o.end())
		assert.Contains(t, o.op("a").Message, "timed out after 3m")
		require.ErrorIs(t, w.callsOn("a")[0].cause, orch.ErrTimeout)
	})
}

func TestAPollingOperationGetsALastCallAtItsTimeout(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", answers(orch.Poll(time.Hour)), succeeds)
		o, _ := w.launch(orch.Spec{Timeout: 3 * time.Minute})
		assert.Equal(t, "failed 00:03", o.end())
		require.Equal(t, "a 00:00, a 00:03", w.ran())
		assert.True(t, w.callsOn("a")[1].TimedOut)
		assert.NoError(t, w.callsOn("a")[1].cause, "it needs a live context to stop the remote work")
	})
}

func TestOnlyAPollingOperationIsTakenUpPastTheOverrun(t *testing.T) {
	for back, want := range map[string]string{
		"01:58": "crashed succeeded, polling succeeded",
		"12:00": "crashed failed, polling succeeded",
	} {
		t.Run("back at "+back, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.open("00:00-01:00", "crashed", "polling")
				w.script("polling", answers(orch.Poll(time.Minute)))
				o, r := w.launch(orch.Spec{Parallel: count(2)})
				r.crash()
				w.jump(back)
				w.start()
				o.end()
				assert.Equal(t, want, o.states())
				if op := o.op("crashed"); op.State == orch.Failed {
					assert.Contains(t, op.Message, "outcome is unknown")
					assert.Len(t, w.callsOn("crashed"), 1)
				}
			})
		})
	}
}

func TestAShutdownGivesGraceAndFailsNothing(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		w.script("a", takes(10*time.Second, orch.Result{}, nil))
		w.script("b", hangs, hangs, hangs, hangs, hangs, hangs)
		o, r := w.launch(orch.Spec{Parallel: count(2)})
		r.stop()
		assert.Equal(t, monday.Add(20*time.Second), w.Now())
		assert.Equal(t, "a succeeded, b in progress, c pending", o.states())
		require.ErrorIs(t, w.callsOn("b")[0].cause, orch.ErrShutdown)

		for range 5 { // So many crashes would fail it.
			w.start().stop()
		}
		w.start()
		assert.Len(t, w.callsOn("b"), 7, "each shutdown freed the lease at once")
		assert.Contains(t, o.end(), "succeeded")
	})
}

func TestAPanicInOtherCodeOfTheUsersIsAnError(t *testing.T) {
	for name, install := range map[string]func(c *orch.Config, oops func()){
		"resolver": func(c *orch.Config, oops func()) {
			c.Resolver = orch.RuntimeResolverFunc(func(context.Context, orch.Targets) ([]orch.Runtime, error) {
				oops()
				return orch.Fleet{{ID: "a"}}, nil
			})
		},
		"policy": func(c *orch.Config, oops func()) {
			c.PolicyFunc = func(context.Context) (*window.Policy, error) { oops(); return nil, nil }
		},
		"notifier": func(c *orch.Config, oops func()) {
			c.Notifier = orch.NotifierFunc(func(context.Context, []orch.Notice) error { oops(); return nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				var once sync.Once
				install(&w.config, func() { once.Do(func() { panic("oops") }) })
				o, _ := w.launch(orch.Spec{Notify: true})
				assert.Equal(t, "succeeded 00:05", o.end())
				assert.Contains(t, o.messages(orch.WarningEvent), "oops")
			})
		})
	}
}
