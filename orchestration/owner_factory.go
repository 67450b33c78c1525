package orchestration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/hook"
)

// This file is the share of the part targets that decides the work for the
// runtimes that join, and creates their operations.

// newcomer is a runtime whose work has to be decided.
type newcomer struct {
	listed
	// decision is nil until it is made, and stays so if there is nobody to ask.
	decision *decision
}

type decision struct {
	work Work
	err  error
}

// factory is users' code that has a say in new operations. Either may be nil.
type factory struct {
	operations OperationFactory
	dryRunner  DryRunner
	timeout    time.Duration // for one runtime, or zero
}

// work returns the hook's work of giving each newcomer its decision, or nil if there is nothing to ask.
func (f factory) work(r *rollout, newcomers []newcomer) func(context.Context, func()) error {
	if !r.spec().DryRun {
		f.dryRunner = nil
	}
	if len(newcomers) == 0 || f.operations == nil && f.dryRunner == nil {
		return nil
	}
	o, snapshot := r.committed.orchestration(), *r.committed
	return func(ctx context.Context, progress func()) error {
		for i := range newcomers {
			newcomers[i].decision = f.decide(ctx, o, &snapshot, newcomers[i].listed)
			if err := ctx.Err(); err != nil {
				return err
			}
			progress()
		}
		return nil
	}
}

func (f factory) decide(ctx context.Context, o Orchestration, s *summary, l listed) *decision {
	ctx, cancel := hook.WithTimeout(ctx, f.timeout)
	defer cancel()
	d := new(decision)
	if f.operations != nil {
		d.work, d.err = f.newWork(ctx, o, l.Runtime)
		if d.err != nil && ctx.Err() != nil {
			d.err = Temporary(fmt.Errorf("it took longer than %s: %w", document.FormatDuration(f.timeout), d.err))
		}
	}
	if f.dryRunner != nil && d.err == nil && d.work.Skip == "" {
		planned := firstAttempt(l, time.Time{})
		planned.Parameters = d.work.Parameters
		op := s.operation(&planned)
		d.work.Skip = f.dryRun(ctx, op)
	}
	return d
}

func (f factory) newWork(ctx context.Context, o Orchestration, runtime Runtime) (work Work, err error) {
	shared := o.Parameters
	o.Parameters = maps.Clone(shared)
	err = hook.Call(func() (err error) {
		work, err = f.operations.NewOperation(ctx, o, cloneRuntime(runtime))
		return err
	})
	if err != nil {
		return Work{}, err
	}
	var faults faults
	faults.check("the factory's parameters", checkStrings(overlay(shared, work.Parameters)))
	faults.check("the factory's estimate", notNegative(work.Estimate))
	// Only the differences from the orchestration's are stored.
	work.Parameters = maps.Clone(work.Parameters)
	maps.DeleteFunc(work.Parameters, func(key, value string) bool {
		given, ok := shared[key]
		return ok && given == value
	})
	return work, faults.err()
}

func (f factory) dryRun(ctx context.Context, op Operation) (message string) {
	err := hook.Call(func() (err error) {
		message, err = f.dryRunner.DryRun(ctx, op)
		return err
	})
	switch {
	case err != nil:
		return "dry run: it would fail: " + err.Error()
	case message != "":
		return "dry run: " + message
	}
	return ""
}

// create ends a resolution by giving the newcomers their operations.
func (t *targets) create(r *rollout, current *resolution, now time.Time) {
	if len(r.operations) == 0 {
		r.reserve(len(current.newcomers))
	}
	askAgain := false
	for _, n := range current.newcomers {
		op := r.byRuntime[n.ID]
		if r.joins(n.listed, op) {
			op = newAttempt(r, n.listed, op, now)
		} else if op == nil || op.State != Pending || !op.AwaitsFactory {
			continue // A control got there first.
		}
		applyDecision(r, op, cmp.Or(n.decision, &decision{}), now)
		askAgain = askAgain || op.State == Pending && op.AwaitsFactory
	}
	t.distrust(r, current.distrusted)
	if askAgain {
		t.undecided = true
		t.factoryFailures++
		t.hook.Advance(now, now.Add(hook.Backoff(t.factoryFailures)))
	} else {
		t.factoryFailures = 0
	}

	if !r.working.Created {
		for _, warning := range current.warnings {
			r.note(WarningEvent, warning, now)
		}
		for i, wave := range r.chooseWaves(now) {
			if op := r.operations[i]; op.Wave != wave {
				op.Wave = wave
				r.changed(op)
			}
		}
	}
	r.working.Created = true
	r.working.Inserted = current.lastInsert
	if !current.began.Before(r.spec().Start) || r.spec().DryRun {
		r.working.Sealed = true
	}
}

// newAttempt gives a runtime its first operation if ended is nil, and otherwise the one after that.
func newAttempt(r *rollout, l listed, ended *operation, now time.Time) *operation {
	wave := r.waveToJoin(l.Runtime)
	if ended == nil {
		first := firstAttempt(l, now)
		first.Wave = wave
		first.Uncounted = !l.targeted || r.working.Sealed
		return r.join(first)
	}
	next := ended.next(now)
	next.setRuntime(l.Runtime)
	next.Wave = wave
	next.Reverts = l.reverted
	next.Uncounted = next.Uncounted && r.working.Sealed
	r.rejoin(ended, next)
	return ended
}

// applyDecision gives a pending operation what the factory said.
func applyDecision(r *rollout, op *operation, d *decision, now time.Time) {
	op.AwaitsFactory = d.err != nil
	op.Message = ""
	if d.err == nil {
		op.Parameters = d.work.Parameters
		op.Estimate = d.work.Estimate
	}
	switch {
	case IsTemporary(d.err):
		op.Message = record.Clip("the factory is to be asked again: " + d.err.Error())
		r.changed(op)
	case d.err != nil:
		r.move(op, Failed, "the factory failed: "+d.err.Error(), now)
	case r.spec().DryRun:
		message := "dry run"
		next, hasWindow := r.nextOpportunity(op, now)
		if !hasWindow {
			message = "dry run: it has no window"
		}
		op.Window = next.window
		op.Forced = next.forced
		r.move(op, Skipped, cmp.Or(d.work.Skip, message), now)
	case d.work.Skip != "":
		r.move(op, Skipped, d.work.Skip, now)
	default:
		r.changed(op)
	}
}
