// Package calendar writes what [orchestration.Manager.Upcoming] returns as an
// iCalendar file (RFC 5545), to which a runtime's owner can subscribe.
package calendar

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/ical"
	"github.com/drydock/drydock/orchestration"
)

// MediaType is the Content-Type of what [Write] writes.
const MediaType = "text/calendar; charset=utf-8"

// Write writes a calendar, as of now, with an event for each operation whose window is known.
//
// An event lasts from the first possible start to the window's end. If the window
// has no end, it lasts for the estimate. Its UID comes from the operation's ID, so
// it stays the same when the operation moves.
func Write(w io.Writer, runtime string, upcoming []orchestration.UpcomingOperation, now time.Time) error {
	name := "Maintenance of " + runtime
	var entries []ical.Entry
	for _, op := range upcoming {
		if op.Window != nil {
			entries = append(entries, ical.Entry{
				UID: op.Operation + "@drydock", Summary: name + ": " + op.Orchestration, Description: describe(op),
				Start: op.NotBefore, End: end(op),
			})
		}
	}
	if err := ical.Write(w, name, entries, now); err != nil {
		return fmt.Errorf("writing the calendar: %w", err)
	}
	return nil
}

// end is zero if neither the window nor the estimate gives one.
func end(op orchestration.UpcomingOperation) time.Time {
	switch {
	case op.Window.End.After(op.NotBefore):
		return op.Window.End
	case op.Estimate >= time.Second: // A calendar has no finer times.
		return op.NotBefore.Add(op.Estimate)
	}
	return time.Time{}
}

func describe(op orchestration.UpcomingOperation) []string {
	lines := []string{"The work may begin from the start of this event on, or be moved to a later window."}
	if op.State == orchestration.InProgress {
		lines = []string{"The work is in progress."}
	}
	if op.Estimate > 0 {
		lines = append(lines, "It takes about "+document.FormatDuration(op.Estimate)+".")
	}
	if op.Forced {
		lines = append(lines, "It is outside the usual window, because of a deadline.")
	} else if !op.Deadline.IsZero() {
		lines = append(lines, "From "+op.Deadline.UTC().Format("2 January 2006, 15:04 MST")+" on, it no longer waits for a window.")
	}
	for _, key := range slices.Sorted(maps.Keys(op.Parameters)) {
		lines = append(lines, key+": "+op.Parameters[key])
	}
	return lines
}
