package orchestration

import (
	"slices"

	"github.com/drydock/drydock/orchestration/internal/hook"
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

// observe hands a value, which is made only then, to each observer that has the function that pick returns.
func observe[T any](m *Manager, pick func(Observer) func(T), value func() T) {
	observers := m.observers.Load()
	if observers == nil {
		return
	}
	for _, o := range *observers {
		tell := pick(o)
		if tell == nil {
			continue
		}
		err := hook.Call(func() error {
			tell(value())
			return nil
		})
		if err != nil {
			m.config.Logger.Error(err, "An observer failed")
		}
	}
}
