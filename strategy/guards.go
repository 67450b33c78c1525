package strategy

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
	// clockSlack is how far the times of strategies that share a Guards may differ
	// before the clock is taken to have gone back.
	clockSlack = time.Minute
)

// Guards counts, for each guard of a policy and each of its groups, the runtimes
// that are down. A strategy that has it in [Config.Guards] starts an item only if
// fewer than the guard allows of the others in the item's group are down. If the
// item's own runtime is broken, only the others that are busy count.
//
// A driver tells it of every start and end through [Guards.Set], its own too,
// before it next asks a strategy. Any number of strategies may share one, from
// any goroutines. Their driver must then make one plan's starts at a time.
type Guards struct {
	policy *window.Policy
	survey *Survey
	rules  []*guardRule

	mu       sync.Mutex
	now      time.Time
	runtimes map[string]*standing // those that have a condition, or are broken by their labels
	rests    restHeap
	// changes tells strategies what to look at again. It has lost its first dropped entries.
	changes []guardChange
	dropped int
}

// guardRule is one guard of the policy.
type guardRule struct {
	window.Guard
	index  int
	sizes  map[string]int
	groups map[string]*guardGroup
}

// guardGroup is the runtimes that one guard counts together.
type guardGroup struct {
	rule   *guardRule
	value  string
	allows int

	// The mutex of the Guards guards these.
	down   map[string]role
	counts downCounts
	sorted []string // the keys of down, or nil if they have changed
}

// role is how one guard sees a runtime. The zero role is up.
type role struct {
	inProgress, resting, broken bool
}

func (r role) busy() bool { return r.inProgress || r.resting }

// downCounts counts a group's runtimes.
type downCounts struct {
	down, busy int
	// untended are broken, and have no operation in progress that could repair them.
	untended int
}

func (c *downCounts) add(r role, n int) {
	c.down += n
	if r.busy() {
		c.busy += n
	}
	if r.broken && !r.inProgress {
		c.untended += n
	}
}

// standing is what is known of one runtime, and where it is counted.
type standing struct {
	condition      Condition
	brokenByLabels bool
	countedIn      []*guardGroup
}

// guardChange says that a runtime's role in a group has changed.
type guardChange struct {
	group *guardGroup
	id    string
}

// NewGuards returns the guards of a policy over a fleet in which no operation
// has left anything down. Without a survey, nothing that a guard covers may start.
func NewGuards(policy *window.Policy, survey *Survey) *Guards {
	g := &Guards{policy: policy, survey: survey, runtimes: map[string]*standing{}}
	for i, guard := range policy.Guards() {
		rule := &guardRule{Guard: guard, index: i, groups: map[string]*guardGroup{}}
		if survey != nil {
			rule.sizes = survey.Sizes[guard.Scope()]
		}
		g.rules = append(g.rules, rule)
	}
	if survey != nil {
		for id := range survey.Broken {
			g.runtimes[id] = &standing{brokenByLabels: true}
			g.recount(id)
		}
	}
	return g
}

// Set replaces a runtime's condition. It keeps the labels, which must not change.
func (g *Guards) Set(id string, c Condition) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.set(id, c)
}

func (g *Guards) set(id string, c Condition) {
	if g.runtimes[id] == nil {
		g.runtimes[id] = &standing{}
	}
	g.runtimes[id].condition = c
	g.recount(id)
	g.awaitRests(id)
}

// Condition returns what was last set for a runtime.
func (g *Guards) Condition(id string) Condition {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.runtimes[id]; s != nil {
		return s.condition
	}
	return Condition{}
}

// Heal takes a runtime that is down by its labels to be so no longer, as a
// forecast does once an operation has succeeded on it.
func (g *Guards) Heal(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.runtimes[id]; s != nil && s.brokenByLabels {
		s.brokenByLabels = false
		g.recount(id)
	}
}

// Fork returns guards that begin as a copy of these, for a forecast. Each
// condition is passed through edit. If these have no survey, the copy has the given one.
func (g *Guards) Fork(survey func() *Survey, edit func(id string, c Condition) Condition) *Guards {
	surveyed := g.survey
	if surveyed == nil {
		surveyed = survey()
	}
	fork := NewGuards(g.policy, surveyed)
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, s := range g.runtimes {
		fork.set(id, edit(id, s.condition))
	}
	return fork
}

