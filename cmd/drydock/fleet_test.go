//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
)

const (
	twoPairs      = "id,cluster\na1,a\na2,a\nb1,b\nb2,b\n"
	onePerCluster = "guards: [{name: quorum, per: cluster, maxDown: 1}]\n"
	noteDone      = `echo $DRYDOCK_RUNTIME >>done`
)

func TestAFailedMemberKeepsItsTwinBackUntilItIsRepaired(t *testing.T) {
	s := newSite(t, everything+"parallel: 4\nmaxFailures: 4", twoPairs)
	s.write("policy.yaml", onePerCluster)
	run := func() outcome {
		return s.run(noteDone+`; [ $DRYDOCK_RUNTIME != a1 ]`, "--policy", s.path("policy.yaml"))
	}

	blocked := s.exits(3, run())
	assert.Equal(t, []string{"a1", "b1", "b2"}, s.words("done"))
	assert.Contains(t, blocked.stdout, "quorum")
	assert.Contains(t, blocked.stdout, "drydock repaired --store")
	assert.Contains(t, s.must("explain", "r", "a2", "--json"), `"code": "guard"`)

	assert.Regexp(t, `RUNTIME +WHY +SINCE +ROLLOUT\na1 +failed .* r\n$`, s.must("status", "--down"))
	down := decoded[[]map[string]string](t, s.must("status", "--down", "--json"))
	require.Len(t, down, 1)
	assert.NotEmpty(t, down[0]["since"])
	delete(down[0], "since")
	assert.Equal(t, map[string]string{"runtime": "a1", "why": "failed", "orchestration": "r"}, down[0])

	assert.Equal(t, "Marked a1 as repaired\nNothing to do for al, which no operation has left broken\n", s.must("repaired", "a1", "al"))
	s.exits(1, run())
	assert.Equal(t, []string{"a1", "a2", "b1", "b2"}, s.words("done"))
	assert.Equal(t, "[]\n", s.must("status", "--down", "--json"))
	assert.Contains(t, s.must("status", "--down"), "No operation has left")
}

func TestPausingEverythingHoldsLaterRolloutsButForItsExceptions(t *testing.T) {
	s := newSite(t, everything+"id: earlier", "id\na\n")
	s.exits(0, s.run("true"))
	assert.Contains(t, s.must("status", "--down"), "never had a guard")
	assert.Contains(t, s.must("pause", "--all", "--except", "rollback", "--reason", "an \x1b[2J outage"), "except rollback")

	s.write("r.yaml", everything+"id: rollback")
	s.exits(0, s.run("true"))
	s.write("r.yaml", everything+"ignoreWindows: true\nignoreFreezes: true")
	assert.Contains(t, s.exits(3, s.run(noteDone)).stdout, "drydock resume --all")
	assert.Empty(t, s.words("done"))

	for _, args := range [][]string{{"status"}, {"status", "r"}, {"status", "--running"}} {
		first, _, _ := strings.Cut(s.must(args...), "\n")
		assert.Regexp(t, `^PAUSED: .*an \\x1b\[2J outage`, first, args)
	}
	assert.Contains(t, s.must("status"), "\nExcept: rollback\n")
	asJSON := s.exits(0, s.do("status", "--json"))
	assert.Len(t, decoded[[]statusResult](t, asJSON.stdout), 3)
	assert.Contains(t, asJSON.stderr, "PAUSED")

	s.must("resume", "--all")
	assert.NotContains(t, s.must("status", "r"), "pause", "the pause is over, although no driver has seen that")

	s.must("pause", "--all")
	s.must("pause", "r")
	assert.Contains(t, s.must("resume", "r"), "drydock resume --all")
	s.must("pause", "r")
	assert.Contains(t, s.must("resume", "--all"), "a pause of its own: r")
	s.must("resume", "r")
	s.exits(0, s.run(noteDone))
	assert.NotContains(t, s.must("status"), "PAUSED")
}

