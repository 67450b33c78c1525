package update_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/orchestration"
)

// sicknesses are the ways in which a job that has not stopped gives no snapshot.
var sicknesses = map[string]func(*job){
	"the trigger fails":  func(j *job) { j.triggerFailures = 99 },
	"the snapshot fails": func(j *job) { j.snapshotFailures = 99 },
	"the snapshot hangs": func(j *job) { j.slowSnapshots = true },
	"it is restarting":   func(j *job) { j.state = update.Deploying },
}

// sickJob has been updated to v2, and has then fallen sick.
func sickJob(t *testing.T, sicken func(*job)) *job {
	j := runningJob(t)
	require.NoError(t, j.update(v2))
	j.calls, j.unguarded, j.config.MaxSnapshotAge = nil, true, 20*time.Second
	j.pass(time.Hour)
	sicken(j)
	return j
}

func TestGoingBackToAnOldSnapshotDoesWithoutANewOne(t *testing.T) {
	for name, sicken := range sicknesses {
		j := sickJob(t, sicken)
		before := j.status().Snapshot
		require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true}))
		tries := j.state == update.Running
		require.NoError(t, j.settle(), name)
		assert.Equal(t, []string{"v1", "v1"}, j.data, name)
		assert.Equal(t, tries, j.status().Snapshot.ID != before.ID, "%s: it tries for a new one if it can", name)
	}
}

func TestARollbackThatKeepsTheStateStillNeedsASnapshot(t *testing.T) {
	for name, sicken := range sicknesses {
		j := sickJob(t, sicken)
		require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{}))
		require.Error(t, j.settle(), name)
		assert.NotContains(t, j.calls, "stop", name)
	}
}

func TestASpecThatReplacesARollbackNeedsASnapshotAgain(t *testing.T) {
	j := sickJob(t, sicknesses["the trigger fails"])
	require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true}))
	j.errs["stop"] = errBoom
	require.ErrorIs(t, j.settle(), errBoom)
	clear(j.errs)
	require.ErrorContains(t, j.update(v3), "no usable snapshot")
	assert.Equal(t, update.Running, j.state)
}

func TestAPollDoesNotStopARunWithoutASnapshot(t *testing.T) {
	j := sickJob(t, sicknesses["the snapshot hangs"])
	require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true}))
	op := j.operation("a", v1)
	op.pollsTo(orchestration.AnswerDefer)
	assert.Equal(t, []string{"snapshot"}, j.calls, "the window may have closed")
	op.pollsTo(orchestration.AnswerDone)
}

func TestAPersonCanCancelWithoutASnapshot(t *testing.T) {
	for name, sicken := range sicknesses {
		for _, first := range []func(*job){
			func(*job) {},
			func(j *job) { j.set(v3) },
			func(j *job) { require.NoError(t, j.updater().Cancel(t.Context())) },
			func(j *job) { require.NoError(t, j.updater().RequestSnapshot(t.Context())) },
		} {
			j := sickJob(t, sicken)
			first(j)
			_, err := j.updater().Step(t.Context())
			require.NoError(t, err)

			j.calls = nil
			require.NoError(t, j.updater().CancelWithoutSnapshot(t.Context()))
			require.NoError(t, j.updater().Cancel(t.Context()), "this changes nothing")
			if err := j.settle(); j.status().Next != 0 {
				assert.ErrorContains(t, err, "the workload was canceled", name)
			}
			assert.Equal(t, []string{"stop"}, j.calls, name)
			assert.Equal(t, update.ControlSucceeded, j.status().Control.State, name)

			require.ErrorIs(t, j.update(v1), errStillWaiting, "an hour's work is not dropped unasked")
		}
	}
}

func TestARequestCanNameTheSnapshotToStartFrom(t *testing.T) {
	for name, request := range map[string]func(*update.Updater[spec], string) error{
		"SetFrom": func(u *update.Updater[spec], location string) error { return u.SetFrom(t.Context(), v2, location) },
		"Rollback": func(u *update.Updater[spec], location string) error {
			return u.Rollback(t.Context(), 2, update.RollbackOptions{Location: location})
		},
	} {
		j := runningJob(t)
		j.data = append(j.data, "work")
		location := j.checkpoint("on-disk").Location
		j.end(update.Canceled)
		require.ErrorIs(t, j.update(v2), errStillWaiting)

		require.NoError(t, request(j.updater(), location))
		require.NoError(t, j.update(v2), name)
		assert.Equal(t, []string{"v1", "work", "v2"}, j.data, name)
		assert.True(t, j.runs[0].Rewind, name)
	}
}

func TestANewWorkloadCanStartFromASnapshot(t *testing.T) {
	j := newJob(t)
	j.data = []string{"elsewhere"}
	require.NoError(t, j.updater().SetFrom(t.Context(), v1, j.checkpoint("moved").Location))
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"elsewhere", "v1"}, j.data)

	j.end(update.Failed)
	require.ErrorIs(t, j.update(v2), errStillWaiting)
	assert.Contains(t, j.status().Message, "is of unknown age")
}

func TestABadLocationChangesNothing(t *testing.T) {
	j := runningJob(t)
	before := j.status()
	for location, want := range map[string]string{
		"": "is empty", " ": "is empty", "s3://a\n": "control characters", "\xff": "not UTF-8", strings.Repeat("a", 4097): "the limit is 4 KiB",
	} {
		assert.ErrorContains(t, j.updater().SetFrom(t.Context(), v2, location), want)
	}
	assert.ErrorContains(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Location: "\t"}), "is empty")
	assert.ErrorContains(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true, Location: "a"}), "not both")
	assert.Equal(t, before, j.status())
}

