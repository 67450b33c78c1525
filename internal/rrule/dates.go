package rrule

import (
	"iter"
	"time"
)

// Dates yields, in order, the dates from first to last that fit a rule which
// starts on start. The start sets the beat of INTERVAL, and supplies the day if
// the rule names none. Where the rule begins and ends is for the caller to
// apply, through first and last; see [Rule.LastCounted].
//
// Its cost depends on the number of dates asked about, not on how far they are
// from the start.
func (r *Rule) Dates(start, first, last Date) iter.Seq[Date] {
	return func(yield func(Date) bool) {
		e := newExpansion(r, start)
		from, to := first, last
		if r.positions != "" {
			// BYSETPOS counts in a whole month or year.
			from, to = e.periodOf(first), MaxDate
		}
		var buffer [31]Date
		for m := monthOf(from); m.first <= last; {
			dates := buffer[:0]
			for range e.monthsInPeriod() {
				dates = e.appendFitting(dates, m, from, to)
				m = m.next()
			}
			for i, d := range dates {
				picked := r.positions == "" || r.positions.picks(i, len(dates)-1-i)
				if picked && first <= d && d <= last && !yield(d) {
					return
				}
			}
		}
	}
}

// ExtraDays is the most dates that [Rule.Dates] tries beyond those asked about.
func (r *Rule) ExtraDays() int {
	switch {
	case r.positions == "":
		return 0
	case r.Frequency == Yearly:
		return 2 * 366
	}
	return 2 * 31
}

// LastCounted returns the date on which the rule's COUNT is used up, or
// [MaxDate] if it never is.
func (r *Rule) LastCounted(start Date) Date {
	left := r.Count
	if left == 0 {
		return MaxDate
	}
	for d := range r.Dates(start, start, MaxDate) {
		if left--; left == 0 {
			return d
		}
	}
	return MaxDate
}

// expansion is a rule in which the start has supplied a missing day.
type expansion struct {
	Rule
	start      Date
	startMonth month
	startWeek  Date // the first day of the start's week
	anyWeekday bool
}

func newExpansion(r *Rule, start Date) expansion {
	e := expansion{Rule: *r, start: start, startMonth: monthOf(start)}
	e.startWeek = start - Date(start.weekday()-r.weekStart+7)%7
	switch {
	case r.namesDays() || r.Frequency == Daily:
	case r.Frequency == Weekly:
		e.weekdays[start.weekday()] = everyOne
	default:
		e.monthDays = e.monthDays.with(int(start-e.startMonth.first) + 1)
		if r.Frequency == Yearly && r.months == "" {
			e.months = e.months.with(int(e.startMonth.month))
		}
	}
	e.anyWeekday = !e.namesWeekdays()
	return e
}

// monthsInPeriod is how many months must be looked at together.
func (e *expansion) monthsInPeriod() int {
	if e.Frequency == Yearly && e.positions != "" {
		return 12
	}
	return 1
}

// periodOf returns the first day of the month or year that d is in.
func (e *expansion) periodOf(d Date) Date {
	m := monthOf(d)
	if e.Frequency == Yearly {
		return date(m.year, time.January, 1)
	}
	return m.first
}

// appendFitting adds the month's dates between from and to that fit all parts but BYSETPOS.
func (e *expansion) appendFitting(dates []Date, m month, from, to Date) []Date {
	if !e.takesMonth(m) {
		return dates
	}
	// A numbered weekday counts in its month, unless the rule is about the whole year.
	countFrom, countTo := m.first, m.last
	if e.Frequency == Yearly && e.months == "" {
		countFrom, countTo = date(m.year, time.January, 1), date(m.year, time.December, 31)
	}
	for d := max(m.first, from); d <= min(m.last, to); d++ {
		if e.monthDays != "" && !e.monthDays.picks(int(d-m.first), int(m.last-d)) {
			continue
		}
		if !e.anyWeekday {
			nths := e.weekdays[d.weekday()]
			if nths == "" || !nths.has(0) && !nths.picks(int(d-countFrom)/7, int(countTo-d)/7) {
				continue
			}
		}
		if e.onBeat(d) {
			dates = append(dates, d)
		}
	}
	return dates
}

func (e *expansion) takesMonth(m month) bool {
	years := m.year - e.startMonth.year
	switch {
	case e.months != "" && !e.months.has(int(m.month)):
		return false
	case e.Frequency == Monthly:
		return (12*years+int(m.month-e.startMonth.month))%e.Interval == 0
	case e.Frequency == Yearly:
		return years%e.Interval == 0
	}
	return true
}

// onBeat applies the INTERVAL of a daily or weekly rule.
func (e *expansion) onBeat(d Date) bool {
	switch {
	case e.Interval == 1:
		return true
	case e.Frequency == Daily:
		return (d-e.start)%Date(e.Interval) == 0
	case e.Frequency == Weekly:
		return (d-e.startWeek)/7%Date(e.Interval) == 0
	}
	return true
}

// month is one month of one year.
type month struct {
	year        int
	month       time.Month
	first, last Date
}

func monthOf(d Date) month {
	year, m, day := d.Time().Date()
	return monthFrom(year, m, d-Date(day-1))
}

func (m month) next() month {
	if m.month == time.December {
		return monthFrom(m.year+1, time.January, m.last+1)
	}
	return monthFrom(m.year, m.month+1, m.last+1)
}

func monthFrom(year int, m time.Month, first Date) month {
	return month{year, m, first, first + Date(DaysIn(year, m)) - 1}
}

// DaysIn returns the length of a month.
func DaysIn(year int, m time.Month) int {
	if m == time.February && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[m-1]
}
