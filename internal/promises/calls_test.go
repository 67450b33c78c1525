package promises

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// A call is one run of the executor.
type call struct {
	op      *operation
	process *process
	fence   int64
	ctx     context.Context
	began   time.Time

	answer      answer // empty while it runs
	cause       error  // why its context had ended by then
	again       time.Time
	saved       string
	outputs     labels
	diedInCrash bool
}

// live reports whether the call still runs, and has not been told to stop.
func (c *call) live() bool { return c.answer == "" && c.ctx.Err() == nil && !c.process.dead }

func (p *process) called(ctx context.Context, given orchestration.Operation) *call {
	r, op := p.operation(given.ID)
	if p.writtenBeforeDone(op, given); p.broken != "" {
		return nil
	}
	p.tell("%s: calls the executor for %s with fence %d", p.name, op.name, given.Fence)
	c := &call{op: op, process: p, fence: given.Fence, ctx: ctx, began: time.Now(), saved: fmt.Sprint(len(p.story))}
	if len(op.calls) == 0 && !given.Interrupted {
		// A commit since its start may have brought other labels.
		asStarted := *op
		asStarted.Runtime = given.Runtime
		if !op.until.IsZero() {
			asStarted.until = time.Time{} // It bounds the start, and the call comes a moment later.
			asStarted.immediate = op.immediateAt(op.StartedAt)
		}
		p.neverOutsideTheWindow(r, &asStarted, p, p.Now())
	}
	p.neverPastTheOverrun(r, op)
	p.noMoreThanNeeded(c, given)
	p.revertsKnowWhatToUndo(r, given)
	p.require(holdsAll(given.Outputs, op.Outputs) || ctx.Err() != nil, "no output is lost", "%s was given %v, and has %v", op.name, given.Outputs, op.Outputs)
	p.oneOwner(r, c)
	op.calls, op.forgottenSince = append(op.calls, c), time.Time{}
	return c
}

func (p *process) answered(c *call, says answer, after time.Duration) {
	c.answer, c.cause, c.again = says, context.Cause(c.ctx), time.Now().Add(after)
	c.diedInCrash = p.dead
	if !p.dead {
		p.tell("%s: the executor answers %s with %s", p.name, c.op.name, says)
	}
}

// writtenBeforeDone is promise 3. That a control is durable is checked where it is sent.
func (w *world) writtenBeforeDone(op *operation, given orchestration.Operation) {
	// Abandon may come between a call's commit and the call.
	w.require(op != nil && (op.State == orchestration.InProgress || op.abandoned), "written before done",
		"the executor was called for %s/%s, which is not in progress in the store", given.Orchestration, given.Runtime.ID)
}

// neverPastTheOverrun is the part of promise 1 that bounds how late an operation is taken up again.
func (w *world) neverPastTheOverrun(r *rollout, op *operation) {
	underWay := slices.ContainsFunc(op.calls, func(c *call) bool { return c.answer == polls })
	if !underWay && !op.Window.End.IsZero() {
		w.require(w.Now().Sub(op.Window.End) <= r.overrun(), "never outside the window",
			"%s was called again, and its window ended at %s", op.name, w.clock(op.Window.End))
	}
}

func (r *rollout) overrun() time.Duration {
	if r.Spec.Overrun == nil {
		return time.Hour
	}
	return *r.Spec.Overrun
}

// noMoreThanNeeded is promise 4.
func (w *world) noMoreThanNeeded(c *call, given orchestration.Operation) {
	const promise = "no more than needed"
	op := c.op
	if len(op.calls) == 0 {
		return
	}
	last := op.calls[len(op.calls)-1]
	settled := last.answer.final() && (last.cause == nil || last.answer == done && !errors.Is(last.cause, orchestration.ErrTimeout))
	if last.fence == c.fence {
		w.require(last.answer != "", promise, "%s has two calls at once", op.name)
		w.require(last.answer == panics || string(given.Saved) == last.saved, "written before done", "%s lost its saved state", op.name)
		w.answerIsKept(last, given.Outputs)
		w.require(!settled, promise, "%s was called again after %s", op.name, last.answer)
		w.require(last.answer != polls || last.cause != nil || given.TimedOut || w.jumpedSince(last.began) || !time.Now().Before(last.again), promise,
			"%s was polled before %s", op.name, w.clock(last.again))
	} else if settled || last.answer == "" {
		w.require(given.Interrupted, promise, "%s was called again, and not told of the earlier call", op.name)
		w.require(last.process.dead || w.failingStore, promise, "%s lost an answer for %s, with no crash", last.process.name, op.name)
	}
}

