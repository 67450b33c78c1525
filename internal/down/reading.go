package down

import (
	"iter"
	"maps"
	"slices"
	"time"
)

// A Reading is one strategy's look at a [Census], which cannot change until the reading is closed.
type Reading struct{ census *Census }

// Read begins a reading. The caller must close it.
func (c *Census) Read() Reading {
	c.mu.Lock()
	return Reading{census: c}
}

// Close ends the reading.
func (r Reading) Close() { r.census.mu.Unlock() }

// Surveyed reports whether the whole fleet has been listed.
func (r Reading) Surveyed() bool { return r.census.survey != nil }

// GroupsOf returns the groups of a runtime that has these labels.
func (r Reading) GroupsOf(id string, labels map[string]string) []*Group {
	return r.census.groupsOf(id, labels)
}

// Counts returns how many of a group are down.
func (Reading) Counts(group *Group) Counts { return group.counts }

// Role returns how a group's guard sees one of its runtimes.
func (Reading) Role(group *Group, id string) Role { return group.down[id] }

// Advance ends the rests that are over, and returns when the next one ends, or zero.
func (r Reading) Advance(now time.Time) (nextRestEnd time.Time) {
	c := r.census
	c.advance(now)
	if len(c.rests) == 0 {
		return time.Time{}
	}
	return c.rests[0].ends
}

// ChangeCount is how many changes there have been in all.
func (r Reading) ChangeCount() int { return r.census.dropped + len(r.census.changes) }

// ChangesAfter returns the changes that followed so many others. It reports false if some are no longer kept.
func (r Reading) ChangesAfter(count int) ([]Change, bool) {
	if count < r.census.dropped {
		return nil, false
	}
	return r.census.changes[count-r.census.dropped:], true
}

// Member is a runtime that is down in a group.
type Member struct {
	ID        string
	Role      Role
	Condition Condition
	// BrokenByLabels says that its labels match the policy's down.
	BrokenByLabels bool
}

// Down yields the members of a group that are down, by ID.
func (r Reading) Down(group *Group) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		if group.sorted == nil {
			group.sorted = slices.Sorted(maps.Keys(group.down))
		}
		for _, id := range group.sorted {
			s := r.census.runtimes[id]
			if !yield(Member{ID: id, Role: group.down[id], Condition: s.condition, BrokenByLabels: s.brokenByLabels}) {
				return
			}
		}
	}
}

// Wait says whether a change of the census could let one of a strategy's items start.
type Wait int

// How far guards keep items back.
const (
	NoWait         Wait = iota
	WaitsForBroken      // some item may wait for broken runtimes, which only a repair brings up
	WaitsForBusy        // some item may wait for what ends by itself
)
