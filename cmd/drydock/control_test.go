//go:build unix

package main

import (
	"fmt"
	"os/user"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awaitingApproval has succeeded on a, and waits with b and c for the approval of wave "two".
func awaitingApproval(t *testing.T) *site {
	s := newSite(t, everything+"waves: [{name: one, size: 1}, {name: two, approval: true}]", "id\na\nb\nc\n")
	s.exits(3, s.run("true"))
	return s
}

func TestACanaryFailsAndIsRetriedResumedAndApproved(t *testing.T) {
	s := newSite(t, everything+"waves: [{name: canary, size: 1, soak: 50ms}, {name: all, approval: true}]", "id\na\nb\n")
	p := s.start(s.runArgs("test -e mended", "--wait", "--lease", "500ms"))
	p.awaitOutput("is paused")
	assert.Contains(t, s.must("status", "r"), "drydock retry --store "+s.store+" r && drydock resume")
	assert.Contains(t, s.exits(2, s.do("resume", "r")).stderr, "drydock resume --accept")

	s.write("mended", "")
	assert.Equal(t, "Retrying a\n", s.must("retry", "r", "a"))
	assert.Equal(t, "Already retried a\n", s.must("retry", "r", "a"))
	s.must("resume", "r")
	p.awaitOutput(`approve wave "all"`)
	s.must("approve", "r", "all")
	assert.Contains(t, s.must("events", "r", "--follow"), "the rollout succeeded")
	p.exits(0)
	assert.Regexp(t, `r +1 +failed .*\nr +2 +succeeded`, s.must("status", "--runtime", "a"))
}

func TestAcceptForgivesOneCauseAndSaysIfAnotherHolds(t *testing.T) {
	s := newSite(t, everything+"waves: [{name: canary, size: 1}]", "id\na\nb\n")
	s.exits(3, s.run("false"))
	assert.Contains(t, s.exits(1, s.do("resume", "r", "--accept")).stderr, `stays paused, for the cause "unproven"`)
	assert.Equal(t, "r is in progress\n", s.must("resume", "r", "--accept"))
}

func TestControlsRecordWhoAskedAndWhy(t *testing.T) {
	s := awaitingApproval(t)
	me, err := user.Current()
	require.NoError(t, err)
	for _, args := range [][]string{
		{"pause", "r"}, {"resume", "r"}, {"reschedule", "r", "b", "--immediate"}, {"skip", "r", "b"}, {"approve", "r", "two"}, {"cancel", "r"},
	} {
		s.must(append(args, "--reason", "to test "+args[0])...)
		s.must(args...) // Each is safe to repeat.
		var askers []string
		for _, e := range s.events() {
			if e.Reason == "to test "+args[0] {
				askers = append(askers, e.By)
			}
		}
		require.Len(t, askers, 1, args)
		assert.Contains(t, askers[0], me.Username)
	}
	assert.Equal(t, map[string]string{"a": "succeeded", "b": "skipped", "c": "canceled"}, s.states())
	assert.Contains(t, s.exits(1, s.run("true")).stdout, "r was canceled")
}

func TestABadControlSaysWhyAndChangesNothing(t *testing.T) {
	s := awaitingApproval(t)
	before := s.events()
	for want, args := range map[string][]string{
		`"nope"`:               {"pause", "nope"},
		`no wave "tow"`:        {"approve", "r", "tow"},
		`"x"`:                  {"skip", "r", "b", "x"},
		`runtime "y"`:          {"retry", "r", "y"},
		`"z"`:                  {"explain", "r", "z"},
		"succeeded, not fail":  {"retry", "r", "a"},
		"abandon":              {"abandon", "r", "b"},
		"delete":               {"delete", "r"},
		"at least one of":      {"reschedule", "r", "b"},
		"none of the others":   {"reschedule", "r", "b", "--immediate", "--not-before", "2999-01-01T00:00:00Z"},
		`"before" not set`:     {"purge"},
		"needs an ID":          {"status", "--html", s.path("page.html")},
		"requires at least 2 ": {"skip", "r"},
	} {
		got := s.exits(2, s.do(args...))
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout, want)
	}
	assert.Equal(t, before, s.events())
}

