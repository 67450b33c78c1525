package orchestration

import (
	"context"
	"errors"
	"fmt"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/storage"
)

// This file reads what a revert has to undo.

// revertedOrchestration is what a revert's header keeps of the orchestration that it undoes.
type revertedOrchestration struct {
	UID    string `json:"uid"`
	Kind   string `json:"kind,omitempty"`
	Serial int64  `json:"serial"`
}

func (h *header) asReverted() revertedOrchestration {
	return revertedOrchestration{UID: h.UID, Kind: h.Spec.Kind, Serial: h.Serial}
}

// revertedClaimant is the orchestration that this one undoes, or zero.
func (h *header) revertedClaimant() claim.Claimant {
	return claim.Claimant{ID: h.Spec.Reverts, Kind: h.Reverted.Kind, Serial: h.Reverted.Serial}
}

// needsReverting reports whether an operation may have changed its runtime.
func (op *operationRecord) needsReverting() bool {
	return op.State == InProgress || !op.StartedAt.IsZero() && (op.State == Succeeded || op.State == Failed)
}

// readReverted returns, by runtime, the latest operation that a revert has to undo.
// It reads those of the given runtimes, or of all if there are none. An
// orchestration that has been deleted has left nothing to undo.
func readReverted(ctx context.Context, store storage.Store, revert *header, runtimes ...string) (map[string]*RevertedOperation, error) {
	id, same := revert.Spec.Reverts, identity{uid: revert.Reverted.UID}
	s, err := same.read(ctx, store, id)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	reverted := map[string]*RevertedOperation{}
	attempts := map[string]int{}
	take := func(stored storage.Record) error {
		var op operationRecord
		if err := s.decodeOperation(stored, &op); err != nil {
			return err
		}
		if runtime := op.Runtime.ID; op.needsReverting() && op.Attempt > attempts[runtime] {
			attempts[runtime] = op.Attempt
			reverted[runtime] = &RevertedOperation{
				Orchestration: id, State: op.State, Parameters: overlay(s.parameters(), op.Parameters), Outputs: op.Outputs,
			}
		}
		return nil
	}
	for _, query := range attemptQueries(id, runtimes) {
		if err := eachRecord(ctx, store, query, take); err != nil {
			return nil, fmt.Errorf("orchestration %q: %w", id, err)
		}
	}
	return reverted, nil
}

// attemptQueries find all attempts on some runtimes, or on all. The latest come
// first, so that none is missed which a retry moves into the history meanwhile.
func attemptQueries(id string, runtimes []string) []storage.Query {
	if len(runtimes) == 0 {
		return []storage.Query{{Prefix: operationTable.Prefix(id)}, {Prefix: historyTable.Prefix(id)}}
	}
	var queries []storage.Query
	for _, runtime := range runtimes {
		queries = append(queries,
			storage.Query{Keys: []string{operationTable.Key(id, runtime)}},
			storage.Query{Prefix: historyTable.Prefix(id, runtime)})
	}
	return queries
}

func eachRecord(ctx context.Context, store storage.Store, query storage.Query, take func(storage.Record) error) error {
	for stored, err := range record.Scan(ctx, store, query) {
		if err == nil {
			err = take(stored)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// narrowToReverted lets only those of the listed runtimes join that have an operation to undo.
func narrowToReverted(runtimes []listed, reverted map[string]*RevertedOperation) (joining int) {
	for i := range runtimes {
		l := &runtimes[i]
		l.reverted = reverted[l.ID]
		if l.reverted == nil {
			l.targeted = false
			l.inserted = false
		} else {
			joining++
		}
	}
	return joining
}
