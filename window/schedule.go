package window

import (
	"iter"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// sight is how far a span's bounds are followed before they count as absent.
	sight = 366 * day
	// horizon is how far ahead a search looks: ten years, with their leap days.
	horizon = 3653 * day
)

// Schedule is a set of allowed windows minus a set of freezes. Windows that
// overlap or touch are one span, and freezes always win. Its answers are pure
// functions of the time given, and it is safe for concurrent use.
type Schedule struct {
	timeline timeline
	rule     string
	zone     *zone // in which to show times
	constant bool  // always open

	withoutWindows, withoutFreezes atomic.Pointer[Schedule]
}

var alwaysOpen = newUnion([]Window{always}, utc, false)

// NewSchedule returns the schedule that is open in any of allow and none of deny.
// With no allowed window it is never open. A window with no zone is in UTC.
func NewSchedule(allow, deny []Window) *Schedule {
	return newSchedule("", nil, newUnion(allow, utc, false), newUnion(deny, utc, true))
}

// newSchedule shows times in the first zone of: its windows, home, its freezes.
func newSchedule(rule string, home *zone, allow *union, deny ...*union) *Schedule {
	s := &Schedule{rule: rule, zone: allow.firstZone(home)}
	s.timeline.allow = allow
	for _, freezes := range deny {
		if len(freezes.windows) > 0 {
			s.timeline.deny = append(s.timeline.deny, freezes)
		}
		if s.zone == nil {
			s.zone = freezes.firstZone(nil)
		}
	}
	s.constant = len(s.timeline.deny) == 0 && slices.Contains(allow.windows, always)
	return s
}

func (u *union) firstZone(otherwise *zone) *zone {
	for _, w := range u.windows {
		if z := w.definition().zone; z != nil {
			return z
		}
	}
	return otherwise
}

// Next returns the span that is open at the given time, or else the next one,
// that has at least need left. It reports false if none begins within ten years.
//
// An open span has its true begin, unless that is more than 366 days past. The
// end is absent if it is more than 366 days after both the begin and at.
//
// Next allocates only when it first looks at a stretch of some weeks.
func (s *Schedule) Next(at time.Time, need time.Duration) (Span, bool) {
	if s.constant {
		return Span{}, true
	}
	now, size := instant(at), length(min(need, horizon.duration()))
	for t := now; ; {
		i, ok := s.timeline.candidate(t, now+horizon, size)
		if !ok {
			return Span{}, false
		}
		start, enough := i.begin, i.begin+size
		if start <= now {
			start, enough = now, now+length(min(max(need, 0), horizon.duration())+time.Duration(at.Nanosecond()%1000))
		}
		if i.end = s.timeline.trueEnd(i.end, start+max(sight, size), size); i.end >= enough {
			return s.span(i, instantUp(at)-sight, start+sight, size), true
		}
		t = i.end
	}
}

// span completes a piece whose end is known. Bounds past the limits are absent.
func (s *Schedule) span(i interval, earliest, latest, need micros) (span Span) {
	if begin := s.timeline.trueBegin(i.begin, earliest, need); begin >= earliest {
		span.Begin = begin.time()
	}
	if i.end <= latest {
		span.End = i.end.time()
	}
	return span
}

// Open reports whether a window holds at the given time, and no freeze.
func (s *Schedule) Open(at time.Time) bool {
	if s.constant {
		return true
	}
	t := instant(at)
	rest := s.timeline.block(t, 0).open.after(t)
	return len(rest) > 0 && rest[0].begin <= t
}

// Between yields, in order, the spans that are open at some time from from up to
// but not including to. They are whole, as [Schedule.Next] would give them, so
// the first may begin before from and the last end after to. An end is never
// absent unless it is after to.
func (s *Schedule) Between(from, to time.Time) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		if !from.Before(to) {
			return
		}
		if s.constant {
			yield(Span{})
			return
		}
		for t, end := instant(from), instantUp(to); t < end; {
			i, ok := s.timeline.candidate(t, end-1, 0)
			if !ok {
				return
			}
			latest := max(max(i.begin, t)+sight, end)
			i.end = s.timeline.trueEnd(i.end, latest, 0)
			if !yield(s.span(i, instantUp(from)-sight, latest, 0)) {
				return
			}
			t = i.end
		}
	}
}

// Rule says where the windows came from: the name of a policy's rule, else its
// place such as "rules[2]", or "default", or "own window". It is empty if none
// applied, so that the schedule has no window or, for want of any, is always open.
func (s *Schedule) Rule() string { return s.rule }

// Windows returns the allowed windows, each with its zone. It is empty if a
// runtime was given no window.
func (s *Schedule) Windows() []Window { return slices.Clone(s.timeline.allow.windows) }

// Freezes returns the freezes, each with its zone.
func (s *Schedule) Freezes() (freezes []Window) {
	for _, u := range s.timeline.deny {
		freezes = append(freezes, u.windows...)
	}
	return freezes
}

// Location is the zone in which to show the schedule's times to a person: that of
// its first window that has one, else the policy's, else a freeze's, else UTC.
func (s *Schedule) Location() *time.Location {
	if s.zone == nil {
		return time.UTC
	}
	return s.zone.location
}

// FreezeAt returns the first of the freezes that holds at the given time.
func (s *Schedule) FreezeAt(at time.Time) (Window, bool) {
	t := instant(at)
	if c := s.timeline.changeover; c != nil {
		return c.inForce(t).FreezeAt(at)
	}
	holds := func(u *union) bool { return len(u.within(interval{t, t + 1})) > 0 }
	for _, u := range s.timeline.deny {
		if !holds(u) {
			continue
		}
		for _, w := range u.windows {
			if len(u.windows) == 1 || holds(newUnion([]Window{w}, utc, true)) {
				return w, true
			}
		}
	}
	return Window{}, false
}

// IgnoreWindows returns the schedule that is always open but for the same
// freezes. It returns the same pointer on every call.
func (s *Schedule) IgnoreWindows() *Schedule {
	return derived(&s.withoutWindows, func() *Schedule {
		switch {
		case s.timeline.changeover != nil:
			return s.timeline.changeover.apply((*Schedule).IgnoreWindows)
		case s.timeline.allow == alwaysOpen:
			return s
		}
		return newSchedule(s.rule, s.zone, alwaysOpen, s.timeline.deny...)
	})
}

// IgnoreFreezes returns the schedule with the same windows and no freezes. It
// returns the same pointer on every call.
func (s *Schedule) IgnoreFreezes() *Schedule {
	return derived(&s.withoutFreezes, func() *Schedule {
		switch {
		case s.timeline.changeover != nil:
			return s.timeline.changeover.apply((*Schedule).IgnoreFreezes)
		case len(s.timeline.deny) == 0:
			return s
		}
		return newSchedule(s.rule, s.zone, s.timeline.allow)
	})
}

// derived returns the schedule in a slot, and fills that at its first use.
func derived(slot *atomic.Pointer[Schedule], derive func() *Schedule) *Schedule {
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, derive())
	}
	return slot.Load()
}
