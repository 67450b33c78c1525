package component

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Order is the direction in which a pass goes through the components.
type Order int

const (
	// AutomaticOrder is InstallOrder, or ReverseOrder during a deletion.
	AutomaticOrder Order = iota
	// InstallOrder is always first to last.
	InstallOrder
	// ReverseOrder is always last to first.
	ReverseOrder
)

// Config describes objects of type T, which are found by keys of type K. Get and
// Components are required.
type Config[K, T any] struct {
	// Get loads the object, or reports that there is none.
	Get func(ctx context.Context, key K) (object T, found bool, err error)
	// Components are in install order.
	Components []Component[T]
	// Order forces a direction. It does not change which step a component takes.
	Order Order

	// Filter passes over the objects for which it returns false.
	Filter func(ctx context.Context, object T) (bool, error)
	// Deleting says that the object is being deleted. If it is set, Get is also
	// called after each turn, to notice a deletion that begins during the pass.
	// Components and hooks still get the object that the pass began with.
	Deleting func(object T) bool
	// Report is told [Reconciling] before each turn, and the status after it if
	// that differs. Its error fails the pass but holds nobody back.
	Report func(ctx context.Context, object T, status Status) error
	// Complete sees the outcome of every pass that loaded an object, and returns
	// it or another. It is the place to save the statuses in one write, or to
	// drop a finalizer.
	Complete func(ctx context.Context, object T, outcome Outcome) Outcome
}

// Dispatcher runs passes. It is safe for concurrent use, but it is up to the
// caller to run only one pass at a time on an object.
type Dispatcher[K, T any] struct {
	config Config[K, T]
}

// New returns a dispatcher, or an error that names the field at fault.
func New[K, T any](config Config[K, T]) (*Dispatcher[K, T], error) {
	switch {
	case config.Get == nil:
		return nil, errors.New("component: Get is required")
	case len(config.Components) == 0:
		return nil, errors.New("component: Components is empty")
	case config.Order < AutomaticOrder || config.Order > ReverseOrder:
		return nil, fmt.Errorf("component: Order is %d, which is not an order", config.Order)
	}
	places := make(map[string]int, len(config.Components))
	for i, c := range config.Components {
		switch first, taken := places[c.Name]; {
		case c.Name == "":
			return nil, fmt.Errorf("component: Components[%d] has no Name", i)
		case taken:
			return nil, fmt.Errorf("component: Components[%d] and Components[%d] are both named %q", first, i, c.Name)
		case c.Install == nil:
			return nil, fmt.Errorf("component: Components[%d] (%q) has no Install", i, c.Name)
		}
		places[c.Name] = i
	}
	config.Components = slices.Clone(config.Components)
	return &Dispatcher[K, T]{config}, nil
}

// Run makes one pass over the object with the key. The outcome is always valid.
// The error is the outcome's if the verdict is [PassFailed], and otherwise nil.
func (d *Dispatcher[K, T]) Run(ctx context.Context, key K) (Outcome, error) {
	p := pass[K, T]{Config: d.config, key: key}
	return p.run(ctx)
}
