package promises

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// neverOutsideTheWindow is promise 1. It is judged when a start is decided, and
// again when the executor is first called.
func (w *world) neverOutsideTheWindow(r *rollout, op *operation, p *process, at time.Time) {
	const promise = "never outside the window"
	w.require(p.policyRead, promise, "%s started, and %s has never read the policy", op.name, p.name)
	spec := r.Spec
	spec.Deadline.IgnoreFreezes = op.forcing.lifts // An update may have come between the start and the call.
	open := slices.ContainsFunc(w.editionsKnownTo(p, op, at), func(e edition) bool { return w.open(e, op, spec, op.forcing.earliest, at) })
	w.require(open, promise, "%s in %s started at %s", op.name, op.Runtime.Labels["region"], w.clock(at))
}

// editionsKnownTo returns the editions of the policy from which a process may have decided a start.
func (w *world) editionsKnownTo(p *process, op *operation, until time.Time) []edition {
	oldest := w.truly(op.StartedAt).Add(-pollInterval)
	if w.spells[policySource].After(oldest) || p.frozenUntil.After(oldest) {
		oldest = p.since // The last good policy stays in force.
	}
	return w.calendar.between(oldest, until)
}

// neverOverALimit is promise 2.
func (w *world) neverOverALimit(r *rollout, op *operation) {
	const promise = "never over a limit"
	running := len(r.in(orchestration.InProgress))
	w.require(running <= max(1, share(r.Spec.Parallel, len(r.latest))), promise, "%d are in progress with %s", running, op.name)
	for label, limit := range r.Spec.Limits {
		running, total := r.sharing(op, label)
		w.require(running <= max(1, share(limit, total)), promise, "%d of one %s are in progress with %s", running, label, op.name)
	}
	w.require(op.StartedAt.Sub(r.lastStart) >= r.Spec.Spacing, promise, "%s started too soon after %s", op.name, w.clock(r.lastStart))
	r.lastStart = w.truly(op.StartedAt)
	w.require(!w.lockedOut(r, op), promise, "%s started while another operation is in progress on its runtime", op.name)
}

// sharing counts the operations that have op's value of a label.
func (r *rollout) sharing(op *operation, label string) (running, total int) {
	for _, other := range r.latest {
		if other.Runtime.Labels[label] == op.Runtime.Labels[label] {
			if total++; other.State == orchestration.InProgress {
				running++
			}
		}
	}
	return running, total
}

func (w *world) lockedOut(r *rollout, op *operation) bool {
	return slices.ContainsFunc(w.rollouts, func(other *rollout) bool {
		return other != r && other.has(op.Runtime.ID, orchestration.InProgress)()
	})
}

// stopMeansStop is promise 6. That Pause and Cancel have changed the state by
// the time they return is checked where they are sent.
func (w *world) stopMeansStop(r *rollout, before orchestration.Orchestration, by author, started []*operation) {
	const promise = "stop means stop"
	w.require(!r.pausedByPerson || r.State == orchestration.Paused || r.canceled(), promise, "a person paused %s, and it is %s", r.id, r.State)
	switch before.State {
	case orchestration.Paused:
		w.require(r.State == before.State || by.did("resume", "accept", "cancel") || r.canceled() && by.did("submit"), promise, "%s became %s, and nobody resumed it", r.id, r.State)
	case orchestration.Canceling, orchestration.Canceled:
		w.require(r.canceled(), promise, "%s was canceled, and is now %s", r.id, r.State)
	case orchestration.InProgress, orchestration.Retrying:
		return
	}
	w.require(len(started) == 0, promise, "an operation started while %s was %s", r.id, before.State)
}

// neverBeforeItsTurn covers the start time, reschedules, deferrals, waves, approvals and the budget.
func (w *world) neverBeforeItsTurn(r *rollout, op *operation) {
	const promise = "never before its turn"
	earliest := later(r.Spec.Start, later(capped(op.notBefore, r.forcing.earliest), op.deferredUntil))
	w.require(!op.StartedAt.Before(earliest), promise, "%s started before %s", op.name, w.clock(earliest))
	w.require(!r.Spec.DryRun, promise, "%s started in a dry run", op.name)
	w.require(r.waveIndex(op.Wave) <= r.waveIndex(r.Wave), promise, "%s of %s started during %s", op.name, op.Wave, r.Wave)
	w.require(!r.awaitsApproval(op), promise, "%s of %s started without approval", op.name, op.Wave)
	if !r.Spec.MaxFailures.IsZero() || len(r.Spec.Waves) > 0 {
		failures := r.where(func(op *operation) bool { return op.State == orchestration.Failed && !op.forgiven })
		w.require(len(failures) <= share(r.Spec.MaxFailures, len(r.latest)), promise, "%s started after %d failures", op.name, len(failures))
	}
}

// postponementsAreInherited keeps a successor from starting before the time to which a tenant put off the work that it took over.
func (w *world) postponementsAreInherited(r *rollout, op *operation) {
	if r.predecessor == nil || r.predecessor.deleted || r.Spec.IgnoreWindows || op.rescheduled || op.Attempt > 1 || w.jumpedSince(op.CreatedAt) {
		return
	}
	if old := r.predecessor.latest[op.Runtime.ID]; old != nil && old.State == orchestration.Skipped && strings.Contains(old.Message, r.id) {
		until := capped(capped(old.notBefore, r.predecessor.firstForcing), r.forcing.earliest)
		w.require(!op.StartedAt.Before(until), "never before its turn", "%s started, and %s was postponed to %s", op.name, old.name, w.clock(old.notBefore))
	}
}

