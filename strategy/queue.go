package strategy

import (
	"time"

	"github.com/drydock/drydock/window"
)

// A schedule reports a span's bounds only within sight of the time asked, and
// searches ten years ahead. So even "no end" and "never" are asked again.
const (
	sight        = 366 * 24 * time.Hour
	recheckNever = 9 * sight
)

// group is the items that share a schedule, and so a place in the order of
// starts. A window that opens or closes moves the group, not its items.
type group struct {
	node[group] // in ready, asleep or never, if it has lanes at home
	groupKey
	lanes map[*gate]*lane
	home  tree[lane] // the lanes with items that are not at a gate, by ID
	stale bool       // is in queue.stale

	expiry  node[group] // in queue.open, while the group is open
	span    window.Span // the window that is open
	rank    key         // its priority in that window, with no ID
	touched []*lane     // lanes whose place holds only for that window
}

type groupKey struct {
	schedule  *window.Schedule
	immediate bool
	// An end that is out of sight cannot be measured against an estimate that
	// reaches further still. Such items are grouped by it, and always ask anew.
	beyondSight time.Duration
}

func groupOf(item *Item, pace Pace) groupKey {
	k := groupKey{schedule: item.schedule(), immediate: item.Immediate}
	if need := item.need(pace); need > sight {
		k.beyondSight = need
	}
	return k
}

func (g *group) isOpen() bool { return g.expiry.in != nil }

// timeLeft returns how long an open group's window still lasts.
func (g *group) timeLeft(now time.Time) time.Duration {
	if g.span.End.IsZero() {
		return forever
	}
	return g.span.End.Sub(now)
}

// shortest returns an item at home that no other could start before.
func (g *group) shortest() *entry {
	need := g.home.least()
	return g.home.firstWithin(need).owner.items.firstWithin(need).owner
}

// lane is the items of a group that are in the same buckets, so that a full
// limit sets them aside as one.
type lane struct {
	node[lane] // at home or at a gate, if it has items
	group      *group
	buckets    *gate
	gate       *gate       // where it waits; nil at home
	items      tree[entry] // by ID
	members    int32       // entries that point here, in any phase
	touched    bool
}

// queue orders the items that only windows and limits keep from starting.
//
// Lanes, groups, gates and buckets are each filed under the key of their best
// item. As a window runs out that item may no longer fit, so a key can be too
// good, but never too bad. Hence only what comes to the front is checked.
type queue struct {
	limiter
	now    time.Time
	groups map[groupKey]*group
	stale  []*group    // to be reviewed
	ready  tree[group] // by priority
	asleep tree[group] // by when an item can next start
	never  tree[group] // by when to ask the schedule again
	open   tree[group] // by when the span is out of date
}

// enrol returns the lane for an item, and counts the item as its member.
func (q *queue) enrol(k groupKey, labels map[string]string) *lane {
	g := q.groups[k]
	if g == nil {
		g = &group{groupKey: k, lanes: map[*gate]*lane{}}
		g.owner, g.expiry.owner = g, g
		q.groups[k] = g
	}
	buckets := q.bucketsOf(labels)
	l := g.lanes[buckets]
	if l == nil {
		l = &lane{group: g, buckets: buckets}
		l.owner = l
		g.lanes[buckets] = l
	}
	l.members++
	return l
}

// release undoes enrol, so that schedules that were replaced are not kept.
func (q *queue) release(l *lane) {
	if l.members--; l.members > 0 {
		return
	}
	g := l.group
	delete(g.lanes, l.buckets)
	if len(g.lanes) == 0 {
		g.expiry.leave()
		delete(q.groups, g.groupKey)
	}
}

func (q *queue) add(e *entry) {
	l := e.lane
	l.items.put(&e.node, key{id: e.id})
	if l.in == nil || e.id < l.id || e.need < l.need {
		q.file(l, l.gate)
	}
}

func (q *queue) remove(e *entry) {
	e.leave()
	q.file(e.lane, e.lane.gate)
}

// file puts l at a gate, or at home if that is nil, under the key of its first
// item that can start now. With no such item it goes home in any case.
func (q *queue) file(l *lane, at *gate) {
	g, was := l.group, l.gate
	var first *node[entry]
	if g.isOpen() {
		first = l.items.firstWithin(g.timeLeft(q.now))
		if !l.touched {
			l.touched, g.touched = true, append(g.touched, l)
		}
	}
	if first == nil {
		at, first = nil, l.items.first()
	}
	l.gate = at
	l.leave()
	if first != nil {
		l.need = l.items.least()
		if at == nil {
			g.home.put(&l.node, key{id: first.id})
		} else {
			at.lanes.put(&l.node, key{g.rank.sec, g.rank.nsec, first.id})
		}
	}
	if was != nil && was != at {
		q.fileGate(was, was.awaits)
	}
	if at != nil {
		q.fileGate(at, at.awaits)
	}
	if was == nil || at == nil {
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
			q.file(l, nil)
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
			q.never.put(&g.node, keyAt(q.now.Add(recheckNever), g.shortest().id))
			return
		case at.After(q.now):
			q.asleep.put(&g.node, keyAt(at, g.shortest().id))
			return
		}
		q.openUp(g, span)
	}
	first := g.home.firstWithin(g.timeLeft(q.now))
	q.ready.put(&g.node, key{g.rank.sec, g.rank.nsec, first.id})
}

// openUp gives g its window and so its priority: immediate items first, and
// then the window that closes first.
func (q *queue) openUp(g *group, span window.Span) {
	g.span, g.rank = span, key{sec: endOfTime}
	if !span.End.IsZero() {
		g.rank = keyAt(span.End, "")
	}
	if g.immediate {
		g.rank.sec -= 2 * endOfTime
	}
	until := q.now.Add(1)
	if g.beyondSight == 0 {
		until = later(until, expiry(g.schedule, span, q.now))
	}
	q.open.put(&g.expiry, keyAt(until, ""))
}

// expiry returns the first instant at which s might report something other than
// the span that is open now: it ends, or a bound passes into or out of sight.
func expiry(s *window.Schedule, span window.Span, now time.Time) time.Time {
	at := span.End
	if at.IsZero() {
		at = now.Add(sight)
		if _, ahead, _ := earliest(s, at, 0); !ahead.End.IsZero() {
			at = ahead.End.Add(-sight)
		}
	}
	if !span.Begin.IsZero() {
		at = sooner(at, span.Begin.Add(sight+1))
	}
	return at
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
			full := l.buckets.fullBucket()
			if full == nil {
				return e
			}
			q.file(l, q.join(l.gate, full))
		}
	}
}

// laneAtHome returns g's best lane, or nil if g had to be filed anew.
func (q *queue) laneAtHome(g *group) *lane {
	first := g.home.firstWithin(g.timeLeft(q.now))
	if first == nil || first.id != g.id {
		q.markStale(g)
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
	if first == nil || first.id != l.id {
		q.file(l, l.gate)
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
