package orchestration

import (
	"context"
	"sync"
	"time"
)

// signals tell the goroutines of one process at once what they would otherwise
// find at their next poll of the store. Nothing depends on them but latency.
type signals struct {
	mu        sync.Mutex
	listeners map[topic]map[chan struct{}]bool
}

type topic struct {
	about subject
	id    string
}

type subject int

const (
	workArrived  subject = iota // of any orchestration
	controlled                  // a control was committed
	stateChanged                // the header was written
	eventsLogged
)

func (s *signals) listen(about subject, id string) (bell chan struct{}, stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, bell := topic{about, id}, make(chan struct{}, 1)
	if s.listeners == nil {
		s.listeners = map[topic]map[chan struct{}]bool{}
	}
	if s.listeners[t] == nil {
		s.listeners[t] = map[chan struct{}]bool{}
	}
	s.listeners[t][bell] = true
	return bell, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.listeners[t], bell); len(s.listeners[t]) == 0 {
			delete(s.listeners, t)
		}
	}
}

func (s *signals) send(id string, subjects ...subject) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, about := range subjects {
		for bell := range s.listeners[topic{about, id}] {
			ring(bell)
		}
	}
}

func ring(bell chan struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// doze waits for the bell, which may be nil, or the delay, and returns the context's error.
func doze(ctx context.Context, bell <-chan struct{}, delay time.Duration) error {
	select {
	case <-ctx.Done():
	case <-bell:
	case <-time.After(delay):
	}
	return ctx.Err()
}
