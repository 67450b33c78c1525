package promises

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
)

func (w *world) countsAgree(r *rollout, page orchestration.Page[orchestration.Operation]) {
	counts := map[orchestration.State]int{}
	for _, op := range r.latest {
		counts[op.State]++
	}
	w.require(maps.Equal(counts, r.Counts) && page.Total == len(r.latest) && len(page.Items) == page.Total, "counts agree",
		"%s counts %v and lists %d of %d, and its operations are %v", r.id, r.Counts, len(page.Items), page.Total, counts)
}

func (w *world) statesFollowTheOperations(r *rollout, before orchestration.Orchestration) {
	const promise = "states follow the operations"
	if !r.State.Ended() {
		return
	}
	w.require(r.Counts[orchestration.Pending]+r.Counts[orchestration.InProgress] == 0, promise, "%s is %s with %v", r.id, r.State, r.Counts)
	if !r.canceled() {
		w.require((r.State == orchestration.Failed) == (r.Counts[orchestration.Failed] > 0), promise, "%s is %s with %v", r.id, r.State, r.Counts)
	}
	w.require(before.State == r.State || !before.State.Ended(), promise, "%s was %s, and is %s", r.id, before.State, r.State)
}

// nobodyIsLeftOut is the "at least once" of promise 4: an orchestration ends
// only when each runtime that was targeted or inserted has had its operation.
func (w *world) nobodyIsLeftOut(r *rollout, before orchestration.Orchestration) {
	if before.State.Ended() || !r.State.Ended() || r.canceled() || w.fleetChanged {
		return
	}
	for _, runtime := range w.fleet {
		due, had := r.inserted[runtime.ID], 0
		if r.Spec.Targets.Matches(runtime) {
			due = max(1, due)
		}
		if op := r.latest[runtime.ID]; op != nil {
			had = op.Attempt
		}
		if r.reverted != nil && (r.reverted.toUndo(runtime.ID) == nil || r.reverted.deleted) {
			continue // That none starts there is checked at each start.
		}
		w.require(had >= due && (due > 0 || had == 0), "nobody is left out", "%s ended with attempt %d on %s, and %d was due", r.id, had, runtime.ID, due)
	}
}

func (w *world) nothingIsDroppedWithoutCause(r *rollout, op *operation, by author) {
	_, factoryFailed := w.spells[factory]
	var cause bool
	switch op.State {
	case orchestration.Canceled:
		cause = r.canceled() || w.mayBeGone(r, op)
	case orchestration.Skipped:
		cause = by.did("skip") || factoryFailed || w.outrun(r, op) || w.mayFollowAnOvertaken(r, op) || w.mayBeLeftUnreverted(r, op) ||
			w.isSuperseded(r, op)
	case orchestration.Failed:
		cause = factoryFailed || op.retry && w.overtaken(r, op)
	}
	w.require(cause, "nothing is dropped without cause", "%s became %s: %s", op.name, op.State, op.Message)
}

func (w *world) isSuperseded(r *rollout, op *operation) bool {
	return slices.ContainsFunc(w.rollouts, func(other *rollout) bool { return other.predecessor == r && other.latest[op.Runtime.ID] != nil })
}

// operationsShowTheirTimes holds NotBefore and Immediate against what was asked for, here or of a predecessor.
func (w *world) operationsShowTheirTimes(r *rollout) {
	for _, op := range r.in(orchestration.Pending) {
		shows := func(notBefore time.Time) bool { return r.forcing.mayShow(notBefore, op.NotBefore) }
		if r.predecessor != nil && !op.rescheduled && !r.Spec.IgnoreWindows && !shows(op.notBefore) {
			inheritable := r.predecessor.postponements[op.Runtime.ID]
			if i := slices.IndexFunc(inheritable, shows); i >= 0 {
				r.postpone(op, inheritable[i])
			}
		}
		if !op.Immediate && (!op.immediateAt(w.Now()) || !op.until.IsZero() && w.jumpedSince(op.CreatedAt)) {
			op.immediate, op.until = false, time.Time{}
		}
		w.require(shows(op.notBefore) && op.Immediate == op.immediate && op.Until.Equal(op.until), "operations show their times",
			"%s shows not before %s and immediate %t", op.name, w.clock(op.NotBefore), op.Immediate)
	}
}

func (r *rollout) postpone(op *operation, notBefore time.Time) {
	op.notBefore = notBefore
	r.postponements[op.Runtime.ID] = append(r.postponements[op.Runtime.ID], notBefore)
}

func (w *world) eventsHaveNoGap(r *rollout, fresh []orchestration.Event) {
	for _, e := range fresh {
		r.events = append(r.events, e)
		w.require(e.Number == int64(len(r.events)), "events have no gap", "event %d of %s has number %d", len(r.events), r.id, e.Number)
	}
}

func (w *world) eventsNeverChange(r *rollout) {
	events, err := w.reader.Events(context.Background(), r.id, 0, 0)
	w.require(err == nil && slices.Equal(events, r.events), "events never change", "%s had %v, and has %v (%v)", r.id, r.events, events, err)
}

// everyChangeIsAnEvent looks for the event in the commit that made the change.
// Creating operations and canceling them all are one event each.
func (w *world) everyChangeIsAnEvent(r *rollout, op *operation, was orchestration.State, fresh []orchestration.Event) {
	if was == "" && op.State == orchestration.Pending || op.State == orchestration.Canceled && r.canceled() {
		return
	}
	told := slices.ContainsFunc(fresh, func(e orchestration.Event) bool { return e.Operation == op.ID && e.State == op.State })
	w.require(told, "every change is an event", "%s became %s", op.name, op.State)
}
