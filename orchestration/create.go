package orchestration

import (
	"cmp"
	"context"
	"maps"
	"time"
)

// newcomer is a runtime that needs the factory's word, and that word.
type newcomer struct {
	listed
	*verdict // nil if it is the zero Work
}

type verdict struct {
	Work
	err error
}

// consultFactory is the second half of the resolver's chore.
func (d *driver) consultFactory(s survey, newcomers []newcomer) {
	factory, o, snapshot := d.m.config.Factory, d.orchestration(), *d.summary
	dryRunner, _ := d.kind.Executor.(DryRunner)
	if !o.Spec.DryRun {
		dryRunner = nil
	}
	if factory == nil && dryRunner == nil {
		d.create(s, newcomers, d.m.now())
		return
	}
	failures := d.factoryFailures
	// A large fleet may take any time.
	d.begin(&d.resolver, noTimeout, func(ctx context.Context) (func(time.Time), error) {
		for i := range newcomers {
			n, v := &newcomers[i], new(verdict)
			if factory != nil {
				v.Work, v.err = newWork(ctx, factory, o, n.Runtime)
			}
			if dryRunner != nil && v.err == nil && v.Skip == "" {
				op := snapshot.operation(&attempt{Runtime: n.Runtime, Number: 1, State: Pending, Parameters: v.Parameters})
				v.Skip = rehearse(ctx, dryRunner, op)
			}
			if n.verdict = v; ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		return func(now time.Time) {
			if d.header.State.stopped() {
				return
			}
			if d.factoryFailures = 0; d.create(s, newcomers, now) {
				d.factoryFailures = failures + 1
				d.resolver.schedule(now, soonest(d.resolver.at, now.Add(backoff(d.factoryFailures))))
			}
		}, nil
	})
}

func newWork(ctx context.Context, factory OperationFactory, o Orchestration, r Runtime) (work Work, err error) {
	shared := o.Parameters
	o.Parameters = maps.Clone(shared)
	err = guard(func() (err error) {
		work, err = factory.NewOperation(ctx, o, cloneRuntime(r))
		return err
	})
	if err != nil {
		return Work{}, err
	}
	var f faults
	f.check("the factory's parameters", checkStrings(overlay(shared, work.Parameters)))
	f.check("the factory's estimate", notNegative(work.Estimate))
	// Only the differences from the orchestration's are stored.
	work.Parameters = maps.Clone(work.Parameters)
	maps.DeleteFunc(work.Parameters, func(key, value string) bool {
		given, ok := shared[key]
		return ok && given == value
	})
	return work, f.err()
}

func rehearse(ctx context.Context, dryRunner DryRunner, op Operation) (message string) {
	err := guard(func() (err error) {
		message, err = dryRunner.DryRun(ctx, op)
		return err
	})
	if err != nil {
		return "dry run: it would fail: " + err.Error()
	}
	if message != "" {
		message = "dry run: " + message
	}
	return message
}

// create ends a look at the targets by giving the newcomers their operations.
// It reports whether the factory must be asked again.
func (d *driver) create(s survey, newcomers []newcomer, now time.Time) (unmade bool) {
	lastWave := d.header.Spec.strategy().LastWave()
	for _, n := range newcomers {
		t := d.byRuntime[n.ID]
		if d.joins(n.listed, t) {
			t = d.enrol(n.listed, t, lastWave, now)
		} else if t == nil || t.State != Pending || !t.Unmade {
			continue // A control got there first.
		}
		d.fill(t, cmp.Or(n.verdict, &verdict{}), now)
		unmade = unmade || t.State == Pending && t.Unmade
	}
	d.unsure = d.unsure || unmade
	if !d.milestones.Created {
		for _, t := range d.assignWaves(now) {
			d.changed(t)
		}
	}
	d.milestones.Created, d.milestones.Inserted = true, s.inserts
	d.milestones.Sealed = d.milestones.Sealed || !s.began.Before(d.header.Spec.Start) || d.header.Spec.DryRun
	return unmade
}

// enrol gives a runtime its first operation, or one after the task that has ended.
func (d *driver) enrol(l listed, t *task, wave int, now time.Time) *task {
	d.joined++
	if t != nil {
		t.replaced = append(t.replaced, t.attempt)
		t.attempt, t.schedule = t.next(now), nil
		t.Runtime, t.Wave, t.Uncounted = l.Runtime, wave, t.Uncounted && d.milestones.Sealed
		return t
	}
	t = &task{bookkeeping: &bookkeeping{look: d.looks}, attempt: attempt{
		Runtime: l.Runtime, Number: 1, State: Pending, Wave: wave, CreatedAt: now,
		Uncounted: !l.targeted || d.milestones.Sealed,
	}}
	if d.add(t); d.waves != nil {
		if err := d.waves.Insert(d.item(t)); err != nil {
			d.fail(damaged(operationTable.key(d.id, l.ID), err))
		}
	}
	return t
}

// fill gives a pending task what the factory said.
func (d *driver) fill(t *task, v *verdict, now time.Time) {
	t.Unmade, t.Message = v.err != nil, ""
	if v.err == nil {
		t.Parameters, t.Estimate = v.Parameters, v.Estimate
	}
	switch {
	case IsTemporary(v.err):
		t.Message = clip("the factory is to be asked again: " + v.err.Error())
		d.changed(t)
	case v.err != nil:
		d.move(t, Failed, "the factory failed: "+v.err.Error(), now)
	case d.header.Spec.DryRun:
		message := "dry run"
		var ok bool
		if t.Window, ok = d.nextWindow(t, now); !ok {
			message = "dry run: it has no window"
		}
		d.move(t, Skipped, cmp.Or(v.Skip, message), now)
	case v.Skip != "":
		d.move(t, Skipped, v.Skip, now)
	default:
		d.changed(t)
	}
}
