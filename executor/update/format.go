package update

// newestFormat is the highest [Status.Format] that this release reads.
const newestFormat = 2

// format returns the lowest format that reads the status rightly. A release that
// knows only format 1 ignores newer fields and settings, and refuses format 2. So
// a status has format 2 for just as long as ignoring them would harm the workload.
func (m *machine[S]) format() int {
	updating := m.Next != 0 && m.Failure == ""
	switch {
	case updating && m.config.MinUptime > 0:
		return 2 // It would call the update finished at the first sight of the run.
	case updating && m.needsValidation():
		return 2 // It would stop the workload for a revision that may be refused.
	case m.Control.active() && m.Control.WithoutSnapshot:
		return 2 // It would insist on a snapshot, and leave the workload running.
	case m.reliesOnSlowSnapshot():
		return 2 // It would call the snapshot too old, and leave the workload stopped.
	}
	return 1
}

// reliesOnSlowSnapshot reports whether the workload's state is in a snapshot that
// is fresh only because the run stopped with it.
func (m *machine[S]) reliesOnSlowSnapshot() bool {
	last := m.LastSnapshot
	inUse := m.Intent.Final || last == m.Intent.Update.Halting.Snapshot || last == m.Intent.Control.Snapshot
	return inUse && last.final() && last.FinalAt.Sub(last.RequestedAt) > m.config.MaxSnapshotAge
}
