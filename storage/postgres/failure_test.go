package postgres_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/postgres"
)

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 30*time.Second, 2*time.Millisecond)
}

// hold opens a transaction that has run sql and keeps its locks.
func hold(t *testing.T, pool *pgxpool.Pool, sql string) pgx.Tx {
	t.Helper()
	tx, err := pool.Begin(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	_, err = tx.Exec(t.Context(), sql)
	require.NoError(t, err)
	return tx
}

// commitUntilBlocked starts a commit and waits until that many wait for a lock.
func commitUntilBlocked(ctx context.Context, t *testing.T, pool *pgxpool.Pool, blocked int, store storage.Store, writes ...storage.Write) <-chan error {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- store.Commit(ctx, writes...) }()
	eventually(t, func() bool {
		return len(result) > 0 || blocked == selectOne[int](t, pool,
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
	})
	require.Empty(t, result, "the commit did not wait")
	return result
}

func TestACheckHoldsUntilItsCommitEnds(t *testing.T) {
	pool := newPool(t, pgtest.URL(t))
	store := newStore(t, pool, postgres.Options{})
	present := put("present", 0)
	require.NoError(t, store.Commit(t.Context(), present))

	for key, expect := range map[string]storage.Version{"present": present.Version, "absent": 0} {
		obstacle := hold(t, pool, "INSERT INTO drydock_records VALUES ('z"+key+"', 1, '', '')")
		checker := commitUntilBlocked(t.Context(), t, pool, 1, store, storage.Write{Action: storage.Check, Key: key, Expect: expect}, put("z"+key, 0))
		writer := commitUntilBlocked(t.Context(), t, pool, 2, store, put(key, expect))
		require.NoError(t, obstacle.Rollback(t.Context()))
		assert.NoError(t, <-checker)
		assert.NoError(t, <-writer)
	}
}

func TestACommitThatLosesADeadlockIsTriedAgain(t *testing.T) {
	pool := newPool(t, pgtest.URL(t))
	store := newStore(t, pool, postgres.Options{})
	a, b := put("a", 0), put("b", 0)
	require.NoError(t, store.Commit(t.Context(), a, b))

	// The commit waits first, so it is the first to look for a deadlock.
	other := hold(t, pool, "SELECT FROM drydock_records WHERE key = 'b' FOR UPDATE")
	result := commitUntilBlocked(t.Context(), t, pool, 1, store, put("a", a.Version), put("b", b.Version))
	_, err := other.Exec(t.Context(), "SELECT FROM drydock_records WHERE key = 'a' FOR UPDATE")
	if err != nil { // on a machine so slow that the commit looked too early
		require.ErrorContains(t, err, "deadlock")
	}
	require.NoError(t, other.Rollback(t.Context()))
	assert.NoError(t, <-result)
}

func TestAContextEndsTheWaitForALock(t *testing.T) {
	pool := newPool(t, pgtest.URL(t))
	store := newStore(t, pool, postgres.Options{})
	hold(t, pool, "INSERT INTO drydock_records VALUES ('a', 1, '', '')")
	ctx, cancel := context.WithCancel(t.Context())
	result := commitUntilBlocked(ctx, t, pool, 1, store, put("a", 0))
	cancel()
	err := <-result
	assert.ErrorIs(t, err, context.Canceled)
	assert.NotErrorIs(t, err, storage.ErrConflict)
}

// freezingConn stops a commit before its last bytes, until thaw is closed.
type freezingConn struct {
	net.Conn
	withhold *atomic.Int64
	frozen   chan<- struct{}
	thaw     <-chan struct{}
}

func (c freezingConn) Write(p []byte) (int, error) {
	if !bytes.Contains(p, []byte("CALL")) {
		return c.Conn.Write(p)
	}
	n, err := c.Conn.Write(p[:len(p)-int(c.withhold.Load())])
	if err != nil {
		return n, err
	}
	c.frozen <- struct{}{}
	<-c.thaw
	rest, err := c.Conn.Write(p[n:])
	return n + rest, err
}

func TestAFrozenClientHoldsNoRow(t *testing.T) {
	database := pgtest.URL(t)
	pool := newPool(t, database)
	healthy := newStore(t, pool, postgres.Options{})
	var withhold atomic.Int64
	frozen, thaw := make(chan struct{}), make(chan struct{})
	sleepy := newStore(t, newPool(t, database, func(c *pgxpool.Config) {
		c.ConnConfig.TLSConfig, c.ConnConfig.Fallbacks = nil, nil
		c.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return freezingConn{conn, &withhold, frozen, thaw}, err
		}
	}), postgres.Options{})

	// The last 5 bytes are the protocol's Sync, which ends a transaction that
	// the statement has not ended itself.
	for _, n := range []int64{0, 1, 5, 6, 15, 100} {
		withhold.Store(n)
		lease := put(fmt.Sprint("lease", n), 0)
		require.NoError(t, healthy.Commit(t.Context(), lease))
		renewal := put(lease.Key, lease.Version)
		result := make(chan error, 1)
		go func() { result <- sleepy.Commit(t.Context(), renewal) }()
		<-frozen

		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		if n <= 5 {
			assert.Eventually(t, func() bool {
				r, _ := healthy.Get(ctx, lease.Key)
				return r.Version == renewal.Version
			}, 10*time.Second, time.Millisecond, "the server commits by itself")
			lease = renewal
		}
		assert.NoError(t, healthy.Commit(ctx, put(lease.Key, lease.Version)), "a takeover does not wait")
		cancel()

		thaw <- struct{}{}
		if err := <-result; n <= 5 {
			assert.NoError(t, err)
		} else {
			assert.ErrorIs(t, err, storage.ErrConflict)
		}
	}
}

