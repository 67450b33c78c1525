package postgres_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/postgres"
)

func open(t *testing.T, url string) *postgres.Store {
	t.Helper()
	store, err := postgres.Open(t.Context(), url, postgres.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func awaitRecord(t *testing.T, store storage.Store, key string) {
	t.Helper()
	eventually(t, func() bool {
		_, err := store.Get(t.Context(), key)
		return err == nil
	})
}

// The first words of the statements in which a commit can wait for the standby.
const (
	inCall         = "CALL"
	inConfirmation = "BEGIN"
)

// waitingIn selects the sessions of that name that wait for the standby in such a statement.
func waitingIn(name, statement string) string {
	return fmt.Sprintf("FROM pg_stat_activity WHERE application_name = '%s' AND wait_event = 'SyncRep' AND query LIKE '%s%%'", name, statement)
}

func TestOpenFollowsThePrimary(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	primary := pgtest.Private(t)
	standby := pgtest.Standby(t, primary)
	store := open(t, pgtest.URLOfAll(primary, standby))

	require.NoError(t, open(t, pgtest.URLOfAll(standby, primary)).Commit(ctx, put("first", 0)), "the order of the hosts does not matter")
	require.NoError(t, standby.Await(ctx, "SELECT to_regclass('drydock_records') IS NOT NULL"))
	awaitRecord(t, open(t, standby.URL()), "first")

	// With the primary down, the standby answers reads.
	require.NoError(t, primary.Crash())
	awaitRecord(t, store, "first")
	awaitRecord(t, open(t, pgtest.URLOfAll(primary, standby)), "first")
	assert.ErrorContains(t, store.Commit(ctx, put("refused", 0)), "connection refused")

	// Once it is back, no call is left on the standby.
	require.NoError(t, primary.Restart(ctx))
	for i := range 20 {
		require.NoError(t, store.Commit(ctx, put(fmt.Sprint(i), 0)))
		_, err := store.Get(ctx, fmt.Sprint(i))
		require.NoError(t, err)
	}
	awaitRecord(t, open(t, standby.URL()), "19")

	require.NoError(t, primary.Crash())
	require.NoError(t, standby.Promote(ctx))
	require.NoError(t, record.Do(ctx, store, put("promoted", 0)))
	counts, err := store.Count(ctx, "")
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"": 22}, counts)
}

func TestAConnectionToAStandbyIsDroppedFromTheApplicationsPool(t *testing.T) {
	t.Parallel()
	primary := pgtest.Private(t)
	open(t, primary.URL())
	standby := pgtest.Standby(t, primary)
	require.NoError(t, primary.Crash())
	pool := newPool(t, pgtest.URLOfAll(primary, standby), func(c *pgxpool.Config) { c.MaxConns = 1 })
	store := newStore(t, pool, postgres.Options{})
	require.NoError(t, primary.Restart(t.Context()))

	assert.ErrorContains(t, store.Commit(t.Context(), put("a", 0)), "25006")
	assert.NoError(t, store.Commit(t.Context(), put("a", 0)))
}

func TestNoCommitIsAnsweredBeforeTheSynchronousStandbyHasIt(t *testing.T) {
	t.Parallel()
	primary := pgtest.Private(t)
	reader := open(t, primary.URL())
	standby := pgtest.Standby(t, primary)
	require.NoError(t, primary.RequireStandby(t.Context()))
	require.NoError(t, standby.Crash())
	admin := newPool(t, primary.URL())

	// Each commit has a session of its own, which the admin can tell by its name.
	begin := func(ctx context.Context, name, settings string, writes ...storage.Write) <-chan error {
		store := open(t, primary.URL()+"&application_name="+name+settings)
		answer := make(chan error, 1)
		go func() { answer <- store.Commit(ctx, writes...) }()
		return answer
	}
	awaitWaiting := func(name, query string, answer <-chan error) {
		t.Helper()
		eventually(t, func() bool {
			return len(answer) > 0 || selectOne[bool](t, admin, "SELECT count(*) > 0 "+waitingIn(name, query))
		})
		require.Empty(t, answer, "%s was answered without the standby", name)
	}
	cancelWait := func(name, query string, answer <-chan error) {
		t.Helper()
		awaitWaiting(name, query, answer)
		execute(t, admin, "SELECT pg_cancel_backend(pid) "+waitingIn(name, query))
	}

	applied := map[string]<-chan error{}
	for name, settings := range map[string]string{
		"timeout":      "&statement_timeout=1000",
		"serializable": "&statement_timeout=1000&default_transaction_isolation=serializable",
		"quiet":        "&statement_timeout=1000&client_min_messages=error",
		"local":        "&synchronous_commit=local",
		"canceled":     "",
	} {
		applied[name] = begin(t.Context(), name, settings, put(name, 0))
	}
	cancelWait("canceled", inCall, applied["canceled"])
	for name, answer := range applied {
		awaitWaiting(name, inConfirmation, answer)
	}
	eventually(t, func() bool {
		const outlastsTimeout = " AND now() - query_start > '1500 ms'"
		return len(applied["timeout"]) > 0 || selectOne[bool](t, admin, "SELECT count(*) > 0 "+waitingIn("timeout", inConfirmation)+outlastsTimeout)
	})
	require.Empty(t, applied["timeout"])

	// A caller who gives up leaves a commit that reads show, and that is not confirmed.
	write := put("abandoned", 0)
	impatient, giveUp := context.WithCancel(t.Context())
	abandoned := begin(impatient, "abandoned", "", write)
	awaitWaiting("abandoned", inCall, abandoned)
	giveUp()
	require.ErrorIs(t, <-abandoned, context.Canceled)
	awaitRecord(t, reader, write.Key)

	resent := begin(t.Context(), "resent", "", write)
	awaitWaiting("resent", inConfirmation, resent)
	applied["checked"] = begin(t.Context(), "checked", "", storage.Write{Action: storage.Check, Key: write.Key, Expect: write.Version})
	awaitWaiting("checked", inCall, applied["checked"])
	applied["absent"] = begin(t.Context(), "absent", "", storage.Write{Action: storage.Check, Key: "absent"})
	awaitWaiting("absent", inCall, applied["absent"])

	interrupted := begin(t.Context(), "interrupted", "&client_min_messages=error", write)
	cancelWait("interrupted", inConfirmation, interrupted)
	err := <-interrupted
	assert.ErrorContains(t, err, "the wait for the synchronous standby was canceled")
	assert.NotErrorIs(t, err, storage.ErrConflict)

	require.NoError(t, standby.Restart(t.Context()))
	assert.ErrorIs(t, <-resent, storage.ErrConflict)
	for name, answer := range applied {
		assert.NoError(t, <-answer, name)
	}

	require.NoError(t, primary.Crash())
	require.NoError(t, standby.Promote(t.Context()))
	records, err := open(t, standby.URL()).List(t.Context(), storage.Query{})
	require.NoError(t, err)
	var keys []string
	for _, r := range records {
		keys = append(keys, r.Key)
	}
	assert.Equal(t, []string{"abandoned", "canceled", "local", "quiet", "serializable", "timeout"}, keys)
}

func TestAConflictWritesNothingWhereThereIsNoSynchronousStandby(t *testing.T) {
	t.Parallel()
	pool := newPool(t, pgtest.Private(t).URL())
	store := newStore(t, pool, postgres.Options{})
	const nextTransaction = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"
	before := selectOne[string](t, pool, nextTransaction)
	require.ErrorIs(t, store.Commit(t.Context(), put("a", 7)), storage.ErrConflict)
	assert.Equal(t, before, selectOne[string](t, pool, nextTransaction))
}
