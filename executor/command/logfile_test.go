//go:build unix

package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/command"
	"github.com/drydock/drydock/orchestration"
)

func logging(t *testing.T, script string) (c *command.Command, dir string) {
	dir = filepath.Join(t.TempDir(), "new", "logs")
	return build(t, command.Config{Args: []string{"sh", "-c", script}, LogDir: dir}), dir
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestEveryOutcomesMessageNamesTheLog(t *testing.T) {
	for status, want := range map[string]string{"0": "two", "77": "one\ntwo", "1": "exit status 1: one\ntwo"} {
		c, dir := logging(t, "echo one; echo two >&2; exit "+status)
		result, err := c.Execute(t.Context(), orchestration.Operation{ID: "db~2F1.1.abc"})
		if err != nil {
			result.Message = err.Error()
		}
		path := filepath.Join(dir, "db~2F1.1.abc.log")
		assert.Equal(t, want+" (log: "+path+")", result.Message)
		assert.Equal(t, "one\ntwo\n", readFile(t, path))
	}
}

func TestALogKeepsBothEndsOfAllRunsWithinItsLimit(t *testing.T) {
	c, dir := logging(t, `echo "begin $DRYDOCK_WAVE"; seq 400000; echo "end $DRYDOCK_WAVE"`)
	for _, run := range []string{"first", "second"} {
		_, err := c.Execute(t.Context(), orchestration.Operation{ID: "op", Wave: run})
		require.NoError(t, err)
		log := readFile(t, filepath.Join(dir, "op.log"))
		assert.LessOrEqual(t, len(log), 1<<20)
		beginning, end, _ := strings.Cut(log, "\n[… output left out …]\n")
		assert.True(t, strings.HasPrefix(beginning, "begin first\n1\n2\n"))
		assert.True(t, strings.HasSuffix(end, "\n400000\nend "+run+"\n"))
		assert.GreaterOrEqual(t, min(len(beginning), len(end)), 256<<10)
		assert.NotContains(t, end, "left out")
	}
}

func TestEachOperationGetsAFileInsideTheFolderWhateverItsID(t *testing.T) {
	c, dir := logging(t, "echo done")
	long := strings.Repeat("~2F", 250)
	ids := []string{"../a", ".._a", long + ".1.abc", long + ".2.abc"}
	for _, id := range ids {
		_, err := c.Execute(t.Context(), orchestration.Operation{ID: id})
		require.NoError(t, err)
	}
	require.NoError(t, c.Verify(t.Context(), orchestration.Soak{}))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, len(ids))
}

func TestALogThatCannotBeWrittenDoesNotStopTheWork(t *testing.T) {
	c, dir := logging(t, "echo done")
	require.NoError(t, os.Remove(dir))
	result, err := c.Execute(t.Context(), orchestration.Operation{ID: "op"})
	require.NoError(t, err)
	assert.Regexp(t, `^done \(the log is incomplete: open .*op.log: no such file or directory\)$`, result.Message)

	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	_, err = command.New(command.Config{Args: []string{"true"}, LogDir: dir})
	assert.ErrorIs(t, err, orchestration.ErrInvalid)
}
