package claim

import "github.com/drydock/drydock/internal/record"

// A Writer adds to one commit the writes that take and free an orchestration's locks.
// Most runtimes have seen the same orchestrations, so it works each change out once for all equal locks.
type Writer struct {
	writes   *record.Writes
	claimant Claimant
	results  map[change]result
}

// A change is what is done to a lock, and what the store has of that lock before.
type change struct {
	action action
	stored string
}

type action int

const (
	take action = iota
	takeCounted
	release
	giveBack
)

// result is what a change makes of a lock. It is zero if the lock then needs no record.
type result struct {
	content *content
	encoded record.Encoded
}

// NewWriter returns a Writer that adds to writes.
func NewWriter(writes *record.Writes, c Claimant) Writer {
	return Writer{writes: writes, claimant: c, results: map[change]result{}}
}

// Take takes a free lock, and returns it as it will then be. Counted says that the guards count the operation.
func (w Writer) Take(l Lock, counted bool) Lock {
	if counted {
		return w.write(l, takeCounted)
	}
	return w.write(l, take)
}

// Release frees a lock.
func (w Writer) Release(l Lock) { w.write(l, release) }

// GiveBack frees a lock as if the orchestration had never started on the runtime.
func (w Writer) GiveBack(l Lock) { w.write(l, giveBack) }

func (w Writer) write(l Lock, a action) Lock {
	c := change{action: a, stored: l.content().stored}
	r, known := w.results[c]
	if !known {
		r = w.apply(l, a)
		w.results[c] = r
	}
	if r.content == nil {
		w.writes.Delete(l.key, l.version)
		return Lock{key: l.key}
	}
	version := w.writes.PutEncoded(l.key, l.version, "", r.encoded)
	return Lock{key: l.key, version: version, shared: r.content}
}

func (w Writer) apply(l Lock, a action) result {
	switch a {
	case take, takeCounted:
		l = l.Taken(w.claimant)
	case release:
		l = l.Freed()
	case giveBack:
		l = l.unstarted(w.claimant).Freed()
	}
	if l.IsUnused() {
		return result{}
	}
	changed := &content{lockRecord: l.content().lockRecord}
	changed.Counted = a == takeCounted
	encoded := record.Prepare(&changed.lockRecord)
	changed.stored = string(encoded.Bytes())
	return result{content: changed, encoded: encoded}
}
