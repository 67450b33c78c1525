package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/strategy"
)

// rollOut times an orchestration from its submission to its end, with the default config.
func rollOut(ctx context.Context, store storage.Store, size int) (float64, error) {
	fleet := make(orchestration.Fleet, size)
	for i, id := range names(size) {
		fleet[i].ID = id
	}
	var calls atomic.Int64
	m, err := orchestration.New(orchestration.Config{
		Store:    store,
		Resolver: fleet,
		Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
			calls.Add(1)
			return orchestration.Result{}, nil
		}),
	})
	if err != nil {
		return 0, err
	}
	began := time.Now()
	o, err := m.Run(ctx, orchestration.Spec{ID: "bench", Targets: orchestration.All(), Parallel: strategy.Count(atOnce)})
	if err != nil {
		return 0, err
	}
	rate := rateSince(began, size)

	// Count the records themselves, not the manager's tally of them.
	stored, err := store.Count(ctx, "operation\x1f")
	return rate, errors.Join(err,
		expect("executor calls", int(calls.Load()), size),
		expect("operations succeeded", o.Counts[orchestration.Succeeded], size),
		expect("operations are stored as succeeded", stored[string(orchestration.Succeeded)], size))
}

func ourSQLite(ctx context.Context, _ *environment, size int) (float64, error) {
	path, remove, err := newFile()
	if err != nil {
		return 0, err
	}
	defer remove()
	store, err := sqlite.Open(ctx, path, sqlite.Options{})
	if err != nil {
		return 0, err
	}
	defer store.Close()
	return rollOut(ctx, store, size)
}

func ourPostgres(ctx context.Context, env *environment, size int) (float64, error) {
	pool, remove, err := env.newPool(ctx)
	if err != nil {
		return 0, err
	}
	defer remove()
	store, err := postgres.New(ctx, pool, postgres.Options{})
	if err != nil {
		return 0, err
	}
	return rollOut(ctx, store, size)
}

func ourMemory(ctx context.Context, _ *environment, size int) (float64, error) {
	return rollOut(ctx, memory.New(), size)
}

func ourMemoryAtATenth(ctx context.Context, env *environment, size int) (float64, error) {
	return ourMemory(ctx, env, size/10)
}
