package orchestration_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/teststore"
	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window/windowtest"
)

func TestAnotherReplicaTakesOverOnlyFromADeadOwner(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, owner := w.launch(orch.Spec{})
		var takeovers atomic.Int32
		w.config.Clock = windowtest.NewClock(at("Wed 12:00")) // Clocks need not agree.
		w.start(orch.Observer{TookOver: func(string) { takeovers.Add(1) }})
		w.until("00:03")
		owner.crash()
		w.pass(15 * time.Second)
		assert.Zero(t, takeovers.Load())

		o.end()
		assert.EqualValues(t, 1, takeovers.Load())
		require.Equal(t, "a 00:00, a 00:03", w.ran())
		assert.Greater(t, w.callsOn("a")[1].Fence, w.callsOn("a")[0].Fence)
	})
}

func TestAnOwnerThatIsCutOffStopsFirstAndWritesNothingMore(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", func(ctx context.Context, _ orch.Operation) (orch.Result, error) {
			<-ctx.Done()
			return orch.Skip("a stale answer"), nil
		})
		o, owner := w.launch(orch.Spec{})
		w.start()
		owner.cut.Store(true)
		w.until("00:02")
		owner.cut.Store(false)
		assert.Equal(t, "succeeded 00:05", o.end())
		assert.Equal(t, "a succeeded", o.states())
		require.ErrorIs(t, w.callsOn("a")[0].cause, orch.ErrLeaseLost)
		assert.Equal(t, 1, w.mostAtOnce())
	})
}

func TestAPoisonousRuntimeFailsAloneAfterFiveCrashes(t *testing.T) {
	scenario(t, "a poison y z", func(t *testing.T, w *world) {
		poisoned := make(chan struct{}, 10)
		w.script("poison", slices.Repeat([]orch.ExecutorFunc{func(ctx context.Context, op orch.Operation) (orch.Result, error) {
			poisoned <- struct{}{}
			return hangs(ctx, op)
		}}, 10)...)
		o, r := w.launch(orch.Spec{Parallel: count(3)})
		for crashes := range 5 {
			<-poisoned
			w.pass(time.Second)
			if crashes >= 2 {
				w.locked(func() { assert.Equal(t, 1, w.running) })
			}
			r = r.restart()
		}
		o.end()
		assert.Equal(t, "a succeeded, poison failed, y succeeded, z succeeded", o.states())
		assert.Len(t, w.callsOn("poison"), 5)
	})
}

func TestObserversHearOfStartsEndsAndOutagesAndMayPanic(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		var heard []string
		var outages atomic.Int32
		hear := func(op orch.Operation) { w.locked(func() { heard = append(heard, string(op.State)) }) }
		o := w.submit(orch.Spec{})
		w.start(orch.Observer{Started: func(orch.Operation) { panic("oops") }},
			orch.Observer{Started: hear, Ended: hear, StoreFailed: func(error) { outages.Add(1) }})
		assert.Zero(t, outages.Load())
		w.setOutage(true)
		w.settle()
		w.setOutage(false)
		assert.Equal(t, "succeeded 00:05", o.end())
		assert.Positive(t, outages.Load())
		w.locked(func() { assert.Equal(t, []string{"in progress", "succeeded"}, heard) })
	})
}

func TestACommitWhoseAnswerIsLostIsNeitherLostNorRepeated(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		var commits atomic.Int32
		w.config.Store = teststore.Wrap(w.store).LoseAnswers(func([]storage.Write) error {
			if commits.Add(1)%2 == 1 {
				return errNoDatabase
			}
			return nil
		})
		o, err := w.newManager(w.config).Run(w.ctx, complete(orch.Spec{}))
		w.ok(err)
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 2}, o.Counts)
		assert.Equal(t, "a 00:00, b 00:05", w.ran())
		assert.Len(t, submitted{w, o.ID}.events(orch.OperationEvent), 4)
	})
}

func TestALockOutlivesItsOwner(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", answers(orch.Poll(time.Minute)))
		w.config.Kinds = map[string]orch.Kind{"orphan": {Executor: w}}
		_, r := w.launch(orch.Spec{ID: "orphan", Kind: "orphan"})
		r.crash()
		w.config.Kinds = nil
		o, _ := w.launch(orch.Spec{})
		w.until("00:10")
		assert.Equal(t, strategy.WaitLocked, o.explain("a").Code)
		assert.Len(t, w.callsOn("a"), 1)
	})
}
