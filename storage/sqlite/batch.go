package sqlite

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/storage"
)

// A batch is a statement that does several puts.
type batch struct {
	statement statement
	puts      int
}

// These are largest first.
var (
	insertBatches = []batch{insertBatch(64), insertBatch(16), insertBatch(4)}
	updateBatches = []batch{updateBatch(64), updateBatch(16), updateBatch(4)}
)

func insertBatch(puts int) batch {
	return batch{insertRecord + statement(strings.Repeat(", (?, ?, ?, ?)", puts-1)), puts}
}

// updateBatch is an upsert, because an UPDATE of several rows goes through a
// temporary table and gains nothing. An upsert has only the table's columns, so
// the rowid carries the expected version, negated. A record that is missing is
// thus inserted with a negative rowid, which no other row has.
func updateBatch(puts int) batch {
	sql := "INSERT INTO records (version, tag, value, key, rowid) VALUES (?, ?, ?, ?, ?)" +
		strings.Repeat(", (?, ?, ?, ?, ?)", puts-1) + `
		ON CONFLICT (key) DO UPDATE SET version = excluded.version, tag = excluded.tag, value = excluded.value
			WHERE version = -excluded.rowid
		ON CONFLICT DO NOTHING`
	return batch{statement(sql), puts}
}

const selectLowestRowid statement = "SELECT min(rowid) FROM records"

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
	if err := w.updateInBatches(ctx, updates); err != nil {
		return err
	}
	// New records are not sorted: they lie in the file in the order that the caller chose.
	rest, err := w.runBatches(ctx, insertBatches, inserts)
	if err != nil {
		return err
	}
	return w.applyEach(ctx, rest)
}

func (w *writer) updateInBatches(ctx context.Context, updates []*storage.Write) error {
	// A batch then touches few pages.
	slices.SortFunc(updates, func(a, b *storage.Write) int { return strings.Compare(a.Key, b.Key) })
	rest, err := w.runBatches(ctx, updateBatches, updates)
	if err != nil {
		return err
	}
	if len(rest) < len(updates) {
		switch lowest, err := w.integer(selectLowestRowid); {
		case err != nil:
			return err
		case lowest < 0:
			return errInBatch
		}
	}
	return w.applyEach(ctx, rest)
}

// runBatches does as many of the puts as fill a batch, and returns the rest.
func (w *writer) runBatches(ctx context.Context, batches []batch, puts []*storage.Write) (rest []*storage.Write, err error) {
	for _, b := range batches {
		for ; len(puts) >= b.puts; puts = puts[b.puts:] {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			for _, put := range puts[:b.puts] {
				w.bind(int64(put.Version), put.Tag, blob(put.Value), put.Key)
				if put.Expect != 0 {
					w.bind(-int64(put.Expect))
				}
			}
			switch changed, err := w.exec(b.statement); {
			case err != nil:
				return nil, err
			case changed < int64(b.puts):
				return nil, errInBatch
			}
		}
	}
	return puts, nil
}
