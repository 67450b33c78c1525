package update_test

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
)

func TestASnapshotIsTriedFourTimesTenSecondsApart(t *testing.T) {
	for state, spoil := range map[update.SnapshotState]func(*job, int){
		update.SnapshotTriggerFailed: func(j *job, n int) { j.triggerFailures = n },
		update.SnapshotFailed:        func(j *job, n int) { j.snapshotFailures = n },
	} {
		j := runningJob(t)
		spoil(j, 3)
		require.NoError(t, j.update(v2))

		j = runningJob(t)
		spoil(j, 4)
		j.set(v2)
		for j.status().Snapshot.State != state {
			_, err := j.updater().Step(t.Context())
			require.NoError(t, err)
			j.pass(0)
		}
		first := j.status().Snapshot
		j.pass(9 * time.Second)
		after, err := j.step()
		require.NoError(t, err)
		assert.Equal(t, time.Second, after)
		assert.Equal(t, first, j.status().Snapshot)
		assert.Contains(t, j.status().Message, "try 1 of 4 failed")

		require.ErrorIs(t, j.settle(), update.ErrFailed)
		assert.Zero(t, j.triggerFailures+j.snapshotFailures)
		assert.Equal(t, state, j.status().Snapshot.State)
		assert.Contains(t, j.status().Failure, "no usable snapshot in 4 tries")
		assert.Subset(t, []string{"snapshot"}, j.calls, "the workload is untouched")

		require.NoError(t, j.updater().Retry(t.Context()))
		require.NoError(t, j.settle())
		assert.Equal(t, 2, j.status().Current)
	}
}

func TestAStaleSnapshotIsTakenAgain(t *testing.T) {
	for age, want := range map[time.Duration]int{5 * time.Minute: 1, 5*time.Minute + 1: 2} {
		j := runningJob(t)
		j.set(v2)
		j.stepUntil("snapshot")
		j.pass(age)
		j.stepUntil("stop")
		assert.Len(t, j.snapshots, want)
	}
}

func TestSnapshotsThatAlwaysTakeTooLongFailTheUpdate(t *testing.T) {
	j := runningJob(t)
	j.config.MaxSnapshotAge, j.config.PollInterval = time.Minute, 2*time.Minute
	assert.ErrorContains(t, j.update(v2), "older than MaxSnapshotAge (1m0s)")
	assert.Equal(t, []string{"snapshot"}, j.calls)
}

func TestAStoppedWorkloadUsesItsLastSnapshotIfFreshEnough(t *testing.T) {
	const never = -1
	for name, tc := range map[string]struct {
		ranOn, thenIdle time.Duration
		noEndedAt       bool
		waitsFor        string
	}{
		"fresh":                 {ranOn: time.Minute, noEndedAt: true},
		"fresh when it stopped": {ranOn: time.Minute, thenIdle: time.Hour},
		"perhaps not":           {ranOn: time.Minute, thenIdle: time.Hour, noEndedAt: true, waitsFor: "is older than 5m0s"},
		"stale":                 {ranOn: time.Hour, waitsFor: "is older than 5m0s"},
		"none":                  {ranOn: never, waitsFor: "has no snapshot"},
	} {
		t.Run(name, func(t *testing.T) {
			j := runningJob(t)
			j.noEndedAt = tc.noEndedAt
			if tc.ranOn != never {
				require.NoError(t, j.updater().RequestSnapshot(t.Context()))
				require.NoError(t, j.settle())
			}
			j.pass(tc.ranOn)
			j.end(update.Failed)
			j.pass(tc.thenIdle)
			j.calls = nil

			if err := j.update(v2); tc.waitsFor == "" {
				require.NoError(t, err)
				assert.Equal(t, []string{"apply", "restore"}, j.calls)
				assert.Equal(t, []string{"v1", "v2"}, j.data)
				return
			}
			assert.Empty(t, j.calls)
			assert.Equal(t, update.Preparing, j.status().State)
			assert.Contains(t, j.status().Message, tc.waitsFor)

			if tc.ranOn != never {
				require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true}))
				require.NoError(t, j.settle())
				assert.Equal(t, []string{"v1", "v1"}, j.data, "a person can accept the old snapshot")
			}
		})
	}
}

