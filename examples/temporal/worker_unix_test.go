//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/drydock/drydock/orchestration"
)

// busyWorker is a real worker in the middle of an upgrade. Its command is a
// shell whose child holds a pipe open, until the test lets it finish.
type busyWorker struct {
	*exec.Cmd
	t      *testing.T
	op     orchestration.Operation
	dir    string
	held   *os.File
	stderr *bufio.Scanner
}

func startBusyWorker(t *testing.T, c client.Client) *busyWorker {
	w := &busyWorker{t: t, dir: t.TempDir()}
	pipe := filepath.Join(w.dir, "held")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	const script = `cd "$0"; (while [ -e held ] && [ ! -e finish ]; do sleep 0.02; done; echo finished) >held; true`
	w.Cmd = spawn(t, "main", "-address", server.FrontendHostPort(), "-queue", t.Name(), "worker", "sh", "-c", script, w.dir)
	stderr, err := w.StderrPipe()
	require.NoError(t, err)
	w.stderr = bufio.NewScanner(stderr)
	require.NoError(t, w.Start())

	w.op = begin(t, executor{c, t.Name()}, newOperation())
	w.held, err = os.Open(pipe)
	require.NoError(t, err)
	t.Cleanup(func() { w.held.Close() })
	return w
}

func (w *busyWorker) terminate() {
	require.NoError(w.t, w.Process.Signal(syscall.SIGTERM))
	for w.stderr.Scan() && !strings.Contains(w.stderr.Text(), "stopping") {
		w.t.Log(w.stderr.Text())
	}
}

// childsOutput returns once the shell's child is gone.
func (w *busyWorker) childsOutput() string {
	_ = w.held.SetReadDeadline(time.Now().Add(time.Minute)) // Not every system has deadlines on pipes.
	output, err := io.ReadAll(w.held)
	require.NoError(w.t, err)
	return string(output)
}

func TestAStoppingWorkerLetsItsCommandFinish(t *testing.T) {
	c := connect(t)
	w := startBusyWorker(t, c)
	w.terminate()
	signaled := time.Now()
	eventually(t, func(t *assert.CollectT) {
		pending := describe(t, c, w.op).RawResponse.GetPendingActivities()
		require.Len(t, pending, 1)
		assert.Greater(t, pending[0].LastHeartbeatTime.AsTime().Sub(signaled), 2*time.Second, "it goes on")
	})
	require.NoError(t, os.WriteFile(filepath.Join(w.dir, "finish"), nil, 0o600))
	assert.Equal(t, "finished\n", w.childsOutput())
	require.NoError(t, w.Wait())

	startWorker(t, c, runCommand(t.Context(), []string{"false"})) // It must have only the workflow left to end.
	awaitStatus(t, c, w.op, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)
}

func TestASecondSignalEndsTheCommandsChildrenToo(t *testing.T) {
	w := startBusyWorker(t, connect(t))
	w.terminate()
	require.NoError(t, w.Process.Signal(syscall.SIGTERM))
	assert.Empty(t, w.childsOutput())
	assert.NoError(t, w.Wait())
}

func TestCancelingEndsTheCommandsChildrenToo(t *testing.T) {
	c := connect(t)
	w := startBusyWorker(t, c)
	require.NoError(t, c.CancelWorkflow(t.Context(), w.op.ID, ""))
	assert.Empty(t, w.childsOutput())
	awaitStatus(t, c, w.op, enums.WORKFLOW_EXECUTION_STATUS_CANCELED)
}
