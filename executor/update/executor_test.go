package update_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// operation calls the executor as a manager would.
type operation struct {
	orchestration.Operation
	job      *job
	executor orchestration.Executor
}

func (j *job) executor(s spec) orchestration.Executor {
	return update.Executor(func(context.Context, orchestration.Operation) (update.Config[spec], spec, error) {
		return j.config, s, nil
	})
}

func (j *job) operation(id string, s spec) *operation {
	return &operation{orchestration.Operation{ID: id}, j, j.executor(s)}
}

func (o *operation) call() (orchestration.Result, error) {
	result, err := o.executor.Execute(o.job.t.Context(), o.Operation)
	if result.Saved != nil {
		o.Saved = result.Saved
	}
	o.job.pass(result.After)
	return result, err
}

// poll calls for as long as the answer is to poll.
func (o *operation) poll() (result orchestration.Result, err error) {
	for range 40 {
		if result, err = o.call(); err != nil || result.Answer != orchestration.AnswerPoll {
			break
		}
	}
	return result, err
}

func (o *operation) pollsTo(want orchestration.Answer) orchestration.Result {
	o.job.t.Helper()
	result, err := o.poll()
	require.NoError(o.job.t, err)
	require.Equal(o.job.t, want, result.Answer, result.Message)
	return result
}

func (o *operation) callUntil(call string) {
	for range 40 {
		result, err := o.call()
		require.NoError(o.job.t, err)
		require.Equal(o.job.t, orchestration.AnswerPoll, result.Answer)
		if slices.Contains(o.job.calls, call) {
			return
		}
	}
	require.Fail(o.job.t, "never called", call)
}

func TestAnOperationPollsToItsEndAndAnotherIsSkipped(t *testing.T) {
	j := runningJob(t)
	assert.Equal(t, "updated to revision 2", j.operation("a", v2).pollsTo(orchestration.AnswerDone).Message)
	assert.Equal(t, []string{"v1", "v2"}, j.data)
	assert.Equal(t, "revision 2 already has this spec", j.operation("b", v2).pollsTo(orchestration.AnswerSkip).Message)
}

func TestAnOperationInterruptedAnywhereSucceeds(t *testing.T) {
	for _, keepsSaved := range []bool{true, false} {
		everyCrash(t, func(around func(string)) {
			j := runningJob(t)
			j.around = around
			op := j.operation("a", v2)
			for !survives(func() { op.pollsTo(orchestration.AnswerDone) }) {
				if op.Interrupted = true; !keepsSaved {
					op.Saved = nil
				}
			}
			assert.Equal(t, []string{"v1", "v2"}, j.data)
			assert.Len(t, j.runs, 1)
			assert.Len(t, j.snapshots, 1)
		})
	}
}

func TestAnOperationIsDeferredWhileNothingHasBegun(t *testing.T) {
	for want, spoil := range map[string]func(*job){
		"unknown":                  func(j *job) { j.state = update.Unknown },
		"deploying":                func(j *job) { j.state = update.Deploying },
		"could not be triggered":   func(j *job) { j.triggerFailures = 1 },
		"waiting for the snapshot": func(j *job) { require.NoError(t, j.updater().RequestSnapshot(t.Context())) },
	} {
		j := runningJob(t)
		spoil(j)
		op := j.operation("a", v2)
		result, err := op.call()
		require.NoError(t, err)
		assert.Equal(t, orchestration.AnswerDefer, result.Answer, want)
		assert.Contains(t, result.Message, want)

		j.state = update.Running
		op.pollsTo(orchestration.AnswerDone)
	}
}

func TestAPollLongAfterTheSnapshotDoesNotBeginAgain(t *testing.T) {
	for _, meanwhile := range []func(*job){
		func(j *job) { j.pass(36 * time.Hour) },
		func(j *job) {
			j.snapshotFailures = 1
			j.pass(0)
			require.NoError(t, j.settle())
			j.pass(36 * time.Hour)
		},
	} {
		j := runningJob(t)
		op := j.operation("a", v2)
		result, err := op.executor.Execute(t.Context(), op.Operation)
		require.NoError(t, err)
		op.Saved = result.Saved
		meanwhile(j)

		op.pollsTo(orchestration.AnswerDefer)
		assert.Len(t, j.snapshots, 1)
		assert.Equal(t, []string{"snapshot"}, j.calls)
		op.pollsTo(orchestration.AnswerDone)
	}
}

func TestAStepFromElsewhereLeavesADeferredUpdateAlone(t *testing.T) {
	j := runningJob(t)
	j.triggerFailures = 1
	j.operation("a", v2).pollsTo(orchestration.AnswerDefer)

	require.NoError(t, j.updater().RequestSnapshot(t.Context()))
	require.NoError(t, j.settle())
	assert.Equal(t, update.ControlSucceeded, j.status().Control.State)
	assert.Equal(t, []string{"snapshot"}, j.calls)

	require.NoError(t, j.update(v2))
	assert.Equal(t, []string{"v1", "v2"}, j.data, "Set takes it over")
}

