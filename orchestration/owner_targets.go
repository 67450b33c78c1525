package orchestration

import (
	"context"
	"time"

	"github.com/drydock/drydock/orchestration/internal/hook"
)

const resolverTimeout = 5 * time.Minute

// targets is the owner's part that keeps the operations in line with what the
// resolver lists. It creates them, takes changed runtimes over, and cancels
// those whose runtimes are gone. Its hook calls first the resolver, and then the factory.
type targets struct {
	resolver RuntimeResolver
	interval time.Duration
	factory  factory

	hook hook.Hook
	// current is the resolution that the hook is working on, or nil.
	current *resolution

	// resolved is set once the resolver has answered this owner. Nothing starts before.
	resolved bool
	// undecided says that some operation waits for the next resolution.
	undecided bool
	// confirmations counts the calls of confirmSoon.
	confirmations   int
	factoryFailures int
}

// A resolution is one round of asking the resolver and the factory.
type resolution struct {
	// These are what was known when it began.
	began         time.Time
	lastInsert    int
	confirmations int

	// listed is the resolver's answer. The first also gives warnings about the spec.
	listed   []listed
	warnings []string
	// newcomers is nil until the factory is asked about them.
	newcomers []newcomer
}

func newTargets(config *Config, kind Kind) targets {
	dryRunner, _ := kind.Executor.(DryRunner)
	return targets{
		resolver: config.Resolver, interval: config.ResolveInterval,
		factory: factory{operations: config.Factory, dryRunner: dryRunner},
		hook:    hook.Hook{Subject: "the targets cannot be resolved"},
	}
}

// confirmSoon follows a control that holds an operation until the targets have
// been resolved again. A resolution that has begun already is too old for that.
func (t *targets) confirmSoon() {
	t.confirmations++
	t.hook.Hurry()
}

// step takes in the hook's answer, and resolves again while that can still
// change anything. Operations are given their waves by their windows, so it needs the policy.
func (t *targets) step(r *rollout, at moment, hasPolicy bool) {
	t.collect(r, at)
	h := &r.committed.header
	needed := !r.working.Sealed || r.working.Inserted < h.lastInsert() || r.working.Vanished || r.committed.tally().Pending > 0
	if !needed {
		t.resolved = true
		t.undecided = false
	}
	if needed && h.Driven && hasPolicy && !h.State.closed() && at.due(&t.hook) {
		t.resolve(r, at)
	}
}

func (t *targets) resolve(r *rollout, at moment) {
	next := at.now.Add(t.interval)
	if start := r.spec().Start; at.now.Before(start) {
		next = soonest(next, start)
	}
	t.hook.Schedule(at.now, next)
	current := &resolution{began: at.now, lastInsert: r.committed.header.lastInsert(), confirmations: t.confirmations}
	t.current = current
	resolver, sources := t.resolver, r.sources()
	if !r.working.Created {
		spec := *r.spec()
		sources[0].inspect = func(runtimes []Runtime) { current.warnings = spec.warnings(runtimes) }
	}
	t.hook.Start(at.host, resolverTimeout, func(ctx context.Context) (err error) {
		current.listed, err = list(ctx, resolver, sources)
		return err
	})
}

func (t *targets) collect(r *rollout, at moment) {
	outcome := t.hook.Collect(at.now)
	if outcome == hook.Nothing {
		return
	}
	current := t.current
	t.current = nil
	t.resolved = true
	switch {
	case outcome == hook.Failed || r.state().stopped():
	case current.newcomers == nil:
		t.compare(r, at, current)
	default:
		t.create(r, current, at.now)
	}
}

// compare holds the operations against what the resolver lists now.
func (t *targets) compare(r *rollout, at moment, current *resolution) {
	isListed := make([]bool, len(r.operations))
	total, inserted := len(r.operations), false
	for _, l := range current.listed {
		op := r.byRuntime[l.ID]
		if op != nil {
			isListed[op.index] = true
			refresh(r, op, l.Runtime, current.confirmations == t.confirmations)
		}
		inserted = inserted || l.inserted
		if r.joins(l, op) || op != nil && op.State == Pending && op.AwaitsFactory {
			current.newcomers = append(current.newcomers, newcomer{listed: l})
			if op == nil {
				total++
			}
		}
	}
	if err := checkFleetSize(total); err != nil {
		t.hook.Fail(err, at.now)
		return
	}
	if current.lastInsert > r.working.Inserted && !inserted {
		r.note(WarningEvent, "an insert selected no runtime", at.now)
	}
	t.undecided = dropMissing(r, isListed, len(current.listed) == 0, at.now)
	current.listed = nil

	work := t.factory.work(r, current.newcomers)
	if work == nil {
		t.create(r, current, at.now)
		return
	}
	t.current = current
	t.hook.Start(at.host, 0, work) // A large fleet may take any time.
}

// joins reports whether a listed runtime is due a new operation, given its latest, which may be nil.
func (r *rollout) joins(l listed, op *operation) bool {
	early := l.targeted && !r.working.Sealed
	if op == nil {
		return l.inserted || early
	}
	return l.inserted && (op.State == Skipped || op.State == Canceled) || early && op.State == Canceled
}

// refresh takes a runtime's present labels and windows over. If confirms is set,
// the listing is newer than any control that asked for one.
func refresh(r *rollout, op *operation, runtime Runtime, confirms bool) {
	confirmed := op.AwaitsResolver && confirms
	if op.State.Ended() || !op.Missing && !confirmed && sameRuntime(op.Runtime, runtime) {
		return
	}
	op.Runtime = runtime
	op.schedule = nil
	op.Missing = false
	if confirmed {
		op.AwaitsResolver = false
	}
	r.changed(op)
}

// dropMissing holds the pending operations that were not listed, and cancels
// them the second time. It reports whether any is held.
//
// An empty list cancels nothing until a person accepts it. Nor does it count as
// the first time, as a cache may fill up slowly.
func dropMissing(r *rollout, isListed []bool, empty bool, now time.Time) (held bool) {
	var missing []*operation
	for i, op := range r.operations {
		if op.State == Pending && !isListed[i] {
			missing = append(missing, op)
		}
	}
	hadVanished := r.vanished()
	vanished := empty && len(missing) > 0
	if vanished && !r.working.Vanished {
		r.working.Vanishings++
	}
	r.working.Vanished = vanished
	for _, op := range missing {
		if op.Missing && !hadVanished && !r.vanished() {
			op.Uncounted = op.Uncounted || !r.working.Sealed
			r.move(op, Canceled, "the runtime is no longer listed", now)
			continue
		}
		held = true
		if !op.Missing {
			op.Missing = true
			r.changed(op)
		}
	}
	return held
}
