package orchestration_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

// unapproved are waves that keep every operation pending.
var unapproved = []orch.Wave{{Name: "all", Approval: true}}

// replace cancels and deletes an orchestration, and submits a spec under its ID.
func (o submitted) replace(spec orch.Spec) submitted {
	o.w.t.Helper()
	if !o.state().Ended() {
		o.w.ok(o.cancel())
	}
	o.w.ok(o.delete())
	spec.ID = o.id
	return o.w.submit(spec)
}

func TestSupersedingDoesNotReachALaterNamesake(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		patch, r := w.launch(orch.Spec{ID: "patch", Waves: unapproved})
		v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"patch"}, Waves: unapproved})
		w.until("00:01")
		require.Equal(t, "a skipped, b skipped", patch.states())

		patch = patch.replace(orch.Spec{Start: at("00:10")})
		w.until("00:02")
		r.restart()
		w.until("00:05")
		assert.Equal(t, "a pending, b pending", patch.states())
		w.ok(v2.cancel())
		w.ok(v2.delete())
		patch.end()
		assert.Equal(t, "a succeeded, b succeeded", patch.states())
	})
}

func TestANamesakeFromBeforeTheSuccessorsStartIsNotSuperseded(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		patch := w.submit(orch.Spec{ID: "patch"})
		v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"patch"}, Start: at("00:05")})
		patch = patch.replace(orch.Spec{Waves: unapproved})
		w.start()
		w.until("00:01")
		w.ok(patch.reschedule(orch.When{NotBefore: at("Sun 00:00")}, "a"))
		assert.Equal(t, "succeeded 00:10", v2.end())
		assert.Equal(t, "a pending", patch.states())
	})
}

func TestANamesakeOfTheSuccessorTakesNoRuntimes(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", fails)
		patch, _ := w.launch(orch.Spec{ID: "patch"})
		patch.end()
		v2 := w.submit(orch.Spec{ID: "v2", Supersedes: []string{"patch"}, Waves: unapproved})
		w.until("00:07")
		v2.replace(orch.Spec{Waves: unapproved})
		w.until("00:09")
		patch.retry(orch.RetryRequest{})
		patch.end()
		assert.Equal(t, "a succeeded", patch.states())
	})
}

func TestACallThatWaitsDoesNotGoOnWithANamesake(t *testing.T) {
	for name, call := range map[string]func(*world, *orch.Manager, orch.Spec) error{
		"Wait": func(w *world, m *orch.Manager, spec orch.Spec) error {
			_, err := m.Wait(w.ctx, spec.ID)
			return err
		},
		"Follow": func(w *world, m *orch.Manager, spec orch.Spec) error {
			for _, err := range m.Follow(w.ctx, spec.ID, 0) {
				if err != nil {
					return err
				}
			}
			return nil
		},
		"Run": func(w *world, m *orch.Manager, spec orch.Spec) error {
			_, err := m.Run(w.ctx, spec)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				spec := complete(orch.Spec{Waves: unapproved})
				o, m := w.submit(spec), w.newManager(w.config)
				returned := make(chan error, 1)
				go func() { returned <- call(w, m, spec) }()
				w.pass(time.Second)
				o.replace(orch.Spec{})
				w.start()
				assert.ErrorIs(t, <-returned, orch.ErrNotFound)
			})
		})
	}
}

func TestAControlOfSeveralCommitsDoesNotGoOnWithANamesake(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		o, ids := largeAndWaiting(w)
		err := w.interrupted(1, func() {
			o.replace(orch.Spec{})
			w.reconcile(o)
		}).Skip(w.ctx, o.id, ids)
		assert.Len(t, partOf(t, err).Unfinished, len(ids)-1000)
		assert.Equal(t, map[orch.State]int{orch.Pending: len(ids)}, o.get().Counts)
	})
}
