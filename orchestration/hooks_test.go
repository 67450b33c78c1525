package orchestration_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// hookSetters make one of the config's hooks call a function, and succeed if that does.
var hookSetters = map[string]func(*world, func(context.Context) error){
	"resolver": func(w *world, f func(context.Context) error) {
		w.config.Resolver = orch.RuntimeResolverFunc(func(ctx context.Context, targets orch.Targets) ([]orch.Runtime, error) {
			if err := f(ctx); err != nil {
				return nil, err
			}
			return w.Resolve(ctx, targets)
		})
	},
	"factory": func(w *world, f func(context.Context) error) {
		w.config.Factory = orch.OperationFactoryFunc(func(ctx context.Context, _ orch.Orchestration, _ orch.Runtime) (orch.Work, error) {
			return orch.Work{}, f(ctx)
		})
	},
	"verifier": func(w *world, f func(context.Context) error) {
		w.config.Verifier = orch.VerifierFunc(func(ctx context.Context, _ orch.Soak) error { return f(ctx) })
	},
	"notifier": func(w *world, f func(context.Context) error) {
		w.answerNotices(func(ctx context.Context, _ []orch.Notice) error { return f(ctx) })
	},
	"policy": func(w *world, f func(context.Context) error) {
		policy, err := window.ParsePolicy([]byte(`{"default": "always"}`))
		w.ok(err)
		w.config.PolicyFunc = func(ctx context.Context) (*window.Policy, error) { return policy, f(ctx) }
	},
}

// firstCall does something on its first call, and succeeds at once on the others.
func firstCall(f func(context.Context) error) func(context.Context) error {
	var called atomic.Bool
	return func(ctx context.Context) error {
		if called.Swap(true) {
			return nil
		}
		return f(ctx)
	}
}

func lasting(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := takes(d, orch.Result{}, nil)(ctx, orch.Operation{})
		return err
	}
}

func TestASlowStoreOrPolicyStillLetsOperationsStart(t *testing.T) {
	for _, store := range []time.Duration{0, 1100 * time.Millisecond, 2 * time.Second, 4 * time.Second} {
		for _, policy := range []time.Duration{0, 1100 * time.Millisecond, 3 * time.Second} {
			t.Run(fmt.Sprintf("store %s, policy %s", store, policy), func(t *testing.T) {
				scenario(t, "a b c", func(t *testing.T, w *world) {
					w.config.PollInterval = time.Second
					hookSetters["policy"](w, lasting(policy))
					// One operation keeps the owner committing all the time.
					w.script("a", slices.Repeat([]orch.ExecutorFunc{answers(orch.Poll(time.Second))}, 600)...)
					w.script("b", succeeds)
					w.script("c", succeeds)
					w.ok(w.submit(orch.Spec{ID: "earlier"}).cancel()) // Only a kind's later orchestrations read locks.
					o := w.submit(orch.Spec{Parallel: count(2)})
					c := w.connect()
					c.Lag(store)
					w.startOn(c)
					w.until("00:05")
					assert.Equal(t, "a in progress, b succeeded, c succeeded", o.states())
				})
			})
		}
	}
}

func TestAPassOverASlowStoreStartsWhatIsDue(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.config.PollInterval = time.Second
		w.publish(`{"default": "always"}`)
		c := w.connect()
		c.Lag(1100 * time.Millisecond)
		w.config.Store = c
		o := w.submit(orch.Spec{})
		ctx, cancel := context.WithTimeout(w.ctx, 10*time.Minute)
		defer cancel()
		_, err := w.newManager(w.config).Reconcile(ctx, o.id)
		w.ok(err)
		assert.Equal(t, "a succeeded", o.states())
	})
}

