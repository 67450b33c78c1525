package orchestration

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/storage"
)

// Manager submits, drives, reads and controls the orchestrations in one store.
// It is safe for concurrent use, and runs no goroutine outside a call to it.
type Manager struct {
	config Config
	store  storage.Store

	signals   signals
	sightings sightings
	observers atomic.Pointer[[]Observer]
	// solitary is held while an operation that is suspected of crashing the process runs.
	solitary *semaphore.Weighted
	// parked keeps each orchestration's *driver between calls to Reconcile, by ID.
	parked sync.Map
}

// New returns a manager, or an error that names every fault of the config.
func New(config Config) (*Manager, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	m := &Manager{config: config.withDefaults(), solitary: semaphore.NewWeighted(1)}
	m.store = observedStore{config.Store, m}
	return m, nil
}

func (m *Manager) kind(name string) (Kind, error) {
	kind, ok := m.config.Kinds[name]
	if !ok {
		return Kind{}, errorf(ErrInvalid, "this manager has no executor for %s", describeKind(name))
	}
	return kind, nil
}
