package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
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

// rulePart is what follows a ";" that belongs to a rule, and so ends no window.
var rulePart = regexp.MustCompile(`^\s*[A-Za-z-]+=`)

// splitWindows cuts a cell at each ";" that ends a window, and leaves out what is empty.
func splitWindows(cell string) (texts []string) {
	start := 0
	for i := range len(cell) + 1 {
		if i < len(cell) && (cell[i] != ';' || rulePart.MatchString(cell[i+1:])) {
			continue
		}
		if text := trim(cell[start:i]); text != "" {
			texts = append(texts, text)
		}
		start = i + 1
	}
	return texts
}

type parsedWindows struct {
	windows []window.Window
	err     error
}

// parseWindows reads a cell that has one window or several.
func parseWindows(cell string) parsedWindows {
	var windows []window.Window
	for _, text := range splitWindows(cell) {
		w, err := parseWindowCell(text)
		if err != nil {
			return parsedWindows{err: err}
		}
		windows = append(windows, w)
	}
	if windows == nil {
		return parsedWindows{err: fmt.Errorf("%s has no window in it", document.Quote(cell))}
	}
	return parsedWindows{windows: slices.Clip(windows)}
}

// parseWindowObject reads a window's object form, from JSON.
func parseWindowObject(object string) parsedWindows {
	var w window.Window
	if err := w.UnmarshalJSON([]byte(object)); err != nil {
		return parsedWindows{err: errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))}
	}
	return parsedWindows{windows: []window.Window{w}}
}

// laterSpelling finds what the first release could not read, in the text of a
// window that it could otherwise express. "every day" must be taken out first.
var laterSpelling = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`\b(every|of|rrule|mo|tu|we|th|fr|sa|su)\b|[&(]|, *and\b`,
	`(:\d\d|m|noon|night) *\+ *\d+ *d`,      // 22:00-04:00 +1d
	`\d{4}-\d\d-\d\d +\d.*\d{4}-\d\d-\d\d `, // local instants
}, "|"))

// firstReleaseReads reports whether the first release took a cell for windows.
// It refused those under a heading such as "Windows", and that must stay so. But
// a later way to write a window may not turn away a file that used to load, such
// as one whose "Windows language" is "fr".
func firstReleaseReads(cell string, parsed parsedWindows) bool {
	isLater := func(w window.Window) bool { return w.StoredFormat() > 1 }
	return parsed.err == nil && !slices.ContainsFunc(parsed.windows, isLater) &&
		!laterSpelling.MatchString(strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(cell), " ")), "every day", "daily"))
}
