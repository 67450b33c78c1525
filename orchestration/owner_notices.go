package orchestration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/orchestration/internal/outbox"
	"github.com/drydock/drydock/strategy"
)

const (
	noticesPerBatch = 500
	notifierTimeout = 5 * time.Minute
)

// notices is the owner's part that issues notices and delivers them. Of an
// operation it changes only the log of notices.
type notices struct {
	notifier Notifier

	// unreviewed may be due a notice. reviews has the times at which others are due
	// a reminder, or the windows that they were told of will have gone by.
	unreviewed queue
	reviews    timers
	openings   outbox.Openings
	expected   expectation
	// uncommitted has the logs of the operations whose newest notices are not committed yet.
	uncommitted map[*operation]issue

	// undelivered have a notice in their outboxes. They stay until it is acknowledged.
	undelivered queue
	delivery    hook.Hook
	sending     *shipment
	// rejected wait until redelivery is due. That hook makes no call of its own.
	rejected   queue
	redelivery hook.Hook
}

// issue is an operation's log before and after a notice was added to it.
type issue struct{ before, after *outbox.Log }

// A shipment is one call of the notifier. It has one notice for each operation,
// so that a rejection cannot put a runtime's notices out of order.
type shipment struct {
	operations []*operation
	ids        []string
	// rejected is the notifier's answer, if it delivered all but some.
	rejected RejectedError
}

// expectation is a recent forecast's starts, by the operations' indexes.
type expectation struct {
	made   time.Time
	starts []time.Time
}

func newNotices(config *Config) notices {
	return notices{
		notifier:    config.Notifier,
		uncommitted: map[*operation]issue{},
		delivery:    hook.Hook{Subject: "notices cannot be delivered"},
		redelivery:  hook.Hook{Subject: "the notifier rejects notices"},
	}
}

// track has an operation that has changed reviewed again.
func (n *notices) track(r *rollout, op *operation) {
	if !r.spec().notifies() {
		return
	}
	n.reviews.set(op, time.Time{})
	if op.State == Pending {
		n.unreviewed.push(op)
	}
	if !r.working.unsaved.has(op) {
		n.saved(op)
	}
}

// saved queues an operation's notices for delivery, now that they are committed.
func (n *notices) saved(op *operation) {
	delete(n.uncommitted, op)
	switch {
	case op.Notices.Undelivered() == 0:
		n.rejected.remove(op)
	case !n.rejected.has(op):
		n.undelivered.push(op)
	}
}

// forgetRejection follows a control's change of an operation, whose first notice may now be another.
func (n *notices) forgetRejection(op *operation) { n.rejected.remove(op) }

// wake is when the next operation has to be reviewed, or zero. That
// may be a nanosecond away, on a clock that stands still, so it can wait for a poll.
func (n *notices) wake(now time.Time, pollInterval time.Duration) time.Time {
	next := n.reviews.next()
	if next.After(now) && next.Sub(now) < time.Millisecond {
		return now.Add(pollInterval)
	}
	return next
}

// announce issues the notices that are due, and reports whether any was. None
// is while nothing can start.
func (n *notices) announce(r *rollout, at moment, plan strategy.Plan) bool {
	for _, op := range n.reviews.takeDue(at.now) {
		n.unreviewed.push(op)
	}
	if !r.spec().notifies() || r.waves == nil || r.halted() || plan.Halt.Cause != "" {
		return false
	}
	if first, news := n.openings.Update(r.waves); news {
		for _, op := range r.operations {
			if op.State == Pending && op.Wave >= first {
				n.unreviewed.push(op)
			}
		}
	}
	var issued []*operation
	for op := range n.unreviewed.all() {
		n.unreviewed.remove(op)
		if opens, known := n.openings.Of(op.Wave); known {
			before := op.Notices
			isDue, again := r.reviewNotices(op, opens, at.now)
			n.reviews.set(op, again)
			if isDue {
				n.uncommitted[op] = issue{before: before}
				issued = append(issued, op)
			}
		}
	}
	if len(issued) == 0 {
		return false
	}
	n.addExpectedStarts(r, at, issued)
	for _, op := range issued {
		n.uncommitted[op] = issue{before: n.uncommitted[op].before, after: op.Notices}
		r.changed(op)
	}
	return true
}

// announcing reports whether the next commit may announce something.
func (n *notices) announcing() bool { return len(n.uncommitted) > 0 }

// withdraw takes back the notices that were issued before the owner knew of a pause, and are not committed.
func (n *notices) withdraw(r *rollout) {
	for op := range r.working.unsaved.all() {
		if issued, ok := n.uncommitted[op]; ok && op.Notices == issued.after {
			op.Notices = issued.before
			r.touch(op)
		}
	}
	clear(n.uncommitted)
}

