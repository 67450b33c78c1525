package orchestration

import "time"

// now is the clock's time, in UTC and so without a monotonic reading: it
// compares the same before and after it is stored.
func (m *Manager) now() time.Time {
	if m.config.Clock == nil {
		return time.Now().UTC()
	}
	return m.config.Clock.Now().UTC()
}

func latest(first time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if t.After(first) {
			first = t
		}
	}
	return first
}

// soonest passes over zero times, and returns zero if there are no others.
func soonest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
