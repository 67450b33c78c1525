package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// tenant is the kind of the crowd's orchestrations, the plan of their runtimes, and the start of their IDs.
const tenant = "tenant"

// gatherCrowd starts the manager with an orchestration for each of some tenants,
// and returns once they all wait for their windows.
func (b *broker) gatherCrowd(ctx context.Context, tenants int) (stop func(), err error) {
	ids := make([]string, tenants)
	for i := range ids {
		ids[i] = fmt.Sprintf("%s-%04d", tenant, i)
		if _, err := b.Submit(ctx, orchestration.Spec{ID: ids[i], Kind: tenant, Targets: orchestration.IDs(ids[i])}); err != nil {
			return nil, err
		}
	}

	running, cancel := context.WithCancel(ctx)
	var driving sync.WaitGroup
	driving.Go(func() { _ = b.Start(running) }) // If it fails, the wait below does.
	stop = func() {
		cancel()
		driving.Wait()
	}

	limited, cancelLimit := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it did not come to wait for its window"))
	defer cancelLimit()
	for _, id := range ids {
		if err := b.awaitWaiting(limited, id); err != nil {
			stop()
			return nil, fmt.Errorf("%s: %w", id, err)
		}
	}
	return stop, nil
}

func (b *broker) awaitWaiting(ctx context.Context, id string) error {
	for {
		o, err := b.Get(ctx, id)
		if err != nil || o.Waiting != nil && o.Waiting.Code == strategy.WaitWindow {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
