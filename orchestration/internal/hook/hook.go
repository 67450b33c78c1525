package hook

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/wake"
)

// HangsAfter is how long a call may take before people are told of it.
const HangsAfter = 5 * time.Minute

// Host is what a call runs within.
type Host struct {
	// Context ends the call's context. So does Term, unless it is nil.
	Context, Term context.Context
	// Running counts the call until it has returned.
	Running *sync.WaitGroup
	// Returned is raised when it has.
	Returned wake.Signal
}

// A Hook is a recurring call. Only the owner's goroutine may use its methods.
// The zero Hook is due at once.
type Hook struct {
	// Subject begins the sentence that tells of its failures.
	Subject string

	call      *call // from Start until Collect
	scheduled time.Time
	due       time.Time // zero is at once
	wanted    bool
	failures  int
	problem   string
	untold    bool // the problem began a spell of failures, and News has not returned it
}

// call is one run of the work. Its goroutine sets the fields after done before it closes that.
type call struct {
	what  Work
	end   context.CancelCauseFunc
	alive atomic.Pointer[time.Time] // when it began, or last reported progress

	done        chan struct{}
	err         error
	interrupted bool
}

// Want says whether the owner has a use for the hook. One that is not wanted
// wakes nobody and has no problem to show.
func (h *Hook) Want(wanted bool) { h.wanted = wanted }

// Due reports whether the next call's time has come by the horizon, or the
// clock has gone back to before that time was set.
func (h *Hook) Due(now, horizon time.Time) bool {
	return !h.Busy() && (!h.due.After(horizon) || now.Before(h.scheduled))
}

// Schedule sets the time of the next call.
func (h *Hook) Schedule(now, due time.Time) {
	h.scheduled = now
	h.due = due
}

// Advance brings the next call forward to a time, unless it is sooner already.
func (h *Hook) Advance(now, due time.Time) {
	if due.Before(h.due) {
		h.Schedule(now, due)
	}
}

// Hurry makes the next call due at once.
func (h *Hook) Hurry() { h.due = time.Time{} }

// Wake is when the owner has to make the next call, or zero if it need not.
func (h *Hook) Wake() time.Time {
	switch {
	case h.Busy() || !h.wanted:
		return time.Time{}
	case h.due.IsZero():
		return time.Unix(0, 0)
	}
	return h.due
}

// Work is what one call of a hook does.
type Work struct {
	// Callee names what it waits for, such as "the verifier".
	Callee string
	// Timeout ends its context. Zero is none.
	Timeout time.Duration
	// Do runs on a goroutine of its own, so it must touch nothing that the owner
	// uses before [Hook.Collect]. If it calls users' code many times, it reports
	// progress after each, so that a long run is not taken for a hung one.
	Do func(ctx context.Context, progress func()) error
}

// Start begins a call.
func (h *Hook) Start(host Host, work Work) {
	hosted, end := context.WithCancelCause(host.Context)
	c := &call{what: work, end: end, done: make(chan struct{})}
	progress := func() { c.alive.Store(new(time.Now())) }
	progress()
	h.call = c
	host.Running.Add(1)
	Go(func() error {
		if host.Term != nil {
			defer context.AfterFunc(host.Term, func() { end(context.Cause(host.Term)) })()
		}
		ctx, cancel := WithTimeout(hosted, work.Timeout)
		defer cancel()
		return work.Do(ctx, progress)
	}, func(err error) {
		c.err = err
		c.interrupted = hosted.Err() != nil
		end(nil)
		close(c.done)
		host.Returned.Raise()
		host.Running.Done()
	})
}

// Interrupt ends the context of the call that is running, if there is one.
func (h *Hook) Interrupt(cause error) {
	if h.call != nil {
		h.call.end(cause)
	}
}

// WithTimeout is [context.WithTimeout], but a timeout of zero is none.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// Busy reports whether a call has been started and not collected.
func (h *Hook) Busy() bool { return h.call != nil }

// Running reports whether a call has been started and has not returned.
func (h *Hook) Running() bool {
	if h.call == nil {
		return false
	}
	select {
	case <-h.call.done:
		return false
	default:
		return true
	}
}

// Outcome is what [Hook.Collect] found.
type Outcome int

// The outcomes.
const (
	Nothing   Outcome = iota // no call has returned
	Succeeded                // the work's results may now be read
	Failed                   // it is scheduled to be tried again
)

// Collect looks at the call under way, and takes it in if it has returned. One
// that failed because it was interrupted, or its host's context ended, is not held
// against the hook, and is due again at once. One that has run for too long
// becomes the hook's problem, and is left running.
func (h *Hook) Collect(now time.Time) Outcome {
	if !h.Busy() {
		return Nothing
	}
	if h.Running() {
		if time.Since(*h.call.alive.Load()) >= HangsAfter {
			h.complain(fmt.Errorf("%s has not answered for over five minutes", h.call.what.Callee))
		}
		return Nothing
	}
	c := h.call
	h.call = nil
	switch {
	case c.err == nil:
		h.Recover()
		return Succeeded
	case c.interrupted:
		h.Hurry()
	default:
		h.Fail(c.err, now)
	}
	return Failed
}

// Fail records a failure, and puts the next call off.
func (h *Hook) Fail(err error, now time.Time) {
	h.failures++
	h.Schedule(now, now.Add(Backoff(h.failures)))
	h.complain(err)
}

func (h *Hook) complain(err error) {
	h.untold = h.untold || h.problem == ""
	h.problem = record.Clip(fmt.Sprintf("%s: %v", h.Subject, err))
}

// Recover ends a spell of failures.
func (h *Hook) Recover() {
	h.failures = 0
	h.problem = ""
}

// Problem says what is wrong with the hook, or is empty.
func (h *Hook) Problem() string {
	if !h.wanted && !h.Busy() {
		return ""
	}
	return h.problem
}

// LastProblem is [Hook.Problem] whether or not the hook is wanted.
func (h *Hook) LastProblem() string { return h.problem }

// News returns the first problem of each spell once, and is otherwise empty.
func (h *Hook) News() string {
	if !h.untold {
		return ""
	}
	h.untold = false
	return h.problem
}
