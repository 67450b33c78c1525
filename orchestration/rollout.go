package orchestration

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// rollout is a whole orchestration in memory. The owner, Explain and the
// forecast all put their questions to the strategy through it.
type rollout struct {
	*summary
	milestones milestones // ahead of the summary's while operations are unsaved

	tasks     []*task
	byRuntime map[string]*task

	policy        *window.Policy
	policyJSON    []byte
	policyVersion storage.Version
	calculator    *window.Calculator

	waves *strategy.Waves // nil until needed, and whenever what it was built from has changed
}

// task is a runtime's latest attempt, and what is known of it only in memory.
type task struct {
	attempt
	schedule *window.Schedule // nil until needed
	lockedBy string           // the orchestration that has the runtime's lock

	place int32 // in the rollout's tasks

	version storage.Version
	stored  share
	*bookkeeping
}

func newRollout(s *summary, policy *window.Policy) *rollout {
	r := &rollout{summary: s, milestones: s.progress.milestones, byRuntime: make(map[string]*task, s.stored().total())}
	r.setPolicy(policy)
	return r
}

// loadRollout reads the operations and the last good policy.
func loadRollout(ctx context.Context, store storage.Store, s *summary) (*rollout, error) {
	if err := s.header.Spec.Validate(); err != nil {
		return nil, damaged(headerTable.key(s.id), err)
	}
	r := newRollout(s, nil)
	if err := r.loadPolicy(ctx, store); err != nil {
		return nil, err
	}
	for record, err := range scan(ctx, store, storage.Query{Prefix: operationTable.prefix(s.id)}) {
		if err != nil {
			return nil, err
		}
		t := &task{version: record.Version}
		if err := s.decodeAttempt(record, &t.attempt); err != nil {
			return nil, err
		}
		t.stored = t.share()
		r.add(t)
	}
	return r, nil
}

type policyRecord struct {
	stamp
	Policy json.RawMessage `json:"policy"`
}

func (r *rollout) loadPolicy(ctx context.Context, store storage.Store) error {
	record, err := store.Get(ctx, policyTable.key(r.id))
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var stored policyRecord
	if err := decode(record, &stored); err != nil {
		return err
	}
	policy := new(window.Policy)
	if err := json.Unmarshal(stored.Policy, policy); err != nil {
		return damaged(record.Key, err)
	}
	r.setPolicy(policy)
	r.policyJSON, r.policyVersion = stored.Policy, record.Version
	return nil
}

func (r *rollout) setPolicy(p *window.Policy) {
	r.policy, r.calculator, r.waves = p, window.NewCalculator(p, nil), nil
	for _, t := range r.tasks {
		t.schedule = nil
	}
}

func (r *rollout) add(t *task) {
	t.place, r.tasks = int32(len(r.tasks)), append(r.tasks, t)
	r.byRuntime[t.Runtime.ID] = t
}

func (r *rollout) scheduleOf(t *task) *window.Schedule {
	if t.schedule == nil {
		t.schedule = r.calculator.Schedule(t.Runtime)
		if r.header.Spec.IgnoreWindows {
			t.schedule = t.schedule.IgnoreWindows()
		}
		if r.header.Spec.IgnoreFreezes {
			t.schedule = t.schedule.IgnoreFreezes()
		}
	}
	return t.schedule
}

// item is a task as the strategy sees it.
func (r *rollout) item(t *task) strategy.Item {
	item := strategy.Item{
		ID: t.Runtime.ID, Labels: t.Runtime.Labels, Estimate: t.Estimate, Immediate: t.Immediate,
		State: strategy.State(r.seen(t.State)), Inserted: t.Uncounted, Wave: t.Wave, Round: int(t.Round),
	}
	if !t.State.Ended() {
		item.Schedule, item.Hold = r.scheduleOf(t), r.hold(t)
	}
	if r.header.Spec.DryRun {
		item.Wave = 0
	}
	return item
}

