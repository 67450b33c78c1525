package window

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
)

// awsCron reads what follows the "(" of "cron(0 3 ? * 3#2 *)". The window keeps
// the five fields that mean the same, so its text is that of any cron line.
func (s *scanner) awsCron(d *definition) {
	line, _, closed := strings.Cut(s.rest, ")")
	if !closed {
		s.failf(`want ")" after the fields, as in "cron(0 3 ? * TUE#2 *) for 3h"`)
		return
	}
	s.take(len(line) + len(")"))
	fields, err := fromAWS(strings.Fields(spacedSeparator.ReplaceAllString(strings.ToUpper(line), "$1")))
	if err == nil {
		d.cron.fields = strings.Join(fields, " ")
		err = d.setCronFields(fields)
	}
	s.fail(err)
}

// fromAWS turns AWS's six fields into cron's five.
func fromAWS(fields []string) ([]string, error) {
	const minute, hour, dayOfMonth, month, weekday, year = 0, 1, 2, 3, 4, 5
	switch {
	case len(fields) != 6:
		return nil, fmt.Errorf("AWS's cron(…) has 6 fields (minute, hour, day, month, weekday, year) and no seconds, but this has %d", len(fields))
	case (fields[dayOfMonth] == "?") == (fields[weekday] == "?") || strings.Contains(fields[minute]+fields[hour]+fields[month]+fields[year], "?"):
		return nil, errors.New(`AWS's cron(…) has "?" for either the day (field 3) or the weekday (field 5), and nowhere else`)
	case fields[year] != "*":
		return nil, fmt.Errorf(`cron's year must be *, not %s: for a window that ends, write an rrule with UNTIL`, document.Quote(fields[year]))
	}
	weekdays, err := awsWeekdays(fields[weekday])
	if err != nil {
		return nil, err
	}
	line := strings.Join([]string{fields[minute], fields[hour], fields[dayOfMonth], fields[month], weekdays}, " ")
	return strings.Fields(strings.ReplaceAll(line, "?", "*")), nil
}

// awsNumber finds each number, with the sign before it if it is a step or an ordinal.
var awsNumber = regexp.MustCompile(`[/#]?\d+`)

// awsWeekdays writes weekdays by name, since AWS counts them from Sunday as 1.
func awsWeekdays(field string) (named string, err error) {
	if field == "L" {
		return "SAT", nil // the last day of the week
	}
	named = awsNumber.ReplaceAllStringFunc(field, func(number string) string {
		if !isDigit(number[0]) {
			return number
		}
		n, _ := strconv.Atoi(number)
		if n < 1 || n > 7 {
			err = fmt.Errorf("AWS's weekdays go from 1 for Sunday to 7, so %s is none", document.Quote(number))
			return number
		}
		return strings.ToUpper(shortName(time.Weekday(n - 1)))
	})
	return named, err
}
