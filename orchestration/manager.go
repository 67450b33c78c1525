package orchestration

import (
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/orchestration/internal/policyfeed"
	"github.com/drydock/drydock/orchestration/internal/wake"
	"github.com/drydock/drydock/storage"
)

const (
	// maxSteps bounds how many owners use the store at once. Without it, thousands
	// that wake together would fill the store's pool of connections: renewals
	// would wait behind them, and their own decisions would be stale when they landed.
	maxSteps = 32
	// maxTakeovers does the same for taking leases. It is lower, so that thousands
	// of new orchestrations do not crowd out those that are being driven.
	maxTakeovers = 8
)

// Manager submits, drives, reads and controls the orchestrations in one store.
// It is safe for concurrent use, and runs no goroutine outside a call to it.
type Manager struct {
	config    Config
	store     storage.Store
	observers atomic.Pointer[[]Observer]

	// All of its owners share these.
	services         sharedServices
	policy           policyfeed.Source
	vacancies        lease.Vacancies
	ledger           *guard.Ledger
	fleet            guard.Fleet
	steps, takeovers *semaphore.Weighted
	// counting is held while the store is prepared for a guard.
	counting *semaphore.Weighted
	// suspects is held while an operation runs that may have crashed the process.
	suspects *semaphore.Weighted

	adopters adopters // the calls of Start
	parked   parking  // the owners between calls of Reconcile
	submits  submits

	// These tell readers in this process at once, by an orchestration's ID, what
	// they would otherwise find at their next poll.
	headerWritten, eventsLogged wake.Topics
}

// New returns a manager, or an error that names every fault of the config.
func New(config Config) (*Manager, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	m := &Manager{
		config:    config.withDefaults(),
		policy:    policyfeed.Source{Fixed: config.Policy, Func: config.PolicyFunc},
		steps:     semaphore.NewWeighted(maxSteps),
		takeovers: semaphore.NewWeighted(maxTakeovers),
		counting:  semaphore.NewWeighted(1),
		suspects:  semaphore.NewWeighted(1),
	}
	m.store = observedStore{inner: config.Store, manager: m}
	m.ledger = guard.NewLedger(m.store, m.now, m.readLongestRest)
	return m, nil
}

func (m *Manager) kind(name string) (Kind, error) {
	kind, ok := m.config.Kinds[name]
	if !ok {
		return Kind{}, errorf(ErrInvalid, "this manager has no executor for %s", describeKind(name))
	}
	return kind, nil
}

func (m *Manager) drives(kind string) bool {
	_, ok := m.config.Kinds[kind]
	return ok
}
