package promises

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// This file has the verifier, and what must follow from its answers when a spec is verified always.

// health is the test's account of what the verifier has said of one orchestration.
type health struct {
	asked time.Time // last
	// answered is when it last gave anything but a temporary error.
	answered time.Time
	// question is when it was asked for that answer.
	question time.Time
	// passed is when the latest question was asked whose answer may count as good.
	passed time.Time
	// unheeded is the latest answer, until the process that got it has made another commit.
	unheeded *verdict
	// objects says that the store must know of an error that nobody has accepted.
	objects bool
	// accepted is set from a person's acceptance until the store must know of a good answer.
	accepted, everAccepted bool

	neglectedSince time.Time
}

type verdict struct {
	process *process
	at      time.Time
	good    bool
}

func (r *rollout) verifiedAlways() bool { return r.Spec.Verify == orchestration.VerifyAlways }

// firstSuccess is zero if there has been none.
func (r *rollout) firstSuccess() (first time.Time) {
	for _, op := range r.in(orchestration.Succeeded) {
		first = capped(op.EndedAt, first)
	}
	return first
}

// watched reports whether the verifier is due a question at every interval.
func (r *rollout) watched() bool {
	return r.verifiedAlways() && r.exists() && r.Counts[orchestration.Succeeded] > 0 && !r.canceled() && !r.State.Ended()
}

func (p *process) Verify(ctx context.Context, soak orchestration.Soak) (err error) {
	var r *rollout
	asked := time.Now()
	p.locked(func() {
		r = cmp.Or(p.asker(soak.Orchestration.Spec.Targets), p.rollout(soak.Orchestration.ID))
		r.health.asked = asked
		p.everySuccessIsChecked(r, soak)
	})
	if err := p.hang(ctx, verifier, r); err != nil {
		return err
	}
	p.dawdle(ctx, verifier)
	p.mu.Lock()
	defer p.mu.Unlock()
	good := false
	defer func() { // It may be panicking.
		if !p.dead && !orchestration.IsTemporary(err) {
			p.hear(r, soak, asked, good)
		}
	}()
	if err := p.misbehave(verifier); err != nil {
		return err
	}
	if r.verifiedAlways() && p.failing(monitoring) {
		return orchestration.Temporary(errors.New("there is no data"))
	}
	good = !r.verifiedAlways() || !p.failing(newVersion)
	if r.verifiedAlways() && ctx.Err() == nil && !p.dead {
		p.tell("%s: the verifier finds %s healthy: %t", p.name, r.id, good)
		r.health.unheeded = &verdict{process: p, at: time.Now(), good: good}
	}
	if !good {
		return errors.New("the error rate is up")
	}
	return nil
}

// hear follows any answer that is not a temporary error.
func (p *process) hear(r *rollout, soak orchestration.Soak, asked time.Time, good bool) {
	h := &r.health
	h.answered, h.question = time.Now(), asked
	h.objects = h.objects && !good
	if good || h.everAccepted && r.verifiedAlways() {
		h.passed = later(h.passed, asked)
		r.verified[soak.Wave] = r.verified[soak.Wave] || soak.Final
	}
}

// followHealth follows a commit, before its starts are judged.
func (w *world) followHealth(r *rollout, by author) {
	h := &r.health
	v := h.unheeded
	if v == nil || by.control != nil || !time.Now().After(v.at) {
		return
	}
	h.unheeded = nil
	// In troubled times the answer may have been lost with its owner's lease.
	if v.process == by.process && w.calm() && r.Counts[orchestration.Succeeded] > 0 {
		h.accepted = h.accepted && !v.good
		h.objects = !v.good && !h.accepted
	}
}

func (h *health) accept() {
	h.accepted, h.everAccepted = true, true
	h.passed = later(h.passed, h.question) // The owner may take that answer in only now.
	h.objects = false
	h.unheeded = nil
}

// everySuccessIsChecked wants the verifier asked about all that have succeeded, in whichever wave.
func (w *world) everySuccessIsChecked(r *rollout, soak orchestration.Soak) {
	if !r.watched() || !w.calm() {
		return
	}
	for _, op := range r.in(orchestration.Succeeded) {
		named := slices.ContainsFunc(soak.Runtimes, func(runtime orchestration.Runtime) bool { return runtime.ID == op.Runtime.ID })
		w.require(named || time.Since(op.EndedAt) < pollInterval, "every success is checked", "the verifier was not asked about %s", op.name)
	}
}

// trustEnds is when starts must stop for want of an answer.
func (w *world) trustEnds(r *rollout) time.Time {
	return later(r.health.answered, w.truly(r.firstSuccess())).Add(2 * verifyInterval)
}

func (w *world) nothingStartsUnwatched(r *rollout, op *operation) {
	const promise = "nothing starts unwatched"
	if !r.watched() {
		return
	}
	w.require(!r.health.objects, promise, "%s started, and the verifier objects", op.name)
	trusted := w.truly(op.StartedAt).Before(w.trustEnds(r))
	w.require(trusted || w.jumpedSince(r.firstSuccess()), promise, "%s started, and the verifier last answered at %s", op.name, w.clock(r.health.answered))
}

// theLastWordIsGood lets an orchestration end only after a good answer that follows its last operation.
func (w *world) theLastWordIsGood(r *rollout, before orchestration.Orchestration) {
	if !r.verifiedAlways() || before.State.Ended() || !r.State.Ended() || r.canceled() || r.Counts[orchestration.Succeeded] == 0 {
		return
	}
	for _, op := range r.where(func(op *operation) bool { return op.begun }) {
		w.require(!r.health.passed.Before(w.truly(op.EndedAt)), "the last word is good",
			"%s has ended, and its last good check began at %s, before %s ended", r.id, w.clock(r.health.passed), op.name)
	}
}

// theVerifierIsKeptBusy wants a question at every interval, during pauses too.
func (w *world) theVerifierIsKeptBusy(r *rollout) {
	neglected := r.watched() && time.Since(r.health.asked) > verifyInterval
	w.require(!w.lasts(&r.health.neglectedSince, neglected), "health throughout", "%s was last checked at %s", r.id, w.clock(r.health.asked))
}

// sicken has the verifier object, or fall silent. Unlike its other failures, that excuses no delay.
func (w *world) sicken() {
	s, d := pick(w.dice, newVersion, monitoring), w.dice.seconds(10, 90)
	w.spells[s] = time.Now().Add(d)
	w.tell("%s fails for %v", s, d)
}
