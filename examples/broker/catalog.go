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

// catalog is the broker's own tables of tenants and their replicas, as a resolver.
type catalog struct{ db *sql.DB }

// Each tenant is a cluster. Its primary has the tenant's ID, and all its databases share its window.
const everyDatabase = `
	SELECT id, id, 'primary', plan, region, maintenance FROM tenants
	UNION ALL
	SELECT replicas.id, tenant, 'replica', plan, region, maintenance FROM replicas JOIN tenants ON tenants.id = tenant`

// Resolve lists every database. The manager keeps those that the targets select.
func (c catalog) Resolve(ctx context.Context, _ orchestration.Targets) ([]orchestration.Runtime, error) {
	rows, err := c.db.QueryContext(ctx, everyDatabase)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var runtimes []orchestration.Runtime
	for rows.Next() {
		var id, cluster, role, plan, region, maintenance string
		if err := rows.Scan(&id, &cluster, &role, &plan, &region, &maintenance); err != nil {
			return nil, err
		}
		w, err := window.Parse(maintenance)
		if err != nil {
			return nil, fmt.Errorf("the window of tenant %q: %w", cluster, err)
		}
		labels := map[string]string{"cluster": cluster, "role": role, "plan": plan, "region": region}
		runtimes = append(runtimes, orchestration.Runtime{ID: id, Labels: labels, Windows: []window.Window{w}})
	}
	return runtimes, rows.Err()
}

// databasesOf returns the IDs of a tenant's primary and replicas, or none if there is no such tenant.
func (c catalog) databasesOf(ctx context.Context, tenant string) (ids []string, err error) {
	rows, err := c.db.QueryContext(ctx, `SELECT id FROM tenants WHERE id = $1 UNION ALL SELECT id FROM replicas WHERE tenant = $1`, tenant)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}

type closingStore interface {
	storage.Store
	io.Closer
}

// openDatabases opens the broker's own database and drydock's store. On
// PostgreSQL their tables are side by side.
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

const catalogTables = `
	CREATE TABLE IF NOT EXISTS tenants (id TEXT PRIMARY KEY, plan TEXT NOT NULL, region TEXT NOT NULL, maintenance TEXT NOT NULL);
	CREATE TABLE IF NOT EXISTS replicas (id TEXT PRIMARY KEY, tenant TEXT NOT NULL REFERENCES tenants)`

// provision creates those of the sample tenants and their replicas that are missing.
// Nothing is really replicated: a replica is a database that begins with the same orders.
func provision(ctx context.Context, db *sql.DB, dir string, tenants, replicas int, shared bool) error {
	return transact(ctx, db, func(tx *sql.Tx) error {
		tables := catalogTables
		if shared {
			tables = `SELECT pg_advisory_xact_lock(hashtext('tenants')); ` + tables // Brokers take turns.
		}
		if _, err := tx.ExecContext(ctx, tables); err != nil {
			return err
		}
		add := func(database tenant, orders int, insert string, values ...any) error {
			result, err := tx.ExecContext(ctx, insert+` ON CONFLICT DO NOTHING`, values...)
			if err != nil {
				return err
			}
			if added, _ := result.RowsAffected(); added == 0 {
				return nil
			}
			return database.create(ctx, orders)
		}
		for i := range tenants {
			id, s := fmt.Sprintf("tenant-%03d", i+1), samples[i%len(samples)]
			if err := add(tenant{dir, id}, 100+i, `INSERT INTO tenants VALUES ($1, $2, $3, $4)`, id, s.plan, s.region, s.maintenance); err != nil {
				return err
			}
			for n := range replicas {
				replica := fmt.Sprintf("%s-replica-%d", id, n+1)
				if err := add(tenant{dir, replica}, 100+i, `INSERT INTO replicas VALUES ($1, $2)`, replica, id); err != nil {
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
