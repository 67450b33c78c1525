package orchestration

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Query picks one page of a list. The zero Query is all of it.
type Query struct {
	// States keeps only the items in one of these states.
	States []State
	// Offset skips that many items.
	Offset int
	// Limit is the most items to return. Zero is no limit.
	Limit int
}

// Page is part of a list.
type Page[T any] struct {
	Items []T
	// Total is the number of items in the query's states, on all pages.
	Total int
}

func (q Query) validate() error {
	var f faults
	for _, s := range q.States {
		if !orchestrationTransitions.know(s) && !operationTransitions.know(s) {
			f.check("state", fmt.Errorf("there is no state %q", record.Clip(string(s))))
		}
	}
	f.check("offset", notNegative(q.Offset))
	f.check("limit", notNegative(q.Limit))
	return f.err()
}

func (q Query) wants(s State) bool { return len(q.States) == 0 || slices.Contains(q.States, s) }

// Get returns an orchestration. Its cost does not grow with the fleet.
func (m *Manager) Get(ctx context.Context, id string) (Orchestration, error) {
	s, err := readSummary(ctx, m.store, id)
	if err != nil {
		return Orchestration{}, err
	}
	return s.presentAt(m.now()), nil
}

// Wait returns an orchestration once it has ended, in whichever state. Some
// manager must be driving it.
func (m *Manager) Wait(ctx context.Context, id string) (Orchestration, error) {
	written, stop := m.headerWritten.Listen(id)
	defer stop()
	var same identity
	for {
		s, err := same.read(ctx, m.store, id)
		if err != nil {
			return Orchestration{}, err
		}
		o := s.presentAt(m.now())
		if o.State.Ended() {
			return o, nil
		}
		if err := written.Wait(ctx, m.config.PollInterval); err != nil {
			return o, err
		}
	}
}

// List returns orchestrations in the order of their IDs. One that cannot be
// read has only its ID, its state and the error among its problems.
func (m *Manager) List(ctx context.Context, q Query) (page Page[Orchestration], err error) {
	if err := q.validate(); err != nil {
		return page, err
	}
	counts, err := m.store.Count(ctx, headerTable.Prefix())
	if err != nil {
		return page, err
	}
	for tag, n := range counts {
		if q.wants(State(tag)) {
			page.Total += n
		}
	}
	query := storage.Query{Prefix: headerTable.Prefix(), Offset: q.Offset, Limit: q.Limit}
	for _, s := range slices.Compact(slices.Sorted(slices.Values(q.States))) {
		query.Tags = append(query.Tags, string(s))
	}
	headers, err := m.store.List(ctx, query)
	if err != nil {
		return page, err
	}
	// Each summary is read whole, so that its state and its counts agree.
	now := m.now()
	for chunk := range slices.Chunk(headers, summariesPerRead) {
		ids := make([]string, len(chunk))
		for i, h := range chunk {
			ids[i] = record.LastPart(h.Key)
		}
		records, err := fetchSummaries(ctx, m.store, ids)
		if err != nil {
			return page, err
		}
		for _, h := range chunk {
			switch s, err := decodeSummary(record.LastPart(h.Key), records); {
			case err == nil:
				page.Items = append(page.Items, s.presentAt(now))
			case errors.Is(err, ErrUnreadable):
				page.Items = append(page.Items, Orchestration{ID: record.LastPart(h.Key), State: State(h.Tag), Problems: []string{err.Error()}})
			}
		}
	}
	return page, nil
}

