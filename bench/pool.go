package main

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"

	"github.com/drydock/drydock/strategy"
)

func ourPool(ctx context.Context, env *environment, size int) (float64, error) {
	var done atomic.Int64
	work := func(context.Context, strategy.Start) error { done.Add(1); return nil }
	ids := names(size)
	stopClock := env.startClock()
	pool, err := strategy.NewPool(ctx, strategy.PoolConfig{Pace: strategy.Pace{Parallel: strategy.Count(atOnce)}})
	if err != nil {
		return 0, err
	}
	for _, id := range ids {
		if err := pool.Insert(strategy.Item{ID: id}, work); err != nil {
			return 0, err
		}
	}
	err = pool.Wait()
	return stopClock(size), errors.Join(err, expect("items ran", int(done.Load()), size))
}

func workqueuePool(_ context.Context, env *environment, size int) (float64, error) {
	var done atomic.Int64
	var workers sync.WaitGroup
	ids := names(size)
	stopClock := env.startClock()
	queue := workqueue.NewTypedDelayingQueue[string]()
	for range atOnce {
		workers.Go(func() {
			for id, closed := queue.Get(); !closed; id, closed = queue.Get() {
				done.Add(1)
				queue.Done(id)
			}
		})
	}
	for _, id := range ids {
		queue.Add(id)
	}
	queue.ShutDown() // The workers still take what is queued.
	workers.Wait()
	return stopClock(size), expect("items ran", int(done.Load()), size)
}
