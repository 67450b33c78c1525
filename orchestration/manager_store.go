package orchestration

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/storage"
)

// storeTimeout keeps a dead connection from holding an orchestration for ever.
const storeTimeout = 30 * time.Second

// observedStore bounds each call to the store, and reports its failures.
type observedStore struct {
	inner   storage.Store
	manager *Manager
}

func callStore[T any](ctx context.Context, m *Manager, call func(context.Context) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	result, err := call(bounded)
	// A call that hangs until its caller's deadline has failed. One that its caller has canceled has not.
	answered := err == nil || errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrConflict)
	if !answered && !errors.Is(ctx.Err(), context.Canceled) {
		observe(m, func(o Observer) func(error) { return o.StoreFailed }, func() error { return err })
	}
	return result, err
}

func (s observedStore) Get(ctx context.Context, key string) (storage.Record, error) {
	return callStore(ctx, s.manager, func(ctx context.Context) (storage.Record, error) { return s.inner.Get(ctx, key) })
}

func (s observedStore) List(ctx context.Context, q storage.Query) ([]storage.Record, error) {
	return callStore(ctx, s.manager, func(ctx context.Context) ([]storage.Record, error) { return s.inner.List(ctx, q) })
}

func (s observedStore) Count(ctx context.Context, prefix string) (map[string]int, error) {
	return callStore(ctx, s.manager, func(ctx context.Context) (map[string]int, error) { return s.inner.Count(ctx, prefix) })
}

func (s observedStore) Commit(ctx context.Context, writes ...storage.Write) error {
	_, err := callStore(ctx, s.manager, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, s.inner.Commit(ctx, writes...)
	})
	return err
}
