package orchestration

import (
	"context"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// prepare returns the next commit, or nil if there is nothing to write. It also
// reports whether the plan is out of date, so that another step must follow.
func (o *owner) prepare(ctx context.Context, plan strategy.Plan, at moment) (b *batch, again bool, err error) {
	r := o.rollout
	committed := r.committed
	b = newBatch(committed, at.now)
	if o.spent != nil {
		b.reuse(o.spent)
		o.spent = nil
	}
	// A policy may be large, so it has a commit to itself. All that has happened
	// is saved before anything follows from it.
	if !o.policy.save(r, b) && o.saveOperations(b) {
		// The ends in the batch have freed places under the guards, and may have taken others.
		if r.guards != nil && o.guarding.turn != nil {
			if plan, err = r.plan(at.now); err != nil {
				return nil, false, err
			}
		}
		o.session.planWake = plan.Wake
		o.session.awaitsGuard = plan.Guards != down.NoWait
		o.guarding.awaitChange(plan, o.signal)
		if again, err = o.decide(ctx, b, plan, at); err != nil {
			return nil, false, err
		}
	}
	b.logEvents(o.id)
	b.hasWork = b.writes.Len() > 0
	o.commits.yieldRightOfWay(&b.progress, b.hasWork || again || !o.calls.idle())

	if b.writes.Format() > committed.header.Format {
		if b, err = o.raiseFormat(ctx, b.writes.Format(), at.now); err != nil {
			return nil, false, err
		}
	}
	if !b.hasWork && b.progress.sameFindings(&committed.progress) {
		return nil, again, nil
	}
	b.writes.Check(inboxTable.Key(o.id), committed.versions.inbox)
	opensWave := b.header != nil && b.header.Checkpoint.Wave != committed.header.Checkpoint.Wave
	if b.starts > 0 || opensWave || o.notices.announcing() {
		b.writes.Check(storeTable.Key(), committed.store.version)
	}
	return b, again, nil
}

// saveOperations adds unsaved operations to the batch, and reports whether that was all of them.
func (o *owner) saveOperations(b *batch) bool {
	r := o.rollout
	unsaved := r.working.unsaved.first(batchSaveWrites)
	for _, op := range groupNewBySchedule(unsaved) {
		if b.writes.Len() >= batchSaveWrites || b.writes.Size() >= batchSaveBytes {
			return false
		}
		replaced := r.working.replaced[op]
		for i, earlier := range replaced {
			putHistory(&b.writes, o.id, earlier)
			if endIsNew := i > 0 || earlier.State != op.committed.state; endIsNew {
				b.events = append(b.events, operationEvent(&earlier, latest(earlier.EndedAt, b.now)))
			}
		}
		if op.State != InProgress {
			o.locks.release(b, op)
		}
		o.guarding.end(&b.writes, r, op, b.now)
		// New operations that are pending share one event.
		before := op.committed.state
		if op.committed.version == 0 || len(replaced) > 0 {
			before = Pending
			b.created++
		}
		if op.notable || op.State != before {
			b.events = append(b.events, operationEvent(&op.operationRecord, latest(op.EndedAt, b.now)))
		}
		b.save(o.id, save{op: op})
	}
	return len(unsaved) == r.working.unsaved.len()
}

// groupNewBySchedule puts the new, pending operations last, and those of a schedule side by side. They
// will start together, and a store that keeps records in the order of their creation then rewrites fewer pages.
func groupNewBySchedule(operations []*operation) []*operation {
	grouped := make([]*operation, 0, len(operations))
	var schedules []*window.Schedule
	groups := map[*window.Schedule][]*operation{}
	for _, op := range operations {
		if op.committed.version != 0 || op.State != Pending {
			grouped = append(grouped, op)
			continue
		}
		if groups[op.schedule] == nil {
			schedules = append(schedules, op.schedule)
		}
		groups[op.schedule] = append(groups[op.schedule], op)
	}
	for _, schedule := range schedules {
		grouped = append(grouped, groups[schedule]...)
	}
	return grouped
}

// decide adds what follows from the plan to a batch that has all the unsaved operations.
func (o *owner) decide(ctx context.Context, b *batch, plan strategy.Plan, at moment) (again bool, err error) {
	r := o.rollout
	h, changed, err := r.nextHeader(headerFacts{
		plan: plan, tally: b.progress.Tally.plus(r.committed.inbox.Tally), now: b.now,
		defaults:    o.manager.config.Kinds[r.spec().Kind].Parameters,
		hasVerifier: o.verification.verifier != nil,
		workIsDone:  o.workIsDone(plan),
	})
	if err != nil {
		return false, err
	}
	if changed {
		b.setHeader(r.committed, h)
	}
	b.progress.milestones = r.working.milestones
	b.progress.Health = r.working.health
	b.events = append(b.events, r.working.events...)
	b.notes = len(r.working.events)

	// A plan that was made for another header is made again before it is followed.
	if !changed && !at.stopping && at.lease.Valid() && o.calls.propose(r, b, at) {
		if again, err = o.proposeStarts(ctx, b, plan); err != nil {
			return false, err
		}
	}

	// Why nothing starts is worth a commit of its own only once things have calmed down.
	calm := o.calls.idle() || time.Since(o.commits.landedAt) >= o.manager.config.PollInterval
	o.session.needsPerson = false
	if !again && (calm || b.writes.Len() > 0) {
		b.progress.outlook = o.outlook(plan, b.starts > 0, b.now)
		o.session.needsPerson = o.needsPerson(plan, b.now)
	}
	return again, nil
}

// proposeStarts adds the plan's starts that may go ahead. It reports whether
// some may not, so that the strategy has to propose others.
func (o *owner) proposeStarts(ctx context.Context, b *batch, plan strategy.Plan) (again bool, err error) {
	r, s := o.rollout, &o.session
	if len(plan.Start) == 0 || o.gate(b.now).closed() || !r.committed.progress.Sealed {
		return false, nil
	}
	if s.stage == catchingUp || s.stage == collecting {
		s.planWake = b.now
		return false, nil
	}
	if !o.policy.latest.Fresh {
		o.awaitPolicy()
		return false, nil
	}
	if !o.guarding.mayStart(r) {
		return true, nil
	}
	admitted, err := o.locks.admit(ctx, r, plan.Start, b.now)
	if err != nil {
		return false, err
	}
	for _, a := range admitted {
		if b.full() {
			break
		}
		started := b.copyOf(a.op)
		if err := r.markStarted(started, a, b.now); err != nil {
			return false, fmt.Errorf("orchestration %q: %w", o.id, err)
		}
		lock := b.locks.Take(a.lock, r.committed.store.Guarded)
		o.guarding.start(&b.writes, r, a.op, b.now)
		b.save(o.id, save{op: a.op, called: started, lock: &lock})
		b.events = append(b.events, operationEvent(started, b.now))
		b.progress.LastStart = b.now
		b.starts++
	}
	again = b.starts < len(plan.Start)
	moreAreDue := !plan.Wake.IsZero() && !plan.Wake.After(b.now)
	b.endsPass = s.stage == starting && !again && !moreAreDue
	return again, nil
}

// markStarted makes a copy of an admitted operation's record what it is once the start is committed.
func (r *rollout) markStarted(started *operationRecord, a admission, now time.Time) error {
	err := started.become(InProgress, "", 0, now)
	started.Window = r.usablePart(a.op, a.window)
	started.Forced = r.isForced(a.op, now)
	if r.spec().NotifyProgress {
		started.Notices = started.Notices.Start(started.Attempt, started.Forced, now)
	}
	return err
}

// raiseFormat returns the batch that must land before the orchestration's first
// record in a higher format. It raises the header and the lease, so that a
// release which cannot read that record leaves the whole orchestration alone.
func (o *owner) raiseFormat(ctx context.Context, format record.Format, now time.Time) (*batch, error) {
	committed := o.rollout.committed
	b := newBatch(committed, now)
	b.hasWork = true
	b.raisesFormat = true
	raised := committed.header
	raised.Format = format
	b.setHeader(committed, raised)
	_, err := lease.Require(ctx, o.manager.store, &b.writes, o.id, format)
	return b, err
}
