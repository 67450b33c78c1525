package orchestration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/document"
)

const (
	// An operation that so many crashes interrupted may be their cause, and is resumed alone.
	suspectAfter = 2
	// After so many it fails, so that one runtime cannot keep a process down.
	poisonousAfter = suspectAfter + 3
)

// A call is one run of the executor.
type call struct {
	ticket
	cancel context.CancelCauseFunc
	first  bool // it starts the operation
	last   bool // it is marked as timed out

	// The call's goroutine sets these before it posts its letter.
	made   bool
	result Result
	err    error
	cause  error // why its context had ended, when it returned
	ended  time.Time
}

func (d *driver) deadline(t *task) time.Time {
	if d.header.Spec.Timeout == 0 {
		return time.Time{}
	}
	return t.StartedAt.Add(d.header.Spec.Timeout)
}

func (d *driver) timedOut(t *task, now time.Time) bool {
	deadline := d.deadline(t)
	return !deadline.IsZero() && !now.Before(deadline)
}

// cutoff is the last moment for calling an operation that may have done nothing yet, or zero.
func (d *driver) cutoff(t *task) time.Time {
	if t.Polled || t.Window.End.IsZero() {
		return time.Time{}
	}
	return t.Window.End.Add(d.header.Spec.overrun())
}

// salvage takes up an operation whose call died with its owner.
func (d *driver) salvage(t *task) {
	t.Calling, t.Interrupted, t.newsworthy = false, true, true
	t.Crashes++
	t.Message = "interrupted by a crash, and to be resumed"
	if t.Crashes >= suspectAfter {
		t.Message = fmt.Sprintf("interrupted by %d crashes, and to be resumed alone", t.Crashes)
	}
	d.changed(t)
}

// giveUp fails the due operations that must not be called again.
func (d *driver) giveUp(now time.Time) {
	sift(&d.ready, inReady, func(t *task) bool {
		if t.State != InProgress || t.call != nil {
			return false
		}
		var why string
		switch cutoff := d.cutoff(t); {
		case t.Crashes >= poisonousAfter:
			why = fmt.Sprintf("the process crashed %d times while this operation ran", t.Crashes)
		case !t.Polled && d.timedOut(t, now):
			why = d.timeoutMessage()
		case !cutoff.IsZero() && now.After(cutoff):
			why = fmt.Sprintf("it could not be taken up again by %s, which is %s past its window",
				formatTime(cutoff), document.FormatDuration(d.header.Spec.overrun()))
		case t.NextCall.After(now) && !d.timedOut(t, now):
			d.arm(t)
			return false
		default:
			return true
		}
		if t.Errors > 0 {
			why += " (" + t.Message + ")"
		}
		d.move(t, Failed, why+"; its outcome is unknown", now)
		return false
	})
}

func (d *driver) timeoutMessage() string {
	return "timed out after " + document.FormatDuration(d.header.Spec.Timeout)
}

// proposeCalls adds the due calls to the batch. It reports whether a suspect
// runs or is about to, in which case nothing else may.
func (d *driver) proposeCalls(b *batch) (exclusive bool) {
	if d.calls == 0 {
		d.leaveSolitude()
	}
	due := d.ready
	if i := slices.IndexFunc(due, func(t *task) bool { return t.Crashes >= suspectAfter }); i >= 0 {
		if d.calls > 0 || !d.m.solitary.TryAcquire(1) {
			return true
		}
		due, d.alone = due[i:i+1], true
	} else if d.alone {
		return true
	}
	for _, t := range due[:min(len(due), batchCalls)] {
		if t.dirty || b.size >= 2*batchSize || t.NextCall.After(d.horizon(b.now)) && !d.timedOut(t, b.now) {
			continue
		}
		calling := t.attempt
		calling.Calling = true
		d.write(b, save{task: t, lock: t.lock, proposed: &calling}, &calling)
	}
	return d.alone
}

func (d *driver) leaveSolitude() {
	if d.alone {
		d.alone = false
		d.m.solitary.Release(1)
	}
}

