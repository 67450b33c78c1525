package window

import "github.com/drydock/drydock/internal/document"

// readGKE reads Google Kubernetes Engine's {recurrence, window: {startTime, endTime}}.
// The two instants give the rule's start, its time of day and its length. Its
// days are in UTC, whatever their offset.
func readGKE(v document.Value) definition {
	faults := v.Faults()
	o := v.Object("recurrence", "window")
	first := o.Get("window").Object("startTime", "endTime")
	for _, needed := range []document.Value{o.Get("recurrence"), first.Get("startTime"), first.Get("endTime")} {
		if !given(needed) && v.Faults() == faults {
			needed.Failf("is missing: GKE's form is {recurrence, window: {startTime, endTime}}")
		}
	}
	d := definition{form: daysForm, days: scan(o.Get("recurrence"), (*scanner).bareRule), elapsed: true, zone: utc}
	begin, end := readInstant(first.Get("startTime")), readInstant(first.Get("endTime"))
	if v.Faults() > faults {
		return d
	}
	// A time of day has no fraction of a second.
	begin += wrap(-begin, second) % second
	d.days.start, d.days.hasStart = begin.date(), true
	d.times = interval{begin - d.days.start.midnight(), end - d.days.start.midnight()}
	_, err := between(begin, end)
	if err == nil {
		err = d.days.settle()
	}
	if err != nil {
		v.Failf("%v", err)
	} else if end-begin > maxLength {
		v.Failf("the window is longer than the limit of 36500d")
	}
	return d
}

func readInstant(v document.Value) micros {
	return document.As(v, func(text string) (micros, error) { return parseInstant(tidy(text)) })
}
