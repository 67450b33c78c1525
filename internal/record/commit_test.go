package record_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

var errDown = errors.New("connection reset")

// fault is how one call of Commit goes wrong.
type fault struct {
	applied bool            // before the error
	then    []storage.Write // by another writer
}

// flaky is a store that fails a commit for each fault, and some reads.
type flaky struct {
	*teststore.Store
	listFails int
	// commits counts those that are not merely to confirm an earlier one.
	commits int
}

// newFlaky starts with the records a and b at version 1.
func newFlaky(t *testing.T, faults ...fault) *flaky {
	inner := memory.New()
	require.NoError(t, inner.Commit(t.Context(), put("a", 0, 1), put("b", 0, 1)))
	f := &flaky{Store: teststore.Wrap(inner)}
	f.Intercept(func(ctx context.Context, call teststore.Call, proceed func() error) error {
		if !call.Commit {
			f.listFails--
			if f.listFails >= 0 {
				return errDown
			}
			return proceed()
		}
		if call.Writes[0].Key != "confirm" {
			f.commits++
		}
		if len(faults) == 0 {
			return proceed()
		}
		fault := faults[0]
		faults = faults[1:]
		if fault.applied {
			if err := proceed(); err != nil {
				return err
			}
		}
		return errors.Join(errDown, inner.Commit(ctx, fault.then...))
	})
	return f
}

func put(key string, expect, version storage.Version) storage.Write {
	return storage.Write{Action: storage.Put, Key: key, Expect: expect, Version: version}
}

func TestDoTellsWhatBecameOfACommit(t *testing.T) {
	type writes = []storage.Write
	update, checkB := put("a", 1, 2), storage.Write{Action: storage.Check, Key: "b", Expect: 1}
	for name, c := range map[string]struct {
		writes    writes
		faults    []fault
		listFails int
		want      error
		commits   int
	}{
		"applied at once":      {writes: writes{update}, commits: 1},
		"a conflict at once":   {writes: writes{put("a", 9, 2)}, want: storage.ErrConflict, commits: 1},
		"invalid":              {writes: writes{update, update}, want: storage.ErrInvalid, commits: 1},
		"lost twice":           {writes: writes{update}, faults: []fault{{}, {}}, commits: 3},
		"applied unheard":      {writes: writes{checkB, update}, faults: []fault{{applied: true}}, commits: 2},
		"landed late":          {writes: writes{update}, faults: []fault{{}, {then: writes{update}}}, commits: 3},
		"reading back fails":   {writes: writes{update}, faults: []fault{{applied: true}}, listFails: 1, commits: 3},
		"the store stays down": {writes: writes{update}, faults: make([]fault, 9), want: errDown, commits: 4},
		"applied, and its first put overwritten": {
			writes: writes{update, put("c", 0, 2)}, faults: []fault{{applied: true, then: writes{put("a", 2, 3)}}}, commits: 2,
		},
		"lost, and its lease taken": {
			writes: writes{update, checkB}, faults: []fault{{then: writes{put("b", 1, 3)}}}, want: storage.ErrConflict, commits: 2,
		},
		"only checks": {
			writes: writes{checkB}, faults: []fault{{then: writes{put("b", 1, 3)}}}, want: storage.ErrConflict, commits: 2,
		},
		"applied, and all of it overwritten": {
			writes: writes{update}, faults: []fault{{applied: true, then: writes{put("a", 2, 3)}}}, want: record.ErrOvertaken, commits: 2,
		},
		"only a delete, which anyone may have done": {
			writes: writes{{Action: storage.Delete, Key: "a", Expect: 1}}, faults: []fault{{applied: true}}, want: record.ErrOvertaken, commits: 2,
		},
		"kept out by a lock that may go again": {
			writes: writes{update, put("lock", 0, 2)}, faults: []fault{{then: writes{put("lock", 0, 3)}}}, want: record.ErrOvertaken, commits: 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := newFlaky(t, c.faults...)
				store.listFails = c.listFails
				err := record.Do(t.Context(), store, c.writes...)
				assert.ErrorIs(t, err, c.want)
				assert.Equal(t, errors.Is(c.want, storage.ErrConflict), errors.Is(err, storage.ErrConflict))
				assert.Equal(t, slices.Contains([]error{errDown, record.ErrOvertaken}, c.want), errors.Is(err, record.ErrUnknown))
				assert.Equal(t, c.commits, store.commits)
			})
		})
	}
}

func TestResumeRecognisesAnAttemptOfAnEarlierCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newFlaky(t, fault{applied: true}, fault{}, fault{}, fault{}, fault{})
		require.ErrorIs(t, record.Do(t.Context(), store, put("a", 1, 2)), record.ErrUnknown)
		assert.NoError(t, record.Resume(t.Context(), store, put("a", 1, 2)))
	})
}

func TestAContextThatEndsLeavesOpenOnlyWhatWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		err := record.Do(ctx, newFlaky(t, fault{}), put("a", 1, 2))
		assert.ErrorIs(t, err, record.ErrUnknown)
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		assert.Equal(t, context.DeadlineExceeded, record.Do(ctx, newFlaky(t), put("a", 1, 2)))
		assert.ErrorIs(t, record.Resume(ctx, newFlaky(t), put("a", 1, 2)), record.ErrUnknown)
	})
}

func TestNewVersionIsPositiveAndNeverRepeats(t *testing.T) {
	versions := make([]storage.Version, 40_000)
	var wg sync.WaitGroup
	for part := range slices.Chunk(versions, 10_000) {
		wg.Go(func() {
			for i := range part {
				part[i] = record.NewVersion()
			}
		})
	}
	wg.Wait()
	slices.Sort(versions)
	assert.Positive(t, versions[0])
	assert.Len(t, slices.Compact(versions), 40_000)
}

func TestACommitThatMayHaveLandedAfterItWasRefusedIsConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newFlaky(t, fault{applied: true})
		require.NoError(t, record.Do(t.Context(), store, put("new", 0, 2)))
		assert.Equal(t, store.commits+1, store.Counts().Commits)

		store = newFlaky(t, fault{applied: true})
		require.NoError(t, record.Do(t.Context(), store, put("a", 1, 2)))
		assert.Equal(t, store.commits, store.Counts().Commits, "a refusal for a version comes after the landing")
	})
}
