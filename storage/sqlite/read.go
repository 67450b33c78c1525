package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/internal/keyrange"
)

// maxReaders lets short reads pass a few long listings.
const maxReaders = 8

func openReaders(file string) (*sql.DB, error) {
	// In WAL mode a reader waits only while another process recovers or closes.
	db, err := sql.Open("sqlite", dsn(file, "rw", "query_only(ON)", fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds())))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxReaders)
	db.SetMaxIdleConns(maxReaders)
	return db, nil
}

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
	counts := map[string]int{}
	var (
		tag string
		n   int
	)
	err := s.query(ctx, "SELECT tag, count(*) FROM records WHERE key >= ? AND key < ? GROUP BY tag",
		[]any{from, to}, []any{&tag, &n}, func() { counts[tag] = n })
	if err != nil {
		return nil, err
	}
	return counts, nil
}

func (s *Store) records(ctx context.Context, query string, args ...any) ([]storage.Record, error) {
	var (
		records []storage.Record
		r       storage.Record
	)
	err := s.query(ctx, query, args, []any{&r.Key, (*int64)(&r.Version), &r.Tag, &r.Value}, func() { records = append(records, r) })
	if err != nil {
		return nil, err
	}
	return records, nil
}

// query scans each row into columns and then calls row. It is one statement,
// and so one snapshot.
func (s *Store) query(ctx context.Context, query string, args, columns []any, row func()) error {
	stmt, err := s.prepared(ctx, query)
	if err != nil {
		return s.describe(err)
	}
	rows, err := stmt.QueryContext(ctx, args...)
	if err != nil {
		return s.describe(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return s.describe(err)
		}
		row()
	}
	return s.describe(rows.Err())
}

func (s *Store) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := s.queries.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.readers.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if first, raced := s.queries.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}
