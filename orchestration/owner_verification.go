package orchestration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/strategy"
)

const (
	verifierSubject = "the verifier cannot tell yet"
	// trustedIntervals is for how many intervals starts go on without an answer, if the spec is verified always.
	trustedIntervals = 2
)

// verification is the owner's part that asks the verifier. It hands the verdicts
// on a soak to the strategy, keeps the rollout's health, and changes no operation.
type verification struct {
	verifier          Verifier
	interval, timeout time.Duration
	now               func() time.Time

	hook hook.Hook
	// last is the check that is running or was the last to, or nil.
	last *check
}

// A check is one call of the verifier.
type check struct {
	began time.Time
	// waves and checkpoint are the strategy that awaited its verdict on a soak, and
	// where that stood. The strategy is nil if none did.
	waves      *strategy.Waves
	checkpoint strategy.Checkpoint
	// closing says that no operation has been unfinished since it began.
	closing bool
	// answered is when the verifier returned. objection is its error, unless that was a temporary one.
	answered  time.Time
	objection error
	// passed is set once it has given a good answer, or an error that counts as one.
	passed bool
}

func newVerification(config *Config, now func() time.Time) verification {
	return verification{
		verifier: config.Verifier, interval: config.VerifyInterval, timeout: config.VerifierTimeout, now: now,
		hook: hook.Hook{Subject: verifierSubject},
	}
}

// track notices the first success, and any work that the last check has not seen the end of.
func (v *verification) track(r *rollout, op *operation) {
	if r.spec().Verify != VerifyAlways {
		return
	}
	if op.State == Succeeded && r.working.health.Answered.IsZero() {
		r.working.health.Answered = op.EndedAt
	}
	if !op.State.Ended() && v.last != nil {
		v.last.closing = false
	}
}

// collect takes the verifier's answer in.
func (v *verification) collect(r *rollout, now time.Time) {
	health := &r.working.health
	if health.Answered.After(now) {
		health.Answered = now // The clock has gone back.
	}
	outcome := v.hook.Collect(now)
	if outcome == hook.Failed && r.watched() {
		v.hook.Advance(now, now.Add(v.interval))
	}
	if outcome != hook.Succeeded {
		return
	}
	objection := v.last.objection
	if r.watched() {
		health.hear(objection, soonest(v.last.answered, now))
		if r.unhealthy() {
			return
		}
		objection = nil
		v.last.passed = true
	}
	switch {
	case v.last.waves == nil:
	case r.waves != v.last.waves || !r.waves.Checkpoint().Equal(v.last.checkpoint):
		v.hook.Hurry() // The strategy has moved on since it asked.
	default:
		r.waves.Verified(v.last.began, objection)
	}
}

// ask calls the verifier if that is due. For a soak, the wave's passing has to be committed first.
func (v *verification) ask(r *rollout, at moment, plan strategy.Plan) {
	if r.state().wasCanceled() {
		v.hook.Interrupt(ErrCanceled)
	}
	if !plan.Verify && !r.watched() || v.verifier == nil || r.state().wasCanceled() || r.wavesAreAhead() {
		return
	}
	if !v.hook.Busy() && v.hasNewQuestion(r, plan) {
		v.hook.Hurry()
	}
	if !at.due(&v.hook) {
		return
	}
	current := &check{began: at.now, checkpoint: r.committed.header.Checkpoint}
	soak := r.soak()
	next := at.now.Add(v.interval)
	if plan.Verify {
		current.waves = r.waves
		soak.Final = !at.now.Before(soak.Orchestration.SoakUntil)
		if !soak.Final {
			next = soonest(next, soak.Orchestration.SoakUntil)
		}
	}
	if r.watched() && r.allEnded() {
		current.closing = true
		soak.Final = soak.Final || !plan.Verify
	}
	v.hook.Schedule(at.now, next)
	v.last = current
	v.start(at.host, current, soak)
}

// hasNewQuestion reports whether an answer is awaited that the last check could not give.
func (v *verification) hasNewQuestion(r *rollout, plan strategy.Plan) bool {
	last, checkpoint := v.last, r.committed.header.Checkpoint
	if last == nil {
		return false
	}
	// A rebuilt strategy has lost any verdict that was not committed.
	sameSoak := last.waves == r.waves && last.checkpoint.Wave == checkpoint.Wave && last.checkpoint.Passed.Equal(checkpoint.Passed)
	if plan.Verify && !sameSoak {
		return true
	}
	tally := r.committed.tally()
	return r.watched() && !last.closing && tally.Pending+tally.InProgress == 0 && r.allEnded()
}

func (v *verification) start(host hook.Host, current *check, soak Soak) {
	verifier, now := v.verifier, v.now
	v.hook.Start(host, hook.Work{Callee: "the verifier", Timeout: v.timeout, Do: func(ctx context.Context, _ func()) error {
		err := hook.Call(func() error { return verifier.Verify(ctx, soak) })
		current.answered = now()
		switch {
		case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("its time ran out: %w", err)
		case err == nil || IsTemporary(err) || ctx.Err() != nil:
			return err
		}
		current.objection = errors.New(cmp.Or(record.Clip(err.Error()), "it gave no reason"))
		return nil
	}})
}

// soak is what the verifier is asked about.
func (r *rollout) soak() Soak {
	o := r.committed.orchestration()
	soak := Soak{Orchestration: o, Wave: o.Wave}
	for _, op := range r.operations {
		if op.State == Succeeded && (r.watched() || op.Wave == r.committed.header.Checkpoint.Wave) {
			soak.Runtimes = append(soak.Runtimes, cloneRuntime(op.Runtime))
		}
	}
	return soak
}

func (r *rollout) allEnded() bool {
	for _, op := range r.operations {
		if !op.State.Ended() {
			return false
		}
	}
	return true
}

// awaitsLastAnswer reports whether the orchestration must not end yet, as no good answer follows its last operation.
func (v *verification) awaitsLastAnswer(r *rollout) bool {
	return r.watched() && (v.last == nil || !v.last.closing || !v.last.passed)
}

// awaited reports whether a soak or the whole orchestration needs an answer to end.
func (v *verification) awaited(r *rollout, plan strategy.Plan) bool {
	return plan.Verify || plan.Done && v.awaitsLastAnswer(r)
}

// trustEnds is when starts stop for want of an answer, or zero if they do not.
func (v *verification) trustEnds(r *rollout) time.Time {
	if !r.watched() {
		return time.Time{}
	}
	return r.working.health.Answered.Add(trustedIntervals * v.interval)
}

// gate keeps an orchestration that is verified always from starting anything unwatched.
func (v *verification) gate(r *rollout, now time.Time) gate {
	switch {
	case r.spec().Verify != VerifyAlways || r.spec().DryRun:
	case v.verifier == nil:
		return gate{code: strategy.WaitVerifier, why: "the spec is verified always and its present manager has no verifier", needsPerson: true}
	case r.watched() && !now.Before(v.trustEnds(r)):
		why := "the verifier has not answered since " + formatTime(r.working.health.Answered)
		return gate{code: strategy.WaitVerifier, why: why + inBrackets(v.hook.Problem())}
	}
	return gate{}
}

// problem says why there is no verdict, or is empty.
func (v *verification) problem(r *rollout, plan strategy.Plan) string {
	if v.awaited(r, plan) && v.verifier == nil && !r.state().closed() {
		return verifierSubject + ": the orchestration was driven with a verifier and its present manager has none"
	}
	return v.hook.Problem()
}
