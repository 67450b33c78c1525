// Package memory is a [storage.Store] that lives and ends with the process, for
// tests and scripts.
//
// It keeps the whole contract, so several managers can share one Store as
// replicas share a database. It starts no goroutine and needs no closing.
package memory

import (
	"context"
	"iter"
	"slices"
	"sync"
	"unique"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/internal/keyrange"
)

// Store keeps records in memory, in key order. Make one with [New].
type Store struct {
	mu      sync.RWMutex
	records index
	found   []*entry // scratch space for Commit
}

var _ storage.Store = (*Store)(nil)

// New returns an empty store.
func New() *Store { return &Store{} }

// Get implements [storage.Store].
func (s *Store) Get(ctx context.Context, key string) (storage.Record, error) {
	if err := admit(ctx, storage.Query{Keys: []string{key}}); err != nil {
		return storage.Record{}, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	e := s.records.get(key, new(position))
	if e == nil {
		return storage.Record{}, storage.ErrNotFound
	}
	return e.record(), nil
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, q storage.Query) ([]storage.Record, error) {
	if err := admit(ctx, q); err != nil {
		return nil, err
	}
	tags := make([]unique.Handle[string], len(q.Tags))
	for i, tag := range q.Tags {
		tags[i] = unique.Make(tag)
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	candidates := s.withPrefix
	if q.Keys != nil {
		candidates = s.withKeys
	}
	var records []storage.Record
	skip := q.Offset
	for e := range candidates(q) {
		if len(tags) > 0 && !slices.Contains(tags, e.tag) {
			continue
		}
		if skip > 0 {
			skip--
			continue
		}
		if records = append(records, e.record()); len(records) == q.Limit {
			break
		}
	}
	return records, nil
}

func (s *Store) withPrefix(q storage.Query) iter.Seq[*entry] {
	if q.Reverse {
		return s.records.descend(keyrange.Of(q))
	}
	return s.records.ascend(keyrange.Of(q))
}

func (s *Store) withKeys(q storage.Query) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		var at position
		for _, key := range keyrange.Keys(q) {
			if e := s.records.get(key, &at); e != nil && !yield(e) {
				return
			}
		}
	}
}

// Count implements [storage.Store].
func (s *Store) Count(ctx context.Context, prefix string) (map[string]int, error) {
	q := storage.Query{Prefix: prefix}
	if err := admit(ctx, q); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	counts := map[string]int{}
	// Neighbours mostly share a tag, so the map is touched once for each run.
	var tag unique.Handle[string]
	run := 0
	for e := range s.withPrefix(q) {
		if e.tag != tag && run > 0 {
			counts[tag.Value()] += run
			run = 0
		}
		tag = e.tag
		run++
	}
	if run > 0 {
		counts[tag.Value()] += run
	}
	return counts, nil
}

// Commit implements [storage.Store]. It never leaves the outcome open: after an
// error, nothing was applied.
func (s *Store) Commit(ctx context.Context, writes ...storage.Write) error {
	if err := storage.Validate(writes...); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found = slices.Grow(s.found[:0], len(writes))[:len(writes)]
	defer clear(s.found)

	// Writes of one kind tend to be neighbours, as operations are and locks are,
	// so each kind searches from where the last of its kind was.
	var replacing, inserting, deleting position
	for i := range writes {
		w, at := &writes[i], &replacing
		if w.Expect == 0 {
			at = &inserting
		} else if w.Action == storage.Delete {
			at = &deleting
		}
		e := s.records.get(w.Key, at)
		if e == nil && w.Expect != 0 || e != nil && e.version != w.Expect {
			return &storage.ConflictError{Key: w.Key}
		}
		s.found[i] = e
	}
	// Replacements go first, because inserts and deletes move the entries found.
	for i, e := range s.found {
		if e != nil && writes[i].Action == storage.Put {
			*e = newEntry(&writes[i])
		}
	}
	for i := range writes {
		switch w := &writes[i]; {
		case w.Action == storage.Put && w.Expect == 0:
			s.records.insert(newEntry(w), &inserting)
		case w.Action == storage.Delete && w.Expect != 0:
			s.records.delete(w.Key, &deleting)
		}
	}
	return nil
}

func admit(ctx context.Context, q storage.Query) error {
	if err := q.Validate(); err != nil {
		return err
	}
	return ctx.Err()
}
