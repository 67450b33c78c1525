package postgres

import (
	"bytes"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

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
	var batch pgconn.Batch
	batch.ExecParams(s.selectRecords()+"key = $1", [][]byte{[]byte(key)}, nil, allBinary, allBinary)
	records, err := s.records(ctx, &batch)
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
	query := s.selectRecords()
	var args [][]byte
	add := func(format string, arg []byte) {
		args = append(args, arg)
		query += fmt.Sprintf(format, len(args))
	}
	if q.Keys == nil {
		from, to := keyrange.Of(q)
		add("key >= $%d", []byte(from))
		add(" AND key < $%d", []byte(to))
	} else {
		add("key = ANY ($%d)", textArray(keyrange.Keys(q)))
	}
	if len(q.Tags) > 0 {
		add(" AND tag = ANY ($%d)", textArray(q.Tags))
	}
	query += " ORDER BY key"
	if q.Reverse {
		query += " DESC"
	}
	if q.Limit > 0 {
		add(" LIMIT $%d", encodeBigint(q.Limit))
	}
	if q.Offset > 0 {
		add(" OFFSET $%d", encodeBigint(q.Offset))
	}
	var batch pgconn.Batch
	batch.ExecParams(walkIndex, nil, nil, nil, nil)
	batch.ExecParams(query, args, nil, allBinary, allBinary)
	return s.records(ctx, &batch)
}

func (s *Store) selectRecords() string {
	return "SELECT key, version, tag, value FROM " + s.names.table + " WHERE "
}

// records returns the rows of a batch's selectRecords.
func (s *Store) records(ctx context.Context, batch *pgconn.Batch) ([]storage.Record, error) {
	var records []storage.Record
	err := s.withConn(ctx, func(conn *pgconn.PgConn) error {
		results := conn.ExecBatch(ctx, batch)
		tag := "" // neighbours mostly share one
		for results.NextResult() {
			for rows := results.ResultReader(); rows.NextRow(); {
				row := rows.Values()
				if len(row) != 4 { // the answer to walkIndex
					continue
				}
				if tag != string(row[2]) {
					tag = string(row[2])
				}
				records = append(records, storage.Record{
					Key: string(row[0]), Version: storage.Version(decodeBigint(row[1])), Tag: tag, Value: bytes.Clone(row[3]),
				})
			}
		}
		return results.Close()
	})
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
	var result *pgconn.Result
	err := s.withConn(ctx, func(conn *pgconn.PgConn) error {
		result = conn.ExecParams(ctx, "SELECT tag, count(*) FROM "+s.names.table+" WHERE key >= $1 AND key < $2 GROUP BY tag",
			[][]byte{[]byte(from), []byte(to)}, nil, allBinary, allBinary).Read()
		return result.Err
	})
	if err != nil {
		return nil, err
	}
	counts := make(map[string]int, len(result.Rows))
	for _, row := range result.Rows {
		counts[string(row[0])] = int(decodeBigint(row[1]))
	}
	return counts, nil
}
