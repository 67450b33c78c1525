package update_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/window/windowtest"
)

var errBoom = errors.New("boom")

type spec struct {
	Image    string `json:"image"`
	Replicas int    `json:"replicas,omitempty"`
	Memory   string `json:"memory,omitempty"`
	Ingress  bool   `json:"ingress,omitempty"`
	Restart  string `json:"restart,omitempty"`
	Recreate bool   `json:"recreate,omitempty"`
}

var v1, v2, v3 = spec{Image: "v1"}, spec{Image: "v2"}, spec{Image: "v3"}

func partsOf(s spec) []string {
	if s.Ingress {
		return []string{"workers", "ingress"}
	}
	return []string{"workers"}
}

// job is a stream job in which everything takes a tick. Its state is the list of
// the images that have run on it, so a lost state shows as a gap. It fails the
// test if it is handled unsafely, and is not forgiving of repeats: a run that is
// submitted twice runs twice.
type job struct {
	t     *testing.T
	clock *windowtest.Clock
	store storage.Store

	run       string
	state     update.RunState
	endedAt   time.Time
	data      []string
	parts     map[string]string
	snapshots map[string]*savepoint
	pending   []func()
	// It reports these only if a test sets them.
	runningSince time.Time
	known        update.ObservedSnapshot
	message      string

	// How it behaves.
	ownIDs, noEndedAt, stopsWithSnapshot, unguarded bool
	saysFinal, slowSnapshots                        bool
	stuckPart, badImage, stuckImage                 string
	triggerFailures, snapshotFailures               int
	errs                                            map[string]error
	// around is called before and after every call and save.
	around func(point string)

	calls   []string
	changes []update.Change[spec]
	runs    []update.Run[spec]
	events  []update.Event
	saves   int
	// formats has the format of each save. Repeats in a row are recorded once.
	formats []int

	config update.Config[spec]
}

type savepoint struct {
	run    string
	at     time.Time
	data   []string
	result update.SnapshotResult
	// finish is for a test to call, if snapshots are slow.
	finish func()
}

func newJob(t *testing.T) *job {
	j := &job{
		t: t, clock: windowtest.NewClock(time.Date(2027, 1, 9, 22, 0, 0, 0, time.UTC)), store: memory.New(),
		state: update.Absent, parts: map[string]string{}, snapshots: map[string]*savepoint{},
		errs: map[string]error{}, around: func(string) {},
	}
	j.config = update.Config[spec]{
		Name: "clicks", Workload: j, Keeper: j, Clock: j.clock, Parts: partsOf,
		Fields:   update.Fields{Ignore: []string{"restart", "recreate"}, Scale: []string{"replicas"}},
		Recreate: func(s spec) bool { return s.Recreate },
		Events:   func(_ context.Context, e update.Event) { j.events = append(j.events, e) },
	}
	return j
}

// runningJob has converged on v1, and has its records cleared.
func runningJob(t *testing.T, tweaks ...func(*job)) *job {
	j := newJob(t)
	for _, tweak := range tweaks {
		tweak(j)
	}
	require.NoError(t, j.update(v1))
	j.calls, j.changes, j.runs, j.events = nil, nil, nil, nil
	return j
}

// updater is a new one each time, as after a restart.
func (j *job) updater() *update.Updater[spec] {
	u, err := update.New(j.config)
	require.NoError(j.t, err)
	return u
}

func (j *job) status() update.Status {
	status, _, err := update.InStore(j.store).Load(j.t.Context(), j.config.Name)
	require.NoError(j.t, err)
	return status
}

func (j *job) set(s spec) { require.NoError(j.t, j.updater().Set(j.t.Context(), s)) }

func (j *job) update(s spec) error {
	j.set(s)
	return j.settle()
}

// pass lets time go by, and what was begun happen.
func (j *job) pass(d time.Duration) {
	pending := j.pending
	j.pending = nil
	for _, f := range pending {
		f()
	}
	j.clock.Advance(d)
}

func (j *job) step() (time.Duration, error) {
	after, err := j.updater().Step(j.t.Context())
	j.pass(after)
	return after, err
}

var errStillWaiting = errors.New("still waiting")

func (j *job) settle() error {
	for range 40 {
		if after, err := j.step(); after == 0 {
			return err
		}
	}
	return errStillWaiting
}

// stepUntil stops after the step that makes the call, before it has any effect.
func (j *job) stepUntil(call string) {
	for range 40 {
		after, err := j.updater().Step(j.t.Context())
		require.NoError(j.t, err)
		if slices.Contains(j.calls, call) {
			return
		}
		j.pass(after)
	}
	require.Fail(j.t, "never called", call)
}

func (j *job) end(state update.RunState) { j.state, j.endedAt = state, j.clock.Now() }

// checkpoint saves the job's state behind the updater's back.
func (j *job) checkpoint(name string) update.ObservedSnapshot {
	location := "s3://" + name
	j.snapshots[name] = &savepoint{run: j.run, data: slices.Clone(j.data), result: update.SnapshotResult{Location: location}}
	return update.ObservedSnapshot{Location: location, TakenAt: j.clock.Now()}
}

func (j *job) reasons() (reasons []string) {
	for _, e := range j.events {
		reasons = append(reasons, e.Reason)
	}
	return reasons
}

