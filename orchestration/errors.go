package orchestration

import (
	"errors"
	"fmt"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/lease"
)

// Kinds of error that the manager returns. Tell them apart with [errors.Is].
var (
	// ErrInvalid is a spec, config or argument that can never be right.
	ErrInvalid = errors.New("invalid input")
	// ErrNotFound is an unknown orchestration, operation, runtime or wave.
	ErrNotFound = errors.New("not found")
	// ErrConflict is an ID that was already submitted with another spec.
	ErrConflict = errors.New("the ID is taken by another spec")
	// ErrState is a control that the present state does not allow.
	ErrState = errors.New("not allowed in this state")
	// ErrBlocked means that [Manager.RunUnattended] can go no further without a person.
	ErrBlocked = errors.New("waiting for a person")
	// ErrUnreadable is a stored record that is damaged or in a newer format.
	// It stops its own orchestration and no other, and is left untouched.
	ErrUnreadable = record.ErrUnreadable
)

// ErrCanceled is the [context.Cause] for a resolver, factory or verifier whose
// orchestration was canceled. An executor's context does not end for that.
var ErrCanceled = errors.New("the orchestration was canceled")

// Reasons for which an executor's context is canceled, as [context.Cause] gives them.
var (
	// ErrTimeout means that the operation has run past [Spec.Timeout].
	ErrTimeout = errors.New("the operation timed out")
	// ErrShutdown means that the manager is stopping and its grace period is
	// over. The operation will be resumed. During the grace period, an executor
	// may also return it, to stop early with the same effect.
	ErrShutdown = errors.New("the manager is shutting down")
	// ErrLeaseLost means that another replica may soon take over. The
	// operation will be resumed.
	ErrLeaseLost = lease.ErrLost
	// ErrAbandoned means that a person gave the operation up.
	ErrAbandoned = errors.New("the operation was abandoned")
)

// kindError matches a sentinel without repeating the sentinel's words.
type kindError struct {
	kind error
	error
}

func (e kindError) Is(target error) bool { return target == e.kind }
func (e kindError) Unwrap() error        { return e.error }

func errorf(kind error, format string, args ...any) error {
	return kindError{kind, fmt.Errorf(format, args...)}
}

// faults collects everything that is wrong with one input.
type faults []error

func (f *faults) check(place string, err error) {
	if err != nil {
		*f = append(*f, fmt.Errorf("%s: %w", place, err))
	}
}

// include adds faults that already name their places.
func (f *faults) include(err error) {
	if err != nil {
		*f = append(*f, err)
	}
}

func (f faults) err() error {
	if len(f) == 0 {
		return nil
	}
	return kindError{ErrInvalid, errors.Join(f...)}
}
