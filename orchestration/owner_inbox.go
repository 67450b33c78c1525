package orchestration

import (
	"context"
	"errors"
	"fmt"

	"github.com/drydock/drydock/internal/record"
)

// This file is how the owner learns of controls. A control has done its work in
// the store. So the owner only reads again what it wrote, and moves its events
// from the inbox to the journal.

// eventsPerRead is about how many controls' events the owner takes in with one commit.
const eventsPerRead = 4 * controlChunk

func (o *owner) takeInControls(ctx context.Context) error {
	for {
		if o.behind {
			if err := o.reloadSummary(ctx); err != nil {
				return err
			}
		}
		if o.rollout.committed.unread().Controls <= 0 {
			return nil
		}
		b, err := o.readControls(ctx)
		if err != nil {
			return err
		}
		if _, err := o.commit(ctx, b); err != nil {
			return err
		}
	}
}

// readControls applies the oldest entries of the inbox to memory, and returns
// the batch that takes them out of it. That checks no inbox, so that further
// controls cannot make it fail.
func (o *owner) readControls(ctx context.Context) (*batch, error) {
	committed := o.rollout.committed
	unread := committed.unread()
	limit := min(max(eventsPerRead*unread.Controls/max(unread.Events, 1), 1), controlChunk)
	entries, err := committed.readInbox(ctx, o.manager.store, int(limit))
	if err != nil {
		return nil, err
	}
	b := newBatch(committed, o.manager.now())
	var runtimes, refreshed []string
	for _, entry := range entries {
		if entry.Mark.Controls != b.progress.Inbox.Controls+1 || len(b.events) >= eventsPerRead {
			break
		}
		runtimes = append(runtimes, entry.Runtimes...)
		refreshed = append(refreshed, entry.Refreshed...)
		b.events = append(b.events, entry.Events...)
		b.writes.Delete(controlKey(o.id, entry.Mark.Controls), entry.version)
		b.progress.Inbox = entry.Mark
	}
	if b.writes.Len() == 0 {
		return nil, o.unlessDeposed(ctx, record.Missing(controlKey(o.id, committed.progress.Inbox.Controls+1)))
	}
	if err := o.reloadOperations(ctx, runtimes); err != nil {
		return nil, err
	}
	o.targets.distrust(o.rollout, refreshed)
	b.logEvents(o.id)
	b.progress.Waiting = b.progress.Gate // The controls may have made it untrue.
	o.commits.claimRightOfWay(&b.progress)
	return b, nil
}

// unlessDeposed returns an error about a record that looks damaged, unless a new
// owner's work is the reason for that.
func (o *owner) unlessDeposed(ctx context.Context, damage error) error {
	if err := o.reloadSummary(ctx); err != nil {
		return err
	}
	return damage
}

func (o *owner) reloadSummary(ctx context.Context) error {
	r := o.rollout
	s, err := readSummary(ctx, o.manager.store, o.id)
	if errors.Is(err, ErrNotFound) || err == nil && s.versions.progress != r.committed.versions.progress {
		return errDeposed
	}
	if err != nil {
		return err
	}
	before := *r.committed
	*r.committed = *s
	o.behind = false
	if o.refused && s.versions == before.versions && s.store.version == before.store.version {
		// Neither a control nor a new owner explains why a commit was refused.
		o.locks.distrust()
	}
	o.refused = false
	if s.versions.header != before.versions.header {
		r.followHeader(&before.header)
	}
	if s.header.lastInsert() != before.header.lastInsert() || s.header.AcceptedVanishing != before.header.AcceptedVanishing {
		o.targets.hook.Hurry()
	}
	if s.header.AcceptedObjection != before.header.AcceptedObjection {
		o.verification.hook.Hurry()
	}
	if r.halted() {
		o.notices.withdraw(r)
	}
	// What the strategy has decided since the last commit, it decided without the controls.
	if r.wavesAreAhead() {
		r.dropStrategy()
	}
	return nil
}

// followHeader brings the working state into line with a header that controls have changed.
func (r *rollout) followHeader(before *header) {
	h := &r.committed.header
	for op := range r.working.unsaved.all() {
		stored := &op.operationRecord
		if replaced := r.working.replaced[op]; len(replaced) > 0 {
			stored = &replaced[0]
		}
		// Readers have seen it canceled, so another end that is not saved yet came second.
		if h.State.wasCanceled() && op.committed.state == Pending && stored.State.Ended() {
			stored.State = Canceled
			stored.Message = canceledMessage
		}
		// Whoever accepted the failures could not see this one.
		if op.State == Failed && op.committed.state != Failed && int(op.Round) != h.Checkpoint.Round {
			op.Round = int32(h.Checkpoint.Round)
			r.dropStrategy()
		}
	}
	updated := len(differences(before.Spec, h.Spec)) > 0 || !before.deadline().Equal(h.deadline())
	if updated {
		r.dropSchedules()
	}
	if updated || h.State.wasCanceled() && !before.State.wasCanceled() {
		for _, op := range r.operations {
			r.touch(op)
		}
	}
}

// reloadOperations replaces operations with what controls wrote. Whatever the
// owner had not yet saved of them came second, and is dropped.
func (o *owner) reloadOperations(ctx context.Context, runtimes []string) error {
	r := o.rollout
	keys := make([]string, len(runtimes))
	for i, runtime := range runtimes {
		keys[i] = operationTable.Key(o.id, runtime)
	}
	found, err := record.Fetch(ctx, o.manager.store, keys...)
	if err != nil {
		return err
	}
	for i, runtime := range runtimes {
		op, stored := r.byRuntime[runtime], found[keys[i]]
		if op == nil || stored.Version == 0 {
			return o.unlessDeposed(ctx, record.Damaged(keys[i], fmt.Errorf("a control names runtime %q, which has no operation", runtime)))
		}
		if stored.Version == op.committed.version {
			continue
		}
		var written operationRecord
		if err := r.committed.decodeOperation(stored, &written); err != nil {
			return err
		}
		if op.committed.state == InProgress {
			o.manager.ledger.CheckSoon() // It was abandoned.
		}
		o.calls.abandon(op)
		o.notices.forgetRejection(op)
		op.operationRecord = written
		op.schedule = nil
		r.saved(op, committedOperation{share: written.share(), version: stored.Version})
		o.locks.saved(op, nil)
		if op.AwaitsResolver {
			o.targets.confirmSoon()
		}
		r.touch(op)
	}
	return nil
}
