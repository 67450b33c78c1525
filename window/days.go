package window

import (
	"math/bits"
	"time"
	"unique"

	"github.com/drydock/drydock/internal/rrule"
)

// days selects the dates on which a window begins. The fields of its kind are set.
type days struct {
	kind daysKind

	// A pattern takes, in the given months, a date that any of the three sets does.
	months   uint16 // bit 1 is January
	weekdays uint8  // bit 0 is Sunday
	numbers  uint32 // bit n is day n of the month, and bit 0 its last
	nths     uint64 // bit 7n+w is the month's nth weekday w, and n = 0 its last
	shift    date   // added to what the pattern takes

	// A range includes both ends. They are dates, or 32*month + day if yearly.
	from, to date

	// A rule takes the dates that fit it, as far as the date to.
	rule unique.Handle[rrule.Rule]

	// Of any kind, no date before the start is taken, and none of except.
	start    date
	hasStart bool
	except   dateSet
}

type daysKind uint8

const (
	patternDays daysKind = iota
	yearlyDays
	datedDays
	ruleDays
)

const (
	allMonths   = 0b1111_1111_1111_0
	allWeekdays = 0b111_1111
)

var daily = weekly(allWeekdays)

func weekly(weekdays uint8) days { return days{months: allMonths, weekdays: weekdays} }

// runs calls yield with each run of consecutive dates from first to last,
// inclusive. A run may come in several pieces.
func (d *days) runs(first, last date, yield func(first, last date)) {
	if d.hasStart {
		first = max(first, d.start)
	}
	for i := range d.except.len() {
		if left := d.except.at(i); first <= left && left <= last {
			d.runsOfKind(first, left-1, yield)
			first = left + 1
		}
	}
	d.runsOfKind(first, last, yield)
}

// runsOfKind is runs without regard to the start and the exceptions.
func (d *days) runsOfKind(first, last date, yield func(first, last date)) {
	switch d.kind {
	case datedDays:
		if first, last = max(first, d.from), min(last, d.to); first <= last {
			yield(first, last)
		}
	case ruleDays:
		d.ruleRuns(first, min(last, d.to), yield)
	default:
		d.monthlyRuns(first, last, yield)
	}
}

func (d *days) monthlyRuns(first, last date, yield func(first, last date)) {
	year, month, dayOfMonth := (first - d.shift).midnight().time().Date()
	for start := first - d.shift - date(dayOfMonth-1); start+d.shift <= last; {
		size := rrule.DaysIn(year, month)
		for set, at := d.inMonth(month, start, size), start+d.shift; set != 0; {
			gap := bits.TrailingZeros64(set)
			run := bits.TrailingZeros64(^(set >> gap))
			if from, to := max(first, at+date(gap)), min(last, at+date(gap+run-1)); from <= to {
				yield(from, to)
			}
			set, at = set>>(gap+run), at+date(gap+run)
		}
		if start, month = start+date(size), month+1; month > time.December {
			year, month = year+1, time.January
		}
	}
}

func (d *days) count(first, last date) (n int) {
	d.runs(first, last, func(from, to date) { n += int(to-from) + 1 })
	return n
}

// inMonth returns the selected days of one month, with bit 0 for its first.
func (d *days) inMonth(month time.Month, start date, size int) (set uint64) {
	whole := uint64(1)<<size - 1
	if d.kind == yearlyDays {
		before := func(end date) uint64 { return 1<<min(max(end-date(32*month)-1, 0), 32) - 1 }
		if d.from <= d.to {
			return before(d.to+1) &^ before(d.from) & whole
		}
		return (before(d.to+1) | ^before(d.from)) & whole
	}
	if d.months&(1<<month) == 0 {
		return 0
	}
	const everyWeek = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28 | 1<<35
	firstWeekday := int((start%7 + 7 + date(time.Thursday)) % 7)
	set = uint64(d.weekdays)*everyWeek>>firstWeekday | uint64(d.numbers>>1) | uint64(d.numbers&1)<<(size-1)
	for nths := d.nths; nths != 0; nths &= nths - 1 {
		bit := bits.TrailingZeros64(nths)
		n, earliest := bit/7, (bit%7-firstWeekday+7)%7
		if n == 0 {
			n = (size-1-earliest)/7 + 1
		}
		set |= 1 << (earliest + 7*(n-1))
	}
	return set & whole
}

// leapYear has every date that any year has.
const leapYear = 2028

// onlyWeekday returns the weekday, if the days are that one of every week.
func (d *days) onlyWeekday() (time.Weekday, bool) {
	return time.Weekday(bits.TrailingZeros8(d.weekdays)), d.unlimited() == weekly(d.weekdays) && bits.OnesCount8(d.weekdays) == 1
}

// unlimited returns the days without their "from" and "except".
func (d *days) unlimited() days {
	all := *d
	all.start, all.hasStart, all.except = 0, false, ""
	return all
}

// ends reports whether the days have a last date, which then is to.
func (d *days) ends() bool {
	return d.kind == datedDays || d.kind == ruleDays && d.to < date(rrule.MaxDate)
}
