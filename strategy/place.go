package strategy

import "time"

// alarm returns when a window, or the end of a hold or a rest, may next let an item start.
func (p *Parallel) alarm() time.Time {
	var at time.Time
	if g := p.queue.asleep.first(); g != nil {
		at = g.time()
	}
	if e := p.held.first(); e != nil {
		at = sooner(at, e.time())
	}
	if !p.queue.crowded.empty() {
		at = sooner(at, p.guarded.restEnds)
	}
	return at
}

// advance brings every pending entry to where it belongs at this time.
func (p *Parallel) advance(now time.Time) {
	if now.Before(p.queue.now) {
		p.rewind()
	}
	p.queue.advance(now)
	p.followOrder()
	p.followGuards(now)
	for e := p.held.due(now); e != nil; e = p.held.due(now) {
		p.queue.add(e)
	}
	for e := p.hopeless.due(now); e != nil; e = p.hopeless.due(now) {
		p.place(e, now)
	}
	for _, e := range p.fresh {
		if e.phase == pending && e.in == nil {
			p.place(e, now)
		}
	}
	p.fresh = p.fresh[:0]
	if cap(p.fresh) > 4*maxStarts {
		p.fresh = nil
	}
}

// rewind forgets all that was concluded from the time.
func (p *Parallel) rewind() {
	for _, g := range p.queue.groups {
		p.queue.shut(g)
	}
	for e := range p.pendingEntries() {
		if e.in != nil {
			p.move(e, pending)
		}
	}
}

func (p *Parallel) place(e *entry, now time.Time) {
	switch {
	case int(e.wave) >= p.opened:
		p.stages[e.wave].shelf.put(&e.node, shelfKey(e))
	case e.heldForGood() || e.behind():
		p.blocked.put(&e.node, shelfKey(e))
	case e.buckets.stuckBucket() != nil:
		e.metGuard = true
		p.blocked.put(&e.node, shelfKey(e))
	case e.heldUntil().After(now):
		if at, ok := e.earliest(now); ok {
			p.held.put(&e.node, keyAt(at, e.tie))
		} else {
			p.hopeless.put(&e.node, keyAt(e.heldUntil(), e.tie))
		}
	default:
		p.queue.add(e)
	}
}

func (p *Parallel) unplace(e *entry) {
	if e.in == &e.lane.items {
		p.queue.remove(e)
	} else {
		e.leave()
	}
}

// openStages lets the items of the first n stages start. A stage never closes.
func (p *Parallel) openStages(n int) {
	for ; p.opened < n; p.opened++ {
		shelf := &p.stages[p.opened].shelf
		for e := shelf.first(); e != nil; e = shelf.first() {
			e.leave()
			p.fresh = append(p.fresh, e.owner)
		}
	}
}
