package strategy

import (
	"slices"
	"time"

	"github.com/drydock/drydock/internal/down"
)

// This file makes one strategy obey guards. Each group of a guard becomes
// buckets like those of a limit, so items wait for it in the same lanes and gates.

// guarded is one strategy's copy of what it needs from a census. It is brought up
// to date only at the beginning of a plan, so that a plan rests on one state of the fleet.
type guarded struct {
	shared   *down.Census // nil if there are none
	seen     int          // how many changes it has taken in
	views    map[*down.Group]*groupView
	restEnds time.Time // the next end of any runtime's rest, or zero
	stuck    int       // how many buckets are
}

// groupView is a group as one strategy sees it.
type groupView struct {
	group    *down.Group
	unlisted bool // the fleet has not been surveyed
	counts   down.Counts
	// proposed is what the starts that are proposed would add to the counts.
	proposed down.Counts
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

func classOf(r down.Role) (c class) {
	if r.Busy() {
		c |= ownBusy
	}
	if r.Broken {
		c |= ownBroken
	}
	return c
}

// full is the guard's rule: whether an item of the class must not start.
func (v *groupView) full(c class) bool {
	others := v.counts.Down + v.proposed.Down
	if c&ownBroken != 0 {
		others = v.counts.Busy + v.proposed.Busy
	}
	if c&ownBusy != 0 {
		others--
	}
	return v.unlisted || others >= v.group.Allows
}

// stuck reports whether broken runtimes alone keep an item of the class back, and nothing is repairing them.
func (v *groupView) stuck(c class) bool {
	return c&ownBroken == 0 && v.counts.Untended >= v.group.Allows
}

// bucketIn returns the bucket for a runtime in a group.
func (g *guarded) bucketIn(census down.Reading, group *down.Group, id string) *bucket {
	v := g.views[group]
	if v == nil {
		v = &groupView{group: group, counts: census.Counts(group), unlisted: !census.Surveyed()}
		g.views[group] = v
	}
	c := classOf(census.Role(group, id))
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
	if p.guarded.shared == nil || phase != pending {
		return buckets
	}
	census := p.guarded.shared.Read()
	defer census.Close()
	for _, group := range census.GroupsOf(item.ID, item.Labels) {
		b := p.guarded.bucketIn(census, group, item.ID)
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
			b.view.proposed.Down += n
		}
		if b.class&ownBusy == 0 {
			b.view.proposed.Busy += n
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

// followGuards takes in what has changed in the shared census. No start may be proposed.
func (p *Parallel) followGuards(now time.Time) {
	g := &p.guarded
	if g.shared == nil {
		return
	}
	census := g.shared.Read()
	defer census.Close()
	g.restEnds = census.Advance(now)
	changes, complete := census.ChangesAfter(g.seen)
	g.seen = census.ChangeCount()
	if !complete || len(changes) > len(g.views)+len(p.entries) {
		for _, v := range g.views {
			p.followGroup(v, census.Counts(v.group))
		}
		for e := range p.pendingEntries() {
			p.followRuntime(census, e)
		}
		return
	}
	for _, change := range changes {
		if v := g.views[change.Group]; v != nil {
			p.followGroup(v, census.Counts(v.group))
		}
		if e := p.entries[change.ID]; e != nil && e.phase == pending {
			p.followRuntime(census, e)
		}
	}
}

// followGroup takes a group's counts in. Items that become stuck leave the queue,
// so that their windows wake nobody, and come back when they no longer are.
func (p *Parallel) followGroup(v *groupView, counts down.Counts) {
	if v.counts == counts {
		return
	}
	v.counts = counts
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
func (p *Parallel) followRuntime(census down.Reading, e *entry) {
	var buckets []*bucket
	for g := e.buckets; g != nil; g = g.rest {
		b := g.bucket
		if b.view != nil {
			b = p.guarded.bucketIn(census, b.view.group, e.id)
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
func (p *Parallel) guardWait() down.Wait {
	switch {
	case p.guarded.shared == nil:
		return down.NoWait
	case !p.queue.crowded.empty():
		return down.WaitsForBusy
	case p.guarded.stuck > 0 && !p.blocked.empty():
		return down.WaitsForBroken
	}
	return down.NoWait
}
