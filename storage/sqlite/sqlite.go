// Package sqlite is a [storage.Store] in one file, for drydock on one machine.
// It needs no server and no cgo.
//
// A commit that has returned is on the disk. Several processes may use the file
// at once, on a local disk or a block volume but never on a network file
// system, where SQLite's locks and shared memory do not work.
//
// The records are the rows of the table records, which any SQLite client can
// read while the store is in use.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/drydock/drydock/storage"
)

// Options adjusts [Open]. The zero value suits most programs.
type Options struct {
	// MustExist makes Open fail with an error that matches [io/fs.ErrNotExist],
	// instead of creating a store, if the file is missing or empty. It keeps a
	// mistyped path from looking like a store with nothing in it.
	//
	// It also lets a user who may only read the file open it. Commits then fail
	// with an error that matches [io/fs.ErrPermission] and [storage.ErrInvalid].
	MustExist bool
}

// Store keeps records in a SQLite file. Make one with [Open].
type Store struct {
	path    string
	readers readers

	// turn holds the writer while nobody uses it, and is closed with the store.
	// Unlike a mutex, it lets a context end the wait. A read-only store has none.
	turn  chan *writer
	close sync.Once
}

var _ storage.Store = (*Store)(nil)

// Open opens the store in the file at path, and creates it if the file is
// missing or empty. The path is always a file's name, never a URI or ":memory:",
// and its folder must exist. A file that holds anything else, or a store in a
// newer format, is refused and left as it is.
//
// The context bounds only the opening.
func Open(ctx context.Context, path string, options Options) (*Store, error) {
	if path == "" {
		return nil, errors.New("open SQLite store: the path is empty")
	}
	s, err := open(ctx, path, options)
	if err != nil {
		return nil, fmt.Errorf("open SQLite store %q: %w", path, err)
	}
	return s, nil
}

func open(ctx context.Context, path string, options Options) (*Store, error) {
	// Connections are made on demand, perhaps after a change of directory.
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if options.MustExist && mayOnlyRead(ctx, file) {
		return openReadOnly(ctx, path, file)
	}
	err = whileBusy(ctx, func() error { return prepareFile(ctx, file, options) })
	if options.MustExist && mayNotCreateLog(err) {
		return openReadOnly(ctx, path, file)
	}
	if err != nil {
		return nil, err
	}
	s := &Store{path: path, turn: make(chan *writer, 1)}
	if s.readers, err = openReaders(file); err != nil {
		return nil, err
	}
	var w *writer
	if err := whileBusy(ctx, func() (err error) { w, err = openWriter(ctx, file); return err }); err != nil {
		return nil, errors.Join(err, s.readers.Close())
	}
	s.turn <- w
	return s, nil
}

// Close waits for a commit in progress and closes the file. Later calls of the
// other methods fail, and of Close do nothing.
func (s *Store) Close() (err error) {
	s.close.Do(func() {
		if s.turn == nil {
			err = s.readers.Close()
			return
		}
		w := <-s.turn
		close(s.turn)
		// The writer goes last, so that it folds the log into the file.
		err = s.describe(errors.Join(s.readers.Close(), w.close()))
	})
	return err
}

// Commit implements [storage.Store]. It waits up to 30 seconds for other
// processes' commits.
func (s *Store) Commit(ctx context.Context, writes ...storage.Write) error {
	if err := storage.Validate(writes...); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil || len(writes) == 0 {
		return err
	}
	if s.turn == nil {
		return s.describe(errReadOnly)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case w, open := <-s.turn:
		if !open {
			return s.describe(sql.ErrConnDone)
		}
		defer func() { s.turn <- w }()
		return s.describe(w.commit(ctx, writes))
	}
}

// describe says which file an error of the database is about.
func (s *Store) describe(err error) error {
	if err == nil || errors.Is(err, storage.ErrConflict) {
		return err
	}
	return fmt.Errorf("SQLite store %q: %w", s.path, err)
}
