package orchestration

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// Forecast is what will happen if every operation takes its estimate and
// succeeds, and notices and approvals come at once. It comes from the same
// strategy as the manager's decisions, and obeys the policy's guards. Of other
// orchestrations it sees only what they have left broken, and takes their
// operations in progress to succeed at once.
type Forecast struct {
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
	if !r.working.Created && !r.state().wasCanceled() {
		return Forecast{}, errorf(ErrState, "orchestration %q has no operations to forecast yet: %s", r.id(), r.waitingToBegin())
	}
	s, err := r.simulate(ctx, whatIf, v.at)
	if err != nil {
		return Forecast{}, err
	}
	f := Forecast{At: v.at, Finish: s.finish, Pause: s.pause, Waves: s.course}
	waves := r.committed.waves()
	var started []int
	for i, op := range r.operations {
		if run := &s.runs[i]; !run.start.IsZero() {
			started = append(started, i)
		} else if run.state == Pending {
			f.Unschedulable = append(f.Unschedulable, Unschedulable{Runtime: op.Runtime, Wave: waves.WaveName(op.Wave), Wait: s.explain(op)})
		}
	}
	s.waves = nil // A large fleet's memory is needed for the answer.
	// The operations are in the order of their runtimes' IDs.
	slices.SortFunc(started, func(a, b int) int { return cmp.Or(s.runs[a].start.Compare(s.runs[b].start), cmp.Compare(a, b)) })
	f.Operations = make([]ForecastOperation, len(started))
	for n, i := range started {
		op, run := r.operations[i], &s.runs[i]
		f.Operations[n] = ForecastOperation{
			Runtime: op.Runtime, Wave: waves.WaveName(op.Wave),
			Start: run.start, End: run.end, Window: run.window, Forced: run.forced, State: run.state,
		}
	}
	return f, nil
}
