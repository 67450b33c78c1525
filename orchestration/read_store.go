package orchestration

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/storage"
)

// StoreStatus is what holds for all the orchestrations on a store.
type StoreStatus struct {
	// Pause is the pause of everything, or nil.
	Pause *StorePause `json:"pause"`
	// Guarded says that the store has had guards, so that a manager with no policy starts nothing.
	Guarded bool `json:"guarded"`
	// Unbound has the IDs of the orchestrations whose lease a process of the first
	// release holds. Neither the pause of everything nor a guard can bind those.
	Unbound []string `json:"unbound,omitempty"`
}

// StoreStatus reads one record, and the lease of each unfinished orchestration.
func (m *Manager) StoreStatus(ctx context.Context) (StoreStatus, error) {
	state, err := readStoreState(ctx, m.store)
	if err != nil {
		return StoreStatus{}, err
	}
	unbound, err := lease.HeldByFirstRelease(ctx, m.store)
	if err != nil {
		return StoreStatus{}, err
	}
	return StoreStatus{Pause: state.Pause, Guarded: state.Guarded, Unbound: unbound}, nil
}

// unfinished yields the summary of each orchestration that needs driving, in the
// order of their IDs. It goes on after an error that matches ErrUnreadable.
func (m *Manager) unfinished(ctx context.Context) iter.Seq2[*summary, error] {
	return func(yield func(*summary, error) bool) {
		ids, err := lease.IDs(ctx, m.store)
		if err != nil {
			yield(nil, err)
			return
		}
		for chunk := range slices.Chunk(ids, summariesPerRead) {
			found, err := fetchSummaries(ctx, m.store, chunk)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, id := range chunk {
				if s, err := decodeSummary(id, found); !errors.Is(err, ErrNotFound) && !yield(s, err) {
					return
				}
			}
		}
	}
}

// Running returns the operations that are in progress now, by orchestration and
// then by runtime. It passes over an orchestration that cannot be read.
func (m *Manager) Running(ctx context.Context) ([]Operation, error) {
	var running []Operation
	for s, err := range m.unfinished(ctx) {
		if errors.Is(err, ErrUnreadable) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if s.tally().InProgress == 0 {
			continue
		}
		records, err := m.store.List(ctx, storage.Query{Prefix: operationTable.Prefix(s.id), Tags: []string{string(InProgress)}})
		if err != nil {
			return nil, err
		}
		ops, err := m.operations(ctx, s, records)
		if err != nil {
			return nil, err
		}
		running = append(running, ops...)
	}
	return running, nil
}

// DownRuntime is a runtime that an operation has left busy or broken.
type DownRuntime struct {
	Runtime string     `json:"runtime"`
	Why     DownReason `json:"why"`
	// Since is when that operation started or, for a failure, failed.
	Since         time.Time `json:"since"`
	Orchestration string    `json:"orchestration"`

	_ [0]func() // Not comparable, so that a later release may add a slice or a map.
}

// DownReason says why a runtime is down.
type DownReason string

// The reasons. A runtime that has an operation in progress is busy, even if it is broken too.
const (
	DownBusy   DownReason = "busy"   // an operation is in progress, or a guard's rest after one is not over
	DownFailed DownReason = "failed" // an operation failed, and nothing has repaired that
)

// Down returns the runtimes that operations have left busy or broken, by ID. It
// knows of failures since the store first had a guard, and not of runtimes that
// are down by their labels.
func (m *Manager) Down(ctx context.Context) ([]DownRuntime, error) {
	state, err := readStoreState(ctx, m.store)
	if err != nil {
		return nil, err
	}
	now := m.now()
	byRuntime := map[string]DownRuntime{}
	if !state.Counted {
		running, err := m.Running(ctx)
		if err != nil {
			return nil, err
		}
		for _, op := range running {
			byRuntime[op.Runtime.ID] = DownRuntime{Runtime: op.Runtime.ID, Why: DownBusy, Since: op.StartedAt, Orchestration: op.Orchestration}
		}
	}
	for d, err := range guard.Scan(ctx, m.store) {
		switch {
		case err != nil:
			return nil, err
		case len(d.Breakages) > 0 && !d.InProgress:
			first := d.Breakages[0]
			byRuntime[d.Runtime] = DownRuntime{Runtime: d.Runtime, Why: DownFailed, Since: first.At, Orchestration: first.Rollout}
		case !d.IsUp(state.LongestRest, now):
			byRuntime[d.Runtime] = DownRuntime{Runtime: d.Runtime, Why: DownBusy, Since: d.Since, Orchestration: d.Rollout}
		}
	}
	down := make([]DownRuntime, 0, len(byRuntime))
	for _, runtime := range sortedKeys(byRuntime) {
		down = append(down, byRuntime[runtime])
	}
	return down, nil
}

// driver says who last drove an unfinished orchestration, as of a time by the reader's clock, or is nil.
func (s *summary) driver(now time.Time) *Driver {
	l := s.lease
	switch {
	case s.header.State.Ended() || !s.header.Driven && l.Name == "":
		return nil
	case l.Name == "" && l.Owner == "":
		// The name went with the lease when the orchestration ended, before a retry reopened
		// it. Or the first release, which gives no name, has shut down.
		return &Driver{Name: "an earlier process", Seen: cmp.Or(s.progress.UpdatedAt, s.header.UpdatedAt)}
	case l.Name == "":
		// The first release says neither who it is nor when it renewed its lease.
		return &Driver{Name: "a process of the first release", Seen: cmp.Or(s.progress.UpdatedAt, s.header.UpdatedAt), Alive: true}
	}
	return &Driver{Name: l.Name, Seen: l.Seen, Alive: l.Alive(now)}
}

// presentAt is the summary as a reader sees it at a time.
func (s *summary) presentAt(now time.Time) Orchestration { return s.drivenBy(s.driver(now)) }

func (s *summary) drivenBy(driver *Driver) Orchestration {
	o := s.orchestration()
	if driver != nil {
		o.Driver = new(*driver)
	}
	if o.Waiting != nil {
		o.Waiting.Message += o.Driver.absence()
	}
	return o
}

// absence is a sentence to add to another if nobody is driving, and otherwise empty.
func (d *Driver) absence() string {
	if d == nil || d.Alive {
		return ""
	}
	return " Nobody is driving the orchestration: " + d.Name + " was last seen at " + formatTime(d.Seen) + "."
}
