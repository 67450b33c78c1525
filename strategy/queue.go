package strategy

import (
	"time"

	"github.com/drydock/drydock/window"
)

// queue orders the items that only windows and limits keep from starting.
//
// Lanes, groups, gates and buckets are each filed under the key of their best
// item. As a window runs out that item may no longer fit, so a key can be too
// good, but never too bad. Hence only what comes to the front is checked.
type queue struct {
	limiter
	now    time.Time
	groups map[groupKey]*group
	latest *group      // the last to be enrolled in, kept at hand by counting as a member
	stale  []*group    // to be reviewed
	ready  tree[group] // by priority
	asleep tree[group] // by when an item can next start
	never  tree[group] // by when to ask the schedule again
	open   tree[group] // by when the span is out of date
}

// enrol counts an item into its group, and returns the lane that it begins in.
func (q *queue) enrol(k groupKey) *lane {
	if was := q.latest; was == nil || was.groupKey != k {
		g := q.groups[k]
		if g == nil {
			g = &group{groupKey: k}
			g.owner, g.expiry.owner, g.base.owner, g.base.group = g, g, &g.base, g
			q.groups[k] = g
		}
		q.latest = g
		g.members++
		if was != nil {
			q.release(was)
		}
	}
	q.latest.members++
	return &q.latest.base
}

// release undoes enrol, so that schedules that were replaced are not kept.
func (q *queue) release(g *group) {
	if g.members--; g.members == 0 {
		g.expiry.leave()
		delete(q.groups, g.groupKey)
	}
}

func (q *queue) add(e *entry) {
	l := e.lane
	l.items.put(&e.node, key{tie: e.tie})
	if l.in == nil || e.tie < l.tie || e.need < l.need {
		q.file(l, l.parked)
	}
}

func (q *queue) remove(e *entry) {
	e.leave()
	q.file(e.lane, e.lane.parked)
}

// divert moves e to the lane that also waits for the bucket that it found full.
func (q *queue) divert(e *entry, full *bucket) {
	g, at := e.lane.group, q.join(e.lane.gate, full)
	e.metGuard = e.metGuard || full.view != nil
	q.remove(e)
	if e.lane = g.lanes[at]; e.lane == nil {
		e.lane = &lane{group: g, gate: at}
		e.lane.owner = e.lane
		if g.lanes == nil {
			g.lanes = map[*gate]*lane{}
		}
		g.lanes[at] = e.lane
	}
	e.lane.parked = e.lane.parked || e.lane.items.empty()
	q.add(e)
}

// file parks l at its gate or puts it at home, under the key of its first item
// that can start now. With no such item it goes home in any case.
func (q *queue) file(l *lane, park bool) {
	g, wasParked := l.group, l.parked
	var first *node[entry]
	if g.isOpen() {
		first = l.items.firstWithin(g.timeLeft(q.now))
		if !l.touched {
			l.touched, g.touched = true, append(g.touched, l)
		}
	}
	if first == nil {
		park, first = false, l.items.first()
	}
	l.parked = park
	switch {
	case first == nil:
		l.leave()
	case park:
		l.need = l.items.least()
		l.gate.lanes.put(&l.node, key{g.rank.sec, g.rank.nsec, first.tie})
	default:
		l.need = l.items.least()
		g.home.put(&l.node, key{tie: first.tie})
	}
	if wasParked || park {
		q.fileGate(l.gate, l.gate.awaits)
	}
	if !wasParked || !park {
		q.markStale(g)
	}
}

func (q *queue) markStale(g *group) {
	if !g.stale {
		g.stale, q.stale = true, append(q.stale, g)
	}
}

// advance moves the queue to a time that is not before q.now.
func (q *queue) advance(now time.Time) {
	q.now = now
	for g := q.open.due(now); g != nil; g = q.open.due(now) {
		q.shut(g)
	}
	for g := q.asleep.due(now); g != nil; g = q.asleep.due(now) {
		q.markStale(g)
	}
	for g := q.never.due(now); g != nil; g = q.never.due(now) {
		q.markStale(g)
	}
}

