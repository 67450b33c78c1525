package timeline

import (
	"cmp"
	"slices"
	"time"
)

// histogram counts the operations at work along a lane. Its arrays are indexed
// by a bar's left edge.
type histogram struct {
	counts map[status]*[width + 1]int
	// began counts an operation at its first bar only, and one that never
	// started where it ended.
	began          map[status]*[width + 1]int
	total, stacked [width + 1]int
}

func newHistogram(a axis, now time.Time, turns []*turn) *histogram {
	each := func(visit func(t *turn, x int, first bool)) {
		for _, t := range turns {
			if at := cmp.Or(t.start, t.end); !at.IsZero() {
				from := a.x(at)
				for x, to := from, max(from, a.x(cmp.Or(t.end, now))-column); x <= to; x += column {
					visit(t, x, x == from)
				}
			}
		}
	}

	// A bar stands at its first operation and takes in those that follow closely.
	// On a fixed grid, the work of one short window could fall into two bars, one
	// of which would seem to be outside it.
	var used strip
	each(func(_ *turn, x int, _ bool) { used[x] = true })
	var bar [width + 1]int
	for x, left := 0, -column; x <= width; x++ {
		if used[x] && x >= left+column {
			left = x
		}
		bar[x] = left
	}

	h := &histogram{counts: map[status]*[width + 1]int{}, began: map[status]*[width + 1]int{}}
	each(func(t *turn, x int, first bool) {
		if h.counts[t.status] == nil {
			h.counts[t.status], h.began[t.status] = new([width + 1]int), new([width + 1]int)
		}
		if first {
			h.began[t.status][bar[x]]++
		}
		if !t.start.IsZero() {
			h.counts[t.status][bar[x]]++
			h.total[bar[x]]++
		}
	})
	return h
}

// bars stacks one status's bars on those drawn before.
func (h *histogram) bars(s status) string {
	var p path
	most := slices.Max(h.total[:])
	for x, n := range h.counts[s] {
		if n > 0 {
			height := max(n*barHeight/most, 2)
			p.add(rectangle, x, barBase-h.stacked[x], barWidth, height)
			h.stacked[x] += height
		}
	}
	return p.String()
}

func (h *histogram) marks(s status) string {
	var p path
	free := 0
	for x, n := range h.began[s] {
		if n > 0 && marks[s] != "" && x >= free {
			p.add(marks[s], x+column/2)
			free = x + markSpacing
		}
	}
	return p.String()
}
