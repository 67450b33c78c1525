package promises

import (
	"context"
	"slices"
	"testing/synctest"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// everyOrchestrationEnds mends all that is broken, and has an operator do what
// each orchestration says that it waits for, or cancel it.
func (w *world) everyOrchestrationEnds() {
	w.locked(func() {
		w.healed = true
		w.tell("nothing fails from now on")
	})
	w.await("every orchestration ends", func(r *rollout) {
		switch {
		case r.State == orchestration.Paused && w.dice.chance(10):
			w.ask(r, w.cancel(r))
		case r.State == orchestration.Paused:
			w.ask(r, w.accept(r))
		case waitsForRepairs(r):
			w.repairAll()
		case r.Approval != "":
			w.ask(r, w.approve(r))
		case r.stands():
			w.ask(r, w.letEnd(r))
		case r.Waiting != nil && r.Waiting.Code == strategy.WaitOrder && r.Waiting.NeedsPerson:
			w.ask(r, pick(w.dice, w.retry, w.skip)(r))
		}
	})
	w.locked(func() {
		for _, r := range w.rollouts {
			if r.exists() {
				w.eventsNeverChange(r)
				w.progressIsTold(r)
			}
		}
	})
}

// noLockOutlivesItsOperation rolls out over the whole fleet once more, which a
// forgotten lock would hold up for ever. Under the strictest of guards, so would a place that has leaked.
func (w *world) noLockOutlivesItsOperation() {
	if w.guarded {
		w.locked(func() {
			w.repairAll()
			e := w.calendar.current()
			e.guards = []window.GuardSpec{{MaxDown: "1"}}
			w.publish(e)
		})
	}
	w.locked(func() {
		if w.guarded && w.fleetChanged {
			w.disturb(2 * resolveInterval) // The guards' listing is as it was.
		}
		clear(w.unlisted)
		w.submit(orchestration.Spec{ID: "probe", Targets: signed(orchestration.All(), w.nextName()), Parallel: strategy.Percent(100), IgnoreWindows: true})
	})
	w.await("no lock outlives its operation", func(*rollout) {})
	w.locked(func() {
		probe := w.rollout("probe")
		w.require(probe.deleted || probe.Counts[orchestration.Succeeded] == len(w.fleet), "no lock outlives its operation", "the probe has %v", probe.Counts)
	})
}

// readWaitAgain is needed as resuming everything changes what a rollout waits for, with no commit of its own.
func (w *world) readWaitAgain(r *rollout) {
	if r.Waiting == nil || r.Waiting.Code != strategy.WaitPaused {
		return
	}
	if o, err := w.reader.Get(context.Background(), r.id); err == nil {
		r.Waiting = o.Waiting
	}
}

func (w *world) await(promise string, help func(*rollout)) {
	deadline := time.Now().Add(30 * time.Minute)
	for waiting := true; waiting && w.intact(); {
		w.pass(2*pollInterval + time.Millisecond)
		synctest.Wait()
		w.locked(func() {
			unfinished := slices.DeleteFunc(slices.Clone(w.rollouts), func(r *rollout) bool {
				return len(r.watchers) == 0 && (!r.exists() || r.State.Ended() && r.UndeliveredNotices == 0 && !r.owesNotices())
			})
			for _, r := range unfinished {
				w.readWaitAgain(r)
				w.require(time.Now().Before(deadline), promise, "%s is still %s with %v and %d notices, waiting for %+v %v",
					r.id, r.State, r.Counts, r.UndeliveredNotices, r.Waiting, r.Problems)
				help(r)
			}
			if w.pauseOfAll != nil {
				w.resumeAll()
			}
			waiting = len(unfinished) > 0 || len(w.watchers) > 0
		})
	}
}

// owesNotices reports whether some runtime's owner still expects an operation that never began.
func (r *rollout) owesNotices() bool {
	return slices.ContainsFunc(r.all, func(op *operation) bool {
		return !op.begun && !op.unreachable && len(op.notices) > 0 && op.lastNotice().Type != orchestration.NoticeCanceled
	})
}
