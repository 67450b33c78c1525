package orchestration_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

func TestListsAreFilteredAndPaged(t *testing.T) {
	scenario(t, "a b c d e", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{ID: "v2"})
		w.submit(orch.Spec{ID: "v3"})
		w.submit(orch.Spec{ID: "v1"})
		second := orch.Query{States: []orch.State{orch.Pending}, Offset: 1, Limit: 2}

		ops, err := w.client.Operations(w.ctx, o.id, second)
		w.ok(err)
		assert.Equal(t, "c, d", listOf(ops.Items, runtimeOf))
		assert.Equal(t, 4, ops.Total)
		all, err := w.client.List(w.ctx, second)
		w.ok(err)
		assert.Equal(t, "v3", listOf(all.Items, func(o orch.Orchestration) string { return o.ID }))
		assert.Equal(t, 2, all.Total)
		_, err = w.client.List(w.ctx, orch.Query{States: []orch.State{"done"}})
		require.ErrorIs(t, err, orch.ErrInvalid)
	})
}

func TestHistorySpansRetriesAndOrchestrations(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", fails)
		o, _ := w.launch(orch.Spec{ID: "z"})
		o.end()
		o.retry(orch.RetryRequest{})
		o.end()
		w.submit(orch.Spec{ID: "y"}).end()
		history, err := w.client.History(w.ctx, "a")
		w.ok(err)
		assert.Equal(t, "z failed, z succeeded, y succeeded",
			listOf(history, func(op orch.Operation) string { return op.Orchestration + " " + string(op.State) }))
	})
}

func TestEventsHaveNoGapAndResumeFromAnyCursor(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Waves: canary(time.Minute)})
		w.ok(o.skip("c"))
		r.restart()
		var followed []orch.Event
		for event, err := range w.client.Follow(w.ctx, o.id, 0) {
			w.ok(err)
			followed = append(followed, event)
		}
		require.Equal(t, o.events(""), followed)
		assert.Equal(t, orch.Succeeded, followed[len(followed)-1].State)
		for i, event := range followed {
			assert.EqualValues(t, i+1, event.Number)
			page, err := w.client.Events(w.ctx, o.id, int64(i), 2)
			w.ok(err)
			assert.Equal(t, followed[i:min(i+2, len(followed))], page)
		}
	})
}

func TestAViewStaysAsItWasRead(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o := w.submit(orch.Spec{})
		_, err := w.client.Explain(w.ctx, o.id, "a")
		require.ErrorIs(t, err, orch.ErrNotFound)
		require.ErrorContains(t, err, "No manager")

		w.start()
		view, err := w.client.View(w.ctx, o.id)
		w.ok(err)
		summary, operations := o.get(), o.operations()
		o.end()
		assert.Equal(t, monday, view.Time())
		assert.Equal(t, summary, view.Orchestration())
		assert.Equal(t, operations, slices.Collect(view.Operations()))
		_, err = view.Explain("nope")
		require.ErrorIs(t, err, orch.ErrNotFound)
	})
}
