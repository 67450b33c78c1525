package orchestration_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

func (o submitted) dropNotices(runtimes ...string) error {
	return o.w.client.DropNotices(o.w.ctx, o.id, runtimes, orch.By("ana"))
}

// rejectFor has the notifier reject every notice to one runtime.
func (w *world) rejectFor(runtime string) {
	w.answerNotices(func(_ context.Context, notices []orch.Notice) error {
		for _, n := range notices {
			if n.Runtime.ID == runtime {
				return &orch.RejectedError{Reasons: map[string]string{n.ID: "no such address"}}
			}
		}
		return nil
	})
}

func TestDroppingARejectedCancellationLetsTheOrchestrationBeDeleted(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Notice: 24 * time.Hour})
		w.rejectFor("a")
		w.ok(o.cancel())
		w.until("00:30")
		require.ErrorIs(t, o.delete(), orch.ErrState)
		require.ErrorIs(t, o.dropNotices("a", "unknown"), orch.ErrNotFound)
		assert.Equal(t, 1, o.get().UndeliveredNotices)

		w.ok(o.dropNotices("a", "b"))
		w.ok(o.dropNotices("a"))
		assert.Zero(t, o.get().UndeliveredNotices)
		assert.Equal(t, "submitted, canceled, dropped the undelivered notices of runtime a", o.messages(orch.ControlEvent))
		w.answerNotices(nil)
		w.until("01:00")
		assert.Empty(t, o.get().Problems)
		assert.Len(t, w.noticesTo("a"), 1)
		assert.Len(t, w.noticesTo("b"), 2)
		w.ok(o.delete())
	})
}

func TestNoticesCanBeDroppedWithNoOwner(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Notice: 24 * time.Hour})
		r.crash()
		w.ok(o.cancel())
		w.ok(o.dropNotices("a"))
		require.ErrorIs(t, o.delete(), orch.ErrState, "b has yet to be told")
		w.ok(o.dropNotices("b"))
		w.ok(o.delete())
	})
}

func TestAPendingOperationKeepsItsOwnNotice(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Notice: 10 * time.Minute})
		w.rejectFor("a")
		w.ok(o.skip("a"))
		w.ok(o.insert("a"))
		w.until("00:02")
		require.Equal(t, 2, o.get().UndeliveredNotices, "the first attempt's cancellation, and the second's announcement")

		w.ok(o.dropNotices("a"))
		require.ErrorIs(t, o.dropNotices("a"), orch.ErrState)
		w.until("00:30")
		assert.Equal(t, "a pending, b succeeded", o.states())
		w.answerNotices(nil)
		o.end()
		assert.Equal(t, "scheduled, scheduled", listOf(w.noticesTo("a")[:2], func(d delivery) string { return string(d.Type) }))
	})
}