func TestRetryIsRefusedWhereALaterRolloutHasStarted(t *testing.T) {
	s := newSite(t, everything+"kind: upgrade", "id\na\n")
	s.exits(1, s.run("false"))
	s.write("r.yaml", everything+"kind: upgrade\nid: later")
	s.exits(0, s.run("true"))
	assert.Contains(t, s.exits(1, s.do("retry", "r")).stderr, "refused to retry a")
}

func TestAbandonEndsAStuckCommand(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	p := s.start(s.runArgs(`trap 'echo ended >>done; exit' TERM; `+gated, "--lease", "2s"))
	s.awaitWords("started", 1)
	s.must("abandon", "r", "a")
	p.exits(1)
	assert.Equal(t, "ended\n", s.read("done"))
	assert.Contains(t, s.status().Operations[0].Message, "abandoned by")
}

func TestStatusAndExplainAsJSON(t *testing.T) {
	s := awaitingApproval(t)
	got := s.status()
	assert.Equal(t, []string{"r", "in progress", "Scheduled 3 operations"}, []string{got.ID, got.State, got.Description})
	assert.Equal(t, map[string]int{"succeeded": 1, "pending": 2}, got.Counts)
	require.Len(t, got.Operations, 3)
	b := got.Operations[1]
	assert.Equal(t, []string{"b", "two", "pending"}, []string{b.Runtime, b.Wave, b.State})
	assert.NotEmpty(t, b.ID)
	assert.Equal(t, got.Operations[1:2], decoded[statusResult](t, s.must("status", "r", "--runtime", "b", "--json")).Operations)
	assert.Equal(t, "r", decoded[[]statusResult](t, s.must("status", "--json"))[0].ID)
	assert.Equal(t, "[]\n", s.must("status", "--runtime", "x", "--json"))

	// The run has ended, which the sentence adds with the name of its process and a time.
	lastSeen := regexp.MustCompile(`\S+ was last seen at [^.]+`)
	assert.JSONEq(t, `{"code": "approval", "until": null,
		"message": "b waits for somebody to approve wave \"two\". Nobody is driving the orchestration: SEEN."}`,
		lastSeen.ReplaceAllString(s.must("explain", "r", "b", "--json"), "SEEN"))
	s.must("approve", "r", "two")
	s.must("reschedule", "r", "b", "--not-before", "2999-01-01T01:00:00+01:00")
	assert.Equal(t, "2999-01-01T00:00:00Z", decoded[map[string]string](t, s.must("explain", "r", "b", "--json"))["until"])

	s.must("status", "r", "--html", s.path("page.html"))
	assert.Contains(t, s.read("page.html"), "<html")
}

func TestStatusOfALargeRolloutShowsFailuresFirst(t *testing.T) {
	fleet := "id\nz\n"
	for i := range 150 {
		fleet += fmt.Sprintf("r%03d\n", i)
	}
	s := newSite(t, everything+"waves: [{name: canary, select: {ids: [z]}}]", fleet)
	s.exits(3, s.run("false"))
	got := s.must("status", "r")
	assert.Regexp(t, `MESSAGE\nz +canary +failed`, got)
	assert.True(t, strings.HasSuffix(got, "… and 51 more; --all lists them\n"), got)
	assert.Contains(t, s.must("status", "r", "--all"), "r149")
}

func TestDeleteAndPurge(t *testing.T) {
	s := newSite(t, everything, "id\na\n")
	s.exits(0, s.run("true"))
	assert.Equal(t, "Deleted r\n", s.must("delete", "r"))
	s.exits(0, s.run("true"))
	assert.Contains(t, s.must("purge", "--before", "2001-01-01T00:00:00Z"), "Nothing to delete")
	assert.Equal(t, "Deleted r\n", s.must("purge", "--before", "2999-01-01T00:00:00Z"))
	assert.Equal(t, "[]\n", s.must("status", "--json"))
}

func TestCompletionKnowsRolloutsAndWaves(t *testing.T) {
	s := awaitingApproval(t)
	assert.Equal(t, "r\tin progress\n:4\n", drydock(t, "__complete", "pause", "--store", s.store, "").stdout)
	assert.Equal(t, "two\twave\n:4\n", drydock(t, "__complete", "approve", "--store", s.store, "r", "").stdout)
}

func TestSuggestedCommandsKeepNamesAsText(t *testing.T) {
	s := newSite(t, everything+`id: "-it's $(x)"`, "id\na\n")
	assert.Contains(t, s.exits(1, s.run("false")).stdout, ` -- '-it'\''s $(x)'`+"\n")
}
