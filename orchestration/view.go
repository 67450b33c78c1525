package orchestration

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/window"
)

// View is a whole orchestration at one moment, from which to explain and
// forecast without reading it again. It is not safe for concurrent use.
type View struct {
	rollout *rollout
	at      time.Time
}

// View reads an orchestration as it stands. It needs only the store.
func (m *Manager) View(ctx context.Context, id string) (*View, error) {
	s, err := readSummary(ctx, m.store, id)
	if err != nil {
		return nil, err
	}
	r, err := loadRollout(ctx, m.store, s)
	if err != nil {
		return nil, err
	}
	pending := slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return r.seen(t.State) != Pending })
	err = readLocks(ctx, m.store, pending, func(t *task, l lock) {
		if l.Holder != id {
			t.lockedBy = l.Holder
		}
	})
	if err != nil {
		return nil, err
	}
	return &View{rollout: r, at: m.now()}, nil
}

// Preview is the view that a spec would have if it were submitted at a given
// time, over a fleet and under a policy, which may be nil. It needs no store
// and no executor. Its use is [View.Forecast].
func Preview(spec Spec, fleet []Runtime, policy *window.Policy, at time.Time) (*View, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	if at.IsZero() {
		return nil, errorf(ErrInvalid, "a preview needs the time from which to look")
	}
	at, spec.DryRun = at.UTC(), false
	runtimes, err := list(context.Background(), Fleet(fleet), []source{{targets: spec.Targets, targeted: true}})
	if err != nil {
		return nil, errorf(ErrInvalid, "targets: %w", err)
	}
	s := &summary{id: spec.ID, header: header{
		Spec: spec, UID: "preview", State: Pending, CreatedAt: at, UpdatedAt: at, Driven: true, Parameters: spec.Parameters,
	}}
	s.progress.Created, s.progress.Tally.Pending = true, len(runtimes)
	r := newRollout(s, policy)
	r.tasks = make([]*task, 0, len(runtimes))
	packIDs(runtimes)
	tasks := make([]task, len(runtimes))
	for i, l := range runtimes {
		tasks[i].attempt = attempt{Runtime: l.Runtime, Number: 1, State: Pending, CreatedAt: at}
		r.add(&tasks[i])
	}
	r.assignWaves(at)
	return &View{rollout: r, at: at}, nil
}

// packIDs lays the IDs out in memory in their order, which is much the order in
// which the strategy hashes and compares them. Scattered as a large fleet was
// read, each of those misses the cache.
func packIDs(runtimes []listed) {
	size := 0
	for i := range runtimes {
		size += len(runtimes[i].ID)
	}
	var packed strings.Builder
	packed.Grow(size)
	for i := range runtimes {
		from := packed.Len()
		packed.WriteString(runtimes[i].ID)
		runtimes[i].ID = packed.String()[from:]
	}
}

// Time is the moment that the view shows.
func (v *View) Time() time.Time { return v.at }

// Orchestration is as [Manager.Get] would have returned it.
func (v *View) Orchestration() Orchestration { return v.rollout.orchestration() }

// Operations yields each runtime's latest operation, in the order of the runtimes' IDs.
func (v *View) Operations() iter.Seq[Operation] {
	return func(yield func(Operation) bool) {
		for _, t := range v.rollout.tasks {
			if !yield(v.rollout.present(t, v.at)) {
				return
			}
		}
	}
}

// Schedule returns the windows and freezes that bind a runtime in this
// orchestration, or nil if it has no operation. Runtimes that are alike share one.
func (v *View) Schedule(runtime string) *window.Schedule {
	if t := v.rollout.byRuntime[runtime]; t != nil {
		return v.rollout.scheduleOf(t)
	}
	return nil
}

// present is a task as readers see it.
func (r *rollout) present(t *task, now time.Time) Operation {
	op := r.operation(&t.attempt)
	if op.State == Pending {
		op.Window, _ = r.nextWindow(t, now)
	}
	return op
}
