package strategy

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/window"
)

// pollInterval bounds how long a jump of the clock goes unnoticed.
const pollInterval = time.Second

// maxBacklog is how far a caller of Insert may run ahead of free slots before it
// stands back. Otherwise it would keep the lock from the workers, and build up a
// queue that is too large for the processor's cache.
const maxBacklog = 256

// PoolConfig configures a [Pool].
type PoolConfig struct {
	// Pace is how fast functions may start. A percentage is of the items
	// inserted so far.
	Pace Pace
	// Clock tells the time, and is read at least every second while items wait.
	// The default is the system's.
	Clock window.Clock
}

// Failure is the error of one of a [Pool]'s items.
type Failure struct {
	// ID names the item.
	ID string
	// Err is what its function returned, or describes its panic, or says why it
	// could never start.
	Err error
}

// Error returns the item's ID and its error.
func (f *Failure) Error() string { return f.ID + ": " + f.Err.Error() }

// Unwrap returns f.Err.
func (f *Failure) Unwrap() error { return f.Err }

// Pool runs functions under a [Parallel], and keeps nothing across a restart.
// Each item's window is judged just before its function is called, on the same
// goroutine. An item that waits holds no goroutine, and nor does an idle Pool,
// so there is nothing to close.
//
// It is safe for concurrent use, and its functions may call Insert and Cancel.
type Pool struct {
	ctx   context.Context
	clock window.Clock

	mu       sync.Mutex
	core     *Parallel
	timed    bool // the time matters: there is spacing, or an item has had a schedule or a hold
	failures []*Failure
	workers  int         // goroutines, the scout among them
	scouting bool        // a goroutine is on its way to look for work
	timer    *time.Timer // sends a scout; nil unless it is set
	wake     time.Time   // as of the last look that found nothing
	backlog  int         // items inserted since the workers last caught up
	caughtUp sync.Cond   // signalled when all that may start has started
	idle     sync.Cond   // signalled when the last worker leaves
}

// NewPool returns an empty pool, or every fault of the pace. Functions are
// called with ctx, and once it has ended no more of them start.
func NewPool(ctx context.Context, config PoolConfig) (*Pool, error) {
	core, err := NewParallel(config.Pace)
	if err != nil {
		return nil, err
	}
	p := &Pool{ctx: ctx, clock: config.Clock, core: core, timed: config.Pace.Spacing > 0}
	p.idle.L, p.caughtUp.L = &p.mu, &p.mu
	return p, nil
}

// Insert adds a pending item, whose function is called once when it may start.
// It waits for no function and no window. An error or a panic fails only that item.
//
// An ID is refused while it is pending or in progress. Of an item that has
// ended only a failure is kept, until [Pool.Wait] returns it.
func (p *Pool) Insert(item Item, run func(ctx context.Context, start Start) error) error {
	switch {
	case run == nil:
		return fmt.Errorf("item %q has no function", item.ID)
	case item.State != "" && item.State != Pending:
		return fmt.Errorf("item %q: a pool takes only pending items, not one that is %s", item.ID, item.State)
	case item.Hold.Code != "" && item.Hold.Until.IsZero():
		return fmt.Errorf("item %q: in a pool, a hold needs an end", item.ID)
	case p.ctx.Err() != nil:
		return fmt.Errorf("item %q: the pool has stopped: %w", item.ID, context.Cause(p.ctx))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	e, err := p.core.insert(&item)
	if err != nil {
		return err
	}
	e.run = run
	p.timed = p.timed || item.Schedule != nil || !item.Hold.Until.IsZero()
	p.sendScout()
	if p.backlog++; p.backlog >= maxBacklog && p.scouting {
		p.caughtUp.Wait()
	}
	return nil
}

// Cancel drops an item that has not started, and reports whether there was one.
// That is not a failure.
func (p *Pool) Cancel(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.core.entries[id]
	if e == nil || e.phase != pending {
		return false
	}
	p.finish(e, nil)
	p.sendScout()
	return true
}

// Explain is [Parallel.Explain] at the clock's time. An item that has ended is
// no longer known.
func (p *Pool) Explain(id string) Wait {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core.Explain(id, p.now())
}

// Wait returns when every item has ended. Items that can never start fail once
// nothing else is left. If the context ends, it drops those that have not
// started and still waits for the others.
//
// The error joins a [*Failure] for each item that failed, by ID, and the
// context's cause if that dropped any. The pool is then empty, and can be used
// again. Of several calls at once, only one gets the error.
func (p *Pool) Wait() error {
	stop := context.AfterFunc(p.ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle.Broadcast()
	})
	defer stop()

	p.mu.Lock()
	defer p.mu.Unlock()
	for p.workers > 0 || !p.wake.IsZero() && p.ctx.Err() == nil {
		p.idle.Wait()
	}
	err := p.outcome()
	last := p.core.lastStart
	p.core = newParallel(p.core.pace)
	p.core.lastStart = last
	p.failures = nil
	p.sleep(time.Time{}, time.Time{})
	return err
}

