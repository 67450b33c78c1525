package window

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/rrule"
)

// spellings lists, for each number, the words for it. The first is canonical.
type spellings [][]string

var (
	weekdayNames = spell("Sun Sunday Sundays", "Mon Monday Mondays", "Tue Tues Tuesday Tuesdays",
		"Wed Weds Wednesday Wednesdays", "Thu Thur Thurs Thursday Thursdays", "Fri Friday Fridays", "Sat Saturday Saturdays")
	monthNames = spell("", "Jan January", "Feb February", "Mar March", "Apr April", "May", "Jun June", "Jul July",
		"Aug August", "Sep Sept September", "Oct October", "Nov November", "Dec December")
	ordinalNames = spell("last", "1st first", "2nd second", "3rd third", "4th fourth", "5th fifth")
	keywords     = spell("daily", "weekdays", "weekends", "always", "never", "cron", "last", "every", "rrule")
	// twoLetterDays are kept apart, since neither cron lines nor suggestions have them.
	twoLetterDays = spell("Su", "Mo", "Tu", "We", "Th", "Fr", "Sa")
)

func spell(lines ...string) (all spellings) {
	for _, line := range lines {
		all = append(all, strings.Fields(line))
	}
	return all
}

// find returns the number that the word stands for, or -1.
func (all spellings) find(word string) int {
	return slices.IndexFunc(all, func(words []string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
	})
}

func unknownDay(word string) error {
	all := slices.Concat(weekdayNames, monthNames, keywords)
	if nearest, ok := document.Nearest(word, slices.Concat(all...)...); ok {
		return fmt.Errorf("unknown day %s (did you mean %q?)", document.Quote(word), all[all.find(nearest)][0])
	}
	return fmt.Errorf("unknown day %s (want days such as Sat, Mon-Fri, 1st Sun or Dec 25)", document.Quote(word))
}

// days reads "DAYS [from DATE] [except DATES]".
func (s *scanner) days() days {
	d := s.unlimitedDays()
	if s.attempt(func() bool { return s.accept("from") && s.looksLike("9999-") }) {
		d.start, d.hasStart = s.date(), true
	}
	if s.accept("except") {
		d.except = newDateSet(s.dateList())
	}
	if d.hasStart || d.except != "" {
		s.refuseGluedOffset()
	}
	if s.err == nil {
		s.fail(d.settle())
	}
	return d
}

func (s *scanner) unlimitedDays() days {
	switch {
	case s.looksLike("9999-"):
		return s.dates()
	case s.accept("rrule"):
		return s.rule()
	case s.word() == "every" && !s.atEveryDay():
		return s.every()
	case monthNames.find(s.word()) >= 0:
		return s.yearly()
	case s.word() == "day" || s.ordinalAhead() >= 0:
		return s.monthly()
	}
	return weekly(s.weekdays())
}

// acceptAnd takes what joins the items of a list.
func (s *scanner) acceptAnd() bool { return s.accept(", and", ",", "and", "&") }

// findWeekday returns the number of the weekday that a word names, or -1.
func findWeekday(word string) int {
	if len(word) == 2 {
		return twoLetterDays.find(word)
	}
	return weekdayNames.find(word)
}

func (s *scanner) atWeekday() bool { return findWeekday(s.word()) >= 0 }

func (s *scanner) weekday() time.Weekday {
	word := s.takeWord()
	n := findWeekday(word)
	if word == "" {
		s.want("a day such as Sat")
	} else if n < 0 {
		s.fail(unknownDay(word))
	}
	return time.Weekday(max(n, 0))
}

func (s *scanner) weekdays() (set uint8) {
	for {
		switch {
		case s.accept("daily", "every day", "everyday"):
			set |= allWeekdays
		case s.accept("weekdays", "weekday"):
			set |= 0b011_1110
		case s.accept("weekends", "weekend"):
			set |= 0b100_0001
		default:
			w := s.weekday()
			last := w
			// A dash before a digit begins an offset, as in "Sat -08:00".
			if s.attempt(func() bool { return s.accept("-", "..", "to") && !s.looksLike("9") }) {
				last = s.weekday()
			}
			for set |= 1 << w; w != last; set |= 1 << w {
				w = (w + 1) % 7
			}
		}
		s.refuseGluedOffset()
		if !s.attempt(func() bool { return s.acceptAnd() && !s.atClock() }) {
			return set
		}
	}
}

// ordinalAhead returns n if "nth" comes next, 0 if "last" does, and otherwise -1.
func (s *scanner) ordinalAhead() int {
	return ordinalNames.find(s.peek(func(c byte) bool { return isDigit(c) || isLetter(c) }))
}

// monthly reads "day 1..5" or "1st,3rd Mon", then perhaps "of Nov" and "+1d".
func (s *scanner) monthly() days {
	var d days
	if s.accept("day") {
		d.numbers = s.dayNumbers()
	} else {
		s.nths(&d)
	}
	d.months = s.ofMonths()
	d.shift, _ = s.dayShift()
	s.refuseGluedOffset()
	return d
}

