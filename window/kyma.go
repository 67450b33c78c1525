package window

import (
	"cmp"

	"github.com/drydock/drydock/internal/document"
)

// partial is the days, timeBegin and timeEnd that the Kyma broker puts directly
// in a rule or default. What is missing comes from a runtime's own window.
type partial struct {
	days       *days
	begin, end *clockTime
}

var partialKeys = []string{"days", "timeBegin", "timeEnd"}

func readPartial(o document.Object) (p partial) {
	if v := o.Get("days"); given(v) {
		p.days = new(readDays(v))
	}
	if v := o.Get("timeBegin"); given(v) {
		p.begin = new(readBegin(v))
	}
	if v := o.Get("timeEnd"); given(v) {
		p.end = new(document.As(v, parseClockTime))
	}
	return p
}

func (p partial) empty() bool    { return p == partial{} }
func (p partial) complete() bool { return p.days != nil && p.begin != nil && p.end != nil }

// windows fills in what is missing from each of a runtime's own windows. One that
// cannot lend what is needed gives nothing.
func (p partial) windows(own []Window, home *zone) (windows []Window) {
	if p.empty() {
		return own
	}
	if len(own) == 0 {
		if (p.begin == nil) != (p.end == nil) {
			return nil
		}
		own = []Window{always}
	}
	for _, w := range own {
		if d, ok := p.borrow(w.in(home).definition(), home); ok {
			windows = append(windows, d.window())
		}
	}
	return windows
}

func (p partial) borrow(own definition, home *zone) (definition, bool) {
	if own.form == alwaysForm {
		own = definition{form: daysForm, days: daily, times: wholeDay, zone: home}
	}
	// A window across days has neither days nor hours that mean anything alone.
	long := own.times.end-own.times.begin > day
	if own.form != daysForm || long && !own.elapsed {
		return definition{}, false
	}
	d := definition{form: daysForm, days: *cmp.Or(p.days, &own.days)}
	switch {
	case p.begin == nil && p.end == nil:
		own.days = d.days
		return own, true
	case p.begin == nil:
		d.fromTo(clockTime{own.times.begin, own.zone}, clockTime{p.end.at, cmp.Or(p.end.zone, home)})
	case p.end != nil:
		d.fromTo(*p.begin, *p.end)
	case long:
		return definition{}, false
	default:
		end := clockTime{own.times.end / second * second % day, cmp.Or(own.endZone, own.zone)}
		d.fromTo(clockTime{p.begin.at, cmp.Or(p.begin.zone, home)}, end)
	}
	return d, true
}

type partialJSON struct {
	Days      string `json:"days,omitempty"`
	TimeBegin string `json:"timeBegin,omitempty"`
	TimeEnd   string `json:"timeEnd,omitempty"`
}

func (p partial) json() (j partialJSON) {
	if p.days != nil {
		j.Days = p.days.text()
	}
	j.TimeBegin, j.TimeEnd = p.begin.text(), p.end.text()
	return j
}

func (c *clockTime) text() string {
	switch {
	case c == nil:
		return ""
	case c.zone == nil:
		return clockText(c.at)
	case c.zone == utc:
		return clockText(c.at) + "Z"
	}
	return clockText(c.at) + c.zone.name
}
