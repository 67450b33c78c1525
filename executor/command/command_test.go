//go:build unix

package command_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/command"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

func build(t *testing.T, config command.Config) *command.Command {
	c, err := command.New(config)
	require.NoError(t, err)
	return c
}

// shell returns a command that runs a script, and the lines that it writes.
func shell(t *testing.T, script string, args ...string) (*command.Command, chan string) {
	lines := make(chan string, 100)
	return build(t, command.Config{
		Args:   append([]string{"sh", "-c", script}, args...),
		Output: func(_, line string) { lines <- line }, KillDelay: 100 * time.Millisecond,
	}), lines
}

// execute calls the command beside the test.
func execute(ctx context.Context, c *command.Command, op orchestration.Operation) chan error {
	done := make(chan error, 1)
	go func() {
		_, err := c.Execute(ctx, op)
		done <- err
	}()
	return done
}

func fifo(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	return path
}

func TestTheExitStatusIsTheAnswer(t *testing.T) {
	for script, want := range map[string]struct {
		result    orchestration.Result
		err       string
		temporary bool
	}{
		"echo one; echo two":              {result: orchestration.Result{Message: "two"}},
		"cat":                             {},
		"echo gone; exit 77":              {result: orchestration.Skip("gone")},
		"echo busy; exit 75":              {err: "exit status 75: busy", temporary: true},
		"echo one; echo two >&2; exit 3":  {err: "exit status 3: one\ntwo"},
		"kill -KILL $$":                   {err: "signal: killed"},
		`printf 'a\000b\377\r\nc'; false`: {err: "exit status 1: a\ufffdb\ufffd\nc"},
	} {
		c, _ := shell(t, script)
		result, err := c.Execute(t.Context(), orchestration.Operation{})
		assert.Equal(t, want.result, result, script)
		assert.Equal(t, want.temporary, orchestration.IsTemporary(err), script)
		if want.err == "" {
			assert.NoError(t, err, script)
		} else {
			assert.EqualError(t, err, want.err)
		}
	}
}

func TestTheMessageHasBothEndsOfLongOutput(t *testing.T) {
	for _, flood := range []string{
		"seq -f 'cleaning up the temporary file number %g' 120", "yes größer | head -c 5000000", `yes é | tr -d '\n' | head -c 100001`,
		"head -c 100000 /dev/zero", "head -c 2000 /dev/zero", `head -c 100000 /dev/zero | tr '\0' '\377'`,
	} {
		c := build(t, command.Config{Args: []string{"sh", "-c", "echo the cause; " + flood + "; printf 'the end'; exit 1"}})
		_, err := c.Execute(t.Context(), orchestration.Operation{})
		require.Error(t, err)
		assert.Less(t, len(err.Error()), 3500, "the manager would cut its end off")
		assert.Regexp(t, `(?s)^exit status 1: the cause\n.*\[… output left out …\]\n.*the end$`, err.Error(), flood)
		assert.True(t, utf8.ValidString(err.Error()), flood)
	}
}

func TestTheEnvironment(t *testing.T) {
	var got []string
	c := build(t, command.Config{
		Args: []string{"env"},
		Env: []string{
			"KEPT=1", "DRYDOCK_MINE=1", "DRYDOCK_TOKEN=x", "DRYDOCK_STORE=x",
			"DRYDOCK_LABEL_STALE=x", "DRYDOCK_PARAM_STALE=x", "DRYDOCK_RUNTIME=x", "DRYDOCK_RUN=x",
		},
		Output: func(_, line string) { got = append(got, line) },
	})
	_, err := c.Execute(t.Context(), orchestration.Operation{
		ID: "op", Orchestration: "o", Kind: "k", Wave: "w", Interrupted: true,
		Runtime:    orchestration.Runtime{ID: "a b/c", Labels: map[string]string{"k8s.io/zône=": "$(id); `id`", "a-b": "same", "a_b": "same"}},
		Parameters: map[string]string{"imageTag": "1.10"},
		Window:     window.Span{End: time.Date(2027, 1, 10, 4, 0, 0, 0, time.FixedZone("CET", 3600))},
	})
	require.NoError(t, err)
	mark := got[len(got)-1]
	assert.Regexp(t, `^DRYDOCK_RUN=\w{20,}$`, mark)
	outputs := got[len(got)-2]
	assert.Regexp(t, `^DRYDOCK_OUTPUT=/.+`, outputs)
	assert.ElementsMatch(t, []string{
		mark, outputs,
		"KEPT=1", "DRYDOCK_MINE=1", "DRYDOCK_ORCHESTRATION=o", "DRYDOCK_KIND=k", "DRYDOCK_OPERATION=op", "DRYDOCK_RUNTIME=a b/c",
		"DRYDOCK_WAVE=w", "DRYDOCK_INTERRUPTED=true", "DRYDOCK_WINDOW_END=2027-01-10T03:00:00Z",
		"DRYDOCK_LABEL_K8S_IO_Z_NE_=$(id); `id`", "DRYDOCK_LABEL_A_B=same", "DRYDOCK_PARAM_IMAGETAG=1.10",
	}, got)
}

