package orchestration

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// A simulation is the third driver of the strategy. It reads a rollout and
// changes nothing in it.
type simulation struct {
	r      *rollout
	whatIf WhatIf
	fails  map[string]bool

	now       time.Time
	config    strategy.Config
	waves     *strategy.Waves
	round     int
	announced openings
	approval  time.Time // when the awaited approval comes
	running   running

	runs   []run // by the task's place in the rollout
	course []ForecastWave
	finish time.Time
	pause  *Pause
}

// run is what becomes of one task.
type run struct {
	state      State
	start, end time.Time
	window     window.Span
	notices    *noticeLog
}

func (r *rollout) simulate(ctx context.Context, whatIf WhatIf, now time.Time) (*simulation, error) {
	s := &simulation{r: r, whatIf: whatIf, now: now, config: r.strategyConfig(), round: r.header.Checkpoint.Round}
	if err := s.check(); err != nil {
		return nil, err
	}
	s.runs = make([]run, len(r.tasks))
	s.running.runs = s.runs
	for i, t := range r.tasks {
		s.runs[i] = run{state: r.seen(t.State), start: t.StartedAt, end: t.EndedAt, window: t.Window, notices: t.Notices}
		if t.State == InProgress {
			s.begin(i)
		}
	}
	checkpoint := r.header.Checkpoint
	if r.waves != nil {
		checkpoint = r.waves.Checkpoint()
	}
	for _, w := range s.config.Waves {
		if w.Approval && whatIf.ApprovalDelay == 0 {
			checkpoint = checkpoint.Approve(w.Name)
		}
	}
	s.config.Verify = false
	if err := s.build(checkpoint); err != nil {
		return nil, err
	}
	return s, s.run(ctx)
}

func (s *simulation) check() error {
	var f faults
	if slices.ContainsFunc(s.r.tasks, func(t *task) bool { return !s.r.seen(t.State).Ended() && s.r.estimate(t) == 0 }) {
		f.check("estimate", errors.New(`a forecast needs to know how long an operation takes; add one to the spec, such as "estimate: 30m"`))
	}
	known := func(place, id string) {
		if s.r.byRuntime[id] == nil {
			f.check(place, fmt.Errorf("runtime %q is not among the targets", clip(id)))
		}
	}
	for _, id := range sortedKeys(s.whatIf.Durations) {
		known("durations", id)
		f.check("durations."+id, notNegative(s.whatIf.Durations[id]))
	}
	s.fails = map[string]bool{}
	for _, id := range s.whatIf.Failures {
		known("failures", id)
		s.fails[id] = true
	}
	f.check("approvalDelay", notNegative(s.whatIf.ApprovalDelay))
	return f.err()
}

// task is a copy of a task as the simulation has it. What is only waiting for
// the resolver, the factory or another orchestration is taken to be free.
func (s *simulation) task(i int) task {
	original := s.r.tasks[i]
	if !original.State.Ended() {
		s.r.scheduleOf(original)
	}
	t := *original
	t.State, t.Notices, t.Unconfirmed, t.Unmade, t.lockedBy = s.runs[i].state, s.runs[i].notices, false, false, ""
	if !original.State.Ended() {
		t.Round = int32(s.round)
	}
	return t
}

func (s *simulation) item(i int) strategy.Item {
	t := s.task(i)
	return s.r.item(&t)
}

func (s *simulation) build(checkpoint strategy.Checkpoint) (err error) {
	s.waves, err = s.r.newWaves(s.config, checkpoint, s.item)
	return err
}

func (s *simulation) run(ctx context.Context) error {
	for steps := 0; ; steps++ {
		if steps%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if err := s.endDue(); err != nil {
			return err
		}
		plan := s.waves.Next(s.now)
		s.trace()
		if announced, err := s.announce(plan); err != nil {
			return err
		} else if announced {
			continue
		}
		for _, start := range plan.Start {
			i := s.r.byRuntime[start.ID].place
			s.runs[i].state, s.runs[i].start, s.runs[i].window = InProgress, s.now, start.Window
			s.begin(int(i))
			s.waves.Started(start.ID, s.now)
			s.config.LastStart = s.now
		}
		if len(plan.Start) > 0 {
			continue
		}
		if approved, err := s.approve(); err != nil {
			return err
		} else if approved {
			continue
		}
		next := soonest(plan.Wake, s.running.next(), s.approval)
		if plan.Done || next.IsZero() {
			s.conclude(plan)
			return nil
		}
		s.now = next
	}
}

func (s *simulation) conclude(plan strategy.Plan) {
	switch h := &s.r.header; {
	case h.State.Ended():
		s.finish = h.EndedAt
	case plan.Done || h.State == Canceling:
		s.finish = s.now
	case h.Pause != nil:
		s.pause = new(*h.Pause)
	default:
		s.pause = s.r.obstacle(plan)
	}
}

