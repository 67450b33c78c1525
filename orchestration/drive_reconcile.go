package orchestration

import (
	"context"
	"errors"
	"time"
)

// Pass is the outcome of [Manager.Reconcile].
type Pass struct {
	// Done says that the orchestration has ended and its notices are out.
	Done bool
	// After is when to call again. It is positive until Done, and at most 30
	// times [Config.PollInterval], so that controls and changed targets are noticed.
	After time.Duration
}

// Reconcile drives an orchestration for one pass, for controllers: it starts
// what is due, waits for those executor calls, commits, and leaves no goroutine
// behind. So the executor should answer quickly, with [Poll]. It holds the
// lease only during the call, and keeps what it has loaded for as long as
// nobody else drives. After an error, call it again: no answer is lost.
func (m *Manager) Reconcile(ctx context.Context, id string) (Pass, error) {
	o := m.parked.take(id)
	m.dropDeleted(ctx)
	if o == nil {
		o = newOwner(m, id)
	}
	err := o.drive(ctx, onePass)
	o.running.Wait()
	if err == nil {
		return Pass{Done: true}, nil
	}
	pass := Pass{After: m.config.PollInterval}
	if errors.Is(err, errUnfinished) {
		pass.After = o.untilNextPass(m.now())
	}
	if !permanent(err) && (o.loaded || o.commits.unsettled()) {
		m.parked.put(o, overdueAfter*m.config.PollInterval)
	}
	if errors.Is(err, errUnfinished) || errors.Is(err, errOwned) || errors.Is(err, errDeposed) {
		return pass, nil
	}
	return pass, err
}

// untilNextPass is how long a controller may wait before it calls Reconcile again.
func (o *owner) untilNextPass(now time.Time) time.Duration {
	limit := longestSleep * o.manager.config.PollInterval
	ended := o.rollout.state().Ended()
	if o.locks.waiting() || o.session.awaitsGuard || !o.rollout.state().closed() && !o.policy.read || ended && o.rollout.committed.tally().Notices == 0 {
		limit = o.manager.config.PollInterval
	}
	next := o.nextWake(now)
	switch {
	case o.calls.anyDue() || !next.IsZero() && !next.After(now):
		return time.Millisecond
	case next.IsZero():
		return limit
	}
	return min(next.Sub(now), limit)
}
