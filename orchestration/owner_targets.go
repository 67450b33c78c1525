package orchestration

import (
	"context"
	"fmt"
	"time"

	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/storage"
)

const resolverTimeout = 5 * time.Minute

// targets is the owner's part that keeps the operations in line with what the
// resolver lists. It creates them, takes changed runtimes over, and cancels
// those whose runtimes are gone. Its hook calls first the resolver, and then the factory.
type targets struct {
	resolver RuntimeResolver
	// store has the operations that a revert undoes.
	store    storage.Store
	interval time.Duration
	// cancelAfter is the least time for which a runtime is missing before its operation is canceled.
	cancelAfter time.Duration
	factory     factory

	hook hook.Hook
	// current is the resolution that the hook is working on, or nil.
	current *resolution

	// needed says that resolving can still change something. resolved is set once
	// the resolver has given this owner a good answer.
	needed, resolved bool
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

	// distrusted are the runtimes that have changed since.
	distrusted []string

	// listed is the resolver's answer. The first also gives warnings about the spec.
	listed   []listed
	warnings []string
	// newcomers is nil until the factory is asked about them.
	newcomers []newcomer
}

func newTargets(config *Config, store storage.Store, kind Kind) targets {
	dryRunner, _ := kind.Executor.(DryRunner)
	return targets{
		resolver: config.Resolver, store: store, interval: config.ResolveInterval, cancelAfter: config.CancelMissingAfter,
		factory: factory{operations: config.Factory, dryRunner: dryRunner, timeout: config.FactoryTimeout},
		hook:    hook.Hook{Subject: "the targets cannot be resolved"},
	}
}

// confirmSoon follows a control that holds an operation until the targets have
// been resolved again. A resolution that has begun already is too old for that.
func (t *targets) confirmSoon() {
	t.confirmations++
	t.hook.Hurry()
}

// distrust holds the operations on runtimes that have changed, also those that are in progress and may be put back.
func (t *targets) distrust(r *rollout, runtimes []string) {
	for _, runtime := range runtimes {
		t.confirmSoon()
		if op := r.byRuntime[runtime]; op != nil && !op.State.Ended() && !op.AwaitsResolver {
			op.AwaitsResolver = true
			r.changed(op)
		}
		if t.current != nil {
			t.current.distrusted = append(t.current.distrusted, runtime)
		}
	}
}

// step takes in the hook's answer, and resolves again while that can still
// change anything. Operations are given their waves by their windows, so it needs the policy.
func (t *targets) step(r *rollout, at moment, hasPolicy bool) {
	t.collect(r, at)
	h := &r.committed.header
	t.needed = r.welcomesTargeted() || r.working.Inserted < h.lastInsert() || r.working.Vanished || r.committed.tally().Pending > 0
	if !t.needed {
		t.undecided = false
	}
	if h.State.wasCanceled() {
		t.hook.Interrupt(ErrCanceled)
	}
	if t.needed && h.Driven && hasPolicy && !h.State.closed() && at.due(&t.hook) {
		t.resolve(r, at)
	}
}

// unknown reports whether this owner has yet to learn how the runtimes stand. Nothing starts before.
func (t *targets) unknown() bool { return t.needed && !t.resolved }

// upToDate reports whether this owner has resolved the targets, and the last attempt to did not fail.
func (t *targets) upToDate() bool { return t.resolved && t.hook.Problem() == "" }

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
	store, h := t.store, r.committed.header
	mayJoin := r.welcomesTargeted() || r.working.Inserted < h.lastInsert()
	t.hook.Start(at.host, hook.Work{Callee: "the resolver", Timeout: resolverTimeout, Do: func(ctx context.Context, _ func()) (err error) {
		current.listed, err = list(ctx, resolver, sources)
		if err == nil && h.Spec.Reverts != "" && mayJoin {
			err = current.narrow(ctx, store, &h)
		}
		return err
	}})
}

// narrow keeps a revert to the runtimes on which it has something to undo.
func (res *resolution) narrow(ctx context.Context, store storage.Store, revert *header) error {
	reverted, err := readReverted(ctx, store, revert)
	if err != nil {
		return err
	}
	if leftOut := len(reverted) - narrowToReverted(res.listed, reverted); leftOut > 0 {
		res.warnings = append(res.warnings, fmt.Sprintf("this leaves out %d of the %s that orchestration %q has touched, as its targets or the resolver do",
			leftOut, plural(len(reverted), "runtime"), revert.Spec.Reverts))
	}
	return nil
}

func (t *targets) collect(r *rollout, at moment) {
	outcome := t.hook.Collect(at.now)
	if outcome == hook.Nothing {
		return
	}
	current := t.current
	t.current = nil
	switch {
	case outcome == hook.Failed || r.state().wasCanceled():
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
	if total == 0 {
		current.newcomers = make([]newcomer, 0, len(current.listed))
	}
	for _, l := range current.listed {
		op := r.byRuntime[l.ID]
		if op != nil {
			isListed[op.index] = true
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
	t.undecided = t.followMissing(r, isListed, len(current.listed) == 0, at.now)
	for _, l := range current.listed {
		if op := r.byRuntime[l.ID]; op != nil {
			refresh(r, op, l.Runtime, current.confirmations == t.confirmations)
		}
	}
	current.listed = nil
	t.resolved = true

	work := t.factory.work(r, current.newcomers)
	if work == nil {
		t.create(r, current, at.now)
		return
	}
	t.current = current
	t.hook.Start(at.host, hook.Work{Callee: "the factory", Do: work}) // A large fleet may take any time.
}

// joins reports whether a listed runtime is due a new operation, given its latest, which may be nil.
func (r *rollout) joins(l listed, op *operation) bool {
	welcome := l.targeted && r.welcomesTargeted()
	if op == nil {
		return l.inserted || welcome
	}
	return l.inserted && (op.State == Skipped || op.State == Canceled) || welcome && op.State == Canceled
}

// welcomesTargeted reports whether a runtime that comes to match the spec's targets still joins.
func (r *rollout) welcomesTargeted() bool { return !r.working.Sealed || r.spec().stands() }

// refresh takes a runtime's present labels and windows over. If confirms is set,
// the listing is newer than any control that asked for one.
func refresh(r *rollout, op *operation, runtime Runtime, confirms bool) {
	confirmed := op.AwaitsResolver && confirms && !op.State.Ended()
	// Under an order a failed operation holds others, so its rank and group still matter.
	follows := !op.State.Ended() || op.State == Failed && r.spec().Order != nil
	differs := follows && !sameRuntime(op.Runtime, runtime)
	if !op.Missing && !confirmed && !differs {
		return
	}
	if differs {
		op.setRuntime(runtime)
		op.schedule = nil
	}
	op.Missing = false
	op.MissingSince = time.Time{}
	if confirmed {
		op.AwaitsResolver = false
	}
	r.changed(op)
}
