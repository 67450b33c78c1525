//go:build unix

package release_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	guards   = "guards: [{maxDown: 1}]\n"
	onlyB    = "targets: {include: [{ids: [b]}]}\n"
	everyone = "targets: {include: [{all: true}]}\n"
)

// refusesCleanly asserts that the first release said to upgrade, and blamed no record.
func (s *site) refusesCleanly(o outcome) {
	s.t.Helper()
	assert.NotZero(s.t, o.status, o.output)
	assert.Regexp(s.t, `has format 2.*upgrade`, o.output)
	assert.NotContains(s.t, o.output, "damaged")
}

func firstRefusesGuards(t *testing.T, s *site) {
	s.write("policy.yaml", guards)
	refused := s.run(first, "", "--policy", "policy.yaml")
	assert.Equal(t, 2, refused.status)
	assert.Contains(t, refused.output, `unknown key "guards"`)
	assert.NoFileExists(t, filepath.Join(s.dir, "calls"))

	// Nor does it take over, under a policy that it can read, what was driven under a guard.
	s.run(current, "b", "--policy", "policy.yaml")
	s.write("old.yaml", "default: always\n")
	s.refusesCleanly(s.run(first, "", "--policy", "old.yaml"))
	s.succeeds(s.run(current, "", "--policy", "policy.yaml"))
	assert.Equal(t, "current a, current b, current b, current c, current d", s.calls())
}

func firstRefusesAGuardedLock(t *testing.T, s *site) {
	s.write("policy.yaml", guards)
	s.run(current, "b", "--policy", "policy.yaml")
	s.write("r.yaml", "id: other\n"+onlyB)
	s.refusesCleanly(s.run(first, ""))
	assert.Equal(t, "current a, current b", s.calls())
}

func firstRefusesOvertakes(t *testing.T, s *site) {
	const old = "id: r\nkind: upgrade\nwaves: [{name: one, size: 1}, {name: two, approval: true}]\n" + everyone
	s.write("r.yaml", old)
	assert.Equal(t, 3, s.run(first, "").status)

	s.write("r.yaml", "id: hotfix\nkind: upgrade\novertakes: true\n"+onlyB)
	assert.Contains(t, s.run(first, "").output, `unknown key "overtakes"`)
	s.succeeds(s.run(current, ""))
	s.refusesCleanly(s.do(first, "status", "hotfix"))

	// The old rollout has nothing new in it, and must still not put the old version back.
	s.write("r.yaml", old)
	s.succeeds(s.do(first, "approve", "r", "two"))
	s.refusesCleanly(s.run(first, ""))
	s.succeeds(s.run(current, ""))
	assert.Equal(t, "first a, current b, current c, current d", s.calls())
	assert.Equal(t, "succeeded: a succeeded, b skipped, c succeeded, d succeeded", s.states(current))
}

func currentWarnsOfFirstsLease(t *testing.T, s *site) {
	// The first release's command calls this release, so the lease is held and alive meanwhile.
	const script = `[ $DRYDOCK_RUNTIME = a ] || exit 0; "$0" pause --all --store "$1" 2>pause.txt; "$0" status --store "$1" 2>status.txt`
	s.succeeds(s.do(first, "run", "r.yaml", "--fleet", "fleet.csv", "--", "sh", "-c", script, filepath.Join(s.programs, current), s.store))
	for _, name := range []string{"pause.txt", "status.txt"} {
		said, err := os.ReadFile(filepath.Join(s.dir, name))
		assert.NoError(t, err)
		assert.Contains(t, string(said), "a process of the first release holds the lease of r,", name)
	}
	assert.NotContains(t, s.do(current, "status").output, "first release")
}
