//go:build unix

package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
)

func TestAcceptSaysThatAPersonsPauseRemains(t *testing.T) {
	s := newSite(t, everything+"maxFailures: 0", "id\na\nb\n")
	s.exits(3, s.run("false"))
	s.must("pause", "r", "--reason", "the database is moving")
	got := s.exits(1, s.do("resume", "r", "--accept")).stderr
	assert.Regexp(t, `a person's pause remains: .* paused it: the database is moving\nTo end that too: drydock resume --store`, got)
	assert.Equal(t, "r is in progress\n", s.must("resume", "r"))
}

func TestDropNoticesLetsARolloutBeDeleted(t *testing.T) {
	s := newSite(t, everything+"notify: true", "id\na\n")
	p := s.start(s.runArgs("true", "--notify", "false"))
	p.awaitOutput("notices cannot be delivered")
	p.kill()
	assert.Contains(t, s.exits(2, s.do("drop-notices", "r", "a")).stderr, "skip it first")
	s.must("cancel", "r")
	s.exits(2, s.do("delete", "r"))
	assert.Equal(t, "Dropped the undelivered notices of a\n", s.must("drop-notices", "r", "a"))
	s.must("delete", "r")
}

func TestStatusShowsHowAnOperationWasRescheduled(t *testing.T) {
	s := awaitingApproval(t)
	s.must("reschedule", "r", "b", "--not-before", "2999-01-01T01:00:00+01:00")
	s.must("reschedule", "r", "c", "--immediate")
	type when struct {
		NotBefore string
		Immediate bool
	}
	got := decoded[struct{ Operations []when }](t, s.must("status", "r", "--json"))
	assert.Equal(t, []when{{}, {NotBefore: "2999-01-01T00:00:00Z"}, {Immediate: true}}, got.Operations)
}

// refuseWritesTo has the database fail each commit that changes a record about the runtime.
func (s *site) refuseWritesTo(runtime string) {
	db, err := sql.Open("sqlite", s.store)
	require.NoError(s.t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TRIGGER refuse BEFORE UPDATE ON records WHEN instr(new.key, '` + runtime + `')
		BEGIN SELECT raise(ABORT, 'the disk is full'); END`)
	require.NoError(s.t, err)
}

func TestAControlThatWasDoneInPartListsTheRest(t *testing.T) {
	runtimes := make([]string, 1002)
	for i := range runtimes {
		runtimes[i] = fmt.Sprintf("r%04d", i)
	}
	s := newSite(t, everything+"waves: [{name: all, approval: true}]", "id\n"+strings.Join(runtimes, "\n"))
	s.exits(3, s.run("true"))
	s.refuseWritesTo("r1001")

	got := s.exits(1, s.do(append([]string{"skip", "r"}, runtimes...)...))
	assert.Equal(t, "Not done: r1000\nNot done: r1001\n", got.stdout)
	assert.Contains(t, got.stderr, "done for all but 2 runtimes")
	assert.Equal(t, map[string]int{"skipped": 1000, "pending": 2}, s.status().Counts)
}

// checkedSlowly runs a rollout whose verifier hangs until there is a file "healthy".
func checkedSlowly(t *testing.T, flags ...string) (*site, *process) {
	s := newSite(t, everything+"waves: [{name: canary, size: 1, soak: 10ms}]", "id\na\nb\n")
	s.write("check.sh", `cd "$(dirname "$0")"; [ -e healthy ] && exit; echo check >>checks; while [ -e fleet.csv ]; do sleep 0.02; done`)
	p := s.start(s.runArgs("true", append(flags, "--lease", "1s", "--verify", "sh "+s.path("check.sh"))...))
	s.awaitWords("checks", 1)
	return s, p
}

func TestCancelEndsACheckThatHangs(t *testing.T) {
	s, p := checkedSlowly(t)
	s.must("cancel", "r")
	p.exits(1)
	assert.Contains(t, p.output(), "r was canceled")
}

func TestACheckThatRunsOutOfTimeIsMadeAgain(t *testing.T) {
	s, p := checkedSlowly(t, "--verify-timeout", "500ms")
	s.write("healthy", "")
	p.exits(0)
	assert.Contains(t, p.output(), "its time ran out")
}

func TestAVerifyTimeoutNeedsAVerifier(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	assert.Contains(t, s.exits(2, s.run("true", "--verify-timeout", "1m")).stderr, "--verify-timeout: there is no --verify command")
}

func TestARuntimeMustBeMissingFromTheFleetFileForAMinute(t *testing.T) {
	s := newSite(t, everything, "")
	synctest.Test(t, func(t *testing.T) {
		s.write("fleet.csv", "id\na\nb\n")
		var options driveOptions
		cmd := &cobra.Command{}
		options.addFlags(cmd)
		require.NoError(t, cmd.ParseFlags([]string{"--fleet", s.path("fleet.csv")}))
		r, err := options.rig(t.Context(), cmd, newConsole(io.Discard), []string{"true"}, nil)
		require.NoError(t, err)
		m, err := r.manager(memory.New(), logr.Discard(), "")
		require.NoError(t, err)
		go func() {
			_, err := m.Run(t.Context(), orchestration.Spec{
				ID: "r", Targets: orchestration.All(), Waves: []orchestration.Wave{{Name: "all", Approval: true}},
			})
			assert.ErrorIs(t, err, context.Canceled)
		}()
		canceledAfter := func(d time.Duration) int {
			time.Sleep(d)
			o, err := m.Get(t.Context(), "r")
			require.NoError(t, err)
			return o.Counts[orchestration.Canceled]
		}

		canceledAfter(5 * time.Second)
		s.write("fleet.csv", "id\na\n")
		assert.Zero(t, canceledAfter(59*time.Second))
		assert.Equal(t, 1, canceledAfter(10*time.Second))
	})
}
