package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/window"
)

// Sizes in the units of a track. Everything is drawn on a grid of whole units,
// so a drawing's size depends on the track's width and not on the fleet.
const (
	column      = 7 // operations that are closer than this share a bar
	barWidth    = 5
	barBase     = 31 // where bars stand, in a lane
	barHeight   = 19
	markSpacing = 10
	chartHeight = 150
)

// rectangle is a path from its left, its bottom, its width and its height.
const rectangle = "M%d %dh%dv-%dh-%[3]dz"

// path is the data of an SVG path.
type path struct{ strings.Builder }

func (p *path) add(format string, args ...any) { fmt.Fprintf(p, format, args...) }

// strip is the parts of a track's width that something covers.
type strip [width + 1]bool

// cover marks a span, wide enough to be seen however short it is.
func (s *strip) cover(a axis, span window.Span) {
	from, to := a.x(span.Begin), width
	if !span.End.IsZero() {
		to = a.x(span.End)
	}
	for x := from; x < min(max(to, from+2), width); x++ {
		s[x] = true
	}
}

// String is a path along y = 0, to be stroked as thick as the strip is high.
func (s *strip) String() string {
	var p path
	for x := 0; x < width; x++ {
		if s[x] {
			length := slices.Index(s[x:], false)
			p.add("M%d 0h%d", x, length)
			x += length
		}
	}
	return p.String()
}

// coverOpen marks where a schedule is open. It takes at most one step for each
// unit of width, however often the schedule opens.
func (s *strip) coverOpen(a axis, schedule *window.Schedule) {
	for x := 0; x < width; x++ {
		span, ok := schedule.Next(a.at(x), 0)
		if !ok || span.Begin.After(a.at(width)) {
			return
		}
		// An absent end is only more than a year away, and the axis may be longer.
		begin := later(span.Begin, a.at(x))
		end := cmp.Or(span.End, begin.AddDate(1, 0, 0))
		s.cover(a, window.Span{Begin: begin, End: end})
		x = max(x, a.x(end))
	}
}

// shape is what one status draws in a lane. Statuses that need attention also
// have a mark above their bars, which the eye finds among thousands.
type shape struct {
	Status      status
	Bars, Marks string
}

var marks = map[status]string{
	failed:   "M%d 6m-3-3l6 6m0-6l-6 6",
	doomed:   "M%d 6m-3-3l6 6m0-6l-6 6",
	running:  "M%d 6m-3-4l7 4-7 4z",
	skipped:  "M%d 6m-3 3l6-6",
	canceled: "M%d 6m-3 0h6",
}

type laneDrawing struct {
	Windows, Freezes string
	// Forced underlines the operations that the deadline forces.
	Forced string
	Shapes []shape
}

func drawLane(a axis, now time.Time, turns []*turn, shared common) laneDrawing {
	var windows, freezes strip
	if shared.mixedWindows {
		// All their windows together would cover everything, so show those used.
		for _, t := range turns {
			if !t.forced && (!t.start.IsZero() || t.status == pending && t.window != (window.Span{})) {
				windows.cover(a, t.window)
			}
		}
	} else {
		windows.coverOpen(a, window.NewSchedule(shared.windows, shared.freezes))
	}
	freezes.coverOpen(a, window.NewSchedule(shared.freezes, nil))
	var forced strip
	for _, t := range turns {
		if t.forced && !t.start.IsZero() {
			forced.cover(a, window.Span{Begin: t.start, End: later(cmp.Or(t.end, now), a.at(a.x(t.start)+barWidth))})
		}
	}
	d := laneDrawing{Windows: windows.String(), Freezes: freezes.String(), Forced: forced.String()}

	h := newHistogram(a, now, turns)
	for _, s := range statuses {
		if h.counts[s] == nil {
			continue
		}
		bars := h.bars(s)
		if t := turns[0]; len(turns) == 1 && bars != "" {
			from := a.x(t.start)
			bars = fmt.Sprintf(rectangle, from, barBase, max(a.x(cmp.Or(t.end, now))-from, barWidth), barHeight)
		}
		d.Shapes = append(d.Shapes, shape{s, bars, h.marks(s)})
	}
	return d
}

type waveDrawing struct{ Open, Soaks, Approvals string }

func drawWaves(a axis, waves []*wave) waveDrawing {
	var open, soaks strip
	var approvals path
	free := 0
	for _, w := range waves {
		if w.soakUntil.After(w.passes) {
			soaks.cover(a, window.Span{Begin: w.passes, End: w.soakUntil})
		}
		if w.opens.IsZero() {
			continue
		}
		_, last := extent(w.turns)
		open.cover(a, window.Span{Begin: w.opens, End: cmp.Or(w.passes, last, w.opens)})
		if x := a.x(w.opens); w.Approval && x >= free {
			approvals.add("M%d-6l6 6-6 6-6-6z", x)
			free = x + 2*markSpacing
		}
	}
	return waveDrawing{open.String(), soaks.String(), approvals.String()}
}

// progress is the share of operations that have ended, over time.
type progress struct {
	Past, PastArea, Future, FutureArea string
}

func (c *course) progress(a axis) (p progress) {
	var past, future [width + 1]int
	for _, t := range c.turns {
		switch {
		case t.end.IsZero():
		case t.status == running || t.status == expected || t.status == doomed:
			future[a.x(t.end)]++
		default:
			past[a.x(t.end)]++
		}
	}
	ended := 0
	y := func() int {
		return chartHeight - int(math.Round(float64(ended)*chartHeight/float64(max(len(c.turns), 1))))
	}
	climb := func(ends []int, from, to int) (line, area string) {
		var p path
		p.add("M%d %d", from, y())
		for x, n := range ends {
			before := y()
			if ended += n; y() != before {
				p.add("H%dV%d", min(max(x, from), to), y())
			}
		}
		p.add("H%d", to)
		return p.String(), fmt.Sprintf("%sV%dH%dz", p.String(), chartHeight, from)
	}
	if c.begun() {
		p.Past, p.PastArea = climb(past[:], 0, a.x(earlier(c.now, c.EndedAt)))
	}
	if c.forecast != nil && !c.State.Ended() {
		p.Future, p.FutureArea = climb(future[:], a.x(c.now), a.x(cmp.Or(c.finish(), a.at(width))))
	}
	return p
}
