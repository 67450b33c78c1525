package orchestration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

func supersededMessage(by string) string { return fmt.Sprintf("superseded by orchestration %q", by) }

// claims reports whether an attempt keeps its runtime from the orchestrations
// that its own supersedes. A canceled one does only if an earlier one may have run.
func (a *attempt) claims() bool { return a.State != Canceled || a.Number > 1 }

// mustSupersede holds from the start time until the orchestrations that this
// one replaces have been told of all its runtimes.
func (d *driver) mustSupersede() bool {
	return len(d.header.Spec.Supersedes) > 0 && !d.header.Spec.DryRun && d.superseded != d.joined
}

func (d *driver) supersede(now time.Time) {
	if !d.mustSupersede() || !d.progress.Sealed || d.halted() || len(d.unsaved) > 0 || !d.due(&d.superseder, now) {
		return
	}
	var runtimes []string
	for _, t := range d.tasks {
		if t.claims() {
			runtimes = append(runtimes, t.Runtime.ID)
		}
	}
	m, id, olds, joined := d.m, d.id, d.header.Spec.Supersedes, d.joined
	d.begin(&d.superseder, noTimeout, func(ctx context.Context) (func(time.Time), error) {
		for _, old := range olds {
			if err := m.yield(ctx, old, id, runtimes); err != nil && !errors.Is(err, ErrNotFound) {
				return nil, fmt.Errorf("orchestration %q: %w", old, err)
			}
		}
		return func(time.Time) { d.superseded = joined }, nil
	})
}

// yield is the control by which an orchestration gives runtimes up to its successor.
func (m *Manager) yield(ctx context.Context, id, successor string, runtimes []string) error {
	options, pending := []Option{By("orchestration " + successor)}, false
	err := m.control(ctx, id, options, func(c *change) error {
		pending = c.unfinished("supersede") == nil
		// A failed one has nothing pending, but a retry may bring it back.
		if (pending || c.header.State == Failed) && !slices.Contains(c.header.SupersededBy, successor) {
			c.header.SupersededBy = append(c.header.SupersededBy, successor)
			c.editHeader("superseded")
		}
		return nil
	})
	if err != nil || !pending {
		return err
	}
	return m.controlOperations(ctx, id, runtimes, options, operationControl{
		did: func(runtimes string) string { return "skipped " + runtimes },
		edit: func(c *change, t *target) error {
			if c.seen(t.State) != Pending {
				return nil
			}
			return c.end(t, Skipped, supersededMessage(successor))
		},
	})
}

// successors finds the tasks whose runtimes a superseding orchestration has.
// It catches the operations that were created after this one had yielded.
func (d *driver) successors(ctx context.Context, tasks []*task) (map[*task]string, error) {
	if len(d.header.SupersededBy) == 0 {
		return nil, nil
	}
	found := map[*task]string{}
	for _, successor := range d.header.SupersededBy {
		keys := make([]string, len(tasks))
		for i, t := range tasks {
			keys[i] = operationTable.key(successor, t.Runtime.ID)
		}
		records, err := fetch(ctx, d.m.store, keys...)
		if err != nil {
			return nil, err
		}
		for i, t := range tasks {
			record, ok := records[keys[i]]
			if !ok {
				continue
			}
			var a attempt
			if err := decode(record, &a); err != nil {
				return nil, err
			}
			if a.claims() {
				found[t] = successor
			}
		}
	}
	return found, nil
}

// checkPredecessors refuses to delete an orchestration while one that it has
// superseded may still start something, as that looks here for what to skip.
func (m *Manager) checkPredecessors(ctx context.Context, s *summary) error {
	for _, id := range s.header.Spec.Supersedes {
		old, err := readSummary(ctx, m.store, id)
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		if h := &old.header; !h.State.Ended() && !h.State.stopped() && slices.Contains(h.SupersededBy, s.id) {
			return errorf(ErrState, "cannot delete orchestration %q: it supersedes %q, which is still %s; cancel that first", s.id, id, h.State)
		}
	}
	return nil
}
