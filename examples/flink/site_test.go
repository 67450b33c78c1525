package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/storage/sqlite"
)

// programVariable makes the test binary act as the program.
const programVariable = "DRYDOCK_TEST_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(programVariable) != "" {
		main()
		return
	}
	m.Run()
}

// site is a cluster, and the directory in which the program runs.
type site struct {
	*testing.T
	cluster cluster
	dir     string
	// rollouts counts them, to give each its ID.
	rollouts *int
	// versions has those that each job should have run so far, in order.
	versions map[string][]string
}

func newSite(t *testing.T) site {
	classPath, dir := flinkClassPath(t), t.TempDir()
	buildJar(t, classPath, dir)
	require.NoError(t, os.CopyFS(dir, os.DirFS("sample")))
	return site{t, startCluster(t, classPath), dir, new(int), map[string][]string{}}
}

// then runs a part of the test, which builds on those before it.
func (s site) then(name string, part func(site)) {
	passed := s.Run(name, func(t *testing.T) {
		inner := s
		inner.T = t
		part(inner)
	})
	if !passed {
		s.FailNow()
	}
}

func (s site) write(file, content string) {
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, file), []byte(content), 0o600))
}

// rollout writes the sample with these parameters and edits, which are pairs of
// old and new text. It returns the arguments that run it.
func (s site) rollout(args string, parallelism int, edits ...string) []string {
	sample, err := os.ReadFile("sample/rollout.yaml")
	require.NoError(s, err)
	*s.rollouts++
	edits = append(edits,
		"id: counter-1", fmt.Sprint("id: counter-", *s.rollouts),
		"/tmp/counts --version 1", filepath.Join(s.dir, "counts")+" "+args,
		`parallelism: "1"`, fmt.Sprintf(`parallelism: "%d"`, parallelism))
	s.write("rollout.yaml", strings.NewReplacer(edits...).Replace(string(sample)))
	return []string{"run", "rollout.yaml", "fleet.csv", "policy.yaml"}
}

// program runs the program to its end, or until the context ends and SIGKILL
// ends it. It returns all that it printed.
func (s site) program(ctx context.Context, args ...string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	flags := []string{"-address", string(s.cluster), "-min-uptime", "2s", "-start-timeout", "1m", "-lease", "1s"}
	cmd := exec.CommandContext(ctx, self, append(flags, args...)...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), programVariable+"=1")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s site) succeeds(args ...string) string {
	s.Helper()
	out, err := s.program(s.Context(), args...)
	require.NoError(s, err, out)
	return out
}

func (s site) fails(args ...string) string {
	s.Helper()
	out, err := s.program(s.Context(), args...)
	require.EqualError(s, err, "exit status 1", out)
	return out
}

// killedAt runs the program through a proxy, which kills it just before Flink gets
// a request, or just after and before the answer, when doomed says so. A point is
// such as "after POST /jobs/ID/stop". It reports whether the program was killed.
func (s site) killedAt(doomed func(point string) bool, args ...string) bool {
	ctx, kill := context.WithCancel(s.Context())
	defer kill()
	target, err := url.Parse(string(s.cluster))
	require.NoError(s, err)
	flink := httputil.NewSingleHostReverseProxy(target)

	gone := make(chan struct{})
	var mu sync.Mutex
	dies := func(when string, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() == nil && !doomed(when+" "+r.Method+" "+ids.ReplaceAllString(r.URL.Path, "ID")) {
			return false
		}
		kill()
		<-gone
		return true
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if dies("before", r) {
			return
		}
		answer := httptest.NewRecorder()
		flink.ServeHTTP(answer, r)
		if dies("after", r) {
			return
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	defer proxy.Close()

	out, err := s.program(ctx, append([]string{"-address", proxy.URL}, args...)...)
	close(gone)
	if ctx.Err() != nil {
		require.Error(s, err, out)
		return true
	}
	require.NoError(s, err, out)
	return false
}

// ids matches those of jobs, triggers and jars.
var ids = regexp.MustCompile(`[0-9a-f-]{32,}(_drydock\.jar)?`)

// runs returns all the Flink jobs that have had the name, oldest first.
func (s site) runs(name string) []run {
	var overview struct{ Jobs []run }
	require.NoError(s, s.cluster.get(s.Context(), "/jobs/overview", &overview))
	runs := slices.DeleteFunc(overview.Jobs, func(r run) bool { return r.Name != name })
	slices.SortFunc(runs, func(a, b run) int { return int(a.StartedAt - b.StartedAt) })
	return runs
}

func (s site) latestRun(name string) run {
	runs := s.runs(name)
	require.NotEmpty(s, runs)
	return runs[len(runs)-1]
}

func (s site) status(name string) update.Status {
	store, err := sqlite.Open(s.Context(), filepath.Join(s.dir, "drydock.db"), sqlite.Options{})
	require.NoError(s, err)
	defer store.Close()
	status, _, err := update.InStore(store).Load(s.Context(), name)
	require.NoError(s, err)
	return status
}

func (s site) readCounts(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, "counts", name)) // It may not exist yet.
	return string(content[:bytes.LastIndexByte(content, '\n')+1])
}

// checkCounts waits until the job has counted some more. It then checks that the
// job has run the given versions since the last check, and no other, that every
// count is right, and that no number is missing. It returns how many numbers
// were ever counted again.
func (s site) checkCounts(name string, newVersions ...string) (replayed int) {
	s.Helper()
	s.versions[name] = append(s.versions[name], newVersions...)
	before := strings.Count(s.readCounts(name), "\n")
	eventually(s.T, func(check *assert.CollectT) {
		assert.Greater(check, strings.Count(s.readCounts(name), "\n"), before+8, "%s is not counting", name)
	})
	var seenVersions []string
	times := map[int]int{}
	for line := range strings.Lines(s.readCounts(name)) {
		var version string
		var number, count int
		_, err := fmt.Sscan(line, &version, &number, &count)
		require.NoError(s, err)
		require.Equal(s, number/4+1, count, "%s: %s", name, line)
		seenVersions = append(seenVersions, version)
		if times[number]++; times[number] > 1 {
			replayed++
		}
	}
	assert.Equal(s, s.versions[name], slices.Compact(seenVersions), name)
	assert.Equal(s, 1, times[0], "%s has started over", name)
	// A gap shows as a count that is too low, or here. Parallel tasks may write the
	// last few numbers out of order.
	for number := range len(times) - 20 {
		require.Positive(s, times[number], "%s has lost the number %d", name, number)
	}
	return replayed
}
