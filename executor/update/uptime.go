package update

import (
	"fmt"
	"time"
)

const timeLayout = "2006-01-02 15:04:05 MST"

// endedWell reports whether the run has done its work, as a batch job does. A
// workload that has a MinUptime is meant to keep running.
func (m *machine[S]) endedWell() bool { return m.seen.State == Succeeded && m.config.MinUptime == 0 }

// needsNewRun reports whether the run has stopped, or is about to, with work
// left to do. Such a workload cannot be scaled, or left as it is.
func (m *machine[S]) needsNewRun() bool {
	snapshot := m.Intent.Update.Halting.Snapshot
	if !m.seen.State.stopped() {
		return snapshot.final() && snapshot.Run == m.seen.Run
	}
	// A run that stops with its snapshot may well call that a success.
	stoppedWithSnapshot := snapshot.exists() || m.Intent.Final || m.seen.Snapshot.Final
	return stoppedWithSnapshot || !m.endedWell()
}

// stayedUp reports whether the run has been running for MinUptime, or has ended
// well. If not, the step waits, or the update fails for its StartTimeout.
func (m *machine[S]) stayedUp() bool {
	switch {
	case m.endedWell():
		return true
	case m.seen.State == Unknown:
		m.waitForRun("the workload's state is unknown")
		return false
	case m.seen.State != Running:
		m.waitForRun("waiting for run %s to start", m.seen.Run)
		return false
	case m.config.MinUptime == 0:
		return true
	}
	since := m.upSince()
	until := since.Add(m.config.MinUptime)
	switch {
	case !m.now().Before(until):
		return true
	case !m.seen.RunningSince.IsZero() && m.pastStartTimeout(since):
		// Our own first sighting would prove nothing: nobody may have been looking.
		m.failStart(fmt.Sprintf("run %s came up at %s", m.seen.Run, since.Format(timeLayout)))
	default:
		m.wait("waiting for run %s to stay up until %s", m.seen.Run, until.Format(timeLayout))
	}
	return false
}

// upSince returns when the uptime of a running run began. Time before the update
// began to wait for it does not count, as the run may have been scaled since.
func (m *machine[S]) upSince() time.Time {
	p := &m.Intent.Update
	waitingSince := m.waitingSince()
	switch reported := m.seen.RunningSince; {
	case reported.After(waitingSince):
		return reported.UTC()
	case !reported.IsZero():
		return waitingSince
	case p.UpSince.IsZero():
		p.UpSince = m.now()
	}
	return p.UpSince
}

// waitForRun is wait, for no longer than StartTimeout.
func (m *machine[S]) waitForRun(format string, args ...any) {
	if m.pastStartTimeout(m.now()) {
		m.failStart(fmt.Sprintf(format, args...))
		return
	}
	m.wait(format, args...)
}

func (m *machine[S]) pastStartTimeout(t time.Time) bool {
	return m.config.StartTimeout > 0 && t.Sub(m.waitingSince()) > m.config.StartTimeout
}

// waitingSince returns when the update began to wait for a run, which is now if
// it has not yet.
func (m *machine[S]) waitingSince() time.Time {
	p := &m.Intent.Update
	if p.WaitingSince.IsZero() {
		p.WaitingSince = m.now()
	}
	return p.WaitingSince
}

func (m *machine[S]) failStart(why string) {
	m.failRun("no run came up to stay within StartTimeout (%v): %s", m.config.StartTimeout, why)
}

// failRun fails the update, and adds what the workload says of its run.
func (m *machine[S]) failRun(format string, args ...any) {
	m.Failure = fmt.Sprintf(format, args...)
	if m.seen.Message != "" {
		m.Failure += ": " + m.seen.Message
	}
}
