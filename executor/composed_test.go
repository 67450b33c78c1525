package executor_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/component"
	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/strategy"
)

// Each runtime has a stream job. An update snapshots and stops it, applies the
// revision through two components, of which the first is a deployment, and
// restores it. The manager stops with the third runtime's files half written.
func TestARevisionRollsOverAFleetAcrossARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "eu-1", "eu-2", "eu-3", "us-1", "us-2", "us-3")
		p := w.start(t)
		done, err := p.manager.Run(t.Context(), rollout("1"))
		require.NoError(t, err)
		require.Equal(t, orchestration.Succeeded, done.State)
		for i, r := range w.fleet {
			j := w.jobs[r.ID]
			require.FileExists(t, w.file(r.ID, "Deployment/exporter.yaml"))
			j.count, j.log = 1000+i, nil
		}

		ctx, shutDown := context.WithCancel(t.Context())
		defer shutDown()
		w.beforeApply = func(ctx context.Context, name string, r deployment.Resource) {
			if name == "eu-3" && r.Name == "servers" {
				shutDown()
				<-ctx.Done()
			}
		}
		_, err = p.manager.Run(ctx, rollout("2"))
		require.ErrorIs(t, err, context.Canceled)

		midway, err := p.manager.Get(t.Context(), "to-2")
		require.NoError(t, err)
		require.Equal(t, 2, midway.Counts[orchestration.Succeeded])
		require.Equal(t, 2, midway.Counts[orchestration.InProgress])
		require.Equal(t, 2, midway.Counts[orchestration.Pending])
		require.Equal(t, []string{"snapshot", "stop"}, w.jobs["eu-3"].log)
		require.NotEqual(t, w.read("eu-3", "ConfigMap/settings.yaml", "revision"), w.read("eu-3", "Deployment/servers.yaml", "revision"))
		require.NoError(t, p.store.Close())

		w.beforeApply = nil
		p = w.start(t)
		done, err = p.manager.Run(t.Context(), rollout("2"))
		require.NoError(t, err)

		assert.Equal(t, orchestration.Succeeded, done.State)
		assert.Equal(t, 6, done.Counts[orchestration.Succeeded])
		assert.Equal(t, 2, w.mostStopped, "as many jobs were down at once as the spec allows")
		for i, r := range w.fleet {
			j := w.jobs[r.ID]
			assert.Equal(t, []string{"snapshot", "stop", "boot counter:2", "restore"}, j.log, "%s did each thing once, in order", r.ID)
			assert.Equal(t, update.Running, j.state, r.ID)
			assert.Equal(t, 1000+i, j.count, "%s kept its state", r.ID)
			assert.NoFileExists(t, w.file(r.ID, "Deployment/exporter.yaml"))

			status, _, err := update.InStore(p.store).Load(t.Context(), r.ID)
			require.NoError(t, err)
			assert.Equal(t, update.Finished, status.State, r.ID)
			require.Len(t, status.History, 2, r.ID)
			assert.Equal(t, status.History[1].Name, w.read(r.ID, "Deployment/servers.yaml", "revision"))

			d, err := p.deployments.Get(t.Context(), r.ID)
			require.NoError(t, err)
			assert.Equal(t, deployment.Deployed, d.State, r.ID)
			assert.Equal(t, 2, d.Manifest, "%s has one manifest for each revision", r.ID)
		}
	})
}

func rollout(version string) orchestration.Spec {
	return orchestration.Spec{
		ID:         "to-" + version,
		Targets:    orchestration.All(),
		Parameters: map[string]string{"version": version},
		Parallel:   strategy.Count(2),
		Timeout:    10 * time.Minute,
	}
}

type spec struct {
	Version string `json:"version"`
}

// process is all that a restart loses.
type process struct {
	store       *sqlite.Store
	manager     *orchestration.Manager
	deployments *deployment.Manager
}

