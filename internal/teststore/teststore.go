// Package teststore wraps a store for tests, so that it can fail, lag and count.
package teststore

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/sleep"
	"github.com/drydock/drydock/storage"
)

// Store passes calls on to another store. Until it is told otherwise, all that
// it does is count them. Its settings may be changed while it is in use.
type Store struct {
	inner storage.Store

	mu          sync.Mutex
	failure     error
	lag         time.Duration
	lagPerRead  time.Duration
	interceptor Interceptor
	counts      Counts
}

// Call is one call to a store.
type Call struct {
	// Query says what a read asks for. A Get has one key, and a Count a prefix.
	Query storage.Query
	// Commit is set for a commit, which has Writes in place of a Query.
	Commit bool
	Writes []storage.Write
}

// Touches reports whether the call names a key, or asks for a prefix, that begins with the text.
func (c Call) Touches(text string) bool {
	begins := func(key string) bool { return strings.HasPrefix(key, text) }
	return c.Query.Prefix != "" && begins(c.Query.Prefix) || slices.ContainsFunc(c.Query.Keys, begins) ||
		slices.ContainsFunc(c.Writes, func(w storage.Write) bool { return begins(w.Key) })
}

// An Interceptor decides what becomes of a call. It makes the call by calling
// proceed, and its result is the call's error. It runs on the caller's goroutine.
type Interceptor func(ctx context.Context, call Call, proceed func() error) error

// Counts are the calls that a store has been given, whatever became of them.
type Counts struct {
	// Reads counts calls of Get, List and Count, and Records what they returned.
	Reads, Records int
	// Commits counts calls of Commit.
	Commits int
}

// Since returns what has been added to earlier counts.
func (c Counts) Since(earlier Counts) Counts {
	return Counts{Reads: c.Reads - earlier.Reads, Records: c.Records - earlier.Records, Commits: c.Commits - earlier.Commits}
}

// Wrap returns a store that leads to inner.
func Wrap(inner storage.Store) *Store { return &Store{inner: inner} }

// Fail makes every call return the error and do nothing. Nil mends the store.
func (s *Store) Fail(err error) { s.locked(func() { s.failure = err }) }

// Lag makes every call take so long: half on its way there, and half on its way back.
func (s *Store) Lag(roundTrip time.Duration) { s.locked(func() { s.lag = roundTrip }) }

// LagPerRecord makes a read take so much longer for each record that it returns.
func (s *Store) LagPerRecord(d time.Duration) { s.locked(func() { s.lagPerRead = d }) }

// Intercept hands every call to f, in place of any earlier interceptor. Nil removes it.
func (s *Store) Intercept(f Interceptor) *Store {
	s.locked(func() { s.interceptor = f })
	return s
}

// BeforeCommit is [Store.Intercept] for a function that is called before each
// commit. If it returns an error, the commit is not made and returns that.
func (s *Store) BeforeCommit(f func(writes []storage.Write) error) *Store {
	return s.Intercept(func(_ context.Context, call Call, proceed func() error) error {
		if call.Commit {
			if err := f(call.Writes); err != nil {
				return err
			}
		}
		return proceed()
	})
}

// LoseAnswers is [Store.Intercept] for a function that is called after each
// commit that was applied. What it returns is returned in place of the nil.
func (s *Store) LoseAnswers(f func(writes []storage.Write) error) *Store {
	return s.Intercept(func(_ context.Context, call Call, proceed func() error) error {
		if err := proceed(); err != nil || !call.Commit {
			return err
		}
		return f(call.Writes)
	})
}

// Counts returns the counts so far.
func (s *Store) Counts() (counts Counts) {
	s.locked(func() { counts = s.counts })
	return counts
}

// Get implements [storage.Store].
func (s *Store) Get(ctx context.Context, key string) (r storage.Record, err error) {
	err = s.call(ctx, Call{Query: storage.Query{Keys: []string{key}}}, func() (int, error) {
		r, err = s.inner.Get(ctx, key)
		return 1, err
	})
	return r, err
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, q storage.Query) (records []storage.Record, err error) {
	err = s.call(ctx, Call{Query: q}, func() (int, error) {
		records, err = s.inner.List(ctx, q)
		return len(records), err
	})
	return records, err
}

// Count implements [storage.Store].
func (s *Store) Count(ctx context.Context, prefix string) (counts map[string]int, err error) {
	err = s.call(ctx, Call{Query: storage.Query{Prefix: prefix}}, func() (int, error) {
		counts, err = s.inner.Count(ctx, prefix)
		return 0, err
	})
	return counts, err
}

// Commit implements [storage.Store].
func (s *Store) Commit(ctx context.Context, writes ...storage.Write) error {
	return s.call(ctx, Call{Commit: true, Writes: writes}, func() (int, error) {
		return 0, s.inner.Commit(ctx, writes...)
	})
}

// call counts a call and hands it to the interceptor.
func (s *Store) call(ctx context.Context, call Call, inner func() (records int, err error)) error {
	var interceptor Interceptor
	s.locked(func() {
		interceptor = s.interceptor
		if call.Commit {
			s.counts.Commits++
		} else {
			s.counts.Reads++
		}
	})
	proceed := func() error { return s.travel(ctx, inner) }
	if interceptor == nil {
		return proceed()
	}
	return interceptor(ctx, call, proceed)
}

// travel takes a call to the inner store and its answer back.
func (s *Store) travel(ctx context.Context, inner func() (records int, err error)) error {
	var failure error
	var lag, lagPerRead time.Duration
	s.locked(func() {
		failure = s.failure
		lag = s.lag
		lagPerRead = s.lagPerRead
	})
	if failure != nil {
		return failure
	}
	if err := lagBy(ctx, lag/2); err != nil {
		return err
	}
	records, err := inner()
	s.locked(func() { s.counts.Records += records })
	if err := lagBy(ctx, lag/2+time.Duration(records)*lagPerRead); err != nil {
		return err
	}
	return err
}

func (s *Store) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// lagBy leaves a context that has ended to the inner store, unless there is a lag.
func lagBy(ctx context.Context, lag time.Duration) error {
	if lag == 0 {
		return nil
	}
	return sleep.For(ctx, lag)
}
