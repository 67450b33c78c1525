//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
)

const everything = "targets: {include: [{all: true}]}\n"

// gated is a script that notes its runtime and then waits for the test to let it end.
// One that outlives a killed drydock ends with the folder, and writes nothing more into it.
const gated = `echo $DRYDOCK_RUNTIME >>started; while [ ! -e go ]; do [ -e fleet.csv ] || exit; sleep 0.02; done; echo $DRYDOCK_RUNTIME >>done`

// A site is an operator's folder, with a fleet, the rollout "r" and a store.
type site struct {
	t          *testing.T
	dir, store string
}

func newSite(t *testing.T, rollout, fleet string) *site {
	t.Parallel()
	s := &site{t: t, dir: t.TempDir()}
	s.store = s.path("state.db")
	s.write("r.yaml", rollout)
	s.write("fleet.csv", fleet)
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// write replaces a file whole, and as if a while ago, so that nobody waits for it to rest.
func (s *site) write(name, text string) {
	draft, past := s.path("draft"), time.Now().Add(-time.Minute)
	require.NoError(s.t, os.WriteFile(draft, []byte(text), 0o600))
	require.NoError(s.t, os.Chtimes(draft, past, past))
	require.NoError(s.t, os.Rename(draft, s.path(name)))
}

func (s *site) read(name string) string {
	data, _ := os.ReadFile(s.path(name)) // It is empty until somebody writes it.
	return string(data)
}

func (s *site) words(name string) []string { return slices.Sorted(strings.FieldsSeq(s.read(name))) }

// driving gives the arguments with which run or serve has a shell run a script in the folder.
func (s *site) driving(script string, args ...string) []string {
	return slices.Concat(args, []string{"--fleet", s.path("fleet.csv"), "--store", s.store, "--", "sh", "-c", `cd "$0"; ` + script, s.dir})
}

func (s *site) runArgs(script string, flags ...string) []string {
	return s.driving(script, append([]string{"run", s.path("r.yaml")}, flags...)...)
}

func (s *site) run(script string, flags ...string) outcome {
	return drydock(s.t, s.runArgs(script, flags...)...)
}

func (s *site) do(args ...string) outcome {
	return drydock(s.t, append(args, "--store", s.store)...)
}

func (s *site) exits(status int, got outcome) outcome {
	s.t.Helper()
	require.Equal(s.t, status, got.status, got.stdout+got.stderr)
	return got
}

func (s *site) must(args ...string) string {
	s.t.Helper()
	return s.exits(0, s.do(args...)).stdout
}

type statusResult struct {
	ID, State, Description string
	Counts                 map[string]int
	Operations             []struct{ ID, Runtime, Wave, State, Message string }
}

func (s *site) status() statusResult {
	s.t.Helper()
	return decoded[statusResult](s.t, s.must("status", "r", "--json"))
}

func (s *site) states() map[string]string {
	s.t.Helper()
	states := map[string]string{}
	for _, op := range s.status().Operations {
		states[op.Runtime] = op.State
	}
	return states
}

func (s *site) events() (events []orchestration.Event) {
	s.t.Helper()
	for line := range strings.Lines(s.must("events", "r", "--json")) {
		events = append(events, decoded[orchestration.Event](s.t, line))
	}
	return events
}

func (s *site) await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		require.False(s.t, time.Now().After(deadline), "still waiting for %s", what)
	}
}

func (s *site) awaitWords(name string, n int) {
	s.t.Helper()
	s.await(name, func() bool { return len(s.words(name)) >= n })
}

// A process is the real program, leading a process group as a shell's job does.
type process struct {
	site   *site
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func (s *site) start(args []string, env ...string) *process {
	log, err := os.CreateTemp(s.dir, "output")
	require.NoError(s.t, err)
	defer log.Close()
	p := &process{s, program(s.t, args...), filepath.Base(log.Name()), make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(p.cmd.Env, env...), log, log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(s.t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // The status is in ProcessState.
	}()
	s.t.Cleanup(func() { <-p.exited }) // The test's context has killed it by then.
	return p
}

func (p *process) output() string { return p.site.read(p.log) }

func (p *process) awaitOutput(text string) {
	p.site.t.Helper()
	p.site.await(text, func() bool { return p.gone() || strings.Contains(p.output(), text) })
	require.Contains(p.site.t, p.output(), text)
}

// signal reaches the whole group, as a terminal's Ctrl-C does.
func (p *process) signal(sig syscall.Signal) {
	require.NoError(p.site.t, syscall.Kill(-p.cmd.Process.Pid, sig))
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have finished.
	<-p.exited
}

func (p *process) gone() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) exits(status int) {
	p.site.t.Helper()
	p.site.await("the process to exit", p.gone)
	require.Equal(p.site.t, status, p.cmd.ProcessState.ExitCode(), p.output())
}
