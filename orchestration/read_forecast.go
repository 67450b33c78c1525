package orchestration

import (
	"context"
	"time"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// Forecast is what will happen if every operation takes its estimate and
// succeeds, and notices and approvals come at once. It comes from the same
// strategy as the manager's decisions, and obeys the policy's guards.
//
// The forecast of a [View] knows what other orchestrations have done so far, and
// takes their operations in progress to succeed at once. That of a [JointView]
// also knows what they will do.
type Forecast struct {
	// ID is the orchestration's.
	ID string
	// At is the time from which it looks.
	At time.Time
	// Finish includes the last soak. It is zero if the orchestration cannot
	// finish without a person.
	Finish time.Time
	// Pause is the pause that it is in or would run into, or nil.
	Pause *Pause
	// Operations are those that have started or will, by start and then by runtime.
	Operations []ForecastOperation
	// Unschedulable are the runtimes that can never start, by ID.
	Unschedulable []Unschedulable
	// Skipped are the IDs of the runtimes that it will leave to a later orchestration, in order.
	Skipped []string
	// Waves are the current wave and those that will open after it.
	Waves []ForecastWave
}

// ForecastOperation is one runtime's turn.
type ForecastOperation struct {
	// Runtime shares its labels with the fleet. Do not change them.
	Runtime    Runtime
	Wave       string
	Start, End time.Time
	// Window is the one in which it starts.
	Window window.Span
	// Forced says that only the spec's [Deadline] lets it start then.
	Forced bool
	// WaitsForGuard says that a guard will keep it back before it starts.
	WaitsForGuard bool
	// State is the one in which it ends.
	State State
}

// Unschedulable is a runtime whose turn never comes, and why.
type Unschedulable struct {
	Runtime Runtime
	Wave    string
	Wait    strategy.Wait
}

// ForecastWave is one wave's course. A time is zero if it never comes, and
// Opens also if it was before the forecast.
type ForecastWave struct {
	Name                     string
	Opens, Passes, SoakUntil time.Time
}

// WhatIf changes what a forecast assumes. The zero WhatIf changes nothing.
type WhatIf struct {
	// Durations are how long some runtimes' operations really take, by ID. The
	// estimate still decides whether one fits its window, and the timeout holds.
	Durations map[string]time.Duration
	// Failures are the IDs of runtimes whose operations fail.
	Failures []string
	// ApprovalDelay is how long each approval takes, from when it alone is missing.
	ApprovalDelay time.Duration
}

// Forecast is [View.Forecast] for an orchestration as it stands. For a spec
// that has not been submitted, use [Preview].
func (m *Manager) Forecast(ctx context.Context, id string, whatIf WhatIf) (Forecast, error) {
	v, err := m.View(ctx, id)
	if err != nil {
		return Forecast{}, err
	}
	return v.Forecast(ctx, whatIf)
}

// Forecast runs the orchestration to its end on simulated time, and leaves the
// view as it was. Without an estimate the error is [ErrInvalid].
func (v *View) Forecast(ctx context.Context, whatIf WhatIf) (Forecast, error) {
	r := v.rollout
	if r.awaitsOperations() {
		return Forecast{}, r.nothingToForecast()
	}
	s, err := r.simulate(ctx, whatIf, v.at)
	if err != nil {
		return Forecast{}, err
	}
	return s.forecast(v.at), nil
}

// awaitsOperations reports whether the first operations have yet to be created.
func (r *rollout) awaitsOperations() bool { return !r.working.Created && !r.state().wasCanceled() }

func (r *rollout) nothingToForecast() error {
	return errorf(ErrState, "orchestration %q has no operations to forecast yet: %s", r.id(), r.waitingToBegin())
}
