package window

import (
	"cmp"
	"slices"
)

// union is a list of windows, arranged for working out when any of them holds.
type union struct {
	windows []Window // with zones, and without repeats
	freeze  bool
	fixed   intervals // those that are given as instants
	series  []*series // the others, by zone
}

// recurrence is what windows must share to be one series.
type recurrence struct {
	days          days
	zone, endZone *zone
	elapsed       bool
	only          interval // the times, if there is an endZone: those do not merge
}

// series is the windows that recur on the same days. Thousands of daily freezes
// thus cost what their union does, and so do a cron line's many starts.
type series struct {
	recurrence
	slots  []interval // from midnight, in order, one for each begin
	merged intervals  // the same, for days on which the clocks do not change
}

func newUnion(windows []Window, z *zone, freeze bool) *union {
	u := &union{windows: resolve(windows, z), freeze: freeze}
	byRecurrence := map[recurrence]*series{}
	var fixed []interval
	for _, w := range u.windows {
		d := w.definition()
		if !d.recurs() {
			fixed = append(fixed, d.times)
			continue
		}
		r := recurrence{days: d.days, zone: d.zone, endZone: d.endZone, elapsed: d.elapsed}
		if d.endZone != nil {
			r.only = d.times
		}
		s := byRecurrence[r]
		if s == nil {
			s = &series{recurrence: r}
			byRecurrence[r], u.series = s, append(u.series, s)
		}
		s.slots = d.appendSlots(s.slots)
	}
	u.fixed = join(fixed)
	for _, s := range u.series {
		s.merged = join(s.slots)
		s.slots = slices.CompactFunc(s.slots, func(a, b interval) bool { return a.begin == b.begin })
	}
	slices.SortStableFunc(u.series, func(a, b *series) int { return cmp.Compare(a.zone.name, b.zone.name) })
	return u
}

// resolve returns the windows with z for a missing zone, and without repeats.
func resolve(windows []Window, z *zone) (resolved []Window) {
	seen := map[Window]bool{}
	for _, w := range windows {
		if w = w.in(z); !seen[w] {
			seen[w], resolved = true, append(resolved, w)
		}
	}
	return resolved
}

func (d *definition) appendSlots(slots []interval) []interval {
	if d.form != cronForm {
		return append(slots, d.times)
	}
	slots = slices.Grow(slots, d.cron.count())
	for h := range micros(24) {
		for m := micros(0); m < 60 && d.cron.hours&(1<<h) != 0; m++ {
			if begin := h*hour + m*minute; d.cron.minutes&(1<<m) != 0 {
				slots = append(slots, interval{begin, begin + d.times.end})
			}
		}
	}
	return slots
}

// within returns the times in bounds at which any of the windows holds.
func (u *union) within(bounds interval) intervals {
	e := expansion{bounds: bounds, freeze: u.freeze}
	return intervals(nil).addShifted(u.fixed, 0, bounds).plus(e.all(u.series))
}

// expansion turns series into the instants that they cover within bounds.
type expansion struct {
	bounds          interval
	freeze          bool
	clock, endClock wallClock
}

// all merges by halves, so that overlaps fall away early.
func (e *expansion) all(list []*series) intervals {
	switch n := len(list); n {
	case 0:
		return nil
	case 1:
		return e.one(list[0])
	default:
		return e.all(list[:n/2]).plus(e.all(list[n/2:]))
	}
}

func (e *expansion) one(s *series) (list intervals) {
	first, last := s.firstRelevant(e.bounds.begin), e.bounds.end.date()+1
	readings := interval{min(first.midnight(), e.bounds.begin-2*week), last.midnight() + 2*week}
	if !s.elapsed {
		// A wall-clock end is looked up too.
		readings.end = max(readings.end, last.midnight()+s.reach())
	}
	s.days.runs(first, last, func(from, to date) {
		if e.clock.set(s.zone, readings); s.endZone != nil {
			e.endClock.set(s.endZone, interval{readings.begin - week, readings.end})
		}
		if s.wholeDays() {
			list = list.add(interval{e.clock.first(from.midnight()), e.clock.end((to + 1).midnight(), e.freeze)}.within(e.bounds))
			return
		}
		if list == nil {
			list = make(intervals, 0, len(s.merged)*s.days.count(first, last))
		}
		for d := from; d <= to; d++ {
			list = e.appendDay(list, s, d)
		}
	})
	return list
}

func (s *series) wholeDays() bool {
	return len(s.slots) == 1 && s.slots[0] == wholeDay && !s.elapsed && s.endZone == nil
}

// reach is how long after its day's midnight an occurrence may end.
func (s *series) reach() micros {
	if s.endZone != nil {
		return 3 * day
	}
	return s.merged[len(s.merged)-1].end
}

// firstRelevant is the first date whose occurrences matter from t on. However
// long they last, the latest to have begun outlasts those before it. Two are
// kept, in case the zone skipped one.
func (s *series) firstRelevant(t micros) date {
	earliest, begun := (t-s.reach()).date()-1, t.date()-2
	for back := date(8); begun-back > earliest; back *= 2 {
		if s.days.count(begun-back, begun) >= 2 {
			return begun - back
		}
	}
	return earliest
}

func (e *expansion) appendDay(list intervals, s *series, d date) intervals {
	midnight := d.midnight()
	readings := interval{midnight, midnight + day}
	if !s.elapsed {
		readings.end = midnight + s.reach()
	}
	if offset, ok := e.clock.steady(readings); ok && s.endZone == nil {
		return list.addShifted(s.merged, midnight-offset, e.bounds)
	}
	if e.clock.skips(d) {
		return list
	}
	for _, slot := range s.slots {
		i := interval{begin: e.clock.first(midnight + slot.begin)}
		switch {
		case s.elapsed:
			i.end = i.begin + slot.end - slot.begin
		case s.endZone != nil:
			i.end = e.endClock.endAfter(i.begin, slot.end, e.freeze)
		default:
			i.end = e.clock.end(midnight+slot.end, e.freeze)
		}
		list = list.add(i.within(e.bounds))
	}
	return list
}
