package orchestration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/hook"
)

// This file is the share of the part calls that applies what the executor has answered.

// collect takes in the calls that have returned.
func (c *calls) collect(r *rollout, now time.Time) {
	if c.latest.IsZero() || now.Before(c.latest) {
		followClockBack(r, now)
	}
	c.latest = now
	for _, run := range c.returns.take() {
		if c.running[run.op] != run {
			continue // It was abandoned.
		}
		delete(c.running, run.op)
		c.applyAnswer(r, run, soonest(run.ended, now))
	}
}

// applyAnswer gives each thing that a call can end in its effect.
func (c *calls) applyAnswer(r *rollout, run *call, now time.Time) {
	op, result, err := run.op, run.result, run.err
	op.Calling = false
	outputsBefore := len(op.Outputs)
	if refused := errors.Join(op.keepSaved(result.Saved), op.keepOutputs(result.Outputs)); refused != nil {
		if err != nil {
			refused = fmt.Errorf("%w; it also returned the error: %s", refused, err.Error())
		}
		err = refused
	}
	timedOut := errors.Is(run.cause, ErrTimeout)
	interrupted := err != nil && run.cause != nil && !timedOut
	if run.made && !interrupted {
		op.Crashes = 0
	}
	unfinished := err != nil || result.Answer == AnswerContinue
	stillUnderWay := err == nil && result.Answer == AnswerPoll || unfinished && op.Polled

	switch {
	case !run.made && run.first:
		op.beganNothing = true
		r.move(op, Pending, "not begun, as its start was committed too late", now)
	case !run.made:
		r.changed(op)
	case interrupted:
		op.Interrupted = true
		callAgain(r, op, now, 0, fmt.Sprintf("interrupted, and to be resumed: %v", run.cause))
	case timedOut && !run.last && stillUnderWay:
		op.Polled = true // It gets a last call.
		r.changed(op)
	case timedOut || run.last:
		message := r.timeoutMessage()
		if detail := describeAnswer(result, err); detail != "" {
			message += ": " + detail
		}
		r.move(op, Failed, message, now)
	case IsTemporary(err) && int(op.Errors) < r.spec().retries():
		op.Errors++
		callAgain(r, op, now, hook.Backoff(int(op.Errors)), "to be called again after a temporary error: "+err.Error())
	case err != nil:
		r.move(op, Failed, err.Error(), now)
	case result.Answer == AnswerContinue && len(op.Outputs) > outputsBefore:
		awaitNextCall(r, op, result.Message, now, now)
	default:
		c.applyResult(r, op, result, now)
	}
}

func (op *operation) keepSaved(saved []byte) error {
	if len(saved) > maxSavedSize {
		return fmt.Errorf("the executor saved %d bytes, and the limit is 64 KiB", len(saved))
	}
	if saved != nil {
		op.Saved = slices.Clone(saved)
	}
	return nil
}

func (op *operation) keepOutputs(outputs map[string]string) error {
	if len(outputs) == 0 {
		return nil
	}
	all := overlay(op.Outputs, outputs)
	if err := checkStrings(all); err != nil {
		return fmt.Errorf("the executor's outputs cannot be kept: %w", err)
	}
	op.Outputs = all
	return nil
}

// applyResult is for a call that returned in time, and with no error.
func (c *calls) applyResult(r *rollout, op *operation, result Result, now time.Time) {
	next := now.Add(cmp.Or(max(result.After, 0), c.config.pollInterval))
	switch result.Answer {
	case AnswerPoll:
		op.Polled = true
		awaitNextCall(r, op, result.Message, now, next)
	case AnswerContinue:
		awaitNextCall(r, op, result.Message, now, next)
	case AnswerDefer:
		applyDeferral(r, op, result.Message, now, next)
	case AnswerSkip:
		r.move(op, Skipped, result.Message, now)
	case AnswerDone:
		r.move(op, Succeeded, result.Message, now)
	default:
		r.move(op, Failed, fmt.Sprintf("the executor gave the unknown answer %d", result.Answer), now)
	}
}

// awaitNextCall follows a good answer that leaves the operation in progress.
func awaitNextCall(r *rollout, op *operation, message string, now, next time.Time) {
	op.Errors = 0
	op.delay(now, next)
	op.Message = record.Clip(message)
	r.changed(op)
}

func applyDeferral(r *rollout, op *operation, message string, now, until time.Time) {
	// After a call that polled or never answered, the work may have begun whatever this one says.
	op.beganNothing = !op.Polled && !op.Interrupted
	if op.Immediate && op.ImmediateUntil.IsZero() {
		// Whoever asked for "now" did not ask for some hours later.
		if message == "" {
			message = noLongerImmediate
		} else {
			message = noLongerImmediate + ": " + message
		}
		op.Immediate = false
	}
	r.move(op, Pending, message, now)
	op.Deferrals++
	op.delay(now, until)
	r.changed(op)
}

// followClockBack shortens the delays that were set while the clock was ahead of
// now, so that each is as long as was asked for. It leaves soaks, notice periods and
// timeouts alone: were it now that the clock is wrong, they would end too soon.
func followClockBack(r *rollout, now time.Time) {
	if r.working.lastStart.After(now) {
		r.working.lastStart = now
		r.dropStrategy()
	}
	for _, op := range r.operations {
		if op.DelayedAt.After(now) {
			op.delay(now, now.Add(op.NextCall.Sub(op.DelayedAt)))
			r.changed(op)
		}
	}
}

func callAgain(r *rollout, op *operation, now time.Time, after time.Duration, message string) {
	op.delay(now, now.Add(after))
	op.Message = record.Clip(message)
	op.notable = true
	r.changed(op)
}

func describeAnswer(result Result, err error) string {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, ErrTimeout) {
		return err.Error()
	}
	return result.Message
}