func TestAWorkloadThatVanishedIsNotStartedEmpty(t *testing.T) {
	j := runningJob(t)
	j.run, j.state = "", update.Absent
	require.ErrorIs(t, j.update(v2), errStillWaiting)
	assert.Empty(t, j.calls)
}

func TestARunThatMayHaveGoneOnUnseenIsNotTakenForStopped(t *testing.T) {
	j := runningJob(t, func(j *job) { j.noEndedAt = true })
	j.errs["stop"] = errBoom
	require.ErrorIs(t, j.update(v2), errBoom)
	j.pass(24 * time.Hour)
	j.end(update.Canceled)
	require.ErrorIs(t, j.settle(), errStillWaiting)

	j = runningJob(t)
	require.NoError(t, j.updater().Cancel(t.Context()))
	require.NoError(t, j.settle())
	j.pass(24 * time.Hour)
	j.end(update.Failed)
	require.ErrorIs(t, j.update(v2), errStillWaiting)
}

func TestSnapshotsCanBeTurnedOff(t *testing.T) {
	j := runningJob(t)
	j.config.NoSnapshots, j.unguarded = true, true
	require.NoError(t, j.update(v2))
	assert.Equal(t, []string{"stop", "apply", "restore"}, j.calls)
	assert.Equal(t, []string{"v2"}, j.data)
	assert.NotContains(t, j.reasons(), "UpdatePreparing")
	assert.ErrorContains(t, j.updater().RequestSnapshot(t.Context()), "turned off")

	require.NoError(t, j.updater().Cancel(t.Context()))
	require.NoError(t, j.settle())
	assert.Equal(t, update.Canceled, j.state)
	assert.Empty(t, j.snapshots)
}

func TestAUserCanAskForASnapshot(t *testing.T) {
	j := runningJob(t)
	require.NoError(t, j.updater().RequestSnapshot(t.Context()))
	require.NoError(t, j.updater().RequestSnapshot(t.Context()))
	assert.ErrorIs(t, j.updater().Cancel(t.Context()), update.ErrBusy)
	require.NoError(t, j.settle())

	assert.Equal(t, []string{"snapshot"}, j.calls)
	assert.Equal(t, []string{
		"ControlRequested", "ControlInProgress", "SnapshotRequested", "SnapshotInProgress", "SnapshotSucceeded", "ControlSucceeded",
	}, j.reasons())
	for _, e := range j.events {
		assert.Equal(t, update.Normal, e.Type)
	}
	assert.Equal(t, update.ReasonUser, j.status().LastSnapshot.Reason)
	assert.Equal(t, j.run, j.status().LastSnapshot.Run)
}

func TestACancelTakesALastSnapshot(t *testing.T) {
	for _, noEndedAt := range []bool{false, true} {
		j := runningJob(t, func(j *job) { j.noEndedAt = noEndedAt })
		require.NoError(t, j.updater().Cancel(t.Context()))
		assert.ErrorIs(t, j.updater().RequestSnapshot(t.Context()), update.ErrBusy)
		require.NoError(t, j.update(v1))
		assert.Equal(t, []string{"snapshot", "stop"}, j.calls)
		assert.Equal(t, update.Control{Reason: update.ReasonCancel, State: update.ControlSucceeded}, j.status().Control)
		assert.Equal(t, update.ReasonCancel, j.status().LastSnapshot.Reason)

		require.NoError(t, j.updater().RequestSnapshot(t.Context()))
		require.NoError(t, j.settle())
		assert.Equal(t, "a stopped workload cannot take a snapshot", j.status().Control.Message)

		j.pass(24 * time.Hour)
		require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{}))
		require.NoError(t, j.settle())
		assert.Equal(t, []string{"v1", "v1"}, j.data, "it starts again where it stopped")
	}
}

