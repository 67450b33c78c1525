package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/window"
)

// Config describes one workload, whose spec has type S. Name, Workload and
// Keeper are required.
type Config[S any] struct {
	// Name tells the workload from all others: at most 255 bytes, without control
	// characters. Run and snapshot IDs derive from it, so if a workload can be
	// deleted and made again under one name, add something unique, such as a UID.
	Name     string
	Workload Workload[S]
	Keeper   Keeper

	// Fields marks the parts of a spec that are ignored or only scale.
	Fields Fields
	// Parts names the parts that a spec requires. An update is finished only once
	// each is observed with the new revision's name. Nil requires none.
	Parts func(spec S) []string
	// Recreate says whether a spec wants the parts replaced rather than changed in
	// place. It sees ignored fields too. Nil means in place.
	Recreate func(spec S) bool
	// Baseline gives the spec of a workload that existed before its first Set,
	// which is recorded as revision 1 so that it can be compared with and rolled
	// back to. Without it, the first Set is always a full update.
	Baseline func(ctx context.Context) (S, error)

	// MaxSnapshotAge is how long after it was asked for a snapshot is fresh
	// enough to stop the workload on. It bounds the work that a restore can lose,
	// and must be longer than a snapshot takes, unless the run stops with it (see
	// [SnapshotResult.Final]). The default is five minutes.
	MaxSnapshotAge time.Duration
	// NoSnapshots turns snapshots off: a new run starts without the old one's state.
	NoSnapshots bool
	// MinUptime is how long the run must be [Running] without a break before an
	// update or a change of scale is finished. A run that ends sooner, even as
	// [Succeeded], fails the update. With zero, one sighting is enough.
	MinUptime time.Duration
	// StartTimeout is how long an update waits for a run to come up: the new one,
	// or the old one that is to take a snapshot. A run that is down after that, or
	// goes down again, fails the update. Zero waits for ever.
	StartTimeout time.Duration
	// PollInterval is how soon Step asks to be called again while it waits for the
	// workload. The default is one second.
	PollInterval time.Duration
	// Events is told of each change once it is saved. A crash can lose an event.
	Events func(ctx context.Context, event Event)
	// Clock is the system's if it is nil.
	Clock window.Clock
}

// Updater updates one workload. It keeps nothing in memory, so it is cheap to
// make and safe for concurrent use. Requests may come from anywhere at any time.
// Let one caller at a time [Updater.Step]: of two, one gets the keeper's
// conflict, but their calls to the workload may overlap.
type Updater[S any] struct {
	config Config[S]
	marks  marks
}

// New returns an updater, or an error that names the field at fault.
func New[S any](config Config[S]) (*Updater[S], error) {
	if err := record.CheckName(config.Name); err != nil {
		return nil, fmt.Errorf("update: Name %w", err)
	}
	switch {
	case config.Workload == nil:
		return nil, errors.New("update: Workload is required")
	case config.Keeper == nil:
		return nil, errors.New("update: Keeper is required")
	case config.MaxSnapshotAge < 0:
		return nil, fmt.Errorf("update: MaxSnapshotAge is negative: %v", config.MaxSnapshotAge)
	case config.MinUptime < 0:
		return nil, fmt.Errorf("update: MinUptime is negative: %v", config.MinUptime)
	case config.StartTimeout < 0:
		return nil, fmt.Errorf("update: StartTimeout is negative: %v", config.StartTimeout)
	case config.PollInterval < 0:
		return nil, fmt.Errorf("update: PollInterval is negative: %v", config.PollInterval)
	}
	marks, err := config.Fields.compile()
	if err != nil {
		return nil, err
	}
	config.MaxSnapshotAge = cmp.Or(config.MaxSnapshotAge, 5*time.Minute)
	config.PollInterval = cmp.Or(config.PollInterval, time.Second)
	return &Updater[S]{config, marks}, nil
}

// Status returns the status as it was last saved.
func (u *Updater[S]) Status(ctx context.Context) (Status, error) {
	m, err := u.load(ctx)
	if err != nil {
		return Status{}, err
	}
	return m.Status, nil
}

func (u *Updater[S]) now() time.Time {
	if u.config.Clock == nil {
		return time.Now().UTC()
	}
	return u.config.Clock.Now().UTC()
}
