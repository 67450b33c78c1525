package component

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// atOnce is not zero, which controller-runtime reads as "never" and a manager as
// "at the next poll".
const atOnce = time.Nanosecond

// removeAgainAfter is when an optional component's failed Remove is repeated,
// unless the step names a time itself.
const removeAgainAfter = 10 * time.Second

type pass[K, T any] struct {
	Config[K, T]
	key      K
	object   T
	deleting bool

	outcome Outcome
	faults  faults
	// begun says that a step may have changed something.
	begun bool
	// unremoved says that an optional component's Remove failed.
	unremoved bool
}

func (p *pass[K, T]) run(ctx context.Context) (Outcome, error) {
	p.outcome.Verdict = PassDone
	var found bool
	if p.object, found = p.load(ctx); found && p.admit(ctx) {
		p.dispatch(ctx)
	}
	outcome := p.outcome
	if len(p.faults) > 0 {
		outcome.Err = p.faults
	}
	if slices.ContainsFunc(p.faults, func(f fault) bool { return !f.optional }) {
		outcome.Verdict = PassFailed
	}
	if found && p.Complete != nil {
		outcome = p.Complete(ctx, p.object, outcome)
	}
	switch outcome.Verdict {
	case PassDone, PassWaiting, PassGone, PassFiltered:
		return outcome, nil
	case PassFailed:
		if outcome.Err == nil {
			outcome.Err = errors.New("component: Complete failed the pass and gave no error")
		}
	default:
		outcome.Err = errors.Join(fmt.Errorf("component: Complete returned %q, which is not a verdict", outcome.Verdict), outcome.Err)
		outcome.Verdict = PassFailed
	}
	return outcome, outcome.Err
}

func (p *pass[K, T]) load(ctx context.Context) (T, bool) {
	object, found, err := p.Get(ctx, p.key)
	if err != nil {
		p.faults = append(p.faults, fault{err: fmt.Errorf("loading the object: %w", err), bookkeeping: true})
		return object, false
	}
	if !found {
		p.outcome.Verdict = PassGone
	}
	return object, found
}

func (p *pass[K, T]) admit(ctx context.Context) bool {
	if p.Filter == nil {
		return true
	}
	admitted, err := p.Filter(ctx, p.object)
	if err != nil {
		p.faults = append(p.faults, fault{err: fmt.Errorf("filtering the object: %w", err), bookkeeping: true})
		return false
	}
	if !admitted {
		p.outcome.Verdict = PassFiltered
	}
	return admitted
}

func (p *pass[K, T]) dispatch(ctx context.Context) {
	p.deleting = holds(p.Deleting, p.object)
	components := slices.All(p.Components)
	if p.Order == ReverseOrder || p.Order == AutomaticOrder && p.deleting {
		components = slices.Backward(p.Components)
	}
	goingOn := true
	for _, c := range components {
		if err := ctx.Err(); err != nil && goingOn {
			p.faults = append(p.faults, fault{err: fmt.Errorf("before component %q: %w", c.Name, err)})
			goingOn = false
		}
		switch skipped := holds(c.Skip, p.object); {
		case goingOn && skipped:
			status := Status{Name: c.Name, State: Unmanaged}
			p.outcome.Statuses = append(p.outcome.Statuses, status)
			p.report(ctx, status)
		case goingOn:
			done := p.turn(ctx, c)
			goingOn = p.stillWanted(ctx) && (done || c.Optional)
		case !skipped:
			p.outcome.HeldBack = append(p.outcome.HeldBack, c.Name)
		}
	}
}

// turn gives a component its turn, and reports whether it is done.
func (p *pass[K, T]) turn(ctx context.Context, c Component[T]) bool {
	opening := Status{Name: c.Name, State: Reconciling}
	p.report(ctx, opening)

	step, goal := c.Install, Available
	if p.deleting || holds(c.Disabled, p.object) {
		step, goal = c.Remove, Removed
	}
	var result Result
	var err error
	if step != nil {
		result, err = step(ctx, p.object)
		p.begun = p.begun || !result.deferred
	}
	p.wake(result.After)

	status := Status{Name: c.Name, State: goal, Message: result.Message}
	switch {
	case err != nil:
		status.State, status.Message = Failed, err.Error()
		p.faults = append(p.faults, fault{err: fmt.Errorf("component %q: %w", c.Name, err), optional: c.Optional})
		if c.Optional && goal == Removed {
			// A pass that is done lets the finalizer go, and the part would be left behind.
			p.unremoved = true
			p.outcome.Verdict = PassWaiting
			p.wake(cmp.Or(result.After, removeAgainAfter))
		}
	case result.waiting:
		status.State, p.outcome.Verdict = Reconciling, PassWaiting
	}
	p.outcome.Statuses = append(p.outcome.Statuses, status)
	if status != opening {
		p.report(ctx, status)
	}
	if c.AfterTurn != nil {
		if err := c.AfterTurn(ctx, p.object, status); err != nil {
			p.faults = append(p.faults, fault{err: fmt.Errorf("after component %q: %w", c.Name, err), optional: c.Optional})
		}
	}
	return status.State == goal
}

// stillWanted looks for a deletion that began during the pass.
func (p *pass[K, T]) stillWanted(ctx context.Context) bool {
	if p.Deleting == nil || p.deleting {
		return true
	}
	// A hook that saves the object may have refreshed it ahead of Get's cache.
	if !p.Deleting(p.object) {
		if latest, found := p.load(ctx); !found || !p.Deleting(latest) {
			return found
		}
	}
	p.outcome.Verdict = PassWaiting
	p.wake(atOnce)
	return false
}

func (p *pass[K, T]) report(ctx context.Context, status Status) {
	if p.Report == nil {
		return
	}
	if err := p.Report(ctx, p.object, status); err != nil {
		err = fmt.Errorf("reporting component %q as %s: %w", status.Name, status.State, err)
		p.faults = append(p.faults, fault{err: err, bookkeeping: true})
	}
}

func (p *pass[K, T]) wake(after time.Duration) {
	// A step that computes time.Until(deadline) may find it already past.
	if after < 0 {
		after = atOnce
	}
	if after > 0 && (p.outcome.After == 0 || after < p.outcome.After) {
		p.outcome.After = after
	}
}

func holds[T any](predicate func(T) bool, object T) bool {
	return predicate != nil && predicate(object)
}
