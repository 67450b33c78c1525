// Package wake lets the goroutines of one process wake each other.
package wake

import (
	"context"
	"sync"
	"time"
)

// A Signal wakes one goroutine. If it is raised while nobody waits, the next
// wait returns at once, so no wake-up is lost.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Lower takes back a Raise that nobody has waited for.
func (s Signal) Lower() {
	select {
	case <-s:
	default:
	}
}

// Wait returns when the signal is raised, the delay has passed or the context
// has ended. Its error is the context's.
func (s Signal) Wait(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(delay):
	}
	return ctx.Err()
}

// Topics has the signals of those who wait for news of something, by its name.
// The zero Topics is ready for use.
type Topics struct {
	mu        sync.Mutex
	listeners map[string]map[Signal]bool
}

// Listen returns a signal that is raised for the name until stop is called.
func (t *Topics) Listen(name string) (signal Signal, stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listeners == nil {
		t.listeners = map[string]map[Signal]bool{}
	}
	if t.listeners[name] == nil {
		t.listeners[name] = map[Signal]bool{}
	}
	signal = NewSignal()
	t.listeners[name][signal] = true
	return signal, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.listeners[name], signal)
		if len(t.listeners[name]) == 0 {
			delete(t.listeners, name)
		}
	}
}

// Raise raises the signal of everyone who listens for the name.
func (t *Topics) Raise(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for signal := range t.listeners[name] {
		signal.Raise()
	}
}
