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
	case !m.safeToStop(h):
		m.seekSnapshot(reason, h)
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

func (m *machine[S]) safeToStop(h *halting) bool {
	p := m.Intent.Update
	return m.config.NoSnapshots ||
		h.Snapshot.Run == m.seen.Run && m.fresh(h.Snapshot) ||
		m.seen.State == Deploying && (p.Blank || p.Rewind.exists() || m.lastIsFinal())
}

func (m *machine[S]) seekSnapshot(reason Reason, h *halting) {
	outdated := h.Snapshot
	h.Snapshot, h.Stopping, h.Accepted = Snapshot{}, false, false
	switch {
	case outdated.exists() && outdated.Run == m.seen.Run:
		// Counting it ends the loop in which every snapshot takes too long.
		m.countFailure(reason, fmt.Sprintf("the snapshot was older than MaxSnapshotAge (%v) before the workload had stopped", m.config.MaxSnapshotAge))
	case m.seen.State == Deploying:
		m.wait("the workload is deploying, and cannot take a snapshot yet")
	case m.pausing(h):
	case reason == ReasonUpdate && m.mayNotBegin && !m.begun():
		m.wait("a new snapshot is needed")
	default:
		m.requestSnapshot(reason)
	}
}

// halted notes that the run has stopped. If it stopped because it was asked to,
// its snapshot is its final state, however long ago that was.
func (m *machine[S]) halted(h *halting) {
	if !h.Snapshot.exists() || m.seen.State != Absent && m.seen.Run != h.Snapshot.Run {
		return
	}
	obeyed := h.Accepted && m.seen.EndedAt.IsZero() && m.seen.State != Failed
	if obeyed || m.fresh(h.Snapshot) {
		m.Intent.Final = true
	}
}
