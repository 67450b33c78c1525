package orchestration

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// View is a whole orchestration at one moment, from which to explain and
// forecast without reading it again. It is not safe for concurrent use.
type View struct {
	rollout *rollout
	at      time.Time
	driver  *Driver // nil for a preview
}

// View reads an orchestration as it stands. It needs only the store.
func (m *Manager) View(ctx context.Context, id string) (*View, error) {
	r, err := m.loadSnapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := r.readClaims(ctx, m.store, r.operations); err != nil {
		return nil, err
	}
	if len(r.policy.Value.Guards()) > 0 {
		if r.guards, err = guard.Read(ctx, m.store, r.policy.Value); err != nil {
			return nil, err
		}
	}
	return newView(r, m.now()), nil
}

func newView(r *rollout, now time.Time) *View {
	for _, op := range r.operations {
		op.lapse(now)
	}
	return &View{rollout: r, at: now, driver: r.committed.driver(now)}
}

// readClaims finds out what other orchestrations' work means for those of the operations that are pending.
func (r *rollout) readClaims(ctx context.Context, store storage.Store, operations []*operation) error {
	pending := slices.DeleteFunc(slices.Clone(operations), func(op *operation) bool { return r.committed.seen(op.State) != Pending })
	r.foregone = map[*operation]claim.Verdict{}
	for page := range slices.Chunk(pending, record.PageSize) {
		runtimes := runtimeIDs(page)
		locks, err := claim.ReadLocks(ctx, store, runtimes)
		if err != nil {
			return err
		}
		successors, err := readSuccessors(ctx, store, r.committed, runtimes)
		if err != nil && !errors.Is(err, ErrUnreadable) { // That is the successor's trouble, and its readers are told of it.
			return err
		}
		for i, op := range page {
			op.keptOut = r.keptOut(op, locks[i])
			if verdict, ends := claim.Foregone(r.request(op), claim.Facts{Lock: locks[i], Successor: successors[op.Runtime.ID]}); ends {
				r.foregone[op] = verdict
			}
		}
	}
	return nil
}

// snapshotTries bounds how often a view is read again because its header has changed meanwhile.
const snapshotTries = 10

// loadSnapshot reads a rollout whose parts agree, however busy its owner is. The
// operations come from one snapshot, and the counts from them. The header is
// read before and after, so that it is known to have held at that moment.
func (m *Manager) loadSnapshot(ctx context.Context, id string) (*rollout, error) {
	var same identity
	s, err := same.read(ctx, m.store, id)
	if err != nil {
		return nil, err
	}
	var records []storage.Record
	for range snapshotTries {
		before := s
		if records, err = m.store.List(ctx, storage.Query{Prefix: operationTable.Prefix(id)}); err != nil {
			return nil, err
		}
		if s, err = same.read(ctx, m.store, id); err != nil {
			return nil, err
		}
		if s.versions.header == before.versions.header && s.progress.milestones == before.progress.milestones {
			break
		}
	}

	r := newRollout(s)
	r.reserve(len(records))
	_, err = r.load(ctx, m.store, func(yield func(storage.Record, error) bool) {
		for i := 0; i < len(records) && yield(records[i], nil); i++ {
			records[i] = storage.Record{} // A large fleet's memory is needed for its operations.
		}
	})
	if err != nil {
		return nil, err
	}
	s.progress.Tally = tally{}
	s.inbox.Tally = tally{}
	for _, op := range r.operations {
		s.progress.Tally.add(op.share(), 1)
	}
	return r, nil
}

// Time is the moment that the view shows.
func (v *View) Time() time.Time { return v.at }

// Orchestration is as [Manager.Get] would have returned it.
func (v *View) Orchestration() Orchestration { return v.rollout.committed.drivenBy(v.driver) }

// Operations yields each runtime's latest operation, in the order of the runtimes' IDs.
func (v *View) Operations() iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		for _, op := range v.rollout.operations {
			if !yield(v.rollout.present(op, v.at)) {
				return
			}
		}
	}
}

// Schedule returns the windows and freezes that bind a runtime in this
// orchestration, or nil if it has no operation. Runtimes that are alike share one.
func (v *View) Schedule(runtime string) *window.Schedule {
	if op := v.rollout.byRuntime[runtime]; op != nil {
		return v.rollout.scheduleOf(op)
	}
	return nil
}

// present is an operation as readers see it.
func (r *rollout) present(op *operation, now time.Time) Operation {
	op.lapse(now)
	seen := r.committed.operation(&op.operationRecord)
	if seen.State == Pending {
		next, _ := r.nextOpportunity(op, now)
		seen.Window = next.window
		seen.Forced = next.forced
	}
	return seen
}
