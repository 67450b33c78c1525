package orchestration

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/strategy"
)

// Pause stops further starts. Once it has returned, no operation becomes in
// progress on any replica; those in progress run to their end. The pause lasts
// until [Manager.Resume], whatever other causes come and go.
func (m *Manager) Pause(ctx context.Context, id string, options ...Option) error {
	return m.control(ctx, &controlRequest{id: id, options: options, urgent: true}, func(c *change) error {
		h := &c.summary.header
		if err := c.unfinished("pause"); err != nil || h.userPause() != nil {
			return err
		}
		asked := merge(options)
		message := cmp.Or(asked.by, "somebody") + " paused it"
		if asked.reason != "" {
			message += ": " + asked.reason
		}
		c.editHeader("paused")
		pause := &Pause{Cause: strategy.CauseUser, Message: record.Clip(message)}
		if h.State == Paused && !h.Pause.Cleared {
			h.UserPause = pause // The cause that has to be mended stays in sight.
			return nil
		}
		return h.become(Paused, pause, c.now)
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
// a second cause holds the orchestration stays paused for that one. A person's
// pause is such a cause.
func (m *Manager) Accept(ctx context.Context, id string, cause strategy.Cause, options ...Option) error {
	switch cause {
	case strategy.CauseUser, strategy.CauseBudget, strategy.CauseVerifier, strategy.CauseUnproven, strategy.CauseVanished:
	default:
		return errorf(ErrInvalid, "there is no cause %q; there are user, budget, verifier, unproven and vanished", record.Clip(string(cause)))
	}
	return m.control(ctx, &controlRequest{id: id, options: options}, func(c *change) error {
		if err := c.unfinished("resume"); err != nil || c.summary.header.State != Paused {
			return err
		}
		// A retry or a larger budget may have removed the cause, with no owner there to see it.
		r, err := loadRollout(ctx, m.store, c.summary)
		if err != nil {
			return err
		}
		return c.accept(r, cause)
	})
}

func (c *change) accept(r *rollout, cause strategy.Cause) error {
	h := &c.summary.header
	obstacle, err := r.findObstacle(c.now)
	if err != nil {
		return err
	}
	keptByUser := cause != strategy.CauseUser && h.userPause() != nil
	switch {
	case obstacle == nil && keptByUser && h.Pause.Cause == strategy.CauseUser:
		return nil
	case obstacle == nil && keptByUser:
		c.editHeader("accepted that %s", h.Pause.Message)
	case obstacle == nil:
		c.editHeader("resumed")
	case obstacle.Cause != cause:
		return errorf(ErrState, "cannot resume orchestration %q: %s; mend that, or accept the cause %q", r.id(), obstacle.Message, obstacle.Cause)
	default:
		c.editHeader("accepted that %s", obstacle.Message)
		switch {
		case cause == strategy.CauseVanished:
			h.AcceptedVanishing = r.working.Vanishings
		case cause == strategy.CauseVerifier && r.unhealthy():
			h.AcceptedObjection = r.working.health.Objections
		default:
			h.Checkpoint = h.Checkpoint.Accept(cause)
		}
		r.dropStrategy()
		if obstacle, err = r.findObstacle(c.now); err != nil {
			return err
		}
	}

	switch {
	case obstacle != nil:
		return h.become(Paused, obstacle, c.now)
	case keptByUser:
		return h.become(Paused, h.userPause(), c.now)
	case c.summary.progress.Sealed:
		return h.become(InProgress, nil, c.now)
	}
	return h.become(Pending, nil, c.now)
}

func (r *rollout) findObstacle(now time.Time) (*Pause, error) {
	plan, err := r.plan(now)
	return r.obstacle(plan), err
}

// Cancel stops an orchestration for good. Once it has returned, no operation
// becomes in progress, and the pending ones are canceled. The orchestration is
// [Canceling] until those in progress have ended.
func (m *Manager) Cancel(ctx context.Context, id string, options ...Option) error {
	request := &controlRequest{id: id, options: options, urgent: true}
	err := m.control(ctx, request, func(c *change) error {
		if c.summary.header.State.wasCanceled() {
			return nil
		}
		if err := c.unfinished("cancel"); err != nil {
			return err
		}
		c.editHeader("canceled")
		return c.summary.header.become(Canceling, nil, c.now)
	})
	if err != nil {
		return err
	}
	return m.completeCancel(ctx, request)
}

// completeCancel needs no owner. It is a commit of its own because only after
// the first can the count of operations in progress no longer rise.
func (m *Manager) completeCancel(ctx context.Context, request *controlRequest) error {
	err := m.control(ctx, request, func(c *change) error {
		if c.summary.header.State != Canceling || c.summary.tally().InProgress > 0 {
			return nil
		}
		c.headerEdited = true
		return c.summary.header.become(Canceled, nil, c.now)
	})
	if errors.Is(err, ErrNotFound) {
		return nil // Somebody else has completed it, and deleted it too.
	}
	return err
}
