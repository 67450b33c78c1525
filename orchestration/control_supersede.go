package orchestration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

func supersededMessage(by string) string { return fmt.Sprintf("superseded by orchestration %q", by) }

// claimsRuntime reports whether an operation keeps its runtime from the orchestrations
// that its own supersedes. A canceled one does only if an earlier attempt may have run.
func (op *operationRecord) claimsRuntime() bool { return op.State != Canceled || op.Attempt > 1 }

// giveWay is the control by which an orchestration gives runtimes up to its successor.
func (m *Manager) giveWay(ctx context.Context, id, successor string, runtimes []string) error {
	request := controlRequest{id: id, options: []Option{By("orchestration " + successor)}}
	unfinished := false
	err := m.control(ctx, &request, func(c *change) error {
		h := &c.summary.header
		unfinished = !h.State.closed()
		// A failed one has nothing pending, but a retry may bring it back.
		if (unfinished || h.State == Failed) && !slices.Contains(h.SupersededBy, successor) {
			h.SupersededBy = append(h.SupersededBy, successor)
			c.editHeader("superseded")
		}
		return nil
	})
	if err != nil || !unfinished {
		return err
	}
	return m.controlOperations(ctx, &request, runtimes, operationControl{
		did: func(runtimes string) string { return "skipped " + runtimes },
		edit: func(c *change, t *target) error {
			if c.summary.seen(t.State) != Pending {
				return nil
			}
			return c.end(t, Skipped, supersededMessage(successor))
		},
	})
}

// readSuccessors returns, by runtime, the ID of a superseding orchestration that
// has it. That catches the operations which were created after this one had given way.
func readSuccessors(ctx context.Context, store storage.Store, s *summary, runtimes []string) (map[string]string, error) {
	successors := map[string]string{}
	for _, successor := range s.header.SupersededBy {
		keys := make([]string, len(runtimes))
		for i, runtime := range runtimes {
			keys[i] = operationTable.Key(successor, runtime)
		}
		found, err := record.Fetch(ctx, store, keys...)
		if err != nil {
			return nil, err
		}
		for i, runtime := range runtimes {
			stored, ok := found[keys[i]]
			if !ok {
				continue
			}
			var op operationRecord
			if err := decode(stored, &op); err != nil {
				return nil, err
			}
			if op.claimsRuntime() {
				successors[runtime] = successor
			}
		}
	}
	return successors, nil
}

// checkPredecessors refuses to delete an orchestration while one that it has
// superseded may still start something, as that looks here for what to skip.
func (m *Manager) checkPredecessors(ctx context.Context, s *summary) error {
	for _, id := range s.header.Spec.Supersedes {
		old, err := readSummary(ctx, m.store, id)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		if h := &old.header; !h.State.closed() && slices.Contains(h.SupersededBy, s.id) {
			return errorf(ErrState, "cannot delete orchestration %q: it supersedes %q, which is still %s; cancel that first", s.id, id, h.State)
		}
	}
	return nil
}
