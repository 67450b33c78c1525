package ical

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/rrule"
	"github.com/drydock/drydock/window"
)

const day = 24 * time.Hour

// moment is a date, or a reading of the wall clock in a zone.
type moment struct {
	date   rrule.Date
	clock  time.Duration // since midnight
	allDay bool
	zone   *time.Location
}

// parseMoment reads "20270109", "20270109T230000" or "20270109T230000Z". The zone
// is for the first two.
func parseMoment(text string, zone *time.Location) (moment, error) {
	upper := strings.ToUpper(strings.TrimSpace(text))
	if t, err := time.Parse("20060102", upper); err == nil {
		return moment{date: rrule.DateOf(t), allDay: true, zone: zone}, nil
	}
	local, inUTC := strings.CutSuffix(upper, "Z")
	t, err := time.Parse("20060102T150405", local)
	if err != nil {
		return moment{}, fmt.Errorf("%s is not a date such as 20270109 or a time such as 20270109T230000", document.Quote(text))
	}
	if inUTC {
		zone = time.UTC
	}
	m := momentOf(t.Truncate(time.Second))
	m.zone = zone
	return m, nil
}

// momentOf returns what the clock shows at t, in t's own location.
func momentOf(t time.Time) moment {
	hour, minute, second := t.Clock()
	clock := time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(second)*time.Second
	return moment{date: rrule.DateOf(t), clock: clock, zone: t.Location()}
}

// on returns the same time of day on another date.
func (m moment) on(date rrule.Date) moment {
	m.date = date
	return m
}

// instant follows RFC 5545, which [time.Date] does not promise to: a time that the
// clocks skip or repeat has the offset from before the change.
func (m moment) instant() time.Time {
	reading := m.date.Time().Add(m.clock)
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(m.zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(reading.Add(-day)), offsetAt(reading.Add(day))
	if offsetAt(reading.Add(-before)) != before && offsetAt(reading.Add(-after)) == after {
		return reading.Add(-after)
	}
	return reading.Add(-before)
}

// length is some days by the wall clock, and then some elapsed time.
type length struct {
	days    int
	elapsed time.Duration
}

var durationSyntax = regexp.MustCompile(`^\+?P(?:(\d{1,4})W)?(?:(\d{1,5})D)?(?:T((?:\d{1,6}H)?(?:\d{1,8}M)?(?:\d{1,9}S)?))?$`)

func parseDuration(text string) (length, error) {
	parts := durationSyntax.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil || parts[1]+parts[2]+parts[3] == "" {
		return length{}, fmt.Errorf("%s is not a duration such as PT1H30M or P2D", document.Quote(text))
	}
	// The pattern has checked all three, and a part that is missing gives zero.
	weeks, _ := strconv.Atoi(parts[1])
	days, _ := strconv.Atoi(parts[2])
	elapsed, _ := time.ParseDuration(strings.ToLower(parts[3]))
	return length{days: 7*weeks + days, elapsed: elapsed}, nil
}

// lengthBetween is in days between dates, and otherwise elapsed time. RFC 5545
// gives every occurrence of a series that same length.
func lengthBetween(start, end moment) (length, error) {
	switch {
	case start.allDay != end.allDay:
		return length{}, errors.New("one of its start and its end is a date, and the other a time")
	case end.instant().Before(start.instant()):
		return length{}, errors.New("it ends before it starts")
	case start.allDay:
		return length{days: int(end.date - start.date)}, nil
	case end.date-start.date > 36500:
		return length{}, errors.New("it is longer than the limit of 36500 days")
	}
	return length{elapsed: end.instant().Sub(start.instant())}, nil
}

// zoneCache has the locations by TZID, since loading one reads a file.
type zoneCache map[string]*time.Location

func (c zoneCache) load(id string) (zone *time.Location, err error) {
	if c[id] == nil {
		c[id], err = zoneOf(id)
	}
	return c[id], err
}

// zoneOf takes an IANA name, also at the end of a path as older programs write it,
// or a Windows name. Any other is defined only by its VTIMEZONE, which a window cannot hold.
func zoneOf(id string) (*time.Location, error) {
	if zone := ics.WindowsTimezoneToIANA(id); zone != nil {
		return zone, nil
	}
	for name, more := id, true; more; _, name, more = strings.Cut(name, "/") {
		// An offset as a name says nothing of summer time, which its VTIMEZONE may have.
		if zone, err := locationOf(name); err == nil && !strings.Contains(zone.String(), ":") {
			return zone, nil
		}
		if !strings.HasPrefix(id, "/") {
			break
		}
	}
	return nil, fmt.Errorf("its zone %s is neither an IANA name such as Europe/Berlin nor a Windows name such as W. Europe Standard Time", document.Quote(id))
}

// locationOf returns the zone that a name means in a window's text.
func locationOf(name string) (*time.Location, error) {
	w, err := window.MustParse("daily").In(name)
	if err != nil {
		return nil, err
	}
	return window.NewSchedule([]window.Window{w}, nil).Location(), nil
}
