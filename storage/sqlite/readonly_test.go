package sqlite_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/sqlite"
)

func TestAReadOnlyStoreSeesEveryCommitWhileWritersComeAndGo(t *testing.T) {
	path := newPath(t)
	require.NoError(t, open(t, path).Close())
	reader, err := sqlite.OpenReadOnly(t.Context(), path, path)
	require.NoError(t, err)
	sees := func(want int) {
		t.Helper()
		records, err := reader.List(t.Context(), storage.Query{})
		require.NoError(t, err)
		assert.Len(t, records, want)
	}
	for i, key := range []string{"a", "b", "c"} {
		writer := open(t, path)
		sees(i)
		require.NoError(t, writer.Commit(t.Context(), create(key, "")))
		sees(i + 1)
		require.NoError(t, writer.Close())
		sees(i + 1)
		assert.NoFileExists(t, path+"-wal")
	}

	err = reader.Commit(t.Context(), create("d", ""))
	assert.ErrorIs(t, err, fs.ErrPermission)
	assert.ErrorIs(t, err, storage.ErrInvalid)
	require.NoError(t, reader.Close())
	_, err = reader.Get(t.Context(), "a")
	assert.Error(t, err)
}
