package deployment

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// Config is what a [Manager] is made of.
type Config struct {
	// Store is required. It may be the one that holds the orchestrations: the
	// keys used here all begin with "deployment".
	Store storage.Store
	// Expander is required.
	Expander Expander
	// Deployer is required.
	Deployer Deployer
	// Timeout bounds each call of the deployer; slower work answers with
	// [Report.After]. A longer one also means a longer wait after a crash, since
	// a name is held for twice as long. The default is 30 seconds, and the most
	// a day. The clocks of processes that share a store must agree to within it.
	Timeout time.Duration
	// RepairDrift makes [Manager.Ensure] look at every deployed resource, and
	// apply those again that were changed or removed by other means. The deployer
	// must be a [DriftDetector].
	RepairDrift bool
	// Clock dates changes and holds. Nil is the system's.
	Clock window.Clock
}

// Manager keeps named deployments. It is safe for concurrent use, has no state
// outside its store, and starts no goroutine.
//
// A method that changes a deployment returns it as it was last saved, beside
// an error too. After an error of the store or the context the change may be
// unfinished, and [Manager.Resume] or any later change takes it from there.
type Manager struct {
	store    storage.Store
	expander Expander
	deployer Deployer
	timeout  time.Duration
	clock    window.Clock

	repairDrift bool
}

// New returns a manager. It does not touch the store.
func New(config Config) (*Manager, error) {
	_, detectsDrift := config.Deployer.(DriftDetector)
	switch {
	case config.Store == nil:
		return nil, errorf(ErrInvalid, "the config has no Store")
	case config.Expander == nil:
		return nil, errorf(ErrInvalid, "the config has no Expander")
	case config.Deployer == nil:
		return nil, errorf(ErrInvalid, "the config has no Deployer")
	case config.Timeout < 0 || config.Timeout > 24*time.Hour:
		return nil, errorf(ErrInvalid, "the config's Timeout of %v is not between zero and a day", config.Timeout)
	case config.RepairDrift && !detectsDrift:
		return nil, errorf(ErrInvalid, "the config has RepairDrift, and its Deployer is not a DriftDetector")
	}
	return &Manager{
		store:    config.Store,
		expander: config.Expander,
		deployer: config.Deployer,
		timeout:  cmp.Or(config.Timeout, 30*time.Second),
		clock:    config.Clock,

		repairDrift: config.RepairDrift,
	}, nil
}

func (m *Manager) now() time.Time {
	if m.clock == nil {
		return time.Now().UTC()
	}
	return m.clock.Now().UTC()
}

// Get returns a deployment, also a deleted one that was not forgotten.
func (m *Manager) Get(ctx context.Context, name string) (Deployment, error) {
	h, err := m.head(ctx, name)
	if err == nil && h.version == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return Deployment{}, about(name, err)
	}
	return h.Deployment, nil
}

// List returns the deployments in any of the states, or with none given all of
// them, by name. Beside [ErrUnreadable] it returns those that it could read.
func (m *Manager) List(ctx context.Context, states ...State) ([]Deployment, error) {
	q := storage.Query{Prefix: headPrefix}
	for _, state := range states {
		switch state {
		case Deploying, Deployed, Failed, Deleted:
			q.Tags = append(q.Tags, string(state))
		default:
			return nil, errorf(ErrInvalid, "%.40q is not a state of a deployment", state)
		}
	}
	records, err := m.list(ctx, q)
	if err != nil {
		return nil, err
	}
	var deployments []Deployment
	var faults []error
	for _, r := range records {
		if h, err := decodeHead(r); err != nil {
			faults = append(faults, err)
		} else {
			deployments = append(deployments, h.Deployment)
		}
	}
	return deployments, errors.Join(faults...)
}

// Manifests returns a deployment's history, oldest first.
func (m *Manager) Manifests(ctx context.Context, name string) ([]Manifest, error) {
	if _, err := m.knownHead(ctx, name); err != nil {
		return nil, about(name, err)
	}
	stored, err := m.history(ctx, name, historyKey(name))
	var manifests []Manifest
	for _, s := range stored {
		manifests = append(manifests, s.Manifest)
	}
	return manifests, about(name, err)
}

// Manifest returns one manifest of a deployment's history.
func (m *Manager) Manifest(ctx context.Context, name string, number int) (Manifest, error) {
	if _, err := m.knownHead(ctx, name); err != nil {
		return Manifest{}, about(name, err)
	}
	stored, err := m.manifest(ctx, name, number)
	return stored.Manifest, about(name, err)
}
