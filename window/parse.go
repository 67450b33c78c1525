package window

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

var errEmpty = errors.New(`the window is empty: write days or times, such as "Sat 22:00-04:00", or "always" or "never"`)

func parseText(text string) (definition, error) {
	s := newScanner(text)
	var d definition
	switch {
	case s.rest == "":
		s.fail(errEmpty)
	case s.accept("always"):
		d = always.definition()
	case s.accept("never"):
	case s.accept("cron"):
		d = s.cronWindow()
	case s.atInstant():
		d = s.instants()
	case s.atLocalInstants():
		d = s.localInstants()
	default:
		d = s.daysWindow()
	}
	return d, s.finish()
}

// These begin with a digit, and would otherwise be refused as bad times.
var (
	foreignDate = regexp.MustCompile(`^(?i)\d+([./-]\d+[./-]\d+( |$|\.\.)|(st|nd|rd|th)?[ .-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))`)
	highOrdinal = regexp.MustCompile(`^(?i)\d+(st|nd|rd|th)\b`)
)

// daysWindow reads "[days] [times] [zone]".
func (s *scanner) daysWindow() definition {
	d := definition{form: daysForm, days: daily, times: wholeDay}
	if strings.Contains(s.rest, "*") || s.looksLike("@") {
		s.failf(`a cron line is written like "cron 0 2 * * 7 for 2h", not %s`, document.Quote(s.rest))
	}
	if s.word() == "freq" {
		s.failf(`a rule is written like "rrule FREQ=WEEKLY;BYDAY=SA 22:00-04:00", not %s`, document.Quote(s.rest))
	}
	if s.atClock() && foreignDate.MatchString(s.rest) {
		s.failf(`write a date as 2026-12-24, or as "Dec 24" for every year, not %s`, document.Quote(s.rest))
	}
	if s.atClock() && highOrdinal.MatchString(s.rest) {
		s.failf(`want a weekday from 1st to 5th, as in "2nd Tue", or a day of the month, as in "day 15", not %s`, document.Quote(s.rest))
	}
	if !s.atClock() {
		if s.atZone() {
			s.failf("the zone %s alone is not a window: put days or times before it", document.Quote(s.rest))
		}
		d.days = s.days()
		s.attempt(func() bool { return s.accept(":", ",", "at", "from") && s.atClock() })
	}
	if s.atClock() {
		s.times(&d)
	} else if s.word() == "for" {
		s.failf(`want a time before "for", as in "22:00 for 6h"`)
	}
	if d.zone == nil {
		d.zone = s.zone()
	}
	return d
}

// atZone reports whether a zone is all that is left.
func (s *scanner) atZone() bool {
	if s.atWeekday() || strings.Contains(s.rest, " ") {
		return false
	}
	_, err := parseZone(s.rest)
	return err == nil
}

// zone reads all that is left as a zone, if anything is.
func (s *scanner) zone() *zone {
	if s.rest == "" {
		return nil
	}
	if s.atWeekday() || s.atClock() || s.looksLike(",") || s.looksLike(";") {
		s.failf(`unexpected %s: a window is "[days] [times] [zone]", with commas between days, and several windows go in a list`, document.Quote(s.rest))
		return nil
	}
	if s.word() == "for" {
		s.failf("unexpected %s: a window has one end or one length, before its zone", document.Quote(s.rest))
		return nil
	}
	z, err := parseZone(s.rest)
	if err != nil && (!couldBeZone(s.rest) || s.beginsWithZone()) {
		s.failf(`unexpected %s: a window is "[days] [from DATE] [except DATES] [times] [zone]", with a zone such as Europe/Berlin`, document.Quote(s.rest))
	}
	s.take(len(s.rest))
	s.fail(err)
	return z
}

// beginsWithZone reports whether a zone's name comes next, with more words after it.
func (s *scanner) beginsWithZone() bool {
	name, _, hasMore := strings.Cut(s.rest, " ")
	_, err := parseZone(name)
	return hasMore && strings.Contains(name, "/") && err == nil
}

func (s *scanner) times(d *definition) {
	begin := s.clock()
	s.fail(checkBegin(begin.at))
	if s.accept("for") {
		d.times, d.elapsed = interval{begin.at, begin.at + s.duration()}, true
		return
	}
	if name, _, ok := strings.Cut(strings.ToLower(s.rest), " until "); ok && !strings.Contains(name, " ") {
		s.twoZones(d, begin.at)
		return
	}
	if !s.accept("-", "to", "until") {
		s.want(`an end or a length ("22:00-04:00", "22:00 for 6h")`)
	}
	if s.atWeekday() {
		s.acrossDays(d, begin.at)
		return
	}
	end := s.clock()
	if begin.mayBe(end) && begin.at < end.at-12*hour || end.mayBe(begin) && end.at > begin.at-12*hour {
		s.failf(`only one of the times says "pm": write am or pm after both, or use 24-hour times`)
	}
	d.fromTo(clockTime{at: begin.at}, clockTime{at: end.at})
	if later, ok := s.dayShift(); ok {
		if later < 1 {
			s.failf(`the days after an end count from the begin's day, so want "+1d" or more`)
		}
		d.times.end = later.midnight() + end.at
		s.fail(checkDaysLater(d.times))
	}
}

