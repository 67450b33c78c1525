package promises

import "time"

// jump is how far ahead the managers' clock is while it is wrong. That is longer
// than the test waits for anything, and inside every region's last window.
const jump = 2 * time.Hour

// A glitch is a period in which the managers' clock is ahead.
type glitch struct{ from, to time.Time }

// jumpClock puts the clock ahead for some seconds. Soaks, notice periods and rests
// that begin then rightly last until their time, so a jumpy world has none.
func (w *world) jumpClock() {
	if last := w.glitch.Load(); last != nil && time.Now().Before(last.to.Add(pollInterval)) {
		return
	}
	from := time.Now().Add(w.dice.upTo(time.Second))
	g := &glitch{from: from, to: from.Add(w.dice.upTo(4 * pollInterval))}
	w.glitch.Store(g)
	w.tell("the clock is %v ahead from %s to %s", jump, w.clock(g.from), w.clock(g.to))
	// A delay that began meanwhile may begin again when the clock is back.
	w.disturb(time.Until(g.to) + 2*resolveInterval)
}

// Now is the managers' clock.
func (w *world) Now() time.Time {
	now := time.Now()
	if g := w.glitch.Load(); g != nil && !now.Before(g.from) && now.Before(g.to) {
		now = now.Add(jump)
	}
	if w.zone != nil {
		return now.In(w.zone)
	}
	return now
}

// truly is the time at which the managers' clock showed t.
func (w *world) truly(t time.Time) time.Time {
	if w.jumpy && time.Until(t) > jump/2 {
		return t.Add(-jump)
	}
	return t
}

// jumpedSince reports whether the clock has been ahead since it showed t, so that
// whatever was to come later may have seemed due.
func (w *world) jumpedSince(t time.Time) bool {
	g := w.glitch.Load()
	return g != nil && g.to.After(w.truly(t))
}
