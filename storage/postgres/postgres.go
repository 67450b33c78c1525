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
// row locks, whatever the session's defaults are. Where the server has
// synchronous standbys, durably means that they have the commit.
package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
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
	pool *pgxpool.Pool
	// lastResort serves reads while pool finds no server that takes writes. Only
	// a store from Open on a URL with several hosts has one.
	lastResort *pgxpool.Pool
	ownsPools  bool
	names      names
}

var _ storage.Store = (*Store)(nil)

// New returns a store that borrows a connection from pool for each call. The
// pool must lead to the primary, not to a standby: with several hosts, give it
// target_session_attrs=read-write. A table that is not a store's, or is in a
// newer format, is refused and left as it is.
//
// The context bounds only the opening.
func New(ctx context.Context, pool *pgxpool.Pool, options Options) (*Store, error) {
	if pool == nil {
		return nil, errors.New("open PostgreSQL store: the pool is nil")
	}
	s := &Store{pool: pool}
	if err := s.prepare(ctx, options); err != nil {
		return nil, err
	}
	return s, nil
}

// prepare names the store's table, and makes sure that it is there.
func (s *Store) prepare(ctx context.Context, options Options) (err error) {
	if s.names, err = newNames(options); err != nil {
		return fmt.Errorf("open PostgreSQL store: %w", err)
	}
	// Opening a table that exists only reads.
	err = s.withConn(ctx, toRead, func(conn *pgx.Conn) error { return prepareTable(ctx, conn.PgConn(), s.names, options) })
	if err != nil {
		return fmt.Errorf("open %w", err)
	}
	return nil
}

// Close closes the connections of a store from [Open], once the calls in
// progress have returned. For a store from [New] it does nothing, since the
// pool is the application's. The error is always nil.
func (s *Store) Close() error {
	if !s.ownsPools {
		return nil
	}
	s.pool.Close()
	if s.lastResort != nil {
		s.lastResort.Close()
	}
	return nil
}
