package orchestration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/internal/sleep"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/orchestration/internal/policyfeed"
	"github.com/drydock/drydock/orchestration/internal/watch"
	"github.com/drydock/drydock/strategy"
)

// longestSleep is how many poll intervals an owner with nothing to do lets go
// by. The passing of time alone can change what an orchestration is waiting for.
const longestSleep = 30

// mode is how long to drive.
type mode int

const (
	untilEnded mode = iota
	untilBlocked
	onePass
)

// stage orders the work of one pass, so that its starts are decided knowing all
// that was due. The other modes are always in the stage that does everything.
type stage int

const (
	continuous stage = iota
	catchingUp       // it makes the calls that were due, and starts nothing
	starting
	collecting // it waits for the answers of what it started
)

// A session is one spell of holding the lease.
type session struct {
	mode  mode
	stage stage
	began time.Time

	leases *lease.Keeper
	lease  *lease.Lease
	watch  *watch.Subscription
	policy *policyfeed.Subscription
	// hooks is the hooks' context. It ends when a shutdown begins.
	hooks context.Context
	// endContexts ends the contexts of all of users' code.
	endContexts func()

	// stopping keeps the owner from beginning anything more.
	stopping bool
	// fault ends the session, once the calls that are running have returned.
	fault error
	// failures counts the steps in a row that the store has failed. A shutdown gives up on it at giveUp.
	failures int
	giveUp   time.Time

	// The last step found these.
	planWake     time.Time // when the strategy wants to be asked again
	awaitsPolicy bool
	awaitsGuard  bool // some operation waits for a guard
	needsPerson  bool
}

func (o *owner) beginSession(ctx context.Context, mode mode, held *lease.Lease, services *services) {
	// Executors' contexts outlive ctx by the grace period.
	executors, endExecutors := context.WithCancelCause(context.WithoutCancel(ctx))
	grace := o.manager.config.Grace
	graceOver := make(chan struct{})
	cancelGrace := context.AfterFunc(ctx, func() {
		defer close(graceOver)
		_ = sleep.For(executors, grace)
		endExecutors(ErrShutdown)
	})
	hooks, endHooks := context.WithCancel(ctx)

	o.session = session{
		mode: mode, began: o.manager.now(), leases: services.leases, lease: held, hooks: hooks,
		watch: services.watcher.Subscribe(o.signal), policy: services.policy.Subscribe(o.signal),
		endContexts: func() {
			endHooks()
			endExecutors(ErrLeaseLost) // Calls are still running only if it was.
			if !cancelGrace() {
				<-graceOver
			}
		},
	}
	if mode == onePass {
		o.session.stage = catchingUp
		o.manager.ledger.CheckSoon() // A pass ends before the next poll.
	}
	o.session.watch.Watch(inboxTable.Key(o.id), o.rollout.committed.versions.inbox)
	o.locks.watchWith(o.session.watch)
	services.leases.Hold(executors, held, o.signal)
}

// endSession gives the lease up, given why the loop has ended. It reports whether
// it has removed the lease, as the orchestration needs no more driving.
func (o *owner) endSession(ctx context.Context, reason error) (removed bool, err error) {
	s := &o.session
	s.endContexts()
	s.watch.Close()
	s.policy.Close()
	o.manager.ledger.StopAwaiting(o.signal)
	o.calls.suspects.end()

	defer o.awaitSlot(ctx)()
	if errors.Is(reason, ErrUnreadable) {
		o.reportFault(ctx, reason)
	}
	if reason == nil {
		return s.leases.Remove(ctx, s.lease, inboxTable.Key(o.id), o.rollout.committed.versions.inbox)
	}
	var back time.Time
	if now := o.manager.now(); s.mode == onePass && errors.Is(reason, errUnfinished) {
		back = now.Add(o.untilNextPass(now))
	} else if s.mode == onePass && s.fault != nil && !permanent(s.fault) {
		back = now.Add(o.manager.config.PollInterval)
	}
	return false, s.leases.Release(ctx, s.lease, back)
}

// awaitSlot returns when the owner is one of the few that may use the store, until it calls done. The context must not end.
func (o *owner) awaitSlot(ctx context.Context) (done func()) {
	_ = o.manager.steps.Acquire(ctx, 1)
	return func() { o.manager.steps.Release(1) }
}

// reportFault tells readers why driving has stopped, as they may never read the
// record at fault. Should that fail, the next attempt to drive tells them.
func (o *owner) reportFault(ctx context.Context, fault error) {
	committed := o.rollout.committed
	b := newBatch(committed, o.manager.now())
	b.progress.Waiting = b.progress.Gate
	b.progress.Problems = []string{record.Clip(fault.Error())}
	if !o.commits.unsettled() && !b.progress.equal(committed.progress.outlook) {
		_, _ = o.commit(ctx, b)
	}
}

