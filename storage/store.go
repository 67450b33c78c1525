// Package storage defines the [Store] in which drydock keeps its state.
//
// A store is an ordered map of versioned records with one way to change them:
// an atomic commit, in which each write names the version that it expects to
// find. It knows nothing about orchestrations. Leases, locks and events are
// built on top, once, so every store behaves alike.
//
// Most programs only open one of the stores in the packages memory, sqlite and
// postgres and hand it to the manager. To use another database, implement the
// four methods of [Store], refuse bad input with [Validate] and
// [Query.Validate], and test the result with package storagetest.
package storage

import "context"

// Store keeps versioned records. Its methods are safe for concurrent use, and
// each sees every commit that returned before it was called.
//
// A method whose context has already ended does nothing and returns an error
// that matches the context's. Arguments that break the contract are refused
// with an error that matches [ErrInvalid].
//
// A store may keep the Value that it is given and hand it out again, so callers
// must not change one after committing or reading it. A store never changes its
// arguments, and keeps no other part of them that a caller could change.
type Store interface {
	// Get returns the record with the key, or an error that matches
	// [ErrNotFound].
	Get(ctx context.Context, key string) (Record, error)

	// List returns the records that q selects, from one consistent snapshot.
	List(ctx context.Context, q Query) ([]Record, error)

	// Count returns how many records with the key prefix have each tag, from
	// one consistent snapshot. Tags that no such record has are left out.
	Count(ctx context.Context, prefix string) (map[string]int, error)

	// Commit applies all the writes or none. Commits are serializable, checks
	// included, and a nil error means that the writes are as durable as the
	// store can make them.
	//
	// A [*ConflictError] or [ErrInvalid] means that nothing was applied. After
	// any other error the commit may have been applied, or may yet be.
	//
	// Reads may show a commit that is not durable yet. A commit of at least one
	// write, if only a Check, then returns nil or a conflict only once all that
	// reads have shown before is durable too.
	Commit(ctx context.Context, writes ...Write) error
}

// Version identifies one state of a record. A stored version is positive; zero
// means that there is no record. Versions have no order, and the writer, who
// chooses them, never uses one twice.
type Version int64

// Record is what a store keeps under a key.
type Record struct {
	// Key is valid UTF-8 without NUL, and not empty. Keys are ordered bytewise.
	Key string
	// Version is the one that the last [Put] brought.
	Version Version
	// Tag is a short value to filter and count by, such as a state. It is valid
	// UTF-8 without NUL, and may be empty.
	Tag string
	// Value is any bytes, kept exactly. Nil and empty are the same value.
	Value []byte
}

// Query selects records by a prefix or by a set of keys. The zero Query selects
// all of them. Results come in key order.
type Query struct {
	// Prefix selects the records whose keys start with it.
	Prefix string
	// Keys, unless it is nil, selects the records with these keys, so an empty
	// Keys that is not nil selects nothing. Order and repeats do not matter, and
	// keys without a record are left out. It cannot be combined with Prefix.
	Keys []string
	// Tags, unless it is empty, keeps only the records with one of these tags.
	Tags []string
	// After, unless it is empty, keeps only the records that come after this key
	// in the order of the listing: greater keys, or with Reverse lesser ones.
	// No record need have the key.
	After string
	// Offset skips this many of the records that are left.
	Offset int
	// Limit is the most records to return. Zero means no limit.
	Limit int
	// Reverse lists from the greatest key down.
	Reverse bool
}

// Action is what a [Write] does once its expectation holds. The zero Action is
// invalid.
type Action uint8

const (
	// Put creates or replaces the record.
	Put Action = iota + 1
	// Delete removes the record, if there is one.
	Delete
	// Check changes nothing: it only makes the commit depend on the record.
	Check
)

// Write is one part of a commit. A commit names each key at most once.
type Write struct {
	// Action is what to do with the record.
	Action Action
	// Key names the record.
	Key string
	// Expect is the version that the record must have, or zero if there must be
	// no record. Otherwise the whole commit is a conflict.
	Expect Version

	// Version is the record's new version, for a Put only: positive, and never
	// used before.
	Version Version
	// Tag is the record's new tag, for a Put only.
	Tag string
	// Value is the record's new value, for a Put only.
	Value []byte
}
