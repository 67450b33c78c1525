package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/drydock/drydock/storage"
)

// readOnlyTransaction is the code with which a standby refuses a write.
const readOnlyTransaction = "25006"

// purpose is what a connection is borrowed for.
type purpose int

const (
	toRead purpose = iota
	toWrite
)

// newPools returns a pool that avoids standbys if it has a choice of hosts, and
// in that case a second one that takes any server. Neither has connected yet.
func newPools(ctx context.Context, config *pgxpool.Config) (pool, lastResort *pgxpool.Pool, err error) {
	first := config.ConnConfig
	severalHosts := slices.ContainsFunc(first.Fallbacks, func(other *pgconn.FallbackConfig) bool {
		return other.Host != first.Host || other.Port != first.Port
	})
	if !severalHosts || first.ValidateConnect != nil {
		pool, err = pgxpool.NewWithConfig(ctx, config)
		return pool, nil, err
	}

	anyServer := config.Copy()
	anyServer.MinConns = 0
	anyServer.MinIdleConns = 0
	if lastResort, err = pgxpool.NewWithConfig(ctx, anyServer); err != nil {
		return nil, nil, err
	}
	config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	if pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		lastResort.Close()
		return nil, nil, err
	}
	return pool, lastResort, nil
}

// withConn lends a connection. Its errors say which table they are about.
func (s *Store) withConn(ctx context.Context, p purpose, use func(*pgx.Conn) error) error {
	conn, err := s.acquire(ctx, p)
	if err == nil {
		defer conn.Release()
		err = use(conn.Conn())
	}
	if hasCode(err, readOnlyTransaction) && conn != nil {
		// The pool drops a closed connection, and its next one may reach the primary.
		_ = conn.Conn().Close(ctx)
	}
	if err == nil || errors.Is(err, storage.ErrConflict) {
		return err
	}
	return fmt.Errorf("PostgreSQL store %s: %w", s.names.table, err)
}

func (s *Store) acquire(ctx context.Context, p purpose) (*pgxpool.Conn, error) {
	conn, err := s.pool.Acquire(ctx)
	if err != nil && p == toRead && s.lastResort != nil && ctx.Err() == nil {
		return s.lastResort.Acquire(ctx)
	}
	return conn, err
}

// hasCode reports whether err is the server's, with one of the SQLSTATE codes.
func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, refusal.Code)
}
