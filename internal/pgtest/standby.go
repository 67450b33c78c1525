package pgtest

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Standby returns a streaming standby of a private server, for this test alone.
// It is asynchronous until [Server.RequireStandby] is called on the primary.
func Standby(t testing.TB, primary *Server) *Server {
	t.Helper()
	password, _ := primary.url.User.Password()
	standby, err := start(t.Context(), password, func(h *home, bin string) error {
		return h.run(filepath.Join(bin, "pg_basebackup"), "--pgdata=data", "--dbname="+primary.URL(),
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	})
	need(t, err)
	t.Cleanup(standby.Close)
	return standby
}

// RequireStandby makes the server's commits wait for its standby, and returns
// once they do.
func (s *Server) RequireStandby(ctx context.Context) error {
	if err := execute(ctx, s.URL(), "ALTER SYSTEM SET synchronous_standby_names = '*'"); err != nil {
		return err
	}
	if err := execute(ctx, s.URL(), "SELECT pg_reload_conf()"); err != nil {
		return err
	}
	if err := s.Await(ctx, "SELECT count(*) > 0 FROM pg_stat_replication WHERE sync_state = 'sync'"); err != nil {
		return err
	}
	// Sessions learn of the setting from the checkpointer, so it must have run since.
	return execute(ctx, s.URL(), "CHECKPOINT")
}

// Promote makes a standby a primary, and returns once it takes writes.
func (s *Server) Promote(ctx context.Context) error {
	return execute(ctx, s.URL(), "SELECT pg_promote()")
}

// Await returns once a query gives true, or an error after a minute.
func (s *Server) Await(ctx context.Context, query string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for {
		var holds bool
		if err := conn.QueryRow(ctx, query).Scan(&holds); err != nil {
			return fmt.Errorf("waiting for %s: %w", query, err)
		}
		if holds {
			return nil
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// URLOfAll returns a URL that names a primary and its standbys in the order given.
func URLOfAll(servers ...*Server) string {
	var hosts []string
	for _, s := range servers {
		hosts = append(hosts, s.url.Host)
	}
	u := servers[0].url
	u.Host = strings.Join(hosts, ",")
	return u.String()
}

// Programs returns the folder of PostgreSQL's programs, such as pg_dump. It
// skips or fails as [URL] does.
func Programs(t testing.TB) string {
	t.Helper()
	bin, err := findBinaries()
	need(t, err)
	return bin
}
