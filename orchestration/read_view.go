package orchestration

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/orchestration/internal/policyfeed"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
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
	s := r.committed
	pending := slices.DeleteFunc(slices.Clone(r.operations), func(op *operation) bool { return s.seen(op.State) != Pending })
	for page := range slices.Chunk(pending, record.PageSize) {
		locks, err := claim.ReadLocks(ctx, m.store, runtimeIDs(page))
		if err != nil {
			return nil, err
		}
		for i, op := range page {
			op.keptOut = r.keptOut(op, locks[i])
		}
	}
	if len(r.policy.Value.Guards()) > 0 {
		if r.guards, err = guard.Read(ctx, m.store, r.policy.Value); err != nil {
			return nil, err
		}
	}
	now := m.now()
	return &View{rollout: r, at: now, driver: s.driver(now)}, nil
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

// Preview is the view that a spec would have if it were submitted at a given
// time, over a fleet and under a policy, which may be nil. It needs no store
// and no executor. Its use is [View.Forecast].
func Preview(spec Spec, fleet []Runtime, policy *window.Policy, at time.Time) (*View, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	if spec.Reverts != "" {
		return nil, errorf(ErrInvalid, "reverts: only the store knows which runtimes orchestration %q has touched", spec.Reverts)
	}
	if at.IsZero() {
		return nil, errorf(ErrInvalid, "a preview needs the time from which to look")
	}
	at = at.UTC()
	spec.DryRun = false
	runtimes, err := list(context.Background(), Fleet(fleet), []source{{targets: spec.Targets, targeted: true}})
	if err != nil {
		return nil, errorf(ErrInvalid, "targets: %w", err)
	}
	s := &summary{id: spec.ID, header: header{
		Spec: spec, UID: "preview", State: Pending, CreatedAt: at, UpdatedAt: at, Driven: true, Parameters: spec.Parameters,
	}}
	s.progress.Created = true
	s.progress.Tally.Pending = len(runtimes)
	r := newRollout(s)
	r.setPolicy(policyfeed.Policy{Value: policy})
	if len(policy.Guards()) > 0 {
		r.guards = strategy.NewGuards(policy, strategy.NewSurvey(policy, fleet, at))
	}
	r.reserve(len(runtimes))
	operations := make([]operation, len(runtimes))
	for i, l := range runtimes {
		operations[i].operationRecord = operationRecord{Runtime: l.Runtime, Attempt: 1, State: Pending, CreatedAt: at}
		r.add(&operations[i])
	}
	for i, wave := range r.chooseWaves(at) {
		operations[i].Wave = wave
	}
	return &View{rollout: r, at: at}, nil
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
	seen := r.committed.operation(&op.operationRecord)
	if seen.State == Pending {
		next, _ := r.nextOpportunity(op, now)
		seen.Window = next.window
		seen.Forced = next.forced
	}
	return seen
}
