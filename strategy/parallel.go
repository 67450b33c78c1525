package strategy

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/window"
)

// maxStarts bounds a plan, and so a driver's commit.
const maxStarts = 1024

// maxSpare bounds the entries that are kept for reuse.
const maxSpare = 2048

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
	// Guards tells the manager whether to ask again when other rollouts have changed who is down.
	Guards down.Wait
	// Done is set when nothing is pending or in progress. For [Waves], the last
	// soak is over and verified too, and it is neither paused nor halted.
	Done bool
}

// Parallel decides which items start when, under their windows and a [Pace].
//
// It leaves no slot empty while some item may start. Immediate items go first,
// then those with the fewest deferrals, then the one whose window closes first,
// then the lowest ID. An item that
// cannot start holds up no other.
//
// It is not safe for concurrent use.
type Parallel struct {
	pace      Pace
	lastStart time.Time

	entries map[string]*entry // by ID
	spare   []*entry          // forgotten, and to be used again
	all     tally
	guarded guarded
	ordered ordered

	// A pending entry is in one of these places, or on a closed stage's shelf.
	fresh    []*entry    // not looked at since it changed; may hold leftovers
	queue    queue       // only windows and limits keep it back
	held     tree[entry] // by the first usable instant after its hold
	hopeless tree[entry] // has no window after its hold; by when to ask again
	blocked  tree[entry] // a shelf of those whose hold has no end, or that a guard or the order keeps back

	proposals []*entry
	confirmed int // how many of proposals were started, in order
	starts    []Start

	// Waves sets these. Without it there is one stage, which is open.
	stages []stage
	opened int // how many stages are open
	waved  bool
	round  int // of the failure budget
}

// stage is the items of one wave.
type stage struct {
	tally
	shelf tree[entry] // the pending ones, until it opens
	slots *bucket     // nil unless the wave has a parallel of its own
	// provisional counts its successes whose cohorts are not done.
	provisional int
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
	_, err := p.insert(&item)
	return err
}

func (p *Parallel) insert(item *Item) (*entry, error) {
	phase, err := p.check(item)
	if err != nil {
		return nil, err
	}
	if p.entries[item.ID] != nil {
		return nil, fmt.Errorf("item %q was already inserted", item.ID)
	}
	e := p.newEntry()
	e.lane = p.queue.enrol(groupOf(item, p.pace))
	e.owner = e
	e.id = item.ID
	e.buckets = p.bucketsFor(e, item, phase)
	p.entries[item.ID] = e
	p.adopt(e, item, phase)
	return e, nil
}

// forget ends an entry and frees its ID and memory. It still counts towards
// percentages.
func (p *Parallel) forget(e *entry) {
	p.move(e, canceled)
	p.queue.release(e.lane.group)
	delete(p.entries, e.id)
	if len(p.spare) < maxSpare {
		p.spare = append(p.spare, e)
	}
}

// newEntry returns an empty entry. It prefers one that was forgotten, which is
// still in the processor's cache.
func (p *Parallel) newEntry() *entry {
	if len(p.spare) == 0 {
		return new(entry)
	}
	last := len(p.spare) - 1
	e := p.spare[last]
	p.spare = p.spare[:last]
	*e = entry{}
	return e
}

// pendingEntries yields the entries in that phase, in no order.
func (p *Parallel) pendingEntries() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, e := range p.entries {
			if e.phase == pending && !yield(e) {
				return
			}
		}
	}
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
	buckets := e.buckets
	if !buckets.fits(item.Labels) || p.slotsOf(&item) != p.stages[e.wave].slots || p.guarded.shared != nil && phase == pending {
		buckets = p.bucketsFor(e, &item, phase)
	}
	if k, was := groupOf(&item, p.pace), e.lane.group; k != was.groupKey || buckets != e.buckets {
		e.lane = p.queue.enrol(k)
		e.buckets = buckets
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
	p.start(e, at.Round(0))
}

// Next returns what is to start now, and when to ask again. It only proposes: a
// start that is not reported through [Parallel.Started] is proposed again.
//
// Time may jump either way. A step back costs a pass over the pending items.
func (p *Parallel) Next(now time.Time) Plan {
	p.withdraw()
	plan := p.propose(now.Round(0))
	plan.Done = p.all.unfinished() == 0
	return plan
}

// propose reserves slots for the items that may start.
func (p *Parallel) propose(now time.Time) Plan {
	p.advance(now)
	var plan Plan
	for {
		e, wake := p.candidate(now)
		if e == nil || len(p.starts) == maxStarts {
			plan.Wake = wake
			plan.Guards = p.guardWait()
			return plan
		}
		p.move(e, proposed)
		p.proposals = append(p.proposals, e)
		p.starts = append(p.starts, Start{e.id, e.lane.group.span})
		plan.Start = p.starts
	}
}

// candidate returns the item that may start now, if any, and the next time at
// which one might. That is zero if it takes a report.
func (p *Parallel) candidate(now time.Time) (*entry, time.Time) {
	if p.all.busy() >= p.slots() {
		return nil, time.Time{}
	}
	e, at := p.queue.best(), now
	if e == nil {
		if at = p.alarm(); at.IsZero() {
			return nil, at
		}
	}
	if p.pace.Spacing > 0 {
		if spaced := p.spacedUntil(now); spaced.After(at) {
			return nil, spaced
		}
	}
	return e, at
}

func (p *Parallel) start(e *entry, at time.Time) {
	p.lastStart = later(p.lastStart, at)
	if states[e.phase] == Pending {
		p.move(e, inProgress)
	}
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

// slotsOf returns the bucket for the parallel of an item's wave, or nil if that has none.
func (p *Parallel) slotsOf(item *Item) *bucket {
	if !p.waved {
		return nil
	}
	return p.stages[item.Wave].slots
}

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
	if phase == failed && item.Round != p.round {
		phase = forgiven
	}
	p.ordered.enrol(e, item.Labels)
	e.need = p.pace.EstimateOf(*item)
	e.inserted = item.Inserted
	e.phase = phase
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
	p.countInCohort(e, n)
	var targeted, busy int
	if !e.inserted {
		targeted = n
	}
	if e.phase.takesSlot() {
		busy = n
	}
	p.queue.count(e.buckets, targeted, busy)
	if e.phase == proposed {
		p.countProposal(e, n)
	}
}

// move changes only the phase of an entry.
func (p *Parallel) move(e *entry, to phase) {
	from, stage := e.phase, &p.stages[e.wave]
	p.countInCohort(e, -1)
	e.phase = to
	p.countInCohort(e, 1)
	p.all.in[from]--
	p.all.in[to]++
	stage.in[from]--
	stage.in[to]++
	switch {
	case to.takesSlot() && !from.takesSlot():
		p.queue.count(e.buckets, 0, 1)
	case from.takesSlot() && !to.takesSlot():
		p.queue.count(e.buckets, 0, -1)
	}
	if from == proposed {
		p.countProposal(e, -1)
	}
	if to == proposed {
		p.countProposal(e, 1)
	}
	p.unplace(e)
	if to == pending {
		p.fresh = append(p.fresh, e)
	}
}