// launch calls the executor for a task whose call is committed. The commit may
// have taken any time at all, so the moment is judged again first.
func (d *driver) launch(t *task, first bool, decided time.Time) {
	m, mail, executor, errands := d.m, d.mail, d.kind.Executor, d.errands
	ctx, cancel := context.WithCancelCause(d.lease.term())
	c := &call{cancel: cancel, first: first, last: !first && t.Polled && d.timedOut(t, m.now())}
	op := d.operation(&t.attempt)
	op.Deadline, op.TimedOut, op.Fence = d.deadline(t), c.last, d.progress.Fence
	opened, missed, cutoff := t.Window.Begin, d.lastChance(t, t.Window, t.StartedAt), d.cutoff(t)
	inTime := func(now time.Time) bool {
		if !first {
			return cutoff.IsZero() || !now.After(cutoff)
		}
		return !now.Before(opened) && now.Before(missed) && time.Since(decided) < m.config.Lease
	}

	t.call = c
	d.calls++
	d.launched++
	d.arm(t)
	mail.expect()
	go func() {
		defer func() {
			if errands.Err() != nil && errors.Is(c.err, ErrShutdown) {
				cancel(ErrShutdown) // The executor has cut the grace period short.
			}
			c.cause, c.ended = context.Cause(ctx), m.now()
			cancel(nil)
			mail.post(&c.ticket, func() { d.answer(t, c) })
		}()
		if c.made = ctx.Err() == nil && inTime(m.now()); !c.made {
			return
		}
		if c.last {
			defer time.AfterFunc(m.config.Grace, func() { cancel(ErrTimeout) }).Stop()
		}
		c.err = errNoReturn
		c.err = guard(func() (err error) {
			c.result, err = executor.Execute(ctx, op)
			return err
		})
	}()
}

// dropCall stops waiting for the call of an abandoned operation, which may never return.
func (d *driver) dropCall(t *task) {
	if c := t.call; c != nil {
		c.cancel(ErrAbandoned)
		d.mail.post(&c.ticket, func() {})
		t.call = nil
		d.calls--
	}
}

// answer gives each thing that a call can end in its effect.
func (d *driver) answer(t *task, c *call) {
	if t.call != c {
		return
	}
	t.call, t.Calling = nil, false
	d.calls--
	now, result, err := c.ended, c.result, c.err
	if len(result.Saved) > maxSavedSize {
		err = fmt.Errorf("the executor saved %d bytes, and the limit is 64 KiB", len(result.Saved))
	} else if result.Saved != nil {
		t.Saved = slices.Clone(result.Saved)
	}
	after := cmp.Or(max(result.After, 0), d.m.config.PollInterval)
	polls := err == nil && result.Answer == AnswerPoll
	timedOut := errors.Is(c.cause, ErrTimeout)
	interrupted := err != nil && c.cause != nil && !timedOut
	if c.made && !interrupted {
		t.Crashes = 0
	}

	switch {
	case !c.made && c.first:
		d.move(t, Pending, "not begun, as its start was committed too late", now)
	case !c.made:
		d.changed(t)
	case interrupted:
		t.Interrupted = true
		d.callAgain(t, now, fmt.Sprintf("interrupted, and to be resumed: %v", c.cause))
	case timedOut && !c.last && (polls || t.Polled && err != nil):
		t.Polled = true // It gets a last call.
		d.changed(t)
	case timedOut || c.last:
		message := d.timeoutMessage()
		if detail := describeAnswer(result, err); detail != "" {
			message += ": " + detail
		}
		d.move(t, Failed, message, now)
	case IsTemporary(err) && int(t.Errors) < d.header.Spec.retries():
		t.Errors++
		d.callAgain(t, now.Add(backoff(int(t.Errors))), "to be called again after a temporary error: "+err.Error())
	case err != nil:
		d.move(t, Failed, err.Error(), now)
	case polls:
		t.Polled, t.Errors, t.NextCall, t.Message = true, 0, now.Add(after), clip(result.Message)
		d.changed(t)
	case result.Answer == AnswerDefer:
		d.move(t, Pending, result.Message, now)
		if t.State == Pending {
			// Whoever asked for "now" did not ask for some hours later.
			t.NextCall, t.Immediate = now.Add(after), false
			d.changed(t)
		}
	case result.Answer == AnswerSkip:
		d.move(t, Skipped, result.Message, now)
	case result.Answer == AnswerDone:
		d.move(t, Succeeded, result.Message, now)
	default:
		d.move(t, Failed, fmt.Sprintf("the executor gave the unknown answer %d", result.Answer), now)
	}
}

func (d *driver) callAgain(t *task, at time.Time, message string) {
	t.NextCall, t.Message, t.newsworthy = at, clip(message), true
	d.changed(t)
}

func describeAnswer(result Result, err error) string {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, ErrTimeout) {
		return err.Error()
	}
	return result.Message
}
