package orchestration_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func TestWavesTakeWhatTheySelectAndPreferTheSoonest(t *testing.T) {
	scenario(t, "b c", func(t *testing.T, w *world) {
		w.open("Sun", "a")
		w.label("plan", "trial", "d")
		trial := &orch.Selector{Labels: map[string]string{"plan": "trial"}}
		o, _ := w.launch(orch.Spec{Waves: []orch.Wave{{Name: "trial", Select: trial}, {Name: "early", Size: percent(25)}}})
		w.label("plan", "trial", "late")
		w.ok(o.insert("late"))
		w.settle()
		assert.Equal(t, "a rest, b early, c rest, d trial, late rest",
			listOf(o.operations(), func(op orch.Operation) string { return op.Runtime.ID + " " + op.Wave }))
		assert.Equal(t, "trial", o.get().Wave)
	})
}

func TestStragglersHoldNobodyUpAndTheLastSoakIsWaitedOut(t *testing.T) {
	scenario(t, "a c", func(t *testing.T, w *world) {
		w.open("00:15-01:00", "b")
		o, _ := w.launch(orch.Spec{Waves: []orch.Wave{
			{Name: "first", Select: &orch.Selector{IDs: []string{"a", "b"}}, PromoteAt: percent(50), Soak: 3 * time.Minute},
			{Name: "last", Approval: true, Soak: 20 * time.Minute},
		}})
		w.ok(o.approve("last"))
		assert.Equal(t, "succeeded 00:33", o.end())
		assert.Equal(t, "a 00:00, c 00:08, b 00:15", w.ran())
	})
}

func TestAnEmptyWavePausesUnlessItIsOptional(t *testing.T) {
	for optional, want := range map[bool]orch.State{false: orch.Paused, true: orch.Succeeded} {
		t.Run(string(want), func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				misspelt := &orch.Selector{Labels: map[string]string{"plan": "trail"}}
				o, _ := w.launch(orch.Spec{Waves: []orch.Wave{{Name: "canary", Select: misspelt, Soak: time.Hour, Optional: optional}}})
				w.until("00:06")
				assert.Equal(t, want, o.state())
			})
		})
	}
}

func TestTheBudgetCountsAfreshOnceAccepted(t *testing.T) {
	scenario(t, "a b c d e f", func(t *testing.T, w *world) {
		for _, r := range w.fleet {
			w.script(r.ID, takes(0, orch.Result{}, errBroken))
		}
		o, _ := w.launch(orch.Spec{MaxFailures: count(1)})
		for _, failed := range []int{2, 4} {
			assert.Equal(t, strategy.CauseBudget, o.cause())
			assert.Equal(t, failed, o.get().Counts[orch.Failed])
			require.ErrorIs(t, o.accept(strategy.CauseVerifier), orch.ErrState)
			w.ok(o.accept(strategy.CauseBudget))
			w.settle()
		}
		assert.Equal(t, orch.Failed, o.state(), "with nothing pending there is nothing to protect")
	})
}

func TestAcceptingOneCauseForgivesNoOther(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", takes(0, orch.Result{}, errBroken))
		o, _ := w.launch(orch.Spec{Waves: canary(0)})
		w.ok(o.accept(strategy.CauseBudget))
		w.settle()
		assert.Equal(t, strategy.CauseUnproven, o.cause())
		assert.Equal(t, "a failed, b pending", o.states())
	})
}

func TestTheVerifier(t *testing.T) {
	// watch has the verifier object until 00:20, to a canary that soaks from 00:05 to 00:10.
	watch := func(w *world, object func() error) submitted {
		w.config.Verifier = orch.VerifierFunc(func(_ context.Context, soak orch.Soak) error {
			assert.Equal(w.t, []orch.Runtime{{ID: "a"}}, soak.Runtimes)
			assert.Equal(w.t, !w.Now().Before(at("00:10")), soak.Final)
			if w.Now().Before(at("00:20")) {
				return object()
			}
			return nil
		})
		o, _ := w.launch(orch.Spec{Waves: canary(5 * time.Minute)})
		w.until("00:07")
		return o
	}
	t.Run("pauses with an error until it is mended", func(t *testing.T) {
		scenario(t, "a b", func(t *testing.T, w *world) {
			o := watch(w, func() error { return errBroken })
			assert.Contains(t, o.get().Pause.Message, "it broke")
			require.ErrorIs(t, o.resume(), orch.ErrState)
			w.until("00:25")
			w.ok(o.resume())
			assert.Equal(t, "succeeded 00:30", o.end())
		})
	})
	t.Run("pauses with a panic, and accepting that keeps the soak", func(t *testing.T) {
		scenario(t, "a b", func(t *testing.T, w *world) {
			o := watch(w, func() error { panic("oops") })
			w.ok(o.accept(strategy.CauseVerifier))
			assert.Equal(t, "succeeded 00:15", o.end())
		})
	})
	t.Run("only delays with a temporary error", func(t *testing.T) {
		scenario(t, "a b", func(t *testing.T, w *world) {
			o := watch(w, func() error { return orch.Temporary(errBroken) })
			w.until("00:15")
			assert.Contains(t, o.explain("b").Message, "it broke")
			o.end()
			assert.WithinRange(t, o.op("b").StartedAt, at("00:20"), at("00:25"))
			assert.Equal(t, "in progress, succeeded", o.course())
		})
	})
}

func TestAManagerWithNoVerifierDoesNotWaveTheCheckThrough(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.config.Verifier = orch.VerifierFunc(func(context.Context, orch.Soak) error { return nil })
		o, r := w.launch(orch.Spec{Waves: canary(time.Minute)})
		w.config.Verifier = nil
		r.restart()
		w.until("00:15")
		assert.Equal(t, strategy.WaitSoak, o.explain("b").Code)
		assert.Contains(t, o.explain("b").Message, "has none")
	})
}
