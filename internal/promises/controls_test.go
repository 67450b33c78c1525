package promises

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// A control is one request of the operator. It travels in the context, so that
// the test knows which commits are its, however late they land.
type control struct {
	verb, detail string
	send         func(context.Context, *orchestration.Manager) error
	// landed enters it in the test's account, after each of its commits.
	landed func()
	// shows is what readers must have seen by the time that it returns nil.
	shows func() bool

	subject          string // the orchestration's ID, or empty if it is about the whole store
	mayBeInvalid     bool   // what it names may be gone, or its time be past, or past a deadline
	changed, refused bool
	sent             time.Time
}

// refusalsChangeNothing follows each commit of a control, and its return.
func (w *world) refusalsChangeNothing(c *control, committed bool) {
	c.changed = c.changed || committed
	// Purge passes over what it must not delete, and deletes the rest.
	w.require(!c.changed || !c.refused || c.verb == "delete", "refusals change nothing", "%s %s was refused, and has made a commit", c.verb, c.detail)
}

type controlKey struct{}

// ask sends a control from some process, beside whatever else is going on.
func (w *world) ask(r *rollout, c *control) {
	c.subject = r.id
	c.mayBeInvalid = c.mayBeInvalid || c.verb == "submit" && (r.predecessor != nil || r.reverted != nil)
	w.send(c, r.watchers)
}

// askOfStore is ask for a control that names no orchestration.
func (w *world) askOfStore(c *control) { w.send(c, w.watchers) }

func (w *world) send(c *control, watchers map[*control]func()) {
	p := pick(w.dice, append(slices.Clone(w.processes), w.client)...)
	if w.healed {
		p = w.client
	}
	c.sent = time.Now()
	shown := c.shows == nil || c.shows()
	watchers[c] = func() { shown = shown || c.shows() }
	w.busy.Go(func() {
		err := c.send(context.WithValue(p.ctx, controlKey{}, c), p.manager)
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(watchers, c)
		refused := errors.Is(err, orchestration.ErrState) || errors.Is(err, orchestration.ErrNotFound) ||
			c.mayBeInvalid && errors.Is(err, orchestration.ErrInvalid)
		if err != nil && !refused {
			w.tell("%s: %s %s %s: %v", p.name, c.verb, c.subject, c.detail, err)
		}
		c.refused = errors.Is(err, orchestration.ErrState)
		w.refusalsChangeNothing(c, false)
		inDoubt := w.failingStore && errors.Is(err, record.ErrUnknown)
		w.require(refused || inDoubt || excusable(err), "a control fails only for a reason", "%s %s: %v", c.verb, c.subject, err)
		w.require(err != nil || shown, "written before done", "%s %s %s returned nil, and no reader saw it", c.verb, c.subject, c.detail)
	})
}

func (w *world) submit(spec orchestration.Spec) {
	r := newRollout(spec, w.nextName())
	if len(spec.Supersedes) > 0 {
		r.predecessor = w.rollout(spec.Supersedes[0])
	}
	if spec.Reverts != "" {
		r.reverted = w.rollout(spec.Reverts)
	}
	w.rollouts = append(w.rollouts, r)
	w.tell("somebody submits %s", describe(spec))
	w.ask(r, &control{
		verb: "submit", shows: r.exists,
		send: func(ctx context.Context, m *orchestration.Manager) error {
			_, err := m.Submit(ctx, spec)
			return err
		},
	})
}

func (w *world) steer() { w.steerOne(pick(w.dice, w.current()...)) }

// steerOne tries some control, whether or not the state allows it.
func (w *world) steerOne(r *rollout) {
	controls := []func(*rollout) *control{
		w.resume, w.resume, w.accept, w.accept, w.approve, w.approve, w.retry, w.retry, w.retry,
		w.pause, w.update, w.update, w.insert, w.insert, w.reschedule, w.reschedule, w.skip, w.abandon,
	}
	if w.dice.chance(20) {
		controls = append(controls, w.cancel)
	}
	if w.dice.chance(20) && w.mayDelete() {
		controls = append(controls, w.remove)
	}
	if r.State == orchestration.Paused && w.dice.chance(50) {
		controls = append(controls[:0], w.accept, w.accept, w.accept, w.pause)
	}
	w.ask(r, pick(w.dice, controls...)(r))
}

// mayDelete reports whether nobody would submit a deleted orchestration again.
// Run would, and so would a Submit that has yet to learn that it landed.
func (w *world) mayDelete() bool {
	for _, r := range w.rollouts {
		for c := range r.watchers {
			if c.verb == "submit" {
				return false
			}
		}
	}
	return !w.scripted
}

