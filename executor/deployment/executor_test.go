package deployment_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

func (s *site) executor() orchestration.Executor {
	return deployment.Executor(s.Manager, func(_ context.Context, op orchestration.Operation) (string, deployment.Input, error) {
		return op.Runtime.ID, shop(op.Parameters["version"], "cart"), nil
	})
}

func upgradeTo(version string) *orchestration.Operation {
	return &orchestration.Operation{Runtime: orchestration.Runtime{ID: "web"}, Parameters: map[string]string{"version": version}}
}

// execute keeps the saved state, as the orchestration's manager does.
func (s *site) execute(op *orchestration.Operation) (orchestration.Result, error) {
	result, err := s.executor().Execute(s.ctx, *op)
	if result.Saved != nil {
		op.Saved = result.Saved
	}
	return result, err
}

func (s *site) requireAnswer(op *orchestration.Operation, want orchestration.Answer) orchestration.Result {
	s.t.Helper()
	result, err := s.execute(op)
	require.NoError(s.t, err)
	require.Equal(s.t, want, result.Answer)
	return result
}

func TestExecutorCreatesPollsAndPuts(t *testing.T) {
	s, op := newSite(t, memory.New()), upgradeTo("1")
	s.answer("apply cart", deployment.Report{After: time.Minute}, nil)
	result := s.requireAnswer(op, orchestration.AnswerPoll)
	assert.Equal(t, time.Minute, result.After)
	assert.Equal(t, `waiting for Service "cart"`, result.Message)

	s.restart()
	assert.Equal(t, `deployment "web" is at manifest 1`, s.requireAnswer(op, orchestration.AnswerDone).Message)
	assert.Equal(t, `deployment "web" is at manifest 1`, s.requireAnswer(upgradeTo("1"), orchestration.AnswerDone).Message)
	assert.Equal(t, `deployment "web" is at manifest 2`, s.requireAnswer(upgradeTo("2"), orchestration.AnswerDone).Message)
	assert.Equal(t, shopFiles("2", "cart"), s.files())
}

func TestExecutorAppendsOneManifestWhereverItCrashes(t *testing.T) {
	for point := range 10 {
		s, op := newSite(t, memory.New()), upgradeTo("2")
		created(s)
		require.True(t, s.crashAt(point, func() { _, _ = s.execute(op) }))
		s.restart()
		op.Interrupted = true
		if 0 < point && point < 9 {
			s.requireAnswer(op, orchestration.AnswerPoll)
			s.clock.Advance(hold)
		}
		assert.Equal(t, `deployment "web" is at manifest 2`, s.requireAnswer(op, orchestration.AnswerDone).Message)
		assert.Equal(t, shopFiles("2", "cart"), s.files())
	}
}

func TestExecutorWaitsForAnotherChange(t *testing.T) {
	s := newSite(t, memory.New())
	require.True(t, s.crashAt(1, func() { created(s) }))
	s.restart()
	op := upgradeTo("2")
	assert.Contains(t, s.requireAnswer(op, orchestration.AnswerDefer).Message, "another change is under way")

	op.Interrupted = true
	_, err := s.execute(op)
	assert.True(t, orchestration.IsTemporary(err), "one that may have begun is not deferred")
	s.clock.Advance(hold)
	s.requireAnswer(op, orchestration.AnswerDone)
}

func TestExecutorDoesNotUndoALaterChange(t *testing.T) {
	s, op := newSite(t, memory.New()), upgradeTo("2")
	created(s)
	s.answer("apply cart", deployment.Report{After: time.Minute}, nil)
	s.requireAnswer(op, orchestration.AnswerPoll)
	s.restart()
	s.must(s.Rollback(s.ctx, "web", 1))

	_, err := s.execute(op)
	require.EqualError(t, err, `deployment "web": another change has replaced manifest 2`)
	assert.False(t, orchestration.IsTemporary(err))
	assert.Equal(t, shopFiles("1", "cart"), s.files())
}

func TestExecutorErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, op := newSite(t, memory.New()), upgradeTo("1")
		fails := func(want error, temporary bool) {
			t.Helper()
			_, err := s.execute(op)
			require.ErrorIs(t, err, want)
			assert.Equal(t, temporary, orchestration.IsTemporary(err))
			s.restart()
		}
		errDown := errors.New("the database is down")
		s.onCommit = func([]storage.Write, func() error) error { return errDown }
		fails(errDown, true)
		s.answer("apply cart", deployment.Report{}, orchestration.Temporary(errQuota))
		fails(errQuota, true)
		s.answer("apply cart", deployment.Report{}, errQuota)
		fails(errQuota, false)

		op.TimedOut = true
		_, err := s.execute(op)
		require.ErrorContains(t, err, "left unfinished")
		assert.Empty(t, s.calls)

		op.TimedOut, op.Saved = false, []byte(`{"format":2}`)
		fails(deployment.ErrUnreadable, false)
		assert.Equal(t, 1, s.must(s.Get(s.ctx, "web")).Manifest)
	})
}

func TestExecutorDryRun(t *testing.T) {
	s := newSite(t, memory.New())
	dryRun := func(version string) string {
		message, err := s.executor().(orchestration.DryRunner).DryRun(s.ctx, *upgradeTo(version))
		require.NoError(t, err)
		return message
	}
	assert.Equal(t, `add Volume "data", add Service "cart"`, dryRun("1"))
	assert.Empty(t, s.records())
	created(s)
	assert.Equal(t, `change Service "cart"`, dryRun("2"))
	assert.Equal(t, shopFiles("1", "cart"), s.files())
}