func TestFlagsForAllRolloutsAreRefusedBesideAnID(t *testing.T) {
	for want, line := range map[string]string{
		"so it takes no ID":         "pause r --all",
		"--except goes with --all":  "pause r --except other",
		"one rollout's ID or --all": "pause",
		"got 2 arguments":           "resume a b",
		"[accept all] were all set": "resume --all --accept",
		"so they take no ID":        "status r --down",
		"[down running] were all":   "status --down --running",
		"at least 1 arg":            "repaired",
	} {
		got := drydock(t, strings.Fields(line)...)
		assert.Equal(t, 2, got.status, line)
		assert.Contains(t, got.stderr, want)
	}
}

func TestStatusSaysWhoIsDrivingAndWhatIsRunning(t *testing.T) {
	s := newSite(t, everything, "id\na\nb\n")
	driver := func() *orchestration.Driver {
		return decoded[struct{ Driver *orchestration.Driver }](t, s.must("status", "r", "--json")).Driver
	}
	p := s.start(s.runArgs(gated, "--name", "night shift", "--lease", "2s"))
	s.awaitWords("started", 1)
	assert.True(t, driver().Alive)
	assert.Regexp(t, `Driver +night shift\n`, s.must("status", "r"))
	assert.NotContains(t, s.must("status"), "nobody")
	assert.Regexp(t, `\na +r +- `, s.must("status", "--running"))
	assert.Len(t, decoded[[]struct{ Runtime string }](t, s.must("status", "--running", "--json")), 1)

	p.kill()
	s.await("the driver to count as dead", func() bool { return !driver().Alive })
	assert.Contains(t, s.must("status", "r"), "nobody is driving; night shift last did")
	assert.Contains(t, s.must("status"), "nobody is driving")

	s.write("go", "")
	s.exits(0, s.run("true", "--lease", "2s"))
	assert.Nil(t, driver())
	assert.Equal(t, "[]\n", s.must("status", "--running", "--json"))
}

func TestAnOldRolloutSkipsWhatAHotfixHasOvertaken(t *testing.T) {
	const note = `echo $DRYDOCK_ORCHESTRATION/$DRYDOCK_RUNTIME >>done`
	old := everything + "id: v1\nkind: db\nwaves: [{name: one, size: 1}, {name: two, approval: true}]"
	s := newSite(t, old, "id\na\nb\nc\n")
	s.exits(3, s.run(note))

	hotfix := "id: v2\novertakes: true\ntargets: {include: [{ids: [b]}]}\n"
	s.write("r.yaml", hotfix)
	assert.Contains(t, s.exits(2, s.run(note)).stderr, "kind", "the ID does not stand in for a kind here")
	s.write("r.yaml", hotfix+"kind: db")
	s.exits(0, s.run(note, "--strict"))

	s.must("approve", "v1", "two")
	s.write("r.yaml", old)
	s.exits(0, s.run(note))
	assert.Equal(t, []string{"v1/a", "v1/c", "v2/b"}, s.words("done"))
}

func TestARetryOfAFinishedRolloutHasNobodyDriving(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	s.exits(1, s.run("false"))
	s.must("retry", "r")
	assert.Contains(t, s.must("status", "r"), "nobody is driving; an earlier process last did")
}

func TestAGuardsMisspeltLabelIsWarnedOfOnceByEveryCommand(t *testing.T) {
	s := newSite(t, everything+"estimate: 1m", twoPairs)
	s.write("policy.yaml", "guards:\n- {maxDown: 1, match: {clustr: a}}\n")
	policy, fleet := s.path("policy.yaml"), s.path("fleet.csv")
	for _, got := range []outcome{
		drydock(t, "lint", policy, "--fleet", fleet),
		drydock(t, "forecast", s.path("r.yaml"), "--fleet", fleet, "--policy", policy),
		s.exits(2, s.run("true", "--policy", policy, "--strict")),
	} {
		assert.Equal(t, 1, strings.Count(got.stdout+got.stderr, `no runtime has the label "clustr" (did you mean "cluster"?)`), got)
	}
}
