package orchestrationtest

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/orchestration"
)

// AtMostDownPer asserts that no start takes a healthy runtime down if that leaves
// more than n down among those that share its value of a label.
//
// Unlike [Check.AtMostPer], it counts the whole fleet, and also what is broken: a
// runtime that matches the policy's "down" until its operation succeeds, and one
// whose operation fails by [Check.WhatIf]. It does not count a guard's rest.
func (c Check) AtMostDownPer(t testing.TB, key string, n int) bool {
	t.Helper()
	f, ok := c.Forecast(t)
	hasLabel := func(op orchestration.ForecastOperation) bool { return label.Value(op.Runtime.Labels, key) != "" }
	switch {
	case !ok:
		return false
	case n < 1:
		return misuse(t, "n must be at least 1")
	case len(f.Operations) == 0:
		return misuse(t, "no operation ever starts, so there is nothing to check")
	case !slices.ContainsFunc(f.Operations, hasLabel):
		return misuse(t, "no runtime that starts has the label %q", key)
	}

	groups := map[string]outages{}
	groupOf := func(r orchestration.Runtime) outages {
		value := label.Value(r.Labels, key)
		if groups[value] == nil {
			groups[value] = outages{}
		}
		return groups[value]
	}
	for _, r := range c.Runtimes {
		if c.Policy.Down(r.Labels) {
			groupOf(r)[r.ID] = nil
		}
	}
	for i := range f.Operations {
		op := &f.Operations[i]
		down := groupOf(op.Runtime)
		down.forgetMended(op.Start)
		_, wasDown := down[op.Runtime.ID]
		down[op.Runtime.ID] = op
		if !wasDown && len(down) > n {
			return fail(t, fmt.Sprintf("want at most %d down per %s, but %q has %d at %s:",
				n, key, label.Value(op.Runtime.Labels, key), len(down), show(op.Start)), down.describe())
		}
	}
	return true
}

// outages are a group's runtimes that are down, each with the operation that has
// started on it. That is nil for one that is down by its labels alone.
type outages map[string]*orchestration.ForecastOperation

func (o outages) forgetMended(now time.Time) {
	maps.DeleteFunc(o, func(_ string, op *orchestration.ForecastOperation) bool {
		return op != nil && op.State != orchestration.Failed && !op.End.After(now)
	})
}

func (o outages) describe() (lines []string) {
	for _, id := range slices.Sorted(maps.Keys(o)) {
		switch op := o[id]; {
		case op == nil:
			lines = append(lines, fmt.Sprintf("runtime %q is down by its labels", id))
		case op.State == orchestration.Failed:
			lines = append(lines, describe(*op)+", and fails")
		default:
			lines = append(lines, describe(*op))
		}
	}
	return lines
}
