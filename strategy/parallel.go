package strategy

import (
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/window"
)

// maxStarts bounds a plan, and so a driver's commit.
const maxStarts = 1024

// Start proposes that an item start now.
type Start struct {
	// ID names the item.
	ID string
	// Window is the span of its schedule that is open.
	Window window.Span
}

// Plan is a strategy's answer to "what now?".
type Plan struct {
	// Start lists what is to start, in order of priority, at most 1,024 at a
	// time. The slice is valid until the next call of Next.
	Start []Start
	// Wake is when to ask again if all of Start is started and nothing else is
	// reported. It is zero if only a report can change anything.
	Wake time.Time
	// Halt is why [Waves] starts nothing and opens no wave, if it has a cause.
	Halt Halt
	// Verify asks for the current wave to be checked: it is soaking, or still
	// awaits a good verdict. See [Waves.Verified].
	Verify bool
	// Done is set when nothing is pending or in progress. For [Waves], the last
	// soak is over and verified too, and it is neither paused nor halted.
	Done bool
}

// Parallel decides which items start when, under their windows and a [Pace].
//
// It leaves no slot empty while some item may start. Immediate items go first,
// then the one whose window closes first, then the lowest ID. An item that
// cannot start holds up no other.
//
// It is not safe for concurrent use.
type Parallel struct {
	pace      Pace
	lastStart time.Time

	entries map[string]*entry
	spare   []entry // allocated in bulk, as entries are never removed
	all     tally

	// A pending entry is in one of these places, or on a closed stage's shelf.
	fresh    []*entry    // not looked at since it changed; may hold leftovers
	queue    queue       // only windows and limits keep it back
	held     tree[entry] // by the first usable instant after its hold
	hopeless tree[entry] // has no window after its hold; by when to ask again
	blocked  tree[entry] // a shelf of those whose hold has no end

	proposals []*entry
	confirmed int // how many of proposals were started, in order
	starts    []Start

	// Waves sets these. Without it there is one stage, which is open.
	stages   []stage
	opened   int // how many stages are open
	waved    bool
	round    int
	failures int // in that round
}

// stage is the items of one wave.
type stage struct {
	tally
	shelf tree[entry] // the pending ones, until it opens
}

// NewParallel returns a strategy with no items, or every fault of the pace.
func NewParallel(pace Pace) (*Parallel, error) {
	if err := (Config{Pace: pace}).Validate(); err != nil {
		return nil, err
	}
	return newParallel(pace), nil
}

func newParallel(pace Pace) *Parallel {
	return &Parallel{
		pace:    pace,
		entries: map[string]*entry{},
		queue:   queue{limiter: newLimiter(pace.Limits), groups: map[groupKey]*group{}},
		stages:  make([]stage, 1),
		opened:  1,
	}
}

// Insert adds an item, in any state and at any time. It refuses an ID that it
// already has.
func (p *Parallel) Insert(item Item) error {
	phase, err := p.check(&item)
	if err != nil {
		return err
	}
	if p.entries[item.ID] != nil {
		return fmt.Errorf("item %q was already inserted", item.ID)
	}
	if len(p.spare) == 0 {
		p.spare = make([]entry, min(len(p.entries)+1, 512))
	}
	e := &p.spare[0]
	p.spare = p.spare[1:]
	e.owner, e.id, e.serial = e, item.ID, int32(len(p.entries))
	p.entries[item.ID] = e
	e.lane = p.queue.enrol(groupOf(&item, p.pace), item.Labels)
	p.adopt(e, &item, phase)
	return nil
}

// Update replaces the item that has the same ID. This is how a driver reports
// that one has ended, was put back or retried, is held, or has other labels or
// another schedule.
func (p *Parallel) Update(item Item) error {
	phase, err := p.check(&item)
	if err != nil {
		return err
	}
	e := p.entries[item.ID]
	if e == nil {
		return fmt.Errorf("item %q was never inserted", item.ID)
	}
	p.unplace(e)
	p.count(e, -1)
	if k, was := groupOf(&item, p.pace), e.lane; k != was.group.groupKey || !was.buckets.fits(item.Labels) {
		e.lane = p.queue.enrol(k, item.Labels)
		p.queue.release(was)
	}
	p.adopt(e, &item, phase)
	return nil
}

// Cancel ends a pending item as Canceled, and reports whether there was one.
// An item in progress is left to run.
func (p *Parallel) Cancel(id string) bool {
	e := p.entries[id]
	if e == nil || states[e.phase] != Pending {
		return false
	}
	p.move(e, canceled)
	return true
}

// Started reports that a proposed start was made at the given time. The item is
// then in progress until it is updated. An unknown ID is ignored.
func (p *Parallel) Started(id string, at time.Time) {
	var e *entry
	if p.confirmed < len(p.proposals) && p.proposals[p.confirmed].id == id {
		e = p.proposals[p.confirmed]
		p.confirmed++
	} else if e = p.entries[id]; e == nil {
		return
	}
	p.lastStart = later(p.lastStart, at.Round(0))
	if states[e.phase] == Pending {
		p.move(e, inProgress)
	}
}

// Next returns what is to start now, and when to ask again. It only proposes: a
// start that is not reported through [Parallel.Started] is proposed again.
//
// Time may jump either way. A step back costs a pass over the pending items.
func (p *Parallel) Next(now time.Time) Plan {
	p.withdraw()
	plan := p.propose(now.Round(0), maxStarts)
	plan.Done = p.all.unfinished() == 0
	return plan
}

