package window

import (
	"fmt"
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
	if d.kind == ruleDays && !d.hasStart && strings.Contains(strings.ToLower(s.rest), " from ") {
		s.want(`"from" right after the rule`)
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
