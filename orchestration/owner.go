package orchestration

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/orchestration/internal/wake"
	"github.com/drydock/drydock/storage"
)

var (
	errOwned      = errors.New("another replica owns the orchestration")
	errDeposed    = errors.New("another replica has taken the orchestration over")
	errCaughtUp   = errors.New("the standing orchestration has nothing left to do for now")
	errUnfinished = errors.New("the orchestration needs another pass")
)

// An owner drives one orchestration. One goroutine at a time uses it, and users'
// code runs on others.
//
// It is a loop over a few parts, each in a file of its own. A part keeps its own
// state, and knows neither the owner nor another part. It is handed the rollout,
// sets the fields that are its to set, and reports each change through the functions
// in rollout_changes.go. The owner passes on what one part needs to know of another.
type owner struct {
	manager *Manager
	id      string
	// only, unless it is nil, keeps the owner from a later orchestration of the same ID.
	only *identity
	log  logr.Logger
	// signal wakes the owner. running counts the goroutines that run users' code for it.
	signal  wake.Signal
	running sync.WaitGroup
	// lookingAhead counts the goroutine that works for the owner while that waits for a commit.
	lookingAhead sync.WaitGroup

	// session lasts while the lease is held.
	session session

	// The rest is kept for as long as nobody else has driven the orchestration.
	rollout *rollout // nil until it has been read
	loaded  bool     // the rollout has its operations, and the parts below commits are set up
	name    string   // in the lease; empty until it has held that
	// behind says that the store has something that rollout.committed lacks.
	behind bool
	// refused says that it is known to be behind because a commit has conflicted.
	refused bool
	// spent is the batch that has just landed, until the next one reuses its memory.
	spent *batch

	commits      commits
	calls        calls
	immediacy    immediacy
	locks        locks
	policy       policyState
	guarding     guarding
	targets      targets
	superseding  superseding
	verification verification
	notices      notices
}

func newOwner(m *Manager, id string) *owner {
	return &owner{manager: m, id: id, log: m.config.Logger.WithValues("orchestration", id), signal: wake.NewSignal()}
}

// drive is the one code path of Run, Start and Reconcile. It returns nil when
// the orchestration needs no more driving. After errDeposed, calls whose
// contexts have ended may still be running.
func (o *owner) drive(ctx context.Context, mode mode) error {
	held, err := o.takeLease(ctx)
	if held == nil {
		return err
	}
	m := o.manager
	services := m.services.join(func() *services { return m.startServices(ctx) })
	defer m.services.leave()

	o.beginSession(ctx, mode, held, services)
	err = o.loop(ctx)
	removed, releaseErr := o.endSession(context.WithoutCancel(ctx), err)
	switch {
	case errors.Is(err, errDeposed) || permanent(err):
		o.forget(o.rollout.committed)
	case err == nil && !removed:
		return cmp.Or(releaseErr, errUnfinished) // A control came as it ended.
	}
	return err
}

// permanent reports whether trying again cannot help.
func permanent(err error) bool {
	for _, kind := range []error{ErrBlocked, ErrUnreadable, ErrNotFound, ErrInvalid, ErrState, storage.ErrInvalid} {
		if errors.Is(err, kind) {
			return true
		}
	}
	return false
}

// forget drops all that is known of the orchestration, and begins again from a summary.
func (o *owner) forget(s *summary) {
	o.rollout = newRollout(s)
	o.loaded = false
	o.name = ""
	o.behind = false
	o.refused = false
	o.commits = commits{store: o.manager.store}
	o.setUpParts(Kind{})
}

func (o *owner) setUpParts(kind Kind) {
	config := &o.manager.config
	o.calls = newCalls(&callsConfig{
		executor: kind.Executor, now: o.manager.now,
		lease: config.Lease, grace: config.Grace, pollInterval: config.PollInterval,
	}, o.manager.suspects, o.signal)
	o.immediacy = immediacy{}
	o.locks = locks{store: o.manager.store, watch: o.session.watch}
	o.policy = policyState{fixed: config.PolicyFunc == nil}
	o.guarding = newGuarding(o.manager)
	o.targets = newTargets(config, o.manager.store, kind)
	o.superseding = newSuperseding(o.manager.store, o.manager.giveWay)
	o.verification = newVerification(config, o.manager.now)
	o.notices = newNotices(config)
}

// load reads the operations, once for each takeover.
func (o *owner) load(ctx context.Context) error {
	if o.loaded {
		return nil
	}
	r, store := o.rollout, o.manager.store
	o.setUpParts(o.manager.config.Kinds[r.spec().Kind])
	r.reserve(r.committed.tally().total())
	policyVersion, err := r.load(ctx, store, record.Scan(ctx, store, storage.Query{Prefix: operationTable.Prefix(o.id)}))
	if err != nil {
		return err
	}
	o.policy.version = policyVersion
	if err := o.locks.readHeld(ctx, r); err != nil {
		return err
	}
	o.loaded = true
	for _, op := range r.operations {
		if op.Calling {
			resumeAfterCrash(r, op)
		}
		if r.reassign(op) {
			r.changed(op)
		}
		r.touch(op)
	}
	return nil
}

// hooks are the recurring calls of all the parts.
func (o *owner) hooks() []*hook.Hook {
	return []*hook.Hook{
		&o.targets.hook, &o.guarding.hook, &o.superseding.hook, &o.verification.hook, &o.notices.delivery, &o.notices.redelivery,
	}
}

// allReturned reports whether none of users' code is running for the owner.
func (o *owner) allReturned() bool {
	for _, h := range o.hooks() {
		if h.Running() {
			return false
		}
	}
	return o.calls.returns.allReturned()
}

// idle reports whether the owner awaits no answer, and has taken in all that have come.
func (o *owner) idle() bool {
	for _, h := range o.hooks() {
		if h.Busy() {
			return false
		}
	}
	return o.calls.idle() && !o.session.awaitsPolicy
}

// nextWake is when something is next due by the clock, or zero.
func (o *owner) nextWake(now time.Time) time.Time {
	next := soonest(o.session.planWake, o.guarding.fleet.Due, o.calls.timers.next(), o.immediacy.ends.next())
	next = soonest(next, o.notices.wake(now, o.manager.config.PollInterval))
	if silent := o.verification.trustEnds(o.rollout); silent.After(now) {
		next = soonest(next, silent) // Readers are then told why nothing starts.
	}
	for _, h := range o.hooks() {
		next = soonest(next, h.Wake())
	}
	return next
}
