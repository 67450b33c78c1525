package ical

import (
	"io"
	"strings"
	"time"
	"unicode"

	ics "github.com/arran4/golang-ical"
)

// Entry is an event to write. Its texts may be a user's, and stay text.
type Entry struct {
	UID, Summary string
	// Description has one text for each line.
	Description []string
	// End may be zero.
	Start, End time.Time
}

// Write writes a calendar with a name, as of now.
func Write(w io.Writer, name string, entries []Entry, now time.Time) error {
	calendar := ics.NewCalendarFor("drydock")
	calendar.SetXWRCalName(oneLine(name))
	for _, entry := range entries {
		event := calendar.AddEvent(oneLine(entry.UID))
		event.SetDtStampTime(now)
		event.SetStartAt(entry.Start)
		if !entry.End.IsZero() {
			event.SetEndAt(entry.End)
		}
		event.SetSummary(oneLine(entry.Summary))
		lines := make([]string, len(entry.Description))
		for i, line := range entry.Description {
			lines[i] = oneLine(line)
		}
		event.SetDescription(strings.Join(lines, "\n"))
	}
	return calendar.SerializeTo(w, ics.WithNewLineWindows)
}

// oneLine replaces what is not text with spaces. The library escapes punctuation, but
// would pass on a carriage return, at which some readers begin a new property.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
}
