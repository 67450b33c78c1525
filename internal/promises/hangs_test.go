package promises

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// hangsAfter is how long a hook may take before people must be told of it.
const hangsAfter = 5 * time.Minute

// A hang is a call of a hook that does not answer until its context ends, or long after.
type hang struct {
	service service
	rollout *rollout
	process *process
	ctx     context.Context
	since   time.Time

	hiddenSince, orphanedSince time.Time
}

// hangHook makes the next call of some hook hang.
func (w *world) hangHook() {
	s := pick(w.dice, resolver, factory, verifier, verifier)
	w.hangsNext[s] = true
	w.tell("%s is going to hang", s)
}

// hang returns at once unless this call is to hang, and otherwise with its context's error.
func (p *process) hang(ctx context.Context, s service, r *rollout) error {
	var h *hang
	var lasts time.Duration
	p.locked(func() {
		if !p.hangsNext[s] || r == nil || p.dead || p.healed {
			return
		}
		p.hangsNext[s] = false
		h = &hang{service: s, rollout: r, process: p, ctx: ctx, since: time.Now()}
		lasts = pick(p.diceFor("a hang"), 2*time.Minute, hangsAfter+2*time.Minute)
		p.hangs = append(p.hangs, h)
		p.tell("%s: %s hangs for %s", p.name, s, r.name)
		if d := p.diceFor("an impatient operator"); d.chance(30) {
			p.after(d.upTo(30*time.Second), func() {
				if !r.replaced {
					p.ask(r, p.cancel(r))
				}
			})
		}
	})
	if h == nil {
		return nil
	}
	err := sleep(ctx, lasts)
	p.locked(func() {
		p.hangs = slices.DeleteFunc(p.hangs, func(other *hang) bool { return other == h })
		p.tell("%s: %s hangs no more: %v", p.name, s, cmp.Or(context.Cause(ctx), errors.New("it answers")))
		p.disturb(2 * resolveInterval)
		p.require(s == resolver || !errors.Is(err, context.DeadlineExceeded), "a hook has the time that it needs", "%s was given a deadline", s)
	})
	return err
}

// hangsAreSeen wants a problem shown for a hook that has hung for long, and none left hanging by Cancel.
func (w *world) hangsAreSeen() {
	for _, h := range w.hangs {
		r := h.rollout
		live := h.ctx.Err() == nil && !h.process.dead && !time.Now().Before(w.calmFrom)
		hidden := live && time.Since(h.since) > hangsAfter && len(r.Problems) == 0 && !r.State.Ended()
		w.require(!outlasts(&h.hiddenSince, hidden), "a hang is seen", "%s has hung for %s since %s, and it shows no problem", h.service, r.name, w.clock(h.since))
		w.require(!outlasts(&h.orphanedSince, live && r.canceled()), "stop means stop", "%s still runs for %s, which is canceled", h.service, r.name)
	}
}
