package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drydock/drydock/storage"
)

// ErrUnknown means that a commit may have been applied, or may yet be. An error
// that matches it never matches [storage.ErrConflict].
var ErrUnknown = errors.New("the outcome of a commit is unknown")

// ErrOvertaken is the [ErrUnknown] of a store that works: the commit now
// conflicts, but the records do not tell whether an earlier attempt was applied
// or will be. Sending it again will not settle that. The caller reads the
// present state and goes on from there.
var ErrOvertaken = fmt.Errorf("%w: another writer has changed its records", ErrUnknown)

// Conflicted reports whether a commit met another writer's, so that the way on
// is to read again and decide again.
func Conflicted(err error) bool {
	return errors.Is(err, storage.ErrConflict) || errors.Is(err, ErrOvertaken)
}

// A Commit is a set of writes on its way to the store. A store may apply a
// commit and still return an error, so a Commit remembers whether it is in doubt.
type Commit struct {
	writes  []storage.Write
	invalid error
	inDoubt bool
}

// Send makes one attempt, and may be repeated. It returns
//
//   - nil if this attempt or an earlier one was applied;
//   - a conflict or [storage.ErrInvalid] if none was and none will be;
//   - [ErrOvertaken] if the records cannot tell;
//   - any other error if the store failed, which leaves the commit in doubt.
func (c *Commit) Send(ctx context.Context, store storage.Store) error {
	if c.invalid != nil {
		return c.invalid
	}
	err := store.Commit(ctx, c.writes...)
	if !settled(err) {
		c.inDoubt = true
	}
	if !c.inDoubt || !errors.Is(err, storage.ErrConflict) || !slices.ContainsFunc(c.writes, changes) {
		return err
	}
	// It may have conflicted with its own earlier attempt.
	outcome, readErr := c.trace(ctx, store)
	switch {
	case readErr != nil:
		return readErr
	case outcome == ruledOut:
		return err
	case outcome == open:
		return ErrOvertaken
	case c.landedBefore(err):
		return nil
	}
	return Confirm(ctx, store)
}

// Landed reads, without sending again, whether an earlier attempt is known to have been applied.
func (c *Commit) Landed(ctx context.Context, store storage.Store) (bool, error) {
	outcome, err := c.trace(ctx, store)
	return outcome == applied, err
}

// landedBefore reports whether an applied commit must have landed before it was
// refused, so that the refusal has confirmed it. It must if the refusal was for a
// version, which never comes back.
func (c *Commit) landedBefore(refusal error) bool {
	conflict, ok := errors.AsType[*storage.ConflictError](refusal)
	return ok && slices.ContainsFunc(c.writes, func(w storage.Write) bool { return w.Key == conflict.Key && w.Expect != 0 })
}

// settled reports whether sending a commit again would tell nothing new.
func settled(err error) bool {
	return err == nil || Conflicted(err) || errors.Is(err, storage.ErrInvalid)
}

// outcome is what the records say of a commit in doubt.
type outcome int

const (
	open     outcome = iota // it may have been applied, or may yet be
	applied                 // one of its versions is there
	ruledOut                // it was not applied, and never can be
)

// trace rests on versions never coming back. Absence does come back, so it
// proves nothing: a commit that met a lock can still land once that is gone.
func (c *Commit) trace(ctx context.Context, store storage.Store) (outcome, error) {
	keys := make([]string, len(c.writes))
	for i, w := range c.writes {
		keys[i] = w.Key
	}
	records, err := store.List(ctx, storage.Query{Keys: keys}) // One snapshot, however many they are.
	if err != nil {
		return open, err
	}
	versions := make(map[string]storage.Version, len(records))
	for _, r := range records {
		versions[r.Key] = r.Version
	}
	var unapplied, impossible bool
	for _, w := range c.writes {
		found := versions[w.Key]
		switch {
		case w.Action == storage.Put && found == w.Version:
			return applied, nil
		case w.Expect == 0:
		case found != w.Expect:
			impossible = true
		case changes(w):
			unapplied = true
		}
	}
	if unapplied && impossible {
		return ruledOut, nil
	}
	return open, nil
}

func changes(w storage.Write) bool {
	return w.Action == storage.Put || w.Action == storage.Delete && w.Expect != 0
}

// confirmKey names no record. Checking that is a commit which changes nothing.
const confirmKey = "confirm"

// Confirm makes all that has been read as durable as a commit. A replicated
// store may show a write that its standby does not have yet, but answers a
// commit only once the standby has all that came before. So call it before
// reporting success on the strength of reads alone.
//
// A standby that was promoted in between answers too, and may lack what was read.
// So Confirm then reads the given records again, and returns a conflict if one has another version.
func Confirm(ctx context.Context, store storage.Store, read ...storage.Record) error {
	err := store.Commit(ctx, storage.Write{Action: storage.Check, Key: confirmKey})
	if err != nil && !errors.Is(err, storage.ErrConflict) { // A conflict is an answer too.
		return err
	}
	keys := make([]string, len(read))
	for i, r := range read {
		keys[i] = r.Key
	}
	found, err := Fetch(ctx, store, keys...)
	if err != nil {
		return err
	}
	for _, r := range read {
		if found[r.Key].Version != r.Version {
			return &storage.ConflictError{Key: r.Key}
		}
	}
	return nil
}
