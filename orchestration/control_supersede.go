package orchestration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

func supersededMessage(by string) string { return fmt.Sprintf("superseded by orchestration %q", by) }

// claimsRuntime reports whether an operation keeps its runtime from the orchestrations
// that its own supersedes. A canceled one does only if an earlier attempt may have run.
func (op *operationRecord) claimsRuntime() bool { return op.State != Canceled || op.Attempt > 1 }

// giveWay is the control by which an orchestration gives runtimes up to its successor.
func (m *Manager) giveWay(ctx context.Context, id string, successor *header, runtimes []string) error {
	request := controlRequest{id: id, options: []Option{By("orchestration " + successor.Spec.ID)}}
	unfinished := false
	err := m.control(ctx, &request, func(c *change) error {
		h := &c.summary.header
		if !successor.supersedes(h) {
			return unknownOrchestration(id)
		}
		unfinished = !h.State.closed()
		// A failed one has nothing pending, but a retry may bring it back.
		if (unfinished || h.State == Failed) && !slices.Contains(h.SupersededBy, successor.Spec.ID) {
			h.SupersededBy = append(h.SupersededBy, successor.Spec.ID)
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
			return c.end(t, Skipped, supersededMessage(successor.Spec.ID))
		},
	})
}

// readOperations hands over the latest operation that an orchestration has on each of some runtimes.
func readOperations(ctx context.Context, store storage.Store, id string, runtimes []string, each func(*operationRecord)) error {
	for page := range slices.Chunk(runtimes, record.PageSize) {
		keys := make([]string, len(page))
		for i, runtime := range page {
			keys[i] = operationTable.Key(id, runtime)
		}
		records, err := store.List(ctx, storage.Query{Keys: keys})
		if err != nil {
			return err
		}
		for _, stored := range records {
			var op operationRecord
			if err := decode(stored, &op); err != nil {
				return err
			}
			each(&op)
		}
	}
	return nil
}

// readPostponements adds to a map the times to which a superseded orchestration's
// operations were rescheduled, by runtime. An immediate one has the zero time. The later time wins.
// A successor that ignores windows inherits none.
func readPostponements(ctx context.Context, store storage.Store, id string, successor *header, runtimes []string, into map[string]time.Time) error {
	if successor.Spec.IgnoreWindows {
		return nil
	}
	s, err := readSummary(ctx, store, id)
	if err != nil || !successor.supersedes(&s.header) {
		return err
	}
	return readOperations(ctx, store, id, runtimes, func(op *operationRecord) {
		if op.Immediate || !op.NotBefore.IsZero() {
			into[op.Runtime.ID] = latest(into[op.Runtime.ID], op.NotBefore)
		}
	})
}

// readSuccessors returns, by runtime, the ID of a superseding orchestration that
// has it. That catches the operations which were created after this one had given way.
func readSuccessors(ctx context.Context, store storage.Store, s *summary, runtimes []string) (map[string]string, error) {
	successors := map[string]string{}
	for _, id := range s.header.SupersededBy {
		var claimed []string
		err := readOperations(ctx, store, id, runtimes, func(op *operationRecord) {
			if op.claimsRuntime() {
				claimed = append(claimed, op.Runtime.ID)
			}
		})
		if err != nil {
			return nil, err
		}
		if len(claimed) == 0 {
			continue
		}
		// The successor may have been deleted, and its ID used again.
		successor, err := readSummary(ctx, store, id)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if successor.header.supersedes(&s.header) && successor.progress.Sealed && !successor.header.Spec.DryRun {
			for _, runtime := range claimed {
				successors[runtime] = id
			}
		}
	}
	return successors, nil
}

// checkPredecessors refuses to delete an orchestration while one that it has
// superseded may still start something, as that looks here for what to skip.
func (m *Manager) checkPredecessors(ctx context.Context, successor *header) error {
	for _, id := range successor.Spec.Supersedes {
		old, err := readSummary(ctx, m.store, id)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		if h := &old.header; !h.State.closed() && successor.supersedes(h) && slices.Contains(h.SupersededBy, successor.Spec.ID) {
			return errorf(ErrState, "cannot delete orchestration %q: it supersedes %q, which is still %s; cancel that first", successor.Spec.ID, id, h.State)
		}
	}
	return nil
}
