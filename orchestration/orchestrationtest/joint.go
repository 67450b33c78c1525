package orchestrationtest

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

// JointCheck is several rollouts that run at once, and share the runtimes' locks
// and the policy's guards. Where two of them want the same runtime or the same
// room under a guard, it takes the earlier one to win. Real managers race for it.
type JointCheck struct {
	// Store may be nil. Its unfinished orchestrations come first, and nothing is written to it.
	Store storage.Store
	// Specs are submitted in this order, and each needs an estimate. One that has
	// no ID is named after its place, from "rollout-1".
	Specs []orchestration.Spec
	// Runtimes is the whole fleet. It is required, also with a store.
	Runtimes []orchestration.Runtime
	// Policy holds for all the rollouts. If it is nil, those in the store keep their own.
	Policy *window.Policy
	// At is the time from which to look, and is required.
	At time.Time
	// WhatIf holds in all the rollouts.
	WhatIf orchestration.WhatIf
}

// Forecasts returns each rollout's forecast by its ID, for assertions of your
// own. If there are none, it fails the test and reports false.
func (c JointCheck) Forecasts(t testing.TB) (map[string]orchestration.Forecast, bool) {
	t.Helper()
	courses, ok := c.courses(t)
	if !ok {
		return nil, false
	}
	forecasts := map[string]orchestration.Forecast{}
	for _, course := range courses {
		forecasts[course.name] = course.Forecast
	}
	return forecasts, true
}

// FinishesBy is [Check.FinishesBy] for the rollouts with these IDs, or for all if there are none.
func (c JointCheck) FinishesBy(t testing.TB, deadline time.Time, ids ...string) bool {
	t.Helper()
	courses, ok := c.courses(t, ids...)
	for _, course := range courses {
		ok = finishesBy(t, course, deadline) && ok
	}
	return ok
}

// NobodyIsForced is [Check.NobodyIsForced] for the rollouts with these IDs, or for all if there are none.
func (c JointCheck) NobodyIsForced(t testing.TB, ids ...string) bool {
	t.Helper()
	courses, ok := c.courses(t, ids...)
	return ok && nobodyIsForced(t, courses)
}

// AtMostPer is [Check.AtMostPer], and counts across the rollouts.
func (c JointCheck) AtMostPer(t testing.TB, key string, n int) bool {
	t.Helper()
	courses, ok := c.courses(t)
	return ok && atMostPer(t, turnsOf(courses), key, n)
}

// AtMostDownPer is [Check.AtMostDownPer], and counts across the rollouts. A runtime
// on which an operation fails stays down until one of the same kind, or a revert, succeeds
// there. That includes the runtimes which the store's guards count as failed.
func (c JointCheck) AtMostDownPer(t testing.TB, key string, n int) bool {
	t.Helper()
	courses, ok := c.courses(t)
	if !ok {
		return false
	}
	failed, err := c.failedInStore()
	if err != nil {
		return misuse(t, "%v", err)
	}
	return atMostDownPer(t, turnsOf(courses), append(downByLabels(c.Runtimes, c.Policy), failed...), key, n)
}

// courses forecasts all the rollouts, and returns those with the IDs, or all if there are none.
func (c JointCheck) courses(t testing.TB, ids ...string) ([]course, bool) {
	t.Helper()
	switch {
	case c.At.IsZero():
		return nil, misuse(t, "set At, the time from which to look")
	case len(c.Runtimes) == 0:
		return nil, misuse(t, "set Runtimes, the whole fleet")
	}
	joint, err := c.view()
	if err != nil {
		return nil, misuse(t, "%v", err)
	}
	forecasts, err := joint.Forecast(context.Background(), c.WhatIf)
	if err != nil {
		return nil, misuse(t, "%v", err)
	}
	var courses []course
	var known []string
	for i, view := range joint.Views() {
		o := view.Orchestration()
		if len(o.Counts) == 0 && !o.Spec.Standing {
			return nil, misuse(t, "the targets of %q select none of the %d runtimes, so there is nothing to check", o.ID, len(c.Runtimes))
		}
		known = append(known, o.ID)
		if len(ids) == 0 || slices.Contains(ids, o.ID) {
			courses = append(courses, course{Forecast: forecasts[i], spec: o.Spec, name: o.ID})
		}
	}
	if len(known) == 0 {
		return nil, misuse(t, "there is no spec and no unfinished orchestration, so there is nothing to check")
	}
	for _, id := range ids {
		if !slices.Contains(known, id) {
			return nil, misuse(t, "there is no rollout %q%s", id, document.Suggest(id, known...))
		}
	}
	return courses, true
}

func (c JointCheck) view() (*orchestration.JointView, error) {
	if c.Store == nil {
		return orchestration.JointPreview(c.Specs, c.Runtimes, c.Policy, c.At)
	}
	m, err := c.reader()
	if err != nil {
		return nil, err
	}
	return m.JointView(context.Background(), c.Specs...)
}

func (c JointCheck) reader() (*orchestration.Manager, error) {
	return orchestration.New(orchestration.Config{
		Store: c.Store, Resolver: orchestration.Fleet(c.Runtimes), Policy: c.Policy, Clock: windowtest.NewClock(c.At),
	})
}

// failedInStore returns the runtimes of the fleet that earlier operations have left broken.
func (c JointCheck) failedInStore() (outages []outage, err error) {
	if c.Store == nil {
		return nil, nil
	}
	m, err := c.reader()
	if err != nil {
		return nil, err
	}
	down, err := m.Down(context.Background())
	if err != nil {
		return nil, err
	}
	causes := map[string]*orchestration.Spec{} // by runtime
	for _, d := range down {
		if d.Why != orchestration.DownFailed {
			continue
		}
		o, err := m.Get(context.Background(), d.Orchestration)
		switch {
		case errors.Is(err, orchestration.ErrNotFound):
			o.Spec = orchestration.Spec{ID: d.Orchestration, Kind: unknownKind}
		case err != nil:
			return nil, err
		}
		causes[d.Runtime] = &o.Spec
	}
	for _, r := range c.Runtimes {
		if cause := causes[r.ID]; cause != nil {
			outages = append(outages, outage{runtime: r, cause: cause})
		}
	}
	return outages, nil
}

// unknownKind stands for that of a deleted orchestration. No spec can have it, so nothing mends its failures.
const unknownKind = "\x00"
