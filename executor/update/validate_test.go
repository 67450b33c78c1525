package update_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/orchestration"
)

// validating is a job that refuses a negative number of replicas.
type validating struct{ *job }

func (v validating) Validate(_ context.Context, c update.Change[spec]) error {
	if c.Spec.Replicas < 0 {
		return update.Permanent(errors.New("replicas is negative"))
	}
	return v.call("validate", func() {})
}

func validates(j *job) { j.config.Workload = validating{j} }

func TestARevisionIsValidatedOnceBeforeAnythingIsTouched(t *testing.T) {
	j := runningJob(t, validates)
	j.errs["validate"] = errBoom
	err := j.update(v2)
	require.ErrorIs(t, err, errBoom)
	require.NotErrorIs(t, err, update.ErrFailed)

	clear(j.errs)
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"validate", "snapshot", "stop", "apply", "restore"}, j.calls)
}

func TestARefusedRevisionLeavesTheWorkloadRunning(t *testing.T) {
	for _, bad := range []spec{{Image: "v2", Replicas: -1}, {Image: "v1", Replicas: -1}} {
		j := runningJob(t, validates)
		assert.Equal(t, `error: update: "clicks": validating the revision: replicas is negative`, j.dryRun(bad))
		_, err := j.operation("a", bad).poll()
		require.ErrorContains(t, err, "validating the revision: replicas is negative")
		assert.False(t, orchestration.IsTemporary(err))

		require.NoError(t, j.update(v1))
		assert.Empty(t, j.calls)
	}
}

func TestARevisionThatArrivesMidwayIsValidatedToo(t *testing.T) {
	j := runningJob(t, validates)
	j.set(v2)
	j.stepUntil("apply")
	require.ErrorContains(t, j.update(spec{Image: "v3", Replicas: -1}), "replicas is negative")
	assert.Len(t, j.changes, 1)
	require.NoError(t, j.update(v3))
	assert.Equal(t, []string{"v1", "v3"}, j.data)
}

func TestAChangeOfScaleThatBecomesARestartIsValidatedAgain(t *testing.T) {
	j := runningJob(t, validates)
	j.known = j.checkpoint("chk")
	validations := 0
	j.around = func(point string) {
		if point == "after validate" {
			if validations++; validations == 1 {
				j.end(update.Failed)
			}
		}
	}
	require.NoError(t, j.update(scaled))
	assert.Equal(t, 2, validations)
	assert.Len(t, j.runs, 1)
}

func TestARetryValidatesAgain(t *testing.T) {
	j := runningJob(t, validates)
	j.triggerFailures = 4
	require.ErrorIs(t, j.update(v2), update.ErrFailed)
	j.errs["validate"] = update.Permanent(errBoom)
	require.NoError(t, j.updater().Retry(t.Context()))
	assert.ErrorContains(t, j.settle(), "validating the revision: boom")
}
