package window

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

// Calendars returns the events of the calendar that a policy names. Each window
// must have its zone: events that name none are in the one given. Every line of
// an error becomes a [Problem]. Package config has this for iCalendar files.
type Calendars func(name, zone string) ([]Window, error)

// calendar is what lint needs to know of one that a policy named.
type calendar struct {
	name, place string
	events      []Window
}

// calendar reads {calendar: NAME, zone: ZONE}.
func (r *policyReader) calendar(v document.Value) []placed {
	faults := v.Faults()
	o := v.Object("calendar", "zone")
	name := strings.TrimSpace(o.Get("calendar").Text())
	z := readZone(o.Get("zone"))
	if z == nil {
		z = r.policy.home()
	}
	if name == "" && v.Faults() == faults {
		v.Failf("want the calendar's name, as in {calendar: holidays.ics}")
	}
	if v.Faults() > faults || r.size > document.MaxSize {
		return nil
	}
	events, err := r.calendars(name, z.name)
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			v.Failf("%s", line)
		}
		return nil
	}
	r.policy.calendars = append(r.policy.calendars, calendar{name: name, place: v.Place(), events: events})
	list := make([]placed, len(events))
	for i, w := range events {
		list[i] = placed{Window: w, place: v.Place(), event: true}
		r.countEvent(w)
	}
	if r.size > document.MaxSize {
		v.Failf("the policy, with its calendars' events written out, is larger than the limit of %d MiB", document.MaxSize>>20)
	}
	return list
}

// countEvent counts an event as its text will count when the stored policy is read.
func (r *policyReader) countEvent(w Window) {
	text := w.String()
	r.size += len(text) + len(`"",`)
	if _, seen := r.texts[text]; seen {
		r.windows++
		return
	}
	r.texts[text] = w
	r.windows += w.parseCost()
}

// runsOut warns of a calendar that someone should soon bring up to date.
func (l *linter) runsOut(c calendar) {
	const days = 90
	then := instant(l.at) + days*day
	lasts := func(w Window) bool {
		d := w.in(l.home()).definition()
		return !d.over(then)
	}
	if !slices.ContainsFunc(c.events, lasts) {
		l.warnf(c.place, "the calendar %s is running out: it has no event after the next %d days", document.Quote(c.name), days)
	}
}
