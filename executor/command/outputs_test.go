//go:build unix

package command_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/command"
	"github.com/drydock/drydock/orchestration"
)

type outputs = map[string]string

// writing executes a command that writes text to its outputs file, and then runs a script.
func writing(t *testing.T, text, then string, earlier outputs) (orchestration.Result, error) {
	path := filepath.Join(t.TempDir(), "text")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	c, _ := shell(t, `cat "$0" >>"$DRYDOCK_OUTPUT"; `+then, path)
	return c.Execute(t.Context(), orchestration.Operation{Outputs: earlier})
}

func TestOutputsAreReadHoweverTheyWereWritten(t *testing.T) {
	for name, text := range map[string]string{
		"plain":              "old=17.2\nurl=a=é\nnone=\n",
		"no last line end":   "old=17.2\nnone=\nurl=a=é",
		"CRLF":               "old=17.2\r\nurl=a=é\r\nnone=\r\n",
		"CR":                 "old=17.2\rurl=a=é\rnone=\r",
		"comments":           "# a=b\nold=17.2\n# found\nurl=a=é\nnone=\n",
		"byte-order marks":   "\ufeffold=17.2\n\ufeffurl=a=é\nnone=\n",
		"blank lines":        "\n  \nold=17.2\n\r\n\turl=a=é\nnone=\n\n",
		"spaces around =":    "old = 17.2 \nurl = a=é\nnone =\n",
		"a key written anew": "old=1\nOLD=1\nurl=a=é\nnone=\nold=17.2\n",
		"UTF-16":             "\xff\xfe" + strings.Join(strings.Split("old=17.2\r\nnone=\r\nurl=a=\xe9", ""), "\x00") + "\x00",
	} {
		result, err := writing(t, text, "", nil)
		assert.NoError(t, err, name)
		assert.Equal(t, outputs{"old": "17.2", "url": "a=é", "none": ""}, result.Outputs, name)
	}
}

func TestOutputsComeWithEveryAnswer(t *testing.T) {
	for _, then := range []string{"exit 0", "exit 1", "exit 75", "exit 77", `printf half=wr >>"$DRYDOCK_OUTPUT"; kill -KILL $$`} {
		result, err := writing(t, "old=1\n", then, outputs{"old": "0"})
		assert.Equal(t, outputs{"old": "1"}, result.Outputs, then)
		assert.Equal(t, then == "exit 75", orchestration.IsTemporary(err), then)
	}
}

func TestATemporaryErrorThatBringsANewOutputIsNoError(t *testing.T) {
	result, err := writing(t, "old=1\n", "exit 75", nil)
	assert.NoError(t, err)
	assert.Equal(t, orchestration.Continue(outputs{"old": "1"}), result)
}

func TestABadOutputFailsTheOperationAndTheOthersAreKept(t *testing.T) {
	for line, want := range map[string]string{
		"17.2":                             `line 2: want KEY=VALUE, not "17.2"`,
		"=17.2":                            "line 2: want KEY=VALUE",
		"a=\x00":                           "line 2: is not text",
		"a=\xe9":                           "line 2: is not text",
		"a\x1bb=1":                         "line 2: the key",
		"OLD=2":                            `"old" and "OLD" would both be DRYDOCK_OUTPUT_OLD`,
		"my-host=b":                        `"my.host" and "my-host" would both be DRYDOCK_OUTPUT_MY_HOST`,
		"a=" + strings.Repeat("x", 65_530): "the limit is 64 KiB",
		"a=" + strings.Repeat("x", 2<<20):  "outputs may take 64 KiB",
	} {
		result, err := writing(t, "old=1\n"+line+"\n", "echo busy; exit 75", outputs{"my.host": "a"})
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "exit status 75: busy")
		assert.False(t, orchestration.IsTemporary(err), want)
		assert.Equal(t, outputs{"old": "1"}, result.Outputs, want)
	}
	_, err := writing(t, "", `rm "$DRYDOCK_OUTPUT"; mkfifo "$DRYDOCK_OUTPUT"`, nil)
	assert.ErrorContains(t, err, "no longer a file")
}

func TestACommandThatIsEndedKeepsItsOutputsAndItsCause(t *testing.T) {
	c, lines := shell(t, `printf 'old=1\nnonsense\nhalf=wr' >"$DRYDOCK_OUTPUT"; echo written; sleep 60`)
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		<-lines
		cancel(orchestration.ErrShutdown)
	}()
	result, err := c.Execute(ctx, orchestration.Operation{})
	assert.ErrorIs(t, err, orchestration.ErrShutdown)
	assert.Equal(t, outputs{"old": "1"}, result.Outputs)
}

func TestOutputsAndWhatIsRevertedComeOnlyFromTheOperation(t *testing.T) {
	c := build(t, command.Config{
		Args: []string{"sh", "-c", `env | grep -E '^DRYDOCK_(OUTPUT_|REVERTS)' | LC_ALL=C sort | tr '\n' ' '`},
		Env: []string{
			"PATH=" + os.Getenv("PATH"), "DRYDOCK_OUTPUT_X=1", "DRYDOCK_REVERTS=x", "DRYDOCK_REVERTS_STATE=x",
			"DRYDOCK_REVERTS_PARAM_X=1", "DRYDOCK_REVERTS_OUTPUT_X=1",
		},
	})
	result, err := c.Execute(t.Context(), orchestration.Operation{})
	require.NoError(t, err)
	assert.Empty(t, result.Message)

	result, err = c.Execute(t.Context(), orchestration.Operation{
		Outputs: outputs{"step": "2"},
		Reverts: &orchestration.RevertedOperation{
			Orchestration: "v2", State: orchestration.Failed, Parameters: outputs{"version": "2"}, Outputs: outputs{"old-version": "1"},
		},
	})
	require.NoError(t, err)
	assert.Equal(t, "DRYDOCK_OUTPUT_STEP=2 DRYDOCK_REVERTS=v2 DRYDOCK_REVERTS_OUTPUT_OLD_VERSION=1 "+
		"DRYDOCK_REVERTS_PARAM_VERSION=2 DRYDOCK_REVERTS_STATE=failed", result.Message)
}

func TestTheOutputsFileIsRemovedAndNotRequired(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	c, _ := shell(t, `echo a=1 >"$DRYDOCK_OUTPUT"`)
	_, err := c.Execute(t.Context(), orchestration.Operation{})
	require.NoError(t, err)
	require.NoError(t, os.Remove(dir), "it is empty")

	_, err = c.Execute(t.Context(), orchestration.Operation{})
	assert.ErrorContains(t, err, "it had no $DRYDOCK_OUTPUT")
	c, _ = shell(t, "true")
	_, err = c.Execute(t.Context(), orchestration.Operation{})
	assert.NoError(t, err)
}
