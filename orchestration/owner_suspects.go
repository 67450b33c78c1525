package orchestration

import (
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/orchestration/internal/hook"
)

// This file is the share of the part calls that deals with crashes.

const (
	// An operation that so many crashes interrupted may be their cause. It is a
	// suspect, and is resumed alone, so that another crash can be laid at its door.
	suspectAfter = 2
	// After so many it fails, so that one runtime cannot keep a process down.
	poisonousAfter = suspectAfter + 3
)

// suspects lets one suspect run at a time: alone in its orchestration, and as
// the only suspect in the process.
type suspects struct {
	// permit is the manager's only one. hasPermit says that this owner holds it.
	permit    *semaphore.Weighted
	hasPermit bool

	running bool
	since   time.Time // by the monotonic clock
}

// begin reports whether a suspect may be called now.
func (s *suspects) begin() bool {
	s.hasPermit = s.permit.TryAcquire(1)
	s.running = s.hasPermit
	s.since = time.Now()
	return s.running
}

func (s *suspects) end() {
	s.running = false
	s.returnPermit()
}

func (s *suspects) returnPermit() {
	if s.hasPermit {
		s.hasPermit = false
		s.permit.Release(1)
	}
}

// resumeAfterCrash takes up an operation whose call died with its owner.
func resumeAfterCrash(r *rollout, op *operation) {
	op.Calling = false
	op.Interrupted = true
	op.Crashes++
	op.Message = "interrupted by a crash, and to be resumed"
	if op.Crashes >= suspectAfter {
		op.Message = fmt.Sprintf("interrupted by %d crashes, and to be resumed alone", op.Crashes)
	}
	op.notable = true
	r.changed(op)
}

func (c *calls) firstSuspect() *operation {
	for op := range c.due.all() {
		if op.Crashes >= suspectAfter {
			return op
		}
	}
	return nil
}

// resumingSuspects reports whether a suspect runs or waits to. Nothing else is called meanwhile.
func (c *calls) resumingSuspects() bool { return c.suspects.running || c.firstSuspect() != nil }

// stallBehindSuspects stops the timeouts of the due operations while they cannot be called.
func (c *calls) stallBehindSuspects(r *rollout, now time.Time) {
	if c.idle() {
		c.suspects.end()
	} else if time.Since(c.suspects.since) >= hook.HangsAfter {
		// It has not crashed the process so far, and must not hold other orchestrations' suspects for ever.
		c.suspects.returnPermit()
	}
	if !c.resumingSuspects() {
		return
	}
	for op := range c.due.all() {
		if op.StalledSince.IsZero() && !r.timedOut(op, now) {
			op.StalledSince = now
			r.changed(op)
		}
	}
}
