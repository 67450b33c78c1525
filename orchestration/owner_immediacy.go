package orchestration

import (
	"time"
)

// immediacy is the owner's part that sends an operation back to its window when
// the time is up until which it was immediate.
type immediacy struct {
	ends timers
}

func (i *immediacy) track(op *operation) {
	var end time.Time
	if op.State == Pending {
		end = op.ImmediateUntil
	}
	i.ends.set(op, end)
}

func (i *immediacy) step(r *rollout, now time.Time) {
	for _, op := range i.ends.takeDue(now) {
		if !op.lapse(now) {
			continue
		}
		if op.NextCall.IsZero() && !op.AwaitsFactory { // Otherwise its message says what it waits for.
			op.Message = noLongerImmediate
		}
		op.notable = true
		r.changed(op)
	}
}

const noLongerImmediate = "it is no longer immediate, and waits for its window"
