//go:build unix

package release_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/sqlite"
)

const firstRelease = "040fef7"

// The two programs, by the names of their files.
const (
	first   = "first"
	current = "current"
)

func TestTheFirstReleaseSharesAStoreWithThisOne(t *testing.T) {
	programs := build(t)
	tests := map[string]func(*testing.T, *site){
		"each takes over from the other":         eachTakesOver,
		"each obeys the other's controls":        eachObeysControls,
		"the first refuses what is new":          firstRefusesWhatIsNew,
		"the first refuses a policy with guards": firstRefusesGuards,
		"the first refuses a lock under a guard": firstRefusesAGuardedLock,
		"the first refuses to be overtaken":      firstRefusesOvertakes,
		"this one warns of the first's lease":    currentWarnsOfFirstsLease,
		"the first refuses an added deadline":    firstRefusesAnAddedDeadline,
		"the first refuses outputs":              firstRefusesOutputs,
		"the first refuses until":                firstRefusesUntil,
		"the first refuses a revert":             firstRefusesARevert,
		"the first stops when it is reverted":    firstStopsWhenItIsReverted,
		"the first ignores what changes nothing": firstIgnoresWhatChangesNothing,
	}
	run := func(name string, store func(testing.TB) string, test func(*testing.T, *site)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &site{t: t, programs: programs, dir: t.TempDir(), store: store(t)}
			s.write("fleet.csv", "id\na\nb\nc\nd\n")
			s.write("r.yaml", plain)
			test(t, s)
		})
	}
	inFile := func(testing.TB) string { return "store.db" }
	for name, test := range tests {
		run(name+"/sqlite", inFile, test)
		run(name+"/postgres", pgtest.URL, test)
	}
	for name, key := range newKeys {
		run("the first refuses "+name, inFile, firstRefusesKey(key))
	}

	t.Run("a later release shuts this one out", func(t *testing.T) {
		s := &site{t: t, programs: programs, dir: t.TempDir(), store: "store.db"}
		s.write("fleet.csv", "id\na\nb\n")
		s.write("r.yaml", "id: r\ntargets: {include: [{all: true}]}\n")
		s.run(current, "a")
		raiseStoreFormat(t, filepath.Join(s.dir, s.store))
		refused := s.run(current, "")
		assert.NotZero(t, refused.status)
		assert.Contains(t, refused.output, "upgrade")
		assert.Equal(t, "current a", s.calls())
	})
}

func eachTakesOver(t *testing.T, s *site) {
	s.run(first, "b")
	s.run(current, "c")
	s.run(first, "d")
	s.succeeds(s.run(current, ""))
	assert.Equal(t, "first a, first b, current b, current c, first c, first d, current d", s.calls())
	for _, program := range []string{first, current} {
		assert.Equal(t, "succeeded: a succeeded, b succeeded, c succeeded, d succeeded", s.states(program))
	}
	assert.Equal(t, s.succeeds(s.do(first, "events", "r")), s.succeeds(s.do(current, "events", "r")))
}

func eachObeysControls(t *testing.T, s *site) {
	s.run(current, "a")
	s.succeeds(s.do(first, "skip", "r", "b"))
	s.succeeds(s.do(current, "skip", "r", "c"))
	s.succeeds(s.do(current, "pause", "r"))
	assert.Equal(t, 3, s.run(first, "").status)
	assert.Equal(t, "paused: a succeeded, b skipped, c skipped, d pending", s.states(current))
	s.succeeds(s.do(first, "resume", "r"))
	s.succeeds(s.run(current, ""))
	assert.Equal(t, "current a, first a, current d", s.calls())
	s.succeeds(s.do(first, "delete", "r"))
}

