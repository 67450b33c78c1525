package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSampleRunsAsTheManualSays(t *testing.T) {
	connect(t)
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs sh")
	}
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	program := func(args ...string) *exec.Cmd {
		return spawn(t, "main", append([]string{"-address", server.FrontendHostPort(), "-store", filepath.Join(dir, "drydock.db")}, args...)...)
	}
	for range 2 {
		require.NoError(t, program("worker", "sh", "-c", `echo "$RUNTIME:$VERSION" >> "$0"`, log).Start())
	}

	for range 2 { // The second run finds nothing left to do.
		out, err := program("run", "sample/rollout.yaml", "sample/fleet.csv", "sample/policy.yaml").CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Contains(t, string(out), "version-2 succeeded: Scheduled 6 operations")
	}
	done, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.ElementsMatch(t, strings.Fields("eu-1:2 eu-2:2 eu-3:2 us-1:2 us-2:2 us-3:2"), strings.Fields(string(done)))
}

func TestBadArgumentsAreRefused(t *testing.T) {
	assert.ErrorContains(t, run(t.Context(), []string{"worker"}), "usage")
	for _, missing := range []string{"rollout.yaml", "fleet.csv", "policy.yaml"} {
		args := strings.Replace("run sample/rollout.yaml sample/fleet.csv sample/policy.yaml", missing, "missing", 1)
		assert.ErrorIs(t, run(t.Context(), strings.Fields(args)), os.ErrNotExist, missing)
	}
}
