// Package down knows which runtimes are down, and counts them in the groups of a
// policy's guards. It does no I/O and reads no clock. Whether an operation may
// start, given those counts, is for package strategy to say.
package down

import (
	"container/heap"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drydock/drydock/window"
)

const (
	// maxChanges bounds the log of changes. A strategy that falls further behind looks at all its items again.
	maxChanges = 1 << 16
	// clockSlack is how far the times of strategies that share a Census may differ
	// before the clock is taken to have gone back.
	clockSlack = time.Minute
)

// Census counts, for each guard of a policy and each of its groups, the runtimes that are down.
//
// A driver tells it of every start and end through [Census.Set], its own too,
// before it next asks a strategy. Any number of strategies may share one, from
// any goroutines. Their driver must then make one plan's starts at a time.
type Census struct {
	policy *window.Policy
	survey *Survey
	rules  []*Rule

	mu       sync.Mutex
	now      time.Time
	runtimes map[string]*standing // those that have a condition, or are broken by their labels
	rests    restHeap
	// changes tells strategies what to look at again. It has lost its first dropped entries.
	changes []Change
	dropped int
}

// Rule is one guard of the policy.
type Rule struct {
	window.Guard
	// Index is its place among the policy's guards.
	Index  int
	sizes  map[string]int
	groups map[string]*Group
}

// Group is the runtimes that one guard counts together.
type Group struct {
	Rule *Rule
	// Value is that of the guard's label.
	Value string
	// Allows is how many may be down.
	Allows int

	// These change, under the mutex of the Census.
	down   map[string]Role
	counts Counts
	sorted []string // the keys of down, or nil if they have changed
}

// Role is how one guard sees a runtime. The zero role is up.
type Role struct {
	InProgress, Resting, Broken bool
}

// Busy reports whether an operation is in progress on the runtime, or its rest after one is not over.
func (r Role) Busy() bool { return r.InProgress || r.Resting }

// Counts counts a group's runtimes.
type Counts struct {
	Down, Busy int
	// Untended are broken, and have no operation in progress that could repair them.
	Untended int
}

func (c *Counts) add(r Role, n int) {
	c.Down += n
	if r.Busy() {
		c.Busy += n
	}
	if r.Broken && !r.InProgress {
		c.Untended += n
	}
}

// standing is what is known of one runtime, and where it is counted.
type standing struct {
	condition      Condition
	brokenByLabels bool
	countedIn      []*Group
}

// Change says that a runtime's role in a group has changed.
type Change struct {
	Group *Group
	ID    string
}

// NewCensus returns the census of a fleet in which no operation
// has left anything down. Without a survey, nothing that a guard covers may start.
func NewCensus(policy *window.Policy, survey *Survey) *Census {
	c := &Census{policy: policy, survey: survey, runtimes: map[string]*standing{}}
	for i, guard := range policy.Guards() {
		rule := &Rule{Guard: guard, Index: i, groups: map[string]*Group{}}
		if survey != nil {
			rule.sizes = survey.Sizes[guard.Scope()]
		}
		c.rules = append(c.rules, rule)
	}
	if survey != nil {
		for id := range survey.Broken {
			c.runtimes[id] = &standing{brokenByLabels: true}
			c.recount(id)
		}
	}
	return c
}

// Set replaces a runtime's condition. It keeps the labels, which must not change.
func (c *Census) Set(id string, condition Condition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(id, condition)
}

func (c *Census) set(id string, condition Condition) {
	if c.runtimes[id] == nil {
		c.runtimes[id] = &standing{}
	}
	c.runtimes[id].condition = condition
	c.recount(id)
	c.awaitRests(id)
}

// Condition returns what was last set for a runtime.
func (c *Census) Condition(id string) Condition {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.runtimes[id]; s != nil {
		return s.condition
	}
	return Condition{}
}

// Heal takes a runtime that is down by its labels to be so no longer, as a
// forecast does once an operation has succeeded on it.
func (c *Census) Heal(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.runtimes[id]; s != nil && s.brokenByLabels {
		s.brokenByLabels = false
		c.recount(id)
	}
}

// Fork returns a census that begins as a copy of this one, for a forecast. Each
// condition is passed through edit. If this one has no survey, the copy has the given one.
func (c *Census) Fork(survey func() *Survey, edit func(id string, condition Condition) Condition) *Census {
	surveyed := c.survey
	if surveyed == nil {
		surveyed = survey()
	}
	fork := NewCensus(c.policy, surveyed)
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, s := range c.runtimes {
		fork.set(id, edit(id, s.condition))
	}
	return fork
}

