// Package rrule reads RFC 5545's recurrence rules, and lists their dates.
//
// It works on civil dates alone, and leaves times of day and zones to its
// callers. So no clock change can move an occurrence to another date.
package rrule

import (
	"strconv"
	"strings"
	"time"
)

// Date counts days from 1 January 1970.
type Date int64

// MaxDate is 31 December 9999, the last date that RFC 5545 can write.
const MaxDate Date = 2_932_896

const secondsADay = 24 * 60 * 60

// DateOf returns the date that t has in its own location.
func DateOf(t time.Time) Date { return date(t.Date()) }

func date(year int, month time.Month, day int) Date {
	return Date(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsADay)
}

// Time returns the date's midnight in UTC.
func (d Date) Time() time.Time { return time.Unix(int64(d)*secondsADay, 0).UTC() }

// String writes the date as 2027-01-31.
func (d Date) String() string { return d.Time().Format(time.DateOnly) }

func (d Date) weekday() time.Weekday { return time.Weekday((d%7 + 7 + Date(time.Thursday)) % 7) }

// Frequency is the period with which a rule repeats.
type Frequency uint8

// The frequencies. Those below a day are not supported.
const (
	Daily Frequency = iota + 1
	Weekly
	Monthly
	Yearly
)

var (
	frequencyNames = []string{Daily: "DAILY", Weekly: "WEEKLY", Monthly: "MONTHLY", Yearly: "YEARLY"}
	weekdayNames   = []string{"SU", "MO", "TU", "WE", "TH", "FR", "SA"}
)

// Rule is a recurrence rule without its start. Two are == if their texts are.
type Rule struct {
	Frequency Frequency
	Interval  int
	// Count is the number of occurrences, or 0 if the rule does not say.
	Count int
	Until Until

	months    ordinals
	monthDays ordinals
	weekdays  [7]ordinals // by time.Weekday; 0 stands for every one
	positions ordinals
	weekStart time.Weekday
}

// Every returns the rule that repeats its start after so many days or weeks.
func Every(interval int, frequency Frequency) Rule {
	return Rule{Frequency: frequency, Interval: interval, weekStart: time.Monday}
}

// Until is where a rule ends. It has a date, an instant or, if zero, neither.
type Until struct {
	Kind UntilKind
	// Time is in UTC. For a date, it is that date's midnight.
	Time time.Time
}

// UntilKind says how to read an [Until].
type UntilKind uint8

// A rule has no UNTIL, or a last date, or an instant that no begin may pass.
const (
	NoUntil UntilKind = iota
	UntilDate
	UntilInstant
)

const (
	dateLayout    = "20060102"
	instantLayout = "20060102T150405Z"
)

// NeedsStart returns why the rule means nothing without a start, or "".
func (r *Rule) NeedsStart() string {
	switch {
	case r.Interval > 1:
		return "its interval counts from there"
	case r.Count > 0:
		return "COUNT counts from there"
	case r.Frequency != Daily && !r.namesDays():
		return "it names no day"
	}
	return ""
}

func (r *Rule) namesDays() bool { return r.monthDays != "" || r.namesWeekdays() }

func (r *Rule) namesWeekdays() bool { return r.weekdays != [7]ordinals{} }

// String returns the canonical text, which leaves out the parts that have their defaults.
func (r *Rule) String() string {
	parts := []string{"FREQ=" + frequencyNames[r.Frequency]}
	add := func(name string, values ...string) {
		if len(values) > 0 {
			parts = append(parts, name+"="+strings.Join(values, ","))
		}
	}
	if r.Interval > 1 {
		add("INTERVAL", strconv.Itoa(r.Interval))
	}
	add("BYMONTH", r.months.texts()...)
	add("BYMONTHDAY", r.monthDays.texts()...)
	add("BYDAY", r.weekdayTexts()...)
	add("BYSETPOS", r.positions.texts()...)
	if r.weekStart != time.Monday {
		add("WKST", weekdayNames[r.weekStart])
	}
	switch {
	case r.Count > 0:
		add("COUNT", strconv.Itoa(r.Count))
	case r.Until.Kind == UntilDate:
		add("UNTIL", r.Until.Time.Format(dateLayout))
	case r.Until.Kind == UntilInstant:
		add("UNTIL", r.Until.Time.Format(instantLayout))
	}
	return strings.Join(parts, ";")
}

// weekdayTexts lists the values of BYDAY, from Monday to Sunday.
func (r *Rule) weekdayTexts() (texts []string) {
	for i := range 7 {
		weekday := (i + 1) % 7
		for _, nth := range r.weekdays[weekday].texts() {
			texts = append(texts, strings.TrimPrefix(nth, "0")+weekdayNames[weekday])
		}
	}
	return texts
}