// begin decides when a task that has started ends.
func (s *simulation) begin(i int) {
	t := s.r.tasks[i]
	took, given := s.whatIf.Durations[t.Runtime.ID]
	if timeout := s.r.header.Spec.Timeout; !given {
		took = s.r.estimate(t)
	} else if timeout > 0 && took >= timeout {
		took, s.fails[t.Runtime.ID] = timeout, true
	}
	s.runs[i].end = latest(s.runs[i].start.Add(took), s.now)
	heap.Push(&s.running, i)
}

func (s *simulation) endDue() error {
	for s.running.Len() > 0 && !s.running.next().After(s.now) {
		i := heap.Pop(&s.running).(int)
		if s.runs[i].state = Succeeded; s.fails[s.r.tasks[i].Runtime.ID] {
			s.runs[i].state = Failed
		}
		if err := s.waves.Update(s.item(i)); err != nil {
			return err
		}
	}
	return nil
}

// announce sends and delivers the notices of waves whose opening has become
// known. A later notice for a missed window would hold nothing back, so none is.
func (s *simulation) announce(plan strategy.Plan) (bool, error) {
	spec := &s.r.header.Spec
	if !spec.notifies() || s.r.halted() || plan.Halt.Cause != "" {
		return false, nil
	}
	news := s.announced.update(s.waves, len(spec.Waves)+1)
	for i := 0; news >= 0 && i < len(s.runs); i++ {
		wave := s.r.tasks[i].Wave
		if wave < news || wave >= len(s.announced.times) || s.runs[i].state != Pending {
			continue
		}
		t := s.task(i)
		for range 2 { // One may be on its way already.
			for s.r.review(&t, s.announced.times[wave], s.now); len(t.outbox()) > 0; {
				t.delivered(spec.Notice, s.now)
			}
		}
		if t.Notices != s.runs[i].notices {
			t.Notices.Outbox = nil
		}
		s.runs[i].notices = t.Notices
		if err := s.waves.Update(s.r.item(&t)); err != nil {
			return false, err
		}
	}
	return news >= 0, nil
}

// approve gives an approval once it has been awaited for the delay.
func (s *simulation) approve() (bool, error) {
	if s.whatIf.ApprovalDelay == 0 {
		return false, nil
	}
	progress := s.waves.Progress(s.now)
	switch {
	case !progress.AwaitingApproval || s.r.halted():
		s.approval = time.Time{}
	case s.approval.IsZero():
		s.approval = s.now.Add(s.whatIf.ApprovalDelay)
	case !s.now.Before(s.approval):
		s.approval = time.Time{}
		return true, s.build(s.waves.Checkpoint().Approve(progress.Approval))
	}
	return false, nil
}

// trace follows the waves as they open and pass.
func (s *simulation) trace() {
	waves, checkpoint := s.config.Waves, s.waves.Checkpoint()
	if len(waves) == 0 {
		return
	}
	name := s.r.header.Spec.waveName(checkpoint.Wave)
	if len(s.course) == 0 {
		s.course = []ForecastWave{{Name: name}}
		if !s.r.milestones.Sealed {
			s.course[0].Opens = latest(s.now, s.config.Start)
		}
	}
	current := &s.course[len(s.course)-1]
	if current.Name != name {
		if current.Passes.IsZero() {
			current.Passes, current.SoakUntil = s.now, s.now
		}
		s.course = append(s.course, ForecastWave{Name: name, Opens: s.now})
		current = &s.course[len(s.course)-1]
	}
	if !checkpoint.Passed.IsZero() {
		if current.Passes, current.SoakUntil = checkpoint.Passed, checkpoint.Passed; checkpoint.Wave < len(waves) {
			current.SoakUntil = checkpoint.Passed.Add(waves[checkpoint.Wave].Soak)
		}
	}
}

// explain says why a task was left pending at the end.
func (s *simulation) explain(t *task) strategy.Wait {
	if s.pause == nil {
		wait := s.waves.Explain(t.Runtime.ID, s.now)
		if t.Missing {
			return s.r.reword(wait, nil)
		}
		return wait
	}
	wait := pausedWait(t.Runtime.ID, s.pause)
	if wait.ID = t.Runtime.ID; s.r.header.Pause == nil {
		wait.Message = fmt.Sprintf("%s never starts, as the orchestration pauses first: %s.", wait.ID, s.pause.Message)
	}
	return wait
}

// running is a heap of the places of the runs in progress, by their ends.
type running struct {
	runs   []run
	places []int
}

func (h *running) Len() int           { return len(h.places) }
func (h *running) Less(i, j int) bool { return h.runs[h.places[i]].end.Before(h.runs[h.places[j]].end) }
func (h *running) Swap(i, j int)      { h.places[i], h.places[j] = h.places[j], h.places[i] }
func (h *running) Push(x any)         { h.places = append(h.places, x.(int)) }

func (h *running) Pop() any {
	last := h.places[len(h.places)-1]
	h.places = h.places[:len(h.places)-1]
	return last
}

func (h *running) next() time.Time {
	if len(h.places) == 0 {
		return time.Time{}
	}
	return h.runs[h.places[0]].end
}
