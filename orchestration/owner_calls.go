package orchestration

import (
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/orchestration/internal/wake"
)

const (
	// abandonedGrace is how long Run, Start and Reconcile wait for the call of an
	// abandoned operation before they return. It may never do so.
	abandonedGrace = 2 * time.Second
)

// calls is the owner's part that calls the executor for the operations in
// progress. It decides when each is called again, and ends those that must not be.
type calls struct {
	config *callsConfig

	running map[*operation]*call
	returns *returns
	// An operation in progress that has no call is due, or has a timer for when it
	// will be. One that has a call has a timer for its timeout.
	due    queue
	timers timers

	suspects suspects
	launched int // since the last step began
	// latest is the time of the last step, or zero before the first.
	latest time.Time
}

type callsConfig struct {
	executor                   Executor
	now                        func() time.Time
	lease, grace, pollInterval time.Duration
}

func newCalls(config *callsConfig, suspectsPermit *semaphore.Weighted, signal wake.Signal) calls {
	return calls{config: config, suspects: suspects{permit: suspectsPermit}, running: map[*operation]*call{}, returns: newReturns(signal)}
}

// idle reports whether every call has been answered, and its answer taken in.
func (c *calls) idle() bool { return len(c.running) == 0 }

func (c *calls) anyDue() bool { return c.due.len() > 0 }

// track sets the timer of an operation that has changed.
func (c *calls) track(r *rollout, op *operation) {
	var due time.Time
	switch running := c.running[op]; {
	case op.State != InProgress:
		c.due.remove(op)
	case running == nil:
		due = soonest(latest(op.NextCall, time.Unix(0, 0)), r.timesOutAt(op))
	case !running.last:
		due = r.timesOutAt(op)
	}
	c.timers.set(op, due)
}

// fireTimers ends the contexts of the calls that have timed out, and queues the operations that are due.
func (c *calls) fireTimers(now time.Time) {
	for _, op := range c.timers.takeDue(now) {
		if running := c.running[op]; running != nil {
			running.cancel(ErrTimeout)
		} else {
			c.due.push(op)
		}
	}
}

// reviewDue fails the due operations that must not be called again, and marks those that have to wait.
func (c *calls) reviewDue(r *rollout, now time.Time) {
	c.fireTimers(now)
	for op := range c.due.all() {
		why := r.whyHopeless(op, now)
		switch {
		case why != "":
			if op.Errors > 0 {
				why += " (" + op.Message + ")"
			}
			r.move(op, Failed, why+"; its outcome is unknown", now)
		case op.NextCall.After(now) && !r.timedOut(op, now):
			// The clock has gone back, or the timeout has been raised.
			c.due.remove(op)
			c.track(r, op)
		}
	}
	c.stallBehindSuspects(r, now)
}

// propose adds the due calls to the batch, and reports whether operations may
// start beside them. They may not while a suspect runs or waits to.
func (c *calls) propose(r *rollout, b *batch, at moment) (othersMayStart bool) {
	if c.suspects.running {
		return false
	}
	due := c.due.first(batchCalls)
	if suspect := c.firstSuspect(); suspect != nil {
		if !c.idle() || r.working.unsaved.has(suspect) || !c.suspects.begin() {
			return false
		}
		due = []*operation{suspect}
	}
	for _, op := range due {
		if b.full() {
			break
		}
		early := op.NextCall.After(at.horizon) && !r.timedOut(op, at.now)
		// An unsaved operation is saved first, and called with the next commit.
		if early || r.working.unsaved.has(op) {
			continue
		}
		calling := b.copyOf(op)
		calling.Calling = true
		if !calling.StalledSince.IsZero() {
			calling.Stalled += max(at.now.Sub(calling.StalledSince), 0)
			calling.StalledSince = time.Time{}
		}
		b.save(r.id(), save{op: op, called: calling})
	}
	return !c.suspects.running
}

// launch makes a call that is committed. It was proposed at the time decided, by the monotonic clock.
func (c *calls) launch(r *rollout, run *call, at moment, decided time.Time) {
	op := run.op
	if took := time.Since(decided); run.first && r.spec().Timeout > 0 && took >= r.spec().Timeout {
		// The store has used the whole timeout up. The operation would be put back uncalled, again and again.
		op.Stalled = took
		r.changed(op)
	}
	run.last = !run.first && op.Polled && r.timedOut(op, at.now)
	run.given.Deadline = r.timesOutAt(op)
	run.given.TimedOut = run.last
	run.given.Fence = r.committed.progress.Fence
	run.inTime = c.inTime(r, run, decided)

	c.running[op] = run
	c.due.remove(op)
	c.track(r, op)
	c.launched++
	run.start(c.config, c.returns, at.hostUnderLease())
}

// inTime returns the last check before the executor is called. The commit may
// have taken any time at all, so the moment is judged again.
func (c *calls) inTime(r *rollout, run *call, decided time.Time) func(now time.Time) bool {
	op := run.op
	if !run.first {
		cutoff := r.cutoff(op)
		return func(now time.Time) bool { return cutoff.IsZero() || !now.After(cutoff) }
	}
	opened, tooLate := op.Window.Begin, r.tooLate(op, op.Window, op.StartedAt)
	// An older decision rests on a policy that may have changed long since.
	stale := decided.Add(c.config.lease)
	return func(now time.Time) bool {
		return !now.Before(opened) && now.Before(tooLate) && time.Now().Before(stale)
	}
}

// abandon ends the context of an operation's call, and stops waiting for its answer.
func (c *calls) abandon(op *operation) {
	if run := c.running[op]; run != nil {
		run.cancel(ErrAbandoned)
		c.returns.giveUp(run)
		delete(c.running, op)
		time.AfterFunc(abandonedGrace, run.stopCounting)
	}
}

// awaitQuickAnswers gives the calls that were just made a moment to answer, as
// one commit of many answers costs little more than a commit of one.
func (c *calls) awaitQuickAnswers(commitTakes time.Duration) {
	if c.launched > 1 {
		c.returns.awaitAll(min(commitTakes/2, 2*time.Millisecond))
	}
	c.launched = 0
}
