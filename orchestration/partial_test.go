package orchestration_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

// reconcile makes one pass, with a manager of its own.
func (w *world) reconcile(o submitted) orch.Pass {
	w.t.Helper()
	pass, err := w.newManager(w.config).Reconcile(w.ctx, o.id)
	w.ok(err)
	return pass
}

// largeAndWaiting has so many pending operations that a control on all of them takes three commits.
func largeAndWaiting(w *world) (submitted, []string) {
	ids, sunday := strings.Fields(numbered(2100)), windows("Sun")
	for _, id := range ids {
		w.fleet = append(w.fleet, orch.Runtime{ID: id, Windows: sunday})
	}
	o := w.submit(orch.Spec{Parallel: percent(100)})
	w.reconcile(o)
	return o, ids
}

// interrupted is a client that calls a function once it has made so many commits, before it sends the next.
func (w *world) interrupted(commits int, meanwhile func()) *orch.Manager {
	return w.newManager(orch.Config{Clock: w, Store: w.hooked(func() {
		if commits--; commits == -1 {
			meanwhile()
		}
	})})
}

// startNow leaves the runtime's operation in progress.
func (o submitted) startNow(runtime string) {
	o.w.script(runtime, answers(orch.Poll(time.Hour)))
	o.w.ok(o.reschedule(orch.When{Immediate: true}, runtime))
	o.w.reconcile(o)
}

func partOf(t *testing.T, err error) *orch.PartialError {
	t.Helper()
	partial, ok := errors.AsType[*orch.PartialError](err)
	require.True(t, ok, "the error is %v", err)
	require.NotErrorIs(t, err, orch.ErrState)
	require.NotErrorIs(t, err, orch.ErrNotFound)
	return partial
}

func TestAControlThatHasBegunGoesOnPastAnOperationThatStarts(t *testing.T) {
	for _, started := range []string{"r1500", "r2100"} {
		t.Run(started, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				o, ids := largeAndWaiting(w)
				err := w.interrupted(1, func() { o.startNow(started) }).Skip(w.ctx, o.id, ids)
				partial := partOf(t, err)
				assert.Equal(t, []string{started}, slices.Collect(maps.Keys(partial.Refused)))
				assert.Empty(t, partial.Unfinished)
				assert.ErrorContains(t, err, fmt.Sprintf("cannot skip runtime %q: its operation is in progress", started))
				assert.Equal(t, map[orch.State]int{orch.Skipped: 2099, orch.InProgress: 1}, o.get().Counts)
			})
		})
	}
}

func TestALargeControlThatIsRefusedChangesNothing(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		o, ids := largeAndWaiting(w)
		err := w.interrupted(0, func() { o.startNow("r0001") }).Skip(w.ctx, o.id, ids)
		require.ErrorIs(t, err, orch.ErrState, "one starts between the check and the first commit")
		require.ErrorIs(t, o.skip(append(ids[1:], "unknown")...), orch.ErrNotFound)
		o.startNow("r2100")
		require.ErrorIs(t, o.skip(ids[1:]...), orch.ErrState)
		assert.Equal(t, map[orch.State]int{orch.Pending: 2098, orch.InProgress: 2}, o.get().Counts)
	})
}

func TestAControlThatTheStoreStopsNamesWhatIsLeft(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		o, ids := largeAndWaiting(w)
		later := orch.When{NotBefore: at("Sun 12:00")}
		err := w.interrupted(1, func() { w.setOutage(true) }).Reschedule(w.ctx, o.id, ids, later)
		w.setOutage(false)
		require.ErrorIs(t, err, errNoDatabase)
		left := partOf(t, err).Unfinished
		assert.Equal(t, ids[1000:], left)
		assert.Equal(t, later.NotBefore, o.op("r1000").NotBefore)
		assert.Zero(t, o.op("r1001").NotBefore)
		w.ok(o.reschedule(later, left...))
	})
}

func TestARetryThatACancelOvertakesTellsWhatItDid(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.config.Factory = orch.OperationFactoryFunc(func(context.Context, orch.Orchestration, orch.Runtime) (orch.Work, error) {
			return orch.Work{}, errBroken
		})
		o, ids := largeAndWaiting(w)
		result, err := w.interrupted(1, func() { w.ok(o.cancel()) }).Retry(w.ctx, o.id, orch.RetryRequest{})
		assert.Equal(t, ids[1000:], slices.Sorted(maps.Keys(partOf(t, err).Refused)))
		assert.Len(t, result.Retried, 1000)
	})
}
