package window

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
)

// canonical is the one text of a window. It is what gets stored, so the text of
// a window that a release could write must never change.
func (d *definition) canonical() string {
	var parts []string
	switch d.form {
	case alwaysForm:
		return "always"
	case instantsForm:
		return d.times.begin.time().Format(time.RFC3339Nano) + ".." + d.times.end.time().Format(time.RFC3339Nano)
	case cronForm:
		parts = []string{"cron", d.cron.fields, "for", document.FormatDuration(d.times.end.duration())}
	default:
		parts = d.daysAndTimes()
	}
	if d.endZone != nil {
		parts = append(parts, d.endZone.name)
	} else if d.zone != nil {
		parts = append(parts, d.zone.name)
	}
	return strings.Join(parts, " ")
}

func (d *definition) daysAndTimes() []string {
	on := d.days.from
	end := on.midnight() + d.times.end
	switch {
	case d.times == wholeDay && !d.elapsed && d.endZone == nil:
		return []string{d.days.text()}
	case d.overADay() && d.days == days{kind: datedDays, from: on, to: on} && end.time().Year() <= 9999:
		return []string{on.String(), clockText(d.times.begin) + ".." + end.date().String(), clockText(d.times.end % day)}
	}
	return []string{d.days.text(), d.timesText()}
}

// overADay reports whether the window goes by the wall clock for more than 24 hours.
func (d *definition) overADay() bool {
	return d.form == daysForm && !d.elapsed && d.times.end-d.times.begin > day
}

// endsOnWeekday reports whether the window can be written like "Fri 22:00-Mon 06:00".
func (d *definition) endsOnWeekday() bool {
	_, ok := d.days.onlyWeekday()
	return ok && d.overADay() && d.times.end-d.times.begin <= week
}

func (d *definition) timesText() string {
	begin, end := d.times.begin, d.times.end
	switch {
	case d.elapsed:
		return clockText(begin) + " for " + document.FormatDuration((end - begin).duration())
	case d.endZone != nil:
		return clockText(begin) + " " + d.zone.name + " until " + clockText(end)
	case d.endsOnWeekday():
		weekday, _ := d.days.onlyWeekday()
		return clockText(begin) + "-" + shortName((weekday+time.Weekday(end/day))%7) + " " + clockText(end%day)
	case d.overADay():
		return fmt.Sprintf("%s-%s +%dd", clockText(begin), clockText(end%day), end/day)
	case end > day:
		end -= day
	}
	return clockText(begin) + "-" + clockText(end)
}

func clockText(t micros) string {
	switch {
	case t == day:
		return "24:00"
	case t%minute != 0:
		return t.time().Format(time.TimeOnly)
	}
	return t.time().Format("15:04")
}

// text is the canonical form of days that did not come from a cron line.
func (d *days) text() string {
	var text string
	switch d.kind {
	case patternDays:
		text = d.patternText()
	case ruleDays:
		text = d.ruleText()
	default:
		if text = d.bound(d.from); d.to != d.from {
			text += ".." + d.bound(d.to)
		}
	}
	if d.hasStart {
		text += " from " + d.start.String()
	}
	if d.except != "" {
		text += " except " + d.except.String()
	}
	return text
}

func (d *days) patternText() string {
	var text string
	switch {
	case d.numbers == 1:
		text = "last day"
	case d.numbers != 0:
		text = "day " + numbersText(d.numbers)
	case d.nths != 0:
		text = nthsText(d.nths)
	default:
		text = weekdaysText(d.weekdays)
	}
	if d.months != allMonths {
		text += " of " + monthsText(d.months)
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

func shortName(name fmt.Stringer) string { return name.String()[:3] }

// numbersText writes days of the month as "1..5,15".
func numbersText(set uint32) string {
	var parts []string
	for set != 0 {
		first := bits.TrailingZeros32(set)
		run := bits.TrailingZeros32(^(set >> first))
		part := strconv.Itoa(first)
		if run > 1 {
			part += ".." + strconv.Itoa(first+run-1)
		}
		parts = append(parts, part)
		set = set >> (first + run) << (first + run)
	}
	return strings.Join(parts, ",")
}

// nthsText writes some occurrences of one weekday as "1st,3rd Mon".
func nthsText(set uint64) string {
	weekday := bits.TrailingZeros64(set) % 7
	var ordinals []string
	for _, n := range []int{1, 2, 3, 4, 5, 0} {
		if set&(1<<(7*n+weekday)) != 0 {
			ordinals = append(ordinals, ordinalNames[n][0])
		}
	}
	return strings.Join(ordinals, ",") + " " + shortName(time.Weekday(weekday))
}

func monthsText(set uint16) string {
	var names []string
	for month := time.January; month <= time.December; month++ {
		if set&(1<<month) != 0 {
			names = append(names, shortName(month))
		}
	}
	return strings.Join(names, ",")
}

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