// maxDaysLater is the most that the three digits of "18:00-08:00 +11d" can say.
const maxDaysLater = 999

func checkDaysLater(times interval) error {
	if times.end.date() > maxDaysLater {
		return fmt.Errorf(`the end is more than %d days after the begin: write "for" and a length`, maxDaysLater)
	}
	return nil
}

// twoZones reads the rest of "22:00 +01:00 until 04:00 Europe/Berlin", which is
// what comes of a rule that borrows one time from a runtime's own window.
func (s *scanner) twoZones(d *definition, begin micros) {
	from, err := parseZone(s.field())
	s.fail(err)
	s.accept("until")
	end := s.clock()
	d.fromTo(clockTime{begin, from}, clockTime{end.at, s.zone()})
}

// acrossDays reads the end of "Fri 22:00-Mon 06:00".
func (s *scanner) acrossDays(d *definition, begin micros) {
	first, ok := d.days.onlyWeekday()
	if !ok {
		s.failf(`a window that ends on a weekday must begin on one, as in "Fri 22:00-Mon 06:00"`)
	}
	last := s.weekday()
	s.accept(":")
	end := micros(last-first)*day + s.clock().at
	d.times = interval{begin, begin + wrap(end-begin, week)}
}

func checkBegin(at micros) error {
	if at == day {
		return errors.New("24:00 can only be an end: begin at 00:00 on the next day")
	}
	return nil
}

// typedClock is a time of day, and how it was written.
type typedClock struct {
	at   micros
	pm   bool
	bare bool // 1:00 to 11:59, with neither a leading zero nor am or pm
}

// mayBe reports whether the other's "pm" may be meant for c too, as it is in
// "10:00-11:00 PM".
func (c typedClock) mayBe(other typedClock) bool { return c.bare && other.pm }

var clockSyntax = regexp.MustCompile(`^(?i)(\d\d?)(?::(\d\d)(?::(\d\d))?)?(?: ?([ap])(?:m\b|\.m\b\.?))?`)

func (s *scanner) atClock() bool {
	if word := s.word(); word != "" {
		return word == "noon" || word == "midnight"
	}
	return s.looksLike("9") && !s.looksLike("9999-99-") && s.ordinalAhead() < 0
}

// clockAhead returns the parts of clockSyntax if a time in digits comes next.
func (s *scanner) clockAhead() []string {
	m := clockSyntax.FindStringSubmatch(s.rest)
	if m == nil || m[2] == "" && m[4] == "" || len(m[0]) < len(s.rest) && isDigit(s.rest[len(m[0])]) {
		return nil
	}
	return m
}

func (s *scanner) clock() typedClock {
	switch {
	case s.accept("noon"):
		return typedClock{at: 12 * hour}
	case s.accept("midnight"):
		return typedClock{}
	}
	m := s.clockAhead()
	if m == nil {
		s.want("a time such as 22:00 or 10pm")
		return typedClock{}
	}
	s.take(len(m[0]))
	at, ok := timeOfDay(m[1], m[2], m[3])
	c := typedClock{at: at, pm: strings.EqualFold(m[4], "p"), bare: m[4] == "" && m[1][0] != '0' && at < 12*hour}
	if m[4] != "" {
		ok = ok && hour <= at && at < 13*hour
		if c.at %= 12 * hour; c.pm {
			c.at += 12 * hour
		}
	}
	if !ok {
		s.failf("there is no time %q", m[0])
	}
	return c
}

// timeOfDay takes digits, and reports whether they are from 00:00 to 24:00.
func timeOfDay(hours, minutes, seconds string) (micros, bool) {
	h, _ := strconv.Atoi(hours)
	m, _ := strconv.Atoi(minutes)
	s, _ := strconv.Atoi(seconds)
	at := micros(h)*hour + micros(m)*minute + micros(s)*second
	return at, m < 60 && s < 60 && at <= day
}

var durationSyntax = regexp.MustCompile(`^[+-]?(?:[^ +-]*\pL \d)*[^ +-]*`)

// duration also reads one typed with spaces, such as "1h 30m".
func (s *scanner) duration() micros {
	text := durationSyntax.FindString(s.rest)
	d, err := parseLength(strings.ReplaceAll(s.take(len(text)), " ", ""))
	s.fail(err)
	return d
}

// maxLength is the limit of how long a window in a zone lasts.
const maxLength = 36500 * day

func parseLength(text string) (micros, error) {
	d, err := document.ParseDuration(text)
	switch {
	case err != nil:
		return 0, err
	case d <= 0:
		return 0, fmt.Errorf("a window that lasts %s is never open", document.Quote(text))
	case length(d) > maxLength:
		return 0, fmt.Errorf("%s is longer than the limit of 36500d", document.Quote(text))
	}
	return length(d), nil
}
