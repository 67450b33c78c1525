package deployment_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/window/windowtest"
)

var (
	epoch     = time.Date(2027, 1, 9, 22, 0, 0, 0, time.UTC)
	templates = deployment.Templates(os.DirFS("testdata/templates"))
	keep      = deployment.DeleteOptions{}
	forget    = deployment.DeleteOptions{Forget: true}
)

// hold is how long a name is held under the default timeout.
const hold = time.Minute

var stores = []struct {
	name string
	open func(testing.TB) storage.Store
}{
	{"memory", func(testing.TB) storage.Store { return memory.New() }},
	{"sqlite", func(t testing.TB) storage.Store { return openSQLite(t, filepath.Join(t.TempDir(), "drydock.db")) }},
	{"postgres", func(t testing.TB) storage.Store {
		store, err := postgres.Open(t.Context(), pgtest.URL(t), postgres.Options{})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, store.Close()) })
		return store
	}},
}

func openSQLite(t testing.TB, path string) storage.Store {
	store, err := sqlite.Open(t.Context(), path, sqlite.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// shop is a volume called data, from a nested template, and then the services.
func shop(version string, services ...string) deployment.Input {
	return deployment.Input{Template: "shop.yaml", Properties: deployment.Properties{"version": version, "services": services}}
}

// site is a manager with the real expander and deployer, whose calls a test can
// watch and disturb.
type site struct {
	*deployment.Manager
	t     *testing.T
	ctx   context.Context
	store storage.Store
	dir   string
	clock *windowtest.Clock

	repairDrift bool // from the next restart on

	calls []string // such as "apply cart"
	// onCall and onCommit, if set, stand in for the real call, which they are given.
	onCall   func(ctx context.Context, call string, do deploy) (deployment.Report, error)
	onCommit func(writes []storage.Write, do func() error) error
}

type deploy func() (deployment.Report, error)

func newSite(t *testing.T, store storage.Store) *site {
	s := &site{t: t, ctx: t.Context(), store: store, dir: t.TempDir(), clock: windowtest.NewClock(epoch)}
	s.restart()
	return s
}

// restart gives the site a new manager, undisturbed, on the same store and files.
func (s *site) restart() {
	s.onCall, s.onCommit, s.calls = nil, nil, nil
	directory := deployment.Directory(s.dir)
	var err error
	s.Manager, err = deployment.New(deployment.Config{
		Store:    teststore.Wrap(s.store).Intercept(s.intercept),
		Expander: templates,
		Deployer: watchedDeployer{directory, directory.(deployment.Validator), directory.(deployment.DriftDetector), s},
		Clock:    s.clock,

		RepairDrift: s.repairDrift,
	})
	require.NoError(s.t, err)
}

// replica is another process on the same store, files and clock.
func (s *site) replica() *site {
	other := *s
	other.restart()
	return &other
}

// answer makes one call give this answer instead of doing its work.
func (s *site) answer(call string, report deployment.Report, err error) {
	s.onCall = func(_ context.Context, made string, do deploy) (deployment.Report, error) {
		if made == call {
			return report, err
		}
		return do()
	}
}

func (s *site) must(d deployment.Deployment, err error) deployment.Deployment {
	s.t.Helper()
	require.NoError(s.t, err)
	return d
}

func (s *site) manifest(name string, number int) deployment.Manifest {
	s.t.Helper()
	m, err := s.Manifest(s.ctx, name, number)
	require.NoError(s.t, err)
	return m
}

func (s *site) instances(typ string) []deployment.Instance {
	s.t.Helper()
	instances, err := s.Instances(s.ctx, typ)
	require.NoError(s.t, err)
	return instances
}

func (s *site) records() []storage.Record {
	s.t.Helper()
	records, err := s.store.List(s.ctx, storage.Query{})
	require.NoError(s.t, err)
	return records
}

// clear empties the store, which is quicker than opening another.
func (s *site) clear() {
	var writes []storage.Write
	for _, r := range s.records() {
		writes = append(writes, storage.Write{Action: storage.Delete, Key: r.Key, Expect: r.Version})
	}
	require.NoError(s.t, s.store.Commit(s.ctx, writes...))
}

func (s *site) files() map[string]string { return readFiles(s.t, s.dir) }

// readFiles returns each file's content after its first line, by path.
func readFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		_, files[path], _ = strings.Cut(string(content), "\n")
		return err
	}))
	return files
}

// shopFiles is what shop(version, services...) leaves in the directory as "web".
func shopFiles(version string, services ...string) map[string]string {
	files := map[string]string{"web/Volume/data.yaml": "gigabytes: 10\n"}
	for _, service := range services {
		files["web/Service/"+service+".yaml"] = "image: " + service + ":" + version + "\n"
	}
	return files
}

func states(resources []deployment.Resource) []string {
	var all []string
	for _, r := range resources {
		all = append(all, r.Name+" "+string(r.State))
	}
	return all
}

// onEachStore runs a test with an empty store of each kind.
func onEachStore(t *testing.T, test func(t *testing.T, s *site)) {
	t.Parallel()
	for _, store := range stores {
		t.Run(store.name, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, store.open(t)))
		})
	}
}

func (s *site) intercept(_ context.Context, call teststore.Call, proceed func() error) error {
	if call.Commit && s.onCommit != nil {
		return s.onCommit(call.Writes, proceed)
	}
	return proceed()
}

type watchedDeployer struct {
	deployment.Deployer
	deployment.Validator
	deployment.DriftDetector
	site *site
}

func (w watchedDeployer) Apply(ctx context.Context, name string, r deployment.Resource) (deployment.Report, error) {
	return w.watch(ctx, "apply "+r.Name, func() (deployment.Report, error) { return w.Deployer.Apply(ctx, name, r) })
}

func (w watchedDeployer) Delete(ctx context.Context, name string, r deployment.Resource) (deployment.Report, error) {
	return w.watch(ctx, "delete "+r.Name, func() (deployment.Report, error) { return w.Deployer.Delete(ctx, name, r) })
}

func (w watchedDeployer) watch(ctx context.Context, call string, do deploy) (deployment.Report, error) {
	w.site.calls = append(w.site.calls, call)
	if w.site.onCall != nil {
		return w.site.onCall(ctx, call, do)
	}
	return do()
}
