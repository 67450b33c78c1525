package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var jobs = []string{"clicks", "orders", "views"} // The first is the canary.

// onlyTheCanary are the edits of a rollout that leave the other jobs out.
var onlyTheCanary = []string{"{all: true}", "{ids: [clicks]}"}

// The parts share one cluster, and follow the jobs from version to version.
func TestOnARealCluster(t *testing.T) {
	s := newSite(t)
	s.then("the jobs are started", startsTheJobs)
	s.then("a new version waits for each window", waitsForWindows)
	s.then("a kill at any step loses and replays nothing", survivesKills)
	s.then("a savepoint that Flink has forgotten is found", findsAForgottenSavepoint)
	s.then("bad arguments stop nothing", refusesBadArguments)
	s.then("a bad version stops at the canary and is reverted", revertsABadCanary)
	s.then("so does one that runs before it crashes", revertsALateCrash)
	s.then("a rescale keeps the Flink job", rescales)
	s.then("a job that was canceled from outside is started again", restartsACanceledJob)
	s.then("a person can name the savepoint", startsFromALocation)
}

func startsTheJobs(s site) {
	args := s.rollout("--version 1", 1)
	for range 2 { // The second run finds nothing left to do.
		assert.Contains(s, s.succeeds(args...), `views succeeded "updated to revision 1"`)
	}
	for _, name := range jobs {
		assert.Zero(s, s.checkCounts(name, "1"))
		assert.Len(s, s.runs(name), 1)
	}
}

func waitsForWindows(s site) {
	later := time.Now().UTC().AddDate(0, 0, 3).Format("Mon")
	s.write("policy.yaml", fmt.Sprintf("rules: [{match: {tier: business}, allow: %s 02:00-04:00 UTC}]\ndefault: always", later))
	args := s.rollout("--version 2", 1)
	ended := make(chan error, 1)
	go func() {
		out, err := s.program(s.Context(), args...)
		if err != nil {
			err = fmt.Errorf("%w: %s", err, out)
		}
		ended <- err
	}()
	eventually(s.T, func(check *assert.CollectT) { assert.Contains(check, s.readCounts("views"), "\n2 ") })
	s.checkCounts("orders")
	assert.Greater(s, s.latestRun("views").StartedAt, s.latestRun("clicks").StartedAt+2000, "the canary stayed up first")

	s.write("policy.yaml", "default: always")
	require.NoError(s, <-ended)
	for _, name := range jobs {
		assert.Zero(s, s.checkCounts(name, "2"))
	}
}

// killAtEveryStep kills the program before and after each kind of request, and at
// its first look at the job after each kind of change. The manager gives an
// operation up at its fifth crash, so that takes several rollouts, for which
// rollout gives the arguments. It returns the points at which it has killed.
func (s site) killAtEveryStep(rollout func(round int) []string) []string {
	const killsInARound = 4
	killed := map[string]bool{}
	for round := 1; ; round++ {
		kills, lastChange := 0, "the start"
		doomed := func(point string) bool {
			switch {
			case point == "after GET /jobs/overview":
				point = "looking, " + lastChange
			case slices.Contains(changes, point):
				lastChange = point
			}
			if killed[point] || kills == killsInARound {
				return false
			}
			killed[point] = true
			return true
		}
		for args := rollout(round); s.killedAt(doomed, args...); {
			kills++
		}
		if kills < killsInARound {
			s.Logf("killed %d times in %d rollouts", len(killed), round)
			return slices.Collect(maps.Keys(killed))
		}
	}
}

var changes = []string{"after POST /jobs/ID/stop", "after POST /jars/ID/run", "after PUT /jobs/ID/resource-requirements"}

func survivesKills(s site) {
	var versions []string
	points := s.killAtEveryStep(func(round int) []string {
		version := fmt.Sprint("3.", round)
		versions = append(versions, version)
		return s.rollout("--version "+version, 1, onlyTheCanary...)
	})
	assert.Subset(s, points, []string{
		"before POST /jars/ID/plan", "after POST /jars/ID/plan",
		"before POST /jobs/ID/stop", "after POST /jobs/ID/stop", "looking, after POST /jobs/ID/stop",
		"before GET /jobs/ID/savepoints/ID", "after GET /jobs/ID/savepoints/ID",
		"before POST /jars/ID/run", "after POST /jars/ID/run", "looking, after POST /jars/ID/run",
	})
	assert.Zero(s, s.checkCounts("clicks", versions...))
	assert.Len(s, s.runs("clicks"), 2+len(versions), "each version was started once")
}