// propose reserves slots for up to most items.
func (p *Parallel) propose(now time.Time, most int) Plan {
	p.advance(now)
	var plan Plan
	for p.all.busy() < p.slots() {
		e, spaced := p.queue.best(), p.spacedUntil(now)
		if e == nil {
			if at := p.alarm(); !at.IsZero() {
				plan.Wake = later(at, spaced)
			}
			break
		}
		if spaced.After(now) || len(p.starts) == most {
			plan.Wake = later(now, spaced)
			break
		}
		p.move(e, proposed)
		p.proposals = append(p.proposals, e)
		p.starts = append(p.starts, Start{e.id, e.lane.group.span})
	}
	if len(p.starts) > 0 {
		plan.Start = p.starts
	}
	return plan
}

// withdraw takes back the proposals that were not acted on.
func (p *Parallel) withdraw() {
	for _, e := range p.proposals[p.confirmed:] {
		if e.phase == proposed {
			p.move(e, pending)
		}
	}
	p.proposals, p.starts, p.confirmed = p.proposals[:0], p.starts[:0], 0
}

func (p *Parallel) slots() int { return p.pace.Parallel.room(p.all.targeted) }

// spacedUntil returns the time before which spacing allows no further start.
func (p *Parallel) spacedUntil(now time.Time) time.Time {
	switch {
	case p.pace.Spacing == 0:
	case p.all.in[proposed] > 0:
		return now.Add(p.pace.Spacing)
	case !p.lastStart.IsZero():
		return p.lastStart.Add(p.pace.Spacing)
	}
	return time.Time{}
}

// alarm returns when a window or the end of a hold next lets an item start.
func (p *Parallel) alarm() time.Time {
	var at time.Time
	if g := p.queue.asleep.first(); g != nil {
		at = g.time()
	}
	if e := p.held.first(); e != nil {
		at = sooner(at, e.time())
	}
	return at
}

// advance brings every pending entry to where it belongs at this time.
func (p *Parallel) advance(now time.Time) {
	if now.Before(p.queue.now) {
		p.rewind()
	}
	p.queue.advance(now)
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
	for _, e := range p.entries {
		if e.in != nil {
			p.move(e, pending)
		}
	}
}

func (p *Parallel) place(e *entry, now time.Time) {
	switch {
	case int(e.wave) >= p.opened:
		p.stages[e.wave].shelf.put(&e.node, shelfKey(e))
	case e.heldForGood():
		p.blocked.put(&e.node, shelfKey(e))
	case e.heldUntil().After(now):
		if at, ok := e.earliest(now); ok {
			p.held.put(&e.node, keyAt(at, e.id))
		} else {
			p.hopeless.put(&e.node, keyAt(e.heldUntil(), e.id))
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

func (p *Parallel) check(item *Item) (phase, error) {
	phase, known := phaseOf(item.State)
	switch {
	case item.ID == "":
		return 0, errors.New("an item has no ID")
	case !known:
		return 0, fmt.Errorf("item %q: unknown state %q", item.ID, item.State)
	case item.Estimate < 0:
		return 0, fmt.Errorf("item %q: the estimate %s is negative", item.ID, item.Estimate)
	case p.waved && (item.Wave < 0 || item.Wave >= len(p.stages)):
		return 0, fmt.Errorf("item %q: wave %d is not between 0 and %d", item.ID, item.Wave, len(p.stages)-1)
	}
	return phase, nil
}

// adopt fills an entry that has its lane, but is neither placed nor counted.
func (p *Parallel) adopt(e *entry, item *Item, phase phase) {
	e.need, e.inserted, e.round, e.phase = item.need(p.pace), item.Inserted, int32(item.Round), phase
	if p.waved {
		e.wave = int16(item.Wave)
	}
	e.hold = nil
	if phase == pending {
		if item.Hold.Code != "" || !item.Hold.Until.IsZero() {
			e.hold = &Hold{item.Hold.Code, item.Hold.Until.Round(0)}
		}
		p.fresh = append(p.fresh, e)
	}
	p.count(e, 1)
}

// count adds e to every number that it is part of, or with n = -1 removes it.
func (p *Parallel) count(e *entry, n int) {
	p.all.add(e, n)
	p.stages[e.wave].add(e, n)
	if e.phase == failed && int(e.round) == p.round {
		p.failures += n
	}
	var targeted, busy int
	if !e.inserted {
		targeted = n
	}
	if e.phase.takesSlot() {
		busy = n
	}
	p.queue.count(e.lane.buckets, targeted, busy)
}

// move changes only the phase of an entry, and neither from nor to failed.
func (p *Parallel) move(e *entry, to phase) {
	from, stage := e.phase, &p.stages[e.wave]
	e.phase = to
	p.all.in[from]--
	p.all.in[to]++
	stage.in[from]--
	stage.in[to]++
	switch {
	case to.takesSlot() && !from.takesSlot():
		p.queue.count(e.lane.buckets, 0, 1)
	case from.takesSlot() && !to.takesSlot():
		p.queue.count(e.lane.buckets, 0, -1)
	}
	p.unplace(e)
	if to == pending {
		p.fresh = append(p.fresh, e)
	}
}
