package update_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
)

func TestNewNamesWhatIsWrong(t *testing.T) {
	type config = update.Config[spec]
	for want, spoil := range map[string]func(*config){
		"Name must not be empty":     func(c *config) { c.Name = "" },
		"the limit is 255":           func(c *config) { c.Name = strings.Repeat("a", 256) },
		"has a control character":    func(c *config) { c.Name = "a\x1fb" },
		"Workload is required":       func(c *config) { c.Workload = nil },
		"Keeper is required":         func(c *config) { c.Keeper = update.InStore(nil) },
		"MaxSnapshotAge is negative": func(c *config) { c.MaxSnapshotAge = -1 },
		"MinUptime is negative":      func(c *config) { c.MinUptime = -1 },
		"StartTimeout is negative":   func(c *config) { c.StartTimeout = -1 },
		"PollInterval is negative":   func(c *config) { c.PollInterval = -1 },
		`Fields.Scale[1]: "a..b"`:    func(c *config) { c.Fields.Scale = []string{"a", "a..b"} },
	} {
		c := newJob(t).config
		spoil(&c)
		_, err := update.New(c)
		assert.ErrorContains(t, err, want)
	}
}

func TestANewWorkloadNeedsNoSnapshot(t *testing.T) {
	j := newJob(t)
	status, err := j.updater().Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, update.NoUpdate, status.State)
	require.NoError(t, j.settle())
	assert.Zero(t, j.saves)

	require.NoError(t, j.update(v1))
	assert.Equal(t, []string{"apply", "restore"}, j.calls)
	assert.Empty(t, j.runs[0].Snapshot)
}

func TestAnUpdateSnapshotsStopsAppliesAndRestores(t *testing.T) {
	j := runningJob(t)
	oldRun := j.run
	require.NoError(t, j.update(v2))

	assert.Equal(t, []string{"snapshot", "stop", "apply", "restore"}, j.calls)
	assert.Equal(t, []string{"v1", "v2"}, j.data)
	assert.Equal(t, []string{
		"UpdatePreparing", "SnapshotRequested", "SnapshotInProgress", "SnapshotSucceeded", "UpdateInProgress", "UpdateFinished",
	}, j.reasons())
	status := j.status()
	assert.Equal(t, update.Finished, status.State)
	assert.Equal(t, [2]int{2, 0}, [2]int{status.Current, status.Next})
	assert.Empty(t, status.Message)
	assert.Equal(t, update.ReasonUpdate, status.Snapshot.Reason)
	assert.Equal(t, oldRun, status.Snapshot.Run)
	assert.Equal(t, "handle-"+status.Snapshot.ID, status.Snapshot.Handle)
	assert.Equal(t, status.Snapshot.Location, j.runs[0].Snapshot)
	assert.False(t, j.runs[0].Rewind)
}

func TestTheSameSpecOrIgnoredFieldsChangeNothing(t *testing.T) {
	j := runningJob(t)
	saves := j.saves
	require.NoError(t, j.update(v1))
	require.NoError(t, j.update(spec{Image: "v1", Restart: "never"}))
	assert.Equal(t, saves, j.saves)
	assert.Empty(t, j.calls)
}

func TestNewlyIgnoringAFieldRestartsNothing(t *testing.T) {
	j := runningJob(t)
	j.config.Fields.Ignore = []string{"image"}
	require.NoError(t, j.update(v1))
	assert.Empty(t, j.calls)
}

func TestTheFastPathIsOnlyForScale(t *testing.T) {
	j := runningJob(t)
	run := j.run
	require.NoError(t, j.update(spec{Image: "v1", Replicas: 5, Recreate: true}))
	assert.Equal(t, []string{"apply"}, j.calls)
	assert.Equal(t, []string{"UpdateInProgress", "UpdateFinished"}, j.reasons())
	revision := j.status().History[1]
	assert.Equal(t, []update.Change[spec]{{Revision: revision.Name, Spec: spec{Image: "v1", Replicas: 5}, ScaleOnly: true}}, j.changes)
	assert.Equal(t, run, revision.Run)

	j = runningJob(t)
	require.NoError(t, j.update(spec{Image: "v1", Replicas: 5, Memory: "2Gi"}))
	assert.Equal(t, []string{"snapshot", "stop", "apply", "restore"}, j.calls)
}