// shut forgets g's window, and calls its lanes home.
func (q *queue) shut(g *group) {
	g.expiry.leave()
	for _, l := range g.touched {
		l.touched = false
		if !l.items.empty() {
			q.file(l, false)
		}
	}
	clear(g.touched)
	g.touched = g.touched[:0]
	q.markStale(g)
}

// review files g by what its lanes at home can do now.
func (q *queue) review(g *group) {
	if g.home.empty() {
		g.leave()
		return
	}
	if !g.isOpen() || g.home.least() > g.timeLeft(q.now) {
		at, span, ok := earliest(g.schedule, q.now, g.home.least())
		switch {
		case !ok:
			q.never.put(&g.node, keyAt(q.now.Add(recheckNever), g.shortest().tie))
			return
		case at.After(q.now):
			q.asleep.put(&g.node, keyAt(at, g.shortest().tie))
			return
		}
		q.openUp(g, span)
	}
	first := g.home.firstWithin(g.timeLeft(q.now))
	q.ready.put(&g.node, key{g.rank.sec, g.rank.nsec, first.tie})
}

// openUp gives g its window and so its priority: immediate items first, then
// those with the fewest deferrals, and then the window that closes first.
func (q *queue) openUp(g *group, span window.Span) {
	g.span = span
	g.rank = key{sec: endOfTime}
	if !span.End.IsZero() {
		g.rank = keyAt(span.End, "")
	}
	g.rank.sec += int64(g.tier) * 2 * endOfTime
	until := q.now.Add(1)
	if g.beyondSight == 0 {
		until = later(until, expiry(g.schedule, span, q.now))
	}
	q.open.put(&g.expiry, keyAt(until, ""))
}

// best returns the item that is to start next, or nil if none can.
func (q *queue) best() *entry {
	for {
		for i, g := range q.stale {
			q.stale[i], g.stale = nil, false
			q.review(g)
		}
		q.stale = q.stale[:0]

		var l *lane
		switch g, b := q.ready.first(), q.freed.first(); {
		case g != nil && (b == nil || g.before(&b.key)):
			l = q.laneAtHome(g.owner)
		case b != nil:
			l = q.laneAtGate(b.owner.gates.first().owner)
		default:
			return nil
		}
		if l == nil {
			continue
		}
		if e := q.head(l); e != nil {
			full := e.buckets.fullBucket()
			if full == nil {
				return e
			}
			q.divert(e, full)
		}
	}
}

// laneAtHome returns g's best lane, or nil if either had to be filed anew.
func (q *queue) laneAtHome(g *group) *lane {
	first := g.home.firstWithin(g.timeLeft(q.now))
	if first == nil || first.tie != g.tie {
		q.markStale(g)
		return nil
	}
	if first.owner.gate.fullBucket() != nil {
		q.file(first.owner, true)
		return nil
	}
	return first.owner
}

// laneAtGate returns g's best lane, or nil if g had to be filed anew.
func (q *queue) laneAtGate(g *gate) *lane {
	if full := g.fullBucket(); full != nil {
		q.fileGate(g, full)
		return nil
	}
	return g.lanes.first().owner
}

// head returns l's best item, or nil if l had to be filed anew.
func (q *queue) head(l *lane) *entry {
	first := l.items.firstWithin(l.group.timeLeft(q.now))
	if first == nil || first.tie != l.tie {
		q.file(l, l.parked)
		return nil
	}
	return first.owner
}

// bestButForLimits returns the best item, or else the best of those that only
// a limit holds back, or else nil.
func (q *queue) bestButForLimits() *entry {
	for {
		if e := q.best(); e != nil || q.crowded.empty() {
			return e
		}
		if e := q.head(q.crowded.first().owner.gates.first().owner.lanes.first().owner); e != nil {
			return e
		}
	}
}
