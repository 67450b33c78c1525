package orchestration

import (
	"strconv"
	"time"

	"github.com/drydock/drydock/orchestration/internal/outbox"
)

// reviewNotices adds to an operation's record the notice that it is due, given
// when its wave opens, and reports whether the log has changed. If it has not, it
// returns when to look again, for a reminder or a missed window, or zero.
func (r *rollout) reviewNotices(op *operation, waveOpens, now time.Time) (issued bool, again time.Time) {
	if op.State != Pending || op.AwaitsFactory || op.AwaitsResolver || op.Missing {
		return false, time.Time{}
	}
	notBefore := r.committed.header.postponement(op.NotBefore)
	ready := latest(now, waveOpens, r.spec().Start, notBefore, op.NextCall)
	immediate := r.startsImmediately(op, ready)
	situation := outbox.Situation{
		Attempt:   op.Attempt,
		Request:   outbox.Request{NotBefore: notBefore, Immediate: immediate},
		PeriodEnd: now.Add(r.spec().Notice),
		FirstStart: func(from time.Time) outbox.Announcement {
			first, ok := r.earliest(op, latest(from, ready))
			if !ok {
				return outbox.Announcement{NotBefore: latest(from, now)}
			}
			return outbox.Announcement{NotBefore: first.at, Window: &first.window, Forced: first.forced}
		},
	}
	if immediate {
		situation.PeriodEnd = now
	}
	log, start := op.Notices.Review(situation)
	if log == op.Notices && log.Told() {
		log = log.Remind(op.Attempt, now)
	}
	issued = log != op.Notices
	op.Notices = log
	return issued, soonest(r.missedAt(op, start), log.RemindAt)
}

// missedAt is when an operation can no longer start as was announced, or zero.
func (r *rollout) missedAt(op *operation, start outbox.Announcement) time.Time {
	if start.Window == nil {
		return time.Time{}
	}
	span := *start.Window
	// A window that touches the deadline has no end, but it is news when the runtime's own part of it has gone by.
	if !r.spec().Deadline.IsZero() && !op.Notices.Last.Forced {
		span, _ = r.unforcedWindow(op, start.NotBefore)
	}
	return r.tooLate(op, span, start.NotBefore)
}

// markDelivered takes the first notice out of an operation's outbox.
func (r *rollout) markDelivered(op *operation, now time.Time) {
	periodEnd := now.Add(r.spec().Notice)
	if r.spec().Notice == 0 {
		// Only the time that was announced binds it, even if the clock is ahead just now.
		periodEnd = soonest(now, op.Notices.Outbox[0].NotBefore)
	}
	delivery := outbox.Delivery{Attempt: op.Attempt, At: now, PeriodEnd: periodEnd, Remind: r.spec().Remind}
	op.Notices = op.Notices.Delivered(delivery)
}

// tellAtOnce gives a reader's copy of an operation the notices that it is due, as if they were delivered now.
func (r *rollout) tellAtOnce(op *operation, waveOpens, now time.Time) {
	for range 2 { // One may be on its way already.
		r.reviewNotices(op, waveOpens, now)
		for op.Notices.Undelivered() > 0 {
			r.markDelivered(op, now)
		}
	}
}

// nextNotice is the first notice in an operation's outbox, as the notifier gets it.
func (s *summary) nextNotice(op *operationRecord) Notice {
	stored := op.Notices.Outbox[0]
	operation := operationID(s.header.UID, op.Runtime.ID, stored.Attempt)
	notice := Notice{
		ID: operation + "." + strconv.Itoa(stored.Number), Type: NoticeType(stored.Type),
		Orchestration: s.id, Operation: operation, Kind: s.header.Spec.Kind,
		Parameters: overlay(s.parameters(), op.Parameters), Runtime: cloneRuntime(op.Runtime),
		NotBefore: stored.NotBefore, Expected: stored.Expected, Forced: stored.Forced, Deadline: s.header.deadline(),
		Time: stored.Time, State: State(stored.State),
	}
	if stored.Window != nil {
		notice.Window = new(*stored.Window)
	}
	return notice
}