func TestTheSpecSaysWhetherToRecreate(t *testing.T) {
	for _, recreate := range []bool{false, true} {
		j := runningJob(t)
		require.NoError(t, j.update(spec{Image: "v2", Recreate: recreate}))
		assert.Equal(t, recreate, j.changes[0].Recreate)
	}
}

func TestTheRunIsSubmittedOnlyOnceTheWorkloadIsReady(t *testing.T) {
	j := runningJob(t)
	j.stuckPart = "workers"
	require.ErrorIs(t, j.update(v2), errStillWaiting)
	assert.Empty(t, j.runs)
	assert.Equal(t, "waiting for the workload to be ready", j.status().Message)

	j.stuckPart = ""
	j.pass(24 * time.Hour)
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"v1", "v2"}, j.data, "the snapshot of a stopped run does not age")
}

func TestFinishedMeansConverged(t *testing.T) {
	for _, next := range []spec{{Image: "v2", Ingress: true}, {Image: "v1", Ingress: true, Replicas: 2}} {
		j := runningJob(t)
		require.NoError(t, j.update(spec{Image: "v1", Ingress: true}))
		j.stuckPart = "ingress"
		require.ErrorIs(t, j.update(next), errStillWaiting)
		assert.Equal(t, update.InProgress, j.status().State)
		assert.Equal(t, `waiting for part "ingress" to have the new revision`, j.status().Message)

		delete(j.parts, "ingress")
		require.ErrorIs(t, j.settle(), errStillWaiting)
		assert.Equal(t, `waiting for part "ingress" to appear`, j.status().Message)

		j.parts["ingress"] = j.parts["workers"]
		require.NoError(t, j.settle())

		require.NoError(t, j.update(v3), "a part that the spec no longer has is not waited for")
		assert.NotEqual(t, j.parts["workers"], j.parts["ingress"])
	}
}

func TestWaitingWritesNothing(t *testing.T) {
	for _, call := range []string{"snapshot", "stop", "apply", "restore"} {
		j := runningJob(t)
		j.set(v2)
		j.stepUntil(call)
		saves := j.saves
		for range 3 {
			after, err := j.updater().Step(t.Context())
			require.NoError(t, err)
			assert.Equal(t, time.Second, after)
		}
		assert.Equal(t, saves, j.saves, call)
		assert.NotEmpty(t, j.status().Message, call)
	}
}

func TestANewSpecMidwayBecomesTheNextAndKeepsTheSnapshot(t *testing.T) {
	for _, call := range []string{"snapshot", "stop", "apply", "restore"} {
		for _, next := range []spec{v3, {Image: "v1", Replicas: 9}} {
			if call == "snapshot" && next != v3 {
				continue // Nothing is touched yet, so that is a plain change of scale.
			}
			j := runningJob(t)
			j.stuckImage = "v2"
			j.set(v2)
			j.stepUntil(call)
			require.NoError(t, j.update(next), call)
			assert.Equal(t, []string{"v1", next.Image}, j.data, call)
			assert.Len(t, j.snapshots, 1, call)
			assert.Equal(t, 3, j.status().Current, call)
		}
	}
}

func TestANewSpecAfterTheNewRunHasBegunSnapshotsThatRun(t *testing.T) {
	j := runningJob(t)
	j.stuckPart = "ingress"
	require.ErrorIs(t, j.update(spec{Image: "v2", Ingress: true}), errStillWaiting)
	require.NoError(t, j.update(v3))
	assert.Equal(t, []string{"v1", "v2", "v3"}, j.data)
}

