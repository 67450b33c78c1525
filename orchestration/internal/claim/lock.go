// Package claim has what orchestrations share about a runtime.
//
// A [Lock] says who has an operation in progress there, and which orchestration
// of each kind was the latest to start there. [Admit] is the one function that
// decides from such facts whether an operation may start.
package claim

import (
	"cmp"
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
	// Overtakes makes earlier orchestrations of its kind skip the runtimes on which it has started.
	Overtakes bool
	// RevertsOwnKind says that it undoes an orchestration of its own kind. Its starts then
	// count as that one's, so that they hide no later orchestration and pass for none.
	RevertsOwnKind bool
}

// Lock is a runtime's lock, as it was read or will be written. It is taken and
// released in the commits that start and end an operation, so it outlives a
// crash and never outlives the operation.
type Lock struct {
	key     string
	version storage.Version
	// shared is nil if the lock has no record.
	shared *content
}

// content is what a lock says. Most runtimes have seen the same orchestrations,
// so many locks share one. It is replaced and never changed, and so are its maps.
type content struct {
	lockRecord
	// stored is the record as the store has it, or empty if it has none.
	stored string
	// unreadable is why the record could not be decoded, or nil.
	unreadable error
}

var noContent content

func (l Lock) content() *content { return cmp.Or(l.shared, &noContent) }

// with returns the lock with another record.
func (l Lock) with(r lockRecord) Lock {
	changed := *l.content()
	changed.lockRecord = r
	l.shared = &changed
	return l
}

type lockRecord struct {
	record.Stamp
	// Holder is the orchestration that has an operation in progress here.
	Holder string `json:"holder,omitempty"`
	// Started has, by kind, the latest orchestration to have started here. The
	// first of a kind overtakes nobody and is left out.
	Started map[string]starter `json:"started,omitempty"`
	// Overtaking has the same for the orchestrations that overtake.
	Overtaking map[string]starter `json:"overtaking,omitempty"`
	// Displaced and DisplacedOvertaking are what those two had for the holder's kind
	// before its start, if that changed them. They are put back if it begins nothing.
	Displaced           *starter `json:"displaced,omitempty"`
	DisplacedOvertaking *starter `json:"displacedOvertaking,omitempty"`
	// Counted says that the guards count the holder's operation, and have to be told of its end.
	Counted bool `json:"counted,omitempty"`
}

// NeedsFormat is above the first if the first release would do harm by ignoring something.
func (r *lockRecord) NeedsFormat() record.Format {
	if r.Counted || len(r.Overtaking) > 0 {
		return 2
	}
	return record.FirstFormat
}

type starter struct {
	Orchestration string `json:"orchestration"`
	Serial        int64  `json:"serial"`
}

// Unused returns the lock of a runtime that is taken to have no record. If it
// has one after all, the commit that takes the lock conflicts.
func Unused(runtime string) Lock { return Lock{key: LockKey(runtime)} }

// Version is that of the lock's record, or zero if it has none.
func (l Lock) Version() storage.Version { return l.version }

// Holder is the ID of the orchestration that has an operation in progress on the runtime, or empty.
func (l Lock) Holder() string { return l.content().Holder }

// IsFree reports whether the lock is known to have no holder.
func (l Lock) IsFree() bool { return l.Holder() == "" && l.content().unreadable == nil }

// Counted reports whether the guards count the holder's operation.
func (l Lock) Counted() bool { return l.content().Counted }

// LaterStarter is the ID of a later orchestration of c's kind that has started on the runtime, or empty.
func (l Lock) LaterStarter(c Claimant) string { return laterThan(c, l.content().Started) }

func laterThan(c Claimant, latest map[string]starter) string {
	if s := latest[c.Kind]; s.Serial > c.Serial {
		return s.Orchestration
	}
	return ""
}

// Taken returns a free lock as it is once c has started on the runtime.
func (l Lock) Taken(c Claimant) Lock {
	r := l.content().lockRecord
	r.Holder = c.ID
	r.Displaced = nil
	r.DisplacedOvertaking = nil
	if !c.RevertsOwnKind {
		r.Started, r.Displaced = mark(r.Started, c)
	}
	if c.Overtakes {
		r.Overtaking, r.DisplacedOvertaking = mark(r.Overtaking, c)
	}
	return l.with(r)
}

// mark returns the latest starters once c has started, and what it has displaced, or nil if nothing has changed.
func mark(latest map[string]starter, c Claimant) (map[string]starter, *starter) {
	was := latest[c.Kind]
	if c.Serial <= max(1, was.Serial) {
		return latest, nil
	}
	marked := map[string]starter{}
	maps.Copy(marked, latest)
	marked[c.Kind] = starter{Orchestration: c.ID, Serial: c.Serial}
	return marked, &was
}

// unmark undoes mark.
func unmark(latest map[string]starter, c Claimant, displaced *starter) map[string]starter {
	if displaced == nil {
		return latest
	}
	latest = maps.Clone(latest)
	delete(latest, c.Kind)
	if displaced.Serial != 0 {
		latest[c.Kind] = *displaced
	}
	return latest
}

// unstarted returns a lock that c holds as if c had never started on the runtime.
func (l Lock) unstarted(c Claimant) Lock {
	r := l.content().lockRecord
	r.Started = unmark(r.Started, c, r.Displaced)
	r.Overtaking = unmark(r.Overtaking, c, r.DisplacedOvertaking)
	return l.with(r)
}

// Count adds the write that marks a lock which is held as counted.
func (l Lock) Count(w *record.Writes) {
	r := l.content().lockRecord
	r.Counted = true
	w.Put(l.key, l.version, "", &r)
}

// Freed returns a lock as it is once its holder's operation has ended.
func (l Lock) Freed() Lock {
	c := l.content()
	return l.with(lockRecord{Started: c.Started, Overtaking: c.Overtaking})
}

// IsUnused reports whether a lock says no more than that of a runtime which has no record.
func (l Lock) IsUnused() bool {
	c := l.content()
	return c.Holder == "" && len(c.Started) == 0 && len(c.Overtaking) == 0
}
