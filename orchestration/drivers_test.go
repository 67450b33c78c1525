package orchestration_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

func TestRunCarriesOnWhereItWasStopped(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("b", hangs, fails)
		m, spec := w.newManager(w.config), complete(orch.Spec{})
		ctx, cancel := context.WithTimeout(w.ctx, 7*time.Minute)
		defer cancel()
		_, err := m.Run(ctx, spec)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		for range 2 {
			o, err := m.Run(w.ctx, spec)
			w.ok(err)
			assert.Equal(t, orch.Failed, o.State)
			assert.Equal(t, "a 00:00, b 00:05, b 00:07", w.ran())
		}
	})
}

func TestRunUnattendedReturnsWhenOnlyAPersonCanHelp(t *testing.T) {
	for name, spec := range map[string]orch.Spec{
		"a pause":     {Waves: []orch.Wave{{Name: "empty", Select: &orch.Selector{IDs: []string{"nope"}}}}},
		"an approval": {Waves: []orch.Wave{{Name: "all", Approval: true}}},
		"no window":   {Estimate: 2 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.open("01:00-02:00", "a")
				ctx, cancel := context.WithTimeout(w.ctx, time.Minute)
				defer cancel()
				_, err := w.newManager(w.config).RunUnattended(ctx, complete(spec))
				require.ErrorIs(t, err, orch.ErrBlocked)
			})
		})
	}
}

func TestReconcileDrivesARolloutFromAnyManagerByItsOwnAdvice(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.publish(`{"default": "00:10-01:00"}`)
		for _, id := range []string{"a", "b"} {
			w.add(orch.Runtime{ID: id})
			w.script(id, answers(orch.Poll(2*time.Minute)), succeeds)
		}
		o := w.submit(orch.Spec{Notice: time.Minute, Waves: canary(7 * time.Minute)})
		// They take turns, which they could not if the lease were kept.
		managers := []*orch.Manager{w.newManager(w.config), w.newManager(w.config)}
		for i := 0; ; i++ {
			require.Less(t, i, 20)
			pass, err := managers[i%2].Reconcile(w.ctx, o.id)
			w.ok(err)
			if pass.Done {
				break
			}
			require.Positive(t, pass.After)
			require.LessOrEqual(t, pass.After, 30*w.config.PollInterval)
			w.pass(pass.After)
		}
		assert.Equal(t, "a 00:10, a 00:12, b 00:19, b 00:21", w.ran())
		assert.Equal(t, "succeeded 00:21", o.end())
	})
}

func TestReconcileLosesNoAnswerToAnOutage(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", func(context.Context, orch.Operation) (orch.Result, error) {
			w.setOutage(true)
			return orch.Result{}, nil
		})
		o, m := w.submit(orch.Spec{}), w.newManager(w.config)
		_, err := m.Reconcile(w.ctx, o.id)
		require.ErrorIs(t, err, errNoDatabase)
		w.setOutage(false)
		pass, err := m.Reconcile(w.ctx, o.id)
		w.ok(err)
		assert.True(t, pass.Done)
		assert.Equal(t, "a 00:00", w.ran())
	})
}

func TestReconcileLeavesAnotherOwnerAlone(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{})
		m := w.newManager(w.config)
		pass, err := m.Reconcile(w.ctx, o.id)
		w.ok(err)
		assert.Equal(t, orch.Pass{After: w.config.PollInterval}, pass)
		_, err = m.Reconcile(w.ctx, "nope")
		require.ErrorIs(t, err, orch.ErrNotFound)
	})
}
