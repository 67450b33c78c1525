package orchestrationtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// Check is the rollout that the assertions are about; for several, see [JointCheck]. An assertion that could
// not fail, as when the targets select no runtime, fails.
type Check struct {
	// Spec needs an estimate.
	Spec orchestration.Spec
	// Runtimes is the fleet from which the spec's targets select.
	Runtimes []orchestration.Runtime
	// Policy may be nil.
	Policy *window.Policy
	// At is when the spec is submitted. It is required, so that the test means
	// the same on any day.
	At time.Time
	// WhatIf changes what the forecast assumes.
	WhatIf orchestration.WhatIf
}

// Forecast returns the forecast, for assertions of your own. If there is none,
// it fails the test and reports false.
func (c Check) Forecast(t testing.TB) (orchestration.Forecast, bool) {
	t.Helper()
	if c.At.IsZero() {
		return orchestration.Forecast{}, misuse(t, "set At, the time from which to look")
	}
	view, err := orchestration.Preview(c.Spec, c.Runtimes, c.Policy, c.At)
	if err != nil {
		return orchestration.Forecast{}, misuse(t, "%v", err)
	}
	f, err := view.Forecast(context.Background(), c.WhatIf)
	switch {
	case err != nil:
		return f, misuse(t, "%v", err)
	case len(f.Operations)+len(f.Unschedulable) == 0:
		return f, misuse(t, "the targets select none of the %d runtimes, so there is nothing to check", len(c.Runtimes))
	}
	return f, true
}

// FinishesBy asserts that the rollout finishes, its last soak included, no later
// than the deadline. One that pauses, or has a runtime that can never start,
// does not finish.
func (c Check) FinishesBy(t testing.TB, deadline time.Time) bool {
	t.Helper()
	f, ok := c.Forecast(t)
	return ok && finishesBy(t, course{spec: c.Spec, Forecast: f}, deadline)
}

// NobodyIsForced asserts that every operation starts within its runtime's own
// schedule, and none only because of the spec's deadline.
func (c Check) NobodyIsForced(t testing.TB) bool {
	t.Helper()
	f, ok := c.Forecast(t)
	return ok && nobodyIsForced(t, []course{{spec: c.Spec, Forecast: f}})
}

// AtMostPer asserts that, of the runtimes that share a value of a label, never
// more than n are in progress at once. As in a spec's limits, the key ignores
// letter case and a missing label is the empty value.
func (c Check) AtMostPer(t testing.TB, key string, n int) bool {
	t.Helper()
	f, ok := c.Forecast(t)
	return ok && atMostPer(t, turnsOf([]course{{spec: c.Spec, Forecast: f}}), key, n)
}

// AtMostDownPer asserts that no start takes a healthy runtime down if that leaves
// more than n down among those that share its value of a label.
//
// Unlike [Check.AtMostPer], it counts the whole fleet, and also what is broken: a
// runtime that matches the policy's "down" until its operation succeeds, and one
// whose operation fails by [Check.WhatIf]. It does not count a guard's rest.
func (c Check) AtMostDownPer(t testing.TB, key string, n int) bool {
	t.Helper()
	f, ok := c.Forecast(t)
	return ok && atMostDownPer(t, turnsOf([]course{{spec: c.Spec, Forecast: f}}), downByLabels(c.Runtimes, c.Policy), key, n)
}

// Before asserts that every runtime that first selects has ended before any that
// then selects starts. Each must select some of the rollout's runtimes, and none
// that the other does.
func (c Check) Before(t testing.TB, first, then orchestration.Selector) bool {
	t.Helper()
	f, ok := c.Forecast(t)
	if !ok {
		return false
	}
	early, ok := selected(t, f, first)
	if !ok {
		return false
	}
	late, ok := selected(t, f, then)
	if !ok {
		return false
	}
	for _, id := range slices.Sorted(maps.Keys(early)) {
		if late[id] {
			return misuse(t, "runtime %q is in both groups", id)
		}
	}

	var last orchestration.ForecastOperation
	for _, op := range f.Operations {
		if early[op.Runtime.ID] && op.End.After(last.End) {
			last = op
		}
	}
	obstacle := fmt.Sprintf("%q ends at %s", last.Runtime.ID, show(last.End))
	never := slices.IndexFunc(f.Unschedulable, func(u orchestration.Unschedulable) bool { return early[u.Runtime.ID] })
	if never >= 0 {
		obstacle = fmt.Sprintf("%q, which never starts", f.Unschedulable[never].Runtime.ID)
	}
	var lines []string
	for _, op := range f.Operations {
		if late[op.Runtime.ID] && (never >= 0 || op.Start.Before(last.End)) {
			lines = append(lines, describe(op))
		}
	}
	return len(lines) == 0 || fail(t, fmt.Sprintf("want %s before %s, but %d of %d runtimes start before %s:",
		showSelector(first), showSelector(then), len(lines), len(late), obstacle), lines)
}

// selected returns the IDs of the rollout's runtimes that a selector matches.
func selected(t testing.TB, f orchestration.Forecast, s orchestration.Selector) (map[string]bool, bool) {
	t.Helper()
	targets := orchestration.Targets{Include: []orchestration.Selector{s}}
	if err := (orchestration.Spec{Targets: targets}).Validate(); err != nil {
		return nil, misuse(t, "%s is not a valid selector: %v", showSelector(s), err)
	}
	var fleet orchestration.Fleet
	for _, op := range f.Operations {
		fleet = append(fleet, op.Runtime)
	}
	for _, u := range f.Unschedulable {
		fleet = append(fleet, u.Runtime)
	}
	runtimes, err := fleet.Resolve(context.Background(), targets)
	switch {
	case err != nil:
		return nil, misuse(t, "%s: %v", showSelector(s), err)
	case len(runtimes) == 0:
		return nil, misuse(t, "%s selects none of the rollout's runtimes, so there is nothing to check", showSelector(s))
	}
	ids := map[string]bool{}
	for _, r := range runtimes {
		ids[r.ID] = true
	}
	return ids, true
}
