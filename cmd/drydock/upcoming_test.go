//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
)

// waitingSite has a rollout that nobody drives. It has done a, and b waits for a window a month away.
func waitingSite(t *testing.T) (s *site, opens time.Time) {
	opens = time.Now().UTC().AddDate(0, 1, 0).Truncate(24 * time.Hour)
	s = newSite(t, anHourEach+"waves: [{name: first, select: {ids: [a, b]}}]", "id,window\na,\nb,"+opens.Format(time.DateOnly)+"\nc,\n")
	driver := s.start(s.runArgs("true"))
	driver.awaitOutput("b waits for")
	driver.signal(syscall.SIGINT)
	driver.exits(1)
	return s, opens
}

func TestUpcomingNamesOnlyTimesThatAreKnown(t *testing.T) {
	s, opens := waitingSite(t)
	assert.JSONEq(t, "[]", s.must("upcoming", "a", "--json"))
	assert.Contains(t, s.must("upcoming", "b"), opens.Format("r        pending  Mon 2006-01-02 15:04 UTC"))
	assert.Contains(t, s.must("upcoming", "c"), "not known yet")
	assert.Contains(t, s.must("upcoming", "c", "--json"), `"notBefore": null`)
	assert.NotContains(t, s.must("upcoming", "c", "--ics"), "VEVENT")
	assert.Contains(t, s.must("upcoming", "b", "--ics"), opens.Format("\r\nDTSTART:20060102T150405Z\r\n"))
	s.exits(2, s.do("upcoming", "b", "--json", "--ics"))
}

func TestImmediateCanBeGivenAnEnd(t *testing.T) {
	s, _ := waitingSite(t)
	until := time.Now().UTC().Add(time.Hour).Format(time.RFC3339)
	s.exits(2, s.do("reschedule", "r", "b", "--until", until))
	s.exits(2, s.do("reschedule", "r", "b", "--not-before", until, "--until", until))
	assert.Contains(t, s.exits(2, s.do("reschedule", "r", "b", "--immediate", "--until", "2020-01-01T00:00:00Z")).stderr, "has passed")
	s.must("reschedule", "r", "b", "--immediate", "--until", until)
	assert.Contains(t, s.must("status", "r", "--json"), `"immediate":true,"until":"`+until)
	s.exits(0, s.run("true"))
}

func TestAForecastWithAStorePutsItsRolloutsFirstAndChangesNothing(t *testing.T) {
	s, opens := waitingSite(t)
	before := s.must("events", "r")
	forecast := func(args ...string) []fullForecast {
		return decoded[[]fullForecast](t, s.must(append([]string{"forecast", "--json"}, args...)...))
	}
	alone := forecast()
	require.Len(t, alone, 1)
	assert.Equal(t, opens.Add(2*time.Hour).Format(time.RFC3339), *alone[0].Finish)
	assert.Len(t, forecast(s.path("r.yaml"), "--fleet", s.path("fleet.csv")), 1, "the file stands for the stored rollout")

	s.write("new.yaml", anHourEach)
	both := forecast(s.path("new.yaml"), "--fleet", s.path("fleet.csv"), "--by", opens.AddDate(0, 0, 1).Format(time.RFC3339))
	require.Len(t, both, 2)
	assert.Equal(t, "r", both[0].ID)
	assert.Nil(t, both[0].Advice)
	assert.Equal(t, opens.Add(2*time.Hour).Format(time.RFC3339), *both[1].Finish, "it has b only after r")
	assert.Contains(t, string(both[1].Advice), `"meets": true`)

	s.write("undo.yaml", "reverts: r\nestimate: 1h")
	reverted := forecast(s.path("undo.yaml"), "--fleet", s.path("fleet.csv"))
	require.Len(t, reverted, 2)
	require.Len(t, reverted[1].Operations, 1)
	assert.Equal(t, "a", reverted[1].Operations[0].Runtime)
	assert.Equal(t, before, s.must("events", "r"))

	s.must("cancel", "r")
	assert.Empty(t, forecast("--html", s.path("empty.html")))
}

func TestRunDeliversRemindersAndProgressBeforeItExits(t *testing.T) {
	s := newSite(t, everything+"notice: 2s\nremind: 1s\nnotifyProgress: true", "id\na\n")
	s.exits(1, s.run("false", "--notify", `sh -c 'cat >>"$0"' `+s.path("told")))
	var told []string
	for line := range strings.Lines(s.read("told")) {
		for _, notice := range decoded[[]orchestration.Notice](t, line) {
			told = append(told, strings.TrimSpace(string(notice.Type)+" "+string(notice.State)))
		}
	}
	assert.Subset(t, told, []string{"scheduled", "reminder", "started"})
	assert.Equal(t, "ended failed", told[len(told)-1])

	for _, key := range []string{"remind: 1h", "notifyProgress: true"} {
		s.write("r.yaml", everything+key)
		assert.Contains(t, s.exits(2, s.run("true")).stderr, "--notify")
	}
}
