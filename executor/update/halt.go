package update

import (
	"context"
	"fmt"
)

// halt makes one move towards a run that has stopped on a fresh snapshot, for an
// update or a cancel. The run must not have stopped yet.
func (m *machine[S]) halt(ctx context.Context, reason Reason) error {
	h := m.halting(reason)
	switch {
	case m.seen.State == Unknown:
		m.wait("the workload's state is unknown")
	case !m.safeToStop(reason):
		m.seekSnapshot(reason, h)
	case m.needsWindow(reason) && !m.hasFreshSnapshot(h):
		m.wait("the workload is to be stopped without a new snapshot")
	case !h.Stopping:
		h.Stopping = true
	case m.askedToStop:
		m.wait("waiting for the workload to stop")
	default:
		if err := m.config.Workload.Stop(ctx, m.seen.Run); err != nil {
			return fmt.Errorf("stopping the workload: %w", err)
		}
		m.askedToStop, h.Accepted = true, true
		if reason == ReasonUpdate {
			m.Intent.Update.Touched = true
		}
	}
	return nil
}

// needsWindow reports whether this call may not begin the update, because the
// manager has not looked at the window before it.
func (m *machine[S]) needsWindow(reason Reason) bool {
	return reason == ReasonUpdate && m.mayNotBegin && !m.begun()
}

func (m *machine[S]) hasFreshSnapshot(h *halting) bool {
	return h.Snapshot.Run == m.seen.Run && m.fresh(h.Snapshot)
}

// safeToStop reports whether stopping the run loses no state that anyone wants.
func (m *machine[S]) safeToStop(reason Reason) bool {
	p, h := m.Intent.Update, m.halting(reason)
	switch {
	case m.config.NoSnapshots || m.hasFreshSnapshot(h):
		return true
	case reason == ReasonCancel && m.Control.WithoutSnapshot:
		return true
	case reason == ReasonUpdate && p.Rewind.exists() && h.Failures > maxRetries:
		return true
	}
	return m.seen.State == Deploying && (p.Blank || p.Rewind.exists() || m.lastIsFinal())
}

func (m *machine[S]) seekSnapshot(reason Reason, h *halting) {
	outdated := h.Snapshot
	h.Snapshot, h.Stopping, h.Accepted = Snapshot{}, false, false
	switch {
	case outdated.exists() && outdated.Run == m.seen.Run:
		// Counting it ends the loop in which every snapshot takes too long.
		m.countFailure(reason, fmt.Sprintf("the snapshot was older than MaxSnapshotAge (%v) before the workload had stopped", m.config.MaxSnapshotAge))
	case m.seen.State == Deploying:
		m.waitForRun("the workload is deploying, and cannot take a snapshot yet")
	case m.pausing(h):
	case m.needsWindow(reason):
		m.wait("a new snapshot is needed")
	default:
		m.requestSnapshot(reason)
	}
}