// hold is the most lasting of the reasons to wait that the strategy cannot see.
func (r *rollout) hold(t *task) strategy.Hold {
	notifies := r.header.Spec.notifies()
	switch {
	case t.State != Pending:
		return strategy.Hold{}
	case t.Missing || t.Unconfirmed:
		return strategy.Hold{Code: strategy.WaitUnlisted}
	case t.Unmade:
		return strategy.Hold{Code: strategy.WaitDeferred}
	case notifies && !t.told():
		return strategy.Hold{Code: strategy.WaitNotice}
	case t.lockedBy != "":
		return strategy.Hold{Code: strategy.WaitLocked}
	}
	var hold strategy.Hold
	extend := func(code strategy.Code, until time.Time) {
		if until.After(hold.Until) {
			hold = strategy.Hold{Code: code, Until: until}
		}
	}
	extend(strategy.WaitStartTime, t.NotBefore)
	extend(strategy.WaitDeferred, t.NextCall)
	if notifies {
		extend(strategy.WaitNotice, t.promised())
	}
	return hold
}

// earliest is the first instant from the given one at which the task's schedule lets it start.
func (r *rollout) earliest(t *task, from time.Time) (time.Time, window.Span, bool) {
	return r.item(t).Earliest(from, r.header.Spec.pace())
}

func (r *rollout) estimate(t *task) time.Duration { return cmp.Or(t.Estimate, r.header.Spec.Estimate) }

// lastChance is the first instant at which too little is left of a window that
// the task can use at the given time.
func (r *rollout) lastChance(t *task, span window.Span, at time.Time) time.Time {
	if span.End.IsZero() {
		return at.AddDate(1, 0, 0) // An absent end is further away than that.
	}
	return span.End.Add(min(0, time.Nanosecond-r.estimate(t)))
}

// nextWindow is the first window that a pending task could use, waves aside.
func (r *rollout) nextWindow(t *task, now time.Time) (window.Span, bool) {
	_, span, ok := r.earliest(t, latest(now, r.header.Spec.Start, r.hold(t).Until))
	return span, ok
}

// assignWaves fixes which wave each task is in, and returns those that moved.
func (r *rollout) assignWaves(now time.Time) (moved []*task) {
	spec := &r.header.Spec
	if len(spec.Waves) == 0 {
		return nil
	}
	items := make([]strategy.Item, len(r.tasks))
	for i, t := range r.tasks {
		items[i] = r.item(t)
	}
	spec.strategy().Assign(items, latest(spec.Start, now.Add(spec.Notice)))
	for i, t := range r.tasks {
		if t.Wave != items[i].Wave {
			t.Wave, moved = items[i].Wave, append(moved, t)
		}
	}
	r.waves = nil
	return moved
}

func (r *rollout) strategyConfig() strategy.Config {
	if r.header.Spec.DryRun {
		return strategy.Config{}
	}
	config := r.header.Spec.strategy()
	config.Verify, config.LastStart = r.header.Verified, r.progress.LastStart
	return config
}

// newWaves builds a strategy from nothing but stored facts, which is why a
// restart changes no decision.
func (r *rollout) newWaves(config strategy.Config, checkpoint strategy.Checkpoint, item func(int) strategy.Item) (*strategy.Waves, error) {
	waves, err := strategy.NewWaves(config, checkpoint)
	for i := 0; err == nil && i < len(r.tasks); i++ {
		err = waves.Insert(item(i))
	}
	if err != nil {
		return nil, damaged(headerTable.key(r.id), err)
	}
	waves.SetPaused(r.halted())
	return waves, nil
}

// plan asks the strategy what to do now. Until the operations exist, that is nothing.
func (r *rollout) plan(now time.Time) (_ strategy.Plan, err error) {
	if !r.milestones.Created {
		return strategy.Plan{}, nil
	}
	if r.waves == nil {
		item := func(i int) strategy.Item { return r.item(r.tasks[i]) }
		if r.waves, err = r.newWaves(r.strategyConfig(), r.header.Checkpoint, item); err != nil {
			return strategy.Plan{}, err
		}
	}
	r.waves.SetPaused(r.halted())
	return r.waves.Next(now), nil
}

// halted reports whether the state lets nothing start and no wave open.
func (r *rollout) halted() bool {
	state := r.header.State
	return state == Paused || state.stopped() || state.Ended() || r.vanished()
}

func (r *rollout) vanished() bool {
	return r.milestones.Vanished && r.header.AcceptedVanishing != r.milestones.Vanishings
}

// obstacle is the cause, other than a person, for which it must be paused.
func (r *rollout) obstacle(plan strategy.Plan) *Pause {
	switch {
	case r.vanished():
		return &Pause{Cause: strategy.CauseVanished, Message: "the resolver suddenly lists no runtime at all"}
	case plan.Halt.Cause != "":
		return &Pause{Cause: plan.Halt.Cause, Message: clip(plan.Halt.Message)}
	}
	return nil
}
