package config

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/window"
)

// dateLayouts are how spreadsheets write a cell that they took for a date. Those
// with a year of two digits are left out, since it may be the day.
var dateLayouts = []string{
	"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2/1/2006", "1/2/2006", "2-1-2006", "1-2-2006",
	"2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006",
}

var (
	yearlyLayouts = []string{"2-Jan", "2 Jan", "2 January"}
	midnight      = regexp.MustCompile(` (0?0:00(:00)?|12:00(:00)? AM)$`)
	serialDate    = regexp.MustCompile(`^\d{5}$`)
)

// parseWindowCell reads a fleet's window or freeze. A spreadsheet rewrites one
// that is a single date, such as "2026-12-24" or "Dec 25", in its own manner.
func parseWindowCell(text string) (window.Window, error) {
	w, err := window.Parse(text)
	if err == nil {
		return w, nil
	}
	date, found := midnight.ReplaceAllString(strings.Join(strings.Fields(text), " "), ""), ""
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, date); err == nil {
			reading := t.Format(time.DateOnly)
			if found != "" && found != reading {
				return w, fmt.Errorf("%s may be %s or %s; write it as one of those, in a column formatted as text", document.Quote(text), found, reading)
			}
			found = reading
		}
	}
	for _, layout := range yearlyLayouts {
		if t, err := time.Parse(layout, date); err == nil {
			found = t.Format("Jan 2")
		}
	}
	switch {
	case found != "":
		return window.Parse(found)
	case serialDate.MatchString(text):
		return w, fmt.Errorf("%s may be a spreadsheet's number for a date; write it like 2026-12-24, in a column formatted as text", text)
	}
	return w, err
}
