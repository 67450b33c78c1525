package ical

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"

	"github.com/drydock/drydock/internal/rrule"
	"github.com/drydock/drydock/window"
)

// reader gathers the windows of a calendar's events.
type reader struct {
	home    *time.Location // of all-day and floating times
	zones   zoneCache
	windows []window.Window
	faults  []error
	// followed counts the dates that rules were followed through, for a limit.
	followed rrule.Date
}

// occurrence is one time at which an event takes place.
type occurrence struct {
	start  moment
	length length
}

func (r *reader) series(s *series) {
	if len(s.main) > 0 && !slices.ContainsFunc(s.main, func(e event) bool { return !e.canceled() }) {
		return // Its moved occurrences go with it.
	}
	var replaced []*ics.BaseProperty
	for _, change := range s.changes {
		replaced = append(replaced, change.first("RECURRENCE-ID"))
		r.check(change, r.change(change))
	}
	for _, e := range s.main {
		if !e.canceled() {
			r.check(e, r.event(e, replaced))
		}
	}
}

func (r *reader) check(e event, err error) {
	if err != nil {
		r.faults = append(r.faults, fmt.Errorf("%s: %w", e.title(), err))
	}
}

// change adds an occurrence that was moved, at its new time.
func (r *reader) change(e event) error {
	if parameter(e.first("RECURRENCE-ID"), "RANGE") != "" {
		return errors.New("a change to all later occurrences (RANGE) is not supported: end the series there, and start a new one")
	}
	if e.canceled() {
		return nil
	}
	o, err := r.firstOccurrence(e)
	if err != nil {
		return err
	}
	return r.add(o.text())
}

