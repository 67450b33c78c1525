// Package postgres is a [storage.Store] in a PostgreSQL table, for replicas.
//
// [New] takes the application's own pool, and [Open] a URL. Both create the
// table and the procedure that writes to it, safely when replicas race. Where
// the application may not run DDL, run the SQL from [DDL] as a migration and
// set [Options.MustExist].
//
// A commit is one round trip that the server commits by itself, so a frozen
// replica holds no row that another needs. The store prepares no statement and
// keeps nothing in a session, so it works behind PgBouncer in transaction mode
// with any pool configuration. It commits durably and at READ COMMITTED with
// row locks, whatever the session's defaults are.
package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/drydock/drydock/storage"
)

// Options says where a store's table is. The zero value suits most programs.
type Options struct {
	// Schema is the table's schema, created if it is missing. By default the
	// connection's search_path decides. Names are taken as they are, with their
	// case and without quotes.
	Schema string
	// Table is the table's name, of up to 50 bytes. The default is
	// "drydock_records". Stores in different tables share nothing.
	Table string
	// MustExist keeps the store from running any DDL. If the table or its
	// procedure is missing, opening fails with [ErrNoTable].
	MustExist bool
}

// ErrNoTable means that [Options.MustExist] is set and the SQL from [DDL] has
// not been run.
var ErrNoTable = errors.New("drydock's table is not set up")

// Store keeps records in a PostgreSQL table. Make one with [New] or [Open].
type Store struct {
	pool     *pgxpool.Pool
	ownsPool bool
	names    names
}

var _ storage.Store = (*Store)(nil)

// New returns a store that borrows a connection from pool for each call. The
// pool must lead to the primary, not to a standby. A table that is not a
// store's, or is in a newer format, is refused and left as it is.
//
// The context bounds only the opening.
func New(ctx context.Context, pool *pgxpool.Pool, options Options) (*Store, error) {
	if pool == nil {
		return nil, errors.New("open PostgreSQL store: the pool is nil")
	}
	names, err := newNames(options)
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL store: %w", err)
	}
	s := &Store{pool: pool, names: names}
	if err := s.withConn(ctx, func(conn *pgconn.PgConn) error { return prepareTable(ctx, conn, names, options) }); err != nil {
		return nil, fmt.Errorf("open %w", err)
	}
	return s, nil
}

// Close closes the connections of a store from [Open], once the calls in
// progress have returned. For a store from [New] it does nothing, since the
// pool is the application's. The error is always nil.
func (s *Store) Close() error {
	if s.ownsPool {
		s.pool.Close()
	}
	return nil
}

// withConn lends a bare connection, on which statements are unnamed whatever
// query mode the pool has. Its errors say which table they are about.
func (s *Store) withConn(ctx context.Context, use func(*pgconn.PgConn) error) error {
	err := s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return use(conn.Conn().PgConn()) })
	if err == nil || errors.Is(err, storage.ErrConflict) {
		return err
	}
	return fmt.Errorf("PostgreSQL store %s: %w", s.names.table, err)
}
