package update_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/orchestration"
)

var scaled = spec{Image: "v1", Replicas: 5}

// onProbation has made the change, and its run has just been seen running.
func onProbation(t *testing.T, s spec, startTimeout time.Duration) *job {
	j := runningJob(t)
	j.config.MinUptime, j.config.StartTimeout = time.Minute, startTimeout
	j.set(s)
	require.ErrorIs(t, j.settle(), errStillWaiting)
	require.Contains(t, j.status().Message, "to stay up until 2027-01-09 22:01:0")
	return j
}

// look makes one step that must leave the update waiting, and lets d pass.
func (j *job) look(d time.Duration) {
	j.t.Helper()
	after, err := j.updater().Step(j.t.Context())
	require.NoError(j.t, err)
	require.Positive(j.t, after)
	j.pass(d)
}

func TestARunMustStayUpForMinUptime(t *testing.T) {
	for _, s := range []spec{v2, scaled} {
		j := onProbation(t, s, 0)
		saves := j.saves
		j.look(time.Second)
		assert.Equal(t, saves, j.saves, "waiting writes nothing")

		j.state = update.Deploying
		j.look(time.Hour)
		j.state = update.Running
		j.look(time.Minute - 1)
		j.look(1)
		require.NoError(t, j.settle())
		assert.Equal(t, 2, j.status().Current)
	}
}

func TestARestartBetweenTwoLooksCountsIfItIsReported(t *testing.T) {
	j := onProbation(t, v2, 0)
	j.pass(time.Hour)
	j.runningSince = j.clock.Now().Add(-time.Second)
	j.look(59 * time.Second)
	after, err := j.step()
	require.NoError(t, err)
	assert.Zero(t, after)
}

func TestUptimeFromBeforeAChangeOfScaleDoesNotCount(t *testing.T) {
	j := runningJob(t)
	j.config.MinUptime, j.runningSince = time.Minute, j.clock.Now().Add(-time.Hour)
	require.ErrorIs(t, j.update(scaled), errStillWaiting)
	require.NoError(t, j.settle())
}

func TestARunThatEndsWithinMinUptimeFailsTheUpdate(t *testing.T) {
	for _, s := range []spec{v2, scaled} {
		for _, state := range []update.RunState{update.Failed, update.Canceled, update.Succeeded} {
			j := onProbation(t, s, 0)
			j.message = "out of memory"
			j.end(state)
			require.ErrorIs(t, j.settle(), update.ErrFailed)
			assert.Contains(t, j.status().Failure, "ended as "+string(state))
			assert.Contains(t, j.status().Failure, ": out of memory")
		}
	}
}

func TestARunThatKeepsCrashingFailsTheUpdateAtItsStartTimeout(t *testing.T) {
	for name, crash := range map[string]func(*job){
		"seen down":     func(j *job) { j.state = update.Deploying },
		"unknown":       func(j *job) { j.state = update.Unknown },
		"reported anew": func(j *job) { j.runningSince = j.clock.Now() },
	} {
		for _, s := range []spec{v2, scaled} {
			j := onProbation(t, s, 2*time.Minute)
			j.message = "open() threw"
			crash(j)
			j.look(2 * time.Minute)
			crash(j)
			_, err := j.step()
			require.ErrorIs(t, err, update.ErrFailed, name)
			assert.Regexp(t, `within StartTimeout \(2m0s\): .*: open\(\) threw$`, j.status().Failure, name)
		}
	}
}

func TestAnOutageOfTheUpdaterIsNotHeldAgainstTheRun(t *testing.T) {
	j := runningJob(t)
	j.config.MinUptime, j.config.StartTimeout = 10*time.Second, time.Minute
	j.set(v2)
	j.stepUntil("restore")
	j.pass(time.Hour)
	require.NoError(t, j.settle())
}

func TestStartTimeoutEndsEveryWaitForARun(t *testing.T) {
	for want, tc := range map[string]struct {
		spoil func(*job)
		spec  spec
	}{
		"to start":               {func(j *job) { j.stuckImage = "v2" }, v2},
		"cannot take a snapshot": {func(j *job) { j.state = update.Deploying }, v2},
		"to be ready":            {func(j *job) { j.stuckPart = "workers" }, scaled},
	} {
		j := runningJob(t)
		j.config.StartTimeout = 20 * time.Second
		tc.spoil(j)
		require.ErrorIs(t, j.update(tc.spec), update.ErrFailed, want)
		assert.Contains(t, j.status().Failure, want)

		require.NoError(t, j.updater().Retry(t.Context()))
		j.look(time.Second)
		j.stuckImage, j.stuckPart, j.state = "", "", update.Running
		require.NoError(t, j.settle(), want)
	}
}