func TestANewSpecIsAppliedOverPartsThatNoLongerAnswer(t *testing.T) {
	j := runningJob(t)
	j.set(v2)
	j.stepUntil("apply")
	j.state = update.Unknown
	require.ErrorIs(t, j.update(v3), errStillWaiting)
	assert.Equal(t, v3, j.changes[len(j.changes)-1].Spec)
	assert.Empty(t, j.runs)
}

func TestTakingASpecBackInTimeTouchesNothing(t *testing.T) {
	j := runningJob(t)
	j.set(v2)
	j.stepUntil("snapshot")
	require.NoError(t, j.update(v1))
	assert.Equal(t, []string{"snapshot"}, j.calls)
	assert.Equal(t, update.Finished, j.status().State)

	j = runningJob(t, func(j *job) { j.stopsWithSnapshot = true })
	j.set(v2)
	j.stepUntil("snapshot")
	require.NoError(t, j.update(v1))
	assert.Equal(t, []string{"v1", "v1"}, j.data, "a run that stopped with its snapshot is started again")
}

func TestARunThatFailsFailsTheUpdateAndLosesNothing(t *testing.T) {
	for _, next := range []string{"v2", "v3"} {
		j := runningJob(t)
		j.badImage = "v2"
		err := j.update(v2)
		require.ErrorIs(t, err, update.ErrFailed)
		assert.ErrorContains(t, err, "ended as Failed")
		assert.ErrorIs(t, j.update(v2), update.ErrFailed, "the same spec is not tried again by itself")
		assert.Equal(t, update.Warning, j.events[len(j.events)-1].Type)

		j.badImage = ""
		j.pass(24 * time.Hour)
		if next == "v2" {
			require.NoError(t, j.updater().Retry(t.Context()))
		}
		require.NoError(t, j.update(spec{Image: next}))
		assert.Equal(t, []string{"v1", next}, j.data)
		assert.NotEqual(t, j.runs[0].ID, j.runs[1].ID)
	}
}

func TestAFirstInstallThatFailsCanBeMended(t *testing.T) {
	j := newJob(t)
	j.badImage, j.stuckImage = "v1", "v2"
	require.ErrorIs(t, j.update(v1), update.ErrFailed)
	require.ErrorIs(t, j.update(v2), errStillWaiting)
	require.NoError(t, j.update(v3))
}

func TestAWorkloadsErrorIsRetriedUnlessPermanent(t *testing.T) {
	assert.NoError(t, update.Permanent(nil))
	for _, call := range []string{"observe", "poll", "stop", "apply", "restore"} {
		j := runningJob(t)
		j.errs[call] = errBoom
		err := j.update(v2)
		require.ErrorIs(t, err, errBoom, call)
		require.NotErrorIs(t, err, update.ErrFailed, call)
		assert.Contains(t, j.status().Message, "boom")

		if call != "observe" && call != "poll" {
			j.errs[call] = update.Permanent(errBoom)
			require.ErrorIs(t, j.settle(), update.ErrFailed, call)
			assert.Contains(t, j.status().Failure, "boom")
			require.NoError(t, j.updater().Retry(t.Context()))
		}
		clear(j.errs)
		require.NoError(t, j.settle(), call)
		assert.Equal(t, []string{"v1", "v2"}, j.data, call)
	}
}

func TestAShutdownIsNoFailure(t *testing.T) {
	j := runningJob(t)
	j.set(v2)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	j.errs["snapshot"] = context.Canceled
	j.around = func(point string) {
		if point == "before snapshot" {
			cancel()
		}
	}
	_, err := j.updater().Step(ctx)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, update.SnapshotRequested, j.status().Snapshot.State)
}

func TestUnknownNeverCountsAsStopped(t *testing.T) {
	for _, state := range []update.RunState{update.Unknown, "", "HIBERNATING"} {
		for _, call := range []string{"", "stop", "apply"} {
			j := runningJob(t)
			j.set(v2)
			if call != "" {
				j.stepUntil(call)
			}
			j.pass(0)
			was, changes := j.state, len(j.changes)
			j.state = state
			require.ErrorIs(t, j.settle(), errStillWaiting)
			assert.Equal(t, "the workload's state is unknown", j.status().Message)
			assert.Len(t, j.changes, changes)
			assert.Empty(t, j.runs)

			j.state = was
			require.NoError(t, j.settle())
		}
	}
}

