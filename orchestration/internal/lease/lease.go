package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/wake"
	"github.com/drydock/drydock/storage"
)

// ErrLost is why the context of a lease's term ends.
var ErrLost = errors.New("the orchestration's lease was lost")

// A Lease is this manager's hold on one orchestration.
//
// It can be relied on only during a term, which ends shortly before anybody
// could take the lease over. Each renewal extends the term. If the store was
// away for too long and nobody has taken over, the next renewal begins a new one.
type Lease struct {
	key string

	mu      sync.Mutex
	record  Record
	version storage.Version
	renewed time.Time // when the last write that worked was sent
	lost    bool
	// released keeps it out of further renewals. renewal is closed once the last
	// renewal that it was part of has been answered.
	released bool
	renewal  chan struct{}

	parent  context.Context // of each term
	changed wake.Signal
	term    context.Context
	endTerm context.CancelCauseFunc
	expiry  *time.Timer
}

// Holder is who takes a lease, and when. The fields are as in [Record].
type Holder struct {
	Owner, Name string
	Duration    time.Duration
	Seen        time.Time
}

// Take adds to a commit the write that takes a lease, given the lease as it was
// read. Once that commit has landed, hand it to [Keeper.Hold].
func Take(w *record.Writes, stored storage.Record, found Record, by Holder) *Lease {
	l := &Lease{key: stored.Key, renewed: time.Now(), record: Record{
		Stamp: found.Stamp, Kind: found.Kind, Owner: by.Owner, Name: by.Name, Duration: by.Duration, Seen: by.Seen,
	}}
	l.version = w.Put(l.key, stored.Version, "", &l.record)
	return l
}

// Term returns a context for work that a new owner must not overlap. If the
// lease cannot be relied on, it has ended already. A nil Lease has no term.
func (l *Lease) Term() context.Context {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.term != nil && l.timeLeft() > 0 {
			return l.term
		}
	}
	ended, end := context.WithCancelCause(context.Background())
	end(ErrLost)
	return ended
}

// Valid reports whether the lease can be relied on.
func (l *Lease) Valid() bool { return l.Term().Err() == nil }

// Lost reports whether another replica is known to have taken the lease.
func (l *Lease) Lost() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lost
}

func (l *Lease) timeLeft() time.Duration { return l.record.Duration/5*4 - time.Since(l.renewed) }

// extend lengthens the term, or begins a new one, after a write that was sent at the given time.
func (l *Lease) extend(sent time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return
	}
	current := l.term != nil && l.timeLeft() > 0
	l.renewed = sent
	if current && l.expiry.Stop() {
		l.expiry.Reset(l.timeLeft())
		return
	}
	term, end := context.WithCancelCause(l.parent)
	l.term = term
	l.endTerm = end
	l.expiry = time.AfterFunc(l.timeLeft(), func() { end(ErrLost) })
	l.changed.Raise()
}

// joinRenewal reports whether the lease is still to be renewed.
func (l *Lease) joinRenewal(answered chan struct{}) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released || l.lost {
		return false
	}
	l.renewal = answered
	return true
}

// stopRenewing waits for a renewal that is on its way. Writing the lease before
// that has landed would make it conflict, and delay all the other leases in it.
func (l *Lease) stopRenewing(ctx context.Context) {
	l.mu.Lock()
	l.released = true
	l.expiry.Stop()
	l.endTerm(ErrLost)
	renewal := l.renewal
	l.mu.Unlock()
	if renewal != nil {
		select {
		case <-renewal:
		case <-ctx.Done():
		}
	}
}

// A change adds a write of a lease to a commit, and returns the lease's next version.
type change func(w *record.Writes, key string, version storage.Version, lease Record) storage.Version

// rewrite commits a change of each lease, and returns those that it changed. On
// a conflict it reads them all, drops the lost ones and tries again. A lease that
// still names its owner is not lost, so an earlier write that landed unanswered
// does no harm. The error is a conflict only if that is on another record.
func rewrite(ctx context.Context, store storage.Store, leases []*Lease, apply change) ([]*Lease, error) {
	for len(leases) > 0 {
		var w record.Writes
		versions := make([]storage.Version, len(leases))
		for i, l := range leases {
			l.mu.Lock()
			versions[i] = apply(&w, l.key, l.version, l.record)
			l.mu.Unlock()
		}
		refusal := w.Commit().Send(ctx, store)
		if refusal == nil {
			for i, l := range leases {
				l.mu.Lock()
				l.version = versions[i]
				l.mu.Unlock()
			}
			return leases, nil
		}
		if !record.Conflicted(refusal) {
			return nil, refusal
		}
		kept, moved, err := readAgain(ctx, store, leases)
		if err != nil {
			return nil, err
		}
		if !moved {
			return nil, refusal
		}
		leases = kept
	}
	return nil, nil
}

// readAgain returns the leases that are not lost, and whether any record had moved.
func readAgain(ctx context.Context, store storage.Store, leases []*Lease) (kept []*Lease, moved bool, err error) {
	keys := make([]string, len(leases))
	for i, l := range leases {
		keys[i] = l.key
	}
	found, err := record.Fetch(ctx, store, keys...)
	if err != nil {
		return nil, false, err
	}
	for _, l := range leases {
		if l.catchUp(found[l.key]) {
			moved = true
		}
		if !l.Lost() {
			kept = append(kept, l)
		}
	}
	return kept, moved, nil
}

// catchUp takes in the lease's record as the store has it, and reports whether it had moved.
func (l *Lease) catchUp(stored storage.Record) (moved bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stored.Version == l.version {
		return false
	}
	found, err := Decode(stored)
	if err == nil && found.Owner == l.record.Owner {
		l.record = found
		l.version = stored.Version
		return true
	}
	l.lost = true
	l.endTerm(ErrLost)
	l.changed.Raise()
	return true
}
