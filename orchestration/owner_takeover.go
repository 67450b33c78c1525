package orchestration

import (
	"context"
	"errors"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/lease"
)

// takeover is what a batch that takes the lease has to remember until it lands.
type takeover struct {
	name  string
	lease *lease.Lease
	// fromTheDead says that the lease had run out, and had not been released.
	fromTheDead bool
}

// takeLease returns no lease and no error if the orchestration needs no more driving.
func (o *owner) takeLease(ctx context.Context) (*lease.Lease, error) {
	m := o.manager
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := m.takeovers.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer m.takeovers.Release(1)

	if _, err := o.settle(ctx); errors.Is(err, errDeposed) {
		o.forget(o.rollout.committed)
	} else if err != nil {
		return nil, err
	}
	s, found, err := o.readForTakeover(ctx)
	if err == nil && o.only != nil {
		err = o.only.check(s)
	}
	if err != nil {
		m.vacancies.Forget(o.id)
		return nil, err
	}
	// If nobody else has driven since this owner did, its memory is good and the lease is its own.
	ours := o.name != "" && s.versions.progress == o.rollout.committed.versions.progress
	stored, needed := found[lease.Key(o.id)]
	if !ours || !needed {
		o.forget(s)
	}
	if !needed {
		m.vacancies.Forget(o.id)
		if !s.header.State.Ended() {
			return nil, record.Missing(lease.Key(o.id))
		}
		return nil, record.Confirm(ctx, m.store)
	}
	last, vacant, err := m.vacancies.Observe(stored)
	if err != nil {
		return nil, err
	}
	if _, err := m.kind(s.header.Spec.Kind); err != nil {
		return nil, err
	}
	if !ours && !vacant {
		return nil, errOwned
	}
	o.behind = o.behind || s.versions != o.rollout.committed.versions || s.store.version != o.rollout.committed.store.version

	b := newBatch(o.rollout.committed, m.now())
	b.takeover = &takeover{name: o.name}
	if !ours {
		b.takeover.name = randomName()
		b.takeover.fromTheDead = last.Owner != ""
		b.progress.Fence++
	}
	b.takeover.lease = lease.Take(&b.writes, stored, last, lease.Holder{Owner: b.takeover.name, Name: m.config.Name, Duration: m.config.Lease, Seen: b.now})
	// Were this canceled halfway, the lease could be left with an owner who has gone.
	landed, err := o.commit(context.WithoutCancel(ctx), b)
	switch {
	case err != nil:
		return nil, err
	case !landed:
		return nil, errOwned
	}
	m.vacancies.Forget(o.id)
	return b.takeover.lease, nil
}

// copyMarker names the record that [storage.Copy] keeps in a store until all the others are there.
const copyMarker = "unfinished-copy"

// readForTakeover reads the summary and the lease. It creates the store's record
// first if an orchestration is to be driven and there is none.
func (o *owner) readForTakeover(ctx context.Context) (*summary, record.Found, error) {
	store := o.manager.store
	s, found, err := readSummaryAndRecords(ctx, store, o.id, copyMarker)
	if _, isPartial := found[copyMarker]; isPartial {
		return nil, nil, errorf(ErrUnreadable, "the store holds a copy that is unfinished; unless that is still running, discard the store")
	}
	if _, needed := found[lease.Key(o.id)]; err != nil || !needed || s.store.version != 0 {
		return s, found, err
	}
	if _, err := o.manager.changeStore(ctx, func(*storeRecord) bool { return false }); err != nil {
		return nil, nil, err
	}
	return readSummaryAndRecords(ctx, store, o.id)
}

// tookOver follows the landing of a takeover.
func (o *owner) tookOver(b *batch) {
	o.name = b.takeover.name
	if b.takeover.fromTheDead {
		o.log.Info("Took the orchestration over, as its lease had run out")
		o.rollout.note(WarningEvent, "its owner stopped answering, and another took over", b.now)
		observe(o.manager, func(o Observer) func(string) { return o.TookOver }, func() string { return o.id })
	}
}
