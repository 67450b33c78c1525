//go:build unix

package release_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const plain = "id: r\nkind: upgrade\n" + everyone

// newKeys each have a rule that the first release does not know.
var newKeys = map[string]string{
	"order":                "order: {per: cluster, by: role, values: [replica]}",
	"a wave's parallel":    "parallel: 1\nwaves: [{name: all, parallel: 1}]",
	"a wave's maxFailures": "maxFailures: 1\nwaves: [{name: all, maxFailures: 0}]",
	"deadline":             "deadline: 2030-01-01T00:00:00Z",
	"verify":               "verify: always",
	"standing":             "standing: true",
	"remind":               "remind: 24h",
	"notifyProgress":       "notifyProgress: true",
}

// firstLeavesAlone asserts that the first release can neither drive, read nor steer an orchestration.
// It is given the plain spec that it may have had before.
func (s *site) firstLeavesAlone(id string) {
	s.t.Helper()
	before := s.calls()
	s.write("old.yaml", strings.Replace(plain, "id: r", "id: "+id, 1))
	s.refusesCleanly(s.do(first, "run", "old.yaml", "--fleet", "fleet.csv", "--lease", "1s", "--", "sh", "-c", "echo first >>calls"))
	for _, command := range []string{"status", "retry", "resume", "cancel", "delete"} {
		s.refusesCleanly(s.do(first, command, id))
	}
	assert.Equal(s.t, before, s.calls())
}

func firstRefusesKey(key string) func(*testing.T, *site) {
	return func(t *testing.T, s *site) {
		hooks := []string{"--verify", "true", "--notify", "true"}
		s.write("r.yaml", plain+key+"\n")
		assert.Contains(t, s.run(first, "").output, "unknown key")
		s.run(current, "b", hooks...)
		s.firstLeavesAlone("r")
		s.succeeds(s.run(current, "", hooks...))
		assert.Equal(t, "current a, current b, current b, current c, current d", s.calls())
	}
}

func firstRefusesAnAddedDeadline(_ *testing.T, s *site) {
	s.run(first, "b")
	s.write("r.yaml", plain+newKeys["deadline"]+"\n")
	s.run(current, "c")
	s.firstLeavesAlone("r")

	s.write("r.yaml", plain)
	s.run(current, "d")
	s.firstLeavesAlone("r") // The format is never lowered.
}

func firstRefusesOutputs(t *testing.T, s *site) {
	s.run(first, "a")
	const script = `echo previous=1 >>"$DRYDOCK_OUTPUT"; [ $DRYDOCK_RUNTIME != c ] || kill -9 $PPID`
	s.do(current, "run", "r.yaml", "--fleet", "fleet.csv", "--lease", "1s", "--", "sh", "-c", script)
	s.firstLeavesAlone("r")
	s.succeeds(s.run(current, ""))
	assert.Equal(t, 2, strings.Count(s.succeeds(s.do(current, "status", "r", "--json")), `"previous"`))
}

func firstRefusesUntil(t *testing.T, s *site) {
	s.run(first, "b")
	s.succeeds(s.do(current, "reschedule", "r", "c", "--immediate"))
	s.succeeds(s.do(first, "status", "r"))

	s.succeeds(s.do(current, "reschedule", "r", "d", "--immediate", "--until", time.Now().Add(time.Hour).Format(time.RFC3339)))
	s.firstLeavesAlone("r")
	s.succeeds(s.run(current, ""))
	assert.Equal(t, "first a, first b, current b, current c, current d", s.calls())
}

func firstRefusesARevert(t *testing.T, s *site) {
	// It ends as failed, so the first release would let it be retried.
	failed := s.do(first, "run", "r.yaml", "--fleet", "fleet.csv", "--", "sh", "-c", `[ $DRYDOCK_RUNTIME != b ]`)
	require.Equal(t, 1, failed.status, failed.output)

	s.write("r.yaml", "id: undo\nkind: upgrade\nreverts: r\n")
	assert.Contains(t, s.run(first, "").output, `unknown key "reverts"`)
	s.run(current, "b")
	s.firstLeavesAlone("undo")
	s.firstLeavesAlone("r")
	s.succeeds(s.run(current, ""))
	assert.Equal(t, "current a, current b, current b, current c, current d", s.calls())
}

func firstStopsWhenItIsReverted(t *testing.T, s *site) {
	// The first release's command submits the revert, so that release is driving meanwhile.
	s.write("undo.yaml", "id: undo\nreverts: r\ntargets: {include: [{ids: [a]}]}\n")
	const script = `echo first $DRYDOCK_RUNTIME >>calls; [ $DRYDOCK_RUNTIME != b ] ||
		"$0" run undo.yaml --fleet fleet.csv --store "$1" -- sh -c 'echo undo $DRYDOCK_RUNTIME >>calls'`
	s.refusesCleanly(s.do(first, "run", "r.yaml", "--fleet", "fleet.csv", "--lease", "1s", "--", "sh", "-c", script, filepath.Join(s.programs, current), s.store))
	assert.NotContains(t, s.calls(), "first c")

	// This release sees the operation that was in progress to its end.
	s.run(current, "")
	assert.Equal(t, "canceled: a succeeded, b succeeded, c canceled, d canceled", s.states(current))
}

// firstIgnoresWhatChangesNothing has this release write out its new keys' defaults.
func firstIgnoresWhatChangesNothing(t *testing.T, s *site) {
	s.write("r.yaml", plain+"verify: soak\nstanding: false\nnotifyProgress: false\nnotify: true\n")
	s.run(current, "b", "--notify", "true")
	s.write("undo.yaml", "id: rehearsal\nreverts: r\ndryRun: true\n")
	s.succeeds(s.do(current, "run", "undo.yaml", "--fleet", "fleet.csv", "--", "true"))

	s.write("r.yaml", plain+"notify: true\n")
	s.succeeds(s.run(first, "", "--notify", "true"))
	assert.Equal(t, "current a, current b, first b, first c, first d", s.calls())
}
