//go:build unix

package main

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
)

const record = `echo $DRYDOCK_RUNTIME >>done`

func TestRunDoesEachRuntimeOnceAndThenOnlyReports(t *testing.T) {
	s := newSite(t, everything+"parameters: {version: 1.10}", "id,region\na,eu\nb,us\n")
	script := `echo $DRYDOCK_ORCHESTRATION/$DRYDOCK_RUNTIME/$DRYDOCK_LABEL_REGION/$DRYDOCK_PARAM_VERSION >>done; echo chatter`
	got := s.exits(0, s.run(script))
	assert.Contains(t, got.stdout, "r succeeded\n  Operations  2 succeeded\n")
	assert.Contains(t, got.stderr, "b succeeded: chatter\n")
	assert.NotContains(t, got.stderr, "\x1b", "no bar where there is no terminal")

	s.write("r.yaml", everything+"parameters: {version: 1.10}\nparallel: 5")
	again := s.exits(0, s.run(script))
	assert.Equal(t, got.stdout, again.stdout)
	assert.Empty(t, again.stderr)

	s.write("r.yaml", everything+"parameters: {version: 2}")
	assert.Contains(t, s.exits(2, s.run(script)).stderr, "cannot change parameters")
	assert.Equal(t, []string{"r/a/eu/1.10", "r/b/us/1.10"}, s.words("done"))
	assert.Contains(t, s.must("status", "r", "--json"), `"kind": "r"`)
}

func TestRunExitsWith1AfterAFailureAndRetryMendsIt(t *testing.T) {
	s := newSite(t, everything, "id\na\nb\nc\n")
	got := s.exits(1, s.run(`case $DRYDOCK_RUNTIME in a) echo disk full; exit 3;; b) exit 77;; esac`))
	assert.Contains(t, got.stdout, "a       exit status 3: disk full\n")
	assert.Equal(t, map[string]int{"succeeded": 1, "failed": 1, "skipped": 1}, s.status().Counts)

	assert.Equal(t, "Retrying a\n", s.must("retry", "r"))
	s.exits(0, s.run(record))
	assert.Equal(t, []string{"a"}, s.words("done"))
}

func TestRunExitsWith3WhenOnlyAPersonCanHelp(t *testing.T) {
	for want, files := range map[string][2]string{
		"drydock approve": {everything + "waves: [{name: one, size: 1}, {name: two, approval: true}]", "id\na\nb\n"},
		"proved nothing":  {everything + "waves: [{name: one, select: {ids: [typo]}}]", "id\na\n"},
		"Waiting     b ":  {everything + "estimate: 2h", "id,window\na,\nb,Sat 01:00-02:00\n"},
	} {
		t.Run(want, func(t *testing.T) {
			s := newSite(t, files[0], files[1])
			assert.Contains(t, s.exits(3, s.run(record)).stdout, want)
		})
	}
}

func TestRunTakesUpAChangedPace(t *testing.T) {
	const waves = "waves: [{name: one, size: 1}, {name: two, approval: true}]\n"
	s := newSite(t, everything+waves, "id\na\nb\nc\n")
	s.exits(3, s.run("true"))
	s.must("approve", "r", "two")
	s.write("r.yaml", everything+waves+"parallel: 2")
	p := s.start(s.runArgs(gated))
	s.awaitWords("started", 2)
	s.write("go", "")
	p.exits(0)
	assert.Contains(t, p.output(), "updated parallel")
}

func TestRunRefusesBadInputBeforeItCreatesAStore(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	fleet, rollout := s.path("fleet.csv"), s.path("r.yaml")
	plain := func(args ...string) outcome {
		return drydock(t, append([]string{"run", "--store", s.store}, args...)...)
	}
	for want, got := range map[string]outcome{
		`cannot run "no-such-program"`: plain(rollout, "--fleet", fleet, "--", "no-such-program"),
		"permission denied":            plain(rollout, "--fleet", fleet, "--", fleet),
		`after "--"`:                   plain(rollout, "--fleet", fleet, "true"),
		"want one rollout file":        plain("--fleet", fleet, "--", "true"),
		"missing.csv":                  plain(rollout, "--fleet", s.path("missing.csv"), "--", "true"),
		"with --notify":                plain(file(t, "r.yaml", everything+"notice: 1d"), "--fleet", fleet, "--", "true"),
		"both be DRYDOCK_PARAM_A_B":    plain(file(t, "r.yaml", everything+"parameters: {a-b: 1, a.b: 2}"), "--fleet", fleet, "--", "true"),
		"missing.yaml":                 s.run("true", "--policy", s.path("missing.yaml")),
		"--lease: want at least":       s.run("true", "--lease", "0s"),
		"--verify: cannot run":         s.run("true", "--verify", "no-such-program --flag"),
		"--notify: a quote":            s.run("true", "--notify", "sh -c 'oops"),
		"no command is given":          s.run("true", "--verify", ""),
	} {
		assert.Contains(t, s.exits(2, got).stderr, want)
		assert.Empty(t, got.stdout, want)
	}
	assert.NoFileExists(t, s.store)
}

func TestADryRunRunsNothing(t *testing.T) {
	s := newSite(t, everything+"dryRun: true\nnotify: true", "id\na\n")
	s.exits(0, s.run(record))
	assert.Empty(t, s.read("done"))
	assert.Contains(t, s.status().Operations[0].Message, "would run sh")
}

