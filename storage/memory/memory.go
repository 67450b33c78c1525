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
	"strings"
	"sync"
	"unique"

	"github.com/drydock/drydock/storage"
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
	// No key has the byte 0xff, as UTF-8 does not, and none has NUL.
	from, to := q.Prefix, q.Prefix+"\xff"
	switch {
	case q.After == "":
	case q.Reverse:
		to = min(to, q.After)
	default:
		from = max(from, q.After+"\x00")
	}
	if q.Reverse {
		return s.records.descend(from, to)
	}
	return s.records.ascend(from, to)
}

func (s *Store) withKeys(q storage.Query) iter.Seq[*entry] {
	var (
		entries []*entry
		at      position
	)
	direction := 1
	if q.Reverse {
		direction = -1
	}
	for _, key := range q.Keys {
		if e := s.records.get(key, &at); e != nil && (q.After == "" || strings.Compare(key, q.After) == direction) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return direction * strings.Compare(a.key(), b.key()) })
	return slices.Values(slices.Compact(entries))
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

	var at position
	for i := range writes {
		w := &writes[i]
		e := s.records.get(w.Key, &at)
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
			s.records.insert(newEntry(w), &at)
		case w.Action == storage.Delete && w.Expect != 0:
			s.records.delete(w.Key, &at)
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