func TestArgumentsAreNotSubstituted(t *testing.T) {
	result, err := build(t, command.Config{Args: []string{"echo", "$DRYDOCK_RUNTIME", "*;"}}).Execute(t.Context(), orchestration.Operation{})
	require.NoError(t, err)
	assert.Equal(t, "$DRYDOCK_RUNTIME *;", result.Message)
}

func TestWhatTheEnvironmentCannotHoldRunsNothing(t *testing.T) {
	c, lines := shell(t, "echo ran")
	for want, labels := range map[string]map[string]string{
		`the labels "a-b" and "a.b" would both be DRYDOCK_LABEL_A_B`: {"a-b": "1", "a.b": "2"},
		"DRYDOCK_LABEL_A would hold a NUL":                           {"a": "x\x00y"},
	} {
		op := orchestration.Operation{Runtime: orchestration.Runtime{Labels: labels}}
		_, err := c.Execute(t.Context(), op)
		assert.ErrorContains(t, err, want)
		_, err = c.DryRun(t.Context(), op)
		assert.ErrorContains(t, err, want)
	}
	assert.Empty(t, lines)
}

func TestAProgramThatCannotRunIsRefused(t *testing.T) {
	for _, args := range [][]string{nil, {""}, {"no-such-program"}, {t.TempDir()}, {"echo", "\x00"}} {
		_, err := command.New(command.Config{Args: args})
		assert.ErrorIs(t, err, orchestration.ErrInvalid, args)
	}
	_, err := command.New(command.Config{Args: []string{"no-such-program"}})
	assert.ErrorIs(t, err, exec.ErrNotFound)

	for want, text := range map[string]string{"#!/bin/sh": "echo no first line\n", "carriage return": "#!/bin/sh\r\n"} {
		script := filepath.Join(t.TempDir(), "script")
		require.NoError(t, os.WriteFile(script, []byte(text), 0o700))
		_, err := build(t, command.Config{Args: []string{script}}).Execute(t.Context(), orchestration.Operation{})
		assert.ErrorContains(t, err, want)
	}
}

func TestATimeoutEndsTheWholeGroupEvenIfItIgnoresSIGTERM(t *testing.T) {
	held := fifo(t)
	c, lines := shell(t, `(trap '' TERM; echo ready; exec sleep 600 >"$0") & wait`, held)
	ctx, cancel := context.WithCancelCause(t.Context())
	done := execute(ctx, c, orchestration.Operation{})
	reader, err := os.Open(held)
	require.NoError(t, err)
	defer reader.Close()
	<-lines

	cancel(orchestration.ErrTimeout)
	assert.ErrorIs(t, <-done, orchestration.ErrTimeout)
	_, err = io.ReadAll(reader) // It ends when the grandchild has.
	assert.NoError(t, err)
}

