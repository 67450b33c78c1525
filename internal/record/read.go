package record

import (
	"context"
	"iter"
	"slices"

	"github.com/drydock/drydock/storage"
)

// PageSize is how many records one read asks for.
const PageSize = 2000

// Found has the records that a read found, by key. Looking up a key that has no
// record gives the version zero, which is what a write then has to expect.
type Found map[string]storage.Record

// Of returns the record with a key, or one with only that key if there is none.
func (f Found) Of(key string) storage.Record {
	r := f[key]
	r.Key = key
	return r
}

// Fetch reads records by key. Up to [PageSize] of them come from one snapshot.
func Fetch(ctx context.Context, store storage.Store, keys ...string) (Found, error) {
	found := make(Found, min(len(keys), PageSize))
	for page := range slices.Chunk(keys, PageSize) {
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

// Scan reads all that a query selects, a page at a time. An error comes last.
func Scan(ctx context.Context, store storage.Store, q storage.Query) iter.Seq2[storage.Record, error] {
	return func(yield func(storage.Record, error) bool) {
		q.Limit = PageSize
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
			if len(records) < PageSize {
				return
			}
			q.After = records[len(records)-1].Key
		}
	}
}
