// Package claim has what orchestrations share about a runtime.
//
// A [Lock] says who has an operation in progress there, and which orchestration
// of each kind was the latest to start there. [Admit] is the one function that
// decides from such facts whether an operation may start.
package claim

import (
	"context"
	"maps"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

const lockTable record.Table = "lock"

// LockKey names the record of a runtime's lock.
func LockKey(runtime string) string { return lockTable.Key(runtime) }

// Claimant is an orchestration, as others need to know it.
type Claimant struct {
	ID   string
	Kind string
	// Serial orders the orchestrations of one kind, from 1.
	Serial int64
}

// Lock is a runtime's lock, as it was read or will be written. It is taken and
// released in the commits that start and end an operation, so it outlives a
// crash and never outlives the operation.
type Lock struct {
	key     string
	version storage.Version
	record  lockRecord
	// unreadable is why the record could not be decoded, or nil.
	unreadable error
}

type lockRecord struct {
	record.Stamp
	// Holder is the orchestration that has an operation in progress here.
	Holder string `json:"holder,omitempty"`
	// Started has, by kind, the latest orchestration to have started here. The
	// first of a kind overtakes nobody and is left out.
	Started map[string]starter `json:"started,omitempty"`
	// Displaced is what Started had for the holder's kind before the holder's
	// start, if that changed it. It is put back if the operation begins nothing.
	Displaced *starter `json:"displaced,omitempty"`
}

type starter struct {
	Orchestration string `json:"orchestration"`
	Serial        int64  `json:"serial"`
}

// LockOf returns a runtime's lock among records that were read. A runtime that has no record is free.
func LockOf(found record.Found, runtime string) Lock {
	l := Lock{key: LockKey(runtime)}
	stored, ok := found[l.key]
	if !ok {
		return l
	}
	l.version = stored.Version
	if l.unreadable = record.Decode(stored, record.NewestFormat, &l.record); l.unreadable != nil {
		l.record = lockRecord{}
	}
	return l
}

// ReadLocks returns the runtimes' locks, in their order.
func ReadLocks(ctx context.Context, store storage.Store, runtimes []string) ([]Lock, error) {
	keys := make([]string, len(runtimes))
	for i, runtime := range runtimes {
		keys[i] = LockKey(runtime)
	}
	found, err := record.Fetch(ctx, store, keys...)
	if err != nil {
		return nil, err
	}
	locks := make([]Lock, len(runtimes))
	for i, runtime := range runtimes {
		locks[i] = LockOf(found, runtime)
	}
	return locks, nil
}

// Unused returns the lock of a runtime that is taken to have no record. If it
// has one after all, the commit that takes the lock conflicts.
func Unused(runtime string) Lock { return Lock{key: LockKey(runtime)} }

// Version is that of the lock's record, or zero if it has none.
func (l Lock) Version() storage.Version { return l.version }

// Holder is the ID of the orchestration that has an operation in progress on the runtime, or empty.
func (l Lock) Holder() string { return l.record.Holder }

// Overtaker is the ID of a later orchestration of c's kind that has started on the runtime, or empty.
func (l Lock) Overtaker(c Claimant) string {
	if latest := l.record.Started[c.Kind]; latest.Serial > c.Serial {
		return latest.Orchestration
	}
	return ""
}

// Take adds the write that takes a free lock, and returns the lock as it will then be.
func (l Lock) Take(w *record.Writes, c Claimant) Lock {
	l.record.Holder = c.ID
	l.record.Displaced = nil
	if c.Serial > max(1, l.record.Started[c.Kind].Serial) {
		l.record.Displaced = new(l.record.Started[c.Kind])
		started := map[string]starter{}
		maps.Copy(started, l.record.Started)
		started[c.Kind] = starter{Orchestration: c.ID, Serial: c.Serial}
		l.record.Started = started
	}
	l.version = w.Put(l.key, l.version, "", &l.record)
	return l
}

// Unstarted returns a lock that c holds as if c had never started on the runtime.
func (l Lock) Unstarted(c Claimant) Lock {
	if l.record.Displaced == nil {
		return l
	}
	l.record.Started = maps.Clone(l.record.Started)
	delete(l.record.Started, c.Kind)
	if l.record.Displaced.Serial != 0 {
		l.record.Started[c.Kind] = *l.record.Displaced
	}
	return l
}

// Release adds the write that frees a lock.
func (l Lock) Release(w *record.Writes) {
	l.record.Holder = ""
	l.record.Displaced = nil
	if len(l.record.Started) == 0 {
		w.Delete(l.key, l.version)
		return
	}
	w.Put(l.key, l.version, "", &l.record)
}
