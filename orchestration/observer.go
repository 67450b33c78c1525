package orchestration

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drydock/drydock/storage"
)

// Observer is told what one manager does, for metrics. Any field may be nil.
// The functions are called from many goroutines, and hold the manager up while
// they run. For a record that survives a crash, use [Manager.Events].
type Observer struct {
	// Started is called when this manager has committed an operation's start.
	Started func(Operation)
	// Ended is called when it has committed the end of one that was in progress.
	Ended func(Operation)
	// TookOver is called when it takes an orchestration whose lease ran out.
	TookOver func(orchestration string)
	// StoreFailed is called for each failed call to the store. A conflict is no failure.
	StoreFailed func(error)
}

// Observe adds an observer, for the life of the manager.
func (m *Manager) Observe(o Observer) {
	for {
		old, all := m.observers.Load(), []Observer{o}
		if old != nil {
			all = slices.Concat(*old, all)
		}
		if m.observers.CompareAndSwap(old, &all) {
			return
		}
	}
}

// observe hands each observer that has the hook a value, which is made only then.
func observe[T any](m *Manager, hook func(Observer) func(T), value func() T) {
	observers := m.observers.Load()
	if observers == nil {
		return
	}
	for _, o := range *observers {
		if call := hook(o); call != nil {
			if err := guard(func() error { call(value()); return nil }); err != nil {
				m.config.Logger.Error(err, "An observer failed")
			}
		}
	}
}

// storeTimeout keeps a dead connection from holding an orchestration for ever.
const storeTimeout = 30 * time.Second

// observedStore bounds each call to the store, and reports its failures.
type observedStore struct {
	inner storage.Store
	m     *Manager
}

func callStore[T any](ctx context.Context, m *Manager, call func(context.Context) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	result, err := call(bounded)
	if err != nil && ctx.Err() == nil && !errors.Is(err, storage.ErrNotFound) && !errors.Is(err, storage.ErrConflict) {
		observe(m, func(o Observer) func(error) { return o.StoreFailed }, func() error { return err })
	}
	return result, err
}

func (s observedStore) Get(ctx context.Context, key string) (storage.Record, error) {
	return callStore(ctx, s.m, func(ctx context.Context) (storage.Record, error) { return s.inner.Get(ctx, key) })
}

func (s observedStore) List(ctx context.Context, q storage.Query) ([]storage.Record, error) {
	return callStore(ctx, s.m, func(ctx context.Context) ([]storage.Record, error) { return s.inner.List(ctx, q) })
}

func (s observedStore) Count(ctx context.Context, prefix string) (map[string]int, error) {
	return callStore(ctx, s.m, func(ctx context.Context) (map[string]int, error) { return s.inner.Count(ctx, prefix) })
}

func (s observedStore) Commit(ctx context.Context, writes ...storage.Write) error {
	_, err := callStore(ctx, s.m, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, s.inner.Commit(ctx, writes...)
	})
	return err
}
