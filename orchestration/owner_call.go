package orchestration

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/orchestration/internal/wake"
)

// A call is one run of the executor, on a goroutine of its own.
type call struct {
	// op is the owner's, and the call's goroutine must not touch it. given is what the executor is told of it.
	op    *operation
	given Operation
	// first is set on the call that starts an operation, and last on one that is marked as timed out.
	first, last bool
	// inTime is asked just before the executor is called, which it is only if the answer is yes.
	inTime func(now time.Time) bool

	// These are set by start.
	config  *callsConfig
	returns *returns
	host    hook.Host
	ctx     context.Context
	cancel  context.CancelCauseFunc
	counted sync.Once
	// awaited is used only by returns, under its lock.
	awaited bool

	// The call's goroutine sets these before it hands the call back.
	made   bool
	result Result
	err    error
	cause  error // why its context had ended when it returned, or nil
	ended  time.Time
}

// start runs the call for as long as the host's term lasts, and then hands it back to returns.
func (c *call) start(config *callsConfig, returns *returns, host hook.Host) {
	c.config = config
	c.returns = returns
	c.host = host
	c.ctx, c.cancel = context.WithCancelCause(host.Term)
	host.Running.Add(1)
	returns.expect(c)
	hook.Go(c.execute, c.finish)
}

func (c *call) execute() (err error) {
	c.made = c.ctx.Err() == nil && c.inTime(c.config.now())
	if !c.made {
		return nil
	}
	if c.last {
		defer time.AfterFunc(c.config.grace, func() { c.cancel(ErrTimeout) }).Stop()
	}
	c.result, err = c.config.executor.Execute(c.ctx, c.given)
	c.result.Outputs = maps.Clone(c.result.Outputs) // The executor may use the map again.
	return err
}

func (c *call) finish(err error) {
	if c.host.Context.Err() != nil && errors.Is(err, ErrShutdown) {
		c.cancel(ErrShutdown) // The executor has cut the grace period short.
	}
	c.err = err
	c.cause = context.Cause(c.ctx)
	c.ended = c.config.now()
	c.cancel(nil)
	c.returns.handBack(c)
	c.stopCounting()
}

// stopCounting takes the call from the goroutines that the owner waits for. It may be repeated.
func (c *call) stopCounting() { c.counted.Do(c.host.Running.Done) }

// returns carries calls from the executor's goroutines back to the owner's. Handing one back never blocks.
type returns struct {
	owner   wake.Signal // raised by each call
	allBack wake.Signal // raised when no more are awaited

	mu       sync.Mutex
	awaited  int // how many calls have their field awaited set
	returned []*call
}

func newReturns(owner wake.Signal) *returns {
	return &returns{owner: owner, allBack: wake.NewSignal()}
}

func (r *returns) expect(run *call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run.awaited = true
	r.awaited++
}

// handBack does nothing for a call that was given up.
func (r *returns) handBack(run *call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run.awaited {
		r.returned = append(r.returned, run)
		r.stopAwaiting(run)
		r.owner.Raise()
	}
}

func (r *returns) giveUp(run *call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run.awaited {
		r.stopAwaiting(run)
	}
}

func (r *returns) stopAwaiting(run *call) {
	run.awaited = false
	r.awaited--
	if r.awaited == 0 {
		r.allBack.Raise()
	}
}

// take returns the calls that have come back, in that order.
func (r *returns) take() []*call {
	r.mu.Lock()
	defer r.mu.Unlock()
	returned := r.returned
	r.returned = nil
	return returned
}

// allReturned reports whether no call is awaited.
func (r *returns) allReturned() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.awaited == 0
}

// awaitAll returns when no call is awaited, or after the limit.
func (r *returns) awaitAll(limit time.Duration) {
	r.allBack.Lower()
	if limit > 0 && !r.allReturned() {
		_ = r.allBack.Wait(context.Background(), limit)
	}
}
