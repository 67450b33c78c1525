package promises

import (
	"context"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// patience is how long a manager may take to notice something, in calm times:
// a controller's longest pause, a poll, and slow users' code.
const patience = 5 * pollInterval

func (w *world) inspectWaits() {
	w.hangsAreSeen()
	for _, r := range w.rollouts {
		w.theVerifierIsKeptBusy(r)
		w.latecomersJoin(r)
		for _, op := range r.in(orchestration.InProgress) {
			w.nothingInProgressIsForgotten(r, op)
		}
		pending := r.in(orchestration.Pending)
		if !r.exists() || len(pending) == 0 {
			continue
		}
		if !w.calm() {
			for _, op := range pending {
				op.readySince = time.Time{}
				op.idleSince, op.misledSince, op.unremindedSince = time.Time{}, time.Time{}, time.Time{}
			}
			if w.diceFor("a look").chance(80) {
				continue // Little is promised in troubled times, and a view is dear.
			}
		}
		view, err := w.reader.View(context.Background(), r.id)
		if err != nil {
			w.require(false, "every state can be read", "%s: %v", r.id, err)
			return
		}
		for _, op := range pending {
			reasons := w.reasons(r, op)
			w.everyWaitHasAReason(r, view, op, reasons)
			w.noSlotIsIdle(r, op, reasons)
			w.remindersComeInTime(r, op)
			w.lasts(&op.readySince, w.onlyPaceHolds(r, op))
		}
	}
}

// everyWaitHasAReason is promise 7: there always is one, and a false one does not last.
func (w *world) everyWaitHasAReason(r *rollout, view *orchestration.View, op *operation, reasons []strategy.Code) {
	const promise = "every wait has a reason"
	wait, err := view.Explain(op.Runtime.ID)
	w.require(err == nil && wait.Code != "" && wait.Message != "", promise, "%s has %+v (%v)", op.name, wait, err)
	forcing := !r.forcing.latest.IsZero() && !time.Now().Before(r.forcing.latest)
	w.require(!forcing || wait.Code != strategy.WaitWindow, "a deadline holds", "forcing has begun, and %s", wait.Message)
	w.require(!w.lasts(&op.misledSince, len(reasons) > 0 && !slices.Contains(reasons, wait.Code)), promise,
		"%s waits for %v, and Explain says %s: %s", op.name, reasons, wait.Code, wait.Message)
}

func (w *world) noSlotIsIdle(r *rollout, op *operation, reasons []strategy.Code) {
	// Under a guard there is no queue between orchestrations, so another may have taken each place that came free.
	if slices.ContainsFunc(w.rollouts, func(other *rollout) bool { return (other == r || w.guarded) && other.lastStart.After(op.idleSince) }) {
		op.idleSince = time.Time{}
	}
	w.require(!w.lasts(&op.idleSince, len(reasons) == 0 && !r.resumesAlone()), "no slot is idle",
		"%s could have started since %s; the orchestration waits for %+v", op.name, w.clock(op.idleSince), r.Waiting)
}

// nothingInProgressIsForgotten wants a call that is running within its timeout, or a poll that is not yet due.
func (w *world) nothingInProgressIsForgotten(r *rollout, op *operation) {
	forgotten := !r.resumesAlone() || !w.anyCallRuns()
	if n := len(op.calls); n > 0 {
		last := op.calls[n-1]
		overdue := r.Spec.Timeout > 0 && time.Since(op.StartedAt) > r.Spec.Timeout+grace
		// A call that runs on from before a takeover is no reason to wait.
		overtaken := last.answer == "" && !last.live() && last.fence < r.fence
		forgotten = forgotten && (last.answer != "" && time.Now().After(last.again) || last.live() && overdue || overtaken)
	}
	w.require(!w.lasts(&op.forgottenSince, forgotten), "nothing in progress is forgotten", "%s has been due since %s", op.name, w.clock(op.forgottenSince))
}

// resumesAlone reports whether an interrupted operation may be holding all others back.
func (r *rollout) resumesAlone() bool {
	return slices.ContainsFunc(r.in(orchestration.InProgress), func(op *operation) bool { return op.Interrupted })
}

// anyCallRuns reports whether some owner awaits an answer, behind which a suspect may have to wait.
func (w *world) anyCallRuns() bool {
	return slices.ContainsFunc(w.rollouts, func(r *rollout) bool {
		return slices.ContainsFunc(r.in(orchestration.InProgress), func(op *operation) bool {
			return slices.ContainsFunc(op.calls, func(c *call) bool { return c.answer == "" && !c.process.dead && c.fence >= r.fence })
		})
	})
}

// lasts reports whether something has been wrong in calm times for longer than it takes to notice.
func (w *world) lasts(since *time.Time, wrong bool) bool { return outlasts(since, wrong && w.calm()) }

func outlasts(since *time.Time, wrong bool) bool {
	if !wrong {
		*since = time.Time{}
		return false
	}
	if since.IsZero() {
		*since = time.Now()
	}
	return time.Since(*since) > patience
}

// onlyPaceHolds reports whether a pending operation has just to wait for its turn in its own orchestration.
func (w *world) onlyPaceHolds(r *rollout, op *operation) bool {
	return !slices.ContainsFunc(w.reasons(r, op), func(c strategy.Code) bool { return c != strategy.WaitSpacing && c != strategy.WaitParallel })
}

// reasons lists all that may keep a pending operation from starting now.
func (w *world) reasons(r *rollout, op *operation) (codes []strategy.Code) {
	now, policy := time.Now(), w.calendar.current()
	add := func(code strategy.Code, holds bool) {
		if holds {
			codes = append(codes, code)
		}
	}
	// Where the test cannot know what a percentage is of, it takes the least.
	full := func(running int, limit strategy.Amount, total int) bool {
		if w.fleetChanged || len(r.inserted) > 0 {
			total = 0
		}
		return running >= max(1, share(limit, total))
	}
	add(strategy.WaitPaused, r.State == orchestration.Paused || w.pausedWithAll(r))
	add(strategy.WaitGuard, w.guardMayHold(op))
	add(strategy.WaitStartTime, now.Before(later(r.Spec.Start, capped(op.notBefore, r.forcing.latest))))
	add(strategy.WaitDeferred, now.Before(op.deferredUntil))
	add(strategy.WaitSpacing, now.Sub(r.lastStart) < r.Spec.Spacing)
	add(strategy.WaitLocked, w.lockedOut(r, op))
	add(strategy.WaitParallel, full(r.Counts[orchestration.InProgress], r.Spec.Parallel, len(r.latest)))
	wave, members := r.waveOf(op)
	add(strategy.WaitParallel, !wave.Parallel.IsZero() && full(countIn(members, orchestration.InProgress), wave.Parallel, len(members)))
	add(strategy.WaitOrder, slices.ContainsFunc(r.ahead(op), (*operation).holdsOthersBack))
	add(strategy.WaitVerifier, r.watched() && !now.Before(w.trustEnds(r)))
	for label, limit := range r.Spec.Limits {
		running, total := r.sharing(op, label)
		add(strategy.WaitLimit, full(running, limit, total))
	}

	current := w.runtime(op.Runtime.ID)
	add(strategy.WaitUnlisted, w.unlisted[current.ID] || !r.wants(current))

	closed := !w.open(policy, op, r.Spec, r.forcing.latest, now)
	add(strategy.WaitWindow, closed)
	add(strategy.WaitFreeze, closed && slices.ContainsFunc(w.freezes(policy, op, ""), func(s span) bool { return s.to > now.Sub(w.began) }))

	behind := r.waveIndex(op.Wave) > r.waveIndex(r.Wave)
	add(strategy.WaitWave, behind)
	add(strategy.WaitSoak, behind && !r.SoakUntil.IsZero())
	add(strategy.WaitApproval, r.awaitsApproval(op))

	// The first notice is not due until the wave's opening is in sight.
	told := op.lastNotice()
	add(strategy.WaitNotice, r.notifies() && (told.ID == "" && len(codes) > 0 || now.Before(later(told.NotBefore, told.last.Add(r.Spec.Notice)))))
	return codes
}
