package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/executor/update"
)

// tenant is one SQLite database of a tenant, its primary or a replica, as an [update.Workload].
// The last row of its table "runs" has its version, and says whether it is in service.
type tenant struct{ dir, id string }

func (t tenant) path(suffix string) string { return filepath.Join(t.dir, t.id+suffix+".db") }

func (t tenant) with(mode string, do func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", sqliteSource(t.path(""), mode))
	if err != nil {
		return err
	}
	defer db.Close()
	return do(db)
}

func (t tenant) exec(ctx context.Context, query string, args ...any) error {
	return t.with("rw", func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, query, args...)
		return err
	})
}

// create makes a database at version 1. It leaves one that exists as it is.
func (t tenant) create(ctx context.Context, orders int) error {
	return t.with("rwc", func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, fmt.Sprintf(`BEGIN;
			CREATE TABLE IF NOT EXISTS runs AS SELECT 'first' AS id, 'Running' AS state, 1 AS version;
			CREATE TABLE IF NOT EXISTS orders AS
				WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
				SELECT 'order-' || i AS reference, i AS price FROM n;
			COMMIT`, orders))
		return err
	})
}

const lastRun = `SELECT id, state, version FROM runs ORDER BY rowid DESC LIMIT 1`

func (t tenant) read(ctx context.Context) (seen update.Observation, s schema, err error) {
	err = t.with("rw", func(db *sql.DB) error {
		return db.QueryRowContext(ctx, lastRun).Scan(&seen.Run, &seen.State, &s.Version)
	})
	return seen, s, err
}

func (t tenant) schema(ctx context.Context) (schema, error) {
	_, s, err := t.read(ctx)
	return s, err
}

func (t tenant) Observe(ctx context.Context) (update.Observation, error) {
	seen, _, err := t.read(ctx)
	return seen, err
}

// TriggerSnapshot copies under another name first, so a snapshot that exists is whole.
func (t tenant) TriggerSnapshot(ctx context.Context, s update.Snapshot) (string, error) {
	file, partial := t.path(".snapshot-"+s.ID), t.path(".partial-"+rand.Text())
	if _, err := os.Stat(file); err == nil {
		return "", nil
	}
	defer os.Remove(partial)
	if err := t.exec(ctx, `VACUUM INTO ?`, partial); err != nil {
		return "", err
	}
	return "", os.Rename(partial, file)
}

func (t tenant) PollSnapshot(_ context.Context, s update.Snapshot) (update.SnapshotResult, error) {
	file := t.path(".snapshot-" + s.ID)
	_, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return update.SnapshotResult{Failure: "it was never taken"}, nil
	}
	return update.SnapshotResult{Location: file}, err
}

func (t tenant) Stop(ctx context.Context, run string) error {
	return t.exec(ctx, `UPDATE runs SET state = ? WHERE id = ?`, update.Canceled, run)
}

// Apply has nothing to do: there are no servers or other parts beside the data.
func (tenant) Apply(context.Context, update.Change[schema]) (bool, error) { return true, nil }

// Restore migrates and goes back into service in one transaction, so a crash or
// a failure leaves all of it or none. The data outlives a stop, so the snapshot
// is only a backup, and what was written after it is kept.
func (t tenant) Restore(ctx context.Context, run update.Run[schema]) (string, error) {
	return "", t.with("rw", func(db *sql.DB) error {
		return transact(ctx, db, func(tx *sql.Tx) error {
			var id, state string
			var version int
			if err := tx.QueryRowContext(ctx, lastRun).Scan(&id, &state, &version); err != nil || id == run.ID {
				return err
			}
			for _, statement := range route(version, run.Spec.Version) {
				if _, err := tx.ExecContext(ctx, statement); ctx.Err() != nil {
					return ctx.Err()
				} else if err != nil {
					return update.Permanent(err)
				}
			}
			_, err := tx.ExecContext(ctx, `INSERT INTO runs VALUES (?, ?, ?)`, run.ID, update.Running, run.Spec.Version)
			return err
		})
	})
}
