package orchestration

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/sleep"
)

// Start drives every orchestration of this manager's kinds until ctx ends, and
// outlasts any outage of the store. Then it starts nothing more, gives
// executors [Config.Grace] to finish, commits their answers, releases its
// leases and returns nil. It fits controller-runtime's Runnable.
func (m *Manager) Start(ctx context.Context) error {
	if len(m.config.Kinds) == 0 {
		return errorf(ErrInvalid, "this manager has no executor, so there is nothing for it to drive")
	}
	a := &adopter{ctx: ctx, manager: m}
	defer a.owners.Wait()
	m.adopters.add(a)
	defer m.adopters.remove(a)
	for {
		ids, err := m.vacancies.List(ctx, m.store, m.drives)
		if err != nil && ctx.Err() == nil {
			m.config.Logger.Error(err, "Cannot look for orchestrations to drive")
		}
		for _, id := range ids {
			a.adopt(id)
		}
		if sleep.For(ctx, m.config.PollInterval) != nil {
			return nil
		}
	}
}

// An adopter is one call of Start. It gives each orchestration a goroutine.
type adopter struct {
	ctx     context.Context
	manager *Manager
	adopted sync.Map // has the IDs of the orchestrations that have one
	owners  sync.WaitGroup
}

// adopt does nothing if the orchestration has a goroutine already.
func (a *adopter) adopt(id string) {
	if _, already := a.adopted.LoadOrStore(id, true); already {
		return
	}
	a.owners.Go(func() {
		o := newOwner(a.manager, id)
		a.drive(o)
		// Calls that outlive a lost lease must not keep it from being taken again.
		a.adopted.Delete(id)
		o.running.Wait()
	})
}

// drive returns when the orchestration has ended, another replica has it, or Start is to return.
func (a *adopter) drive(o *owner) {
	for {
		err := o.drive(a.ctx, untilEnded)
		if err == nil || errors.Is(err, errOwned) || errors.Is(err, ErrNotFound) || errors.Is(err, a.ctx.Err()) {
			return
		}
		if errors.Is(err, errUnfinished) {
			continue
		}
		o.log.Error(err, "Cannot drive the orchestration")
		delay := a.manager.config.PollInterval
		if permanent(err) {
			delay = max(delay, time.Minute) // Until a person has mended it.
		}
		if sleep.For(a.ctx, delay) != nil {
			return
		}
	}
}

// adopters are a manager's calls of Start that are under way.
type adopters struct {
	mu  sync.Mutex
	all map[*adopter]bool
}

func (s *adopters) add(a *adopter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = map[*adopter]bool{}
	}
	s.all[a] = true
}

func (s *adopters) remove(a *adopter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.all, a)
}

// offer tells Start of an orchestration that this manager has just submitted or
// retried, so that it need not wait for the next listing of the leases.
func (m *Manager) offer(s *summary) {
	if !m.drives(s.header.Spec.Kind) {
		return
	}
	m.adopters.mu.Lock()
	defer m.adopters.mu.Unlock()
	for a := range m.adopters.all {
		a.adopt(s.id)
	}
}
