package strategy

import (
	"slices"
	"time"
)

// This file makes one strategy obey a Guards. Each group of a guard becomes
// buckets like those of a limit, so items wait for it in the same lanes and gates.

// guarded is one strategy's copy of what it needs from a Guards. It is brought up
// to date only at the beginning of a plan, so that a plan rests on one state of the fleet.
type guarded struct {
	shared   *Guards // nil if there are none
	seen     int     // how many changes it has taken in
	views    map[*guardGroup]*groupView
	restEnds time.Time // the next end of any runtime's rest, or zero
	stuck    int       // how many buckets are
}

// groupView is a group as one strategy sees it.
type groupView struct {
	group    *guardGroup
	unlisted bool // the fleet has not been surveyed
	counts   downCounts
	// proposed is what the starts that are proposed would add to the counts.
	proposed downCounts
	// How many of the others may be down depends on an item's own role, so there is a bucket for each class.
	buckets [classes]*bucket
	// members has the group's pending entries, and perhaps some that no longer are.
	members []*entry
}

// class is what matters of an item's own role.
type class uint8

const (
	ownBusy class = 1 << iota
	ownBroken
	classes
)

func classOf(r role) (c class) {
	if r.busy() {
		c |= ownBusy
	}
	if r.broken {
		c |= ownBroken
	}
	return c
}

// full is the guard's rule: whether an item of the class must not start.
func (v *groupView) full(c class) bool {
	others := v.counts.down + v.proposed.down
	if c&ownBroken != 0 {
		others = v.counts.busy + v.proposed.busy
	}
	if c&ownBusy != 0 {
		others--
	}
	return v.unlisted || others >= v.group.allows
}

// stuck reports whether broken runtimes alone keep an item of the class back, and nothing is repairing them.
func (v *groupView) stuck(c class) bool {
	return c&ownBroken == 0 && v.counts.untended >= v.group.allows
}

// bucketIn returns the bucket for a runtime in a group. The mutex of the Guards must be held.
func (g *guarded) bucketIn(group *guardGroup, id string) *bucket {
	v := g.views[group]
	if v == nil {
		v = &groupView{group: group, counts: group.counts, unlisted: g.shared.survey == nil}
		g.views[group] = v
	}
	c := classOf(group.down[id])
	if v.buckets[c] == nil {
		b := newBucket()
		b.view = v
		b.class = c
		v.buckets[c] = b
		g.setStuck(b, v.stuck(c))
	}
	return v.buckets[c]
}

func (g *guarded) setStuck(b *bucket, stuck bool) {
	if stuck && !b.stuck {
		g.stuck++
	} else if !stuck && b.stuck {
		g.stuck--
	}
	b.stuck = stuck
}

// bucketsFor returns the buckets that an item belongs in, given its entry. Only a pending one needs those of guards.
func (p *Parallel) bucketsFor(e *entry, item *Item, phase phase) *gate {
	buckets := p.queue.bucketsOf(item.Labels)
	if slots := p.slotsOf(item); slots != nil {
		buckets = p.queue.join(buckets, slots)
	}
	shared := p.guarded.shared
	if shared == nil || phase != pending {
		return buckets
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	for _, group := range shared.groupsOf(item.ID, item.Labels) {
		b := p.guarded.bucketIn(group, item.ID)
		if !e.buckets.has(func(was *bucket) bool { return was.view == b.view }) {
			b.view.members = append(b.view.members, e)
		}
		buckets = p.queue.join(buckets, b)
	}
	return buckets
}

// countProposal adds a proposed start to its groups, or with n = -1 takes it out.
func (p *Parallel) countProposal(e *entry, n int) {
	for g := e.buckets; g != nil; g = g.rest {
		b := g.bucket
		if b.view == nil {
			continue
		}
		if b.class == 0 {
			b.view.proposed.down += n
		}
		if b.class&ownBusy == 0 {
			b.view.proposed.busy += n
		}
		p.refile(b.view)
	}
}

func (p *Parallel) refile(v *groupView) {
	for _, b := range v.buckets {
		if b != nil && b.awaited {
			p.queue.fileBucket(b)
		}
	}
}

// followGuards takes in what has changed in the shared Guards. No start may be proposed.
func (p *Parallel) followGuards(now time.Time) {
	g := &p.guarded
	shared := g.shared
	if shared == nil {
		return
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.advance(now)
	behind := shared.dropped + len(shared.changes) - g.seen
	if g.seen < shared.dropped || behind > len(g.views)+len(p.entries) {
		for _, v := range g.views {
			p.followGroup(v)
		}
		for e := range p.pendingEntries() {
			p.followRuntime(e)
		}
	} else {
		for _, change := range shared.changes[g.seen-shared.dropped:] {
			if v := g.views[change.group]; v != nil {
				p.followGroup(v)
			}
			if e := p.entries[change.id]; e != nil && e.phase == pending {
				p.followRuntime(e)
			}
		}
	}
	g.seen += behind
	g.restEnds = time.Time{}
	if len(shared.rests) > 0 {
		g.restEnds = shared.rests[0].ends
	}
}

// followGroup copies a group's counts. Items that become stuck leave the queue,
// so that their windows wake nobody, and come back when they no longer are.
func (p *Parallel) followGroup(v *groupView) {
	if v.counts == v.group.counts {
		return
	}
	v.counts = v.group.counts
	p.refile(v)
	changed := false
	for _, b := range v.buckets {
		if b != nil && b.stuck != v.stuck(b.class) {
			p.guarded.setStuck(b, !b.stuck)
			changed = true
		}
	}
	if !changed {
		return
	}
	for _, e := range v.members {
		if e.phase == pending {
			p.move(e, pending)
		}
	}
}

// followRuntime moves a pending entry to the buckets for its runtime's present roles.
func (p *Parallel) followRuntime(e *entry) {
	var buckets []*bucket
	for g := e.buckets; g != nil; g = g.rest {
		b := g.bucket
		if b.view != nil {
			b = p.guarded.bucketIn(b.view.group, e.id)
		}
		buckets = append(buckets, b)
	}
	var joined *gate
	for _, b := range slices.Backward(buckets) {
		joined = p.queue.join(joined, b)
	}
	if joined != e.buckets {
		p.move(e, pending)
		e.buckets = joined
		e.lane = &e.lane.group.base
	}
}

// guardWait says how far guards keep items back, once no more can be proposed.
func (p *Parallel) guardWait() GuardWait {
	switch {
	case p.guarded.shared == nil:
		return NoGuardWait
	case !p.queue.crowded.empty():
		return WaitsForBusy
	case p.guarded.stuck > 0 && !p.blocked.empty():
		return WaitsForBroken
	}
	return NoGuardWait
}

// GuardWait says whether a change of the [Guards] could let an item start.
type GuardWait int

// How far guards keep items back.
const (
	NoGuardWait    GuardWait = iota
	WaitsForBroken           // some item may wait for broken runtimes, which only a repair brings up
	WaitsForBusy             // some item may wait for what ends by itself
)
