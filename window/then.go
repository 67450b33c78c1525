package window

import "time"

// Then returns the schedule that is s before a time, and next from that time on.
// A span that is open on both sides of that time is one span. Its rule, windows,
// freezes and location are those of s.
//
// Each call makes a new schedule, so keep the result if runtimes are to share it.
func (s *Schedule) Then(at time.Time, next *Schedule) *Schedule {
	return s.then(instantUp(at), next)
}

func (s *Schedule) then(at micros, next *Schedule) *Schedule {
	if s.constant && next.constant {
		return s
	}
	joined := &Schedule{rule: s.rule, zone: s.zone}
	joined.timeline.allow = s.timeline.allow
	joined.timeline.deny = s.timeline.deny
	joined.timeline.changeover = &changeover{before: s, at: at, after: next}
	return joined
}

// changeover is what a schedule from [Schedule.Then] is made of.
type changeover struct {
	before *Schedule
	at     micros
	after  *Schedule
}

// inForce returns the schedule that decides about an instant.
func (c *changeover) inForce(t micros) *Schedule {
	if t < c.at {
		return c.before
	}
	return c.after
}

// openWithin returns the times in bounds at which the joined schedule is open.
func (c *changeover) openWithin(bounds interval) (open intervals) {
	if bounds.begin < c.at {
		open = c.before.timeline.openWithin(bounds.within(interval{-forever, c.at}))
	}
	if c.at < bounds.end {
		open = open.plus(c.after.timeline.openWithin(bounds.within(interval{c.at, forever})))
	}
	return open
}

// apply returns the joined schedule with both its parts changed in the same way.
func (c *changeover) apply(change func(*Schedule) *Schedule) *Schedule {
	return change(c.before).then(c.at, change(c.after))
}
