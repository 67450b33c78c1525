package orchestration

import (
	"time"

	"github.com/drydock/drydock/window"
)

// This file says when an operation's windows, freezes and deadline let it start. It changes no stored fact.

// schedulePair is the schedules before and after a deadline.
type schedulePair struct{ before, after *window.Schedule }

// dropSchedules has every schedule worked out anew. It must follow a change of the policy or the deadline.
func (r *rollout) dropSchedules() {
	r.dropStrategy()
	r.withDeadline = nil
	for _, op := range r.operations {
		op.schedule = nil
	}
}

// scheduleOf returns the schedule that binds an operation. Runtimes that are alike share one.
func (r *rollout) scheduleOf(op *operation) *window.Schedule {
	if op.schedule == nil {
		op.schedule = r.applyDeadline(op.Runtime, r.unforcedSchedule(op.Runtime))
	}
	return op.schedule
}

// unforcedSchedule is what a runtime's schedule would be without the deadline.
func (r *rollout) unforcedSchedule(runtime Runtime) *window.Schedule {
	schedule := r.calculator.Schedule(runtime)
	if r.spec().IgnoreWindows {
		schedule = schedule.IgnoreWindows()
	}
	if r.spec().IgnoreFreezes {
		schedule = schedule.IgnoreFreezes()
	}
	return schedule
}

func (r *rollout) applyDeadline(runtime Runtime, unforced *window.Schedule) *window.Schedule {
	deadline := r.committed.header.deadline()
	if deadline.IsZero() {
		return unforced
	}
	after := unforced
	switch r.spec().Deadline.IgnoreFreezes {
	case AllFreezes:
		after = unforced.IgnoreFreezes()
	case OwnFreezes:
		runtime.Freezes = nil
		after = r.unforcedSchedule(runtime)
	}
	pair := schedulePair{before: unforced, after: after.IgnoreWindows()}
	if r.withDeadline[pair] == nil {
		if r.withDeadline == nil {
			r.withDeadline = map[schedulePair]*window.Schedule{}
		}
		r.withDeadline[pair] = pair.before.Then(deadline, pair.after)
	}
	return r.withDeadline[pair]
}

// An opportunity is a time at which an operation's schedule lets it start.
type opportunity struct {
	at     time.Time
	window window.Span
	// forced says that only the deadline lets it.
	forced bool
}

// earliest returns an operation's first opportunity at or after a time. It reports false if there is none.
func (r *rollout) earliest(op *operation, from time.Time) (opportunity, bool) {
	at, span, ok := r.item(op).Earliest(from, r.spec().pace())
	if until := op.ImmediateUntil; !until.IsZero() && (!ok || !at.Before(until)) {
		if lapsed := *op; lapsed.lapse(until) {
			return r.earliest(&lapsed, latest(from, until, r.hold(&lapsed).Until))
		}
	}
	return opportunity{at: at, window: r.usablePart(op, span), forced: ok && r.isForced(op, at)}, ok
}

// startsImmediately reports whether an operation is immediate, and still will be at its first opportunity from a time.
func (r *rollout) startsImmediately(op *operation, from time.Time) bool {
	if op.ImmediateUntil.IsZero() {
		return op.Immediate
	}
	first, ok := r.earliest(op, from)
	return ok && first.at.Before(op.ImmediateUntil)
}

// usablePart cuts a window short for an operation that is immediate until a time.
// Like any window, it then ends an estimate after the last start that it allows.
func (r *rollout) usablePart(op *operation, span window.Span) window.Span {
	if !op.ImmediateUntil.IsZero() {
		span.End = soonest(span.End, op.ImmediateUntil.Add(r.estimate(op)))
	}
	return span
}

// nextOpportunity is the first that a pending operation could use, waves aside.
func (r *rollout) nextOpportunity(op *operation, now time.Time) (opportunity, bool) {
	return r.earliest(op, latest(now, r.spec().Start, r.hold(op).Until))
}

// isForced reports whether an operation that may start at a time may do so only because of the deadline.
func (r *rollout) isForced(op *operation, at time.Time) bool {
	if r.spec().Deadline.IsZero() {
		return false
	}
	_, open := r.unforcedWindow(op, at)
	return !open
}

// unforcedWindow returns the window in which an operation could start at a time
// if there were no deadline, and whether there is one.
func (r *rollout) unforcedWindow(op *operation, at time.Time) (window.Span, bool) {
	item := r.item(op)
	item.Schedule = r.unforcedSchedule(op.Runtime)
	first, span, ok := item.Earliest(at, r.spec().pace())
	return span, ok && first.Equal(at)
}

// tooLate is the first instant at which too little is left of a window that the
// operation can use at the given time.
func (r *rollout) tooLate(op *operation, span window.Span, at time.Time) time.Time {
	if span.End.IsZero() {
		return at.AddDate(1, 0, 0) // An absent end is further away than that.
	}
	return span.End.Add(min(0, time.Nanosecond-r.estimate(op)))
}
