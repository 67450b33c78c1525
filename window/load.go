package window

import (
	"fmt"
	"math/bits"
)

// These limits keep reading a policy below a second, and also the slowest search
// under it: one that looks through ten years and finds nothing.
const (
	// maxWindows counts a text that was seen before as 1, and any other as parseCost.
	maxWindows = 300_000
	parseCost  = 5
	// maxStarts bounds the times of day at which a list of windows begins.
	maxStarts = 100_000
	// maxLoad bounds a search's steps: spans made, times the merges of each.
	maxLoad = 24_000_000
	// maxOwnLoad is what a runtime's own windows and freezes may add to that. It
	// leaves room for a span every minute.
	maxOwnLoad = maxLoad / 3
	// searchDays is the horizon and the sight on either side of it.
	searchDays = int((horizon + 2*sight) / day)
)

// checkLoad refuses a policy under which some runtime could be too slow to
// answer for. Any rule's freezes may hold together with any other's.
func (p *Policy) checkLoad() error {
	freezes, heaviest := unplaced(p.deny), 0
	weigh := func(g *grant) {
		if g != nil && heaviest <= maxLoad {
			heaviest = max(heaviest, load(unplaced(g.allow), p.home()))
		}
	}
	weigh(p.fallback)
	for _, r := range p.rules {
		weigh(r.grant)
		freezes = append(freezes, unplaced(r.deny)...)
	}
	if heaviest+load(freezes, p.home()) > maxLoad {
		return errTooDense(maxLoad)
	}
	return nil
}

// Validate refuses a runtime whose own windows and freezes are too dense for a
// search of ten years to be quick. The manager and package config call it; do
// so yourself before giving a [Calculator] windows that others have written.
func (r Runtime) Validate() error {
	if worstLoad(r.Windows)+worstLoad(r.Freezes) > maxOwnLoad && load(r.Windows, utc)+load(r.Freezes, utc) > maxOwnLoad {
		return errTooDense(maxOwnLoad)
	}
	return nil
}

func errTooDense(limit int) error {
	return fmt.Errorf("the windows and freezes are too dense to search: the limit is about %d separate spans a day, and fewer if they differ in days or zone",
		limit/searchDays/100*100)
}

// worstLoad is quick, and takes it that every window occurs daily and apart.
func worstLoad(windows []Window) int {
	starts := 0
	for _, w := range windows {
		starts += max(w.definition().cron.count(), 1)
	}
	return min(starts, maxOwnLoad/searchDays+1) * searchDays * bits.Len(uint(len(windows)))
}

// load estimates the steps that the windows add to a search of ten years.
func load(windows []Window, home *zone) (steps int) {
	starts, seen := 0, map[Window]bool{}
	for _, w := range windows {
		if !seen[w] {
			seen[w], starts = true, starts+max(w.definition().cron.count(), 1)
		}
	}
	if starts > maxStarts {
		return maxLoad + 1
	}
	// Most lists are far from the limit even at their worst.
	if worst := starts * searchDays * bits.Len(uint(len(seen))); worst < maxOwnLoad/2 {
		return worst
	}
	u := newUnion(windows, home, false)
	for _, s := range u.series {
		steps += s.load(bits.Len(uint(len(u.series))))
	}
	return steps
}

func (s *series) load(merges int) int {
	const (
		visits     = 100 // of each block
		changeDays = 80  // near a clock change, when slots go one by one
	)
	if s.days.kind == datedDays {
		days := min(int(s.days.to-s.days.from)+1, searchDays)
		if s.wholeDays() {
			days = days/50 + 1
		}
		return visits + days*len(s.merged)*merges + min(days, changeDays)*len(s.slots)
	}
	perYear := 0
	s.days.runs(dateOf(leapYear, 1, 1), dateOf(leapYear, 12, 31), func(first, last date) {
		if perYear++; !s.wholeDays() {
			perYear += int(last - first)
		}
	})
	return 8*visits + perYear*searchDays/366*len(s.merged)*merges + changeDays*len(s.slots)
}
