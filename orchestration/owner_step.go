package orchestration

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/strategy"
)

// step takes in what has happened, decides, and commits. It reports whether
// another step should follow at once.
func (o *owner) step(ctx context.Context) (again bool, err error) {
	o.calls.awaitQuickAnswers(o.commits.took)
	o.calls.fireTimers(o.manager.now()) // Timeouts must not wait for the store.
	defer o.awaitSlot(ctx)()

	unread, err := o.catchUp(ctx)
	if err != nil {
		return false, err
	}
	var b *batch
	landed := false
	defer func() { o.guarding.endTurn(b, landed) }()
	plan, at, err := o.makePlan(ctx)
	if err != nil {
		return false, err
	}
	if b, again, err = o.prepare(ctx, plan, at); err != nil {
		return false, err
	}
	if b == nil {
		return again || unread, nil
	}
	landed, err = o.commit(ctx, b)
	return true, err
}

// makePlan runs the parts. If something is to be counted for the guards, it
// waits for its turn at them and runs the parts again, as others may have had theirs.
func (o *owner) makePlan(ctx context.Context) (strategy.Plan, moment, error) {
	at := o.moment()
	plan, err := o.runParts(ctx, at)
	if err != nil || !o.guarding.needsTurn(o.rollout, plan) {
		return plan, at, err
	}
	if err := o.guarding.takeTurn(ctx, o.rollout); err != nil {
		return plan, at, err
	}
	at = o.moment()
	if plan, err = o.runParts(ctx, at); err != nil {
		return plan, at, err
	}
	return plan, at, o.guarding.prepareEnds(ctx, o.rollout)
}

// catchUp brings memory up to date with the store. It reports whether it has
// left some reading for the next step.
func (o *owner) catchUp(ctx context.Context) (unread bool, err error) {
	if _, err := o.settle(ctx); err != nil {
		return false, err
	}
	if err := o.load(ctx); err != nil {
		return false, err
	}
	if err := o.locks.pollHolders(ctx); err != nil {
		return false, err
	}
	changes := o.session.watch.Changes()
	o.locks.observe(changes)
	if inbox, changed := changes[inboxTable.Key(o.id)]; changed && inbox.Version != o.rollout.committed.versions.inbox {
		o.behind = true
	}
	if store, changed := changes[storeTable.Key()]; changed && store.Version != o.rollout.committed.store.version {
		o.behind = true
	}
	if err := o.takeInControls(ctx); err != nil {
		return false, err
	}
	o.watchStoreRecord()
	return o.locks.readAgain(ctx, o.rollout)
}

// watchStoreRecord has the pause of everything polled, unless the owner has no
// use for knowing of one before a start is refused.
func (o *owner) watchStoreRecord() {
	committed := o.rollout.committed
	if committed.store.Pause != nil || o.session.mode == untilBlocked {
		o.session.watch.Watch(storeTable.Key(), committed.store.version)
	}
}

// runParts lets each part take in its answers and make its calls, and returns the strategy's plan.
func (o *owner) runParts(ctx context.Context, at moment) (strategy.Plan, error) {
	r, s := o.rollout, &o.session
	for _, h := range o.hooks() {
		h.Want(false)
	}
	o.calls.collect(r, at.now)
	o.notices.collect(r, at.now)
	o.verification.collect(r, at.now)
	s.awaitsPolicy = false
	if !r.state().closed() {
		o.policy.update(r, s.policy.Latest(ctx, at.now), at.now)
		if !o.policy.latest.Answered {
			o.awaitPolicy()
		}
	}
	if err := o.guarding.step(ctx, r, at, o.policy.current); err != nil {
		return strategy.Plan{}, err
	}
	o.targets.step(r, at, o.policy.read)
	o.track(at.now)
	o.calls.reviewDue(r, at.now)
	o.immediacy.step(r, at.now)
	o.track(at.now)
	o.superseding.step(r, at)
	o.track(at.now)

	plan, err := r.plan(at.now)
	if err != nil {
		return plan, err
	}
	if o.policy.usable() && !o.superseding.pending(r) && o.notices.announce(r, at, plan) {
		o.track(at.now)
		if plan, err = r.plan(at.now); err != nil {
			return plan, err
		}
	}
	o.verification.ask(r, at, plan)
	o.notices.deliver(r, at)

	o.warn(o.policy.news(), at.now)
	for _, h := range o.hooks() {
		o.warn(h.News(), at.now)
	}
	return plan, nil
}

// track shows the parts the operations that have changed. It also cancels those
// that are pending in a canceled orchestration.
func (o *owner) track(now time.Time) {
	r := o.rollout
	for r.regroup(); len(r.working.touched) > 0; r.regroup() {
		touched := r.working.touched
		r.working.touched = nil
		for _, op := range touched {
			if op.State == Pending && r.state().wasCanceled() {
				r.move(op, Canceled, canceledMessage, now)
				continue
			}
			o.calls.track(r, op)
			o.immediacy.track(op)
			o.locks.track(op)
			o.notices.track(r, op)
			o.verification.track(r, op)
		}
	}
}

// warn tells of the first failure of a spell. An empty problem is none.
func (o *owner) warn(problem string, now time.Time) {
	if problem != "" {
		o.log.Error(errors.New(problem), "A call failed, and is tried again")
		o.rollout.note(WarningEvent, problem, now)
	}
}

// awaitPolicy keeps the session from ending before the policy has been fetched again.
func (o *owner) awaitPolicy() {
	if s := &o.session; !s.stopping {
		s.awaitsPolicy = true
		s.policy.AwaitNext(o.policy.latest)
	}
}

// A moment is what the parts need to know of the step that they are in.
type moment struct {
	now time.Time
	// horizon is the time up to which things count as due. It stands still during
	// one pass, which would otherwise never end while something keeps falling due.
	horizon  time.Time
	stopping bool
	lease    *lease.Lease
	host     hook.Host
}

func (o *owner) moment() moment {
	s := &o.session
	now := o.manager.now()
	at := moment{
		now: now, horizon: now, stopping: s.stopping, lease: s.lease,
		host: hook.Host{Context: s.hooks, Running: &o.running, Returned: o.signal},
	}
	if s.mode == onePass {
		at.horizon = soonest(s.began, now)
	}
	return at
}

// due reports whether to call a hook now for which a part has a use.
func (at moment) due(h *hook.Hook) bool {
	h.Want(true)
	return !at.stopping && h.Due(at.now, at.horizon)
}

// dueUnderLease is due for a hook whose work others see. Like an executor's, that
// is done only while the lease can be relied on, or it could come after a new
// owner's. The owner is woken when its lease is valid again.
func (at moment) dueUnderLease(h *hook.Hook) bool { return at.lease.Valid() && at.due(h) }

// hostUnderLease is the host for such a hook.
func (at moment) hostUnderLease() hook.Host {
	host := at.host
	host.Term = at.lease.Term()
	return host
}