// call wraps the effect of a method. Repeats in a row are recorded once.
func (j *job) call(name string, effect func()) error {
	j.around("before " + name)
	if name != "observe" && name != "poll" {
		j.calls = slices.Compact(append(j.calls, name))
	}
	if err := j.errs[name]; err != nil {
		return err
	}
	effect()
	j.around("after " + name)
	return nil
}

func (j *job) Load(ctx context.Context, name string) (update.Status, string, error) {
	return update.InStore(j.store).Load(ctx, name)
}

func (j *job) Save(ctx context.Context, name string, s update.Status, version string) (string, error) {
	j.around("before save")
	j.saves++
	j.formats = slices.Compact(append(j.formats, s.Format))
	version, err := update.InStore(j.store).Save(ctx, name, s, version)
	j.around("after save")
	return version, err
}

func (j *job) Observe(context.Context) (seen update.Observation, err error) {
	err = j.call("observe", func() {
		seen = update.Observation{Run: j.run, State: j.state, Parts: maps.Clone(j.parts)}
		seen.RunningSince, seen.Snapshot, seen.Message = j.runningSince, j.known, j.message
		if !j.noEndedAt {
			seen.EndedAt = j.endedAt
		}
	})
	return seen, err
}

func (j *job) TriggerSnapshot(_ context.Context, s update.Snapshot) (string, error) {
	if j.triggerFailures > 0 {
		j.triggerFailures--
		return "", errBoom
	}
	return "handle-" + s.ID, j.call("snapshot", func() {
		assert.Equal(j.t, s.ID, j.status().Snapshot.ID, "the intent is saved first")
		if j.snapshots[s.ID] != nil {
			return
		}
		assert.Equal(j.t, update.Running, j.state, "only a running job can take a snapshot")
		for _, other := range j.snapshots {
			assert.NotZero(j.t, other.result, "one snapshot runs at a time")
		}
		point := &savepoint{run: j.run, at: j.clock.Now(), data: slices.Clone(j.data)}
		j.snapshots[s.ID] = point
		point.finish = func() {
			if j.snapshotFailures > 0 {
				j.snapshotFailures--
				point.result.Failure = "the disk is full"
				return
			}
			point.result.Location = "s3://" + s.ID
			if j.stopsWithSnapshot && s.Reason != update.ReasonUser {
				point.result.Final = j.saysFinal
				j.end(update.Succeeded)
			}
		}
		if !j.slowSnapshots {
			j.pending = append(j.pending, point.finish)
		}
	})
}

func (j *job) PollSnapshot(_ context.Context, s update.Snapshot) (result update.SnapshotResult, err error) {
	err = j.call("poll", func() {
		if result.Failure = "no such snapshot"; j.snapshots[s.ID] != nil {
			result = j.snapshots[s.ID].result
		}
	})
	return result, err
}

func (j *job) Stop(_ context.Context, run string) error {
	return j.call("stop", func() {
		assert.Equal(j.t, j.run, run)
		covered := slices.ContainsFunc(slices.Collect(maps.Values(j.snapshots)), func(p *savepoint) bool {
			return p.run == run && p.result.Location != "" && j.clock.Now().Sub(p.at) <= 5*time.Minute
		})
		assert.True(j.t, covered || j.unguarded || j.state == update.Deploying, "stopped without a fresh snapshot")
		if j.state == update.Deploying {
			j.end(update.Canceled)
			return
		}
		j.pending = append(j.pending, func() {
			if j.run == run && j.state == update.Running {
				j.end(update.Canceled)
			}
		})
	})
}

func (j *job) Apply(_ context.Context, c update.Change[spec]) (ready bool, err error) {
	err = j.call("apply", func() {
		assert.True(j.t, c.ScaleOnly || j.state != update.Running && j.state != update.Deploying, "changed while running")
		j.changes = slices.Compact(append(j.changes, c))
		if ready = j.parts["workers"] == c.Revision; ready {
			return
		}
		j.pending = append(j.pending, func() {
			for _, part := range partsOf(c.Spec) {
				if part != j.stuckPart {
					j.parts[part] = c.Revision
				}
			}
		})
	})
	return ready, err
}

func (j *job) Restore(_ context.Context, r update.Run[spec]) (id string, err error) {
	err = j.call("restore", func() {
		assert.NotContains(j.t, []update.RunState{update.Running, update.Deploying, update.Unknown}, j.state, "two runs at once")
		assert.NotContains(j.t, j.runs, r, "submitted twice")
		assert.Equal(j.t, r.Revision, j.parts["workers"], "submitted before it was ready")
		j.runs = append(j.runs, r)
		j.known = update.ObservedSnapshot{}
		j.run, j.state, j.endedAt, j.data = r.ID, update.Deploying, time.Time{}, nil
		if j.ownIDs {
			id = fmt.Sprint("own-", r.ID[:6])
			j.run = id
		}
		if r.Snapshot != "" {
			j.data = slices.Clone(j.snapshots[strings.TrimPrefix(r.Snapshot, "s3://")].data)
		}
		run := j.run
		j.pending = append(j.pending, func() {
			switch {
			case j.run != run || j.state != update.Deploying || r.Spec.Image == j.stuckImage:
			case r.Spec.Image == j.badImage:
				j.end(update.Failed)
			default:
				j.state, j.data = update.Running, append(j.data, r.Spec.Image)
			}
		})
	})
	return id, err
}
