package orchestration_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

// trackedLabel has the resolver give out a label once, and returns a function
// that reports whether anything still holds on to its value.
func trackedLabel(w *world) (kept func() bool) {
	var value weak.Pointer[byte]
	w.config.Resolver = orch.RuntimeResolverFunc(func(context.Context, orch.Targets) ([]orch.Runtime, error) {
		text := strings.Repeat("x", 1000)
		if value == (weak.Pointer[byte]{}) {
			value = weak.Make(unsafe.StringData(text))
		}
		return []orch.Runtime{{ID: "a", Labels: map[string]string{"tracked": text}}}, nil
	})
	return func() bool {
		runtime.GC()
		runtime.GC() // The first leaves what a sync.Pool has.
		return value.Value() != nil
	}
}

func TestReconcileForgetsAnOrchestrationThatAnotherManagerHasDeleted(t *testing.T) {
	for name, then := range map[string]func(w *world, m *orch.Manager){
		"when it is reconciled": func(w *world, m *orch.Manager) {
			_, err := m.Reconcile(w.ctx, "up")
			require.ErrorIs(w.t, err, orch.ErrNotFound)
		},
		"when another is": func(w *world, m *orch.Manager) {
			w.settle()
			_, err := m.Reconcile(w.ctx, w.submit(orch.Spec{ID: "other", Waves: unapproved}).id)
			w.ok(err)
		},
		"when none is any more": func(w *world, _ *orch.Manager) { w.pass(2 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				kept := trackedLabel(w)
				o, m := w.submit(orch.Spec{Waves: unapproved}), w.newManager(w.config)
				_, err := m.Reconcile(w.ctx, o.id)
				w.ok(err)
				require.True(t, kept())

				w.ok(o.cancel())
				w.ok(o.delete())
				then(w, m)
				assert.False(t, kept())
				runtime.KeepAlive(m)
			})
		})
	}
}
