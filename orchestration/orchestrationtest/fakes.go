package orchestrationtest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/drydock/drydock/orchestration"
)

// record is a list that goroutines may share.
type record[T any] struct {
	mu    sync.Mutex
	items []T
}

func (r *record[T]) add(items ...T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, items...)
}

func (r *record[T]) all() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.items)
}

// Executor is a fake [orchestration.Executor]. With the zero Executor, every
// operation succeeds at once.
type Executor struct {
	// Func, if set, gives the answers. Calls to it may overlap.
	Func orchestration.ExecutorFunc

	calls record[orchestration.Operation]
}

// Execute records the call, and then answers it.
func (e *Executor) Execute(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	e.calls.add(op)
	if e.Func == nil {
		return orchestration.Result{}, nil
	}
	return e.Func(ctx, op)
}

// Calls returns the operation of each call so far, in order. One that polls or
// is called again after an error is there each time.
func (e *Executor) Calls() []orchestration.Operation { return e.calls.all() }

// Runtimes returns the runtime's ID for each operation so far, in the order of
// their first calls. So a runtime is there twice only if it had two operations.
func (e *Executor) Runtimes() (ids []string) {
	seen := map[string]bool{}
	for _, op := range e.Calls() {
		if !seen[op.ID] {
			seen[op.ID], ids = true, append(ids, op.Runtime.ID)
		}
	}
	return ids
}

// Resolver is a fake [orchestration.RuntimeResolver], whose fleet can change
// while a manager runs. The zero Resolver has no runtimes.
type Resolver struct {
	// Func, if set, gives the answers in place of the fleet.
	Func orchestration.RuntimeResolverFunc

	mu    sync.Mutex
	fleet orchestration.Fleet
	calls record[orchestration.Targets]
}

// Set replaces the fleet.
func (r *Resolver) Set(runtimes ...orchestration.Runtime) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fleet = slices.Clone(runtimes)
}

// Resolve records the call, and returns the runtimes of the fleet that match.
func (r *Resolver) Resolve(ctx context.Context, targets orchestration.Targets) ([]orchestration.Runtime, error) {
	r.calls.add(targets)
	if r.Func != nil {
		return r.Func(ctx, targets)
	}
	r.mu.Lock()
	fleet := r.fleet
	r.mu.Unlock()
	return fleet.Resolve(ctx, targets)
}

// Calls returns the targets of each call so far, in order.
func (r *Resolver) Calls() []orchestration.Targets { return r.calls.all() }

// Factory is a fake [orchestration.OperationFactory]. The zero Factory passes
// the orchestration's parameters on.
type Factory struct {
	// Func, if set, gives the answers. Calls to it may overlap.
	Func orchestration.OperationFactoryFunc

	calls record[orchestration.Runtime]
}

// NewOperation records the call, and then answers it.
func (f *Factory) NewOperation(ctx context.Context, o orchestration.Orchestration, r orchestration.Runtime) (orchestration.Work, error) {
	f.calls.add(r)
	if f.Func == nil {
		return orchestration.Work{}, nil
	}
	return f.Func(ctx, o, r)
}

// Calls returns the runtime of each call so far, in order.
func (f *Factory) Calls() []orchestration.Runtime { return f.calls.all() }

// Notifier is a fake [orchestration.Notifier]. The zero Notifier delivers every notice.
type Notifier struct {
	// Func, if set, gives the answers. Calls to it may overlap.
	Func orchestration.NotifierFunc

	calls     record[[]orchestration.Notice]
	delivered record[orchestration.Notice]
}

// Notify records the call, and then answers it.
func (n *Notifier) Notify(ctx context.Context, notices []orchestration.Notice) (err error) {
	n.calls.add(slices.Clone(notices))
	if n.Func != nil {
		err = n.Func(ctx, notices)
	}
	if err == nil {
		n.delivered.add(notices...)
	} else if rejected, ok := errors.AsType[*orchestration.RejectedError](err); ok {
		n.delivered.add(slices.DeleteFunc(slices.Clone(notices), func(notice orchestration.Notice) bool {
			_, is := rejected.Reasons[notice.ID]
			return is
		})...)
	}
	return err
}

// Calls returns the batch of each call so far, in order, delivered or not.
func (n *Notifier) Calls() [][]orchestration.Notice { return n.calls.all() }

// Delivered returns, in order, the notices that Func neither failed nor rejected.
func (n *Notifier) Delivered() []orchestration.Notice { return n.delivered.all() }

// Verifier is a fake [orchestration.Verifier]. The zero Verifier finds every wave healthy.
type Verifier struct {
	// Func, if set, gives the answers. Calls to it may overlap.
	Func orchestration.VerifierFunc

	calls record[orchestration.Soak]
}

// Verify records the call, and then answers it.
func (v *Verifier) Verify(ctx context.Context, soak orchestration.Soak) error {
	v.calls.add(soak)
	if v.Func == nil {
		return nil
	}
	return v.Func(ctx, soak)
}

// Calls returns the soak of each call so far, in order.
func (v *Verifier) Calls() []orchestration.Soak { return v.calls.all() }
