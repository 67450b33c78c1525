package orchestration_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/internal/teststore"
	orch "github.com/drydock/drydock/orchestration"
)

func TestAViewIsOfOneMomentWhicheverReadTheOwnerOvertakes(t *testing.T) {
	const size = 2100
	for overtaken := range 4 {
		t.Run(fmt.Sprint("read ", overtaken), func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				// It sets no timer, as thousands that expire at once on fake time crash the race detector.
				w.config.Executor = orch.ExecutorFunc(func(context.Context, orch.Operation) (orch.Result, error) {
					return orch.Result{}, nil
				})
				o, _ := largeAndWaiting(w)
				reads := 0
				store := teststore.Wrap(w.store).Intercept(func(_ context.Context, _ teststore.Call, proceed func() error) error {
					if reads++; reads == overtaken+1 {
						w.jump("Sun 00:00")
						for done := false; !done; {
							done = w.reconcile(o).Done
						}
					}
					return proceed()
				})
				view, err := w.newManager(orch.Config{Store: store, Clock: w}).View(w.ctx, o.id)
				w.ok(err)

				counts := map[orch.State]int{}
				for op := range view.Operations() {
					counts[op.State]++
				}
				assert.Equal(t, counts, view.Orchestration().Counts)
				if view.Orchestration().State == orch.Succeeded {
					assert.Equal(t, map[orch.State]int{orch.Succeeded: size}, counts)
				} else {
					assert.Equal(t, map[orch.State]int{orch.Pending: size}, counts)
				}
			})
		})
	}
}

func TestAViewOfABusyOrchestrationCountsItsOwnOperations(t *testing.T) {
	scenario(t, numbered(50), func(t *testing.T, w *world) {
		w.config.Executor = takes(7*time.Second, orch.Result{}, nil)
		o, _ := w.launch(orch.Spec{})
		slow := w.connect()
		slow.Intercept(func(_ context.Context, _ teststore.Call, proceed func() error) error {
			w.pass(20 * time.Second)
			return proceed()
		})
		view, err := w.newManager(orch.Config{Store: slow, Clock: w}).View(w.ctx, o.id)
		w.ok(err)
		counts := map[orch.State]int{}
		for op := range view.Operations() {
			counts[op.State]++
		}
		assert.Positive(t, counts[orch.Succeeded])
		assert.Equal(t, counts, view.Orchestration().Counts)
	})
}