func TestARunThatComesBackIsSnapshottedAgain(t *testing.T) {
	for _, call := range []string{"apply", "restore"} {
		j := runningJob(t)
		j.errs[call] = errBoom
		require.ErrorIs(t, j.update(v2), errBoom)
		clear(j.errs)
		j.state, j.data = update.Running, append(j.data, "revived")
		require.NoError(t, j.settle())
		assert.Equal(t, []string{"v1", "revived", "v2"}, j.data)
	}
}

func TestFlinksStates(t *testing.T) {
	for want, states := range map[update.RunState]string{
		update.Succeeded: "FINISHED", update.Canceled: "CANCELED", update.Failed: "FAILED",
		update.Running: "INITIALIZING,CREATED,RUNNING,FAILING,CANCELLING,RESTARTING,RECONCILING,SUSPENDED",
		update.Unknown: ",finished,SOMETHING_NEW",
	} {
		for state := range strings.SplitSeq(states, ",") {
			assert.Equal(t, want, update.FlinkState(state), state)
		}
	}
}

func TestAFlinkJobRunsOnlyWhenAllItsTasksDo(t *testing.T) {
	all := update.FlinkTasks{Total: 3, Running: 3}
	for want, states := range map[update.RunState]string{
		update.Succeeded: "FINISHED", update.Canceled: "CANCELED", update.Failed: "FAILED", update.Running: "RUNNING",
		update.Deploying: "INITIALIZING,CREATED,FAILING,CANCELLING,RESTARTING,RECONCILING,SUSPENDED",
		update.Unknown:   ",running,SOMETHING_NEW",
	} {
		for state := range strings.SplitSeq(states, ",") {
			assert.Equal(t, want, update.FlinkJobState(state, all), state)
		}
	}
	for tasks, want := range map[update.FlinkTasks]update.RunState{
		{}:                                  update.Deploying,
		{Total: 3, Running: 2}:              update.Deploying,
		{Total: 3, Finished: 3}:             update.Deploying,
		{Total: 3, Running: 2, Finished: 1}: update.Running,
	} {
		assert.Equal(t, want, update.FlinkJobState("RUNNING", tasks), tasks)
	}
}

func TestRunIDs(t *testing.T) {
	j := runningJob(t)
	first := j.run
	require.NoError(t, j.update(v2))
	require.NoError(t, j.update(v1))
	assert.Equal(t, "451f4646b7d7338cc973286f4384dbca", first, "a release must derive the IDs that an earlier one did")
	assert.Regexp(t, "^[0-9a-f]{32}$", j.run)
	assert.NotEqual(t, first, j.run, "the same spec under a new number is a new run")
	assert.NotEqual(t, first, runningJob(t, func(j *job) { j.config.Name = "views" }).run)

	j = runningJob(t, func(j *job) { j.ownIDs = true })
	assert.Regexp(t, "^own-", j.status().History[0].Run)
}

type fixedID struct{ *job }

func (f fixedID) Restore(context.Context, update.Run[spec]) (string, error) { return f.run, nil }

func TestARunWithTheOldOnesIDIsRefused(t *testing.T) {
	j := runningJob(t)
	j.config.Workload = fixedID{j}
	assert.ErrorContains(t, j.update(v2), "has the old one's ID")
}

