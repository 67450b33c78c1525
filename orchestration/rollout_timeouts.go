package orchestration

import (
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/document"
)

// This file says how long an operation in progress may go on. It changes nothing.

// timesOutAt is when an operation in progress times out, or zero.
func (r *rollout) timesOutAt(op *operation) time.Time {
	if r.spec().Timeout == 0 || !op.StalledSince.IsZero() {
		return time.Time{}
	}
	return op.StartedAt.Add(r.spec().Timeout).Add(op.Stalled)
}

func (r *rollout) timedOut(op *operation, now time.Time) bool {
	limit := r.timesOutAt(op)
	return !limit.IsZero() && !now.Before(limit)
}

func (r *rollout) timeoutMessage() string {
	return "timed out after " + document.FormatDuration(r.spec().Timeout)
}

// cutoff is the last moment for calling an operation that may have done nothing yet, or zero.
func (r *rollout) cutoff(op *operation) time.Time {
	if op.Polled || op.Window.End.IsZero() {
		return time.Time{}
	}
	return op.Window.End.Add(r.spec().overrun())
}

// whyHopeless says why an operation must not be called again, or is empty.
func (r *rollout) whyHopeless(op *operation, now time.Time) string {
	switch cutoff := r.cutoff(op); {
	case op.Crashes >= poisonousAfter:
		return fmt.Sprintf("the process crashed %d times while this operation ran", op.Crashes)
	case !op.Polled && r.timedOut(op, now):
		return r.timeoutMessage()
	case !cutoff.IsZero() && now.After(cutoff):
		return fmt.Sprintf("it could not be taken up again by %s, which is %s past its window",
			formatTime(cutoff), document.FormatDuration(r.spec().overrun()))
	}
	return ""
}
