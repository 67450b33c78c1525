// Package commit writes to a store whose commits can take effect and still
// return an error, without losing or repeating one.
package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/storage"
)

// ErrUnknown means that a commit may have been applied, or may yet be. An error
// that matches it never matches [storage.ErrConflict].
var ErrUnknown = errors.New("the outcome of a commit is unknown")

// ErrOvertaken is the [ErrUnknown] of a store that works: the commit now
// conflicts, but other writers have changed the records that would tell whether
// an earlier attempt was applied. Sending it again will not settle that; the
// caller reads the current state and goes on from there.
var ErrOvertaken = fmt.Errorf("%w: another writer has changed its records", ErrUnknown)

// pauses are the waits between the attempts of one call.
var pauses = [...]time.Duration{5 * time.Millisecond, 25 * time.Millisecond, 125 * time.Millisecond}

// Do commits the writes, and sends them again a few times while the store's
// answer leaves the outcome open. It returns
//
//   - nil if they were applied;
//   - an error that matches [ErrUnknown], and the store's last error, if it
//     cannot tell. [Resume] takes it from there;
//   - any other error if they were not applied and never will be: a
//     [*storage.ConflictError], [storage.ErrInvalid], or the error of a context
//     that had ended before the call.
func Do(ctx context.Context, store storage.Store, writes ...storage.Write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := store.Commit(ctx, writes...)
	if err == nil || errors.Is(err, storage.ErrConflict) || errors.Is(err, storage.ErrInvalid) {
		return err
	}
	return insist(ctx, store, writes, err)
}

// Resume is [Do] for writes whose outcome was unknown before. Do itself would
// take a conflict with their own earlier attempt for a failure.
func Resume(ctx context.Context, store storage.Store, writes ...storage.Write) error {
	settled, err := resend(ctx, store, writes)
	if settled {
		return err
	}
	return insist(ctx, store, writes, err)
}

func insist(ctx context.Context, store storage.Store, writes []storage.Write, err error) error {
	for _, pause := range pauses {
		select {
		case <-ctx.Done():
			if !errors.Is(err, ctx.Err()) {
				err = fmt.Errorf("%w (%w)", err, ctx.Err())
			}
			return fmt.Errorf("%w: %w", ErrUnknown, err)
		case <-time.After(pause):
		}
		var settled bool
		if settled, err = resend(ctx, store, writes); settled {
			return err
		}
	}
	return fmt.Errorf("%w: %w", ErrUnknown, err)
}

// resend makes one more attempt. It is settled unless the store failed again.
func resend(ctx context.Context, store storage.Store, writes []storage.Write) (settled bool, err error) {
	conflict := store.Commit(ctx, writes...)
	if !errors.Is(conflict, storage.ErrConflict) {
		return conflict == nil, conflict
	}
	if !slices.ContainsFunc(writes, changes) {
		return true, conflict
	}
	keys := make([]string, len(writes))
	for i, w := range writes {
		keys[i] = w.Key
	}
	records, err := store.List(ctx, storage.Query{Keys: keys})
	if err != nil {
		return false, err
	}
	return true, judge(writes, records, conflict)
}

// judge tells from one snapshot of a commit's records what became of it. It
// rests on versions never coming back. Absence does come back, so it proves
// nothing: a commit that conflicts with a lock can still land once that is gone.
func judge(writes []storage.Write, records []storage.Record, conflict error) error {
	versions := make(map[string]storage.Version, len(records))
	for _, r := range records {
		versions[r.Key] = r.Version
	}
	var unapplied, impossible bool
	for _, w := range writes {
		switch found := versions[w.Key]; {
		case w.Action == storage.Put && found == w.Version:
			return nil
		case w.Expect == 0:
		case found != w.Expect:
			impossible = true
		case changes(w):
			unapplied = true
		}
	}
	if unapplied && impossible {
		return conflict
	}
	return ErrOvertaken
}

func changes(w storage.Write) bool {
	return w.Action == storage.Put || w.Action == storage.Delete && w.Expect != 0
}
