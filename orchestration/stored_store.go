package orchestration

import (
	"context"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/storage"
)

// storeRecord is the one record that is about the whole store. It is created
// before anything is driven, and never deleted. Every commit that starts an
// operation, opens a wave or announces something checks it.
//
// Its stamp is the lowest format that a process must know to use the store. By
// raising that, a later release shuts this one out.
type storeRecord struct {
	record.Stamp
	// Pause is the pause of everything, or nil.
	Pause *StorePause `json:"pause,omitempty"`
	// Guarded is set, for good, by the first manager to see a guard. Every later start is counted.
	Guarded bool `json:"guarded,omitempty"`
	// Counted is set once the operations that were in progress then are counted too.
	Counted bool `json:"counted,omitempty"`
	// LongestRest is the longest that any guard has had, so that managers with
	// different policies keep the records that the others need.
	LongestRest time.Duration `json:"longestRest,omitempty"`
}

// NeedsFormat keeps the format from ever being lowered.
func (r *storeRecord) NeedsFormat() record.Format {
	if r.Pause != nil || r.Guarded {
		return max(r.Format, guard.Format)
	}
	return r.Format
}

// storeState is the store's record as it was read. Its version is zero if there is none yet.
type storeState struct {
	storeRecord
	version storage.Version
}

func decodeStoreState(found record.Found) (storeState, error) {
	stored, ok := found[storeTable.Key()]
	if !ok {
		return storeState{}, nil
	}
	state := storeState{version: stored.Version}
	err := decode(stored, &state.storeRecord)
	return state, err
}

func readStoreState(ctx context.Context, store storage.Store) (storeState, error) {
	found, err := record.Fetch(ctx, store, storeTable.Key())
	if err != nil {
		return storeState{}, err
	}
	return decodeStoreState(found)
}

// changeStore applies a function to the store's record, which it creates if there
// is none, and returns the result. The function reports whether it changed anything.
func (m *Manager) changeStore(ctx context.Context, edit func(*storeRecord) bool) (state storeState, err error) {
	err = record.Contend(ctx, func() error {
		if state, err = readStoreState(ctx, m.store); err != nil {
			return err
		}
		if changed := edit(&state.storeRecord); !changed && state.version != 0 {
			return record.Confirm(ctx, m.store, storage.Record{Key: storeTable.Key(), Version: state.version})
		}
		var w record.Writes
		state.version = w.Put(storeTable.Key(), state.version, "", &state.storeRecord)
		return w.Do(ctx, m.store)
	})
	if err == nil {
		m.services.announce(storage.Record{Key: storeTable.Key(), Version: state.version})
	}
	return state, err
}

// pauseOfAll is the pause of everything if that holds for this orchestration, and otherwise nil.
func (s *summary) pauseOfAll() *StorePause {
	if pause := s.store.Pause; pause != nil && !slices.Contains(pause.Except, s.id) {
		return pause
	}
	return nil
}
