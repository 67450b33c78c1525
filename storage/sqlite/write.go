package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	modernc "modernc.org/sqlite"

	"github.com/drydock/drydock/storage"
)

// statement is one of the writer's prepared statements.
type statement int

const (
	begin statement = iota
	commit
	rollback
	insertRecord
	updateRecord
	deleteRecord
	selectVersion
	statementCount
)

var statementSQL = [statementCount]string{
	begin:         "BEGIN IMMEDIATE",
	commit:        "COMMIT",
	rollback:      "ROLLBACK",
	insertRecord:  "INSERT OR IGNORE INTO records (version, tag, value, key) VALUES (?, ?, ?, ?)",
	updateRecord:  "UPDATE records SET version = ?, tag = ?, value = ? WHERE key = ? AND version = ?",
	deleteRecord:  "DELETE FROM records WHERE key = ? AND version = ?",
	selectVersion: "SELECT version FROM records WHERE key = ?",
}

// writer is the one connection that writes, so commits of one process queue in
// Go and its page cache stays warm. It calls the driver directly: a commit is
// hundreds of tiny statements, and database/sql has a cost for each.
type writer struct {
	conn       driver.Conn
	statements [statementCount]driver.Stmt
	args       []driver.NamedValue
}

func openWriter(ctx context.Context, file string) (*writer, error) {
	connector, err := modernc.NewConnector(dsn(file, "rw", append([]string{
		"journal_mode(WAL)",
		"cache_size(-16384)",           // KiB
		"journal_size_limit(67108864)", // give back what a large commit took
	}, durable...)...))
	if err != nil {
		return nil, err
	}
	w := &writer{}
	if w.conn, err = connector.Connect(ctx); err != nil {
		return nil, err
	}
	for i, query := range statementSQL {
		if w.statements[i], err = w.conn.Prepare(query); err != nil {
			return nil, errors.Join(err, w.close())
		}
	}
	return w, nil
}

func (w *writer) close() (err error) {
	for _, stmt := range w.statements {
		if stmt != nil {
			err = errors.Join(err, stmt.Close())
		}
	}
	return errors.Join(err, w.conn.Close())
}

func (w *writer) commit(ctx context.Context, writes []storage.Write) (err error) {
	if err := whileBusy(ctx, func() error { _, err := w.exec(begin); return err }); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			// This fails where SQLite has rolled back by itself, as on a full disk.
			_, _ = w.exec(rollback)
		}
	}()
	for i := range writes {
		if err := ctx.Err(); err != nil {
			return err
		}
		expected, err := w.apply(&writes[i])
		if err != nil {
			return err
		}
		if !expected {
			return &storage.ConflictError{Key: writes[i].Key}
		}
	}
	_, err = w.exec(commit)
	return err
}

// apply does one write if its record is as expected, and reports whether it was.
func (w *writer) apply(write *storage.Write) (bool, error) {
	value := write.Value
	if value == nil { // the driver would make it NULL
		value = []byte{}
	}
	switch {
	case write.Action == storage.Put && write.Expect == 0:
		return w.exec(insertRecord, int64(write.Version), write.Tag, value, write.Key)
	case write.Action == storage.Put:
		return w.exec(updateRecord, int64(write.Version), write.Tag, value, write.Key, int64(write.Expect))
	case write.Action == storage.Delete && write.Expect != 0:
		return w.exec(deleteRecord, write.Key, int64(write.Expect))
	default:
		version, err := w.version(write.Key)
		return version == write.Expect, err
	}
}

// exec runs a statement and reports whether it changed a row. It passes no
// context, as the driver starts a goroutine for each statement that has one,
// and may then report a cancellation for a statement that took effect.
func (w *writer) exec(s statement, args ...driver.Value) (bool, error) {
	result, err := w.statements[s].(driver.StmtExecContext).ExecContext(context.Background(), w.bind(args...))
	clear(w.args)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

func (w *writer) version(key string) (storage.Version, error) {
	rows, err := w.statements[selectVersion].(driver.StmtQueryContext).QueryContext(context.Background(), w.bind(key))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	row := []driver.Value{int64(0)}
	if err := rows.Next(row); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	version, _ := row[0].(int64) // the table is STRICT
	return storage.Version(version), nil
}

func (w *writer) bind(args ...driver.Value) []driver.NamedValue {
	w.args = w.args[:0]
	for i, arg := range args {
		w.args = append(w.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return w.args
}
