package orchestration

import (
	"context"
	"sync"

	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/orchestration/internal/policyfeed"
	"github.com/drydock/drydock/orchestration/internal/watch"
	"github.com/drydock/drydock/storage"
)

// services do once for a whole manager what is the same for all its
// orchestrations. Each has one goroutine.
type services struct {
	leases  *lease.Keeper
	watcher *watch.Watcher
	policy  *policyfeed.Feed

	stop    context.CancelFunc
	stopped sync.WaitGroup
}

// startServices keeps the values of ctx, and not its end.
func (m *Manager) startServices(ctx context.Context) *services {
	s := &services{
		leases: lease.NewKeeper(m.store, m.config.Lease, m.now),
		watcher: watch.New(watch.Config{
			Store: m.store, Interval: m.config.PollInterval, Now: m.now, Log: m.config.Logger, Also: m.ledger.Poll,
		}),
		policy: policyfeed.New(&m.policy, m.config.PollInterval, m.now),
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.stopped.Go(func() { s.leases.Run(ctx) })
	s.stopped.Go(func() { s.watcher.Run(ctx) })
	s.stopped.Go(func() { s.policy.Run(ctx) })
	return s
}

// sharedServices runs a manager's services for as long as it owns some orchestration.
type sharedServices struct {
	mu      sync.Mutex
	running *services
	users   int
}

// join returns the services, which it starts if they are not running.
func (s *sharedServices) join(start func() *services) *services {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 {
		s.running = start()
	}
	s.users++
	return s.running
}

// leave undoes join. The last to leave stops the services, and waits for them.
func (s *sharedServices) leave() {
	s.mu.Lock()
	running := s.running
	s.users--
	last := s.users == 0
	if last {
		s.running = nil
	}
	s.mu.Unlock()
	if last {
		running.stop()
		running.stopped.Wait()
	}
}

// announce tells this manager's owners at once of a record that it has written.
func (s *sharedServices) announce(written storage.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		s.running.watcher.Announce(written)
	}
}
