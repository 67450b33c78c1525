package component

import (
	"context"
	"time"
)

// Component is one part of an object of type T. Name and Install are required.
type Component[T any] struct {
	// Name is unique within a dispatcher.
	Name string
	// Install makes the part what the object asks for.
	Install Step[T]
	// Remove takes the part away when it is disabled or the object is being
	// deleted. Nil means that there is nothing to take away.
	Remove Step[T]

	// Disabled says that the object does not want the part, which is removed.
	Disabled func(object T) bool
	// Skip says that somebody else manages the part. It is left as it is, even
	// when the object is being deleted.
	Skip func(object T) bool
	// Optional keeps the component from holding back those after it, and its
	// errors from failing the pass. If its Remove fails, the pass is not done
	// either: it ends as [PassWaiting], and asks to be run again.
	Optional bool

	// AfterTurn runs after each of the component's turns, however it went. Its
	// error counts as the component's in the outcome, but holds nobody back.
	AfterTurn func(ctx context.Context, object T, status Status) error
	// Setup is the component's share of [Dispatcher.Setup]. [OnSetup] makes one.
	Setup SetupHook
}

// Step does what can be done now, and returns without waiting for it.
type Step[T any] func(ctx context.Context, object T) (Result, error)

// Result is a step's answer. The zero Result means done; [Wait] and [Defer] make
// the others.
type Result struct {
	// After asks for another pass within this time, also beside an error or
	// when the step is done. Zero asks for none, as when a watch will tell.
	After time.Duration
	// Message becomes the message of the component's status.
	Message string

	waiting, deferred bool
}

// Wait answers that the step is under way.
func Wait(after time.Duration, why string) Result {
	return Result{After: after, Message: why, waiting: true}
}

// Defer answers that the step has changed nothing and cannot begin yet. It
// differs from [Wait] only to [Executor], which can then give the runtime's
// slot back rather than begin after the window has closed.
func Defer(after time.Duration, why string) Result {
	return Result{After: after, Message: why, waiting: true, deferred: true}
}

// State is how a component stands.
type State string

// The states of a component.
const (
	// Reconciling means that its turn has begun, or that it is waiting.
	Reconciling State = "Reconciling"
	// Available means that it is installed.
	Available State = "Available"
	// Removed means that it is gone, being disabled or its object deleted.
	Removed State = "Removed"
	// Failed means that its step returned an error.
	Failed State = "Failed"
	// Unmanaged means that it was skipped.
	Unmanaged State = "Unmanaged"
)

// Status is what is known of one component. It fits a custom resource's status.
type Status struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	Message string `json:"message,omitempty"`
}
