package main

import (
	"context"
	"errors"
	"sync"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// heed shows the warnings of a review, and returns its errors. If strict, all are errors.
func heed(problems window.Problems, strict bool, show func(line string)) error {
	var errs []error
	for _, p := range problems {
		if strict || p.Severity == window.SeverityError {
			errs = append(errs, p)
		} else {
			show("warning: " + p.Error())
		}
	}
	return badInput(errors.Join(errs...))
}

// reviewedFleet is a followed fleet that is reviewed again when it changes. So a
// column of windows that is renamed midway is an error of the resolver, on which
// a manager keeps the runtimes that it had, and not a fleet that is always open.
type reviewedFleet struct {
	inventory config.InventoryFunc
	policy    func(context.Context) (*window.Policy, error) // nil if there is none

	mu sync.Mutex
	// accepted are the latest inputs that had no error.
	accepted config.Inputs
}

func (f *reviewedFleet) Resolve(ctx context.Context, targets orchestration.Targets) ([]orchestration.Runtime, error) {
	inventory, err := f.inventory(ctx)
	if err == nil {
		err = f.accept(ctx, inventory)
	}
	if err != nil {
		return nil, err
	}
	return inventory.Fleet.Resolve(ctx, targets)
}

func (f *reviewedFleet) accept(ctx context.Context, inventory *config.Inventory) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	in := f.accepted
	if inventory == in.Inventory {
		return nil
	}
	in.Inventory = inventory
	if f.policy != nil {
		// A manager keeps its last good policy too, and reports the error itself.
		if policy, err := f.policy(ctx); err == nil {
			in.Policy = policy
		}
	}
	if err := heed(config.Review(in), false, func(string) {}); err != nil {
		return err
	}
	f.accepted = in
	return nil
}

// earlierThan returns the unfinished orchestrations that were submitted before
// one, which may be new. Once that one has ended, none is of any account.
func earlierThan(ctx context.Context, m *orchestration.Manager, id string) (earlier []orchestration.Orchestration, err error) {
	own, err := m.Get(ctx, id)
	isNew := errors.Is(err, orchestration.ErrNotFound)
	if !isNew && (err != nil || own.State.Ended()) {
		return nil, err
	}
	// One that is being canceled starts nothing more.
	states := []orchestration.State{orchestration.Pending, orchestration.InProgress, orchestration.Paused, orchestration.Retrying}
	unfinished, err := m.List(ctx, orchestration.Query{States: states})
	for _, other := range unfinished.Items {
		if isNew || other.CreatedAt.Before(own.CreatedAt) {
			earlier = append(earlier, other)
		}
	}
	return earlier, err
}