func TestTheHistoryKeepsTenAndAlwaysTheCurrentAndTheNext(t *testing.T) {
	numbers := func(j *job) (numbers []int) {
		for _, r := range j.status().History {
			numbers = append(numbers, r.Number)
		}
		return numbers
	}
	j := runningJob(t)
	for i := range 14 {
		j.set(spec{Image: fmt.Sprint("try-", i)})
	}
	assert.Equal(t, []int{1, 7, 8, 9, 10, 11, 12, 13, 14, 15}, numbers(j))
	require.NoError(t, j.settle())
	j.set(v2)
	assert.Equal(t, []int{7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, numbers(j))
}

func TestGoingBackReusesTheDigestUnderANewNumber(t *testing.T) {
	for name, tc := range map[string]struct {
		back func(*update.Updater[spec]) error
		data []string
	}{
		"Set":      {func(u *update.Updater[spec]) error { return u.Set(t.Context(), v1) }, []string{"v1", "v2", "v1"}},
		"Rollback": {func(u *update.Updater[spec]) error { return u.Rollback(t.Context(), 1, update.RollbackOptions{}) }, []string{"v1", "v2", "v1"}},
		"with its snapshot": {func(u *update.Updater[spec]) error {
			return u.Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true})
		}, []string{"v1", "v1"}},
	} {
		j := runningJob(t)
		require.NoError(t, j.update(v2))
		j.pass(24 * time.Hour)
		require.NoError(t, tc.back(j.updater()))
		require.NoError(t, j.settle())

		history := j.status().History
		assert.Equal(t, history[0].Name, history[2].Name, name)
		assert.Equal(t, 3, j.status().Current, name)
		assert.Equal(t, tc.data, j.data, name)
		assert.Equal(t, len(tc.data) == 2, j.runs[1].Rewind, name)
		assert.Equal(t, []string{"v1", "v2"}, j.snapshots[history[1].Snapshot.ID].data, "what a rollback discards can be had back")
	}
}

func TestARollbackThatCannotBeDoneChangesNothing(t *testing.T) {
	j := runningJob(t)
	before := j.status()
	assert.ErrorContains(t, j.updater().Rollback(t.Context(), 7, update.RollbackOptions{}), "has no revision 7")
	assert.ErrorContains(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true}), "has no snapshot")
	assert.Equal(t, before, j.status())
}

func TestANewSpecDuringARollback(t *testing.T) {
	for call, want := range map[string][]string{"stop": {"v1", "v2", "v3"}, "apply": {"v1", "v2", "v3"}, "restore": {"v1", "v3"}} {
		j := runningJob(t)
		require.NoError(t, j.update(v2))
		j.calls, j.stuckImage = nil, "v1"
		require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true}))
		j.stepUntil(call)
		require.NoError(t, j.update(v3))
		assert.Equal(t, want, j.data, "state is discarded only if the rewind had begun (%s)", call)
	}
}

func TestABaselineIsTheFirstRevision(t *testing.T) {
	existing := func() *job {
		j := newJob(t)
		j.run, j.state, j.data = "theirs", update.Running, []string{"v1"}
		j.config.Baseline = func(context.Context) (spec, error) { return v1, nil }
		return j
	}
	j := existing()
	require.NoError(t, j.update(v1))
	assert.Empty(t, j.calls)
	assert.Equal(t, update.NoUpdate, j.status().State)
	require.NoError(t, j.update(v2))
	assert.Equal(t, "theirs", j.status().History[0].Snapshot.Run)

	j = existing()
	j.config.Baseline = func(context.Context) (spec, error) { return v1, errBoom }
	require.ErrorIs(t, j.updater().Set(t.Context(), v2), errBoom)
	j.config.Baseline = nil
	require.NoError(t, j.update(v1))
	assert.Equal(t, []string{"v1", "v1"}, j.data, "without one, the state is kept all the same")
}

func TestTheStatusIsAPlainValue(t *testing.T) {
	j := runningJob(t)
	j.set(v2)
	j.stepUntil("apply")
	status := j.status()

	data, err := json.Marshal(status)
	require.NoError(t, err)
	var decoded, copied update.Status
	require.NoError(t, json.Unmarshal(data, &decoded))
	assert.Equal(t, status, decoded)

	status.DeepCopyInto(&copied)
	assert.Equal(t, status, copied)
	slices.Reverse(copied.History)
	assert.Equal(t, decoded, status)
}
