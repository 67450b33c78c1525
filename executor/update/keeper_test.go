package update_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/storage"
)

const clicksKey = "update\x1fclicks"

func (j *job) overwrite(value []byte) storage.Record {
	old, _ := j.store.Get(j.t.Context(), clicksKey)
	write := storage.Write{Action: storage.Put, Key: clicksKey, Expect: old.Version, Version: 1, Value: value}
	require.NoError(j.t, j.store.Commit(j.t.Context(), write))
	return storage.Record{Key: clicksKey, Version: 1, Value: value}
}

func TestAStatusThatCannotBeTrustedIsRefusedUntouched(t *testing.T) {
	for value, want := range map[string]string{
		`{"format": 3, "history": "of another shape"}`: "has format 3",
		`{"format": 1, "next": "x"}`:                   `record "update\x1fclicks" is damaged`,
		`not JSON`:                                     `record "update\x1fclicks" is damaged`,
		`{}`:                                           "it has no format",
		`{"format": 1, "next": 3}`:                     "lacks revision 3",
		`{"format": 1, "history": [{"number": 1, "name": "x", "spec": "{}"}]}`: "history[0] is damaged",
		`{"format": 1, "intent": {"update": {"phase": "x"}}}`:                  "not a phase",
		`{"format": 1, "intent": {"update": {"scaleOnly": true}}}`:             "has no current one",
		`{"format": 1, "control": {"reason": "update", "state": "Requested"}}`: "not a control",
	} {
		j := newJob(t)
		record := j.overwrite([]byte(value))
		assert.ErrorContains(t, j.updater().Set(t.Context(), v1), want)
		assert.ErrorContains(t, j.settle(), want)
		_, err := j.updater().Status(t.Context())
		assert.ErrorContains(t, err, want)

		after, err := j.store.Get(t.Context(), clicksKey)
		require.NoError(t, err)
		assert.Equal(t, record, after)
		assert.Empty(t, j.calls)
	}
}

// The file is never regenerated: every release must go on from it.
func TestAStatusOfFormatOneIsResumed(t *testing.T) {
	j := runningJob(t)
	j.set(v2)
	j.stepUntil("apply")
	value, err := os.ReadFile("testdata/status-1.json")
	require.NoError(t, err)
	j.overwrite(value)
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"v1", "v2"}, j.data)
	assert.Equal(t, 2, j.status().Current)
}

func TestAStepThatLosesARaceDoesNotAct(t *testing.T) {
	j := runningJob(t)
	j.set(v2)
	j.around = func(point string) {
		if point == "before save" {
			j.around = func(string) {}
			j.set(v3)
		}
	}
	_, err := j.step()
	require.ErrorIs(t, err, storage.ErrConflict)
	assert.Empty(t, j.calls)
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"v1", "v3"}, j.data)
}

func TestARequestThatLosesARaceIsNotLost(t *testing.T) {
	j := runningJob(t)
	j.around = func(point string) {
		j.around = func(string) {}
		require.NoError(t, j.updater().RequestSnapshot(t.Context()), point)
	}
	j.set(v2)
	assert.Equal(t, 2, j.status().Next)
	assert.Equal(t, update.ControlRequested, j.status().Control.State)
}

func TestACommitThatLandsAndFailsIsNotRepeated(t *testing.T) {
	j := runningJob(t)
	store := teststore.Wrap(j.store)
	j.store = store.LoseAnswers(func([]storage.Write) error {
		store.Intercept(nil)
		return errBoom
	})
	require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{}))
	assert.Len(t, j.status().History, 2)
}

func TestACallThatFindsItsWorkDoneConfirmsIt(t *testing.T) {
	j := runningJob(t)
	j.config.Keeper = update.InStore(teststore.Wrap(j.store).BeforeCommit(func([]storage.Write) error { return errBoom }))
	assert.ErrorIs(t, j.updater().Set(t.Context(), v1), errBoom)
	assert.ErrorIs(t, j.settle(), errBoom)
	_, err := j.operation("a", v1).call()
	assert.ErrorIs(t, err, errBoom)
}

func TestACallThatFindsItsWorkDoneNoticesAFailoverThatLostIt(t *testing.T) {
	j := runningJob(t)
	j.config.Keeper = update.InStore(teststore.Wrap(j.store).BeforeCommit(func([]storage.Write) error {
		read, err := j.store.List(t.Context(), storage.Query{})
		require.NoError(t, err)
		for _, r := range read {
			require.NoError(t, j.store.Commit(t.Context(), storage.Write{Action: storage.Delete, Key: r.Key, Expect: r.Version}))
		}
		return nil
	}))
	_, err := j.updater().Step(t.Context())
	assert.ErrorIs(t, err, storage.ErrConflict)
}
