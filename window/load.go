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
	// daysPerCost is how many dates can be tried for the cost of a repeated text.
	daysPerCost = 50
	// maxStarts bounds the times of day at which a list of windows begins.
	maxStarts = 100_000
	// maxLoad bounds a search's steps: spans made, times the merges of each.
	maxLoad = 24_000_000
	// maxOwnLoad is what a runtime's own windows and freezes may add to that. It
	// leaves room for a span every minute.
	maxOwnLoad = maxLoad / 3
	// searchDays is the horizon and the sight on either side of it.
	searchDays = int((horizon + 2*sight) / day)
	// visits is how many blocks a search builds, and blockDays how long each is.
	visits    = 100
	blockDays = int(blockSize/day) + 1
)

// parseCost is what a window counts towards maxWindows when it is first seen. A
// rule counts for each year that was gone through to find its first and last date.
func (w Window) parseCost() int {
	d := w.definition()
	if d.days.kind != ruleDays {
		return parseCost
	}
	rule := d.days.rule.Value()
	last, _ := d.days.firstYear()
	if rule.Count > 0 {
		last = max(last, d.days.to)
	}
	years := int(last-d.days.origin())/366 + 1
	return parseCost + years*(366+rule.ExtraDays())/daysPerCost
}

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
		d := w.definition()
		starts += d.weight()
	}
	return min(starts, maxOwnLoad/searchDays+1) * searchDays * bits.Len(uint(len(windows)))
}

// weight is the most that a window can add to a search, counted in windows that
// occur once a day.
func (d *definition) weight() int {
	if d.format == firstFormat {
		return max(d.cron.count(), 1)
	}
	return 1 + visits*d.days.stepsPerVisit(d.times.end)/searchDays
}

// stepsPerVisit is what it takes to find the dates in one block, for a rule or
// for a window that reaches so far past its day's midnight.
func (d *days) stepsPerVisit(reach micros) int {
	lookBack := int(reach / day)
	if d.kind != ruleDays {
		return lookBack / 8 // to list the clock changes
	}
	// A rule is tried date by date, and BYSETPOS needs all of a month or year.
	rule := d.rule.Value()
	tries := 1 + bits.Len(uint(lookBack)) // as firstRelevant doubles its step
	return blockDays + tries*rule.ExtraDays() + 2*lookBack
}

// load estimates the steps that the windows add to a search of ten years.
func load(windows []Window, home *zone) (steps int) {
	starts, weight, seen := 0, 0, map[Window]bool{}
	for _, w := range windows {
		if !seen[w] {
			seen[w] = true
			d := w.definition()
			starts += max(d.cron.count(), 1)
			weight += d.weight()
		}
	}
	if starts > maxStarts {
		return maxLoad + 1
	}
	// Most lists are far from the limit even at their worst.
	if worst := weight * searchDays * bits.Len(uint(len(seen))); worst < maxOwnLoad/2 {
		return worst
	}
	u := newUnion(windows, home, false)
	for _, s := range u.series {
		steps += s.load(bits.Len(uint(len(u.series))))
		steps += s.lookUpLoad()
	}
	return steps
}

func (s *series) load(merges int) int {
	const changeDays = 80 // near a clock change, when slots go one by one
	if s.days.kind == datedDays {
		days := s.lifeDays()
		if s.wholeDays() {
			days = days/50 + 1
		}
		return visits + days*len(s.merged)*merges + min(days, changeDays)*len(s.slots)
	}
	perYear := 0
	sample := dateOf(leapYear, 1, 1)
	if s.days.kind == ruleDays || s.days.hasStart {
		sample, _ = s.days.firstYear()
	}
	s.days.runs(sample, sample+365, func(first, last date) {
		if perYear++; !s.wholeDays() {
			perYear += int(last - first)
		}
	})
	return 8*visits + perYear*max(s.lifeDays(), 366)/366*len(s.merged)*merges + changeDays*len(s.slots)
}

// lookUpLoad is the steps that rules, and wall-clock ends that are weeks away,
// add to a search. Other series find their dates and ends at a fixed cost.
func (s *series) lookUpLoad() int {
	if s.days.kind != ruleDays && (s.elapsed || s.reach() <= week+day) {
		return 0
	}
	blocks := min(visits, (s.lifeDays()+int(s.reach()/day))/blockDays+2)
	return blocks * s.days.stepsPerVisit(s.reach())
}

// lifeDays is how many of a search's days may lie between the series' first date and its last.
func (s *series) lifeDays() int {
	switch {
	case s.days.kind == datedDays:
		return min(int(s.days.to-s.days.from)+1, searchDays)
	case s.days.ends() && s.days.hasStart:
		return min(int(s.days.to-s.days.start)+1, searchDays)
	}
	return searchDays
}