func TestAChangeOfScaleIsNotFinishedWithNothingRunning(t *testing.T) {
	for name, request := range map[string]func(*job){
		"Set":      func(j *job) { j.set(v1) },
		"Rollback": func(j *job) { require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{})) },
		"a spec taken back": func(j *job) {
			j.set(v2)
			j.set(scaled)
		},
	} {
		for _, state := range []update.RunState{update.Canceled, update.Failed, update.Absent, update.Deploying, update.Unknown} {
			j := runningJob(t)
			require.NoError(t, j.update(scaled))
			j.end(state)
			request(j)
			require.ErrorIs(t, j.settle(), errStillWaiting, "%s, %s", name, state)
			assert.NotEqual(t, update.Finished, j.status().State)
		}

		j := runningJob(t)
		require.NoError(t, j.update(scaled))
		j.known = j.checkpoint("chk")
		j.end(update.Canceled)
		request(j)
		require.NoError(t, j.settle(), name)
		assert.Equal(t, update.Running, j.state, name)
		assert.Equal(t, []string{"v1", "v1"}, j.data, name)
	}
}

func TestARunThatEndsWhileItIsScaledIsStartedByARetry(t *testing.T) {
	j := runningJob(t)
	j.set(scaled)
	j.stepUntil("apply")
	j.known = j.checkpoint("chk")
	j.end(update.Failed)
	require.ErrorContains(t, j.settle(), "the run ended as Failed while it was being scaled")

	require.NoError(t, j.updater().Retry(t.Context()))
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"v1", "v1"}, j.data)
	assert.Equal(t, scaled, j.runs[0].Spec)
}

func TestARunThatHasDoneItsWorkIsNotRunAgain(t *testing.T) {
	j := runningJob(t)
	j.known = j.checkpoint("chk")
	j.end(update.Succeeded)
	j.operation("a", v1).pollsTo(orchestration.AnswerSkip)
	require.NoError(t, j.update(scaled))
	assert.Equal(t, []string{"apply"}, j.calls)

	j.known.Final = true
	require.NoError(t, j.update(v1))
	assert.Equal(t, update.Running, j.state, "one that was stopped with a snapshot has not done its work")
}

func TestAnOperationStartsAStoppedWorkloadThatHasItsSpec(t *testing.T) {
	for _, state := range []update.RunState{update.Failed, update.Canceled} {
		j := runningJob(t)
		j.end(state)
		_, err := j.operation("a", v1).poll()
		require.ErrorContains(t, err, "has no snapshot")

		j = runningJob(t)
		j.known = j.checkpoint("chk")
		j.end(state)
		assert.Equal(t, "would restart the workload", j.dryRun(v1))
		j.operation("a", v1).pollsTo(orchestration.AnswerDone)
		assert.Equal(t, []string{"v1", "v1"}, j.data)
	}
}

func TestAnOperationWaitsForAWorkloadThatHasItsSpecAndIsNotUp(t *testing.T) {
	for name, spoil := range map[string]func(*job){
		"restarting":   func(j *job) { j.state = update.Deploying },
		"unknown":      func(j *job) { j.state = update.Unknown },
		"just came up": func(j *job) { j.config.MinUptime, j.runningSince = time.Minute, j.clock.Now() },
	} {
		j := runningJob(t)
		spoil(j)
		assert.Equal(t, "would wait for the workload to be up", j.dryRun(v1), name)
		op := j.operation("a", v1)
		op.pollsTo(orchestration.AnswerDefer)

		j.state = update.Running
		j.pass(time.Minute)
		op.pollsTo(orchestration.AnswerDone)
		assert.Empty(t, j.calls, name)
	}
}

func TestAnOperationLeavesAWorkloadThatWasCanceledOnRequest(t *testing.T) {
	for _, cancel := range []func(*update.Updater[spec]) error{
		func(u *update.Updater[spec]) error { return u.Cancel(t.Context()) },
		func(u *update.Updater[spec]) error { return u.CancelWithoutSnapshot(t.Context()) },
	} {
		j := runningJob(t, func(j *job) { j.unguarded = true })
		require.NoError(t, cancel(j.updater()))
		require.NoError(t, j.settle())
		assert.Contains(t, j.operation("a", v1).pollsTo(orchestration.AnswerSkip).Message, "was canceled on request")

		require.NoError(t, j.updater().SetFrom(t.Context(), v1, j.checkpoint("chk").Location))
		require.NoError(t, j.settle())
		j.pass(time.Hour)
		j.end(update.Failed)
		_, err := j.operation("b", v1).poll()
		assert.ErrorIs(t, err, update.ErrFailed, "the cancel is over")
	}
}

func (j *job) dryRun(s spec) string {
	message, err := j.executor(s).(orchestration.DryRunner).DryRun(j.t.Context(), orchestration.Operation{})
	if err != nil {
		return "error: " + err.Error()
	}
	return message
}
