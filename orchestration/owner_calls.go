package orchestration

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/orchestration/internal/hook"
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
	config callsConfig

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

// A call is one run of the executor.
type call struct {
	op     *operation
	cancel context.CancelCauseFunc
	// done stops it counting among the owner's goroutines.
	done func()
	// first is set on the call that starts an operation, and last on one that is marked as timed out.
	first, last bool

	// The call's goroutine sets these before it hands the call back.
	made   bool
	result Result
	err    error
	cause  error // why its context had ended when it returned, or nil
	ended  time.Time
}

func newCalls(config callsConfig, suspectsPermit *semaphore.Weighted, signal wake.Signal) calls {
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
		calling := op.operationRecord
		calling.Calling = true
		if !calling.StalledSince.IsZero() {
			calling.Stalled += max(at.now.Sub(calling.StalledSince), 0)
			calling.StalledSince = time.Time{}
		}
		b.save(r.id(), save{op: op, called: &calling})
	}
	return !c.suspects.running
}

// launch says how a call came about.
type launch struct {
	// given is the operation for the executor, but for the fields that launch sets.
	given *Operation
	// first says that the call starts its operation.
	first bool
	// decided is when it was proposed, by the monotonic clock.
	decided time.Time
}

// launch calls the executor for an operation whose call is committed.
func (c *calls) launch(r *rollout, op *operation, at moment, how launch) {
	if took := time.Since(how.decided); how.first && r.spec().Timeout > 0 && took >= r.spec().Timeout {
		// The store has used the whole timeout up. The operation would be put back uncalled, again and again.
		op.Stalled = took
		r.changed(op)
	}
	ctx, cancel := context.WithCancelCause(at.lease.Term())
	run := &call{op: op, cancel: cancel, done: sync.OnceFunc(at.host.Running.Done), first: how.first}
	run.last = !how.first && op.Polled && r.timedOut(op, at.now)
	given := how.given
	given.Deadline = r.timesOutAt(op)
	given.TimedOut = run.last
	given.Fence = r.committed.progress.Fence
	inTime := c.inTime(r, op, how)

	c.running[op] = run
	c.due.remove(op)
	c.track(r, op)
	c.launched++
	at.host.Running.Add(1)
	c.returns.expect(run)

	config, returns, shutdown := c.config, c.returns, at.host.Context
	hook.Go(func() (err error) {
		run.made = ctx.Err() == nil && inTime(config.now())
		if !run.made {
			return nil
		}
		if run.last {
			defer time.AfterFunc(config.grace, func() { cancel(ErrTimeout) }).Stop()
		}
		run.result, err = config.executor.Execute(ctx, *given)
		run.result.Outputs = maps.Clone(run.result.Outputs) // The executor may use the map again.
		return err
	}, func(err error) {
		if shutdown.Err() != nil && errors.Is(err, ErrShutdown) {
			cancel(ErrShutdown) // The executor has cut the grace period short.
		}
		run.err = err
		run.cause = context.Cause(ctx)
		run.ended = config.now()
		cancel(nil)
		returns.handBack(run)
		run.done()
	})
}

// inTime returns the last check before the executor is called. The commit may
// have taken any time at all, so the moment is judged again.
func (c *calls) inTime(r *rollout, op *operation, how launch) func(now time.Time) bool {
	if !how.first {
		cutoff := r.cutoff(op)
		return func(now time.Time) bool { return cutoff.IsZero() || !now.After(cutoff) }
	}
	opened, tooLate := op.Window.Begin, r.tooLate(op, op.Window, op.StartedAt)
	// An older decision rests on a policy that may have changed long since.
	stale := how.decided.Add(c.config.lease)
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
		time.AfterFunc(abandonedGrace, run.done)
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
