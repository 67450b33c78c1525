package orchestration

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/drydock/drydock/strategy"
)

// step takes in what has happened, decides, and makes at most one commit of
// its own. It reports whether another step should follow at once.
func (d *driver) step(ctx context.Context) (moved bool, err error) {
	d.ring(d.m.now()) // Timeouts must not wait for the store.
	if err := d.settle(ctx); err != nil {
		return false, err
	}
	if err := d.load(ctx); err != nil {
		return false, err
	}
	d.mail.open()
	if err := d.poll(ctx); err != nil {
		return false, err
	}

	now := d.m.now()
	d.ring(now)
	d.giveUp(now)
	for _, c := range d.chores() {
		c.wanted = false
	}
	d.fetchPolicy(now)
	d.resolve(now)
	d.supersede(now)
	plan, err := d.plan(now)
	if err == nil && d.announce(plan, now) {
		plan, err = d.plan(now)
	}
	if err != nil {
		return false, err
	}
	d.verify(plan, now)
	d.deliver(now)

	b, err := d.prepare(ctx, plan, now)
	if err != nil || b == nil {
		return false, err
	}
	if len(b.writes) > 0 {
		err = d.send(ctx, b)
	}
	return true, err
}

// load reads the orchestration once for each takeover.
func (d *driver) load(ctx context.Context) error {
	if d.hasTasks {
		return nil
	}
	r, err := loadRollout(ctx, d.m.store, d.summary)
	if err != nil {
		return err
	}
	var running []*task
	for _, t := range r.tasks {
		if t.bookkeeping = new(bookkeeping); t.State == InProgress {
			running = append(running, t)
		}
	}
	err = readLocks(ctx, d.m.store, running, func(t *task, l lock) {
		if l.Holder == d.id {
			t.lock = &l
		}
	})
	if err != nil {
		return err
	}
	d.rollout, d.hasTasks, d.joined = r, true, 1
	d.fetcher = chore{name: "the policy cannot be read"}
	d.resolver = chore{name: resolverProblem}
	d.superseder = chore{name: "cannot supersede", acts: true}
	d.verifier = chore{name: verifierProblem}
	d.notifier = chore{name: notifierProblem, acts: true}
	d.rejections = chore{name: "the notifier rejects notices"}
	for _, t := range d.tasks {
		if t.Calling {
			d.salvage(t)
		}
		d.track(t)
	}
	return nil
}

// poll looks at what other processes may have changed, once each poll interval.
func (d *driver) poll(ctx context.Context) error {
	if !d.conflicted && !d.polled.IsZero() && time.Since(d.polled) < d.m.config.PollInterval {
		return nil
	}
	began := time.Now()
	d.polled = time.Time{}
	if err := d.takeInbox(ctx, d.m.now()); err != nil {
		return err
	}
	if err := d.recheckLocks(ctx); err != nil {
		return err
	}
	d.polled = began
	return nil
}

// gate is the reason, outside the strategy's sight, for which nothing may
// start. A lasting one needs a person, as this manager lacks something.
func (d *driver) gate() (wait strategy.Wait, lasting bool) {
	spec, config := &d.header.Spec, &d.m.config
	closed := func(code strategy.Code, why string) strategy.Wait {
		return strategy.Wait{Code: code, Message: "Nothing starts, as " + why + "."}
	}
	switch {
	case d.policyMissing:
		return closed(strategy.WaitNoWindow, "the orchestration was driven under a policy and its present manager has none"), true
	case !d.policyRead:
		return closed(strategy.WaitNoWindow, cmp.Or(d.fetcher.problem, "the policy has not been read yet")), false
	case spec.notifies() && config.Notifier == nil:
		return closed(strategy.WaitNotice, "the spec wants notices and its present manager has no notifier"), true
	case !d.looked || !d.progress.Sealed && !d.m.now().Before(spec.Start):
		return closed(strategy.WaitUnlisted, cmp.Or(d.resolver.problem, "the targets are being resolved")), false
	case d.progress.Sealed && d.mustSupersede():
		return closed(strategy.WaitLocked, cmp.Or(d.superseder.problem, "the orchestrations that it supersedes have yet to give way")), false
	}
	return strategy.Wait{}, false
}

