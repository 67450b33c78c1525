package main

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// A scene is what surrounds the rollout that is timed.
type scene struct {
	// guards are those of the policy.
	guards []window.GuardSpec
	// waiting is how many other orchestrations the manager drives, which all wait for their windows.
	waiting int
}

var (
	alone   = scene{}
	guarded = scene{guards: []window.GuardSpec{{Per: "cluster", MaxDown: "1"}, {Per: "region", MaxDown: "5"}}}
	crowded = scene{waiting: 5000}
)

// newPolicy gives the fleet three schedules that are open at the given time,
// each with bounds and a freeze. A tenant's window is two years away.
func newPolicy(now time.Time, guards []window.GuardSpec) (*window.Policy, error) {
	daily := func(opened time.Duration) []window.Window {
		return []window.Window{window.MustParse(now.UTC().Add(-opened).Format("15:04") + " for 6h UTC")}
	}
	dayIn := func(months int) []window.Window {
		return []window.Window{window.MustParse(now.AddDate(0, months, 0).Format(time.DateOnly))}
	}
	return window.NewPolicy(window.PolicySpec{
		Rules: []window.Rule{
			{Match: map[string]string{"plan": "^tenant$"}, Allow: dayIn(24)},
			{Match: map[string]string{"plan": "^trial$"}, Allow: daily(time.Hour)},
			{Match: map[string]string{"region": "^region-[0-3]$"}, Allow: daily(2 * time.Hour)},
		},
		Default: daily(3 * time.Hour),
		Deny:    dayIn(1),
		Guards:  guards,
	})
}

// A broker is a manager with the default config, whose executor only counts its calls.
type broker struct {
	*orchestration.Manager
	store storage.Store
	fleet orchestration.Fleet
	calls atomic.Int64
}

func newBroker(store storage.Store, size int, guards []window.GuardSpec) (*broker, error) {
	policy, err := newPolicy(time.Now(), guards)
	if err != nil {
		return nil, err
	}
	b := &broker{store: store, fleet: newFleet(size)}
	b.Manager, err = orchestration.New(orchestration.Config{
		Store:    store,
		Resolver: orchestration.RuntimeResolverFunc(b.resolve),
		Policy:   policy,
		Kinds:    map[string]orchestration.Kind{"upgrade": {Executor: b}, tenant: {Executor: b}},
	})
	return b, err
}

// resolve knows the fleet, and every tenant.
func (b *broker) resolve(ctx context.Context, targets orchestration.Targets) ([]orchestration.Runtime, error) {
	if ids := targets.Include[0].IDs; len(ids) == 1 && strings.HasPrefix(ids[0], tenant) {
		return []orchestration.Runtime{{ID: ids[0], Labels: map[string]string{"plan": tenant}}}, nil
	}
	return b.fleet.Resolve(ctx, targets)
}

func (b *broker) Execute(context.Context, orchestration.Operation) (orchestration.Result, error) {
	b.calls.Add(1)
	return orchestration.Result{}, nil
}

// upgrade runs a rollout of the kind "upgrade" to its end.
func (b *broker) upgrade(ctx context.Context, spec orchestration.Spec) (orchestration.Orchestration, error) {
	spec.Kind = "upgrade"
	b.calls.Store(0)
	return b.Run(ctx, spec)
}

// rollOut times the third rollout of a kind, from its submission to its end. The
// first would be quicker than most, as it has no lock to read.
func (s scene) rollOut(ctx context.Context, env *environment, store storage.Store, size int) (float64, error) {
	b, err := newBroker(store, size, s.guards)
	if err != nil {
		return 0, err
	}
	// A kind's first rollout leaves nothing that the third reads, so it can be small.
	// The second leaves a record of every runtime's lock.
	for _, earlier := range []orchestration.Spec{
		{ID: "upgrade-1", Targets: orchestration.IDs(b.fleet[0].ID)},
		{ID: "upgrade-2", Targets: orchestration.All(), Parallel: strategy.Count(1000)},
	} {
		if _, err := b.upgrade(ctx, earlier); err != nil {
			return 0, err
		}
	}
	if s.waiting > 0 {
		stop, err := b.gatherCrowd(ctx, min(s.waiting, size))
		if err != nil {
			return 0, err
		}
		defer stop()
	}

	stopClock := env.startClock()
	o, err := b.upgrade(ctx, orchestration.Spec{
		ID:       "upgrade-3",
		Targets:  orchestration.All(),
		Parallel: strategy.Count(atOnce),
		// Both limits turn starts away, and both leave room for atOnce in all.
		Limits: map[string]strategy.Amount{"region": strategy.Count(6), "provider": strategy.Count(22)},
	})
	rate := stopClock(size)
	if err != nil {
		return 0, err
	}

	// Count the records themselves, not the manager's tally of them.
	stored, err := store.Count(ctx, "operation\x1f"+o.ID+"\x1f")
	return rate, errors.Join(err,
		expect("executor calls", int(b.calls.Load()), size),
		expect("operations succeeded", o.Counts[orchestration.Succeeded], size),
		expect("operations are stored as succeeded", stored[string(orchestration.Succeeded)], size))
}

func (s scene) onSQLite(ctx context.Context, env *environment, size int) (float64, error) {
	path, remove, err := newFile()
	if err != nil {
		return 0, err
	}
	defer remove()
	store, err := sqlite.Open(ctx, path, sqlite.Options{})
	if err != nil {
		return 0, err
	}
	defer store.Close()
	return s.rollOut(ctx, env, store, size)
}

func (s scene) onPostgres(ctx context.Context, env *environment, size int) (float64, error) {
	pool, remove, err := env.newPool(ctx)
	if err != nil {
		return 0, err
	}
	defer remove()
	store, err := postgres.New(ctx, pool, postgres.Options{})
	if err != nil {
		return 0, err
	}
	return s.rollOut(ctx, env, store, size)
}

func (s scene) inMemory(ctx context.Context, env *environment, size int) (float64, error) {
	return s.rollOut(ctx, env, memory.New(), size)
}

func (s scene) inMemoryAtATenth(ctx context.Context, env *environment, size int) (float64, error) {
	return s.inMemory(ctx, env, size/10)
}
