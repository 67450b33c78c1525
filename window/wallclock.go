package window

import "time"

// wallClock is the one place where a zone's wall-clock readings become instants.
// It lists the zone's offsets over some weeks, because time.Date settles skipped
// and repeated times differently from zone to zone.
type wallClock struct {
	zone    *zone
	covers  interval // the readings that it can answer for
	periods []period
}

// period is a stretch of instants with one offset from UTC.
type period struct {
	interval
	offset micros
}

// maxShift is more than any offset, and than any change of offset.
const maxShift = 25 * hour

// set makes the clock answer for the given readings in z, if it does not yet.
func (c *wallClock) set(z *zone, readings interval) {
	if c.zone == z && c.covers.begin <= readings.begin && readings.end <= c.covers.end {
		return
	}
	c.zone, c.covers, c.periods = z, readings, c.periods[:0]
	for t := readings.begin - 2*maxShift; t < readings.end+2*maxShift; {
		local := t.time().In(z.location)
		_, seconds := local.Zone()
		next := period{interval{t, forever}, micros(seconds) * second}
		if _, end := local.ZoneBounds(); !end.IsZero() {
			// On the last day of a leap year, past the zone's last listed
			// change, ZoneBounds gives an end that is not after t.
			if next.end = instant(end); next.end <= t {
				next.end = (t.date() + 1).midnight()
			}
		}
		if n := len(c.periods) - 1; n >= 0 && c.periods[n].offset == next.offset {
			c.periods[n].end = next.end
		} else {
			c.periods = append(c.periods, next)
		}
		t = next.end
	}
}

// first is when the clock first shows the reading or, if it skips it, the first
// instant after the gap.
func (c *wallClock) first(reading micros) micros {
	i := 0
	for i < len(c.periods)-1 && reading-c.periods[i].offset >= c.periods[i].end {
		i++
	}
	return max(reading-c.periods[i].offset, c.periods[i].begin)
}

// last is like first, but takes the second pass of a repeated reading.
func (c *wallClock) last(reading micros) micros {
	i := len(c.periods) - 1
	for i > 0 && reading-c.periods[i].offset < c.periods[i].begin {
		i--
	}
	return min(reading-c.periods[i].offset, c.periods[i].end)
}

// end is the instant of a reading that ends a window. A freeze covers both
// passes of a repeated time.
func (c *wallClock) end(reading micros, freeze bool) micros {
	if freeze {
		return c.last(reading)
	}
	return c.first(reading)
}

// endAfter is like end, for the first occurrence of a time of day after t.
func (c *wallClock) endAfter(t, timeOfDay micros, freeze bool) micros {
	reading := (t.date() - 2).midnight() + timeOfDay
	for c.first(reading) <= t {
		reading += day
	}
	return c.end(reading, freeze)
}

// steady returns the offset of the given readings, if no change is near them.
func (c *wallClock) steady(readings interval) (micros, bool) {
	for _, p := range c.periods {
		if p.begin <= readings.begin-p.offset-maxShift && readings.end-p.offset+maxShift < p.end {
			return p.offset, true
		}
	}
	return 0, false
}

// skips reports whether the zone left out a whole date, as Samoa did in 2011.
func (c *wallClock) skips(d date) bool { return c.first(d.midnight()) == c.first((d + 1).midnight()) }

// date counts days from 1 January 1970.
type date int64

func dateOf(year int, month time.Month, dayOfMonth int) date {
	return instant(time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)).date()
}

func (d date) midnight() micros { return micros(d) * day }

func (d date) String() string { return d.midnight().time().Format(time.DateOnly) }
