package orchestration

import (
	"context"
	"time"
)

// Skip ends the runtimes' pending operations as skipped.
func (m *Manager) Skip(ctx context.Context, id string, runtimes []string, options ...Option) error {
	return m.steer(ctx, id, runtimes, options, operationControl{
		did: func(runtimes string) string { return "skipped " + runtimes },
		edit: func(c *change, t *target) error {
			if t.State == Skipped {
				return nil
			}
			if err := c.require(t, Pending, "skip"); err != nil {
				return err
			}
			return c.end(t, Skipped, onRequest("skipped", options))
		},
	})
}

// When is a new time for an operation. Set one of its fields.
type When struct {
	// NotBefore holds the operation until then. It is still bound by its window.
	NotBefore time.Time
	// Immediate starts it first, whatever its window and its notice period.
	// Freezes, limits and waves still hold.
	Immediate bool
}

// Reschedule moves the runtimes' pending operations.
func (m *Manager) Reschedule(ctx context.Context, id string, runtimes []string, when When, options ...Option) error {
	if when.Immediate == !when.NotBefore.IsZero() {
		return errorf(ErrInvalid, "give either a time before which not to start, or immediate")
	}
	if err := checkTime(when.NotBefore); err != nil {
		return errorf(ErrInvalid, "notBefore: %w", err)
	}
	return m.steer(ctx, id, runtimes, options, operationControl{
		did: func(runtimes string) string {
			if when.Immediate {
				return "rescheduled " + runtimes + " to start at once"
			}
			return "rescheduled " + runtimes + " to not before " + formatTime(when.NotBefore)
		},
		edit: func(c *change, t *target) error {
			deferred := t.State == Pending && when.Immediate && !t.NextCall.IsZero()
			if t.found && t.Immediate == when.Immediate && t.NotBefore.Equal(when.NotBefore) && !deferred {
				return nil
			}
			if err := c.require(t, Pending, "reschedule"); err != nil {
				return err
			}
			t.NotBefore, t.Immediate = when.NotBefore.UTC(), when.Immediate
			if deferred {
				t.NextCall = time.Time{}
			}
			c.save(t)
			return nil
		},
	})
}

// Abandon fails the runtimes' operations that are stuck in progress and frees
// their locks, even with no owner alive. A call that is still running has its
// context canceled, and its answer is ignored.
func (m *Manager) Abandon(ctx context.Context, id string, runtimes []string, options ...Option) error {
	err := m.steer(ctx, id, runtimes, options, operationControl{
		did: func(runtimes string) string { return "abandoned " + runtimes },
		edit: func(c *change, t *target) error {
			if t.Abandoned {
				return nil
			}
			if err := c.require(t, InProgress, "abandon"); err != nil {
				return err
			}
			if t.Abandoned = true; t.lock.Holder == c.id {
				t.lock.release(&c.writeSet)
			}
			return c.end(t, Failed, onRequest("abandoned", options)+"; its outcome is unknown")
		},
	})
	if err != nil {
		return err
	}
	return m.completeCancel(ctx, id)
}

func (m *Manager) steer(ctx context.Context, id string, runtimes []string, options []Option, oc operationControl) error {
	if len(runtimes) == 0 {
		return errorf(ErrInvalid, "name at least one runtime")
	}
	return m.controlOperations(ctx, id, runtimes, options, oc)
}

func (c *change) end(t *target, state State, message string) error {
	if err := c.become(&t.attempt, state, message, c.now); err != nil {
		return err
	}
	c.save(t)
	return nil
}

// onRequest words an operation's message, such as "skipped by ana: it moves next week".
func onRequest(done string, options []Option) string {
	asked := controlEvent("", options, time.Time{})
	if asked.By == "" {
		done += " on request"
	} else {
		done += " by " + asked.By
	}
	if asked.Reason != "" {
		done += ": " + asked.Reason
	}
	return done
}
