package update

import (
	"context"
	"fmt"
)

// control makes one move for the user's snapshot or cancel.
func (m *machine[S]) control(ctx context.Context) error {
	reason, h := m.Control.Reason, &m.Intent.Control
	switch {
	case m.Control.State == ControlRequested:
		m.Control.State = ControlInProgress
	case reason == ReasonUser && h.Snapshot.exists():
		m.endControl(ControlSucceeded, "")
	case reason == ReasonUser && m.seen.State.stopped():
		m.endControl(ControlFailed, "a stopped workload cannot take a snapshot")
	case m.seen.State.stopped():
		m.halted(h)
		m.Intent.Canceled = true
		m.endControl(ControlSucceeded, "")
		if m.Next != 0 && m.Failure == "" {
			m.Failure = "the workload was canceled"
		}
	case m.pausing(h):
	case m.seen.State == Unknown && !h.Accepted, m.seen.State == Deploying && (reason == ReasonUser || !m.safeToStop(reason)):
		// A control holds the update back, so it may not wait for ever.
		m.countFailure(reason, fmt.Sprintf("the workload's state is %s", m.seen.State))
	case reason == ReasonUser:
		m.requestSnapshot(reason)
	default:
		err := m.halt(ctx, reason)
		if err == nil || ctx.Err() != nil {
			return err
		}
		m.countFailure(reason, err.Error())
	}
	return nil
}

func (m *machine[S]) endControl(state ControlState, why string) {
	m.Control.State, m.Control.Message = state, cut(why, maxMessageLength)
	m.Intent.Control = halting{}
}
