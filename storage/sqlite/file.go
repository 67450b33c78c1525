package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// applicationID, "dryd" in ASCII, marks a file as ours.
	applicationID = 0x64727964
	// format is the version of the schema, kept in the file's user_version.
	format = 1

	// The table has a rowid because without one values lie in the key's b-tree,
	// where a search reads the whole of every large value that it passes.
	schema = `CREATE TABLE records (
	key     TEXT    NOT NULL PRIMARY KEY,
	version INTEGER NOT NULL,
	tag     TEXT    NOT NULL,
	value   BLOB    NOT NULL
) STRICT`

	// busyTimeout is how long to wait for another process's lock.
	busyTimeout = 30 * time.Second
)

var errEmpty = fmt.Errorf("the file is empty, so the store's %w", fs.ErrNotExist)

// durable are the pragmas of a connection that writes. On macOS only fullfsync
// reaches the disk.
var durable = []string{"synchronous(FULL)", "fullfsync(ON)"}

// dsn names a file by its absolute path, whatever characters are in it. The
// mode is ro, rw, or rwc to create the file.
func dsn(file, mode string, pragmas ...string) string {
	path := filepath.ToSlash(file)
	if !strings.HasPrefix(path, "/") { // a Windows drive
		path = "/" + path
	}
	query := url.Values{"mode": {mode}, "_txlock": {"immediate"}, "_pragma": pragmas, "_error_rc": {"1"}}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// prepareFile makes sure that the file holds a store in our format. It writes
// only to a file with nothing in it.
func prepareFile(ctx context.Context, file string, options Options) (err error) {
	if err := checkPath(file, options); err != nil {
		return err
	}
	mode := "rwc"
	if options.MustExist {
		mode = "rw"
	}
	// Pages of this size split less often as values grow. Only a new file gets it.
	db, err := sql.Open("sqlite", dsn(file, mode, append([]string{"page_size(8192)"}, durable...)...))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	if empty, err := checkFormat(db.QueryRowContext(ctx, selectFormat)); err != nil || !empty {
		return err
	}
	if options.MustExist {
		return errEmpty
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	// Another process may have been first.
	if empty, err := checkFormat(tx.QueryRowContext(ctx, selectFormat)); err != nil || !empty {
		return err
	}
	create := fmt.Sprintf("%s; PRAGMA application_id = %d; PRAGMA user_version = %d", schema, applicationID, format)
	if _, err := tx.ExecContext(ctx, create); err != nil {
		return err
	}
	return tx.Commit()
}

// checkPath finds what SQLite would explain badly or not at all. It must not
// open the file: closing it again would drop the locks that this process holds.
func checkPath(file string, options Options) error {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && options.MustExist:
		return fs.ErrNotExist
	case errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(filepath.Dir(file))
		return err
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case info.Size() == 1: // SQLite takes such a file for empty, and overwrites it
		return errors.New("file is not a database")
	}
	return nil
}

const selectFormat = `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
FROM pragma_application_id, pragma_user_version`

// checkFormat reads the answer to selectFormat. It fails unless the database is
// empty or ours.
func checkFormat(row *sql.Row) (empty bool, err error) {
	var application, version, objects int
	switch err := row.Scan(&application, &version, &objects); {
	case err != nil:
		return false, err
	case application == 0 && version == 0 && objects == 0:
		return true, nil
	case application != applicationID:
		return false, errors.New("the file is another program's database; give drydock a file of its own")
	case version > format:
		return false, fmt.Errorf("the file has format %d, and this release reads up to %d; use a newer drydock", version, format)
	}
	return false, nil
}

// whileBusy calls try until it is not refused for another connection's lock.
// SQLite's own waiting backs off to ten tries a second, with which a busy
// process starves the others, and it is skipped when a file changes to WAL.
func whileBusy(ctx context.Context, try func() error) error {
	start := time.Now()
	for {
		err := try()
		if e, ok := errors.AsType[*modernc.Error](err); !ok || e.Code()&0xff != sqlite3.SQLITE_BUSY {
			return err
		}
		if time.Since(start) > busyTimeout {
			return fmt.Errorf("another process has held the file for %v: %w", busyTimeout, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for another process to release the file: %w", ctx.Err())
		case <-time.After(rand.N(2 * time.Millisecond)):
		}
	}
}
