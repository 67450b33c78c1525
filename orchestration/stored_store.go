package orchestration

import (
	"context"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// storeRecord is the one record that is about the whole store. It is created
// before anything is driven, and never deleted. Every commit that starts an
// operation checks it.
//
// Its stamp is the lowest format that a process must know to use the store. By
// raising that, a later release shuts this one out.
type storeRecord struct {
	record.Stamp
}

// NeedsFormat keeps the format from ever being lowered.
func (r *storeRecord) NeedsFormat() record.Format { return r.Format }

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

// createStoreRecord does nothing if the record exists.
func createStoreRecord(ctx context.Context, store storage.Store) error {
	var w record.Writes
	w.Put(storeTable.Key(), 0, "", &storeRecord{})
	if err := w.Do(ctx, store); !record.Conflicted(err) {
		return err
	}
	return nil
}
