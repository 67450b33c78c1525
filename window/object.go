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
		return readObject(v)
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
	days, rrule, from, except  document.Value
	begin, end, duration, cron document.Value
}

// readObject reads a window that is written as an object: ours, or GKE's.
func readObject(v document.Value) Window {
	faults := v.Faults()
	var d definition
	switch {
	case v.Has("calendar"):
		v.Failf("only a policy that is read from a file can name a calendar")
	case v.Has("recurrence"):
		d = readGKE(v)
	default:
		d = readOwnObject(v)
	}
	if v.Faults() > faults {
		return Window{}
	}
	w, err := d.checked()
	if err != nil {
		v.Failf("%v", err)
	}
	return w
}

func readOwnObject(v document.Value) (d definition) {
	faults := v.Faults()
	keys := v.Object("days", "begin", "end", "duration", "zone", "cron", "rrule", "from", "except", "timeBegin", "timeEnd")
	o := object{
		Value: v,
		days:  keys.Get("days"), rrule: keys.Get("rrule"), from: keys.Get("from"), except: keys.Get("except"),
		begin: either(keys, "begin", "timeBegin"), end: either(keys, "end", "timeEnd"),
		duration: keys.Get("duration"), cron: keys.Get("cron"),
	}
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
	case o.hasLocalInstant():
		d = o.localInstants()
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
	days, limited := given(o.days) || given(o.rrule), given(o.from) || given(o.except)
	begin, end, duration, cron := given(o.begin), given(o.end), given(o.duration), given(o.cron)
	switch {
	case given(o.days) && given(o.rrule):
		return errors.New(`a window has "days" or an "rrule", not both`)
	case limited && !days:
		return errors.New(`"from" and "except" go with "rrule" or "days"`)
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
	case days && (o.hasInstant() || o.hasLocalInstant()):
		return errors.New(`a window between two instants cannot have "days"`)
	}
	return nil
}

func (o object) hasInstant() bool {
	return o.begin.Kind() == document.Scalar && newScanner(o.begin.Text()).atInstant()
}

func (o object) instants() definition {
	faults := o.Faults()
	begin := readInstant(o.begin)
	var end micros
	if given(o.end) {
		end = readInstant(o.end)
	} else {
		end = begin + document.As(o.duration, parseLength)
	}
	d, err := between(begin, end)
	if err != nil && o.Faults() == faults {
		o.Failf("%v", err)
	}
	return d
}

func (o object) hasLocalInstant() bool {
	return o.begin.Kind() == document.Scalar && newScanner(o.begin.Text()).looksLike("9999-99-99 ")
}

func (o object) localInstants() definition {
	faults := o.Faults()
	begin := scan(o.begin, (*scanner).localInstant)
	var end micros
	if given(o.end) {
		end = scan(o.end, (*scanner).localInstant)
	} else {
		end = begin + document.As(o.duration, parseLength)
	}
	d, err := betweenReadings(begin, end)
	if err != nil && o.Faults() == faults {
		o.Failf("%v", err)
	}
	d.elapsed = !given(o.end)
	return d
}

// limitedDays reads "days" or "rrule", with "from" and "except".
func (o object) limitedDays() days {
	faults := o.Faults()
	d := daily
	if given(o.days) {
		d = readDays(o.days)
	} else if given(o.rrule) {
		d = scan(o.rrule, (*scanner).bareRule)
	}
	if d != d.unlimited() && (given(o.from) || given(o.except)) {
		o.Failf(`write "from" and "except" in "days" or as keys, not both`)
	}
	if given(o.from) {
		d.start, d.hasStart = scan(o.from, (*scanner).date), true
	}
	if given(o.except) {
		d.except = readDateSet(o.except)
	}
	if o.Faults() == faults {
		if err := d.settle(); err != nil {
			o.Failf("%v", err)
		}
	}
	return d
}

// readDateSet reads dates that are joined by commas, or listed, or both.
func readDateSet(v document.Value) dateSet {
	var dates []date
	for item := range v.OneOrList() {
		if !item.Present() {
			item.Failf("want a date, not nothing")
		}
		dates = append(dates, scan(item, (*scanner).dateList)...)
	}
	if len(dates) > maxExceptions {
		v.Failf("%d dates do not fit in the limit of %d bytes for a window's text", len(dates), maxText)
		return ""
	}
	return newDateSet(dates)
}

func (o object) daysWindow() definition {
	d := definition{form: daysForm, days: o.limitedDays(), times: wholeDay}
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