func firstRefusesWhatIsNew(t *testing.T, s *site) {
	s.run(first, "b")
	// From here on one runtime has a window that the first release cannot parse.
	s.write("fleet.csv", "id,window\na,\nb,\nc,\nd,every 2 weeks from 2020-01-05 00:00 for 336h\n")
	s.run(current, "c")
	s.write("fleet.csv", "id\na\nb\nc\nd\n")
	for _, refused := range []outcome{s.run(first, ""), s.do(first, "status", "r"), s.do(first, "pause", "r")} {
		assert.NotZero(t, refused.status)
		assert.Contains(t, refused.output, "upgrade")
		assert.NotContains(t, refused.output, "damaged")
	}
	s.succeeds(s.run(current, ""))
	assert.Equal(t, "first a, first b, current b, current c, current c, current d", s.calls())
	assert.Contains(t, s.do(first, "status", "r").output, "upgrade", "the format is never lowered")

	s.write("r.yaml", "id: plain\nkind: upgrade\ntargets: {include: [{all: true}]}\n")
	s.succeeds(s.run(first, ""))
}

// raiseStoreFormat does what a later release would.
func raiseStoreFormat(t *testing.T, path string) {
	store, err := sqlite.Open(t.Context(), path, sqlite.Options{MustExist: true})
	require.NoError(t, err)
	defer store.Close()
	old, err := store.Get(t.Context(), "store")
	require.NoError(t, err)
	require.NoError(t, store.Commit(t.Context(), storage.Write{
		Action: storage.Put, Key: old.Key, Expect: old.Version, Version: 1, Value: []byte(`{"format": 999}`),
	}))
}

// build returns a folder with the command of each release.
func build(t *testing.T) string {
	programs := t.TempDir()
	for program, source := range map[string]string{first: checkOut(t, "."), current: "../.."} {
		execute(t, "go", "build", "-C", source, "-buildvcs=false", "-o", filepath.Join(programs, program), "./cmd/drydock")
	}
	return programs
}

// checkOut returns a folder that has a path of the first release.
func checkOut(t *testing.T, path string) string {
	archive, source := filepath.Join(t.TempDir(), "source.tar"), t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "git", "-C", "../..", "archive", "-o", archive, firstRelease, path).CombinedOutput(); err != nil {
		t.Skipf("the first release is not in this copy's history: %v: %s", err, out)
	}
	execute(t, "tar", "-xf", archive, "-C", source)
	return source
}

func execute(t *testing.T, program string, args ...string) (output string) {
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// A site is a folder with a fleet, a rollout and a store.
type site struct {
	t                    *testing.T
	programs, dir, store string
}

type outcome struct {
	status         int
	stdout, output string
}

func (s *site) write(name, text string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) do(program string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(s.programs, program), args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "DRYDOCK_STORE="+s.store)
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	_ = cmd.Run() // The status tells.
	require.NoError(s.t, ctx.Err(), "%s %v: %s", program, args, &stderr)
	return outcome{status: cmd.ProcessState.ExitCode(), stdout: stdout.String(), output: stdout.String() + stderr.String()}
}

// run drives the rollout with a command that logs each call. On one runtime, it then kills the driver.
func (s *site) run(program, fatalRuntime string, flags ...string) outcome {
	script := fmt.Sprintf(`echo %s $DRYDOCK_RUNTIME >>calls; [ $DRYDOCK_RUNTIME != %q ] || kill -9 $PPID`, program, fatalRuntime)
	args := append([]string{"run", "r.yaml", "--fleet", "fleet.csv", "--lease", "1s"}, flags...)
	return s.do(program, append(args, "--", "sh", "-c", script)...)
}

func (s *site) succeeds(o outcome) (stdout string) {
	s.t.Helper()
	require.Zero(s.t, o.status, o.output)
	return o.stdout
}

func (s *site) calls() string {
	data, err := os.ReadFile(filepath.Join(s.dir, "calls"))
	require.NoError(s.t, err)
	return strings.ReplaceAll(strings.TrimSpace(string(data)), "\n", ", ")
}

func (s *site) states(program string) string {
	var status struct {
		State      string
		Operations []struct{ Runtime, State string }
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.succeeds(s.do(program, "status", "r", "--json"))), &status))
	var states []string
	for _, op := range status.Operations {
		states = append(states, op.Runtime+" "+op.State)
	}
	return status.State + ": " + strings.Join(states, ", ")
}
