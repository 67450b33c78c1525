//go:build unix

package pgtest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachDatabaseIsFresh(t *testing.T) {
	for range 2 {
		assert.NoError(t, execute(t.Context(), URL(t), "CREATE TABLE t ()"))
	}
}

func TestAGivenServerIsCleanedUpButNeverStopped(t *testing.T) {
	t.Setenv("DRYDOCK_TEST_POSTGRES", Private(t).URL())
	server, err := Open(t.Context())
	require.NoError(t, err)
	url, drop, err := server.NewDatabase(t.Context())
	require.NoError(t, err)
	assert.Error(t, server.Crash())
	server.Close()

	require.NoError(t, execute(t.Context(), url, "SELECT 1"))
	require.NoError(t, drop())
	assert.ErrorContains(t, execute(t.Context(), url, "SELECT 1"), "does not exist")
}

func TestAKilledProcessLeavesNothingBehind(t *testing.T) {
	const variable = "DRYDOCK_TEST_CHILD"
	if os.Getenv(variable) != "" {
		server := Private(t)
		fmt.Println(server.URL(), server.home.dir)
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
		return
	}
	_, err := findBinaries()
	need(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	input, err := startOnPipe(cmd)
	require.NoError(t, err)
	defer input.Close()

	var url, dir string
	_, err = fmt.Fscan(bufio.NewReader(output), &url, &dir)
	require.NoError(t, err)
	require.NoError(t, execute(t.Context(), url, "SELECT 1"))
	require.DirExists(t, dir)

	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	require.Eventually(t, func() bool { _, err := os.Stat(dir); return os.IsNotExist(err) }, 30*time.Second, 5*time.Millisecond)
	assert.ErrorContains(t, execute(t.Context(), url, "SELECT 1"), "connection refused")
}