func (w *world) pause(r *rollout) *control {
	return &control{
		verb: "pause", shows: func() bool { return r.pausedByPerson },
		landed: func() { r.pausedByPerson = true },
		send:   func(ctx context.Context, m *orchestration.Manager) error { return m.Pause(ctx, r.id) },
	}
}

func (w *world) resume(r *rollout) *control {
	return &control{
		verb: "resume", shows: func() bool { return r.State != orchestration.Paused },
		landed: func() { r.pausedByPerson = false },
		send:   func(ctx context.Context, m *orchestration.Manager) error { return m.Resume(ctx, r.id) },
	}
}

func (w *world) accept(r *rollout) *control {
	cause := pick(w.dice, strategy.CauseBudget, strategy.CauseUnproven, strategy.CauseVerifier, strategy.CauseVanished)
	if r.Pause != nil && (w.healed || w.dice.chance(85)) {
		cause = r.Pause.Cause
	}
	return &control{
		verb: "accept", detail: string(cause),
		send: func(ctx context.Context, m *orchestration.Manager) error { return m.Accept(ctx, r.id, cause) },
		landed: func() {
			for _, op := range r.latest {
				op.forgiven = op.forgiven || cause == strategy.CauseBudget && op.State == orchestration.Failed
			}
			r.pausedByPerson = r.pausedByPerson && cause != strategy.CauseUser
			r.lossAccepted = r.lossAccepted || cause == strategy.CauseVanished
			if cause == strategy.CauseVerifier {
				r.health.accept()
			}
			r.verified[r.Wave] = r.verified[r.Wave] || cause == strategy.CauseVerifier
			r.excused[r.Wave] = r.excused[r.Wave] || cause == strategy.CauseUnproven
		},
	}
}

func (w *world) cancel(r *rollout) *control {
	return &control{
		verb: "cancel", shows: r.canceled,
		send: func(ctx context.Context, m *orchestration.Manager) error { return m.Cancel(ctx, r.id) },
	}
}

func (w *world) remove(r *rollout) *control {
	purge, now := w.dice.chance(30), time.Now()
	return &control{verb: "delete", send: func(ctx context.Context, m *orchestration.Manager) error {
		if purge {
			_, err := m.Purge(ctx, now)
			return err
		}
		return m.Delete(ctx, r.id)
	}}
}

func (w *world) approve(r *rollout) *control {
	wave := fmt.Sprint("wave-", w.dice.IntN(3))
	if r.Approval != "" {
		wave = r.Approval
	}
	return &control{
		verb: "approve", detail: wave,
		send:   func(ctx context.Context, m *orchestration.Manager) error { return m.Approve(ctx, r.id, wave) },
		landed: func() { r.approved[wave] = true },
		shows:  func() bool { return r.approved[wave] },
	}
}

func (w *world) update(r *rollout) *control {
	spec := w.inventPace(r.submitted)
	switch throw := w.dice.IntN(8); {
	case throw < 3:
		spec.Deadline, spec.Standing = w.inventDeadline(w.dice), false
	case throw == 3:
		spec.Deadline, spec.Standing = orchestration.Deadline{}, spec.Reverts == "" && w.dice.chance(50)
	}
	return w.updateTo(r, spec)
}

func (w *world) updateTo(r *rollout, spec orchestration.Spec) *control {
	return &control{
		verb: "update", detail: describe(spec),
		send:  func(ctx context.Context, m *orchestration.Manager) error { return m.Update(ctx, spec) },
		shows: func() bool { return r.exists() && describe(r.Spec) == describe(spec) },
	}
}

func (w *world) insert(r *rollout) *control {
	if w.dice.chance(25) {
		return w.insertAll(r)
	}
	id := w.someRuntime()
	return &control{
		verb: "insert", detail: id,
		send: func(ctx context.Context, m *orchestration.Manager) error {
			return m.Insert(ctx, r.id, orchestration.IDs(id))
		},
		landed: func() {
			r.named[id] = true
			r.expectInserted(id)
		},
		shows: func() bool { return r.named[id] },
	}
}

func (w *world) insertAll(r *rollout) *control {
	// The second selector matches nothing. It keeps the resolver from taking this for the guards' question.
	everything := orchestration.All()
	everything.Include = append(everything.Include, orchestration.Selector{Labels: labels{"plan": "none"}})
	return &control{
		verb: "insert", detail: "all",
		send: func(ctx context.Context, m *orchestration.Manager) error {
			return m.Insert(ctx, r.id, everything)
		},
		landed: func() {
			r.insertedAll = true
			for _, runtime := range w.fleet {
				if !r.excludes(runtime) {
					r.expectInserted(runtime.ID)
				}
			}
		},
		shows: func() bool { return r.insertedAll },
	}
}

