package orchestration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// source is one question for the resolver.
type source struct {
	targets Targets
	// targeted marks the spec's targets, and inserted those of an insert whose
	// operations are yet to be created. Those of an earlier insert have neither.
	targeted, inserted bool
	// inspect, unless it is nil, is shown the resolver's answer before it is filtered.
	inspect func([]Runtime)
}

// listed is a runtime that the resolver gave, and for which kinds of source.
type listed struct {
	Runtime
	targeted, inserted bool
	// reverted is the operation that a revert has to undo there, or nil.
	reverted *RevertedOperation
}

// sources are the spec's targets and then the inserts, in as few questions as can be.
func (r *rollout) sources() []source {
	var earlier, fresh Targets
	var apart []source
	for _, in := range r.committed.header.Inserts {
		isFresh := in.Number > r.working.Inserted
		switch {
		case len(in.Targets.Exclude) > 0:
			apart = append(apart, source{targets: in.Targets, inserted: isFresh})
		case isFresh:
			fresh.Include = append(fresh.Include, in.Targets.Include...)
		default:
			earlier.Include = append(earlier.Include, in.Targets.Include...)
		}
	}
	sources := []source{{targets: r.spec().targets(), targeted: true}, {targets: earlier}, {targets: fresh, inserted: true}}
	sources = slices.DeleteFunc(sources, func(s source) bool { return len(s.targets.Include) == 0 })
	return append(sources, apart...)
}

// list returns each runtime once, by ID, so that nothing depends on the resolver's order.
func list(ctx context.Context, resolver RuntimeResolver, sources []source) ([]listed, error) {
	var all []listed
	for _, s := range sources {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		runtimes, err := ask(ctx, resolver, s.targets)
		if err != nil {
			return nil, err
		}
		if s.inspect != nil {
			s.inspect(runtimes)
		}
		runtimes = s.targets.filter(runtimes)
		all = slices.Grow(all, len(runtimes))
		for _, r := range runtimes {
			if err := checkRuntime(r); err != nil {
				return nil, err
			}
			all = append(all, listed{Runtime: r, targeted: s.targeted, inserted: s.inserted})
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
		first.targeted = first.targeted || r.targeted
		first.inserted = first.inserted || r.inserted
	}
	return unique, checkFleetSize(len(unique))
}

// ask takes a Fleet whole, as the answer is filtered anyway.
func ask(ctx context.Context, resolver RuntimeResolver, targets Targets) ([]Runtime, error) {
	if fleet, ok := resolver.(Fleet); ok {
		return fleet, nil
	}
	return resolver.Resolve(ctx, targets)
}

func checkFleetSize(n int) error {
	if n > maxRuntimes {
		return fmt.Errorf("they select %d runtimes, and the limit is 2,000,000", n)
	}
	return nil
}