func hasOwnParallel(wave orchestration.Wave) bool { return !wave.Parallel.IsZero() }

// deferredGoLast keeps operations that defer again and again from starving the others.
func (w *world) deferredGoLast(r *rollout, op *operation) {
	if op.immediate || !w.calm() || len(r.Spec.Limits) > 0 || w.guarded || slices.ContainsFunc(r.Spec.Waves, hasOwnParallel) {
		return
	}
	for _, other := range r.in(orchestration.Pending) {
		ready := !other.readySince.IsZero() && op.StartedAt.Sub(other.readySince) > patience && w.onlyPaceHolds(r, other)
		w.require(!ready || other.deferrals >= op.deferrals, "those that deferred go last", "%s has deferred %d times, and went before %s", op.name, op.deferrals, other.name)
	}
}

func (r *rollout) awaitsApproval(op *operation) bool {
	upTo := r.Spec.Waves[:min(r.waveIndex(op.Wave)+1, len(r.Spec.Waves))]
	return slices.ContainsFunc(upTo, func(wave orchestration.Wave) bool { return wave.Approval && !r.approved[wave.Name] })
}

// wavesOpenInTurn lets a wave be left behind only once it has proved something and soaked.
func (w *world) wavesOpenInTurn(r *rollout, before orchestration.Orchestration) {
	const promise = "waves open in turn"
	if len(r.Spec.Waves) == 0 || r.Wave == "" || r.Spec.DryRun {
		return
	}
	from, to := 0, r.waveIndex(r.Wave)
	if before.Wave != "" {
		from = r.waveIndex(before.Wave)
	}
	w.require(from <= to, promise, "%s went back to %s", r.id, r.Wave)
	for _, wave := range r.Spec.Waves[min(from, to):to] {
		members := r.where(func(op *operation) bool { return op.Wave == wave.Name && !op.joinedDuringSoak })
		if len(members) == 0 && wave.Optional {
			continue
		}
		var successes, proofs, unfinished int
		var firstSuccess, lastEnd time.Time
		for _, op := range members {
			if lastEnd = later(lastEnd, op.EndedAt); !op.State.Ended() {
				unfinished++
			}
			if op.State == orchestration.Succeeded && !slices.ContainsFunc(r.group(op), (*operation).holdsOthersBack) {
				proofs++
			}
			if op.State == orchestration.Succeeded {
				if successes++; successes == 1 || op.EndedAt.Before(firstSuccess) {
					firstSuccess = op.EndedAt
				}
			}
		}
		passed := lastEnd
		if quorum := max(1, share(wave.PromoteAt, len(members))); !wave.PromoteAt.IsZero() && successes > 0 {
			w.require(proofs >= quorum || r.excused[wave.Name] || len(r.inserted) > 0 || w.fleetChanged, promise,
				"%s left %s with %d successes of %d", r.id, wave.Name, proofs, quorum)
			passed, unfinished = firstSuccess, 0
		}
		w.require(unfinished == 0 && (successes > 0 || r.excused[wave.Name]), promise,
			"%s left %s with %d successes and %d unfinished", r.id, wave.Name, successes, unfinished)
		w.require(r.verified[wave.Name], promise, "%s left %s with no final check", r.id, wave.Name)
		w.require(time.Since(w.truly(passed)) >= wave.Soak, promise, "%s left %s, which passed at %s, before its soak was over", r.id, wave.Name, w.clock(passed))
	}
}

// neverOverALaterRollout keeps an old retry or a superseded operation from undoing newer work.
func (w *world) neverOverALaterRollout(r *rollout, op *operation) {
	const promise = "never over a later rollout"
	w.require(!op.retry || !w.overtaken(r, op), promise, "the retry %s started after a later orchestration had", op.name)
	w.require(!w.outrun(r, op), promise, "%s started after an orchestration that overtakes it had", op.name)
	// A successor that was put back and then canceled has done nothing.
	w.require(op.successor == nil || op.successor.State == orchestration.Canceled, promise, "%s started after its successor had", op.name)
	for _, other := range w.rollouts {
		if r.predecessor == other && other.has(op.Runtime.ID, orchestration.Pending)() {
			old := other.latest[op.Runtime.ID]
			old.successor = cmp.Or(old.successor, op)
		}
	}
}

// overtaken reports whether a later orchestration of the same kind has worked on op's runtime.
func (w *world) overtaken(r *rollout, op *operation) bool {
	return slices.ContainsFunc(w.laterWorkers(r, op), func(other *rollout) bool { return !other.revertsOwnKind() })
}

func (w *world) laterWorkers(r *rollout, op *operation) (found []*rollout) {
	worked := func(o *operation) bool { return o.worked && o.Runtime.ID == op.Runtime.ID }
	for _, other := range w.rollouts {
		if other.order > r.order && other.Spec.Kind == r.Spec.Kind && slices.ContainsFunc(other.all, worked) {
			found = append(found, other)
		}
	}
	return found
}