func (r *rollout) expectInserted(id string) {
	r.inserted[id] = max(1, r.inserted[id])
	if r.has(id, orchestration.Skipped)() {
		r.inserted[id] = r.latest[id].Attempt + 1
	}
}

// aim prefers a runtime whose operation is in a state.
func (w *world) aim(r *rollout, state orchestration.State) string {
	if ops := r.in(state); len(ops) > 0 && w.dice.chance(85) {
		return pick(w.dice, ops...).Runtime.ID
	}
	return w.someRuntime()
}

func (w *world) reschedule(r *rollout) *control {
	soon := time.Now().Add(w.dice.upTo(time.Minute))
	return w.rescheduleTo(r, pick(w.dice, orchestration.When{Immediate: true}, orchestration.When{Immediate: true, Until: soon}, orchestration.When{NotBefore: soon}))
}

func (w *world) rescheduleTo(r *rollout, when orchestration.When) *control {
	return w.rescheduleOne(r, w.aim(r, orchestration.Pending), when)
}

func (w *world) rescheduleOne(r *rollout, id string, when orchestration.When) *control {
	return &control{
		mayBeInvalid: !when.Immediate || !when.Until.IsZero(),
		verb:         "reschedule", detail: fmt.Sprintf("%s: not before %s, immediate %t until %s", id, w.clock(when.NotBefore), when.Immediate, w.clock(when.Until)),
		send: func(ctx context.Context, m *orchestration.Manager) error {
			return m.Reschedule(ctx, r.id, []string{id}, when)
		},
		landed: func() {
			op := r.latest[id]
			w.require(when.NotBefore.Equal(capped(when.NotBefore, r.forcing.latest)), "a deadline holds", "%s was put off until after the deadline", op.name)
			r.postpone(op, when.NotBefore)
			op.immediate, op.until = when.Immediate, when.Until
			op.rescheduled = true
			if when.Immediate {
				op.deferredUntil = time.Time{}
			}
		},
	}
}

func (w *world) skip(r *rollout) *control {
	ids := []string{w.aim(r, orchestration.Pending)}
	if w.dice.chance(30) {
		ids = append(ids, w.aim(r, orchestration.Pending), w.someRuntime())
	}
	return &control{
		verb: "skip", detail: fmt.Sprint(ids),
		send: func(ctx context.Context, m *orchestration.Manager) error { return m.Skip(ctx, r.id, ids) },
		shows: func() bool {
			return !slices.ContainsFunc(ids, func(id string) bool { return !r.has(id, orchestration.Skipped)() })
		},
	}
}

func (w *world) abandon(r *rollout) *control {
	id := w.aim(r, orchestration.InProgress)
	return &control{
		verb: "abandon", detail: id, shows: r.has(id, orchestration.Failed),
		send:   func(ctx context.Context, m *orchestration.Manager) error { return m.Abandon(ctx, r.id, []string{id}) },
		landed: func() { r.latest[id].abandoned = true },
	}
}

func (w *world) retry(r *rollout) *control {
	request := orchestration.RetryRequest{Immediate: w.dice.chance(30)}
	if id := w.aim(r, orchestration.Failed); w.dice.chance(30) {
		request.Runtimes = []string{id}
	} else if op := r.latest[id]; op != nil && w.dice.chance(30) {
		request.Operations = []string{op.ID}
	}
	return &control{
		verb: "retry", detail: fmt.Sprint("immediate ", request.Immediate),
		send: func(ctx context.Context, m *orchestration.Manager) error {
			var began int
			w.locked(func() { began = w.commits })
			result, err := m.Retry(ctx, r.id, request)
			w.locked(func() {
				for _, op := range result.Refused {
					w.require(w.overtaken(r, r.byID[op.ID]) || w.putBackAt[op.Runtime.ID] > began, "nothing is dropped without cause",
						"the retry of %s was refused, and no later orchestration has worked there", r.byID[op.ID].name)
				}
				for _, op := range result.Retried {
					w.require(r.byID[op.ID] != nil, "written before done", "the retry %s is not in the store", op.ID)
				}
			})
			return err
		},
		landed: func() {
			for _, op := range r.latest {
				if op.createdBy == w.commits {
					op.retry, op.immediate = true, request.Immediate
				}
			}
		},
	}
}
