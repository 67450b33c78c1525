package timeline

import (
	"math"
	"time"
)

// width is that of every track, in the units of its viewBox.
const width = 840

// axis maps time to a track's width. It counts in seconds, as a forecast can be
// longer than a time.Duration.
type axis struct{ from, to float64 }

func seconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func (c *course) axis() axis {
	from, to := extent(c.turns)
	to = later(to, c.finish())
	for _, w := range c.waves {
		to = later(to, w.soakUntil)
	}
	if !c.State.Ended() {
		to = later(to, c.now)
		for _, t := range c.turns {
			if t.status == pending && t.window.Begin.After(c.now) {
				to = later(to, later(t.window.Begin, t.window.End))
			}
		}
		if from.IsZero() && to.Equal(c.now) {
			to = c.now.AddDate(0, 0, 14) // Nothing is foreseen: show the windows ahead.
		}
		// A long wait for the first start would squeeze all the work into a corner.
		if from.IsZero() || from.Sub(c.now) < 2*to.Sub(from) {
			from = earlier(from, c.now)
		}
	}
	// A date far from the work is given only in words.
	reach := to.Sub(earlier(from, to))
	for _, date := range []time.Time{c.Spec.Deadline.At, c.goal()} {
		if date.After(to) && date.Sub(to) <= reach {
			to = date
		}
	}
	a := axis{seconds(earlier(from, to)), seconds(to)}
	margin := max(a.to-a.from, 60) / 40
	return axis{a.from - margin, max(a.to, a.from+60) + margin}
}

// x is where a time falls, or the nearer edge.
func (a axis) x(t time.Time) int {
	return int(min(max((seconds(t)-a.from)/(a.to-a.from), 0), 1) * width)
}

// at is the first time that falls on x.
func (a axis) at(x int) time.Time {
	return time.UnixMilli(int64(math.Ceil((a.from+(a.to-a.from)*float64(x)/width)*1000)) + 1)
}

func (a axis) contains(t time.Time) bool { return a.from <= seconds(t) && seconds(t) <= a.to }

// percent places a time in the HTML that lies over the tracks.
func (a axis) percent(t time.Time) float64 { return math.Round(float64(a.x(t))*10000/width) / 100 }

type tick struct {
	Left  float64
	Label string
}

// ticks marks round times of the wall clock, few enough for their labels to fit.
func (a axis) ticks(zone *time.Location) (ticks []tick) {
	const most = 9
	from := a.at(0).In(zone)
	year, month, day := from.Date()
	least := (a.to - a.from) / most
	var nth func(i int) time.Time
	layout := "2 Jan"

	if step, ok := roundStep(least, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 2*3600, 3*3600, 6*3600, 12*3600); ok {
		nth = func(i int) time.Time { return time.Date(year, month, day, 0, 0, i*step, 0, zone) }
		if layout = "15:04"; step < 60 {
			layout = "15:04:05"
		}
	} else if step, ok := roundStep(least/86400, 1, 2, 7, 14); ok {
		if step >= 7 {
			day -= (int(from.Weekday()) + 6) % 7 // to Monday
		}
		nth = func(i int) time.Time { return time.Date(year, month, day+i*step, 0, 0, 0, 0, zone) }
	} else {
		step, ok := roundStep(least/86400/30, 1, 2, 3, 6)
		if layout = "Jan 2006"; !ok {
			step, layout = 12*int(math.Ceil(least/86400/365)), "2006"
		}
		nth = func(i int) time.Time { return time.Date(year, time.Month(1+i*step), 1, 0, 0, 0, 0, zone) }
	}

	for i, last := 0, from; seconds(nth(i)) < a.to; i++ {
		// A clock change can map two wall times to one instant.
		// A label at the very edge would run into the progress chart's scale.
		if t := nth(i); t.After(last) && a.percent(t) < 97 {
			label := t.Format(layout)
			if label == "00:00" {
				label = t.Format("2 Jan")
			}
			ticks, last = append(ticks, tick{a.percent(t), label}), t
		}
	}
	return ticks
}

func roundStep(least float64, steps ...int) (int, bool) {
	for _, step := range steps {
		if float64(step) >= least {
			return step, true
		}
	}
	return 0, false
}
