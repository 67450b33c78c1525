package orchestration

import (
	"context"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/orchestration/internal/lease"
)

// beginCounting prepares the store for a guard with the given rest, and returns
// its record as it then is. Any number of managers may do that at once, and one
// finishes what another has left undone.
//
// Once the record says that the store is guarded, no start lands that is not
// counted. The operations that started before are then found by their locks.
func (m *Manager) beginCounting(ctx context.Context, rest time.Duration) (storeState, error) {
	// Thousands of owners may see the first guard together, and one is enough.
	if err := m.counting.Acquire(ctx, 1); err != nil {
		return storeState{}, err
	}
	defer m.counting.Release(1)

	state, err := readStoreState(ctx, m.store)
	if err != nil || state.Counted && state.LongestRest >= rest {
		return state, err
	}
	state, err = m.changeStore(ctx, func(r *storeRecord) bool {
		changed := !r.Guarded || r.LongestRest < rest
		r.Guarded = true
		r.LongestRest = max(r.LongestRest, rest)
		return changed
	})
	if err != nil || state.Counted {
		return state, err
	}
	if err := m.countEarlierStarts(ctx, state.LongestRest); err != nil {
		return storeState{}, err
	}
	return m.changeStore(ctx, func(r *storeRecord) bool {
		changed := !r.Counted
		r.Counted = true
		return changed
	})
}

func (m *Manager) countEarlierStarts(ctx context.Context, longestRest time.Duration) error {
	// The first release would neither end what is counted, nor get over a lock that changes under it.
	unbound, err := lease.HeldByFirstRelease(ctx, m.store)
	if err != nil {
		return err
	}
	runtimes, err := claim.Uncounted(ctx, m.store)
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(runtimes, controlChunk/10) {
		if err := record.Contend(ctx, func() error { return m.countStarts(ctx, chunk, unbound, longestRest) }); err != nil {
			return err
		}
	}
	return nil
}

// countStarts counts the operations that hold the runtimes' locks. It rewrites
// each lock too, so that its holder cannot end the operation without learning of that.
func (m *Manager) countStarts(ctx context.Context, runtimes, unbound []string, longestRest time.Duration) error {
	locks, err := claim.ReadLocks(ctx, m.store, runtimes)
	if err != nil {
		return err
	}
	var keys []string
	for i, runtime := range runtimes {
		keys = append(keys, operationTable.Key(locks[i].Holder(), runtime), guard.DownKey(runtime))
	}
	found, err := record.Fetch(ctx, m.store, keys...)
	if err != nil {
		return err
	}
	var w record.Writes
	for i, runtime := range runtimes {
		holder := locks[i].Holder()
		if holder == "" || locks[i].Counted() || slices.Contains(unbound, holder) {
			continue
		}
		down, err := guard.DownOf(found, runtime)
		if err != nil {
			return err
		}
		// If its record cannot be read, it counts by its labels as they are listed.
		var op operationRecord
		_ = decode(found[operationTable.Key(holder, runtime)], &op)
		down.Become(&w, down.Start(holder, op.Runtime.Labels, op.StartedAt), longestRest, m.now())
		locks[i].Count(&w)
	}
	if w.Len() == 0 {
		return nil
	}
	return w.Do(ctx, m.store)
}

func (m *Manager) readLongestRest(ctx context.Context) (time.Duration, error) {
	state, err := readStoreState(ctx, m.store)
	return state.LongestRest, err
}
