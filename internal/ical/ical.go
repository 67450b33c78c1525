// Package ical turns the events of an iCalendar file (RFC 5545) into windows, and writes such files.
package ical

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	ics "github.com/arran4/golang-ical"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/window"
)

// maxFaults stops a calendar in which every event has the same fault from being listed.
const maxFaults = 20

// Calendar is the events of one file.
type Calendar struct {
	events []event
}

// Parse reads a calendar as far as to know its events. [Calendar.Windows] interprets them.
func Parse(text []byte) (*Calendar, error) {
	upper := func(b []byte) string { return strings.ToUpper(string(b)) }
	const begin, end = "BEGIN:VCALENDAR", "END:VCALENDAR"
	text = bytes.TrimSpace(text)
	switch {
	case upper(text[:min(len(text), len(begin))]) != begin:
		return nil, errors.New("the file is not a calendar: it does not begin with " + begin)
	case upper(text[len(text)-len(end):]) != end:
		return nil, errors.New("the calendar is cut off: it does not end with " + end)
	}
	var lines lineParser
	parsed, err := ics.ParseCalendarWithOptions(bytes.NewReader(text),
		ics.WithPropertyParser(lines.parse), ics.WithUnknownPropertyHandler(ics.AcceptUnknownPropertyHandler))
	if err != nil {
		return nil, lines.explain(err)
	}
	c := new(Calendar)
	for _, e := range parsed.Events() {
		if slices.ContainsFunc(e.Components, isEvent) {
			return nil, fmt.Errorf("%s has another event inside it", event(e.Properties).title())
		}
		c.events = append(c.events, e.Properties)
	}
	return c, nil
}

func isEvent(c ics.Component) bool {
	_, ok := c.(*ics.VEvent)
	return ok
}

// lineParser hands the library's parser only the lines that say when an event is.
// So a fault in a description or an attendee does not keep a calendar from being read.
type lineParser struct {
	line    string // the latest
	summary string // of the event that is open, if it has come yet
}

var neededLine = regexp.MustCompile(`^(?i)(BEGIN|END|UID|SUMMARY|STATUS|SEQUENCE|DTSTART|DTEND|DURATION|RRULE|EXRULE|RDATE|EXDATE|RECURRENCE-ID)[^\w-]`)

func (p *lineParser) parse(raw ics.ContentLine) (*ics.BaseProperty, error) {
	p.line = strings.TrimSpace(string(raw))
	switch {
	case p.line == "":
		return nil, ics.ErrPropertySkipped
	case !strings.Contains(p.line, ":"):
		// It may be the rest of a rule, which would mean something else without it.
		return nil, errors.New("no colon")
	case !neededLine.MatchString(p.line):
		return nil, ics.ErrPropertySkipped
	}
	property, err := ics.ParseProperty(ics.ContentLine(p.line))
	if err != nil || property == nil {
		return nil, errors.New("not a property")
	}
	// Names ignore letter case, but the library takes only capitals.
	property.IANAToken = strings.ToUpper(property.IANAToken)
	property.Value = strings.TrimSpace(property.Value)
	switch property.IANAToken {
	case "BEGIN", "END":
		property.Value = strings.ToUpper(property.Value)
		if property.IANAToken == "END" && property.Value == "VEVENT" {
			p.summary = ""
		}
	case "SUMMARY":
		p.summary = property.Value
	}
	return property, nil
}

// explain names the line at fault. The library's own count leaves out folded lines.
func (p *lineParser) explain(err error) error {
	if errors.Is(err, ics.ErrUnexpectedCalendarEnd) {
		return errors.New("the file has more after the calendar's end: give each calendar a file of its own")
	}
	where := ""
	if p.summary != "" {
		where = " of the event " + document.Quote(p.summary)
	}
	return fmt.Errorf("not valid iCalendar, at the line %s%s", document.Quote(p.line), where)
}

// Windows returns a window for each event that takes place, and several for some
// series. All-day and floating times are in the given zone. The error has a line
// for each event that cannot be read rightly.
func (c *Calendar) Windows(zone string) ([]window.Window, error) {
	home, err := locationOf(zone)
	if err != nil {
		return nil, err
	}
	r := reader{home: home, zones: zoneCache{}}
	for _, s := range seriesOf(c.events) {
		r.series(s)
		if len(r.faults) >= maxFaults {
			r.faults = append(r.faults[:maxFaults], fmt.Errorf("stopped after %d faults", maxFaults))
			break
		}
	}
	switch {
	case len(r.faults) > 0:
		return nil, errors.Join(r.faults...)
	case len(c.events) == 0:
		return nil, errors.New("the calendar has no events")
	case len(r.windows) == 0:
		return nil, errors.New("the calendar has no events but canceled ones")
	}
	return r.windows, nil
}
