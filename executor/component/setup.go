package component

import (
	"context"
	"errors"
	"fmt"
	"reflect"
)

// SetupHook is what a component does once, before any pass. The zero SetupHook
// does nothing.
type SetupHook struct {
	wants reflect.Type
	run   func(ctx context.Context, target any) error
}

// OnSetup makes a [SetupHook] that takes a B, such as a controller's builder.
func OnSetup[B any](f func(ctx context.Context, target B) error) SetupHook {
	if f == nil {
		return SetupHook{}
	}
	return SetupHook{reflect.TypeFor[B](), func(ctx context.Context, target any) error {
		return f(ctx, target.(B))
	}}
}

// Setup hands the target to every component that has a [SetupHook], in install
// order, and joins their errors. If a hook takes another type, none is run.
func (d *Dispatcher[K, T]) Setup(ctx context.Context, target any) error {
	given := reflect.TypeOf(target)
	for _, c := range d.config.Components {
		wants := c.Setup.wants
		if wants == nil || given == wants {
			continue
		}
		if given == nil || wants.Kind() != reflect.Interface || !given.Implements(wants) {
			return fmt.Errorf("setting up component %q: it takes a %v, not a %T", c.Name, wants, target)
		}
	}
	var errs []error
	for _, c := range d.config.Components {
		if c.Setup.run == nil {
			continue
		}
		if err := c.Setup.run(ctx, target); err != nil {
			errs = append(errs, fmt.Errorf("setting up component %q: %w", c.Name, err))
		}
	}
	return errors.Join(errs...)
}
