package strategy

import (
	"math"
	"time"
)

// An outlook is a key that says how soon an item could start: at a time, or
// else one of these, which come after every time.
const (
	someday = endOfTime + iota
	never
)

// soonest returns a pending entry of an open stage that could start soonest,
// or nil, and its outlook.
func (p *Parallel) soonest(now time.Time) (*entry, key) {
	for _, e := range p.proposals[p.confirmed:] {
		if e.phase == proposed {
			return e, keyAt(now, e.tie)
		}
	}
	p.advance(now)
	if e := p.queue.bestButForLimits(); e != nil {
		return e, keyAt(now, e.tie)
	}
	var best *entry
	outlook := key{sec: math.MaxInt64}
	consider := func(e *entry, k key) {
		if e != nil && k.before(&outlook) {
			best, outlook = e, k
		}
	}
	if g := p.queue.asleep.first(); g != nil {
		consider(g.owner.shortest(), g.key)
	}
	if e := p.held.first(); e != nil {
		consider(e.owner, e.key)
	}
	consider(front(&p.blocked, now, false))
	if g := p.queue.never.first(); g != nil {
		consider(g.owner.shortest(), key{sec: never, tie: g.tie})
	}
	if e := p.hopeless.first(); e != nil {
		consider(e.owner, key{sec: never, tie: e.tie})
	}
	return best, outlook
}

// shelfKey is e's key on a shelf, where entries are taken to be able to start
// at once until front finds out otherwise.
func shelfKey(e *entry) key { return key{sec: -endOfTime, tie: e.tie} }

// front returns an entry of a shelf that could start soonest, or nil, and its
// outlook. They are let go at from if fixed is set, and otherwise at some
// unknown time after it. An entry that is found to be late moves back, so that
// it is not looked at on the next call.
func front(shelf *tree[entry], from time.Time, fixed bool) (*entry, key) {
	for n := shelf.first(); n != nil; n = shelf.first() {
		e, outlook := n.owner, key{sec: someday, tie: n.tie}
		at, ok := e.earliest(from)
		switch {
		case !ok:
			outlook.sec = never
		case !fixed:
			return e, outlook
		case !e.heldForGood():
			if outlook = keyAt(at, e.tie); at.Equal(from) {
				return e, outlook
			}
		}
		if n.key == outlook {
			return e, outlook
		}
		shelf.put(n, outlook)
	}
	return nil, key{}
}