// outcome is what Wait returns, once nothing runs and nothing more will start.
func (p *Pool) outcome() error {
	var errs []error
	switch {
	case p.core.all.waiting() == 0:
	case p.ctx.Err() != nil:
		errs = append(errs, context.Cause(p.ctx))
	default:
		now := p.core.queue.now
		for e := range p.core.pendingEntries() {
			_, why, _ := p.core.reason(e, now, barrier{})
			p.failures = append(p.failures, &Failure{e.id, errors.New(why)})
		}
	}
	slices.SortFunc(p.failures, func(a, b *Failure) int { return strings.Compare(a.ID, b.ID) })
	for _, f := range p.failures {
		errs = append(errs, f)
	}
	return errors.Join(errs...)
}

func (p *Pool) now() time.Time {
	if p.clock == nil {
		return time.Now().Round(0)
	}
	return p.clock.Now().Round(0)
}

// sendScout starts a goroutine to look for work, if a slot is free. There is one
// at a time, and each that finds work sends the next, so goroutines are started
// only as fast as they are needed.
func (p *Pool) sendScout() {
	if !p.scouting && p.core.all.busy() < p.core.slots() {
		p.scouting = true
		p.workers++
		go p.work()
	}
}

// work runs one item after another, until none may start.
func (p *Pool) work() {
	var e *entry
	defer func() {
		// Also reached, without the lock, if a function ends its goroutine.
		if e != nil {
			p.mu.Lock()
			p.finish(e, errors.New("its function called runtime.Goexit"))
			p.sendScout()
		}
		p.catchUp()
		if p.workers--; p.workers == 0 {
			p.idle.Broadcast()
		}
		p.mu.Unlock()
	}()

	p.mu.Lock()
	p.scouting = false
	for e = p.take(); e != nil; e = p.take() {
		run, start := e.run, Start{e.id, e.lane.group.span}
		p.mu.Unlock()
		err := call(p.ctx, run, start)
		p.mu.Lock()
		p.finish(e, err)
	}
}

// take starts the next item and returns it, or else sets the timer.
func (p *Pool) take() *entry {
	if p.ctx.Err() != nil {
		p.sleep(time.Time{}, time.Time{})
		return nil
	}
	// Reading the clock is a good part of an item's cost, so a pool that has no use for the time does it once.
	now := p.core.queue.now
	if p.timed || now.IsZero() {
		now = p.now()
	}
	p.core.advance(now)
	e, wake := p.core.candidate(now)
	if e == nil {
		p.sleep(now, wake)
		return nil
	}
	p.core.start(e, now)
	if p.core.all.waiting() > 0 {
		p.sendScout()
	}
	if !p.scouting {
		p.catchUp()
	}
	return e
}

// catchUp lets the callers of Insert go on.
func (p *Pool) catchUp() {
	p.backlog = 0
	p.caughtUp.Broadcast()
}

func (p *Pool) finish(e *entry, err error) {
	if err != nil {
		p.failures = append(p.failures, &Failure{e.id, err})
	}
	e.run = nil
	p.core.forget(e)
}

// sleep arranges for a look at the time wake, or for none if that is zero.
func (p *Pool) sleep(now, wake time.Time) {
	p.wake = wake
	switch d := min(wake.Sub(now), pollInterval); {
	case wake.IsZero() && p.timer != nil:
		p.timer.Stop()
		p.timer = nil
	case wake.IsZero():
	case p.timer != nil:
		p.timer.Reset(d)
	default:
		p.timer = time.AfterFunc(d, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.sendScout()
		})
	}
}

func call(ctx context.Context, run func(context.Context, Start) error, start Start) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n\n%s", r, debug.Stack())
		}
	}()
	return run(ctx, start)
}