// nextHeader is the header that follows from the plan, once every operation is
// saved and they add up to the tally.
func (d *driver) nextHeader(plan strategy.Plan, t tally, now time.Time) (h header, changed bool, err error) {
	h = d.header
	if h.State.Ended() {
		return h, false, nil
	}
	if !h.Driven {
		h.Driven, h.Parameters, changed = true, overlay(d.kind.Parameters, h.Spec.Parameters), true
	}
	if !h.Verified && d.m.config.Verifier != nil && len(h.Spec.Waves) > 0 {
		// The plan was made without the verifier, so nothing else follows from it.
		h.Verified = true
		return h, true, nil
	}
	if d.waves != nil && !d.waves.Checkpoint().Equal(h.Checkpoint) {
		h.Checkpoint, changed = d.waves.Checkpoint(), true
	}

	state, pause := h.State, h.Pause
	switch obstacle := d.obstacle(plan); {
	case state == Canceling:
		if t.InProgress == 0 {
			state = Canceled
		}
	case obstacle != nil:
		state, pause = Paused, obstacle
	case state == Paused:
		if pause.Cause != strategy.CauseUser && d.milestones.Created {
			pause = &Pause{Cause: pause.Cause, Message: pause.Message, Cleared: true}
		}
	case !d.milestones.Sealed:
	case !plan.Done || d.milestones.Inserted < h.lastInsert() || d.mustSupersede():
		state = InProgress
	case t.Failed > 0:
		state = Failed
	default:
		state = Succeeded
	}
	if state != h.State || pause != nil && *pause != *h.Pause {
		changed, err = true, h.become(state, pause, now)
	}
	return h, changed, err
}

// look sums up, for readers, what the orchestration is waiting for. It also
// finds out whether only a person can get it any further.
func (d *driver) look(plan strategy.Plan, starting bool, now time.Time) (o outlook) {
	for _, c := range d.chores() {
		if c.problem != "" && (c.wanted || c.busy || c == &d.fetcher || c == &d.rejections) {
			o.Problems = append(o.Problems, c.problem)
		}
	}
	gate, lasting := d.gate()
	t := d.stored()
	busy := t.InProgress > 0 || len(d.unsaved) > 0 || t.Notices > 0 && d.m.config.Notifier != nil
	if state := d.header.State; state.Ended() || state.stopped() {
		d.blocked = !busy && t.Notices > 0
		return o
	}
	unverifiable := plan.Verify && d.m.config.Verifier == nil
	if unverifiable {
		o.Problems = append(o.Problems, verifierProblem+": the orchestration was driven with a verifier and its present manager has none")
	}
	stuck := gate.Code == "" && d.progress.Sealed && d.milestones.Inserted == d.header.lastInsert() &&
		len(plan.Start) == 0 && plan.Wake.IsZero() && (!plan.Verify || unverifiable) && len(d.locked) == 0 && !d.unsure
	d.blocked = !busy && (d.header.State == Paused || lasting || stuck)

	if t.Pending > 0 || !d.progress.Created {
		o.Gate, o.Waiting = gate, gate
	}
	if d.waves == nil {
		return o
	}
	o.Approval = d.waves.Progress(now).Approval
	if !starting && o.Waiting.Code == "" {
		if wait, ok := d.waves.Waiting(now); ok {
			o.Waiting = d.reword(wait, o.Problems)
		}
	}
	return o
}

// move changes a task's state, as a fact that is saved when it can be.
func (d *driver) move(t *task, to State, message string, now time.Time) {
	if err := d.become(&t.attempt, to, message, now); err != nil {
		d.fail(fmt.Errorf("orchestration %q: %w", d.id, err))
		return
	}
	d.changed(t)
}

// changed queues a task to be saved.
func (d *driver) changed(t *task) {
	t.dirty = true
	t.join(&d.unsaved, inUnsaved)
	d.track(t)
}

// track brings the strategy, the timers and the queues into line with a task.
func (d *driver) track(t *task) {
	if t.State == Pending && d.header.State.stopped() {
		d.move(t, Canceled, canceledMessage, d.m.now())
		return
	}
	if d.waves != nil {
		if err := d.waves.Update(d.item(t)); err != nil {
			d.fail(damaged(operationTable.key(d.id, t.Runtime.ID), err))
		}
	}
	d.arm(t)
	d.queueNotices(t)
}