// event adds all occurrences of an event but those that others have replaced.
func (r *reader) event(e event, replaced []*ics.BaseProperty) error {
	first, err := r.firstOccurrence(e)
	if err != nil {
		return err
	}
	removed, err := r.removals(slices.Concat(e.all("EXDATE"), replaced), first.start)
	if err != nil {
		return err
	}
	singles, err := r.extraOccurrences(e, first)
	if err != nil {
		return err
	}
	startIsInRule := false
	for _, p := range e.all("RRULE") {
		rule, err := r.readRule(p.Value, first)
		if err != nil {
			return err
		}
		startIsInRule = startIsInRule || rule.occursOn(first.start.date)
		if err := r.addRule(rule, removed); err != nil {
			return err
		}
	}
	if !startIsInRule {
		singles = slices.Insert(singles, 0, first)
	}
	for _, o := range singles {
		if removed.has(o.start) {
			continue
		}
		if err := r.add(o.text()); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) add(text string) error {
	w, err := window.Parse(text)
	r.windows = append(r.windows, w)
	return err
}

func (r *reader) firstOccurrence(e event) (o occurrence, err error) {
	start, end, duration := e.first("DTSTART"), e.first("DTEND"), e.first("DURATION")
	if err := e.checkProperties(); err != nil {
		return o, err
	}
	if start == nil {
		return o, errors.New("it has no DTSTART")
	}
	if o.start, err = r.moment(start, start.Value, r.home); err != nil {
		return o, err
	}
	switch {
	case end != nil && duration != nil:
		err = errors.New("it has both DTEND and DURATION")
	case end != nil:
		o.length, err = r.lengthUntil(o.start, end, end.Value)
	case duration != nil:
		o.length, err = parseDuration(duration.Value)
	}
	if err != nil {
		return o, err
	}
	return o.checked()
}

func (r *reader) lengthUntil(start moment, p *ics.BaseProperty, text string) (length, error) {
	end, err := r.moment(p, text, start.zone)
	if err != nil {
		return length{}, err
	}
	return lengthBetween(start, end)
}

// moment reads one value of a property. A floating time is in the zone given.
func (r *reader) moment(p *ics.BaseProperty, text string, floating *time.Location) (moment, error) {
	m, err := parseMoment(text, floating)
	if err != nil {
		return m, fmt.Errorf("%s: %w", p.IANAToken, err)
	}
	isUTC := strings.HasSuffix(strings.ToUpper(text), "Z")
	if id := strings.TrimSpace(parameter(p, "TZID")); id != "" && !m.allDay && !isUTC {
		m.zone, err = r.zones.load(id)
	}
	return m, err
}

// extraOccurrences reads RDATE, whose values are starts, or periods with an end or a length.
func (r *reader) extraOccurrences(e event, first occurrence) (extra []occurrence, err error) {
	for _, p := range e.all("RDATE") {
		for text := range strings.SplitSeq(p.Value, ",") {
			o, err := r.extraOccurrence(p, text, first)
			if err != nil {
				return nil, err
			}
			extra = append(extra, o)
		}
	}
	return extra, nil
}

func (r *reader) extraOccurrence(p *ics.BaseProperty, text string, first occurrence) (o occurrence, err error) {
	start, end, isPeriod := strings.Cut(text, "/")
	if o.start, err = r.moment(p, start, first.start.zone); err != nil {
		return o, err
	}
	switch {
	case isPeriod && strings.ContainsAny(end, "Pp"):
		o.length, err = parseDuration(end)
	case isPeriod:
		o.length, err = r.lengthUntil(o.start, p, end)
	case o.start.allDay || first.start.allDay:
		o.length = first.length
		o.start = first.start.on(meantDate(o.start, first.start.zone))
	default:
		o.length = first.length
	}
	if err != nil {
		return o, err
	}
	return o.checked()
}

// meantDate is the day that a moment stands for in an all-day series. Programs
// write such a day as its midnight or its last second, or as that in UTC.
func meantDate(m moment, zone *time.Location) rrule.Date {
	if m.clock == 0 || m.clock == day-time.Second {
		return m.date
	}
	return rrule.DateOf(m.instant().In(zone))
}

// removals are the occurrences that a series leaves out.
type removals struct {
	dates    map[rrule.Date]bool // whatever starts on these
	instants map[time.Time]bool  // in UTC
}

func (r *reader) removals(properties []*ics.BaseProperty, start moment) (removals, error) {
	all := removals{dates: map[rrule.Date]bool{}, instants: map[time.Time]bool{}}
	for _, p := range properties {
		for text := range strings.SplitSeq(p.Value, ",") {
			m, err := r.moment(p, text, start.zone)
			switch {
			case err != nil:
				return all, err
			case m.allDay || start.allDay:
				all.dates[meantDate(m, start.zone)] = true
			default:
				all.instants[m.instant()] = true
			}
		}
	}
	return all, nil
}

func (rs removals) has(start moment) bool {
	return rs.dates[start.date] || rs.instants[start.instant()]
}

// datesAt returns, in order, the dates on which an occurrence at the time of day of start is removed.
func (rs removals) datesAt(start moment) (dates []rrule.Date) {
	for date := range rs.dates {
		dates = append(dates, date)
	}
	for t := range rs.instants {
		if date := rrule.DateOf(t.In(start.zone)); rs.has(start.on(date)) {
			dates = append(dates, date)
		}
	}
	slices.Sort(dates)
	return slices.Compact(dates)
}

// checked gives an all-day occurrence whole days, and refuses one that takes no time.
func (o occurrence) checked() (occurrence, error) {
	switch {
	case !o.start.allDay && o.length == length{}:
		return o, errors.New("it takes no time: give it an end, or make it an all-day event")
	case o.start.allDay && o.length.elapsed%day != 0:
		return o, errors.New("it starts on a date, but does not last whole days")
	case o.start.allDay:
		o.length = length{days: max(o.length.days+int(o.length.elapsed/day), 1)}
	}
	return o, nil
}

// text writes the occurrence as a window.
func (o occurrence) text() string {
	after := o.start.date + rrule.Date(o.length.days)
	if o.start.allDay {
		return fmt.Sprintf("%s..%s %s", o.start.date, after-1, o.start.zone)
	}
	end := o.start.on(after).instant().Add(o.length.elapsed)
	return o.start.instant().Format(time.RFC3339) + ".." + end.Format(time.RFC3339)
}