// Operations returns each runtime's latest operation, in the order of the runtimes' IDs.
func (m *Manager) Operations(ctx context.Context, id string, q Query) (page Page[Operation], err error) {
	if err := q.validate(); err != nil {
		return page, err
	}
	s, err := readSummary(ctx, m.store, id)
	if err != nil {
		return page, err
	}
	query := storage.Query{Prefix: operationTable.Prefix(id), Offset: q.Offset, Limit: q.Limit}
	for state, n := range s.tally().byState() {
		if q.wants(s.seen(state)) {
			page.Total += n
			if len(q.States) > 0 {
				query.Tags = append(query.Tags, string(state))
			}
		}
	}
	if q.Offset >= page.Total {
		return page, nil
	}
	// The store stops looking once it has found all that there are.
	if left := page.Total - q.Offset; q.Limit == 0 || q.Limit > left {
		query.Limit = left
	}
	records, err := m.store.List(ctx, query)
	if err == nil {
		page.Items, err = m.operations(ctx, s, records)
	}
	return page, err
}

// Operation returns an operation by its ID, also one that a retry has replaced.
func (m *Manager) Operation(ctx context.Context, id, operationID string) (Operation, error) {
	s, err := readSummary(ctx, m.store, id)
	if err != nil {
		return Operation{}, err
	}
	if runtime, number, ok := parseOperationID(s.header.UID, operationID); ok {
		records, err := m.store.List(ctx, storage.Query{Keys: []string{
			operationTable.Key(id, runtime), historyKey(id, runtime, number),
		}})
		if err != nil {
			return Operation{}, err
		}
		ops, err := m.operations(ctx, s, records)
		if err != nil {
			return Operation{}, err
		}
		if i := slices.IndexFunc(ops, func(op Operation) bool { return op.Attempt == number }); i >= 0 {
			return ops[i], nil
		}
	}
	return Operation{}, errorf(ErrNotFound, "orchestration %q has no operation %q", id, record.Clip(operationID))
}

// History returns all of one runtime's operations, across orchestrations and
// retries, oldest first.
func (m *Manager) History(ctx context.Context, runtime string) ([]Operation, error) {
	if err := record.CheckName(runtime); err != nil {
		return nil, errorf(ErrInvalid, "the runtime's ID %w", err)
	}
	var ids, keys []string
	for h, err := range record.Scan(ctx, m.store, storage.Query{Prefix: headerTable.Prefix()}) {
		if err != nil {
			return nil, err
		}
		id := record.LastPart(h.Key)
		ids = append(ids, id)
		keys = append(keys, operationTable.Key(id, runtime))
	}
	found, err := record.Fetch(ctx, m.store, keys...)
	if err != nil {
		return nil, err
	}
	var history []Operation
	for i, id := range ids {
		if last, ok := found[keys[i]]; ok {
			ops, err := m.attempts(ctx, id, runtime, last)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return nil, err
			}
			history = append(history, ops...)
		}
	}
	slices.SortStableFunc(history, func(a, b Operation) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return history, nil
}

func (m *Manager) attempts(ctx context.Context, id, runtime string, last storage.Record) ([]Operation, error) {
	s, err := readSummary(ctx, m.store, id)
	if err != nil {
		return nil, err
	}
	earlier, err := m.store.List(ctx, storage.Query{Prefix: historyTable.Prefix(id, runtime)})
	if err != nil {
		return nil, err
	}
	ops, err := m.operations(ctx, s, append(earlier, last))
	// A retry between the two reads has moved the last into the history.
	return slices.CompactFunc(ops, func(a, b Operation) bool { return a.ID == b.ID }), err
}

// operations decodes records, and gives the pending ones their next window.
func (m *Manager) operations(ctx context.Context, s *summary, records []storage.Record) ([]Operation, error) {
	r := newRollout(s)
	if slices.ContainsFunc(records, func(stored storage.Record) bool { return s.seen(State(stored.Tag)) == Pending }) {
		policy, _, err := readPolicy(ctx, m.store, s.id)
		if err != nil {
			return nil, err
		}
		r.setPolicy(policy)
	}
	now := m.now()
	ops := make([]Operation, len(records))
	for i, stored := range records {
		var op operation
		if err := s.decodeOperation(stored, &op.operationRecord); err != nil {
			return nil, err
		}
		ops[i] = r.present(&op, now)
	}
	return ops, nil
}
