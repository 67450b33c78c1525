package orchestration

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/outbox"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// A simulation is the third driver of the strategy. It reads a rollout and
// changes nothing in it.
type simulation struct {
	r      *rollout
	whatIf WhatIf
	fails  map[string]bool

	now      time.Time
	config   strategy.Config
	waves    *strategy.Waves
	round    int
	openings outbox.Openings
	approval time.Time // when the awaited approval comes
	running  running

	runs   []run // by the operation's index
	course []ForecastWave
	finish time.Time
	pause  *Pause
}

// run is what becomes of one operation.
type run struct {
	state      State
	start, end time.Time
	window     window.Span
	forced     bool
	notices    *outbox.Log
}

func (r *rollout) simulate(ctx context.Context, whatIf WhatIf, now time.Time) (*simulation, error) {
	s := &simulation{r: r, whatIf: whatIf, now: now, config: r.strategyConfig(), round: r.committed.header.Checkpoint.Round}
	if err := s.check(); err != nil {
		return nil, err
	}
	if r.guards != nil {
		s.config.Guards = s.forkGuards()
	}
	s.runs = make([]run, len(r.operations))
	s.running.runs = s.runs
	for i, op := range r.operations {
		s.runs[i] = run{state: r.committed.seen(op.State), start: op.StartedAt, end: op.EndedAt, window: op.Window, forced: op.Forced, notices: op.Notices}
		if op.State == InProgress {
			s.begin(i)
		}
	}
	checkpoint := r.committed.header.Checkpoint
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

// forkGuards returns guards that the simulation may change.
func (s *simulation) forkGuards() *strategy.Guards {
	r := s.r
	// Until the whole fleet has been listed, the targets are all that is known of it.
	targeted := func() *strategy.Survey {
		runtimes := make([]Runtime, len(r.operations))
		for i, op := range r.operations {
			runtimes[i] = op.Runtime
		}
		return strategy.NewSurvey(r.policy.Value, runtimes, s.now)
	}
	return r.guards.Fork(targeted, func(runtime string, c strategy.Condition) strategy.Condition {
		op := r.byRuntime[runtime]
		switch {
		case !c.InProgress:
		case c.Rollout != r.id() || op == nil:
			c.InProgress = false
			c.Ended = s.now
		case op.State != InProgress:
			c = c.End(r.spec().Kind, strategy.State(op.State), s.now) // The owner has yet to commit that.
		}
		return c
	})
}

// countStart and countEnd tell the guards of a run.
func (s *simulation) countStart(op *operation) {
	if guards := s.config.Guards; guards != nil {
		id := op.Runtime.ID
		guards.Set(id, guards.Condition(id).Start(s.r.id(), op.Runtime.Labels, s.now))
	}
}

func (s *simulation) countEnd(op *operation, state State) {
	guards, id := s.config.Guards, op.Runtime.ID
	if guards == nil {
		return
	}
	guards.Set(id, s.r.committed.ending(&operationRecord{State: state}, s.now).Apply(guards.Condition(id)))
	if state == Succeeded {
		guards.Heal(id)
	}
}

func (s *simulation) check() error {
	var f faults
	if slices.ContainsFunc(s.r.operations, func(op *operation) bool { return !s.r.committed.seen(op.State).Ended() && s.r.estimate(op) == 0 }) {
		f.check("estimate", errors.New(`a forecast needs to know how long an operation takes; add one to the spec, such as "estimate: 30m"`))
	}
	known := func(place, id string) {
		if s.r.byRuntime[id] == nil {
			f.check(place, fmt.Errorf("runtime %q is not among the targets", record.Clip(id)))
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

// operation is a copy of an operation as the simulation has it. What is only
// waiting for the resolver, the factory or another orchestration is taken to be free.
func (s *simulation) operation(i int) operation {
	original := s.r.operations[i]
	if !original.State.Ended() {
		s.r.scheduleOf(original) // Its copies then share the schedule.
	}
	op := *original
	op.State = s.runs[i].state
	op.Notices = s.runs[i].notices
	op.AwaitsResolver = false
	op.AwaitsFactory = false
	op.keptOut = nil
	if !original.State.Ended() {
		op.Round = int32(s.round)
	}
	return op
}

func (s *simulation) item(i int) strategy.Item {
	op := s.operation(i)
	return s.r.item(&op)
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
			i := s.r.byRuntime[start.ID].index
			s.runs[i].state = InProgress
			s.runs[i].start = s.now
			s.runs[i].window = start.Window
			s.runs[i].forced = s.r.isForced(s.r.operations[i], s.now)
			s.begin(int(i))
			s.waves.Started(start.ID, s.now)
			s.countStart(s.r.operations[i])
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
	switch h := &s.r.committed.header; {
	case h.State.Ended():
		s.finish = h.EndedAt
	case plan.Done || h.State == Canceling:
		s.finish = s.now
	case h.Pause != nil:
		s.pause = new(*h.Pause)
	case s.r.heldByPauseOfAll():
		s.pause = &Pause{Cause: strategy.CauseUser, Message: s.r.committed.pauseOfAll().String()}
	default:
		s.pause = s.r.obstacle(plan)
	}
}

// begin decides when an operation that has started ends.
func (s *simulation) begin(i int) {
	op := s.r.operations[i]
	took, given := s.whatIf.Durations[op.Runtime.ID]
	if timeout := s.r.spec().Timeout; !given {
		took = s.r.estimate(op)
	} else if timeout > 0 && took >= timeout {
		took = timeout
		s.fails[op.Runtime.ID] = true
	}
	s.runs[i].end = latest(s.runs[i].start.Add(took), s.now)
	heap.Push(&s.running, i)
}

func (s *simulation) endDue() error {
	for s.running.Len() > 0 && !s.running.next().After(s.now) {
		i := heap.Pop(&s.running).(int)
		s.runs[i].state = Succeeded
		if s.fails[s.r.operations[i].Runtime.ID] {
			s.runs[i].state = Failed
		}
		s.countEnd(s.r.operations[i], s.runs[i].state)
		if err := s.waves.Update(s.item(i)); err != nil {
			return err
		}
	}
	return nil
}

// announce sends and delivers the notices of waves whose opening has become
// known. A later notice for a missed window would hold nothing back, so none is.
func (s *simulation) announce(plan strategy.Plan) (bool, error) {
	if !s.r.spec().notifies() || s.r.halted() || plan.Halt.Cause != "" {
		return false, nil
	}
	first, news := s.openings.Update(s.waves)
	if !news {
		return false, nil
	}
	for i, original := range s.r.operations {
		opens, known := s.openings.Of(original.Wave)
		if original.Wave < first || !known || s.runs[i].state != Pending {
			continue
		}
		op := s.operation(i)
		for range 2 { // One may be on its way already.
			s.r.reviewNotices(&op, opens, s.now)
			for op.Notices.Undelivered() > 0 {
				s.r.markDelivered(&op, s.now)
			}
		}
		s.runs[i].notices = op.Notices
		if err := s.waves.Update(s.r.item(&op)); err != nil {
			return false, err
		}
	}
	return true, nil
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
	if len(s.config.Waves) == 0 {
		return
	}
	checkpoint := s.waves.Checkpoint()
	name := s.config.WaveName(checkpoint.Wave)
	if len(s.course) == 0 {
		s.course = []ForecastWave{{Name: name}}
		if !s.r.working.Sealed {
			s.course[0].Opens = latest(s.now, s.config.Start)
		}
	}
	current := &s.course[len(s.course)-1]
	if current.Name != name {
		if current.Passes.IsZero() {
			current.Passes = s.now
			current.SoakUntil = s.now
		}
		s.course = append(s.course, ForecastWave{Name: name, Opens: s.now})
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
		wait := s.waves.Explain(op.Runtime.ID, s.now)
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

// running is a heap of the indexes of the runs in progress, by their ends.
type running struct {
	runs    []run
	indexes []int
}

func (h *running) Len() int { return len(h.indexes) }
func (h *running) Less(i, j int) bool {
	return h.runs[h.indexes[i]].end.Before(h.runs[h.indexes[j]].end)
}
func (h *running) Swap(i, j int) { h.indexes[i], h.indexes[j] = h.indexes[j], h.indexes[i] }
func (h *running) Push(x any)    { h.indexes = append(h.indexes, x.(int)) }

func (h *running) Pop() any {
	last := h.indexes[len(h.indexes)-1]
	h.indexes = h.indexes[:len(h.indexes)-1]
	return last
}

func (h *running) next() time.Time {
	if len(h.indexes) == 0 {
		return time.Time{}
	}
	return h.runs[h.indexes[0]].end
}
