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
	// the same kind has since started: a retry could downgrade them. That is
	// checked again before a retry starts. A start that only ended in [Defer] does not count.
	Refused []Operation
}

// Retry gives failed operations a new attempt with the same parameters, during
// the run or after it has failed. The old operations stay as history. Beside a
// [*PartialError], the result has what was done.
func (m *Manager) Retry(ctx context.Context, id string, request RetryRequest, options ...Option) (RetryResult, error) {
	control := &controlRequest{id: id, options: options}
	s, err := control.identity.read(ctx, m.store, id)
	if err != nil {
		return RetryResult{}, err
	}
	if err := s.header.checkRetryable(); err != nil {
		return RetryResult{}, err
	}
	r := retry{immediate: request.Immediate, named: map[string][]retryName{}, outcomes: map[string]RetryResult{}}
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
		for stored, err := range record.Scan(ctx, m.store, storage.Query{Prefix: operationTable.Prefix(id), Tags: []string{string(Failed)}}) {
			if err != nil {
				return RetryResult{}, err
			}
			r.named[record.LastPart(stored.Key)] = []retryName{{}}
		}
	}
	runtimes := sortedKeys(r.named)
	if len(runtimes) == 0 {
		return result, record.Confirm(ctx, m.store)
	}
	err = m.controlOperations(ctx, control, runtimes, operationControl{
		did:  func(runtimes string) string { return "retried " + runtimes },
		edit: r.edit,
	})
	if partial, ok := errors.AsType[*PartialError](err); ok {
		for _, runtime := range slices.Concat(sortedKeys(partial.Refused), partial.Unfinished) {
			delete(r.outcomes, runtime)
		}
	} else if err != nil {
		return RetryResult{}, err
	}
	for _, runtime := range runtimes {
		o := r.outcomes[runtime]
		result.Retried = append(result.Retried, o.Retried...)
		result.Refused = append(result.Refused, o.Refused...)
		result.Invalid = append(result.Invalid, o.Invalid...)
	}
	m.offer(s)
	return result, err
}

func (h *header) checkRetryable() error {
	switch {
	case len(h.RevertedBy) > 0:
		return errorf(ErrState, "cannot retry: orchestration %q has been reverted by %q", h.Spec.ID, h.RevertedBy[0])
	case h.State.wasCanceled():
		return errorf(ErrState, "cannot retry: orchestration %q is %s", h.Spec.ID, h.State)
	}
	return nil
}

// retry is one call to Retry, by runtime.
type retry struct {
	immediate bool
	named     map[string][]retryName
	outcomes  map[string]RetryResult
}

// retryName is how the caller named an operation. A zero number is the latest.
type retryName struct {
	name   string
	number int
}

func (r *retry) edit(c *change, t *target) error {
	if err := c.summary.header.checkRetryable(); err != nil {
		return err
	}
	var outcome RetryResult
	wanted := false
	for _, n := range r.named[t.runtime] {
		if t.State == Failed && (n.number == 0 || n.number == t.Attempt) {
			wanted = true
		} else if n.name != "" && !slices.Contains(outcome.Invalid, n.name) {
			outcome.Invalid = append(outcome.Invalid, n.name)
		}
	}
	switch {
	case wanted && t.lock.LaterStarter(c.summary.header.claimant()) != "":
		outcome.Refused = []Operation{c.summary.operation(&t.operationRecord)}
	case wanted:
		if err := c.reopen(t.Wave); err != nil {
			return err
		}
		putHistory(&c.writes, c.summary.id, t.operationRecord)
		t.operationRecord = t.retried(r.immediate, c.now)
		c.save(t)
		outcome.Retried = []Operation{c.summary.operation(&t.operationRecord)}
	}
	r.outcomes[t.runtime] = outcome
	return nil
}

// retried returns the attempt that retries a failed one, with the same work.
func (op *operationRecord) retried(immediate bool, now time.Time) operationRecord {
	next := op.next(now)
	next.Message = fmt.Sprintf("a retry of attempt %d", op.Attempt)
	next.Parameters = op.Parameters
	next.Estimate = op.Estimate
	next.AwaitsFactory = op.AwaitsFactory
	next.AwaitsResolver = true
	next.Immediate = immediate
	next.Retry = true
	next.Retries++
	return next
}

// reopen takes a wave's passing back, and puts a failed orchestration to work again.
func (c *change) reopen(wave int) error {
	h := &c.summary.header
	if checkpoint := h.Checkpoint.Retry(wave); !checkpoint.Equal(h.Checkpoint) {
		h.Checkpoint = checkpoint
		c.headerEdited = true
	}
	if !h.State.Ended() {
		return nil
	}
	c.headerEdited = true
	return h.become(Retrying, nil, c.now)
}