func TestAProgramThatWasEndedHasNotSucceeded(t *testing.T) {
	lines := make(chan string, 10)
	c := build(t, command.Config{
		Args:   []string{"sh", "-c", `trap 'echo cleaned up; exit 0' TERM; echo ready; while :; do sleep 0.01; done`},
		Output: func(_, line string) { lines <- line },
	})
	done := execute(t.Context(), c, orchestration.Operation{})
	<-lines
	c.Stop()
	err := <-done
	assert.ErrorIs(t, err, orchestration.ErrShutdown)
	assert.ErrorContains(t, err, "cleaned up")
	assert.Equal(t, orchestration.ErrShutdown, <-execute(t.Context(), c, orchestration.Operation{}), "no more start")
}

func TestALostLease(t *testing.T) {
	lose := func(t *testing.T, op orchestration.Operation) (c *command.Command, gate string, done chan error) {
		gate = filepath.Join(t.TempDir(), "gate")
		c, lines := shell(t, `echo ready; until sleep 0.05 && [ -e "$0" ]; do :; done`, gate)
		ctx, cancel := context.WithCancelCause(t.Context())
		done = execute(ctx, c, op)
		<-lines
		cancel(orchestration.ErrLeaseLost)
		return c, gate, done
	}
	t.Run("lets the program finish", func(t *testing.T) {
		_, gate, done := lose(t, orchestration.Operation{})
		require.NoError(t, os.WriteFile(gate, nil, 0o600))
		assert.NoError(t, <-done)
	})
	t.Run("keeps the timeout", func(t *testing.T) {
		_, _, done := lose(t, orchestration.Operation{Deadline: time.Now()})
		assert.ErrorIs(t, <-done, orchestration.ErrTimeout)
	})
	t.Run("does not outlast Stop", func(t *testing.T) {
		c, _, done := lose(t, orchestration.Operation{})
		c.Stop()
		assert.ErrorIs(t, <-done, orchestration.ErrShutdown)
	})
}

func TestWhatAProgramLeavesRunningDoesNotHoldItsOperation(t *testing.T) {
	gate := fifo(t)
	c, _ := shell(t, `cat "$0" & echo started`, gate)
	result, err := c.Execute(t.Context(), orchestration.Operation{})
	assert.NoError(t, err)
	assert.Equal(t, "started", result.Message)
	assert.NoError(t, os.WriteFile(gate, nil, 0), "it is still there to read")
}

func TestNotifyWritesTheNoticesAsJSON(t *testing.T) {
	notices := []orchestration.Notice{{ID: "n1", Type: orchestration.NoticeScheduled, Orchestration: "o", Runtime: orchestration.Runtime{ID: "a"}}}
	c, lines := shell(t, "cat")
	require.NoError(t, c.Notify(t.Context(), notices))
	var got []orchestration.Notice
	require.NoError(t, json.Unmarshal([]byte(<-lines), &got))
	assert.Equal(t, notices, got)

	c, _ = shell(t, "echo no mail server; exit 77")
	assert.EqualError(t, c.Notify(t.Context(), notices), "exit status 77: no mail server")
	c, _ = shell(t, "true")
	assert.NoError(t, c.Notify(t.Context(), make([]orchestration.Notice, 2000)), "it need not read them")
}

func TestVerify(t *testing.T) {
	soak := orchestration.Soak{
		Orchestration: orchestration.Orchestration{ID: "o", Parameters: map[string]string{"version": "2"}},
		Wave:          "canary", Runtimes: []orchestration.Runtime{{ID: "a"}}, Final: true,
	}
	c, lines := shell(t, "echo $DRYDOCK_ORCHESTRATION $DRYDOCK_WAVE $DRYDOCK_PARAM_VERSION; cat")
	require.NoError(t, c.Verify(t.Context(), soak))
	assert.Equal(t, "o canary 2", <-lines)
	assert.Contains(t, <-lines, `"wave":"canary","runtimes":[{"id":"a"}],"final":true`)

	for script, temporary := range map[string]bool{"exit 1": false, "exit 75": true, "exit 77": false} {
		c, _ = shell(t, script)
		err := c.Verify(t.Context(), soak)
		assert.Error(t, err)
		assert.Equal(t, temporary, orchestration.IsTemporary(err), script)
	}
}
