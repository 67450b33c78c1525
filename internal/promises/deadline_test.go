package promises

import (
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// forcing is the test's account of a deadline. The zero forcing is none.
//
// An update that brings the deadline forward begins a notice period at some time
// between its being sent and its landing. So forcing begins between two bounds.
type forcing struct {
	earliest, latest time.Time
	lifts            orchestration.FreezeScope
}

func (w *world) inventDeadline(d dice) orchestration.Deadline {
	at := time.Now().Add(d.seconds(-10, 120)).Truncate(time.Second)
	return orchestration.Deadline{At: at.UTC(), IgnoreFreezes: pick(d, "", "", orchestration.OwnFreezes, orchestration.AllFreezes)}
}

// followDeadline follows a commit that may have changed the spec.
func (r *rollout) followDeadline(before orchestration.Spec, by author) {
	was, deadline := r.forcing, r.Spec.Deadline
	r.forcing.lifts = deadline.IgnoreFreezes
	if deadline.At.Equal(before.Deadline.At) {
		return
	}
	r.forcing.earliest, r.forcing.latest = deadline.At, deadline.At
	if by.did("update") && !deadline.IsZero() && r.Spec.Notice > 0 {
		r.forcing.earliest = later(deadline.At, capped(by.control.sent.Add(r.Spec.Notice), was.earliest))
		r.forcing.latest = later(deadline.At, capped(time.Now().Add(r.Spec.Notice), was.latest))
	}
	r.firstForcing = capped(r.forcing.earliest, r.firstForcing)
	if deadline.IsZero() {
		r.firstForcing = capped(was.earliest, r.firstForcing)
	}
}

// capped returns a time, or the limit if there is one and it is sooner.
func capped(t, limit time.Time) time.Time {
	if !limit.IsZero() && limit.Before(t) {
		return limit
	}
	return t
}

// mayShow reports whether a postponement may be shown as a time, given that it ends at the deadline.
func (f forcing) mayShow(notBefore, shown time.Time) bool {
	return !shown.Before(capped(notBefore, f.earliest)) && !shown.After(capped(notBefore, f.latest))
}

// forcedIsTheTruth has an operation say that it is forced if, and only if, it could not have started without the deadline.
func (w *world) forcedIsTheTruth(r *rollout, op *operation, p *process) {
	const promise = "forced is the truth"
	agrees := func(e edition) bool { return w.open(e, op, r.Spec, time.Time{}, op.StartedAt) != op.Forced }
	w.require(slices.ContainsFunc(w.editionsKnownTo(p, op, op.StartedAt), agrees), promise, "%s started with forced: %t", op.name, op.Forced)
	w.require(!op.Forced || !r.notifies() || op.lastNotice().Forced, promise, "%s is forced, and its last notice did not say so", op.name)
}
