//go:build unix

package main

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manualsUpgrade is the manual's script that records the old version. Its ssh is
// a function over a file for each runtime, and an upgrade waits for the file "go".
func manualsUpgrade(t *testing.T) string {
	page, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	script := regexp.MustCompile("(?s)### Outputs.*?```sh\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, script)
	const ssh = `ssh() {
		[ "$2" = version ] && { cat "$1"; return; }
		echo "$4" >"$1"; echo "$1" >>started
		while [ ! -e go ]; do [ -e fleet.csv ] || exit; sleep 0.02; done
	}
	`
	return ssh + string(script[1])
}

func TestARevertRestoresWhatWasRecordedBeforeACrash(t *testing.T) {
	s := newSite(t, "targets: {include: [{ids: [a, b]}]}\nparallel: 2\nretries: 0\nparameters: {version: 17.3}", "id\na\nb\nc\n")
	s.write("a", "17.1\n")
	s.write("b", "17.2\n")
	s.write("undo.yaml", "reverts: r")
	upgrade := manualsUpgrade(t)
	crashed := s.start(s.runArgs(upgrade, "--lease", "200ms"), "TMPDIR="+s.dir)
	s.awaitWords("started", 2)
	crashed.kill()
	s.write("go", "")
	s.exits(0, s.run(upgrade))
	assert.Equal(t, "17.3\n17.3\n", s.read("a")+s.read("b"))
	assert.Contains(t, s.must("status", "r", "--json"), `"outputs":{"previous":"17.1"}`)

	s.exits(0, drydock(t, s.driving(upgrade, "run", s.path("undo.yaml"), "--strict")...))
	assert.Equal(t, "17.1\n17.2\n", s.read("a")+s.read("b")+s.read("c"))
	assert.Contains(t, s.must("explain", "undo", "b"), "Reverts the operation of r, which succeeded\n  its parameter version=17.3\n  its output previous=17.2\n")
	assert.Contains(t, s.must("status", "undo", "--json"), `"reverts":{"orchestration":"r"`)
}

func TestAStandingRolloutCanBeRunAgainAndAgain(t *testing.T) {
	s := newSite(t, everything+"standing: true", "id\na\n")
	const script = `echo $DRYDOCK_RUNTIME >>done; [ $DRYDOCK_RUNTIME != bad -o -e mended ]`
	assert.Contains(t, s.exits(0, s.run(script)).stdout, "is standing")
	s.write("fleet.csv", "id\na\nb\n")
	s.exits(0, s.run(script))
	assert.Equal(t, []string{"a", "b"}, s.words("done"))

	s.write("fleet.csv", "id\na\nb\nbad\n")
	assert.Contains(t, s.exits(1, s.run(script)).stdout, "drydock retry")
	s.write("mended", "")
	s.must("retry", "r")
	s.exits(0, s.run(script))
	assert.Equal(t, "in progress", s.status().State)

	s.write("r.yaml", everything)
	s.exits(0, s.run(script))
	assert.Equal(t, "succeeded", s.status().State)
}

func TestAChangedFileAddsMovesAndRemovesADeadline(t *testing.T) {
	s := newSite(t, everything, "id,window\na,2020-01-01..2020-01-02\n")
	s.exits(3, s.run("true"))
	nextMonth := time.Now().UTC().AddDate(0, 1, 0)
	s.write("r.yaml", everything+"deadline: "+nextMonth.Format(time.RFC3339))
	waiting := s.start(s.runArgs("true"))
	waiting.awaitOutput(nextMonth.Format(time.DateOnly))
	assert.Contains(t, s.must("status", "r"), "pending (forced)")
	waiting.signal(syscall.SIGINT)
	waiting.exits(1)

	s.write("r.yaml", everything)
	s.exits(3, s.run("true"))
	s.write("r.yaml", everything+"deadline: "+time.Now().Add(-time.Minute).Format(time.RFC3339))
	assert.Contains(t, s.exits(2, s.run("true", "--strict")).stderr, "has passed")
	s.exits(0, s.run("true"))
	s.exits(0, s.run("true", "--strict"))
	assert.Contains(t, s.must("status", "r", "--json"), `"forced":true`)
	assert.Contains(t, s.must("explain", "r", "a"), "The deadline forced it.")
}

func TestVerifyAlwaysNeedsACommandAndStopsARolloutMidway(t *testing.T) {
	s := newSite(t, everything+"verify: always\nspacing: 1h", "id\na\nb\n")
	assert.Contains(t, s.exits(2, s.run("true")).stderr, "--verify")
	assert.Contains(t, s.exits(2, s.run("true", "--verify", "true", "--verify-interval", "0s")).stderr, "more than zero")
	assert.NoFileExists(t, s.store)

	thirdFails := `sh -c 'cat >>"$0"; [ $(wc -l <"$0") -lt 3 ]' ` + s.path("asked")
	got := s.exits(3, s.run("true", "--verify", thirdFails, "--verify-interval", "50ms"))
	assert.Contains(t, got.stdout, "the health check failed")
	assert.Equal(t, map[string]string{"a": "succeeded", "b": "pending"}, s.states())
	assert.GreaterOrEqual(t, strings.Count(s.read("asked"), "\n"), 3)
}

func TestAFailedReplicaHoldsItsPrimaryUntilARetry(t *testing.T) {
	s := newSite(t, everything+"parallel: 4\norder: {per: cluster, by: role, values: [replica, primary]}", "id,cluster,role\na1,a,primary\na2,a,replica\n")
	assert.Contains(t, s.exits(3, s.run("false")).stdout, "drydock retry")
	assert.Contains(t, s.must("explain", "r", "a1", "--json"), `"code": "order"`)
	s.must("retry", "r")
	s.exits(0, s.run("echo $DRYDOCK_RUNTIME >>done"))
	assert.Equal(t, "a2\na1\n", s.read("done"))
}
