package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/window"
)

// catalog is the broker's own table of tenants, as a resolver.
type catalog struct{ db *sql.DB }

// Resolve lists every tenant. The manager keeps those that the targets select.
func (c catalog) Resolve(ctx context.Context, _ orchestration.Targets) ([]orchestration.Runtime, error) {
	rows, err := c.db.QueryContext(ctx, `SELECT id, plan, region, maintenance FROM tenants`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var runtimes []orchestration.Runtime
	for rows.Next() {
		var id, plan, region, maintenance string
		if err := rows.Scan(&id, &plan, &region, &maintenance); err != nil {
			return nil, err
		}
		w, err := window.Parse(maintenance)
		if err != nil {
			return nil, fmt.Errorf("the window of tenant %q: %w", id, err)
		}
		runtimes = append(runtimes, orchestration.Runtime{
			ID: id, Labels: map[string]string{"plan": plan, "region": region}, Windows: []window.Window{w},
		})
	}
	return runtimes, rows.Err()
}

type closingStore interface {
	storage.Store
	io.Closer
}

// openDatabases opens the broker's own database and drydock's store. On
// PostgreSQL they are two tables side by side.
func openDatabases(ctx context.Context, dir, postgresURL string) (db *sql.DB, store closingStore, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	driver, source := "pgx", postgresURL
	if postgresURL != "" {
		store, err = postgres.Open(ctx, postgresURL, postgres.Options{})
	} else {
		driver, source = "sqlite", sqliteSource(filepath.Join(dir, "broker.db"), "rwc")
		store, err = sqlite.Open(ctx, filepath.Join(dir, "drydock.db"), sqlite.Options{})
	}
	if err != nil {
		return nil, nil, err
	}
	db, err = sql.Open(driver, source)
	return db, store, err
}

func sqliteSource(path, mode string) string {
	file := url.URL{Path: filepath.ToSlash(path)}
	return "file:" + file.EscapedPath() + "?mode=" + mode + "&_txlock=immediate&_pragma=busy_timeout(10000)"
}

var samples = []struct{ plan, region, maintenance string }{
	{"trial", "eu", "always"},
	{"standard", "eu", "Sat 22:00-04:00 Europe/Berlin"},
	{"standard", "us", "Sun 01:00-05:00 America/New_York"},
}

// provision creates those of n sample tenants that are missing.
func provision(ctx context.Context, db *sql.DB, dir string, n int, replicated bool) error {
	return transact(ctx, db, func(tx *sql.Tx) error {
		schema := `CREATE TABLE IF NOT EXISTS tenants (id TEXT PRIMARY KEY, plan TEXT NOT NULL, region TEXT NOT NULL, maintenance TEXT NOT NULL)`
		if replicated {
			schema = `SELECT pg_advisory_xact_lock(hashtext('tenants')); ` + schema // Replicas take turns.
		}
		if _, err := tx.ExecContext(ctx, schema); err != nil {
			return err
		}
		for i := range n {
			id, s := fmt.Sprintf("tenant-%03d", i+1), samples[i%len(samples)]
			result, err := tx.ExecContext(ctx, `INSERT INTO tenants VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, id, s.plan, s.region, s.maintenance)
			if err != nil {
				return err
			}
			if added, _ := result.RowsAffected(); added == 1 {
				if err := (tenant{dir, id}).create(ctx, 100+i); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func transact(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After a commit it does nothing.
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}
