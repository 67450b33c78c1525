package sqlite_test

import (
	"context"
	"database/sql"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/storage/storagetest"
)

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "drydock.db") }

func open(t *testing.T, path string) *sqlite.Store {
	t.Helper()
	store, err := sqlite.Open(t.Context(), path, sqlite.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

// client is another program's connection to the file.
func client(t *testing.T, path, statements string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	db.SetMaxOpenConns(1)
	_, err = db.Exec(statements)
	require.NoError(t, err)
	return db
}

func create(key, value string) storage.Write {
	return storage.Write{Action: storage.Put, Key: key, Version: record.NewVersion(), Value: []byte(value)}
}

func TestConformance(t *testing.T) {
	storagetest.Run(t, func(t *testing.T) storage.Store { return open(t, newPath(t)) })
}

func TestAPathIsAFileNameWhateverIsInIt(t *testing.T) {
	names := []string{"with space.db", "100%25 #1&a=b.db", "größe'.db"}
	if runtime.GOOS != "windows" {
		names = append(names, ":memory:", "file:x.db", "x.db?mode=ro&_pragma=synchronous(OFF)", "new\nline", `back\slash`)
	}
	for _, name := range names {
		t.Chdir(t.TempDir())
		store := open(t, name)
		require.NoError(t, store.Commit(t.Context(), create("a", name)))
		require.NoError(t, store.Close())

		files, err := os.ReadDir(".")
		require.NoError(t, err)
		require.Len(t, files, 1, "closing leaves one file that holds everything")
		assert.Equal(t, name, files[0].Name())

		store, err = sqlite.Open(t.Context(), name, sqlite.Options{MustExist: true})
		require.NoError(t, err)
		t.Chdir(t.TempDir())
		r, err := store.Get(t.Context(), "a")
		require.NoError(t, err)
		assert.Equal(t, name, string(r.Value))
		require.NoError(t, store.Close())
	}
}

func TestMustExistCreatesNothing(t *testing.T) {
	path := newPath(t)
	_, err := sqlite.Open(t.Context(), path, sqlite.Options{MustExist: true})
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.NoFileExists(t, path)

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err = sqlite.Open(t.Context(), path, sqlite.Options{MustExist: true})
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.NoError(t, open(t, path).Commit(t.Context(), create("a", "")), "an empty file may become a store")
}

func TestAPathThatCannotBeAStoreIsExplained(t *testing.T) {
	_, err := sqlite.Open(t.Context(), "", sqlite.Options{})
	assert.ErrorContains(t, err, "the path is empty")
	_, err = sqlite.Open(t.Context(), t.TempDir(), sqlite.Options{})
	assert.ErrorContains(t, err, "not a regular file")
	_, err = sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "no", "folder"), sqlite.Options{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestAFileThatIsNotOursIsRefusedUntouched(t *testing.T) {
	text := func(content string) func(*testing.T, string) {
		return func(t *testing.T, path string) { require.NoError(t, os.WriteFile(path, []byte(content), 0o600)) }
	}
	for name, c := range map[string]struct {
		prepare func(t *testing.T, path string)
		want    string
	}{
		"one byte":   {text("\n"), "not a database"},
		"short text": {text("id\n"), "not a database"},
		"long text":  {text(strings.Repeat("runtime,eu\n", 1000)), "not a database"},
		"another program's database": {func(t *testing.T, path string) {
			require.NoError(t, client(t, path, "CREATE TABLE records (title); INSERT INTO records VALUES ('Blue')").Close())
		}, "another program's database"},
		"a newer format": {func(t *testing.T, path string) {
			require.NoError(t, open(t, path).Close())
			require.NoError(t, client(t, path, "PRAGMA user_version = 2").Close())
		}, "format 2, and this release reads up to 1"},
		"a store cut short": {func(t *testing.T, path string) {
			store := open(t, path)
			require.NoError(t, store.Commit(t.Context(), create("a", strings.Repeat("x", 100_000))))
			require.NoError(t, store.Close())
			require.NoError(t, os.Truncate(path, 50_000))
		}, "malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			c.prepare(t, path)
			before, err := os.ReadFile(path)
			require.NoError(t, err)

			_, err = sqlite.Open(t.Context(), path, sqlite.Options{})
			assert.ErrorContains(t, err, c.want)
			assert.ErrorContains(t, err, "drydock.db")

			after, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, before, after)
		})
	}
}

func TestOpenersMayRace(t *testing.T) {
	for range 5 {
		path := newPath(t)
		var wg sync.WaitGroup
		for _, key := range []string{"a", "b", "c", "d"} {
			wg.Go(func() {
				if store, err := sqlite.Open(t.Context(), path, sqlite.Options{}); assert.NoError(t, err) {
					assert.NoError(t, store.Commit(t.Context(), create(key, "")))
					assert.NoError(t, store.Close())
				}
			})
		}
		wg.Wait()
		counts, err := open(t, path).Count(t.Context(), "")
		require.NoError(t, err)
		assert.Equal(t, map[string]int{"": 4}, counts)
	}
}

func TestAnotherWritersLockHoldsUpCommitsButNotReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		store := open(t, path)
		require.NoError(t, store.Commit(t.Context(), create("a", "")))
		other := client(t, path, "BEGIN IMMEDIATE")

		_, err := open(t, path).Get(t.Context(), "a")
		require.NoError(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, store.Commit(ctx, create("b", "")), context.DeadlineExceeded)
		require.ErrorContains(t, store.Commit(t.Context(), create("b", "")), "another process has held the file for 30s")

		time.AfterFunc(time.Second, func() { _, _ = other.Exec("ROLLBACK") })
		assert.NoError(t, store.Commit(t.Context(), create("b", "")))
	})
}

func TestAClosedStoreFails(t *testing.T) {
	store := open(t, newPath(t))
	require.NoError(t, store.Close())
	assert.ErrorContains(t, store.Commit(t.Context(), create("a", "")), "closed")
	_, err := store.Get(t.Context(), "a")
	assert.ErrorContains(t, err, "closed")
}

func TestAnOperatorCanQueryAndBackUpAStoreInUse(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	require.NoError(t, open(t, path).Commit(t.Context(), create("a\x1fb", `{"format":1}`)))

	var key, format string
	row := client(t, path, "VACUUM INTO '"+backup+"'").
		QueryRow(`SELECT replace(key, char(31), ' '), CAST(value AS TEXT) ->> 'format' FROM records`)
	require.NoError(t, row.Scan(&key, &format))
	assert.Equal(t, []string{"a b", "1"}, []string{key, format})

	_, err := open(t, backup).Get(t.Context(), "a\x1fb")
	assert.NoError(t, err)
}
