package orchestration

import (
	"context"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/outbox"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// A simulation is the third driver of the strategy. It plays one rollout's owner
// in a simulated world, and changes nothing in the rollout.
type simulation struct {
	r     *rollout
	world *simulatedWorld

	config   strategy.Config
	waves    *strategy.Waves
	openings outbox.Openings
	approval time.Time // when the awaited approval comes
	// lapsing has the operations that are immediate until a time, soonest first.
	lapsing []*operation
	// groups has the operations of each group of the order. It is nil until needed.
	groups map[string][]*operation

	// changed says that the strategy has been told something since the last plan.
	changed     bool
	halt        strategy.Halt // the last that a plan had, or zero
	awaitsGuard bool
	wake        time.Time // zero if only another's end can change anything
	plans       int

	runs []run // by the operation's index
	// running counts the runs in progress, and peak is the most that a start has made them.
	running, peak int
	course        []ForecastWave
	finish        time.Time
	pause         *Pause
}

// run is what becomes of one operation.
type run struct {
	state          State
	start, end     time.Time
	window         window.Span
	notices        *outbox.Log
	forced         bool
	waitedForGuard bool
	// fails says how it ends, once it has started.
	fails bool
	// locked says that it waits for another rollout's operation.
	locked bool
}

func newSimulation(r *rollout, world *simulatedWorld) *simulation {
	s := &simulation{r: r, world: world, config: r.strategyConfig(), runs: make([]run, len(r.operations)), changed: true}
	s.config.Guards = world.guards[r.guards]
	s.config.Verify = false
	for i, op := range r.operations {
		s.runs[i] = run{state: r.committed.seen(op.State), start: op.StartedAt, end: op.EndedAt, window: op.Window, forced: op.Forced, notices: op.Notices}
		if op.State == InProgress {
			s.running++
			world.begin(runRef{member: s, index: i})
		}
		if op.State == Pending && !op.ImmediateUntil.IsZero() {
			s.lapsing = append(s.lapsing, op)
		}
	}
	slices.SortFunc(s.lapsing, func(a, b *operation) int { return a.ImmediateUntil.Compare(b.ImmediateUntil) })
	return s
}

// setOut builds the strategy.
func (s *simulation) setOut(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	checkpoint := s.r.committed.header.Checkpoint
	if s.r.waves != nil {
		checkpoint = s.r.waves.Checkpoint()
	}
	for _, w := range s.config.Waves {
		if w.Approval && s.world.whatIf.ApprovalDelay == 0 {
			checkpoint = checkpoint.Approve(w.Name)
		}
	}
	return s.build(checkpoint)
}

func (s *simulation) build(checkpoint strategy.Checkpoint) (err error) {
	s.waves, err = s.r.newWaves(s.config, checkpoint, s.item)
	return err
}

// operation is a copy of an operation as the simulation has it.
func (s *simulation) operation(i int) operation {
	original := s.r.operations[i]
	if !original.State.Ended() {
		s.r.scheduleOf(original) // Its copies then share the schedule.
	}
	op := *original
	op.State = s.runs[i].state
	op.Notices = s.runs[i].notices
	op.takeAsFree()
	if s.runs[i].locked {
		op.keptOut = &claim.Verdict{Ruling: claim.Locked}
	}
	op.lapse(s.world.now)
	if !original.State.Ended() {
		op.Round = int32(s.r.committed.header.Checkpoint.Round)
	}
	return op
}

// takeAsFree lifts the holds that may end at any moment, for a reader who looks
// ahead: those that wait for the resolver, the factory or another orchestration.
func (op *operation) takeAsFree() {
	op.AwaitsResolver = false
	op.AwaitsFactory = false
	op.keptOut = nil
}

func (s *simulation) item(i int) strategy.Item {
	op := s.operation(i)
	return s.r.item(&op)
}

// update tells the strategy of a run that has changed.
func (s *simulation) update(i int) error {
	s.changed = true
	return s.waves.Update(s.item(i))
}

func (s *simulation) finished() bool { return !s.finish.IsZero() }

// hasNews reports whether a new plan could differ from the last, given whether any run in the world has just ended.
func (s *simulation) hasNews(anyEnded bool) bool {
	due := !s.wake.IsZero() && !s.wake.After(s.world.now)
	return !s.finished() && (s.changed || due || s.awaitsGuard && anyEnded)
}

// startAll follows the strategy's plans until it has nothing more to start at this instant.
func (s *simulation) startAll(ctx context.Context) error {
	now := s.world.now
	for ; len(s.lapsing) > 0 && !s.lapsing[0].ImmediateUntil.After(now); s.lapsing = s.lapsing[1:] {
		if err := s.update(int(s.lapsing[0].index)); err != nil {
			return err
		}
	}
	for {
		s.plans++
		if s.plans%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		plan := s.plan()
		acted, err := s.follow(plan)
		if err != nil {
			return err
		}
		if !acted {
			s.rest(plan)
			return nil
		}
	}
}

// plan asks the strategy what to do now. A halt pauses the rollout for good, as only a person ends a pause.
func (s *simulation) plan() strategy.Plan {
	plan := s.waves.Next(s.world.now)
	s.trace()
	if plan.Halt.Cause != "" {
		s.halt = plan.Halt
		s.waves.SetPaused(true)
	}
	return plan
}

// follow does the first thing that a plan allows, and reports whether there was any.
func (s *simulation) follow(plan strategy.Plan) (acted bool, err error) {
	if announced, err := s.announce(plan); announced || err != nil {
		return announced, err
	}
	if len(plan.Start) == 0 {
		return s.approve()
	}
	for _, start := range plan.Start {
		if err := s.admit(start); err != nil {
			return true, err
		}
	}
	return true, nil
}

// rest notes when to plan again, after a plan that allowed nothing.
func (s *simulation) rest(plan strategy.Plan) {
	s.changed = false
	s.awaitsGuard = plan.Guards != down.NoWait
	s.wake = soonest(plan.Wake, s.approval)
	if len(s.lapsing) > 0 {
		s.wake = soonest(s.wake, s.lapsing[0].ImmediateUntil)
	}
	switch h := &s.r.committed.header; {
	case h.State.Ended():
		s.finish = h.EndedAt
	case plan.Done || h.State == Canceling && s.running == 0:
		s.finish = s.world.now
	}
	if s.finished() {
		s.wake = time.Time{}
	}
}

// admit does with a proposed start what an owner would.
func (s *simulation) admit(start strategy.Start) error {
	op := s.r.byRuntime[start.ID]
	i := int(op.index)
	if s.runs[i].state != Pending {
		return nil // It was skipped with an earlier one of the same plan.
	}
	verdict := claim.Admit(s.r.request(op), claim.Facts{Lock: s.world.locks[start.ID]})
	if foregone, ok := s.r.foregone[op]; ok && verdict.Ruling == claim.Admitted {
		verdict = foregone
	}
	switch verdict.Ruling {
	case claim.Admitted:
		s.start(i, start.Window)
		return nil
	case claim.Locked, claim.Unreadable:
		s.runs[i].locked = true
		s.world.waiters[start.ID] = append(s.world.waiters[start.ID], runRef{member: s, index: i})
		return s.update(i)
	case claim.Outdated:
		return s.callOff(op, Failed)
	case claim.Overtaken:
		for _, member := range s.groupOf(op) {
			if !s.r.comesAfter(member, op) {
				continue
			}
			if err := s.callOff(member, Skipped); err != nil {
				return err
			}
		}
	case claim.MovedOn, claim.Superseded:
	}
	return s.callOff(op, Skipped)
}

func (s *simulation) start(i int, in window.Span) {
	op, run, now := s.operation(i), &s.runs[i], s.world.now
	run.state = InProgress
	run.start = now
	run.window = s.r.usablePart(&op, in)
	run.forced = s.r.isForced(&op, now)
	run.waitedForGuard = s.waves.WaitedForGuard(op.Runtime.ID)
	s.running++
	s.peak = max(s.peak, s.running)
	s.waves.Started(op.Runtime.ID, now)
	s.config.LastStart = now
	s.world.begin(runRef{member: s, index: i})
}

func (s *simulation) end(i int, state State) error {
	s.running--
	s.runs[i].state = state
	return s.update(i)
}

// callOff ends an operation without starting it, if it is still pending.
func (s *simulation) callOff(op *operation, state State) error {
	run := &s.runs[op.index]
	if run.state != Pending {
		return nil
	}
	run.state = state
	return s.update(int(op.index))
}

// giveWay skips the pending operations on the runtimes of a rollout that supersedes this one.
func (s *simulation) giveWay(successor *rollout) error {
	s.plan() // It came first, so a halt that is due at this instant comes first too.
	for _, claimed := range successor.operations {
		op := s.r.byRuntime[claimed.Runtime.ID]
		if op == nil || !claimed.claimsRuntime() {
			continue
		}
		if err := s.callOff(op, Skipped); err != nil {
			return err
		}
	}
	return nil
}

// groupOf returns the operations in the same group of the order. There are none if it is a group of its own.
func (s *simulation) groupOf(op *operation) []*operation {
	order := s.config.Order
	if order == nil {
		return nil
	}
	if s.groups == nil {
		s.groups = map[string][]*operation{}
		for _, member := range s.r.operations {
			if group := order.Group(member.Runtime.Labels); group != "" {
				s.groups[group] = append(s.groups[group], member)
			}
		}
	}
	return s.groups[order.Group(op.Runtime.Labels)]
}

// conclude says why a rollout has not finished, once nothing more can happen.
func (s *simulation) conclude() {
	if s.finished() {
		return
	}
	obstacle := s.r.obstacle(s.plan())
	switch pause := s.r.committed.header.Pause; {
	case pause != nil:
		s.pause = new(*pause)
	case s.r.heldByPauseOfAll():
		s.pause = &Pause{Cause: strategy.CauseUser, Message: s.r.committed.pauseOfAll().String()}
	case obstacle == nil && s.halt.Cause != "":
		s.pause = &Pause{Cause: s.halt.Cause, Message: record.Clip(s.halt.Message), Cleared: true}
	default:
		s.pause = obstacle
	}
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
		s.r.tellAtOnce(&op, opens, s.world.now)
		s.runs[i].notices = op.Notices
		if err := s.waves.Update(s.r.item(&op)); err != nil {
			return false, err
		}
	}
	return true, nil
}

// approve gives an approval once it has been awaited for the delay.
func (s *simulation) approve() (bool, error) {
	if s.world.whatIf.ApprovalDelay == 0 {
		return false, nil
	}
	progress := s.waves.Progress(s.world.now)
	switch {
	case !progress.AwaitingApproval || s.r.halted():
		s.approval = time.Time{}
	case s.approval.IsZero():
		s.approval = s.world.now.Add(s.world.whatIf.ApprovalDelay)
	case !s.world.now.Before(s.approval):
		s.approval = time.Time{}
		return true, s.build(s.waves.Checkpoint().Approve(progress.Approval))
	}
	return false, nil
}
