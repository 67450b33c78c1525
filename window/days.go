package window

import (
	"fmt"
	"math/bits"
	"strings"
	"time"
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
}

type daysKind uint8

const (
	patternDays daysKind = iota
	yearlyDays
	datedDays
)

const (
	allMonths   = 0b1111_1111_1111_0
	allWeekdays = 0b111_1111
)

var daily = weekly(allWeekdays)

func weekly(weekdays uint8) days { return days{months: allMonths, weekdays: weekdays} }

// runs calls yield with each run of consecutive dates from first to last,
// inclusive. A run may be cut at a month's end.
func (d *days) runs(first, last date, yield func(first, last date)) {
	if d.kind == datedDays {
		if first, last = max(first, d.from), min(last, d.to); first <= last {
			yield(first, last)
		}
		return
	}
	year, month, dayOfMonth := (first - d.shift).midnight().time().Date()
	for start := first - d.shift - date(dayOfMonth-1); start+d.shift <= last; {
		size := daysIn(year, month)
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

func daysIn(year int, month time.Month) int {
	if month == time.February && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]
}

// leapYear has every date that any year has.
const leapYear = 2028

// onlyWeekday returns the weekday, if the days are that one of every week.
func (d *days) onlyWeekday() (time.Weekday, bool) {
	return time.Weekday(bits.TrailingZeros8(d.weekdays)), *d == weekly(d.weekdays) && bits.OnesCount8(d.weekdays) == 1
}

// text is the canonical form of days that did not come from a cron line.
func (d *days) text() string {
	var text string
	switch {
	case d.kind != patternDays:
		if text = d.bound(d.from); d.to != d.from {
			text += ".." + d.bound(d.to)
		}
	case d.numbers == 1:
		text = "last day"
	case d.numbers != 0:
		text = fmt.Sprint("day ", bits.TrailingZeros32(d.numbers))
	case d.nths != 0:
		bit := bits.TrailingZeros64(d.nths)
		text = ordinals[bit/7] + " " + shortName(time.Weekday(bit%7))
	default:
		text = weekdaysText(d.weekdays)
	}
	if d.shift != 0 {
		text += fmt.Sprintf(" %+dd", int(d.shift))
	}
	return text
}

func (d *days) bound(b date) string {
	if d.kind == datedDays {
		return b.String()
	}
	return fmt.Sprintf("%s %d", shortName(time.Month(b/32)), int(b%32))
}

var ordinals = []string{"last", "1st", "2nd", "3rd", "4th", "5th"}

func shortName(name fmt.Stringer) string { return name.String()[:3] }

func weekdaysText(set uint8) string {
	if set == allWeekdays {
		return "daily"
	}
	has := func(w int) bool { return set&(1<<(w%7)) != 0 }
	name := func(w int) string { return shortName(time.Weekday(w % 7)) }
	var parts []string
	for first := 1; first <= 7; first++ {
		if !has(first) || has(first-1) {
			continue
		}
		last := first
		for has(last + 1) {
			last++
		}
		switch last - first {
		case 0:
			parts = append(parts, name(first))
		case 1:
			parts = append(parts, name(first), name(last))
		default:
			parts = append(parts, name(first)+"-"+name(last))
		}
	}
	return strings.Join(parts, ",")
}