// dayNumbers reads "1..5,15" as days.numbers has it.
func (s *scanner) dayNumbers() (set uint32) {
	for {
		first := s.dayNumber()
		last := first
		if s.attempt(func() bool { return s.accept("..", "to") && s.atDayNumber() }) {
			last = s.dayNumber()
		}
		switch {
		case max(first, last) > 31:
			s.failf("no month has a day %d", max(first, last))
		case last < first:
			s.failf(`the days end before they begin: across a month's end, write "day %d..31,1..%d"`, first, last)
		}
		for n := first; n <= last; n++ {
			set |= 1 << n
		}
		if !s.attempt(func() bool { return s.acceptAnd() && s.atDayNumber() }) {
			return set
		}
	}
}

// atDayNumber tells the 15 of "day 1, 15" from that of "day 1, 15:00-17:00".
func (s *scanner) atDayNumber() bool { return s.looksLike("9") && s.clockAhead() == nil }

// nths reads "1st,3rd Mon", "first day" or "last day".
func (s *scanner) nths(d *days) {
	var ordinals uint32
	for more := true; more; {
		n := s.ordinalAhead()
		s.accept(ordinalNames[n]...)
		ordinals |= 1 << n
		more = s.attempt(func() bool { return s.acceptAnd() && s.ordinalAhead() >= 0 })
	}
	const last, first = 1 << 0, 1 << 1
	if (ordinals == last || ordinals == first) && s.accept("day") {
		d.numbers = ordinals
		return
	}
	weekday := int(s.weekday())
	for ; ordinals != 0; ordinals &= ordinals - 1 {
		d.nths |= 1 << (7*bits.TrailingZeros32(ordinals) + weekday)
	}
}

// ofMonths reads "of the month" or "of Mar,Sep", if it comes next.
func (s *scanner) ofMonths() (set uint16) {
	if !s.accept("of") || s.accept("the month", "every month", "each month") {
		return allMonths
	}
	for {
		month := monthNames.find(s.word())
		if month < 0 {
			s.want(`a month or "the month" after "of"`)
			return 0
		}
		s.takeWord()
		set |= 1 << month
		if !s.attempt(func() bool { return s.acceptAnd() && monthNames.find(s.word()) >= 0 }) {
			return set
		}
	}
}

// dayShift reads "+4d" or "-2 days", if it comes next.
func (s *scanner) dayShift() (shift date, ok bool) {
	ahead := *s
	back := ahead.looksLike("-")
	if !ahead.accept("+", "-") {
		return 0, false
	}
	n := ahead.number()
	if n < 0 || !ahead.accept("d", "days", "day") {
		return 0, false
	}
	*s = ahead
	if back {
		return -date(n), true
	}
	return date(n), true
}

// refuseGluedOffset keeps "day 1-5" and "Dec 1-10" from being read as one day at
// an offset from UTC. After days alone, a western offset has its minutes.
func (s *scanner) refuseGluedOffset() {
	ahead := *s
	if ahead.accept("-") && ahead.looksLike("9") && !ahead.looksLike("9999") && !ahead.looksLike("99:99") {
		s.failf(`unexpected %s: write a range of dates as "Dec 1..Dec 10" or "day 1..5", and an offset as "-08:00"`, document.Quote(s.rest))
	}
}

func (s *scanner) dayNumber() int {
	ahead := *s
	n := ahead.number()
	if n < 1 || ahead.looksLike(":") {
		s.want("a day of the month (1 to 31)")
		return 1
	}
	*s = ahead
	s.accept("st", "nd", "rd", "th")
	return n
}

func (s *scanner) yearly() days {
	d := days{kind: yearlyDays, from: s.monthDay()}
	d.to = d.from
	if s.accept("..", "to") || s.attempt(func() bool { return s.accept("-") && s.word() != "" }) {
		d.to = s.monthDay()
	}
	s.refuseGluedOffset()
	return d
}

func (s *scanner) monthDay() date {
	month := time.Month(monthNames.find(s.word()))
	if month < 0 {
		s.want(`a month and a day, such as "Jan 3"`)
		return 0
	}
	s.takeWord()
	n := s.dayNumber()
	if n > rrule.DaysIn(leapYear, month) {
		s.failf("%s never has a day %d", month, n)
	}
	return date(32*int(month) + n)
}

func (s *scanner) dates() days {
	d := days{kind: datedDays, from: s.date()}
	d.to = d.from
	if s.accept("..", "to") || s.attempt(func() bool { return s.accept("-") && s.looksLike("9999-") }) {
		d.to = s.date()
	}
	if d.to < d.from {
		s.failf("the dates end (%s) before they begin (%s)", d.to, d.from)
	}
	s.refuseGluedOffset()
	return d
}

func (s *scanner) date() date {
	if !s.looksLike("9999-99-99") || s.looksLike("9999-99-999") {
		s.want("a date such as 2026-12-24")
		return 0
	}
	text := s.take(len(time.DateOnly))
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		s.failf("there is no date %s", text)
	}
	return instant(t).date()
}

func (s *scanner) dateList() []date {
	list := []date{s.date()}
	for s.attempt(func() bool { return s.acceptAnd() && s.looksLike("9999-") }) {
		list = append(list, s.date())
	}
	return list
}
