package orchestration

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"github.com/drydock/drydock/internal/commit"
	"github.com/drydock/drydock/storage"
)

// format is the version of everything that this package stores.
const format = 1

// pageSize is how many records one read asks for.
const pageSize = 2000

// stamp begins every stored value.
type stamp struct {
	Format int `json:"format"`
}

func (s *stamp) stamped() *stamp { return s }

type storable interface{ stamped() *stamp }

func decode(r storage.Record, into storable) error {
	err := json.Unmarshal(r.Value, into)
	if err != nil {
		// A newer format may not fit our types, and is the better explanation.
		_ = json.Unmarshal(r.Value, into.stamped())
	}
	switch found := into.stamped().Format; {
	case found > format:
		return errorf(ErrUnreadable, "record %q has format %d, and this version of drydock reads only format %d: upgrade it",
			r.Key, found, format)
	case err != nil:
		return damaged(r.Key, err)
	case found < 1:
		return damaged(r.Key, errors.New("it has no format version"))
	}
	return nil
}

// damaged does not wrap the cause, which may match ErrInvalid although no caller is at fault.
func damaged(key string, cause error) error {
	return errorf(ErrUnreadable, "record %q is damaged: %s", key, cause.Error())
}

// writeSet gathers the writes of one commit.
type writeSet struct {
	writes  []storage.Write
	size    int
	encoder encoder
	err     error // the first value that could not be encoded
}

// put returns the version that the record will have.
func (w *writeSet) put(key string, expect storage.Version, tag State, value storable) storage.Version {
	value.stamped().Format = format
	data, err := w.encoder.marshal(value)
	if err != nil && w.err == nil {
		w.err = errorf(ErrInvalid, "record %q cannot be stored: %w", key, err)
	}
	version := commit.NewVersion()
	w.writes = append(w.writes, storage.Write{
		Action: storage.Put, Key: key, Expect: expect, Version: version, Tag: string(tag), Value: data,
	})
	w.size += len(key) + len(data)
	return version
}

func (w *writeSet) delete(key string, expect storage.Version) {
	w.writes = append(w.writes, storage.Write{Action: storage.Delete, Key: key, Expect: expect})
}

func (w *writeSet) check(key string, expect storage.Version) {
	w.writes = append(w.writes, storage.Write{Action: storage.Check, Key: key, Expect: expect})
}

func (w *writeSet) commit(ctx context.Context, store storage.Store) error {
	if w.err != nil {
		return w.err
	}
	return commit.Do(ctx, store, w.writes...)
}

// overtaken reports whether a commit met another writer's, so that the way on
// is to read again and decide again.
func overtaken(err error) bool {
	return errors.Is(err, storage.ErrConflict) || errors.Is(err, commit.ErrOvertaken)
}

// fetch reads records by key. Up to a page of them come from one snapshot.
func fetch(ctx context.Context, store storage.Store, keys ...string) (map[string]storage.Record, error) {
	found := map[string]storage.Record{}
	for page := range slices.Chunk(keys, pageSize) {
		records, err := store.List(ctx, storage.Query{Keys: page})
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			found[r.Key] = r
		}
	}
	return found, nil
}

// scan reads all that a query selects, a page at a time. An error comes last.
func scan(ctx context.Context, store storage.Store, q storage.Query) iter.Seq2[storage.Record, error] {
	return func(yield func(storage.Record, error) bool) {
		q.Limit = pageSize
		for {
			records, err := store.List(ctx, q)
			if err != nil {
				yield(storage.Record{}, err)
				return
			}
			for _, r := range records {
				if !yield(r, nil) {
					return
				}
			}
			if len(records) < pageSize {
				return
			}
			q.After = records[len(records)-1].Key
		}
	}
}
