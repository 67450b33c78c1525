package update

import (
	"cmp"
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

// countFailure gives the update or the control up once its retries are used.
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
	case exhausted:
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
	case err != nil:
		return fmt.Errorf("asking after the snapshot: %w", err)
	case result.Failure != "":
		m.failSnapshot(SnapshotFailed, "failed: "+result.Failure)
	case result.Location == "":
		m.wait("waiting for the snapshot")
	default:
		m.Snapshot.State, m.Snapshot.Location = SnapshotSucceeded, result.Location
		m.LastSnapshot, m.Intent.Final = m.Snapshot, false
		if r := m.revisionOf(m.Snapshot.Run); r != nil {
			r.Snapshot = m.Snapshot
		}
		if h := m.halting(m.Snapshot.Reason); h != nil {
			h.Snapshot = m.Snapshot
		}
	}
	return nil
}

func (m *machine[S]) failSnapshot(state SnapshotState, why string) {
	m.Snapshot.State, m.Snapshot.Message = state, cut(why, maxMessageLength)
	m.countFailure(m.Snapshot.Reason, "the snapshot "+why)
}

// fresh reports whether the snapshot is young enough: now, or for a run that has
// stopped, when it did.
func (m *machine[S]) fresh(s Snapshot) bool {
	at := m.now()
	if m.seen.State.stopped() {
		at = cmp.Or(m.seen.EndedAt, at)
	}
	return s.exists() && at.Sub(s.RequestedAt) <= m.config.MaxSnapshotAge
}

// lastIsFinal reports whether nothing has run since the last snapshot. A run
// that this update submitted, and that was never seen running, does not count.
func (m *machine[S]) lastIsFinal() bool {
	switch p := m.Intent.Update; {
	case !m.Intent.Final || m.seen.State == Absent:
		return m.Intent.Final
	case m.seen.Run == m.LastSnapshot.Run:
		// Someone may have let the run go on while no step was looking.
		return m.seen.EndedAt.IsZero() || m.fresh(m.LastSnapshot)
	default:
		return p.Touched && !p.ScaleOnly
	}
}
