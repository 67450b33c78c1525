package orchestration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/strategy"
)

const verifierSubject = "the verifier cannot tell yet"

// verification is the owner's part that asks the verifier during a soak. It
// hands the verdicts to the strategy, and changes no operation.
type verification struct {
	verifier          Verifier
	interval, timeout time.Duration

	hook hook.Hook
	// last is the check that is running or was the last to, or nil.
	last *check
}

// A check is one call of the verifier.
type check struct {
	began time.Time
	// waves and checkpoint are the strategy that wanted it, and where that stood.
	waves      *strategy.Waves
	checkpoint strategy.Checkpoint
	// objection is the verifier's error, unless that was a temporary one.
	objection error
}

func newVerification(config *Config) verification {
	return verification{
		verifier: config.Verifier, interval: config.VerifyInterval, timeout: config.VerifierTimeout,
		hook: hook.Hook{Subject: verifierSubject},
	}
}

// collect hands a verdict to the strategy, unless that has moved on since it asked.
func (v *verification) collect(r *rollout, now time.Time) {
	if v.hook.Collect(now) != hook.Succeeded {
		return
	}
	if r.waves != v.last.waves || !r.waves.Checkpoint().Equal(v.last.checkpoint) {
		v.hook.Hurry()
		return
	}
	r.waves.Verified(v.last.began, v.last.objection)
}

// ask calls the verifier if the plan wants that, once the wave's passing is committed.
func (v *verification) ask(r *rollout, at moment, plan strategy.Plan) {
	if r.state().wasCanceled() {
		v.hook.Interrupt(ErrCanceled)
	}
	if !plan.Verify || v.verifier == nil || r.state().wasCanceled() || r.wavesAreAhead() {
		return
	}
	checkpoint := r.committed.header.Checkpoint
	// Another soak is checked at once. So is any under a rebuilt strategy, which
	// has lost a verdict that was not committed.
	if last := v.last; last != nil && !v.hook.Busy() &&
		(last.waves != r.waves || last.checkpoint.Wave != checkpoint.Wave || !last.checkpoint.Passed.Equal(checkpoint.Passed)) {
		v.hook.Hurry()
	}
	if !at.due(&v.hook) {
		return
	}
	soak := r.soak(at.now)
	next := at.now.Add(v.interval)
	if !soak.Final {
		next = soonest(next, soak.Orchestration.SoakUntil)
	}
	v.hook.Schedule(at.now, next)

	verifier := v.verifier
	current := &check{began: at.now, waves: r.waves, checkpoint: checkpoint}
	v.last = current
	v.hook.Start(at.host, hook.Work{Callee: "the verifier", Timeout: v.timeout, Do: func(ctx context.Context, _ func()) error {
		err := hook.Call(func() error { return verifier.Verify(ctx, soak) })
		switch {
		case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("its time ran out: %w", err)
		case err == nil || IsTemporary(err) || ctx.Err() != nil:
			return err
		}
		current.objection = errors.New(record.Clip(err.Error()))
		return nil
	}})
}

// soak is the current wave as the verifier gets it.
func (r *rollout) soak(now time.Time) Soak {
	o := r.committed.orchestration()
	soak := Soak{Orchestration: o, Wave: o.Wave, Final: !now.Before(o.SoakUntil)}
	for _, op := range r.operations {
		if op.Wave == r.committed.header.Checkpoint.Wave && op.State == Succeeded {
			soak.Runtimes = append(soak.Runtimes, cloneRuntime(op.Runtime))
		}
	}
	return soak
}

// problem says why there is no verdict, or is empty.
func (v *verification) problem(r *rollout, plan strategy.Plan) string {
	if plan.Verify && v.verifier == nil && !r.state().closed() {
		return verifierSubject + ": the orchestration was driven with a verifier and its present manager has none"
	}
	return v.hook.Problem()
}
