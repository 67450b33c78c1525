package window

import (
	"cmp"
	"errors"
	"fmt"
	"unique"

	"github.com/drydock/drydock/internal/rrule"
)

// yearsToOccur is how long after its start a rule may take to occur at all. The
// rarest date of the calendar, 29 February on some weekday, comes within 40 years.
const yearsToOccur = 100

func byRule(rule rrule.Rule) days {
	if rule == rrule.Every(1, rrule.Daily) {
		return daily
	}
	return days{kind: ruleDays, rule: unique.Make(rule), to: date(rrule.MaxDate)}
}

// ruleText writes a rule with "every" if that can say it.
func (d *days) ruleText() string {
	switch rule := d.rule.Value(); {
	case rule == rrule.Every(1, rrule.Weekly):
		return "every week"
	case rule == rrule.Every(rule.Interval, rrule.Weekly) && rule.Interval <= maxEvery:
		return fmt.Sprintf("every %d weeks", rule.Interval)
	case rule == rrule.Every(rule.Interval, rrule.Daily) && rule.Interval <= maxEvery:
		return fmt.Sprintf("every %d days", rule.Interval)
	default:
		return "rrule " + rule.String()
	}
}

func (d *days) ruleRuns(first, last date, yield func(first, last date)) {
	if first > last {
		return
	}
	rule := d.rule.Value()
	for on := range rule.Dates(rrule.Date(d.start), rrule.Date(first), rrule.Date(last)) {
		yield(date(on), date(on))
	}
}

// settle works out where a rule ends, once its start is known, and refuses days
// that never occur.
func (d *days) settle() error {
	if d.kind == ruleDays {
		if err := d.setLastDate(); err != nil {
			return err
		}
	}
	if d.inFirstFormat() {
		return nil // Their parsers have checked them.
	}
	if _, ok := d.firstYear(); ok {
		return nil
	}
	if d.ends() || !d.hasStart {
		return errors.New("the window never occurs: no date fits all that it asks")
	}
	return fmt.Errorf("the window never occurs: no date fits it in the %d years from %s", yearsToOccur, d.start)
}

func (d *days) setLastDate() error {
	rule := d.rule.Value()
	if why := rule.NeedsStart(); why != "" && !d.hasStart {
		return fmt.Errorf(`want "from" and the date on which it starts, as in "from 2027-01-10", since %s`, why)
	}
	until := instant(rule.Until.Time).date()
	switch rule.Until.Kind {
	case rrule.UntilDate:
		d.to = until
	case rrule.UntilInstant:
		d.to = until + 1 // at the latest; applyUntil knows the time and the zone
	default:
		d.to = date(rule.LastCounted(rrule.Date(d.start)))
	}
	return nil
}

// applyUntil turns an UNTIL that is an instant into the rule's last date, and
// reports whether the window still occurs.
func (d *definition) applyUntil() bool {
	limit, ok := d.days.untilInstant()
	if !ok {
		return true
	}
	var clock wallClock
	clock.set(cmp.Or(d.zone, utc), interval{limit - week, limit + week})
	d.days.to = limit.date() + 1
	for clock.first(d.days.to.midnight()+d.times.begin) > limit {
		d.days.to--
	}
	_, occurs := d.days.firstYear()
	return occurs
}

func (d *days) untilInstant() (micros, bool) {
	if d.kind != ruleDays {
		return 0, false
	}
	until := d.rule.Value().Until
	return instant(until.Time), until.Kind == rrule.UntilInstant
}

// origin is where to look for a first date. Days without a start come round
// again, so any time before their end will do.
func (d *days) origin() date {
	switch {
	case d.kind == datedDays:
		return d.from
	case d.hasStart:
		return d.start
	case d.ends():
		return min(dateOf(leapYear, 1, 1), d.to-41*366)
	}
	return dateOf(leapYear, 1, 1)
}

func (d *days) firstYear() (date, bool) { return d.firstYearFrom(d.origin()) }

// firstYearFrom goes on by 366 days at a time, and returns the start of the first
// such stretch that has a date.
func (d *days) firstYearFrom(from date) (date, bool) {
	if d.kind == datedDays {
		from = max(from, d.from)
	}
	if d.hasStart {
		from = max(from, d.start)
	}
	for range yearsToOccur {
		if d.count(from, from+365) > 0 {
			return from, true
		}
		from += 366
	}
	return 0, false
}

// idleException returns a date of "except" on which the window would not begin anyway.
func (d *days) idleException() (date, bool) {
	all := *d
	all.except = ""
	for i := range d.except.len() {
		if on := d.except.at(i); all.count(on, on) == 0 {
			return on, true
		}
	}
	return 0, false
}
