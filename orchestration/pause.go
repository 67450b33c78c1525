package orchestration

import (
	"context"

	"github.com/drydock/drydock/strategy"
)

// Pause stops further starts. Once it has returned, no operation becomes in
// progress on any replica; those in progress run to their end.
func (m *Manager) Pause(ctx context.Context, id string, options ...Option) error {
	return m.control(ctx, id, options, func(c *change) error {
		if err := c.unfinished("pause"); err != nil || c.header.State == Paused {
			return err
		}
		message, asked := "somebody paused it", controlEvent("", options, c.now)
		if asked.By != "" {
			message = asked.By + " paused it"
		}
		if asked.Reason != "" {
			message += ": " + asked.Reason
		}
		c.editHeader("paused")
		return c.header.become(Paused, &Pause{Cause: strategy.CauseUser, Message: clip(message)}, c.now)
	})
}

// Resume ends a pause, and does nothing to an orchestration that is running.
// While a cause other than a person's pause still holds it is refused, with
// [ErrState]: mend that, or [Manager.Accept] it.
func (m *Manager) Resume(ctx context.Context, id string, options ...Option) error {
	return m.Accept(ctx, id, strategy.CauseUser, options...)
}

// Accept is [Manager.Resume] that forgives one cause, the one in
// [Orchestration.Pause]. It forgives no other, so it is safe to repeat, and if
// a second cause holds the orchestration stays paused for that one.
func (m *Manager) Accept(ctx context.Context, id string, cause strategy.Cause, options ...Option) error {
	switch cause {
	case strategy.CauseUser, strategy.CauseBudget, strategy.CauseVerifier, strategy.CauseUnproven, strategy.CauseVanished:
	default:
		return errorf(ErrInvalid, "there is no cause %q; there are user, budget, verifier, unproven and vanished", clip(string(cause)))
	}
	return m.control(ctx, id, options, func(c *change) error {
		if err := c.unfinished("resume"); err != nil || c.header.State != Paused {
			return err
		}
		// A retry or a larger budget may have removed the cause, with no owner there to see it.
		r, err := loadRollout(ctx, m.store, c.summary)
		if err != nil {
			return err
		}
		plan, err := r.plan(c.now)
		if err != nil {
			return err
		}
		c.editHeader("resumed")
		obstacle := r.obstacle(plan)
		if obstacle != nil {
			if obstacle.Cause != cause {
				return errorf(ErrState, "cannot resume orchestration %q: %s; mend that, or accept the cause %q", id, obstacle.Message, obstacle.Cause)
			}
			c.editHeader("accepted that %s", obstacle.Message)
			if obstacle, err = r.forgive(cause, c); err != nil {
				return err
			}
		}
		switch {
		case obstacle != nil:
			return c.header.become(Paused, obstacle, c.now)
		case c.progress.Sealed:
			return c.header.become(InProgress, nil, c.now)
		}
		return c.header.become(Pending, nil, c.now)
	})
}

// forgive accepts a cause, and returns the next one that holds.
func (r *rollout) forgive(cause strategy.Cause, c *change) (*Pause, error) {
	if cause == strategy.CauseVanished {
		c.header.AcceptedVanishing = r.milestones.Vanishings
	}
	c.header.Checkpoint, r.waves = c.header.Checkpoint.Accept(cause), nil
	plan, err := r.plan(c.now)
	return r.obstacle(plan), err
}

// Cancel stops an orchestration for good. Once it has returned, no operation
// becomes in progress, and the pending ones are canceled. The orchestration is
// [Canceling] until those in progress have ended.
func (m *Manager) Cancel(ctx context.Context, id string, options ...Option) error {
	err := m.control(ctx, id, options, func(c *change) error {
		if c.header.State.stopped() {
			return nil
		}
		if err := c.unfinished("cancel"); err != nil {
			return err
		}
		c.editHeader("canceled")
		return c.header.become(Canceling, nil, c.now)
	})
	if err != nil {
		return err
	}
	return m.completeCancel(ctx, id)
}

// completeCancel needs no owner. It is a commit of its own because only after
// the first can the count of operations in progress no longer rise.
func (m *Manager) completeCancel(ctx context.Context, id string) error {
	return m.control(ctx, id, nil, func(c *change) error {
		if c.header.State != Canceling || c.stored().InProgress > 0 {
			return nil
		}
		c.headerEdited = true
		return c.header.become(Canceled, nil, c.now)
	})
}