func TestACancelFailsAnUpdateAtAnyPoint(t *testing.T) {
	for _, call := range []string{"snapshot", "stop", "apply", "restore"} {
		j := runningJob(t)
		j.stuckImage = "v2"
		j.set(v2)
		j.stepUntil(call)
		require.NoError(t, j.updater().Cancel(t.Context()))
		assert.ErrorContains(t, j.settle(), "the workload was canceled", call)
		assert.Equal(t, update.Canceled, j.state, call)

		j.stuckImage = ""
		j.pass(24 * time.Hour)
		require.NoError(t, j.updater().Retry(t.Context()))
		require.NoError(t, j.settle(), call)
		assert.Equal(t, []string{"v1", "v2"}, j.data, call)
	}
}

func TestAControlHasThreeRetries(t *testing.T) {
	for name, spoil := range map[string]func(*job){
		"could not be triggered": func(j *job) { j.triggerFailures = 9 },
		"the disk is full":       func(j *job) { j.snapshotFailures = 9 },
		"stopping the workload":  func(j *job) { j.errs["stop"] = errBoom },
		"state is Unknown":       func(j *job) { j.state = update.Unknown },
		"state is Deploying":     func(j *job) { j.state = update.Deploying },
	} {
		for _, cancel := range []bool{true, false} {
			if !cancel && strings.HasPrefix(name, "stopping") {
				continue
			}
			j := runningJob(t)
			spoil(j)
			state, start, request := j.state, j.clock.Now(), j.updater().RequestSnapshot
			if cancel {
				request = j.updater().Cancel
			}
			require.NoError(t, request(t.Context()))
			require.NoError(t, j.settle())

			assert.Equal(t, update.ControlFailed, j.status().Control.State, name)
			assert.Contains(t, j.status().Control.Message, name)
			assert.Equal(t, 3, strings.Count(strings.Join(j.reasons(), " "), "ControlRetrying"), name)
			assert.Equal(t, update.Warning, j.events[len(j.events)-1].Type, name)
			assert.GreaterOrEqual(t, j.clock.Now().Sub(start), 30*time.Second, name)
			assert.Equal(t, state, j.state, name)
		}
	}
}

func TestEventsAreCutToAHundredCharacters(t *testing.T) {
	for _, text := range []string{strings.Repeat("ü", 70), strings.Repeat("🚢", 5000), strings.Repeat("\xff", 500)} {
		j := runningJob(t)
		j.errs["snapshot"] = errors.New(text)
		j.set(v2)
		_, err := j.step()
		require.NoError(t, err)
		event := j.events[len(j.events)-1]
		assert.Equal(t, update.Event{Type: update.Warning, Reason: "SnapshotTriggerFailed", Message: event.Message}, event)
		assert.True(t, utf8.ValidString(event.Message))
		assert.Equal(t, 100, utf8.RuneCountInString(event.Message))
		assert.LessOrEqual(t, utf8.RuneCountInString(j.status().Snapshot.Message), 1000)
	}
}

func TestARunThatAcceptedItsStopKeepsItsSnapshotThroughAnOutage(t *testing.T) {
	j := runningJob(t, func(j *job) { j.noEndedAt = true })
	j.set(v2)
	j.stepUntil("stop")
	j.pass(24 * time.Hour)
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"v1", "v2"}, j.data)
}

func TestASnapshotAgesAgainOnceANewRunHasBeenSeenRunning(t *testing.T) {
	for _, j := range []*job{runningJob(t), newJob(t)} {
		j.stuckPart = "ingress"
		require.ErrorIs(t, j.update(spec{Image: "v2", Ingress: true}), errStillWaiting)
		j.pass(24 * time.Hour)
		j.end(update.Failed)
		require.ErrorIs(t, j.update(v3), errStillWaiting, "a day's work is not dropped unasked")
		assert.Contains(t, j.status().Message, "the workload has stopped")
	}
}

func TestTheStateThatARollbackDiscardedDoesNotComeBack(t *testing.T) {
	j := runningJob(t)
	require.NoError(t, j.update(v2))
	require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true}))
	require.NoError(t, j.settle())
	j.end(update.Failed)
	require.NoError(t, j.update(v3))
	assert.Equal(t, []string{"v1", "v3"}, j.data)
}
