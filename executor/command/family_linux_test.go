package command_test

import (
	"context"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/command"
	"github.com/drydock/drydock/orchestration"
)

func TestATimeoutEndsAllThatTheProgramStartedAndNothingElse(t *testing.T) {
	// The child holds a pipe open for as long as it lives, and only SIGKILL ends it.
	const child = `sh -c 'trap "" TERM; echo ready; exec sleep 60 >"$0" 2>&1' "$0"`
	for name, script := range map[string]string{
		"a group of its own":             "timeout 60 " + child + "; true",
		"an orphaned group without mark": "(env -u DRYDOCK_RUN timeout 60 " + child + " &); sleep 60",
		"a session without the mark":     "env -u DRYDOCK_RUN setsid " + child + " & wait",
		"a daemon":                       "(setsid " + child + " &); sleep 60",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gate := fifo(t)
			neighbour, _ := shell(t, `cat "$0"`, gate)
			neighbourDone := execute(t.Context(), neighbour, orchestration.Operation{ID: "same"})

			held := fifo(t)
			c, lines := shell(t, script, held)
			ctx, cancel := context.WithCancelCause(t.Context())
			done := execute(ctx, c, orchestration.Operation{ID: "same"})
			reader, err := os.Open(held)
			require.NoError(t, err)
			defer reader.Close()
			<-lines

			cancel(orchestration.ErrTimeout)
			assert.ErrorIs(t, <-done, orchestration.ErrTimeout)
			require.NoError(t, reader.SetReadDeadline(time.Now().Add(20*time.Second)))
			_, err = io.ReadAll(reader)
			assert.NoError(t, err, "the child lives on")

			require.Empty(t, neighbourDone)
			require.NoError(t, os.WriteFile(gate, nil, 0))
			assert.NoError(t, <-neighbourDone)
		})
	}
}

func TestAChildInAnotherGroupMayCleanUp(t *testing.T) {
	lines := make(chan string, 10)
	c := build(t, command.Config{
		Args:   []string{"sh", "-c", `setsid sh -c 'trap "sleep 0.1; echo cleaned up; exit" TERM; echo ready; while :; do sleep 0.01; done' & wait`},
		Output: func(_, line string) { lines <- line },
	})
	done := execute(t.Context(), c, orchestration.Operation{})
	<-lines
	c.Stop()
	assert.ErrorContains(t, <-done, "cleaned up")
}
