package orchestration

import (
	"context"
	"errors"
	"slices"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Refresh tells the store that runtimes have changed, as when a tenant has just
// added a freeze. Once it has returned, no orchestration starts an operation on
// them until it has resolved its targets again, which its owner does at once.
// A runtime that no orchestration has is no error.
func (m *Manager) Refresh(ctx context.Context, runtimes []string, options ...Option) error {
	runtimes, err := checkRuntimeIDs(runtimes)
	if err != nil {
		return err
	}
	// The summaries are read before the operations, so an operation that is created in between is not missed.
	var concerned []string
	var settled []string // have all the operations that they are to have
	for s, err := range m.unfinished(ctx) {
		switch {
		case errors.Is(err, ErrUnreadable): // Its next owner resolves before it starts anything.
		case err != nil:
			return err
		case !s.progress.Sealed || s.header.Spec.stands() || s.progress.Inserted < s.header.lastInsert():
			concerned = append(concerned, s.id)
		default:
			settled = append(settled, s.id)
		}
	}
	having, err := m.havingOperations(ctx, settled, runtimes)
	if err != nil {
		return err
	}
	for _, id := range append(concerned, having...) {
		if err := m.refreshIn(ctx, id, runtimes, options); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return record.Confirm(ctx, m.store)
}

// havingOperations returns those of the orchestrations that have an unfinished operation on one of the runtimes.
func (m *Manager) havingOperations(ctx context.Context, ids, runtimes []string) ([]string, error) {
	var having []string
	for chunk := range slices.Chunk(ids, max(record.PageSize/len(runtimes), 1)) {
		var keys []string
		for _, id := range chunk {
			for _, runtime := range runtimes {
				keys = append(keys, operationTable.Key(id, runtime))
			}
		}
		found, err := record.Fetch(ctx, m.store, keys...)
		if err != nil {
			return nil, err
		}
		unfinished := func(stored storage.Record) bool { return stored.Version != 0 && !State(stored.Tag).Ended() }
		for _, id := range chunk {
			if slices.ContainsFunc(runtimes, func(runtime string) bool { return unfinished(found[operationTable.Key(id, runtime)]) }) {
				having = append(having, id)
			}
		}
	}
	return having, nil
}

// refreshIn holds one orchestration's pending operations. The others are for its
// owner to hold: those that it is about to create, and those that it puts back.
func (m *Manager) refreshIn(ctx context.Context, id string, runtimes []string, options []Option) error {
	request := &controlRequest{id: id, options: options, urgent: true}
	return inChunks(runtimes, func(chunk []string) error {
		return m.control(ctx, request, func(c *change) error {
			if c.summary.header.State.closed() {
				return nil
			}
			_, err := c.editOperations(ctx, m.store, chunk, operationControl{
				did: func(string) string { return "" },
				edit: func(c *change, t *target) error {
					if t.State == Pending && !t.AwaitsResolver {
						t.AwaitsResolver = true
						c.save(t)
					}
					return nil
				},
			})
			c.refreshed = chunk
			c.what = "asked for fresh facts about " + describeRuntimes(chunk)
			return err
		})
	})
}
