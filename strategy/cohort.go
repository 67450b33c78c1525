package strategy

import (
	"fmt"
	"slices"
)

// This file makes a strategy obey an Order. An item that is behind another waits
// in blocked, and is placed again when its cohort's front has moved.

// ordered is what a strategy keeps for its Order.
type ordered struct {
	order   *Order // nil if there is none
	cohorts map[string]*cohort
	changed []*cohort // to be reviewed
}

// cohort is one group of an Order.
type cohort struct {
	value   string
	members []*entry
	// uncleared counts, for each rank, the members that hold those of higher ranks.
	uncleared []int32
	changed   bool // it is in ordered.changed

	// front is the lowest rank that has such a member, as of the last review. It is past the last if none has.
	front int16
	// first is the member that an explanation names, or nil if that has to be found again.
	first *entry
}

// membership is an entry's place in its cohort.
type membership struct {
	cohort *cohort // nil if it is a group of its own
	index  int32   // in the cohort's members
	rank   int16
}

// clears reports whether an item in this phase lets those behind it start.
func (p phase) clears() bool { return p == succeeded || p == skipped || p == canceled }

// done reports whether all of the cohort has ended, and none of it failed.
func (c *cohort) done() bool { return int(c.front) == len(c.uncleared) }

// behind reports whether the order keeps e back.
func (e *entry) behind() bool { return e.cohort != nil && e.rank > e.cohort.front }

// enrol gives an entry that is neither placed nor counted the cohort, rank and tie-break of these labels.
func (o *ordered) enrol(e *entry, labels map[string]string) {
	e.tie = e.id
	if o.order == nil {
		return
	}
	value := o.order.Group(labels)
	// Groups are finished one after another, so the group comes first in the tie-break.
	e.tie = value + "\x00" + e.id
	e.rank = int16(o.order.Rank(labels))
	if e.cohort != nil && e.cohort.value != value {
		e.cohort.remove(e)
	}
	if e.cohort != nil || value == "" {
		return
	}
	c := o.cohorts[value]
	if c == nil {
		c = &cohort{value: value, uncleared: make([]int32, len(o.order.Values)+1)}
		o.cohorts[value] = c
	}
	e.cohort = c
	e.index = int32(len(c.members))
	c.members = append(c.members, e)
}

func (c *cohort) remove(e *entry) {
	last := c.members[len(c.members)-1]
	last.index = e.index
	c.members[e.index] = last
	c.members = c.members[:len(c.members)-1]
	e.cohort = nil
}

// countInCohort adds e to its cohort's numbers, or with n = -1 removes it.
func (p *Parallel) countInCohort(e *entry, n int) {
	c := e.cohort
	if c == nil {
		return
	}
	if !e.phase.clears() {
		c.uncleared[e.rank] += int32(n)
	}
	if e.phase == succeeded && !c.done() {
		p.stages[e.wave].provisional += n
	}
	c.first = nil
	if !c.changed {
		c.changed = true
		p.ordered.changed = append(p.ordered.changed, c)
	}
}

// followOrder reviews the cohorts that have changed.
func (p *Parallel) followOrder() {
	for _, c := range p.ordered.changed {
		front := slices.IndexFunc(c.uncleared, func(n int32) bool { return n > 0 })
		if front < 0 {
			front = len(c.uncleared)
		}
		if int16(front) != c.front {
			p.moveFront(c, int16(front))
		}
		c.changed = false
	}
	p.ordered.changed = p.ordered.changed[:0]
}

func (p *Parallel) moveFront(c *cohort, front int16) {
	was, wasDone := c.front, c.done()
	c.front = front
	for _, e := range c.members {
		switch {
		case e.phase == pending && (e.rank > was) != e.behind():
			p.move(e, pending)
		case e.phase == succeeded && c.done():
			p.stages[e.wave].provisional--
		case e.phase == succeeded && wasDone:
			p.stages[e.wave].provisional++
		}
	}
}

// needsPerson reports whether the member that holds the others has failed, or waits behind broken runtimes.
func (c *cohort) needsPerson() bool {
	first := c.firstUncleared()
	return states[first.phase] == Failed || first.phase == pending && first.buckets.stuckBucket() != nil
}

// leader returns the pending entry that e waits for, as that can start sooner, or else e.
func (e *entry) leader() *entry {
	if e.behind() && e.cohort.firstUncleared().phase == pending {
		return e.cohort.firstUncleared()
	}
	return e
}

// orderClause explains why an entry is behind.
func (p *Parallel) orderClause(e *entry) string {
	first := e.cohort.firstUncleared()
	clause := fmt.Sprintf("waits for %s, which comes before it in %s %q", first.id, p.ordered.order.Per, e.cohort.value)
	switch states[first.phase] {
	case Failed:
		return clause + " and has failed. Retry that operation, or skip this one"
	case InProgress:
		return clause + " and is in progress"
	}
	return clause + " and has not started"
}

// firstUncleared returns a member that holds the others: one that has failed if
// there is one at the front, and of those the lowest ID.
func (c *cohort) firstUncleared() *entry {
	if c.first != nil {
		return c.first
	}
	for _, e := range c.members {
		if !e.phase.clears() && (c.first == nil || e.namedBefore(c.first)) {
			c.first = e
		}
	}
	return c.first
}

func (e *entry) namedBefore(other *entry) bool {
	hasFailed := states[e.phase] == Failed
	switch {
	case e.rank != other.rank:
		return e.rank < other.rank
	case hasFailed != (states[other.phase] == Failed):
		return hasFailed
	}
	return e.id < other.id
}