// oneOwner is promise 5, as executors see it.
func (w *world) oneOwner(r *rollout, c *call) {
	const promise = "one owner"
	if c.ctx.Err() != nil {
		return
	}
	owner, known := r.owners[c.fence]
	w.require(!known || owner == c.process, promise, "two processes have fence %d of %s", c.fence, r.id)
	w.require(c.fence >= r.fence, promise, "%s was called with fence %d, after fence %d", c.op.name, c.fence, r.fence)
	if !known {
		r.fenceSince = time.Now()
	}
	r.owners[c.fence], r.fence = c.process, c.fence
	for _, op := range r.all {
		for _, other := range op.calls {
			w.require(other.fence == c.fence || !other.live(), promise,
				"%s drives %s, and the call of %s for %s was not canceled", c.process.name, r.id, other.process.name, op.name)
		}
	}
}

// outcomesAreTheOwners is promise 5 as the store sees it, and the rest of
// promise 4: an operation ends as its present owner's executor said.
func (w *world) outcomesAreTheOwners(r *rollout, op *operation, p *process) {
	const promise = "outcomes are the owner's"
	var last call
	if n := len(op.calls); n > 0 {
		last = *op.calls[n-1]
	}
	w.require(last.process == nil || !last.live(), promise, "%s became %s while its call runs", op.name, op.State)
	heard := last.process == p && last.fence >= r.fence
	if heard && last.cause == nil && op.State != orchestration.Failed || heard && last.answer == fails && op.Message == "the upgrade broke" {
		w.answerIsKept(&last, op.Outputs)
	}
	switch op.State {
	case orchestration.Succeeded:
		w.require(heard && last.answer == done, promise, "%s recorded the success of %s, whose last answer is %q", p.name, op.name, last.answer)
	case orchestration.Failed:
		blamed := heard && (last.cause == nil || errors.Is(last.cause, orchestration.ErrTimeout)) &&
			(last.answer == fails || last.answer == panics || last.answer == stumbles && op.count(stumbles) > r.leastRetries)
		now := time.Now()
		if w.jumpedSince(op.StartedAt) {
			now = now.Add(jump)
		}
		timedOut := r.leastTimeout > 0 && now.Sub(op.StartedAt) >= r.leastTimeout && !w.waitedBehindOthers(r, op, p)
		overran := !op.Window.End.IsZero() && now.Sub(op.Window.End) > r.overrun()
		poisonous := op.Interrupted && (w.failingStore || w.born > 5)
		w.require(blamed || timedOut || overran || poisonous, promise, "%s failed, and its last answer is %q", op.name, last.answer)
	default:
		// A start that was committed too late is put back with no call.
		w.require(last.process == nil || heard && (last.answer == defers || last.answer == skips && op.State == orchestration.Skipped),
			promise, "%s became %s, and its last answer is %q", op.name, op.State, last.answer)
		if last.answer == defers {
			op.deferredUntil = last.again
			op.immediate = op.immediate && !op.until.IsZero()
			op.deferrals++
		}
	}
}

// waitedBehindOthers reports whether the present owner called other operations while op
// still had time, and never op itself, whose call had died. That wait must not time it out.
func (w *world) waitedBehindOthers(r *rollout, op *operation, p *process) bool {
	if len(op.calls) == 0 || r.owners[r.fence] != p || w.jumpedSince(op.StartedAt) {
		return false
	}
	last := op.calls[len(op.calls)-1]
	return last.fence < r.fence && last.diedInCrash && r.fenceSince.Before(op.StartedAt.Add(r.leastTimeout))
}

func (op *operation) count(a answer) (n int) {
	for _, c := range op.calls {
		if c.answer == a {
			n++
		}
	}
	return n
}
