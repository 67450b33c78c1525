package storage_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

var errDown = errors.New("the store is down")

// filled returns a store whose records take several pages. The record "0007" has the version 8.
func filled(t *testing.T) storage.Store {
	writes := make([]storage.Write, 2500)
	for i := range writes {
		writes[i] = storage.Write{
			Action: storage.Put, Key: fmt.Sprintf("%04d", i), Version: storage.Version(i + 1), Tag: fmt.Sprint(i % 3), Value: []byte{byte(i)},
		}
	}
	store := memory.New()
	require.NoError(t, store.Commit(t.Context(), writes...))
	return store
}

func contents(t *testing.T, store storage.Store) []storage.Record {
	records, err := store.List(t.Context(), storage.Query{})
	require.NoError(t, err)
	return records
}

// atCommit returns a hook for a test store that acts at its nth commit.
func atCommit(n int, act func(writes []storage.Write) error) func([]storage.Write) error {
	return func(writes []storage.Write) error {
		if n--; n == 0 {
			return act(writes)
		}
		return nil
	}
}

func TestCopyKeepsEveryRecordAndOnlyReadsTheSource(t *testing.T) {
	from, to := teststore.Wrap(filled(t)), memory.New()
	n, err := storage.Copy(t.Context(), from, to)
	require.NoError(t, err)
	assert.Equal(t, 2500, n)
	assert.Equal(t, contents(t, from), contents(t, to))
	assert.Zero(t, from.Counts().Commits)
}

func TestCopyTakesValuesThatNoOneCommitCouldHold(t *testing.T) {
	from, to, value := memory.New(), memory.New(), make([]byte, storage.MaxValueSize)
	for _, key := range []string{"a", "b", "c"} {
		require.NoError(t, from.Commit(t.Context(), storage.Write{Action: storage.Put, Key: key, Version: 1, Value: value}))
	}
	_, err := storage.Copy(t.Context(), from, to)
	require.NoError(t, err)
	assert.Len(t, contents(t, to), 3)
}

func TestCopyLeavesADestinationWithRecordsAlone(t *testing.T) {
	to := teststore.Wrap(filled(t))
	_, err := storage.Copy(t.Context(), filled(t), to)
	assert.ErrorIs(t, err, storage.ErrNotEmpty)
	assert.Zero(t, to.Counts().Commits)
}

func TestCopyRefusesASourceThatChanges(t *testing.T) {
	for _, change := range []storage.Write{
		{Action: storage.Put, Key: "0007", Expect: 8, Version: 9000, Tag: "1", Value: []byte{7}},
		{Action: storage.Delete, Key: "0007", Expect: 8},
		{Action: storage.Put, Key: "0007a", Version: 9000},
	} {
		from := filled(t)
		to := teststore.Wrap(memory.New()).BeforeCommit(atCommit(3, func([]storage.Write) error { return from.Commit(t.Context(), change) }))
		_, err := storage.Copy(t.Context(), from, to)
		assert.ErrorIs(t, err, storage.ErrSourceChanged)
		assert.Empty(t, contents(t, to))
	}
}

func TestCopyNoticesADestinationThatAltersRecords(t *testing.T) {
	to := teststore.Wrap(memory.New()).BeforeCommit(atCommit(2, func(writes []storage.Write) error {
		writes[5].Value = []byte("other")
		return nil
	}))
	_, err := storage.Copy(t.Context(), filled(t), to)
	assert.ErrorContains(t, err, "does not hold what was written")
	assert.Empty(t, contents(t, to))
}

// commitsOfACopy are those that set the marker, write three pages, and remove it.
const commitsOfACopy = 5

func TestACopyThatLosesAnAnswerLeavesTheDestinationEmpty(t *testing.T) {
	for n := 1; n <= commitsOfACopy; n++ {
		to := teststore.Wrap(memory.New()).LoseAnswers(atCommit(n, func([]storage.Write) error { return errDown }))
		_, err := storage.Copy(t.Context(), filled(t), to)
		assert.ErrorIs(t, err, errDown)
		assert.Empty(t, contents(t, to), "commit %d", n)
	}
}

func TestAnInterruptedCopyLeavesTheDestinationEmptyForGood(t *testing.T) {
	for n := 2; n <= commitsOfACopy; n++ {
		ctx, interrupt := context.WithCancel(t.Context())
		var late []storage.Write
		to := teststore.Wrap(memory.New()).BeforeCommit(atCommit(n, func(writes []storage.Write) error {
			late = writes
			interrupt()
			return ctx.Err()
		}))
		_, err := storage.Copy(ctx, filled(t), to)
		assert.ErrorIs(t, err, context.Canceled)
		assert.ErrorIs(t, to.Commit(t.Context(), late...), storage.ErrConflict, "commit %d arrives late", n)
		assert.Empty(t, contents(t, to), "commit %d", n)
	}
}

func TestACopyThatCouldNotBeUndoneIsRecognised(t *testing.T) {
	partial := memory.New()
	to := teststore.Wrap(partial)
	to.BeforeCommit(atCommit(3, func([]storage.Write) error {
		to.Fail(errDown)
		return errDown
	}))
	_, err := storage.Copy(t.Context(), filled(t), to)
	assert.ErrorContains(t, err, "must be discarded")

	_, err = storage.Copy(t.Context(), filled(t), partial)
	assert.ErrorContains(t, err, "the destination is not empty: it holds a copy that is unfinished")
	_, err = storage.Copy(t.Context(), partial, memory.New())
	assert.ErrorContains(t, err, "the source: it holds a copy that is unfinished")
}
