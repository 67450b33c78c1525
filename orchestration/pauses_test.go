package orchestration_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
)

// pausedByAna has "a" in progress, about to fail, and "b" pending.
func pausedByAna(w *world) (submitted, *replica) {
	w.script("a", fails)
	o, r := w.launch(orch.Spec{MaxFailures: count(0)})
	w.ok(w.client.Pause(w.ctx, o.id, orch.By("ana")))
	return o, r
}

func TestAPersonsPauseOutlastsTheBudget(t *testing.T) {
	for name, mend := range map[string]func(submitted) error{
		"accepted": func(o submitted) error { return o.accept(strategy.CauseBudget) },
		"raised":   func(o submitted) error { return o.update(func(s *orch.Spec) { s.MaxFailures = count(1) }) },
		"retried": func(o submitted) error {
			o.retry(orch.RetryRequest{})
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				o, r := pausedByAna(w)
				w.until("00:06")
				assert.Equal(t, strategy.CauseBudget, o.cause())
				assert.Contains(t, o.explain("b").Message, "ana paused it")
				require.ErrorIs(t, o.resume(), orch.ErrState)

				r.restart()
				w.ok(mend(o))
				w.until("00:10")
				w.ok(o.accept(strategy.CauseBudget))
				w.until("00:20")
				assert.Equal(t, &orch.Pause{Cause: strategy.CauseUser, Message: "ana paused it"}, o.get().Pause)
				assert.Equal(t, "a 00:00", w.ran())

				w.ok(o.resume())
				o.end()
				assert.Equal(t, orch.Succeeded, o.op("b").State)
			})
		})
	}
}

func TestAPauseIsRecordedWhileAnotherCauseHoldsAndOutlastsIt(t *testing.T) {
	for cause, arrange := range map[strategy.Cause]func(*world) orch.Spec{
		strategy.CauseBudget: func(w *world) orch.Spec {
			w.script("a", fails)
			return orch.Spec{MaxFailures: count(0)}
		},
		strategy.CauseUnproven: func(w *world) orch.Spec {
			w.script("a", answers(orch.Skip("nothing to do")))
			return orch.Spec{Waves: canary(0)}
		},
		strategy.CauseVerifier: func(w *world) orch.Spec {
			w.config.Verifier = orch.VerifierFunc(func(context.Context, orch.Soak) error { return errBroken })
			return orch.Spec{Waves: canary(time.Minute)}
		},
		strategy.CauseVanished: func(w *world) orch.Spec {
			w.script("a", func(ctx context.Context, op orch.Operation) (orch.Result, error) {
				w.remove("a", "b")
				return takes(8*time.Minute, orch.Result{}, nil)(ctx, op)
			})
			return orch.Spec{}
		},
	} {
		t.Run(string(cause), func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				o, _ := w.launch(arrange(w))
				w.until("00:07")
				require.Equal(t, cause, o.cause())
				w.ok(o.pause())
				w.ok(o.pause())
				assert.Equal(t, "submitted, paused", o.messages(orch.ControlEvent))
				assert.Equal(t, cause, o.cause())

				w.ok(o.accept(cause))
				w.until("00:30")
				assert.Equal(t, strategy.CauseUser, o.cause())
				assert.Equal(t, "a 00:00", w.ran())
			})
		})
	}
}

func TestAPersonsPauseOutlastsACauseThatGoesByItself(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("00:02-02:00", "a")
		o, _ := w.launch(orch.Spec{})
		w.ok(o.pause())
		w.remove("a")
		w.until("00:06")
		require.Equal(t, strategy.CauseVanished, o.cause())
		w.open("00:02-02:00", "a")
		w.until("00:11")
		w.ok(o.accept(strategy.CauseVanished))
		w.until("00:20")
		assert.Equal(t, strategy.CauseUser, o.cause())
		assert.Empty(t, w.ran())
	})
}

func TestAcceptingAFailureDoesNotForgiveOneThatItOvertakes(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		var failing atomic.Bool
		w.script("a", fails)
		w.script("b", func(context.Context, orch.Operation) (orch.Result, error) {
			time.Sleep(10 * time.Minute)
			failing.Store(true)
			return orch.Result{}, errBroken
		})
		o := w.submit(orch.Spec{Parallel: count(2), MaxFailures: count(0)})
		c := w.connect()
		c.BeforeCommit(func(writes []storage.Write) error {
			savesFailure := slices.ContainsFunc(writes, func(w storage.Write) bool { return w.Tag == string(orch.Failed) })
			if savesFailure && failing.Swap(false) {
				assert.NoError(t, o.accept(strategy.CauseBudget))
			}
			return nil
		})
		w.startOn(c)
		w.until("00:20")
		assert.Contains(t, o.messages(orch.ControlEvent), "accepted that 1 operation has failed")
		assert.Equal(t, strategy.CauseBudget, o.cause())
		assert.Equal(t, "a failed, b failed, c pending", o.states())
	})
}
