package orchestration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
)

// Skip ends the runtimes' pending operations as skipped.
func (m *Manager) Skip(ctx context.Context, id string, runtimes []string, options ...Option) error {
	return m.steer(ctx, &controlRequest{id: id, options: options}, runtimes, operationControl{
		did: func(runtimes string) string { return "skipped " + runtimes },
		edit: func(c *change, t *target) error {
			if t.State == Skipped {
				return nil
			}
			if err := c.require(t, Pending, "skip"); err != nil {
				return err
			}
			t.SkippedBy = onRequest(options)
			return c.end(t, Skipped, "skipped "+t.SkippedBy)
		},
	})
}

// When is a new time for an operation. Set either NotBefore or Immediate.
type When struct {
	// NotBefore holds the operation until then. It is still bound by its window.
	// A time after the orchestration's deadline is an [ErrInvalid].
	NotBefore time.Time
	// Immediate starts it first, whatever its window and its notice period.
	// Freezes, limits, guards, waves and the order still hold.
	Immediate bool
	// Until gives Immediate an end, after which the operation waits for its window
	// again. Until then it stays immediate even if the executor defers it.
	Until time.Time
}

func (w When) validate(now time.Time) error {
	if w.Immediate == !w.NotBefore.IsZero() {
		return errorf(ErrInvalid, "give either a time before which not to start, or immediate")
	}
	var f faults
	f.check("notBefore", checkTime(w.NotBefore))
	f.check("until", checkTime(w.Until))
	switch {
	case w.Until.IsZero():
	case !w.Immediate:
		f.check("until", errors.New("goes only with immediate, which it ends"))
	case !w.Until.After(now):
		f.check("until", fmt.Errorf("%s has passed", formatTime(w.Until)))
	}
	return f.err()
}

// clause says what is asked for, such as "to start at once".
func (w When) clause() string {
	switch {
	case !w.Immediate:
		return "to not before " + formatTime(w.NotBefore)
	case !w.Until.IsZero():
		return "to start at once, until " + formatTime(w.Until)
	}
	return "to start at once"
}

// Reschedule moves the runtimes' pending operations.
func (m *Manager) Reschedule(ctx context.Context, id string, runtimes []string, when When, options ...Option) error {
	if err := when.validate(m.now()); err != nil {
		return err
	}
	return m.steer(ctx, &controlRequest{id: id, options: options}, runtimes, operationControl{
		did: func(runtimes string) string { return "rescheduled " + runtimes + " " + when.clause() },
		edit: func(c *change, t *target) error {
			if deadline := c.summary.header.deadline(); !deadline.IsZero() && when.NotBefore.After(deadline) {
				return errorf(ErrInvalid, "cannot reschedule runtime %q to after the deadline of orchestration %q: the latest time allowed is %s",
					record.Clip(t.runtime), id, deadline.Format(time.RFC3339Nano))
			}
			deferred := t.State == Pending && when.Immediate && !t.NextCall.IsZero()
			same := t.Immediate == when.Immediate && t.NotBefore.Equal(when.NotBefore) && t.ImmediateUntil.Equal(when.Until)
			if t.exists() && same && !deferred {
				return nil
			}
			if err := c.require(t, Pending, "reschedule"); err != nil {
				return err
			}
			t.NotBefore = when.NotBefore.UTC()
			t.Immediate = when.Immediate
			t.ImmediateUntil = when.Until.UTC()
			t.Inherited = false
			if deferred {
				t.delay(time.Time{}, time.Time{})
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
	request := &controlRequest{id: id, options: options}
	err := m.steer(ctx, request, runtimes, operationControl{
		did: func(runtimes string) string { return "abandoned " + runtimes },
		edit: func(c *change, t *target) error {
			if t.Abandoned {
				return nil
			}
			if err := c.require(t, InProgress, "abandon"); err != nil {
				return err
			}
			t.Abandoned = true
			if t.lock.Holder() == id {
				claim.NewWriter(&c.writes, c.summary.header.claimant()).Release(t.lock)
			}
			return c.end(t, Failed, "abandoned "+onRequest(options)+"; its outcome is unknown")
		},
	})
	if err != nil && !request.begun {
		return err
	}
	return cmp.Or(err, m.completeCancel(ctx, request))
}

// DropNotices gives up the runtimes' undelivered notices about operations that
// have ended or were canceled. It is for a notice that the notifier always
// rejects, which would keep the orchestration from being deleted.
//
// The notices of a pending operation stay, as it must not start unannounced. If
// it has no others, that is an [ErrState]: skip it first.
func (m *Manager) DropNotices(ctx context.Context, id string, runtimes []string, options ...Option) error {
	return m.steer(ctx, &controlRequest{id: id, options: options}, runtimes, operationControl{
		did: func(runtimes string) string { return "dropped the undelivered notices of " + runtimes },
		edit: func(c *change, t *target) error {
			if !t.exists() {
				return unknownRuntime(id, t.runtime)
			}
			// An owner would cancel it later, and tell of that.
			if c.summary.seen(t.State) != t.State {
				if err := t.become(Canceled, canceledMessage, c.summary.header.Checkpoint.Round, c.now); err != nil {
					return err
				}
			}
			undelivered := t.Notices.Undelivered()
			t.Notices = t.Notices.Dropped(t.liveAttempt())
			switch {
			case t.Notices.Undelivered() < undelivered || t.State != t.committed.state:
				c.save(t)
			case undelivered > 0:
				return errorf(ErrState, "cannot drop the notices of runtime %q: its operation is pending, and must not start unannounced; skip it first", t.runtime)
			}
			return nil
		},
	})
}

func (m *Manager) steer(ctx context.Context, request *controlRequest, runtimes []string, oc operationControl) error {
	if len(runtimes) == 0 {
		return errorf(ErrInvalid, "name at least one runtime")
	}
	return m.controlOperations(ctx, request, runtimes, oc)
}

// onRequest says who asked for something and why, such as "by ana: it moves next week".
func onRequest(options []Option) string {
	asked := merge(options)
	text := "on request"
	if asked.by != "" {
		text = "by " + asked.by
	}
	if asked.reason != "" {
		text += ": " + asked.reason
	}
	return record.Clip(text)
}
