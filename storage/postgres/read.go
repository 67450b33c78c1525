package postgres

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/internal/keyrange"
)

// walkIndex makes the next statement of its transaction read the index in
// order. A new orchestration's keys are not in the statistics, and a plan that
// takes them for few reads and sorts all of them for each page.
const walkIndex = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), set_config('jit', 'off', true)`

// Get implements [storage.Store].
func (s *Store) Get(ctx context.Context, key string) (storage.Record, error) {
	if err := (storage.Query{Keys: []string{key}}).Validate(); err != nil {
		return storage.Record{}, err
	}
	records, err := s.records(ctx, statement{s.selectRecords() + "key = $1", []argument{text(key)}})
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
	list := statement{sql: s.selectRecords()}
	add := func(format string, arg argument) {
		list.args = append(list.args, arg)
		list.sql += fmt.Sprintf(format, len(list.args))
	}
	if q.Keys == nil {
		from, to := keyrange.Of(q)
		add("key >= $%d", text(from))
		add(" AND key < $%d", text(to))
	} else {
		add("key = ANY ($%d)", texts(keyrange.Keys(q)))
	}
	if len(q.Tags) > 0 {
		add(" AND tag = ANY ($%d)", texts(q.Tags))
	}
	list.sql += " ORDER BY key"
	if q.Reverse {
		list.sql += " DESC"
	}
	if q.Limit > 0 {
		add(" LIMIT $%d", bigint(q.Limit))
	}
	if q.Offset > 0 {
		add(" OFFSET $%d", bigint(q.Offset))
	}
	return s.records(ctx, statement{sql: walkIndex}, list)
}

func (s *Store) selectRecords() string {
	return "SELECT key, version, tag, value FROM " + s.names.table + " WHERE "
}

// records returns the rows of the statement that begins with selectRecords.
func (s *Store) records(ctx context.Context, statements ...statement) ([]storage.Record, error) {
	var records []storage.Record
	tag := "" // neighbours mostly share one
	add := func(row [][]byte) {
		if len(row) != 4 { // the answer to walkIndex
			return
		}
		if tag != string(row[2]) {
			tag = string(row[2])
		}
		records = append(records, storage.Record{
			Key: string(row[0]), Version: storage.Version(decodeBigint(row[1])), Tag: tag, Value: bytes.Clone(row[3]),
		})
	}
	err := s.withConn(ctx, toRead, func(conn *pgx.Conn) error { return query(ctx, conn, add, statements...) })
	if err != nil {
		return nil, err
	}
	return records, nil
}

// Count implements [storage.Store].
func (s *Store) Count(ctx context.Context, prefix string) (map[string]int, error) {
	q := storage.Query{Prefix: prefix}
	if err := q.Validate(); err != nil {
		return nil, err
	}
	from, to := keyrange.Of(q)
	count := statement{
		"SELECT tag, count(*) FROM " + s.names.table + " WHERE key >= $1 AND key < $2 GROUP BY tag",
		[]argument{text(from), text(to)},
	}
	counts := map[string]int{}
	add := func(row [][]byte) { counts[string(row[0])] = int(decodeBigint(row[1])) }
	err := s.withConn(ctx, toRead, func(conn *pgx.Conn) error { return query(ctx, conn, add, count) })
	if err != nil {
		return nil, err
	}
	return counts, nil
}
