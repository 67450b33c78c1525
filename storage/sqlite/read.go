package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/internal/keyrange"
)

const selectRecords = "SELECT r.key, r.version, r.tag, r.value FROM "

// Get implements [storage.Store].
func (s *Store) Get(ctx context.Context, key string) (storage.Record, error) {
	if err := (storage.Query{Keys: []string{key}}).Validate(); err != nil {
		return storage.Record{}, err
	}
	records, err := s.records(ctx, selectRecords+"records r WHERE r.key = ?", key)
	if err != nil {
		return storage.Record{}, err
	}
	if len(records) == 0 {
		return storage.Record{}, storage.ErrNotFound
	}
	return records[0], nil
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, q storage.Query) ([]storage.Record, error) {
	if err := q.Validate(); err != nil {
		return nil, err
	}
	var (
		query, order string
		args         []any
	)
	if q.Keys != nil {
		// CROSS JOIN keeps the keys as the outer loop, so nothing needs sorting.
		query, order = "json_each(?) k CROSS JOIN records r WHERE r.key = k.value", "k.rowid"
		args = []any{jsonArray(keyrange.Keys(q))}
	} else {
		from, to := keyrange.Of(q)
		query, order, args = "records r WHERE r.key >= ? AND r.key < ?", "r.key", []any{from, to}
		if q.Reverse {
			order += " DESC"
		}
	}
	if len(q.Tags) > 0 {
		query += " AND r.tag IN (SELECT value FROM json_each(?))"
		args = append(args, jsonArray(q.Tags))
	}
	if q.Limit == 0 {
		q.Limit = -1
	}
	// SQLite compiles a statement again for each bare parameter of a LIMIT.
	return s.records(ctx, selectRecords+query+" ORDER BY "+order+" LIMIT ? + 0 OFFSET ? + 0", append(args, q.Limit, q.Offset)...)
}

// jsonArray carries any number of strings in one parameter, so that one
// prepared statement serves every query of its shape.
func jsonArray(texts []string) string {
	array, _ := json.Marshal(texts) // strings always encode
	return string(array)
}

// Count implements [storage.Store].
func (s *Store) Count(ctx context.Context, prefix string) (map[string]int, error) {
	q := storage.Query{Prefix: prefix}
	if err := q.Validate(); err != nil {
		return nil, err
	}
	from, to := keyrange.Of(q)
	var counts map[string]int
	const query = "SELECT tag, count(*) FROM records WHERE key >= ? AND key < ? GROUP BY tag"
	err := s.readers.query(ctx, query, []any{from, to}, func(rows *sql.Rows) error {
		counts = map[string]int{}
		for rows.Next() {
			var tag string
			var n int
			if err := rows.Scan(&tag, &n); err != nil {
				return err
			}
			counts[tag] = n
		}
		return nil
	})
	if err != nil {
		return nil, s.describe(err)
	}
	return counts, nil
}

func (s *Store) records(ctx context.Context, query string, args ...any) ([]storage.Record, error) {
	var records []storage.Record
	err := s.readers.query(ctx, query, args, func(rows *sql.Rows) error {
		records = nil
		var r storage.Record
		columns := []any{&r.Key, (*int64)(&r.Version), &r.Tag, &r.Value}
		for rows.Next() {
			if err := rows.Scan(columns...); err != nil {
				return err
			}
			records = append(records, r)
		}
		return nil
	})
	if err != nil {
		return nil, s.describe(err)
	}
	return records, nil
}
