package orchestration

import (
	"context"
	"time"
)

// OperationFactory decides what is to be done on one runtime, or that nothing
// is. An error fails that runtime's operation, unless it is [Temporary].
type OperationFactory interface {
	NewOperation(ctx context.Context, o Orchestration, r Runtime) (Work, error)
}

// OperationFactoryFunc makes a function an [OperationFactory].
type OperationFactoryFunc func(ctx context.Context, o Orchestration, r Runtime) (Work, error)

// NewOperation calls f.
func (f OperationFactoryFunc) NewOperation(ctx context.Context, o Orchestration, r Runtime) (Work, error) {
	return f(ctx, o, r)
}

// Work is what an [OperationFactory] decided. The zero Work passes the
// orchestration's parameters on.
type Work struct {
	// Parameters are laid over the orchestration's, for this operation.
	Parameters map[string]string
	// Estimate replaces the spec's, for this operation.
	Estimate time.Duration
	// Skip, if not empty, is the reason why nothing is to be done.
	Skip string
}
