package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"

	modernc "modernc.org/sqlite"

	"github.com/drydock/drydock/storage"
)

// statement is the SQL of one of the writer's statements.
type statement string

const (
	begin         statement = "BEGIN IMMEDIATE"
	commit        statement = "COMMIT"
	rollback      statement = "ROLLBACK"
	insertRecord  statement = "INSERT OR IGNORE INTO records (version, tag, value, key) VALUES (?, ?, ?, ?)"
	updateRecord  statement = "UPDATE records SET version = ?, tag = ?, value = ? WHERE key = ? AND version = ?"
	deleteRecord  statement = "DELETE FROM records WHERE key = ? AND version = ?"
	selectVersion statement = "SELECT version FROM records WHERE key = ?"
)

// writer is the one connection that writes, so commits of one process queue in
// Go and its page cache stays warm. It calls the driver directly: a commit is
// hundreds of tiny statements, and database/sql has a cost for each.
type writer struct {
	conn       driver.Conn
	statements map[statement]driver.Stmt
	// bound are the arguments of the next statement.
	bound []driver.NamedValue
}

func openWriter(ctx context.Context, file string) (*writer, error) {
	connector, err := modernc.NewConnector(dsn(file, "rw", append([]string{
		"journal_mode(WAL)",
		"cache_size(-4096)",            // KiB; a commit that splits a page looks at every page in the cache
		"temp_store(MEMORY)",           // for the journal of a batch of updates
		"wal_autocheckpoint(4000)",     // pages; one that several commits change is then copied once
		"journal_size_limit(67108864)", // give back what a large commit took
	}, durable...)...))
	if err != nil {
		return nil, err
	}
	w := &writer{statements: map[statement]driver.Stmt{}}
	if w.conn, err = connector.Connect(ctx); err != nil {
		return nil, err
	}
	all := []statement{begin, commit, rollback, insertRecord, updateRecord, deleteRecord, selectVersion, selectLowestRowid}
	for _, b := range slices.Concat(insertBatches, updateBatches) {
		all = append(all, b.statement)
	}
	for _, s := range all {
		prepared, err := w.conn.Prepare(string(s))
		if err != nil {
			return nil, errors.Join(err, w.close())
		}
		w.statements[s] = prepared
	}
	return w, nil
}

func (w *writer) close() (err error) {
	for _, stmt := range w.statements {
		err = errors.Join(err, stmt.Close())
	}
	return errors.Join(err, w.conn.Close())
}

func (w *writer) commit(ctx context.Context, writes []storage.Write) error {
	all := make([]*storage.Write, len(writes))
	for i := range writes {
		all[i] = &writes[i]
	}
	err := w.transact(ctx, func() error { return w.applyInBatches(ctx, all) })
	if errors.Is(err, errInBatch) {
		return w.transact(ctx, func() error { return w.applyEach(ctx, all) })
	}
	return err
}

func (w *writer) transact(ctx context.Context, apply func() error) error {
	err := whileBusy(ctx, func() error { _, err := w.exec(begin); return err })
	if err != nil {
		return err
	}
	if err = apply(); err == nil {
		_, err = w.exec(commit)
	}
	if err != nil {
		// This fails where SQLite has rolled back by itself, as on a full disk.
		_, _ = w.exec(rollback)
	}
	return err
}

func (w *writer) applyEach(ctx context.Context, writes []*storage.Write) error {
	for _, write := range writes {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch expected, err := w.apply(write); {
		case err != nil:
			return err
		case !expected:
			return &storage.ConflictError{Key: write.Key}
		}
	}
	return nil
}

// apply does one write if its record is as expected, and reports whether it was.
func (w *writer) apply(write *storage.Write) (expected bool, err error) {
	var changed int64
	switch {
	case write.Action == storage.Put && write.Expect == 0:
		changed, err = w.exec(insertRecord, int64(write.Version), write.Tag, blob(write.Value), write.Key)
	case write.Action == storage.Put:
		changed, err = w.exec(updateRecord, int64(write.Version), write.Tag, blob(write.Value), write.Key, int64(write.Expect))
	case write.Action == storage.Delete && write.Expect != 0:
		changed, err = w.exec(deleteRecord, write.Key, int64(write.Expect))
	default:
		version, err := w.integer(selectVersion, write.Key)
		return storage.Version(version) == write.Expect, err
	}
	return changed == 1, err
}

// blob keeps the driver from making NULL of a nil value.
func blob(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

// exec runs a statement and returns how many rows it changed. It passes no
// context, as the driver starts a goroutine for each statement that has one,
// and may then report a cancellation for a statement that took effect.
func (w *writer) exec(s statement, args ...driver.Value) (int64, error) {
	w.bind(args...)
	defer w.unbind()
	result, err := w.statements[s].(driver.StmtExecContext).ExecContext(context.Background(), w.bound)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// integer runs a query for one integer, and returns zero if there is none.
func (w *writer) integer(s statement, args ...driver.Value) (int64, error) {
	w.bind(args...)
	defer w.unbind()
	rows, err := w.statements[s].(driver.StmtQueryContext).QueryContext(context.Background(), w.bound)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	row := []driver.Value{int64(0)}
	if err := rows.Next(row); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	n, _ := row[0].(int64) // the table is STRICT, so anything else is NULL
	return n, nil
}

// bind adds arguments for the next statement.
func (w *writer) bind(args ...driver.Value) {
	for _, arg := range args {
		w.bound = append(w.bound, driver.NamedValue{Ordinal: len(w.bound) + 1, Value: arg})
	}
}

func (w *writer) unbind() {
	clear(w.bound)
	w.bound = w.bound[:0]
}
