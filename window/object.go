package window

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

// readWindow reads one window, in either form.
func readWindow(v document.Value) Window {
	switch v.Kind() {
	case document.Scalar:
		return document.As(v, Parse)
	case document.Map:
		faults := v.Faults()
		if d := readObject(v); v.Faults() == faults {
			return d.window()
		}
	default:
		v.Failf(`want a window, such as "Sat 22:00-04:00", not %s`, v.Kind())
	}
	return Window{}
}

// given reports whether a value is there and not empty. Programs that write
// policies from structs write empty values for what they leave out.
func given(v document.Value) bool {
	switch v.Kind() {
	case document.Scalar:
		return strings.TrimSpace(v.Text()) != ""
	case document.List:
		return v.Len() > 0
	}
	return v.Present()
}

// either returns the value of a key that has two names.
func either(o document.Object, name, other string) document.Value {
	v, alias := o.Get(name), o.Get(other)
	if !alias.Written() {
		return v
	}
	if v.Written() {
		alias.Failf("%q is another name for %q: keep one", other, name)
	}
	return alias
}

func readZone(v document.Value) *zone {
	if !given(v) {
		return nil
	}
	return document.As(v, func(text string) (*zone, error) { return parseZone(tidy(text)) })
}

// scan reads a whole scalar with a part of the text form's parser.
func scan[T any](v document.Value, read func(*scanner) T) T {
	return document.As(v, func(text string) (T, error) {
		s := newScanner(text)
		result := read(s)
		return result, s.finish()
	})
}

// object is a window's object form.
type object struct {
	document.Value
	days, begin, end, duration, cron document.Value
}

func readObject(v document.Value) (d definition) {
	faults := v.Faults()
	keys := v.Object("days", "begin", "end", "duration", "zone", "cron", "timeBegin", "timeEnd")
	o := object{v, keys.Get("days"), either(keys, "begin", "timeBegin"), either(keys, "end", "timeEnd"), keys.Get("duration"), keys.Get("cron")}
	// After a misspelt key, what seems to be missing is not worth saying.
	if err := o.checkKeys(); err != nil {
		if v.Faults() == faults {
			v.Failf("%v", err)
		}
		return d
	}
	switch {
	case given(o.cron):
		d = scan(o.cron, (*scanner).cronLine)
		d.times.end = document.As(o.duration, parseLength)
	case o.hasInstant():
		d = o.instants()
	default:
		d = o.daysWindow()
	}
	if z := readZone(keys.Get("zone")); d.recurs() {
		if err := d.setZone(z); err != nil {
			keys.Get("zone").Failf("%v", err)
		}
	}
	return d
}

func (o object) checkKeys() error {
	days, begin, end, duration, cron := given(o.days), given(o.begin), given(o.end), given(o.duration), given(o.cron)
	switch {
	case cron && (days || begin || end):
		return errors.New(`"cron" goes with "duration" and "zone" only`)
	case cron && !duration:
		return errors.New(`"cron" needs a "duration"`)
	case cron:
	case end && duration:
		return errors.New(`a window has an "end" or a "duration", not both`)
	case begin && !end && !duration:
		return errors.New(`the window has a "begin", but no "end" or "duration"`)
	case !begin && (end || duration):
		return errors.New(`the window has no "begin"`)
	case !begin && !days:
		return errEmpty
	case days && o.hasInstant():
		return errors.New(`a window between two instants cannot have "days"`)
	}
	return nil
}

func (o object) hasInstant() bool {
	return o.begin.Kind() == document.Scalar && newScanner(o.begin.Text()).atInstant()
}

func (o object) instants() definition {
	read := func(text string) (micros, error) { return parseInstant(tidy(text)) }
	faults := o.Faults()
	begin := document.As(o.begin, read)
	var end micros
	if given(o.end) {
		end = document.As(o.end, read)
	} else {
		end = begin + document.As(o.duration, parseLength)
	}
	d, err := between(begin, end)
	if err != nil && o.Faults() == faults {
		o.Failf("%v", err)
	}
	return d
}

func (o object) daysWindow() definition {
	d := definition{form: daysForm, days: daily, times: wholeDay}
	if given(o.days) {
		d.days = readDays(o.days)
	}
	if given(o.end) {
		d.fromTo(readBegin(o.begin), document.As(o.end, parseClockTime))
	} else if given(o.duration) {
		begin := readBegin(o.begin)
		d.times, d.elapsed, d.zone = interval{begin.at, begin.at + document.As(o.duration, parseLength)}, true, begin.zone
	}
	return d
}

// readDays reads days as the text form has them, or a list of weekdays.
func readDays(v document.Value) days {
	var weekdays uint8
	for item := range v.OneOrList() {
		faults := item.Faults()
		d := scan(item, (*scanner).days)
		switch {
		case !item.Present():
			item.Failf("want a day, not nothing")
		case v.Len() <= 1:
			return d
		case item.Faults() == faults && d != weekly(d.weekdays):
			item.Failf("only weekdays can be listed: give %s a window of its own", document.Quote(item.Text()))
		}
		weekdays |= d.weekdays
	}
	return weekly(weekdays)
}

func readBegin(v document.Value) clockTime {
	return document.As(v, func(text string) (clockTime, error) {
		c, err := parseClockTime(text)
		return c, errors.Join(err, checkBegin(c.at))
	})
}

var clockOffsetSyntax = regexp.MustCompile(`^(?i:z|utc|gmt|[+-]\d\d(:?\d\d)?)$`)

// parseClockTime reads "22:00", "22:00:00Z", "21:00+01:00" or "220000+0100".
func parseClockTime(text string) (clockTime, error) {
	s := newScanner(text)
	var c clockTime
	ok := true
	if s.looksLike("999999") {
		digits := s.take(6)
		c.at, ok = timeOfDay(digits[:2], digits[2:4], digits[4:])
	} else {
		c.at = s.clock().at
	}
	if clockOffsetSyntax.MatchString(s.rest) {
		c.zone = s.zone()
	}
	if s.finish() != nil || !ok {
		return clockTime{}, fmt.Errorf("%s is not a time such as 22:00, 22:00:00Z, 22:00+01:00 or 220000+0100", document.Quote(text))
	}
	return c, nil
}
