// Package storagetest checks that a [storage.Store] keeps its contract.
//
// Call [Run] from a test of the store's package, against the real database and
// under the race detector:
//
//	func TestStore(t *testing.T) {
//		storagetest.Run(t, func(t *testing.T) storage.Store { return openEmpty(t) })
//	}
//
// The suite cannot see whether a commit outlives a crash. Test that apart.
package storagetest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Run checks a store in subtests that run one after the other. Each calls open
// once for an empty store that nothing else uses; open arranges with t.Cleanup
// for it to be closed.
//
// The subtest Limits writes 64 MiB, and is skipped by go test -short.
func Run(t *testing.T, open func(t *testing.T) storage.Store) {
	t.Helper()
	for _, test := range []struct {
		name string
		run  func(subject)
	}{
		{"Empty", testEmpty},
		{"Expectations", testExpectations},
		{"Atomicity", testAtomicity},
		{"ManyUpdates", testManyUpdates},
		{"Resending", testResending},
		{"Exactness", testExactness},
		{"Order", testOrder},
		{"Queries", testQueries},
		{"Arguments", testArguments},
		{"Invalid", testInvalid},
		{"Limits", testLimits},
		{"Cancellation", testCancellation},
		{"OneCreator", testOneCreator},
		{"Snapshots", testSnapshots},
		{"WriteSkew", testWriteSkew},
		{"WriteSkewOnAbsence", testWriteSkewOnAbsence},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(subject{t, open(t)}) })
	}
}

// subject is a store under test. Its methods end the test if the store fails, so
// only the test's own goroutine may call them.
type subject struct {
	*testing.T
	store storage.Store
}

func (s subject) commit(writes ...storage.Write) {
	s.Helper()
	if err := s.store.Commit(s.Context(), writes...); err != nil {
		s.Fatalf("Commit: %v", err)
	}
}

// wantConflict commits the writes and wants a conflict on one of the keys.
func (s subject) wantConflict(writes []storage.Write, keys ...string) {
	s.Helper()
	err := s.store.Commit(s.Context(), writes...)
	conflict, ok := errors.AsType[*storage.ConflictError](err)
	if !ok || !slices.Contains(keys, conflict.Key) {
		s.Fatalf("Commit returned %v, want a *ConflictError on one of %q", err, keys)
	}
}

func (s subject) list(q storage.Query) []storage.Record {
	s.Helper()
	records, err := s.store.List(s.Context(), q)
	if err != nil {
		s.Fatalf("List(%s): %v", describe(q), err)
	}
	return records
}

// wantList wants q to list the records that the puts made, in their order.
func (s subject) wantList(q storage.Query, puts ...storage.Write) {
	s.Helper()
	records := s.list(q)
	for i := range min(len(records), len(puts)) {
		if !madeBy(records[i], puts[i]) {
			s.Fatalf("List(%s)[%d] is %s, want %s", describe(q), i, show(records[i]), show(recordOf(puts[i])))
		}
	}
	if len(records) != len(puts) {
		s.Fatalf("List(%s) has %d records, want %d", describe(q), len(records), len(puts))
	}
}

// wantOnly wants the store to hold just what the puts made.
func (s subject) wantOnly(puts ...storage.Write) {
	s.Helper()
	s.wantList(storage.Query{}, slices.SortedFunc(slices.Values(puts), byKey)...)
}

func (s subject) wantGet(put storage.Write) {
	s.Helper()
	if r, err := s.store.Get(s.Context(), put.Key); err != nil || !madeBy(r, put) {
		s.Fatalf("Get returned %s and %v, want %s", show(r), err, show(recordOf(put)))
	}
}

func (s subject) wantAbsent(key string) {
	s.Helper()
	if r, err := s.store.Get(s.Context(), key); !errors.Is(err, storage.ErrNotFound) {
		s.Fatalf("Get(%q) returned %s and %v, want ErrNotFound", key, show(r), err)
	}
}

func put(key string, expect storage.Version, tag, value string) storage.Write {
	return storage.Write{Action: storage.Put, Key: key, Expect: expect, Version: record.NewVersion(), Tag: tag, Value: []byte(value)}
}

func create(key string) storage.Write { return put(key, 0, "new", "first") }

func check(key string, expect storage.Version) storage.Write {
	return storage.Write{Action: storage.Check, Key: key, Expect: expect}
}

func remove(key string, expect storage.Version) storage.Write {
	return storage.Write{Action: storage.Delete, Key: key, Expect: expect}
}

func byKey(a, b storage.Write) int { return strings.Compare(a.Key, b.Key) }

func recordOf(put storage.Write) storage.Record {
	return storage.Record{Key: put.Key, Version: put.Version, Tag: put.Tag, Value: put.Value}
}

func madeBy(r storage.Record, put storage.Write) bool {
	return r.Key == put.Key && r.Version == put.Version && r.Tag == put.Tag && bytes.Equal(r.Value, put.Value)
}

func show(r storage.Record) string {
	return fmt.Sprintf("{%.60q version %d, tag %q, %d bytes %.40q}", r.Key, r.Version, r.Tag, len(r.Value), r.Value)
}

func describe(q storage.Query) string { return fmt.Sprintf("%.400s", fmt.Sprintf("%#v", q)) }