// addExpectedStarts gives notices that were just issued the forecast's start. A
// forecast costs as much as the fleet is large, so a few notices make do with a recent one.
func (n *notices) addExpectedStarts(r *rollout, at moment, issued []*operation) {
	if len(r.operations) <= 1000+20*len(issued) || at.now.Sub(n.expected.made).Abs() > time.Hour {
		n.expected = expectation{made: at.now}
		if s, err := r.simulate(at.host.Context, WhatIf{}, at.now); err == nil {
			for _, run := range s.runs {
				n.expected.starts = append(n.expected.starts, run.start)
			}
		}
	}
	for _, op := range issued {
		if int(op.index) < len(n.expected.starts) {
			op.Notices = op.Notices.Expect(n.expected.starts[op.index])
		}
	}
}

// deliver hands the notifier a batch of committed notices.
func (n *notices) deliver(r *rollout, at moment) {
	if n.notifier == nil {
		return
	}
	if n.rejected.len() > 0 && at.dueUnderLease(&n.redelivery) {
		for op := range n.rejected.all() {
			n.rejected.remove(op)
			n.undelivered.push(op)
		}
		n.redelivery.Want(false)
	}
	if n.rejected.len() == 0 && n.undelivered.len() == 0 {
		n.redelivery.Recover()
	}
	if n.undelivered.len() == 0 || !at.dueUnderLease(&n.delivery) {
		return
	}
	s := new(shipment)
	var batch []Notice
	for op := range n.undelivered.all() {
		// An operation that has changed comes back when it is saved.
		if op.Notices.Undelivered() == 0 || r.working.unsaved.has(op) {
			n.undelivered.remove(op)
			continue
		}
		notice := r.committed.nextNotice(&op.operationRecord)
		batch = append(batch, notice)
		s.operations = append(s.operations, op)
		s.ids = append(s.ids, notice.ID)
		if len(batch) == noticesPerBatch {
			break
		}
	}
	if len(batch) == 0 {
		n.delivery.Want(false)
		return
	}
	n.sending = s
	notifier := n.notifier
	n.delivery.Start(at.hostUnderLease(), hook.Work{Callee: "the notifier", Timeout: notifierTimeout, Do: func(ctx context.Context, _ func()) error {
		err := notifier.Notify(ctx, batch)
		if rejected, ok := errors.AsType[*RejectedError](err); ok && rejected.isAbout(s.ids) {
			s.rejected = *rejected
			return nil
		}
		return err
	}})
}

// isAbout reports whether the error names some of these notices and no others.
// If not, nothing is known of what was delivered.
func (e *RejectedError) isAbout(ids []string) bool {
	found := 0
	for _, id := range ids {
		if _, ok := e.Reasons[id]; ok {
			found++
		}
	}
	return found > 0 && found == len(e.Reasons)
}

// collect takes the notifier's answer in.
func (n *notices) collect(r *rollout, now time.Time) {
	if n.delivery.Collect(now) != hook.Succeeded {
		return
	}
	s := n.sending
	n.sending = nil
	alreadyWaiting := n.rejected.len() > 0
	for i, op := range s.operations {
		n.undelivered.remove(op)
		// A control may have replaced the operation meanwhile.
		if op.Notices.Undelivered() > 0 && r.committed.nextNotice(&op.operationRecord).ID == s.ids[i] {
			reason, rejected := s.rejected.Reasons[s.ids[i]]
			if rejected {
				n.reject(r, op, reason, now)
			} else {
				r.markDelivered(op, now)
			}
		}
		r.changed(op)
	}
	if delivered := len(s.ids) - len(s.rejected.Reasons); delivered > 0 {
		r.note(InfoEvent, "delivered "+plural(delivered, "notice"), now)
	}
	if n.rejected.len() == 0 {
		n.redelivery.Recover()
	} else if !alreadyWaiting {
		n.redelivery.Fail(&s.rejected, now)
	}
}

func (n *notices) reject(r *rollout, op *operation, reason string, now time.Time) {
	kind := op.Notices.Outbox[0].Type
	op.Notices = op.Notices.Rejected(record.Clip(reason), op.liveAttempt())
	switch {
	case kind.IsCourtesy():
		r.note(WarningEvent, fmt.Sprintf("dropped the %s notice of runtime %q, as the notifier rejected it: %s", kind, op.Runtime.ID, reason), now)
	case op.Notices.Undelivered() > 0:
		n.rejected.push(op)
	}
}