// Lift takes away the policy's guard with this index, for a forecast of what
// that would gain. Call it on a fork, before any strategy has used that.
func (g *Guards) Lift(guard int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rules = slices.DeleteFunc(g.rules, func(r *guardRule) bool { return r.index == guard })
	for id := range g.runtimes {
		g.recount(id)
	}
}

// recount brings the groups into line with a runtime's standing.
func (g *Guards) recount(id string) {
	s := g.runtimes[id]
	for _, group := range s.countedIn {
		g.setRole(group, id, role{})
	}
	s.countedIn = s.countedIn[:0]
	c := &s.condition
	if !c.InProgress && c.Ended.IsZero() && len(c.Breakages) == 0 && !s.brokenByLabels {
		delete(g.runtimes, id)
		return
	}
	// The labels that it started with count until the fleet has been listed after that.
	listed, isListed := g.survey.labelsOf(id)
	labels := c.Labels
	if isListed && c.Since.Before(g.survey.At) || c.Since.IsZero() {
		labels = listed
	}
	for _, group := range g.groupsOf(id, labels) {
		r := role{
			inProgress: c.InProgress,
			resting:    group.rule.Rest > 0 && !c.Ended.IsZero() && c.Ended.Add(group.rule.Rest).After(g.now),
			broken:     s.brokenByLabels || len(c.Breakages) > 0 && !group.rule.IgnoreFailed,
		}
		if r != (role{}) {
			g.setRole(group, id, r)
			s.countedIn = append(s.countedIn, group)
		}
	}
}

func (g *Guards) setRole(group *guardGroup, id string, r role) {
	if was, ok := group.down[id]; ok {
		group.counts.add(was, -1)
		delete(group.down, id)
	}
	if r != (role{}) {
		if group.down == nil {
			group.down = map[string]role{}
		}
		group.down[id] = r
		group.counts.add(r, 1)
	} else if len(group.down) == 0 {
		group.down = nil // Most groups of a large fleet have nobody down.
	}
	group.sorted = nil
	if len(g.changes) == maxChanges {
		g.dropped += maxChanges / 2
		g.changes = slices.Delete(g.changes, 0, maxChanges/2)
	}
	g.changes = append(g.changes, guardChange{group: group, id: id})
}

// groupsOf returns the groups of a runtime that has these labels. If it was
// listed with others, nobody knows which are newer, so it is in the groups of both.
func (g *Guards) groupsOf(id string, labels map[string]string) []*guardGroup {
	views := []map[string]string{labels}
	if listed, ok := g.survey.labelsOf(id); ok && !maps.Equal(listed, labels) {
		views = append(views, listed)
	}
	groups := make([]*guardGroup, 0, len(g.rules))
	for _, rule := range g.rules {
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

func (r *guardRule) group(value string) *guardGroup {
	if r.groups[value] == nil {
		r.groups[value] = &guardGroup{rule: r, value: value, allows: r.Allows(r.sizes[value])}
	}
	return r.groups[value]
}

// awaitRests has a runtime counted again at the end of each of its rests.
func (g *Guards) awaitRests(id string) {
	s := g.runtimes[id]
	if s == nil {
		return
	}
	for _, group := range s.countedIn {
		if group.down[id].resting {
			heap.Push(&g.rests, rest{id: id, ends: s.condition.Ended.Add(group.rule.Rest)})
		}
	}
}

// advance ends the rests that are over.
func (g *Guards) advance(now time.Time) {
	if now.Before(g.now.Add(-clockSlack)) {
		g.now = now
		g.rests = nil
		for id := range g.runtimes {
			g.recount(id)
			g.awaitRests(id)
		}
	}
	g.now = later(g.now, now)
	for len(g.rests) > 0 && !g.rests[0].ends.After(g.now) {
		if over := heap.Pop(&g.rests).(rest); g.runtimes[over.id] != nil {
			g.recount(over.id)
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