func TestAStoppedWorkloadGoesOnFromTheSnapshotThatItReports(t *testing.T) {
	for name, tc := range map[string]struct {
		ranOn    time.Duration
		change   func(*update.ObservedSnapshot)
		waitsFor string
	}{
		"fresh":          {time.Minute, func(*update.ObservedSnapshot) {}, ""},
		"final":          {time.Hour, func(s *update.ObservedSnapshot) { s.Final = true }, ""},
		"stale":          {time.Hour, func(*update.ObservedSnapshot) {}, "older than 5m0s; name it or another to start from: s3://chk"},
		"of unknown age": {0, func(s *update.ObservedSnapshot) { s.TakenAt = time.Time{} }, "unknown age; name it or another to start from: s3://chk"},
	} {
		j := runningJob(t)
		j.data = append(j.data, "work")
		j.known = j.checkpoint("chk")
		tc.change(&j.known)
		j.pass(tc.ranOn)
		j.end(update.Canceled)
		j.pass(24 * time.Hour)

		if err := j.update(v2); tc.waitsFor != "" {
			require.ErrorIs(t, err, errStillWaiting, name)
			assert.Contains(t, j.status().Message, tc.waitsFor)
			require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: true}))
			require.NoError(t, j.settle(), name)
		}
		assert.Equal(t, []string{"v1", "work"}, j.data[:2], name)
		assert.Equal(t, update.Running, j.state, name)
	}
}

func TestTheNewerOfOurSnapshotAndTheReportedOneIsUsed(t *testing.T) {
	for _, reportedIsNewer := range []bool{false, true} {
		j := runningJob(t)
		j.known = j.checkpoint("older")
		j.pass(time.Second)
		require.NoError(t, j.updater().RequestSnapshot(t.Context()))
		require.NoError(t, j.settle())
		want := j.status().LastSnapshot.Location
		if reportedIsNewer {
			j.known = j.checkpoint("newer")
			want = j.known.Location
		}
		j.end(update.Failed)
		require.NoError(t, j.update(v2))
		assert.Equal(t, want, j.runs[0].Snapshot)
	}
}

func TestARunThatWorkedWhileNobodyLookedKeepsItsWork(t *testing.T) {
	for _, rewind := range []bool{false, true} {
		j := runningJob(t)
		require.NoError(t, j.update(v2))
		require.NoError(t, j.updater().Rollback(t.Context(), 1, update.RollbackOptions{Snapshot: rewind}))
		j.calls = nil
		j.stepUntil("restore")
		j.pass(24 * time.Hour)
		j.data = append(j.data, "a day's work")
		j.known, j.state, j.calls = j.checkpoint("chk"), update.Deploying, nil

		require.ErrorIs(t, j.update(v3), errStillWaiting)
		assert.Empty(t, j.calls)
		j.end(update.Failed)
		require.NoError(t, j.settle())
		assert.Contains(t, j.data, "a day's work")
	}
}

func TestASnapshotThatTheWorkloadForgotIsFoundAgain(t *testing.T) {
	j := runningJob(t, func(j *job) { j.stopsWithSnapshot, j.triggerFailures = true, 3 })
	j.set(v2)
	j.stepUntil("snapshot")
	j.pass(time.Hour)
	clear(j.snapshots)
	j.known = j.checkpoint("savepoint")
	j.known.Final = true
	require.NoError(t, j.settle())
	assert.Equal(t, []string{"v1", "v2"}, j.data)
}

func TestADeadEndFailsAnOperationAndSaysWhy(t *testing.T) {
	j := runningJob(t)
	j.known = j.checkpoint("chk")
	j.pass(time.Hour)
	j.end(update.Canceled)
	const why = "is older than 5m0s; name it or another to start from: s3://chk"
	saves := j.saves
	assert.Regexp(t, "^error: .*"+why, j.dryRun(v2))
	assert.Equal(t, saves, j.saves)

	_, err := j.operation("a", v2).poll()
	require.ErrorContains(t, err, why)
	assert.False(t, orchestration.IsTemporary(err))

	require.NoError(t, j.updater().SetFrom(t.Context(), v2, "s3://chk"))
	j.operation("b", v2).pollsTo(orchestration.AnswerDone)
	assert.Equal(t, []string{"v1", "v2"}, j.data)
}

// finishSlowSnapshot lets the snapshot that is being taken finish after an hour.
func (j *job) finishSlowSnapshot() {
	j.stepUntil("snapshot")
	j.pass(time.Hour)
	j.look(0)
	j.snapshots[j.status().Snapshot.ID].finish()
}

func stopsSlowly(j *job) { j.stopsWithSnapshot, j.saysFinal, j.slowSnapshots = true, true, true }

func TestAFinalSnapshotIsUsedHoweverLongItTook(t *testing.T) {
	for _, noEndedAt := range []bool{false, true} {
		for _, cancel := range []bool{false, true} {
			j := runningJob(t, stopsSlowly, func(j *job) { j.noEndedAt = noEndedAt })
			if cancel {
				require.NoError(t, j.updater().Cancel(t.Context()))
			} else {
				j.set(v2)
			}
			j.finishSlowSnapshot()
			require.NoError(t, j.settle())
			j.pass(24 * time.Hour)
			require.NoError(t, j.update(v2))
			assert.Equal(t, []string{"v1", "v2"}, j.data)
		}
	}
}

func TestAFinalSnapshotAgesIfItsRunGoesOnAfterAll(t *testing.T) {
	j := runningJob(t, stopsSlowly)
	require.NoError(t, j.updater().Cancel(t.Context()))
	j.finishSlowSnapshot()
	require.NoError(t, j.settle())
	j.pass(24 * time.Hour)
	j.end(update.Failed)
	require.ErrorIs(t, j.update(v2), errStillWaiting)
}