func TestNotifyAndVerify(t *testing.T) {
	s := newSite(t, everything+"notify: true\nwaves: [{name: one, size: 1, soak: 50ms}]", "id\na\nb\n")
	notify := `sh -c 'cat >>"$0"' "` + s.path("notices") + `"`
	got := s.exits(3, s.run(record, "--notify", notify, "--verify", `sh -c 'echo "$DRYDOCK_WAVE is slow"; exit 1'`))
	assert.Contains(t, got.stdout, "one is slow")
	assert.Equal(t, []string{"a"}, s.words("done"))
	assert.Contains(t, s.read("notices"), `"type":"scheduled"`)

	s.must("resume", "r", "--accept")
	s.exits(0, s.run(record, "--notify", notify, "--verify", "true"))
	assert.Equal(t, []string{"a", "b"}, s.words("done"))
}

func TestACommandsOutputCannotSteerTheTerminal(t *testing.T) {
	s := newSite(t, everything, "id\na\u202eb\n")
	for _, got := range []outcome{
		s.run(`printf '\033[2J\r\302\233x'; exit 1`, "--verbose"),
		s.do("status", "r"), s.do("status", "r", "--json"), s.do("status", "--runtime", "a\u202eb"),
		s.do("events", "r"), s.do("events", "r", "--json"), s.do("explain", "r", "a\u202eb"),
	} {
		assert.NotRegexp(t, "[\x1b\r\u009b\u202e]", got.stdout+got.stderr)
		assert.Contains(t, got.stdout, "[2J")
	}
}

func TestRunFollowsTheFleetAndThePolicy(t *testing.T) {
	s := newSite(t, everything, "id,ring,freeze\na,1,\nb,2,always\n")
	s.write("policy.yaml", "default: always\nrules: [{match: {ring: 1}, deny: always}]")
	p := s.start(s.runArgs(record, "--wait", "--lease", "500ms", "--policy", s.path("policy.yaml")))
	p.awaitOutput("created 2 operations")
	assert.Empty(t, s.read("done"))

	s.write("policy.yaml", "default: always\n")
	s.awaitWords("done", 1)
	assert.Equal(t, []string{"a"}, s.words("done"))

	s.write("fleet.csv", "id,ring,freeze\na,1,\nb,2,\n")
	p.exits(0)
	assert.Equal(t, []string{"a", "b"}, s.words("done"))
}

func TestTheFirstSignalLetsCommandsFinish(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t, everything+"parallel: 2", "id\na\nb\nc\n")
			p := s.start(s.runArgs(gated))
			s.awaitWords("started", 2)
			p.signal(signal)
			p.awaitOutput("stopping")
			s.write("go", "")
			p.exits(1)
			assert.Equal(t, map[string]string{"a": "succeeded", "b": "succeeded", "c": "pending"}, s.states())

			assert.NotContains(t, s.exits(0, s.run(gated)).stderr, "lease", "it was released")
			assert.Equal(t, []string{"a", "b", "c"}, s.words("started"))
		})
	}
}

func TestTheSecondSignalEndsCommandsAndLeavesThemToBeResumed(t *testing.T) {
	s := newSite(t, everything+"retries: 0", "id\na\n")
	p := s.start(s.runArgs(gated))
	s.awaitWords("started", 1)
	p.signal(syscall.SIGINT)
	p.awaitOutput("stopping")
	p.signal(syscall.SIGINT)
	p.exits(1)
	op := s.status().Operations[0]
	require.Equal(t, "in progress", op.State)

	s.exits(0, s.run(`echo $DRYDOCK_OPERATION $DRYDOCK_INTERRUPTED >>done`))
	assert.Equal(t, op.ID+" true\n", s.read("done"))
}

func TestRunOutlivesTheReaderOfItsOutput(t *testing.T) {
	s := newSite(t, everything, "id\na\nb\n")
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer writer.Close()
	cmd := program(t, s.runArgs("echo chatter", "--verbose")...)
	cmd.Stderr = writer
	require.NoError(t, cmd.Run())
}

func TestASecondRunWaitsAndTakesOver(t *testing.T) {
	s := newSite(t, everything, "id\na\nb\n")
	first := s.start(s.runArgs(gated, "--lease", "2s"))
	s.awaitWords("started", 1)
	second := s.start(s.runArgs(`echo $DRYDOCK_RUNTIME >>second`, "--lease", "500ms"))
	second.awaitOutput("waiting to take over")
	assert.Empty(t, s.read("second"))

	first.kill()
	second.exits(0)
	assert.Equal(t, []string{"a", "b"}, s.words("second"))
	assert.Contains(t, second.output(), "took over")
}

func TestTheBarShowsEveryStateAndKeepsItsWidth(t *testing.T) {
	type counts = map[orchestration.State]int
	for want, c := range map[string]counts{
		"[··········]": {},
		"[█████▒▒···]": {orchestration.Succeeded: 5, orchestration.InProgress: 2, orchestration.Pending: 3},
		"[████████x·]": {orchestration.Succeeded: 999_998, orchestration.Failed: 1, orchestration.Pending: 1},
	} {
		assert.Equal(t, want, bar(orchestration.Orchestration{Counts: c}, 10))
	}
}
