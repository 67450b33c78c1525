package orchestration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// UpcomingOperation is maintenance that a runtime's owner has ahead, or under way.
type UpcomingOperation struct {
	// Orchestration and Operation are IDs.
	Orchestration string            `json:"orchestration"`
	Operation     string            `json:"operation"`
	Kind          string            `json:"kind"`
	Parameters    map[string]string `json:"parameters"`
	// State is Pending or InProgress.
	State State `json:"state"`
	// NotBefore is the first time at which it could start, or when it did. Window is the
	// one in which it would. They are zero and nil until it is known when its wave opens,
	// and if it has no window. Limits, guards, the order or a pause may make it start later.
	NotBefore time.Time    `json:"notBefore"`
	Window    *window.Span `json:"window"`
	// Deadline is when the orchestration begins to force operations, or zero.
	Deadline time.Time `json:"deadline"`
	// Forced says that only the deadline lets it start at NotBefore.
	Forced bool `json:"forced"`
	// Estimate is how long it takes, or zero if that is not known.
	Estimate time.Duration `json:"-"`
}

// MarshalJSON writes null for a time that is zero.
func (u UpcomingOperation) MarshalJSON() ([]byte, error) {
	orNull := func(t time.Time) *time.Time {
		if t.IsZero() {
			return nil
		}
		return &t
	}
	type fields UpcomingOperation
	if u.Parameters == nil {
		u.Parameters = map[string]string{}
	}
	return json.Marshal(struct {
		fields
		NotBefore *time.Time `json:"notBefore"`
		Deadline  *time.Time `json:"deadline"`
	}{fields(u), orNull(u.NotBefore), orNull(u.Deadline)})
}

// Upcoming returns a runtime's pending and running operations across orchestrations,
// soonest first, and those whose time is not known last. It leaves out any that a
// later orchestration has already ruled out. It needs only the store, and its cost
// does not grow with the fleet.
func (m *Manager) Upcoming(ctx context.Context, runtime string) ([]UpcomingOperation, error) {
	if err := record.CheckName(runtime); err != nil {
		return nil, errorf(ErrInvalid, "the runtime's ID %w", err)
	}
	unfinished, err := lease.IDs(ctx, m.store)
	if err != nil {
		return nil, err
	}
	having, err := m.havingOperations(ctx, unfinished, []string{runtime})
	if err != nil {
		return nil, err
	}
	upcoming := []UpcomingOperation{}
	for _, id := range having {
		r, op, err := m.readOne(ctx, id, runtime)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("orchestration %q: %w", id, err)
		}
		if _, ruledOut := r.foregone[op]; !ruledOut && !r.committed.seen(op.State).Ended() {
			upcoming = append(upcoming, r.upcoming(op, m.now()))
		}
	}
	slices.SortStableFunc(upcoming, func(a, b UpcomingOperation) int {
		if a.NotBefore.IsZero() || b.NotBefore.IsZero() {
			return b.NotBefore.Compare(a.NotBefore)
		}
		return a.NotBefore.Compare(b.NotBefore)
	})
	return upcoming, nil
}

// readOne returns a rollout that has only its operation on one runtime, and that operation.
func (m *Manager) readOne(ctx context.Context, id, runtime string) (*rollout, *operation, error) {
	key := operationTable.Key(id, runtime)
	s, found, err := readSummaryAndRecords(ctx, m.store, id, key)
	if err != nil {
		return nil, nil, err
	}
	stored, ok := found[key]
	if !ok {
		return nil, nil, unknownRuntime(id, runtime)
	}
	r := newRollout(s)
	r.reserve(1)
	if _, err := r.load(ctx, m.store, func(yield func(storage.Record, error) bool) { yield(stored, nil) }); err != nil {
		return nil, nil, err
	}
	return r, r.operations[0], r.readClaims(ctx, m.store, r.operations)
}

// upcoming is an operation that has not ended, as its runtime's owner is told of it. It may change the operation.
func (r *rollout) upcoming(op *operation, now time.Time) UpcomingOperation {
	seen := r.committed.operation(&op.operationRecord)
	u := UpcomingOperation{
		Orchestration: r.id(), Operation: seen.ID, Kind: seen.Kind, Parameters: seen.Parameters, State: seen.State,
		Deadline: r.committed.header.deadline(), Estimate: r.estimate(op),
	}
	start := opportunity{at: op.StartedAt, window: op.Window, forced: op.Forced}
	known := true
	if op.State == Pending {
		start, known = r.firstStart(op, now)
	}
	if known {
		u.NotBefore = start.at
		u.Window = &start.window
		u.Forced = start.forced
	}
	return u
}

// firstStart returns a pending operation's first opportunity once its wave is open
// and its notice period is over, and whether that is known. It may change the operation.
func (r *rollout) firstStart(op *operation, now time.Time) (opportunity, bool) {
	opens, known := r.committed.waveOpens(op.Wave)
	if !known || op.Missing || !r.working.Created {
		return opportunity{}, false
	}
	op.lapse(now)
	op.takeAsFree()
	if r.spec().notifies() {
		r.tellAtOnce(op, opens, now)
	}
	return r.nextOpportunity(op, latest(now, opens))
}

// waveOpens returns when a wave opens, and whether that is known, without reading
// the operations. The zero time means that it is open.
func (s *summary) waveOpens(wave int) (opens time.Time, known bool) {
	h := &s.header
	if wave > h.Checkpoint.Wave && (h.State == Paused || s.pauseOfAll() != nil) {
		return opens, false
	}
	waves, err := strategy.NewWaves(h.Spec.strategy(), h.Checkpoint)
	// Of the operations, the strategy needs to know only which waves have none. So
	// each gets a stand-in, but for those that the owner has found it will pass over.
	for i := 0; err == nil && i < len(h.Spec.Waves); i++ {
		passedOver := i < s.progress.NextWave && (i > h.Checkpoint.Wave || !s.progress.Sealed && h.Checkpoint.Passed.IsZero())
		if !passedOver {
			err = waves.Insert(strategy.Item{ID: h.Spec.Waves[i].Name, Wave: i, State: strategy.Skipped})
		}
	}
	if err != nil {
		return opens, false
	}
	return waves.Opens(wave)
}
