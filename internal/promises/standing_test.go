package promises

import (
	"fmt"
	"time"

	"github.com/drydock/drydock/orchestration"
)

func (r *rollout) stands() bool { return r.Spec.Standing && !r.Spec.DryRun && !r.canceled() }

func (w *world) growFleet() {
	if len(w.fleet) >= fewMissing {
		return
	}
	w.disturb(resolveInterval)
	w.fleetChanged = true
	r := orchestration.Runtime{ID: fmt.Sprint("r", len(w.fleet)), Labels: labels{"region": pick(w.dice, regions...), "plan": pick(w.dice, plans...)}}
	w.fleet = append(w.fleet, r)
	w.tell("%s is created with labels %v", r.ID, r.Labels)
}

// standingStands follows a commit. A standing orchestration does not end, and a latecomer restarts no soak.
func (w *world) standingStands(r *rollout, before orchestration.Orchestration) {
	const promise = "a standing rollout stands"
	if !r.stands() {
		return
	}
	w.require(!r.State.Ended(), promise, "%s is %s", r.id, r.State)
	retried := len(r.where(func(op *operation) bool { return op.Attempt > 1 })) > 0
	if soaking := before.Spec.Standing && before.SoakUntil.After(w.Now()); soaking && !retried && !w.jumpy && r.State != orchestration.Paused {
		w.require(r.SoakUntil.Equal(before.SoakUntil), promise, "the soak of %s was to end at %s, and now ends at %s", r.id, w.clock(before.SoakUntil), w.clock(r.SoakUntil))
	}
}

// latecomersJoin wants an operation for each runtime that a standing orchestration targets.
func (w *world) latecomersJoin(r *rollout) {
	var leftOut string
	for _, runtime := range w.fleet {
		op := r.latest[runtime.ID]
		if r.exists() && r.stands() && !w.unlisted[runtime.ID] && r.Spec.Targets.Matches(runtime) && (op == nil || op.State == orchestration.Canceled) {
			leftOut = runtime.ID
		}
	}
	if !r.Spec.Standing {
		r.standsSince = time.Now()
	}
	overdue := leftOut != "" && time.Since(r.standsSince) > resolveInterval
	w.require(!w.lasts(&r.incompleteSince, overdue), "latecomers join", "%s has no operation for %s", r.id, leftOut)
}

// letEnd clears the key that keeps an orchestration standing.
func (w *world) letEnd(r *rollout) *control {
	spec := r.Spec
	spec.Standing = false
	return w.updateTo(r, spec)
}