func TestAHookThatHangsIsShownAndLeftToAnswer(t *testing.T) {
	for _, name := range []string{"factory", "verifier"} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.script("a", succeeds)
				hookSetters[name](w, firstCall(lasting(30*time.Minute)))
				o, _ := w.launch(orch.Spec{Waves: canary(time.Minute)})
				w.until("00:04")
				assert.Empty(t, o.get().Problems)
				w.until("00:06")
				require.Len(t, o.get().Problems, 1)
				assert.Contains(t, o.get().Problems[0], "the "+name+" has not answered for over five minutes")
				assert.Regexp(t, "succeeded 00:3[01]", o.end())
				assert.Empty(t, o.get().Problems)
				assert.Len(t, o.events(orch.WarningEvent), 1)
			})
		})
	}
}

func TestAFactoryThatIsSlowOverManyRuntimesDoesNotHang(t *testing.T) {
	scenario(t, numbered(10), func(t *testing.T, w *world) {
		hookSetters["factory"](w, lasting(time.Minute))
		w.config.FactoryTimeout = 2 * time.Minute
		o, _ := w.launch(orch.Spec{Parallel: percent(100)})
		assert.Equal(t, "succeeded 00:15", o.end())
		assert.Empty(t, o.events(orch.WarningEvent))
	})
}

func TestAHookThatRunsOutOfTimeIsAskedAgain(t *testing.T) {
	for _, name := range []string{"factory", "verifier"} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.config.FactoryTimeout = 2 * time.Minute
				w.config.VerifierTimeout = 2 * time.Minute
				w.script("a", succeeds)
				hookSetters[name](w, firstCall(lasting(time.Hour)))
				o, _ := w.launch(orch.Spec{Waves: canary(time.Second)})
				assert.Equal(t, "succeeded 00:02", o.end())
				assert.NotContains(t, o.course(), "paused")
			})
		})
	}
}

// runAndCancel cancels a Run from another process at the given time, and returns how long that took to return.
func runAndCancel(w *world, spec orch.Spec, when string) time.Duration {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
	defer cancel()
	o := w.submit(spec)
	var canceling sync.WaitGroup
	defer canceling.Wait()
	canceling.Go(func() {
		time.Sleep(at(when).Sub(w.Now()))
		assert.NoError(w.t, o.cancel())
	})
	got, err := w.newManager(w.config).Run(ctx, complete(spec))
	w.ok(err)
	assert.Equal(w.t, orch.Canceled, got.State)
	return w.Now().Sub(at(when))
}

func TestCancelEndsTheContextOfAHook(t *testing.T) {
	for _, name := range []string{"resolver", "factory", "verifier"} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b c", func(t *testing.T, w *world) {
				w.script("a", succeeds)
				var causes []error
				hookSetters[name](w, func(ctx context.Context) error {
					<-ctx.Done()
					causes = append(causes, context.Cause(ctx))
					return ctx.Err()
				})
				assert.LessOrEqual(t, runAndCancel(w, orch.Spec{Waves: canary(time.Hour)}, "00:01"), w.config.PollInterval)
				assert.Equal(t, []error{orch.ErrCanceled}, causes)
			})
		})
	}
}

func TestCancelStopsAFactoryThatIgnoresItsContext(t *testing.T) {
	scenario(t, numbered(1000), func(t *testing.T, w *world) {
		hookSetters["factory"](w, func(context.Context) error {
			time.Sleep(time.Second)
			return nil
		})
		assert.LessOrEqual(t, runAndCancel(w, orch.Spec{}, "00:01"), w.config.PollInterval+time.Second)
	})
}

func TestACanceledRunDoesNotWaitForThePolicy(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.config.PollInterval = time.Second
		hookSetters["policy"](w, lasting(time.Hour))
		assert.LessOrEqual(t, runAndCancel(w, orch.Spec{}, "00:00"), 2*time.Second)
	})
}

func TestAHookThatEndsItsGoroutineIsCalledAgain(t *testing.T) {
	for _, name := range []string{"notifier", "resolver", "policy"} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				hookSetters[name](w, firstCall(func(context.Context) error {
					runtime.Goexit()
					return nil
				}))
				o, _ := w.launch(orch.Spec{Notify: true})
				assert.Equal(t, "succeeded 00:05", o.end())
				assert.Contains(t, o.messages(orch.WarningEvent), "ended its goroutine")
			})
		})
	}
}
