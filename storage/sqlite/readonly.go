package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/drydock/drydock/storage"
)

var errReadOnly = fmt.Errorf("%w: this user may only read the file or its folder: %w", storage.ErrInvalid, fs.ErrPermission)

// mayOnlyRead reports whether this user cannot write to a file that exists.
// It reads nothing, so SQLite makes no files beside it.
func mayOnlyRead(ctx context.Context, file string) bool {
	connector, err := modernc.NewConnector(dsn(file, "rw"))
	if err != nil {
		return false
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return false
	}
	defer conn.Close()
	readOnly, err := conn.(interface{ IsReadOnly(string) (bool, error) }).IsReadOnly("main")
	return err == nil && readOnly
}

// mayNotCreateLog reports whether err says that the file's folder is read-only.
func mayNotCreateLog(err error) bool {
	e, ok := errors.AsType[*modernc.Error](err)
	return ok && e.Code() == sqlite3.SQLITE_READONLY_DIRECTORY
}

// openReadOnly returns a store whose commits fail.
func openReadOnly(ctx context.Context, path, file string) (*Store, error) {
	if err := checkPath(file, Options{MustExist: true}); err != nil {
		return nil, err
	}
	// The log lies beside the file itself, not beside a link to it.
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return nil, err
	}
	readers := &readOnlyFile{name: file}
	err = readers.use(ctx, func(db *sql.DB) error {
		empty, err := checkFormat(db.QueryRowContext(ctx, selectFormat))
		if empty {
			return errEmpty
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Store{path: path, readers: readers}, nil
}

// readOnlyFile reads a store for a user who may not write to it.
//
// SQLite's readers need the -wal and -shm files, which are there only while
// some process has the store open. This user must not make them: the owner could
// not write to them. Without them the file is read with no locks, and read again
// if a writer came meanwhile.
type readOnlyFile struct {
	name   string
	closed atomic.Bool
}

func (f *readOnlyFile) query(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	return f.use(ctx, func(db *sql.DB) error {
		rows, err := db.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		return cmp.Or(scan(rows), rows.Err())
	})
}

func (f *readOnlyFile) Close() error {
	f.closed.Store(true)
	return nil
}

// use calls read with a new connection, until no writer has come or gone during the call.
func (f *readOnlyFile) use(ctx context.Context, read func(*sql.DB) error) error {
	if f.closed.Load() {
		return sql.ErrConnDone
	}
	for ctx.Err() == nil {
		before := f.state()
		name := dsn(f.name, "ro", waitForLocks)
		if !before.inUse {
			name += "&immutable=1"
		}
		db, err := sql.Open("sqlite", name)
		if err != nil {
			return err
		}
		err = errors.Join(read(db), db.Close())
		underLocks := before.inUse && err == nil
		if underLocks || f.state() == before {
			return err
		}
	}
	return ctx.Err()
}

// fileState changes when a writer opens, changes or closes a store.
type fileState struct {
	inUse    bool
	modified int64
}

func (f *readOnlyFile) state() (state fileState) {
	// A new log stays empty until the -shm file, without which it cannot be read, is there.
	if log, err := os.Stat(f.name + "-wal"); err == nil {
		state.inUse = log.Size() > 0
	}
	if info, err := os.Stat(f.name); err == nil {
		state.modified = info.ModTime().UnixNano()
	}
	return state
}