func findsAForgottenSavepoint(s site) {
	args := s.rollout("--version 4", 1, onlyTheCanary...)
	require.True(s, s.killedAt(func(point string) bool { return point == "before GET /jobs/ID/savepoints/ID" }, args...))
	snapshot := s.status("clicks").Snapshot
	// Flink forgets a trigger only once nobody has asked after it for a while.
	require.Eventually(s, func() bool {
		return hasStatus(s.cluster.get(s.Context(), "/jobs/"+snapshot.Run+"/savepoints/"+snapshot.ID, nil), http.StatusNotFound)
	}, 2*time.Minute, 12*time.Second)

	assert.Contains(s, s.succeeds(args...), "Flink does not know its trigger")
	assert.Zero(s, s.checkCounts("clicks", "4"))
}

func refusesBadArguments(s site) {
	before := s.latestRun("clicks")
	s.write("junk.jar", "not a jar")
	const noVersion = "No data for required key 'version'"
	assert.Contains(s, s.succeeds(s.rollout("", 1, "parallel: 2", "dryRun: true")...), noVersion)
	assert.Contains(s, s.fails(s.rollout("", 1)...), noVersion)
	assert.Contains(s, s.fails(s.rollout("--version 5 --name other", 1)...), "the job names itself")
	for jar, want := range map[string]string{"missing.jar": "no such file", "junk.jar": "ZipException"} {
		assert.Contains(s, s.fails(s.rollout("--version 5", 1, "counter.jar", jar)...), want)
	}
	s.succeeds("revert", "clicks")
	assert.Equal(s, before, s.latestRun("clicks"))
}

func revertsABadCanary(s site) {
	out := s.fails(append([]string{"-start-timeout", "8s"}, s.rollout("--version bad --crash open", 1)...)...)
	assert.Regexp(s, `clicks failed .*StartTimeout.*version bad cannot start`, out)
	for _, name := range jobs[1:] {
		assert.Contains(s, out, name+" pending")
		assert.Len(s, s.runs(name), 2)
	}

	s.succeeds("revert", "clicks")
	assert.Zero(s, s.checkCounts("clicks"))
	assert.Contains(s, s.fails("revert", "clicks"), "has no unfinished update")
}

func revertsALateCrash(s site) {
	flags := []string{"-min-uptime", "10s", "-start-timeout", "8s"}
	out := s.fails(append(flags, s.rollout("--version late --crash later", 1)...)...)
	assert.Regexp(s, `clicks failed .*StartTimeout`, out)
	assert.Contains(s, out, "orders pending")

	s.succeeds("revert", "clicks")
	assert.Positive(s, s.checkCounts("clicks", "late", "4"), "what the bad version counted is counted again")
}

func rescales(s site) {
	before := s.latestRun("clicks")
	var parallelism int
	points := s.killAtEveryStep(func(round int) []string {
		parallelism = 2 + round%2
		return s.rollout("--version 4", parallelism, onlyTheCanary...)
	})
	assert.Contains(s, points, "after PUT /jobs/ID/resource-requirements")
	assert.NotContains(s, points, "before POST /jobs/ID/stop")

	after := s.latestRun("clicks")
	assert.Equal(s, before.ID, after.ID)
	assert.Equal(s, 1+parallelism, after.Tasks.Running, "the source, and the counters")
	s.checkCounts("clicks")
}

func restartsACanceledJob(s site) {
	require.NoError(s, job{s.cluster, "orders"}.Stop(s.Context(), s.latestRun("orders").ID))
	eventually(s.T, func(check *assert.CollectT) { assert.Equal(check, "CANCELED", s.latestRun("orders").State) })

	out := s.succeeds(s.rollout("--version 2", 1, "{all: true}", "{ids: [orders, views]}", "{tier: canary}", "{tier: business}")...)
	assert.Contains(s, out, "orders succeeded")
	assert.Contains(s, out, "views skipped")
	s.checkCounts("orders")
}

func startsFromALocation(s site) {
	assert.Contains(s, s.fails("start", "views", "file:///no/such/savepoint"), "Cannot find checkpoint or savepoint")
	// The job took a savepoint before it was stopped for that mistake.
	status := s.status("views")
	s.succeeds("start", "views", status.Snapshot.Location)
	assert.Zero(s, s.checkCounts("views"))
}

func TestBadInputIsRefused(t *testing.T) {
	*storePath = t.TempDir() + "/drydock.db"
	assert.ErrorContains(t, dispatch(t.Context(), []string{"revert"}), "usage")
	assert.ErrorContains(t, dispatch(t.Context(), []string{"revert", "clicks"}), `has no job named "clicks"`)
	assert.ErrorIs(t, dispatch(t.Context(), []string{"run", "sample/rollout.yaml", "missing", "sample/policy.yaml"}), os.ErrNotExist)
	for want, parameters := range map[string]map[string]string{
		"parameters.jar is required":       {"parallelism": "1"},
		`parameters.parallelism is ""`:     {"jar": "a.jar"},
		`parameters.parallelism is "0"`:    {"jar": "a.jar", "parallelism": "0"},
		`parameters.parallelism is "many"`: {"jar": "a.jar", "parallelism": "many"},
	} {
		_, err := specFrom(parameters)
		assert.ErrorContains(t, err, want)
	}
}