// start composes the three executors under a manager, all on one store.
func (w *world) start(t *testing.T) process {
	store, err := sqlite.Open(t.Context(), w.database, sqlite.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	deployments, err := deployment.New(deployment.Config{
		Store:    store,
		Expander: deployment.Templates(os.DirFS("testdata")),
		Deployer: watchedDeployer{deployment.Directory(w.dir), w},
	})
	require.NoError(t, err)

	deployFiles := func(ctx context.Context, c change) (component.Result, error) {
		d, err := deployments.Ensure(ctx, c.job.name, deployment.Input{
			Template:   "job.yaml",
			Properties: deployment.Properties{"revision": c.Revision, "version": c.Spec.Version, "exporter": c.Spec.Version == "1"},
		})
		if d.State == deployment.Deploying {
			return component.Wait(d.After, d.Message), err
		}
		return component.Result{}, err
	}
	parts, err := component.New(component.Config[change, change]{
		Get: func(_ context.Context, c change) (change, bool, error) { return c, true, nil },
		Components: []component.Component[change]{
			{Name: "files", Install: deployFiles},
			{Name: "servers", Install: func(_ context.Context, c change) (component.Result, error) { return c.job.boot(), nil }},
		},
	})
	require.NoError(t, err)

	manager, err := orchestration.New(orchestration.Config{
		Store:    store,
		Resolver: w.fleet,
		Executor: update.Executor(func(_ context.Context, op orchestration.Operation) (update.Config[spec], spec, error) {
			return update.Config[spec]{
				Name:     op.Runtime.ID,
				Workload: workload{w.jobs[op.Runtime.ID], parts},
				Keeper:   update.InStore(store),
				Parts:    func(spec) []string { return []string{"settings", "servers"} },
			}, spec{op.Parameters["version"]}, nil
		}),
	})
	require.NoError(t, err)
	return process{store, manager, deployments}
}

// change is the object that the components are handed.
type change struct {
	update.Change[spec]
	job *job
}

// workload is a job whose revisions are applied through components.
type workload struct {
	*job
	parts *component.Dispatcher[change, change]
}

func (w workload) Apply(ctx context.Context, c update.Change[spec]) (bool, error) {
	outcome, err := w.parts.Run(ctx, change{c, w.job})
	return outcome.Verdict == component.PassDone, err
}

// world is all that a restart leaves: the database, the files and the jobs.
type world struct {
	database, dir string
	fleet         orchestration.Fleet
	jobs          map[string]*job
	beforeApply   func(ctx context.Context, name string, r deployment.Resource)

	mu                   sync.Mutex
	stopped, mostStopped int
}

func newWorld(t *testing.T, ids ...string) *world {
	w := &world{database: filepath.Join(t.TempDir(), "drydock.db"), dir: t.TempDir(), jobs: map[string]*job{}}
	for _, id := range ids {
		w.fleet = append(w.fleet, orchestration.Runtime{ID: id})
		w.jobs[id] = &job{world: w, name: id, state: update.Absent, snapshots: map[string]int{}}
	}
	return w
}

func (w *world) file(runtime, path string) string { return filepath.Join(w.dir, runtime, path) }

// read returns a property from a deployed file, or "" if there is none.
func (w *world) read(runtime, path, key string) string {
	content, _ := os.ReadFile(w.file(runtime, path))
	_, rest, _ := strings.Cut(string(content), "\n"+key+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(value, `"`)
}

func (w *world) countStopped(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped += n
	w.mostStopped = max(w.mostStopped, w.stopped)
}

type watchedDeployer struct {
	deployment.Deployer
	world *world
}

func (d watchedDeployer) Apply(ctx context.Context, name string, r deployment.Resource) (deployment.Report, error) {
	if d.world.beforeApply != nil {
		d.world.beforeApply(ctx, name, r)
	}
	return d.Deployer.Apply(ctx, name, r)
}

// job is a simulated stream job, which loses its count when it stops. Its
// snapshots and its servers take time, and its log has every call that would
// have cost something.
type job struct {
	world *world
	name  string
	log   []string

	run       string
	state     update.RunState
	count     int
	snapshots map[string]int

	image, revision string // of the servers
	bootedAt        time.Time
}

func (j *job) Observe(context.Context) (update.Observation, error) {
	parts := map[string]string{"settings": j.world.read(j.name, "ConfigMap/settings.yaml", "revision"), "servers": j.revision}
	return update.Observation{Run: j.run, State: j.state, Parts: parts}, nil
}

func (j *job) TriggerSnapshot(_ context.Context, s update.Snapshot) (string, error) {
	if _, begun := j.snapshots[s.ID]; !begun {
		j.log, j.snapshots[s.ID] = append(j.log, "snapshot"), j.count
	}
	return "", nil
}

func (j *job) PollSnapshot(_ context.Context, s update.Snapshot) (update.SnapshotResult, error) {
	if time.Since(s.RequestedAt) < 2*time.Second {
		return update.SnapshotResult{}, nil
	}
	return update.SnapshotResult{Location: strconv.Itoa(j.snapshots[s.ID])}, nil
}

func (j *job) Stop(context.Context, string) error {
	j.log, j.state, j.count = append(j.log, "stop"), update.Canceled, 0
	j.world.countStopped(1)
	return nil
}

// boot brings the servers to what their deployed file says.
func (j *job) boot() component.Result {
	if image := j.world.read(j.name, "Deployment/servers.yaml", "image"); image != j.image {
		j.log, j.image, j.bootedAt = append(j.log, "boot "+image), image, time.Now().Add(3*time.Second)
	}
	if left := time.Until(j.bootedAt); left > 0 {
		return component.Wait(left, "the servers are booting")
	}
	j.revision = j.world.read(j.name, "Deployment/servers.yaml", "revision")
	return component.Result{}
}

func (j *job) Restore(_ context.Context, run update.Run[spec]) (_ string, err error) {
	if j.revision != run.Revision {
		return "", update.Permanent(fmt.Errorf("the servers are not ready for revision %s", run.Revision))
	}
	if j.state == update.Canceled {
		j.world.countStopped(-1)
	}
	j.log, j.run, j.state = append(j.log, "restore"), run.ID, update.Running
	if run.Snapshot != "" {
		j.count, err = strconv.Atoi(run.Snapshot)
	}
	return "", err
}
