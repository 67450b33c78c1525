package rrule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
)

// maxNumber is the limit of INTERVAL and COUNT.
const maxNumber = 1_000_000

// Parse reads a rule such as "FREQ=MONTHLY;BYDAY=-1FR", in any letter case. It
// refuses, by name, every part that it does not support.
func Parse(text string) (Rule, error) {
	r := Every(1, 0)
	var seen []string
	for part := range strings.SplitSeq(strings.ToUpper(text), ";") {
		if part == "" {
			continue
		}
		name, value, _ := strings.Cut(part, "=")
		if slices.Contains(seen, name) {
			return Rule{}, fmt.Errorf("the rule has %s twice", name)
		}
		seen = append(seen, name)
		if err := r.set(name, value); err != nil {
			return Rule{}, err
		}
	}
	if err := r.check(); err != nil {
		return Rule{}, err
	}
	return r, nil
}

func (r *Rule) set(name, value string) (err error) {
	switch name {
	case "FREQ":
		r.Frequency, err = parseFrequency(value)
	case "INTERVAL":
		r.Interval, err = parseNumber(value, 1, maxNumber)
	case "COUNT":
		r.Count, err = parseNumber(value, 1, maxNumber)
	case "UNTIL":
		r.Until, err = parseUntil(value)
	case "BYDAY":
		r.weekdays, err = parseWeekdays(value)
	case "BYMONTHDAY":
		r.monthDays, err = parseOrdinals(value, -31, 31)
	case "BYMONTH":
		r.months, err = parseOrdinals(value, 1, 12)
	case "BYSETPOS":
		r.positions, err = parseOrdinals(value, -366, 366)
	case "WKST":
		r.weekStart, err = parseWeekday(value)
	default:
		return fmt.Errorf("the rule's part %s is not supported (want FREQ, INTERVAL, COUNT, UNTIL, BYDAY, BYMONTHDAY, BYMONTH, BYSETPOS or WKST)",
			document.Quote(name))
	}
	if err != nil {
		return fmt.Errorf("the rule's %s cannot be %s: %w", name, document.Quote(value), err)
	}
	return nil
}

// check refuses parts that do not go together.
func (r *Rule) check() error {
	belowAMonth := r.Frequency == Daily || r.Frequency == Weekly
	numbered := func(nths ordinals) bool { return nths != "" && nths != everyOne }
	switch {
	case r.Frequency == 0:
		return errors.New(`the rule has no FREQ, as in "FREQ=WEEKLY;BYDAY=SA"`)
	case r.Count > 0 && r.Until.Kind != NoUntil:
		return errors.New("the rule has both COUNT and UNTIL: keep one")
	case belowAMonth && r.positions != "":
		return errors.New("BYSETPOS is supported only in a monthly or yearly rule")
	case belowAMonth && slices.ContainsFunc(r.weekdays[:], numbered):
		return errors.New("BYDAY can number its weekdays only in a monthly or yearly rule")
	case r.Frequency == Weekly && r.monthDays != "":
		return errors.New("a weekly rule cannot have BYMONTHDAY")
	}
	return nil
}

func parseFrequency(text string) (Frequency, error) {
	i := slices.Index(frequencyNames, text)
	if i < int(Daily) {
		return 0, errors.New("want DAILY, WEEKLY, MONTHLY or YEARLY")
	}
	return Frequency(i), nil
}

func parseNumber(text string, low, high int) (int, error) {
	n, err := strconv.Atoi(text)
	switch {
	case err != nil || n < low || n > high:
		return 0, fmt.Errorf("want a number from %d to %d", low, high)
	case n == 0:
		return 0, errors.New("the first is 1, and the last is -1")
	}
	return n, nil
}

func parseOrdinals(text string, low, high int) (set ordinals, err error) {
	for item := range strings.SplitSeq(text, ",") {
		n, err := parseNumber(item, low, high)
		if err != nil {
			return "", err
		}
		set = set.with(n)
	}
	return set, nil
}

func parseWeekday(text string) (time.Weekday, error) {
	i := slices.Index(weekdayNames, text)
	if i < 0 {
		return 0, errors.New("want weekdays written MO, TU, WE, TH, FR, SA and SU")
	}
	return time.Weekday(i), nil
}

// everyOne is a weekday that BYDAY names without a number.
var everyOne = ordinals("").with(0)

func parseWeekdays(text string) (weekdays [7]ordinals, err error) {
	for item := range strings.SplitSeq(text, ",") {
		name := strings.TrimLeft(item, "+-0123456789")
		weekday, err := parseWeekday(name)
		if err != nil {
			return weekdays, err
		}
		nth := 0
		if number := strings.TrimSuffix(item, name); number != "" {
			if nth, err = parseNumber(number, -53, 53); err != nil {
				return weekdays, err
			}
		}
		weekdays[weekday] = weekdays[weekday].with(nth)
	}
	return weekdays, nil
}

func parseUntil(text string) (Until, error) {
	if t, err := time.Parse(dateLayout, text); err == nil {
		return Until{UntilDate, t}, nil
	}
	// The length rules out a fraction of a second, which Parse takes whatever the layout.
	if t, err := time.Parse(instantLayout, text); err == nil && len(text) == len(instantLayout) {
		return Until{UntilInstant, t}, nil
	}
	return Until{}, errors.New("want a date such as 20270106, or an instant in UTC such as 20270106T230000Z")
}