func TestAFailedUpdateFailsItsOperationAndTheNextRetriesIt(t *testing.T) {
	j := runningJob(t)
	j.badImage = "v2"
	op := j.operation("a", v2)
	for range 2 {
		_, err := op.poll()
		require.ErrorIs(t, err, update.ErrFailed)
		assert.False(t, orchestration.IsTemporary(err))
		op.Saved, op.Interrupted = nil, true
	}
	assert.Len(t, j.runs, 1)

	j.badImage = ""
	j.operation("b", v2).pollsTo(orchestration.AnswerDone)
	assert.Equal(t, []string{"v1", "v2"}, j.data)
}

func TestWhichErrorsAreTemporary(t *testing.T) {
	for name, tc := range map[string]struct {
		spoil     func(*job, *operation)
		temporary bool
	}{
		"boom":                   {func(j *job, _ *operation) { j.errs["apply"] = errBoom }, true},
		"observing":              {func(j *job, _ *operation) { j.errs["observe"] = update.Permanent(errBoom) }, false},
		"Name must not be empty": {func(j *job, _ *operation) { j.config.Name = "" }, false},
		"has format 3":           {func(j *job, _ *operation) { j.overwrite([]byte(`{"format": 3}`)) }, false},
		"the limit is 32 K":      {func(j *job, o *operation) { o.executor = j.executor(spec{Image: strings.Repeat("a", 1<<16)}) }, false},
		"assert.AnError": {func(j *job, o *operation) {
			o.executor = update.Executor(func(context.Context, orchestration.Operation) (update.Config[spec], spec, error) {
				return j.config, v2, assert.AnError
			})
		}, false},
	} {
		j := runningJob(t)
		op := j.operation("a", v2)
		tc.spoil(j, op)
		_, err := op.poll()
		require.ErrorContains(t, err, name)
		assert.Equal(t, tc.temporary, orchestration.IsTemporary(err), name)
	}
}

func TestAnOperationDoesNotFightAPersonsRollback(t *testing.T) {
	j := runningJob(t)
	op := j.operation("a", v2)
	op.callUntil("stop")
	j.set(v2)
	op.callUntil("apply")
	require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{}))
	_, err := op.call()
	require.ErrorContains(t, err, "was given another spec")
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"v1", "v1"}, j.data)
}

func TestATimeoutGivesUpOnlyAnUpdateThatHasTouchedNothing(t *testing.T) {
	j := runningJob(t)
	op := j.operation("a", v2)
	op.callUntil("snapshot")
	op.TimedOut = true
	_, err := op.call()
	require.NoError(t, err)
	assert.ErrorContains(t, j.settle(), "timed out before the workload was touched, during a snapshot")
	assert.Equal(t, []string{"snapshot"}, j.calls)

	op = j.operation("b", v2)
	op.callUntil("apply")
	op.TimedOut = true
	_, err = op.call()
	assert.ErrorContains(t, err, "left midway to revision 2: waiting for the workload to be ready")
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"v1", "v2"}, j.data)
}

func TestADryRunNamesTheFieldsAndChangesNothing(t *testing.T) {
	j := runningJob(t)
	saves := j.saves
	for want, s := range map[string]spec{
		"would change nothing":         v1,
		"would scale replicas":         {Image: "v1", Replicas: 2},
		"would update image, replicas": {Image: "v2", Replicas: 2},
	} {
		got, err := j.executor(s).(orchestration.DryRunner).DryRun(t.Context(), orchestration.Operation{})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	assert.Equal(t, saves, j.saves)
	assert.Empty(t, j.calls)
}

func TestAManagerThatWasDownUntilMondayStopsNothingBeforeSaturday(t *testing.T) {
	j := runningJob(t)
	fleet := orchestration.Fleet{{ID: "clicks", Windows: []window.Window{window.MustParse("Sat 22:00-04:00 UTC")}}}
	restart := func() *orchestration.Manager {
		m, err := orchestration.New(orchestration.Config{Store: j.store, Resolver: fleet, Executor: j.executor(v2), Clock: j.clock})
		require.NoError(t, err)
		return m
	}
	drive := func(m *orchestration.Manager, passes int) (done bool) {
		for range passes {
			pass, err := m.Reconcile(t.Context(), "upgrade")
			require.NoError(t, err)
			j.pass(pass.After)
			done = pass.Done
		}
		return done
	}
	m := restart()
	_, err := m.Submit(t.Context(), orchestration.Spec{ID: "upgrade", Targets: orchestration.All()})
	require.NoError(t, err)
	drive(m, 1)
	require.Equal(t, []string{"snapshot"}, j.calls)

	j.clock.Set(time.Date(2027, 1, 11, 12, 0, 0, 0, time.UTC))
	m = restart()
	assert.False(t, drive(m, 20))
	assert.Equal(t, []string{"snapshot"}, j.calls)
	assert.Len(t, j.snapshots, 1)

	j.clock.Set(time.Date(2027, 1, 16, 22, 0, 0, 0, time.UTC))
	require.True(t, drive(m, 20))
	rollout, err := m.Get(t.Context(), "upgrade")
	require.NoError(t, err)
	assert.Equal(t, orchestration.Succeeded, rollout.State)
	assert.Equal(t, []string{"v1", "v2"}, j.data)
}
