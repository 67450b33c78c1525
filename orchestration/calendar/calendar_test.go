package calendar_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/calendar"
	"github.com/drydock/drydock/window"
)

var (
	now      = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)
	saturday = time.Date(2027, 1, 9, 23, 0, 0, 0, time.FixedZone("CET", 3600))
)

// event has an event's properties by name.
type event = map[string]string

// readByPython writes a calendar, and has a parser that is not ours read it.
func readByPython(t *testing.T, runtime string, upcoming ...orchestration.UpcomingOperation) (events []event) {
	var file bytes.Buffer
	require.NoError(t, calendar.Write(&file, runtime, upcoming, now))
	for line := range strings.SplitSeq(file.String(), "\r\n") {
		assert.LessOrEqual(t, len(line), 75, line)
		assert.True(t, utf8.ValidString(line) && !strings.ContainsFunc(line, unicode.IsControl), "%q", line)
	}
	cmd := exec.CommandContext(t.Context(), pythonWithICalendar(t), "testdata/events.py")
	cmd.Stdin = &file
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(output, &events))
	return events
}

func pythonWithICalendar(t *testing.T) string {
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.CommandContext(t.Context(), python, "-c", "import icalendar").Run() == nil {
			return python
		}
	}
	const missing = "python3-icalendar is not installed"
	if os.Getenv("CI") == "true" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

func TestEachKnownWindowIsAnEvent(t *testing.T) {
	events := readByPython(t, "db-7",
		orchestration.UpcomingOperation{
			Orchestration: "pg", Operation: "1", Parameters: map[string]string{"version": "17.3"}, Deadline: now.AddDate(0, 1, 0),
			NotBefore: saturday, Window: &window.Span{Begin: saturday.Add(-time.Hour), End: saturday.Add(6 * time.Hour)},
		},
		orchestration.UpcomingOperation{Orchestration: "unknown", Operation: "2"},
		orchestration.UpcomingOperation{Orchestration: "os", Operation: "3", NotBefore: now, Window: &window.Span{}, Forced: true, Estimate: time.Hour},
		orchestration.UpcomingOperation{Orchestration: "tls", Operation: "4", NotBefore: now, Window: &window.Span{}, State: orchestration.InProgress},
	)
	require.Len(t, events, 3)
	assert.Equal(t, event{
		"UID": "1@drydock", "SUMMARY": "Maintenance of db-7: pg", "DTSTAMP": "2027-01-04T09:00:00+00:00",
		"DTSTART": "2027-01-09T22:00:00+00:00", "DTEND": "2027-01-10T04:00:00+00:00",
		"DESCRIPTION": "The work may begin from the start of this event on, or be moved to a later window.\n" +
			"From 4 February 2027, 09:00 UTC on, it no longer waits for a window.\nversion: 17.3",
	}, events[0])
	assert.Equal(t, "2027-01-04T10:00:00+00:00", events[1]["DTEND"])
	assert.Contains(t, events[1]["DESCRIPTION"], "because of a deadline")
	assert.NotContains(t, events[2], "DTEND")

	assert.Empty(t, readByPython(t, "db-7"))
}

func TestNamesAndParametersStayText(t *testing.T) {
	for text, want := range map[string]string{
		`a;b,c:"d" \e <b>`:                         `a;b,c:"d" \e <b>`,
		"x\r\nEND:VEVENT\rBEGIN:VALARM\n\x1b[2J.":  "x  END:VEVENT BEGIN:VALARM  [2J.",
		strings.Repeat("数据库 ", 60) + "é":           strings.Repeat("数据库 ", 60) + "é",
		strings.Repeat(" ", 200) + "<" + "\u2028.": strings.Repeat(" ", 200) + "< .",
	} {
		events := readByPython(t, text, orchestration.UpcomingOperation{
			Orchestration: text, Operation: "1", Parameters: map[string]string{"note": text}, NotBefore: now, Window: &window.Span{},
		})
		require.Len(t, events, 1)
		assert.Len(t, events[0], 5)
		assert.Equal(t, "Maintenance of "+want+": "+want, events[0]["SUMMARY"])
		assert.True(t, strings.HasSuffix(events[0]["DESCRIPTION"], "\nnote: "+want), events[0]["DESCRIPTION"])
	}
}
