package orchestration

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/strategy"
)

// This file turns what a simulation has found into a forecast.

// forecast is the outcome of a simulation that began at a time and has run to its end.
func (s *simulation) forecast(at time.Time) Forecast {
	r := s.r
	f := Forecast{ID: r.id(), At: at, Finish: s.finish, Pause: s.pause, Waves: s.course}
	waves := r.committed.waves()
	var started []int
	for i, op := range r.operations {
		switch run := &s.runs[i]; {
		case !run.start.IsZero():
			started = append(started, i)
		case run.state == Pending:
			f.Unschedulable = append(f.Unschedulable, Unschedulable{Runtime: op.Runtime, Wave: waves.WaveName(op.Wave), Wait: s.explain(op)})
		case r.committed.seen(op.State) == Pending:
			f.Skipped = append(f.Skipped, op.Runtime.ID)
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
			Start: run.start, End: run.end, Window: run.window, Forced: run.forced, WaitsForGuard: run.waitedForGuard, State: run.state,
		}
	}
	return f
}

// trace follows the waves as they open and pass.
func (s *simulation) trace() {
	if len(s.config.Waves) == 0 {
		return
	}
	checkpoint := s.waves.Checkpoint()
	name := s.config.WaveName(checkpoint.Wave)
	if len(s.course) == 0 {
		s.course = []ForecastWave{{Name: name}}
		if !s.r.working.Sealed {
			s.course[0].Opens = latest(s.world.now, s.config.Start)
		}
	}
	current := &s.course[len(s.course)-1]
	if current.Name != name {
		if current.Passes.IsZero() {
			current.Passes = s.world.now
			current.SoakUntil = s.world.now
		}
		s.course = append(s.course, ForecastWave{Name: name, Opens: s.world.now})
		current = &s.course[len(s.course)-1]
	}
	if !checkpoint.Passed.IsZero() {
		current.Passes = checkpoint.Passed
		current.SoakUntil = latest(checkpoint.Passed, s.config.SoakEnd(checkpoint))
	}
}

// explain says why an operation was left pending at the end.
func (s *simulation) explain(op *operation) strategy.Wait {
	if s.pause == nil {
		wait := s.waves.Explain(op.Runtime.ID, s.world.now)
		if op.Missing {
			return s.r.reword(wait, outlook{})
		}
		return wait
	}
	if s.r.committed.header.Pause == nil && s.r.heldByPauseOfAll() {
		wait := pausedAllWait(op.Runtime.ID, s.r.committed.pauseOfAll())
		wait.ID = op.Runtime.ID
		return wait
	}
	wait := pausedWait(op.Runtime.ID, s.pause, s.r.committed.header.UserPause)
	wait.ID = op.Runtime.ID
	if s.r.committed.header.Pause == nil {
		wait.Message = fmt.Sprintf("%s never starts, as the orchestration pauses first: %s.", wait.ID, s.pause.Message)
	}
	return wait
}