func TestCommitsOutliveACrashAndTheStoreComesBack(t *testing.T) {
	t.Parallel()
	server := pgtest.Private(t)
	// Left to these settings, the server would lose the last commits.
	store, err := postgres.Open(t.Context(), server.URL()+"&synchronous_commit=off", postgres.Options{})
	require.NoError(t, err)
	defer store.Close()
	for i := range 50 {
		require.NoError(t, store.Commit(t.Context(), put(fmt.Sprint(i), 0)))
	}
	require.NoError(t, server.Crash())

	err = store.Commit(t.Context(), put("during", 0))
	require.ErrorContains(t, err, `PostgreSQL store "drydock_records"`)
	require.NotErrorIs(t, err, storage.ErrConflict)
	_, err = store.Get(t.Context(), "0")
	require.ErrorContains(t, err, "connection refused")

	require.NoError(t, server.Restart(t.Context()))
	counts, err := store.Count(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"": 50}, counts)
}

// Plans made while the table is tiny are kept, and must still be good once it
// is large.
func TestWorkDoesNotGrowWithTheTable(t *testing.T) {
	pool := newPool(t, pgtest.URL(t), func(c *pgxpool.Config) { c.MaxConns = 1 })
	store := newStore(t, pool, postgres.Options{})
	execute(t, pool, "ALTER TABLE drydock_records SET (autovacuum_enabled = off)")
	require.NoError(t, store.Commit(t.Context(), put("first", 0)))
	execute(t, pool, "VACUUM ANALYZE drydock_records")
	if selectOne[int](t, pool, "SELECT current_setting('server_version_num')::int") < 150000 {
		t.Skip("needs PostgreSQL 15 or later to read statistics at once")
	}
	rowsRead := func() int {
		execute(t, pool, "SELECT pg_stat_force_next_flush()")
		return selectOne[int](t, pool, `SELECT seq_tup_read + (SELECT sum(idx_tup_read)::bigint FROM pg_stat_user_indexes) FROM pg_stat_user_tables`)
	}
	work := func() int {
		before := rowsRead()
		a, b := put("a", 0), put("b", 0)
		require.NoError(t, store.Commit(t.Context(), a, b, storage.Write{Action: storage.Check, Key: "c"}))
		update := put("a", a.Version)
		require.NoError(t, store.Commit(t.Context(), update, storage.Write{Action: storage.Check, Key: "b", Expect: b.Version}))
		for _, q := range []storage.Query{{Keys: []string{"a", "c"}}, {Prefix: "op", After: "op5", Limit: 10}} {
			_, err := store.List(t.Context(), q)
			require.NoError(t, err)
		}
		require.NoError(t, store.Commit(t.Context(),
			storage.Write{Action: storage.Delete, Key: "a", Expect: update.Version}, storage.Write{Action: storage.Delete, Key: "b", Expect: b.Version}))
		return rowsRead() - before
	}
	assert.Positive(t, work())
	execute(t, pool, "INSERT INTO drydock_records SELECT 'op' || n, 1, '', '' FROM generate_series(1, 5000) n")
	assert.Less(t, work(), 50)

	// Without statistics, the planner takes any range for half a percent of the table.
	execute(t, pool, "DROP TABLE drydock_records")
	newStore(t, pool, postgres.Options{})
	execute(t, pool, "INSERT INTO drydock_records SELECT 'op' || n, 1, '', '' FROM generate_series(1, 5000) n")
	before := rowsRead()
	page, err := store.List(t.Context(), storage.Query{Prefix: "op", Limit: 100})
	require.NoError(t, err)
	assert.Len(t, page, 100)
	assert.Less(t, rowsRead()-before, 150)
}