// Lift takes away the policy's guard with this index, for a forecast of what
// that would gain. Call it on a fork, before any strategy has used that.
func (c *Census) Lift(guard int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules = slices.DeleteFunc(c.rules, func(r *Rule) bool { return r.Index == guard })
	for id := range c.runtimes {
		c.recount(id)
	}
}

// recount brings the groups into line with a runtime's standing.
func (c *Census) recount(id string) {
	s := c.runtimes[id]
	for _, group := range s.countedIn {
		c.setRole(group, id, Role{})
	}
	s.countedIn = s.countedIn[:0]
	condition := &s.condition
	if !condition.InProgress && condition.Ended.IsZero() && len(condition.Breakages) == 0 && !s.brokenByLabels {
		delete(c.runtimes, id)
		return
	}
	// The labels that it started with count until the fleet has been listed after that.
	listed, isListed := c.survey.labelsOf(id)
	labels := condition.Labels
	if isListed && condition.Since.Before(c.survey.At) || condition.Since.IsZero() {
		labels = listed
	}
	for _, group := range c.groupsOf(id, labels) {
		r := Role{
			InProgress: condition.InProgress,
			Resting:    group.Rule.Rest > 0 && !condition.Ended.IsZero() && condition.Ended.Add(group.Rule.Rest).After(c.now),
			Broken:     s.brokenByLabels || len(condition.Breakages) > 0 && !group.Rule.IgnoreFailed,
		}
		if r != (Role{}) {
			c.setRole(group, id, r)
			s.countedIn = append(s.countedIn, group)
		}
	}
}

func (c *Census) setRole(group *Group, id string, r Role) {
	if was, ok := group.down[id]; ok {
		group.counts.add(was, -1)
		delete(group.down, id)
	}
	if r != (Role{}) {
		if group.down == nil {
			group.down = map[string]Role{}
		}
		group.down[id] = r
		group.counts.add(r, 1)
	} else if len(group.down) == 0 {
		group.down = nil // Most groups of a large fleet have nobody down.
	}
	group.sorted = nil
	if len(c.changes) == maxChanges {
		c.dropped += maxChanges / 2
		c.changes = slices.Delete(c.changes, 0, maxChanges/2)
	}
	c.changes = append(c.changes, Change{Group: group, ID: id})
}

// groupsOf returns the groups of a runtime that has these labels. If it was
// listed with others, nobody knows which are newer, so it is in the groups of both.
func (c *Census) groupsOf(id string, labels map[string]string) []*Group {
	views := []map[string]string{labels}
	if listed, ok := c.survey.labelsOf(id); ok && !maps.Equal(listed, labels) {
		views = append(views, listed)
	}
	groups := make([]*Group, 0, len(c.rules))
	for _, rule := range c.rules {
		for _, labels := range views {
			if !rule.Covers(labels) {
				continue
			}
			if group := rule.group(rule.Group(labels)); !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

func (r *Rule) group(value string) *Group {
	if r.groups[value] == nil {
		r.groups[value] = &Group{Rule: r, Value: value, Allows: r.Allows(r.sizes[value])}
	}
	return r.groups[value]
}

// awaitRests has a runtime counted again at the end of each of its rests.
func (c *Census) awaitRests(id string) {
	s := c.runtimes[id]
	if s == nil {
		return
	}
	for _, group := range s.countedIn {
		if group.down[id].Resting {
			heap.Push(&c.rests, rest{id: id, ends: s.condition.Ended.Add(group.Rule.Rest)})
		}
	}
}

// advance ends the rests that are over.
func (c *Census) advance(now time.Time) {
	if now.Before(c.now.Add(-clockSlack)) {
		c.now = now
		c.rests = nil
		for id := range c.runtimes {
			c.recount(id)
			c.awaitRests(id)
		}
	}
	if now.After(c.now) {
		c.now = now
	}
	for len(c.rests) > 0 && !c.rests[0].ends.After(c.now) {
		if over := heap.Pop(&c.rests).(rest); c.runtimes[over.id] != nil {
			c.recount(over.id)
		}
	}
}

type rest struct {
	id   string
	ends time.Time
}

type restHeap []rest

func (h restHeap) Len() int           { return len(h) }
func (h restHeap) Less(i, j int) bool { return h[i].ends.Before(h[j].ends) }
func (h restHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *restHeap) Push(x any)        { *h = append(*h, x.(rest)) }

func (h *restHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
