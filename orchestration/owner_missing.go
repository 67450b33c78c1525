package orchestration

import "time"

// This file is the share of the part targets that deals with runtimes which the resolver leaves out.

// fewMissing is the most runtimes that can go missing at once without a pause, unless they are all.
const fewMissing = 10

// mostAreGone reports whether it is more likely that the resolver is wrong than that so many runtimes were deleted.
func mostAreGone(gone, of int) bool { return gone > fewMissing && 2*gone > of }

// followMissing holds the pending operations whose runtimes are not listed, by
// their indexes, and cancels them the second time. It reports whether any is held.
//
// If all or most of the runtimes have gone at once, it cancels nothing until a
// person accepts that. Nor does such a list count as the first time, as a cache
// may fill up slowly.
func (t *targets) followMissing(r *rollout, isListed []bool, empty bool, now time.Time) (held bool) {
	hadVanished := r.vanished()
	judgeVanishing(r, isListed, empty)
	for i, op := range r.operations {
		switch {
		case isListed[i]:
		case op.State != Pending:
			// The mark keeps it from counting as newly gone, also for the next owner.
			if !op.Missing && !r.vanished() {
				op.Missing = true
				op.MissingSince = now // A deferral may make it pending again.
				r.changed(op)
			}
		case !op.Missing || hadVanished && !r.vanished() || op.MissingSince.After(now):
			op.Missing = true
			op.MissingSince = now
			r.changed(op)
			held = true
		case r.vanished() || now.Sub(op.MissingSince) < t.cancelAfter:
			held = true
		default:
			op.Uncounted = op.Uncounted || !r.working.Sealed
			r.move(op, Canceled, "the runtime is no longer listed", now)
		}
	}
	return held
}

// judgeVanishing begins, continues or ends a spell in which the runtimes have vanished.
func judgeVanishing(r *rollout, isListed []bool, empty bool) {
	var listed, wereListed, newlyGone int
	anyPendingGone := false
	for i, op := range r.operations {
		if isListed[i] {
			listed++
		}
		if !op.Missing {
			wereListed++
		}
		if !op.Missing && !isListed[i] {
			newlyGone++
		}
		anyPendingGone = anyPendingGone || op.State == Pending && !isListed[i]
	}

	m := &r.working.milestones
	begins := !m.Vanished && (empty || mostAreGone(newlyGone, wereListed))
	continues := m.Vanished && (empty || mostAreGone(m.ListedBefore-listed, m.ListedBefore))
	if accepted := m.Vanished && !r.vanished(); accepted {
		// Whoever accepted one loss has not accepted a second.
		wereListed = m.ListedNow
		begins = empty && wereListed > 0 || mostAreGone(wereListed-listed, wereListed)
	}
	m.Vanished = anyPendingGone && (begins || continues)
	m.ListedNow = listed
	switch {
	case !m.Vanished:
		m.ListedBefore = 0
		m.ListedNow = 0
	case begins:
		m.Vanishings++
		m.ListedBefore = wereListed
	}
}
