package orchestration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// listed is a runtime that the resolver gave, and on whose behalf.
type listed struct {
	Runtime
	targeted bool // the spec's targets select it
	inserted bool // an insert selects it whose operations are yet to be created
}

// A survey is one look at the targets, and what was known when it began.
type survey struct {
	began       time.Time
	inserts     int
	retriesSeen int
}

// resolve looks at the targets again, while that can still change anything.
func (d *driver) resolve(now time.Time) {
	h := &d.header
	needed := !d.milestones.Sealed || d.milestones.Inserted < h.lastInsert() || d.milestones.Vanished || d.stored().Pending > 0
	if !needed {
		d.looked, d.unsure = true, false
	}
	if !needed || !h.Driven || !d.policyRead || h.State.Ended() || h.State.stopped() || !d.due(&d.resolver, now) {
		return
	}
	next := now.Add(d.m.config.ResolveInterval)
	if now.Before(h.Spec.Start) {
		next = soonest(next, h.Spec.Start)
	}
	d.resolver.schedule(now, next)
	s := survey{began: now, inserts: h.lastInsert(), retriesSeen: d.retriesSeen}
	resolver, sources := d.m.config.Resolver, d.sources()
	d.begin(&d.resolver, resolverTimeout, func(ctx context.Context) (func(time.Time), error) {
		var runtimes []listed
		err := guard(func() (err error) {
			runtimes, err = list(ctx, resolver, sources)
			return err
		})
		return func(now time.Time) {
			if d.looked = true; err == nil && !d.header.State.stopped() {
				d.compare(s, runtimes, now)
			}
		}, err
	})
}

// source is one question for the resolver.
type source struct {
	targets            Targets
	targeted, inserted bool
}

// sources puts as many inserts as it can into one question.
func (r *rollout) sources() []source {
	sources := []source{{targets: r.header.Spec.Targets, targeted: true}, {}, {inserted: true}}
	for _, in := range r.header.Inserts {
		fresh, shared := in.Number > r.milestones.Inserted, &sources[1]
		if fresh {
			shared = &sources[2]
		}
		if len(in.Targets.Exclude) > 0 {
			sources = append(sources, source{targets: in.Targets, inserted: fresh})
		} else {
			shared.targets.Include = append(shared.targets.Include, in.Targets.Include...)
		}
	}
	return slices.DeleteFunc(sources, func(s source) bool { return len(s.targets.Include) == 0 })
}

// list returns each runtime once, by ID, so that nothing depends on the resolver's order.
func list(ctx context.Context, resolver RuntimeResolver, sources []source) ([]listed, error) {
	var all []listed
	for _, s := range sources {
		runtimes, err := resolver.Resolve(ctx, s.targets)
		if err != nil {
			return nil, err
		}
		if _, filtered := resolver.(Fleet); !filtered {
			runtimes = s.targets.filter(runtimes)
		}
		all = slices.Grow(all, len(runtimes))
		for _, r := range runtimes {
			if err := checkRuntime(r); err != nil {
				return nil, err
			}
			all = append(all, listed{r, s.targeted, s.inserted})
		}
	}
	slices.SortFunc(all, func(a, b listed) int { return cmp.Compare(a.ID, b.ID) })
	unique := all[:0]
	for _, r := range all {
		if len(unique) == 0 || unique[len(unique)-1].ID != r.ID {
			unique = append(unique, r)
			continue
		}
		first := &unique[len(unique)-1]
		if !sameRuntime(first.Runtime, r.Runtime) {
			return nil, fmt.Errorf("runtime %q is listed twice, with different labels or windows", r.ID)
		}
		first.targeted, first.inserted = first.targeted || r.targeted, first.inserted || r.inserted
	}
	return unique, checkFleetSize(len(unique))
}

func checkFleetSize(n int) error {
	if n > maxRuntimes {
		return fmt.Errorf("they select %d runtimes, and the limit is 2,000,000", n)
	}
	return nil
}

// compare holds the operations against what the resolver lists now.
func (d *driver) compare(s survey, runtimes []listed, now time.Time) {
	d.looks++
	var newcomers []newcomer
	total, inserted := len(d.tasks), false
	for _, r := range runtimes {
		t := d.byRuntime[r.ID]
		if t != nil {
			t.look = d.looks
			d.refresh(t, r.Runtime, s.retriesSeen == d.retriesSeen)
		}
		if inserted = inserted || r.inserted; d.joins(r, t) || t != nil && t.State == Pending && t.Unmade {
			if newcomers = append(newcomers, newcomer{listed: r}); t == nil {
				total++
			}
		}
	}
	if err := checkFleetSize(total); err != nil {
		d.setBack(&d.resolver, err, now)
		return
	}
	if s.inserts > d.milestones.Inserted && !inserted {
		d.note(WarningEvent, "an insert selected no runtime", now)
	}
	d.dropMissing(len(runtimes) == 0, now)
	if len(newcomers) == 0 {
		d.create(s, nil, now)
		return
	}
	d.consultFactory(s, newcomers)
}

// joins reports whether a listed runtime is due a new operation.
func (r *rollout) joins(l listed, t *task) bool {
	early := l.targeted && !r.milestones.Sealed
	if t == nil {
		return l.inserted || early
	}
	return l.inserted && (t.State == Skipped || t.State == Canceled) || early && t.State == Canceled
}

// refresh takes a runtime's present labels and windows over.
func (d *driver) refresh(t *task, r Runtime, confirms bool) {
	if t.State.Ended() || !t.Missing && (!t.Unconfirmed || !confirms) && sameRuntime(t.Runtime, r) {
		return
	}
	t.Runtime, t.schedule, t.Missing, t.Unconfirmed = r, nil, false, t.Unconfirmed && !confirms
	d.changed(t)
}

// dropMissing holds the pending operations that were not listed, and cancels
// them the second time. An empty list cancels nothing until a person accepts it.
func (d *driver) dropMissing(empty bool, now time.Time) {
	var missing []*task
	d.unsure = false
	for _, t := range d.tasks {
		if t.State == Pending && t.look != d.looks {
			missing = append(missing, t)
		}
	}
	// Nor does it count as the first time, as a cache may fill up slowly.
	vanished, wasEmpty := empty && len(missing) > 0, d.vanished()
	if vanished && !d.milestones.Vanished {
		d.milestones.Vanishings++
	}
	d.milestones.Vanished = vanished
	for _, t := range missing {
		if t.Missing && !wasEmpty && !d.vanished() {
			t.Uncounted = t.Uncounted || !d.milestones.Sealed
			d.move(t, Canceled, "the runtime is no longer listed", now)
			continue
		}
		if d.unsure = true; !t.Missing {
			t.Missing = true
			d.changed(t)
		}
	}
}
