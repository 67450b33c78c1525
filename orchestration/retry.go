package orchestration

import (
	"context"
	"fmt"
	"slices"

	"github.com/drydock/drydock/storage"
)

// RetryRequest names failed operations. Naming none means all of them.
type RetryRequest struct {
	// Operations are operations' IDs.
	Operations []string
	// Runtimes are runtimes' IDs, each standing for its latest operation.
	Runtimes []string
	// Immediate is as in [When].
	Immediate bool
}

// RetryResult says what became of each operation that was named.
type RetryResult struct {
	// Retried are the new operations.
	Retried []Operation
	// Invalid are the names, as given, that are unknown, not failed or already retried.
	Invalid []string
	// Refused are failed operations on runtimes where a later orchestration of
	// the same kind has since started: a retry could downgrade them.
	Refused []Operation
}

// Retry gives failed operations a new attempt with the same parameters, during
// the run or after it has failed. The old operations stay as history.
func (m *Manager) Retry(ctx context.Context, id string, request RetryRequest, options ...Option) (RetryResult, error) {
	s, err := readSummary(ctx, m.store, id)
	if err != nil {
		return RetryResult{}, err
	}
	if s.header.State.stopped() {
		return RetryResult{}, cannotRetry(s)
	}
	r := retry{m: m, immediate: request.Immediate, named: map[string][]retryName{}, outcomes: map[string]RetryResult{}}
	var result RetryResult
	for _, name := range request.Operations {
		if runtime, number, ok := parseOperationID(s.header.UID, name); ok {
			r.named[runtime] = append(r.named[runtime], retryName{name, number})
		} else {
			result.Invalid = append(result.Invalid, name)
		}
	}
	for _, runtime := range request.Runtimes {
		r.named[runtime] = append(r.named[runtime], retryName{name: runtime})
	}
	if len(request.Operations)+len(request.Runtimes) == 0 {
		for record, err := range scan(ctx, m.store, storage.Query{Prefix: operationTable.prefix(id), Tags: []string{string(Failed)}}) {
			if err != nil {
				return RetryResult{}, err
			}
			r.named[lastPart(record.Key)] = []retryName{{}}
		}
	}
	runtimes := sortedKeys(r.named)
	err = m.controlOperations(ctx, id, runtimes, options, operationControl{
		did:  func(runtimes string) string { return "retried " + runtimes },
		edit: func(c *change, t *target) error { return r.edit(ctx, c, t) },
	})
	if err != nil {
		return RetryResult{}, err
	}
	for _, runtime := range runtimes {
		o := r.outcomes[runtime]
		result.Retried, result.Refused = append(result.Retried, o.Retried...), append(result.Refused, o.Refused...)
		result.Invalid = append(result.Invalid, o.Invalid...)
	}
	m.signals.send("", workArrived)
	return result, nil
}

func cannotRetry(s *summary) error {
	return errorf(ErrState, "cannot retry: orchestration %q is %s", s.id, s.header.State)
}

// retry is one call to Retry, by runtime.
type retry struct {
	m         *Manager
	immediate bool
	named     map[string][]retryName
	outcomes  map[string]RetryResult
}

// retryName is how the caller named an operation. A zero number is the latest.
type retryName struct {
	name   string
	number int
}

func (r *retry) edit(ctx context.Context, c *change, t *target) error {
	if c.header.State.stopped() {
		return cannotRetry(c.summary)
	}
	var outcome RetryResult
	wanted := false
	for _, n := range r.named[t.runtime] {
		if t.State == Failed && (n.number == 0 || n.number == t.Number) {
			wanted = true
		} else if n.name != "" && !slices.Contains(outcome.Invalid, n.name) {
			outcome.Invalid = append(outcome.Invalid, n.name)
		}
	}
	switch {
	case wanted && t.lock.overtaker(&c.header) != "":
		outcome.Refused = []Operation{c.operation(&t.attempt)}
	case wanted:
		if err := r.reopen(ctx, c, t.Wave); err != nil {
			return err
		}
		failed := t.attempt
		c.put(historyTable.key(c.id, t.runtime, ordinal(failed.Number)), 0, failed.State, &failed)
		t.attempt = failed.next(c.now)
		t.Message = fmt.Sprintf("a retry of attempt %d", failed.Number)
		t.Parameters, t.Estimate, t.Unmade = failed.Parameters, failed.Estimate, failed.Unmade
		t.Retries, t.Retry, t.Unconfirmed, t.Immediate = failed.Retries+1, true, true, r.immediate
		c.save(t)
		outcome.Retried = []Operation{c.operation(&t.attempt)}
	}
	r.outcomes[t.runtime] = outcome
	return nil
}

// reopen takes a wave's passing back, and puts a failed orchestration to work again.
func (r *retry) reopen(ctx context.Context, c *change, wave int) error {
	if checkpoint := c.header.Checkpoint.Retry(wave); !checkpoint.Equal(c.header.Checkpoint) {
		c.header.Checkpoint, c.headerEdited = checkpoint, true
	}
	if !c.header.State.Ended() {
		return nil
	}
	// Replicas find work by its lease, which is gone unless notices are still going out.
	key := leaseTable.key(c.id)
	records, err := fetch(ctx, r.m.store, key)
	if err != nil {
		return err
	}
	if lease, ok := records[key]; ok {
		c.check(key, lease.Version)
	} else {
		c.put(key, 0, "", &leaseRecord{Kind: c.header.Spec.Kind})
	}
	c.headerEdited = true
	return c.header.become(Retrying, nil, c.now)
}