// loop steps until there is nothing more to do in the session's mode.
func (o *owner) loop(ctx context.Context) error {
	s := &o.session
	lasting := context.WithoutCancel(ctx) // The last answers are committed after ctx has ended.
	for {
		s.stopping = ctx.Err() != nil || s.fault != nil
		again, err := o.step(lasting)
		if errors.Is(err, errDeposed) || s.lease.Lost() {
			return errDeposed
		}
		s.fail(o.rollout.working.fault)
		var delay time.Duration
		if err != nil {
			if delay, err = o.afterFailure(err); err != nil {
				return err
			}
		} else {
			s.failures = 0
			if again || s.nextStage(o.idle()) {
				continue
			}
			if over, err := o.isOver(ctx); over {
				return err
			}
			delay = o.setAlarm()
		}
		if s.stopping {
			_ = o.signal.Wait(lasting, delay)
		} else {
			_ = o.signal.Wait(ctx, delay)
		}
	}
}

func (s *session) fail(err error) {
	if s.fault == nil {
		s.fault = err
	}
}

// afterFailure returns how long to wait after a step has failed, or the error that ends the session.
func (o *owner) afterFailure(err error) (time.Duration, error) {
	s, config := &o.session, &o.manager.config
	if permanent(err) || s.mode == onePass {
		s.fail(err)
	}
	if s.fault != nil {
		if o.allReturned() {
			return 0, s.fault
		}
		return config.PollInterval, nil
	}
	s.failures++
	if s.failures == 1 {
		o.log.Error(err, "The store failed; nothing starts until it is back, and answers are kept")
	}
	if s.stopping && o.allReturned() {
		if s.giveUp.IsZero() {
			s.giveUp = time.Now().Add(config.Lease)
		}
		if time.Now().After(s.giveUp) {
			return 0, fmt.Errorf("the last answers could not be committed, so their operations will run again: %w", err)
		}
	}
	return min(config.PollInterval, 10*time.Millisecond<<min(s.failures, 20)), nil
}

// nextStage moves a pass on after a step that found nothing to do, and reports whether it did.
func (s *session) nextStage(idle bool) bool {
	switch {
	case s.stage == catchingUp && idle:
		s.stage = starting
	case s.stage == starting && !s.awaitsPolicy:
		s.stage = collecting
	default:
		return false
	}
	return true
}

// isOver says, after a step that found nothing to do, whether the session ends and with what.
func (o *owner) isOver(ctx context.Context) (bool, error) {
	s, r := &o.session, o.rollout
	switch {
	case !o.idle():
		return false, nil
	case s.fault != nil:
		return true, s.fault
	case r.committed.finished() && r.working.unsaved.len() == 0:
		return true, nil
	case s.stopping:
		return true, ctx.Err()
	case s.mode == untilBlocked && r.committed.caughtUp() && o.targets.upToDate() && r.working.unsaved.len() == 0:
		return true, errCaughtUp
	case s.mode == untilBlocked && s.needsPerson:
		why := "nothing more can start"
		if waiting := r.committed.orchestration().Waiting; waiting != nil {
			why = waiting.Message
		}
		return true, errorf(ErrBlocked, "orchestration %q needs a person: %s", o.id, why)
	}
	return s.mode == onePass, errUnfinished
}

// finished reports whether the orchestration has ended and nothing of it is left to do.
func (s *summary) finished() bool {
	t := s.tally()
	return s.header.State.Ended() && t.Pending == 0 && t.Notices == 0
}

// caughtUp reports whether a standing orchestration has nothing left to do for now, as its owner last saw it.
func (s *summary) caughtUp() bool {
	t := s.tally()
	idle := s.header.State == InProgress && t.Pending+t.InProgress+t.Notices == 0
	return idle && s.header.Spec.stands() && s.progress.Waiting.Code == strategy.WaitStanding && s.unread().Controls == 0
}

// setAlarm returns how long the owner may sleep. The manager's poll wakes it
// sooner for a control, a new policy, a freed lock or a jump of the clock.
func (o *owner) setAlarm() time.Duration {
	s := &o.session
	now := o.manager.now()
	next := o.nextWake(now)
	s.watch.SetAlarm(now, next)
	delay := o.manager.config.PollInterval
	if o.rollout.committed.tally().InProgress == 0 && o.allReturned() {
		delay *= longestSleep
	}
	switch {
	case next.After(now):
		return min(delay, next.Sub(now))
	case !next.IsZero() && s.stage == continuous && !s.stopping:
		return min(delay, time.Millisecond)
	}
	return delay
}
