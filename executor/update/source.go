package update

import (
	"cmp"
	"errors"
	"fmt"
)

// chooseSource returns the snapshot that holds a stopped workload's latest state,
// or the zero value if the update needs none. Its error says why there is no
// state to go on from.
func (m *machine[S]) chooseSource() (Snapshot, error) {
	p := &m.Intent.Update
	m.halted(&p.Halting)
	if m.seen.State == Absent && m.Current == 0 && !m.LastSnapshot.exists() && !p.Touched {
		p.Blank = true
	}
	switch last := m.LastSnapshot; {
	case m.lastIsFinal() || !m.config.NoSnapshots && m.fresh(last):
		return last, nil
	case m.config.NoSnapshots || p.Blank || p.Rewind.exists():
		return Snapshot{}, nil
	case !last.exists():
		return Snapshot{}, errors.New("the workload has stopped, and has no snapshot; name one to start from")
	case last.RequestedAt.IsZero():
		return Snapshot{}, fmt.Errorf("the workload has stopped, and its last snapshot is of unknown age; name it or another to start from: %s", last.Location)
	default:
		return Snapshot{}, fmt.Errorf("the workload has stopped, and its last snapshot, of %s, is older than %v; name it or another to start from: %s",
			last.RequestedAt.Format(timeLayout), m.config.MaxSnapshotAge, last.Location)
	}
}

// halted notes that the run has stopped. If it stopped because it was asked to,
// its snapshot is its final state, however long ago that was. Otherwise the
// workload may know of a better one.
func (m *machine[S]) halted(h *halting) {
	if h.Snapshot.exists() && (m.seen.State == Absent || m.seen.Run == h.Snapshot.Run) {
		asked := h.Accepted || h.Snapshot.final()
		obeyed := asked && m.seen.EndedAt.IsZero() && m.seen.State != Failed
		if obeyed || m.fresh(h.Snapshot) {
			m.Intent.Final = true
		}
	}
	if !m.config.NoSnapshots && !m.lastIsFinal() && m.seesNewerSnapshot() {
		m.adoptObservedSnapshot()
	}
}

// seesNewerSnapshot reports whether the workload knows of later state than the
// last snapshot is known to have.
func (m *machine[S]) seesNewerSnapshot() bool {
	observed, last := m.seen.Snapshot, m.LastSnapshot
	switch observed.Location {
	case "":
		return false
	case last.Location:
		return observed.Final && !last.final() && m.seen.Run == last.Run
	}
	return !last.exists() || observed.Final || observed.TakenAt.After(last.RequestedAt)
}

func (m *machine[S]) adoptObservedSnapshot() {
	observed := m.seen.Snapshot
	s := externalSnapshot(observed.Location)
	s.Run, s.RequestedAt = m.seen.Run, observed.TakenAt.UTC()
	if observed.Final {
		s.FinalAt = cmp.Or(m.seen.EndedAt, m.now()).UTC()
	}
	m.keepSnapshot(s)
	m.Intent.Final = observed.Final
}

func externalSnapshot(location string) Snapshot {
	return Snapshot{ID: digest(location), Reason: ReasonExternal, State: SnapshotSucceeded, Location: location}
}

// keepSnapshot records s as the workload's latest state, and its revision's.
func (m *machine[S]) keepSnapshot(s Snapshot) {
	m.LastSnapshot, m.Intent.Final = s, false
	if r := m.revisionOf(s.Run); r != nil {
		r.Snapshot = s
	}
}

// fresh reports whether the snapshot is young enough: now, or for a run that has
// stopped, when it did.
func (m *machine[S]) fresh(s Snapshot) bool {
	at := m.now()
	if m.seen.State.stopped() {
		at = cmp.Or(m.seen.EndedAt, at)
	}
	return s.exists() && at.Sub(cmp.Or(s.FinalAt, s.RequestedAt)) <= m.config.MaxSnapshotAge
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
