package update

import (
	"context"
	"fmt"
	"time"
)

const (
	maxRetries = 3
	retryDelay = 10 * time.Second
)

// halting returns the state of whoever takes snapshots for the reason, or nil if
// that update has ended.
func (m *machine[S]) halting(reason Reason) *halting {
	switch {
	case reason != ReasonUpdate:
		return &m.Intent.Control
	case m.Next != 0 && m.Failure == "":
		return &m.Intent.Update.Halting
	}
	return nil
}

// pausing makes the step wait if the last try failed too recently.
func (m *machine[S]) pausing(h *halting) bool {
	left := h.RetryAt.Sub(m.now())
	// More than the whole delay means that the clock was set back.
	if left <= 0 || left > retryDelay {
		return false
	}
	m.Message, m.after = fmt.Sprintf("try %d of %d failed", max(h.Failures, 1), maxRetries+1), left
	if m.Snapshot.Message != "" {
		m.Message += "; the last snapshot: " + m.Snapshot.Message
	}
	return true
}

// countFailure gives the update or the control up once its retries are used. An
// update that goes back to an old snapshot goes on without a new one instead.
func (m *machine[S]) countFailure(reason Reason, why string) {
	h := m.halting(reason)
	if h == nil {
		return
	}
	h.Failures++
	h.RetryAt = m.now().Add(retryDelay)
	exhausted := h.Failures > maxRetries
	switch {
	case reason != ReasonUpdate && exhausted:
		m.endControl(ControlFailed, why)
	case reason != ReasonUpdate:
		m.Control.Message = cut(why, maxMessageLength)
	case exhausted && !m.Intent.Update.Rewind.exists():
		m.Failure = fmt.Sprintf("no usable snapshot in %d tries: %s", h.Failures, why)
	}
}

func (m *machine[S]) requestSnapshot(reason Reason) {
	m.Intent.Snapshots++
	m.Snapshot = Snapshot{
		ID:     derive(m.config.Name, "snapshot", m.Intent.Snapshots),
		Reason: reason, State: SnapshotRequested, Run: m.seen.Run, RequestedAt: m.now(),
	}
}

func (m *machine[S]) triggerSnapshot(ctx context.Context) error {
	if m.seen.State.stopped() || m.seen.State != Unknown && m.seen.Run != m.Snapshot.Run || !m.fresh(m.Snapshot) {
		// It is too late to trigger, but that may have been done before a crash.
		m.Snapshot.State = SnapshotInProgress
		return nil
	}
	handle, err := m.config.Workload.TriggerSnapshot(ctx, m.Snapshot)
	switch {
	case err == nil:
		m.Snapshot.State, m.Snapshot.Handle = SnapshotInProgress, handle
	case ctx.Err() != nil:
		return fmt.Errorf("triggering a snapshot: %w", err)
	default:
		m.failSnapshot(SnapshotTriggerFailed, "could not be triggered: "+err.Error())
	}
	return nil
}

func (m *machine[S]) pollSnapshot(ctx context.Context) error {
	result, err := m.config.Workload.PollSnapshot(ctx, m.Snapshot)
	switch {
	case err == nil && result.Failure != "":
		m.failSnapshot(SnapshotFailed, "failed: "+result.Failure)
	case err == nil && result.Location != "":
		m.completeSnapshot(result)
	case ctx.Err() == nil && m.snapshotHoldsUpRewind():
		m.abandonSnapshot(fmt.Sprintf("it took longer than MaxSnapshotAge (%v)", m.config.MaxSnapshotAge))
		m.Intent.Update.Halting.Failures = maxRetries + 1 // Another would hang as well.
	case err != nil:
		return fmt.Errorf("asking after the snapshot: %w", err)
	default:
		m.wait("waiting for the snapshot")
	}
	return nil
}

func (m *machine[S]) completeSnapshot(result SnapshotResult) {
	m.Snapshot.State, m.Snapshot.Location = SnapshotSucceeded, result.Location
	if result.Final {
		m.Snapshot.FinalAt = m.now()
	}
	m.keepSnapshot(m.Snapshot)
	if h := m.halting(m.Snapshot.Reason); h != nil {
		h.Snapshot = m.Snapshot
	}
}

func (m *machine[S]) failSnapshot(state SnapshotState, why string) {
	m.Snapshot.State, m.Snapshot.Message = state, cut(why, maxMessageLength)
	// A run that has stopped gets no further try, and may have left a snapshot all the same.
	if !m.seen.State.stopped() {
		m.countFailure(m.Snapshot.Reason, "the snapshot "+why)
	}
}

// snapshotHoldsUpRewind reports whether an update that can do without a new
// snapshot has waited long enough for one.
func (m *machine[S]) snapshotHoldsUpRewind() bool {
	overdue := m.now().Sub(m.Snapshot.RequestedAt) > m.config.MaxSnapshotAge
	return overdue && m.Snapshot.Reason == ReasonUpdate && m.Intent.Update.Rewind.exists()
}

// abandonSnapshot stops waiting for the snapshot, which the workload may yet finish.
func (m *machine[S]) abandonSnapshot(why string) {
	m.Snapshot.State, m.Snapshot.Message = SnapshotFailed, "was given up: "+why
}
