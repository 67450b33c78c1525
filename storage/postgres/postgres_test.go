package postgres_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/storage/storagetest"
)

func newPool(t *testing.T, url string, adjust ...func(*pgxpool.Config)) *pgxpool.Pool {
	t.Helper()
	config, err := pgxpool.ParseConfig(url)
	require.NoError(t, err)
	for _, f := range adjust {
		f(config)
	}
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func setting(name, value string) func(*pgxpool.Config) {
	return func(c *pgxpool.Config) { c.ConnConfig.RuntimeParams[name] = value }
}

func newStore(t *testing.T, pool *pgxpool.Pool, options postgres.Options) *postgres.Store {
	t.Helper()
	store, err := postgres.New(t.Context(), pool, options)
	require.NoError(t, err)
	return store
}

func execute(t *testing.T, pool *pgxpool.Pool, sql string) {
	t.Helper()
	_, err := pool.Exec(context.Background(), sql)
	require.NoError(t, err)
}

func selectOne[T any](t *testing.T, pool *pgxpool.Pool, sql string) (value T) {
	t.Helper()
	require.NoError(t, pool.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func put(key string, expect storage.Version) storage.Write {
	return storage.Write{Action: storage.Put, Key: key, Expect: expect, Version: record.NewVersion(), Value: []byte(`{"format":1}`)}
}

func conform(t *testing.T, pool *pgxpool.Pool) {
	storagetest.Run(t, func(t *testing.T) storage.Store {
		return newStore(t, pool, postgres.Options{Table: rand.Text()})
	})
}

// The session's defaults are the worst that an application could have.
func TestConformance(t *testing.T) {
	t.Parallel()
	conform(t, newPool(t, pgtest.URL(t), setting("default_transaction_isolation", "serializable"), setting("synchronous_commit", "off")))
}

func TestConformanceThroughPgBouncer(t *testing.T) {
	t.Parallel()
	conform(t, newPool(t, pgtest.PgBouncer(t, pgtest.URL(t))))
}

func TestReplicasMayRaceToCreateTables(t *testing.T) {
	pool := newPool(t, pgtest.URL(t), func(c *pgxpool.Config) { c.MaxConns = 6 })
	for round := range 10 {
		var wg sync.WaitGroup
		for replica := range 6 {
			wg.Go(func() {
				options := postgres.Options{Schema: fmt.Sprint("s", round), Table: fmt.Sprint("t", replica%2)}
				if store, err := postgres.New(t.Context(), pool, options); assert.NoError(t, err) {
					assert.NoError(t, store.Commit(t.Context(), put(fmt.Sprint(replica), 0)))
				}
			})
		}
		wg.Wait()
		assert.Equal(t, 3, selectOne[int](t, pool, fmt.Sprintf("SELECT count(*) FROM s%d.t0", round)))
	}
}

func TestNamesAreTakenAsTheyAre(t *testing.T) {
	pool := newPool(t, pgtest.URL(t))
	for _, name := range []string{"MixedCase", `a"; DROP x; --`, "$body$ $_body$ {table} %d $1", "it's.größe\\", strings.Repeat("n", 50)} {
		require.NoError(t, newStore(t, pool, postgres.Options{Schema: name, Table: name}).Commit(t.Context(), put("a", 0)))
		store := newStore(t, pool, postgres.Options{Schema: name, Table: name, MustExist: true})
		assert.ErrorIs(t, store.Commit(t.Context(), put("a", 0)), storage.ErrConflict)
		records, err := store.List(t.Context(), storage.Query{Limit: 5})
		require.NoError(t, err)
		assert.Len(t, records, 1)
	}
	for want, options := range map[string]postgres.Options{
		"the limit is 50":    {Table: strings.Repeat("n", 51)},
		"the limit is 63":    {Schema: strings.Repeat("n", 64)},
		"control characters": {Table: "a\x00b"},
	} {
		_, err := postgres.New(t.Context(), pool, options)
		assert.ErrorContains(t, err, want)
		_, err = postgres.DDL(options)
		assert.ErrorContains(t, err, want)
	}
}

func TestARoleThatMayNotRunDDLUsesTheExportedSQL(t *testing.T) {
	database := pgtest.URL(t)
	owner := newPool(t, database)
	role, password := "drydock_test_"+strings.ToLower(rand.Text()), rand.Text()
	execute(t, owner, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' ROLE CURRENT_USER", role, password))
	t.Cleanup(func() { execute(t, owner, fmt.Sprintf("DROP OWNED BY %s; DROP ROLE %[1]s", role)) })
	app := newPool(t, database, func(c *pgxpool.Config) { c.ConnConfig.User, c.ConnConfig.Password = role, password })

	options := postgres.Options{Schema: "drydock"}
	_, err := postgres.New(t.Context(), app, options)
	require.ErrorContains(t, err, "permission denied")
	options.MustExist = true
	_, err = postgres.New(t.Context(), owner, options)
	require.ErrorIs(t, err, postgres.ErrNoTable)

	ddl, err := postgres.DDL(options)
	require.NoError(t, err)
	execute(t, owner, ddl)
	execute(t, owner, "GRANT USAGE ON SCHEMA drydock TO "+role+"; GRANT SELECT, INSERT, UPDATE, DELETE ON drydock.drydock_records TO "+role)
	require.NoError(t, newStore(t, app, options).Commit(t.Context(), put("a\x1fb", 0)))

	assert.Equal(t, "a b: 1", selectOne[string](t, app,
		`SELECT replace(key, chr(31), ' ') || ': ' || (convert_from(value, 'UTF8')::json ->> 'format') FROM drydock.drydock_records`))
}

func TestOpeningATableThatIsThere(t *testing.T) {
	pool := newPool(t, pgtest.URL(t))

	t.Run("refuses another program's", func(t *testing.T) {
		execute(t, pool, "CREATE TABLE theirs (key text PRIMARY KEY, version bigint, tag text, value bytea)")
		_, err := postgres.New(t.Context(), pool, postgres.Options{Table: "theirs"})
		assert.ErrorContains(t, err, `"theirs": the table is not drydock's, as it has no column "key text COLLATE C"`)
		assert.True(t, selectOne[bool](t, pool, "SELECT to_regproc('theirs_commit_v1') IS NULL"))
	})
	t.Run("refuses a newer format", func(t *testing.T) {
		newStore(t, pool, postgres.Options{Table: "newer"})
		execute(t, pool, "COMMENT ON TABLE newer IS 'drydock records, format 2'")
		_, err := postgres.New(t.Context(), pool, postgres.Options{Table: "newer"})
		assert.ErrorContains(t, err, "format 2, and this release reads up to 1")
	})
	t.Run("mends a restore of the table alone", func(t *testing.T) {
		a := put("a", 0)
		require.NoError(t, newStore(t, pool, postgres.Options{Table: "restored"}).Commit(t.Context(), a))
		execute(t, pool, "DROP PROCEDURE restored_commit_v1; COMMENT ON TABLE restored IS NULL")
		_, err := postgres.New(t.Context(), pool, postgres.Options{Table: "restored", MustExist: true})
		require.ErrorIs(t, err, postgres.ErrNoTable)
		assert.NoError(t, newStore(t, pool, postgres.Options{Table: "restored"}).Commit(t.Context(), put("a", a.Version)))
	})
	t.Run("makes a dropped one again", func(t *testing.T) {
		newStore(t, pool, postgres.Options{Table: "dropped"})
		execute(t, pool, "DROP TABLE dropped")
		assert.NoError(t, newStore(t, pool, postgres.Options{Table: "dropped"}).Commit(t.Context(), put("a", 0)))
	})
}

func TestAnEncodingThatWouldChangeKeysIsRefused(t *testing.T) {
	_, err := postgres.New(t.Context(), newPool(t, pgtest.URL(t), setting("client_encoding", "LATIN1")), postgres.Options{})
	assert.ErrorContains(t, err, "client_encoding is LATIN1, and must be UTF8")
}

func TestTheApplicationsPoolIsLeftAsItWas(t *testing.T) {
	pool := newPool(t, pgtest.URL(t), func(c *pgxpool.Config) { c.MaxConns = 1 }, setting("synchronous_commit", "off"))
	const session = "SELECT string_agg(name || setting, ',') || (SELECT count(*) FROM pg_prepared_statements) FROM pg_settings WHERE name NOT LIKE 'plpgsql%'"
	before := selectOne[string](t, pool, session)

	store := newStore(t, pool, postgres.Options{})
	require.NoError(t, store.Commit(t.Context(), put("a", 0)))
	require.ErrorIs(t, store.Commit(t.Context(), put("a", 7)), storage.ErrConflict)
	_, err := store.List(t.Context(), storage.Query{})
	require.NoError(t, err)
	require.NoError(t, store.Close())

	assert.Equal(t, before, selectOne[string](t, pool, session))
}

func TestOpenNeverShowsThePassword(t *testing.T) {
	server := pgtest.Private(t)
	u, err := url.Parse(server.URL())
	require.NoError(t, err)
	refused := func(url, want string) {
		t.Helper()
		_, err := postgres.Open(t.Context(), strings.ReplaceAll(url, "HOST", u.Host), postgres.Options{})
		require.ErrorContains(t, err, want, url)
		assert.NotContains(t, fmt.Sprintf("%+v", err), "cret", url)
	}
	for url, want := range map[string]string{
		"postgres://postgres:secret@HOST/postgres":            "password authentication failed",
		"postgresql://postgres@HOST/postgres?password=secret": "password authentication failed",
		"postgres://u:se@cret@HOST/db":                        "write @ as %40",
		"postgres://u:1/secret@HOST/db":                       "/ as %2F",
		"postgres://HOST?password=se@cret":                    "ambiguous",
		"postgres://u:se%cret@HOST/db":                        "write % as %25",
		"postgres://HOST/db?password=se&cret":                 "& as %26",
		"postgres://u:secret@HOST/db?sslmode=never":           "sslmode",
		"postgres://HOST/db?Password=secret&sslmode=never":    "sslmode",
		"postgres://u:secret":                                 "port",
		"password = secret":                                   "does not start with postgres://",
	} {
		refused(url, want)
	}
	require.NoError(t, server.Crash())
	refused("postgres://postgres:secret@HOST/postgres", "connection refused")
}

func TestAURLMayNameTheSchemaAndTheTable(t *testing.T) {
	database := pgtest.Private(t).URL()
	require.NoError(t, open(t, database+"&schema=My%20Schema&table=state").Commit(t.Context(), put("a", 0)))
	assert.Equal(t, "a", selectOne[string](t, newPool(t, database), `SELECT key FROM "My Schema".state`))

	_, err := postgres.Open(t.Context(), database+"&table=state", postgres.Options{Table: "other"})
	assert.ErrorContains(t, err, `the URL's table is "state", but the options name "other"`)
	_, err = postgres.Open(t.Context(), database+"&schema=", postgres.Options{})
	assert.ErrorContains(t, err, "the URL's schema is empty")
}
