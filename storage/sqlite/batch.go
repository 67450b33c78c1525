package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/storage"
)

// batchSize is how many puts go into one statement.
const batchSize = 16

var insertBatchSQL = insertSQL + strings.Repeat(", (?, ?, ?, ?)", batchSize-1)

// updateBatchSQL is an upsert, because an UPDATE of several rows goes through a
// temporary table and gains nothing. An upsert has only the table's columns, so
// the rowid carries the expected version, negated. A record that is missing is
// thus inserted with a negative rowid, which no other row has.
var updateBatchSQL = "INSERT INTO records (version, tag, value, key, rowid) VALUES (?, ?, ?, ?, ?)" +
	strings.Repeat(", (?, ?, ?, ?, ?)", batchSize-1) + `
	ON CONFLICT (key) DO UPDATE SET version = excluded.version, tag = excluded.tag, value = excluded.value
		WHERE version = -excluded.rowid
	ON CONFLICT DO NOTHING`

// errInBatch is a conflict on a record that a batch cannot name.
var errInBatch = errors.New("a record of a batch is not as expected")

// applyInBatches has the effect of applyEach, or returns errInBatch.
func (w *writer) applyInBatches(ctx context.Context, writes []*storage.Write) error {
	var inserts, updates, others []*storage.Write
	for _, write := range writes {
		switch {
		case write.Action != storage.Put:
			others = append(others, write)
		case write.Expect == 0:
			inserts = append(inserts, write)
		default:
			updates = append(updates, write)
		}
	}
	// Checks go first, so a commit that fails one has done little.
	if err := w.applyEach(ctx, others); err != nil {
		return err
	}
	if err := w.putInBatches(ctx, updateBatch, updates); err != nil {
		return err
	}
	if len(updates) >= batchSize {
		switch lowest, err := w.integer(selectLowestRowid); {
		case err != nil:
			return err
		case lowest < 0:
			return errInBatch
		}
	}
	return w.putInBatches(ctx, insertBatch, inserts)
}

// putInBatches runs insertBatch or updateBatch for each full batch, and applies the rest one by one.
func (w *writer) putInBatches(ctx context.Context, s statement, puts []*storage.Write) error {
	var args []driver.Value
	for batch := range slices.Chunk(puts, batchSize) {
		if len(batch) < batchSize {
			return w.applyEach(ctx, batch)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		args = args[:0]
		for _, put := range batch {
			args = append(args, int64(put.Version), put.Tag, blob(put.Value), put.Key)
			if s == updateBatch {
				args = append(args, -int64(put.Expect))
			}
		}
		switch changed, err := w.exec(s, args...); {
		case err != nil:
			return err
		case changed < batchSize:
			return errInBatch
		}
	}
	return nil
}
