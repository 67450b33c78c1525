package orchestration

import (
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/strategy"
)

// This file translates a rollout for the strategy. It changes no stored fact,
// though a plan may move the strategy's checkpoint ahead of the stored one.

// dropStrategy has the strategy built anew when it is next needed. It must follow
// any change of what that was built from, other than of single operations.
func (r *rollout) dropStrategy() { r.waves = nil }

// item is an operation as the strategy sees it.
func (r *rollout) item(op *operation) strategy.Item {
	item := strategy.Item{
		ID: op.Runtime.ID, Labels: op.Runtime.Labels, Estimate: op.Estimate, Immediate: op.Immediate, Deferrals: int(op.Deferrals),
		State: strategy.State(r.committed.seen(op.State)), Inserted: op.Uncounted, Wave: op.Wave, Round: int(op.Round),
	}
	if !op.State.Ended() {
		item.Schedule = r.scheduleOf(op)
		item.Hold = r.hold(op)
	}
	if r.spec().DryRun {
		item.Wave = 0
	}
	return item
}

func (r *rollout) request(op *operation) claim.Request {
	h := &r.committed.header
	return claim.Request{Claimant: h.claimant(), Retry: op.Retry, Reverts: h.revertedClaimant()}
}

// keptOut returns why a lock keeps a pending operation waiting, or nil if it does not.
func (r *rollout) keptOut(op *operation, lock claim.Lock) *claim.Verdict {
	verdict := claim.Admit(r.request(op), claim.Facts{Lock: lock})
	if verdict.Ruling != claim.Locked && verdict.Ruling != claim.Unreadable {
		return nil
	}
	return &verdict
}

// hold is the most lasting of the reasons to wait that the strategy cannot see.
func (r *rollout) hold(op *operation) strategy.Hold {
	notifies := r.spec().notifies()
	switch {
	case op.State != Pending:
		return strategy.Hold{}
	case op.Missing || op.AwaitsResolver:
		return strategy.Hold{Code: strategy.WaitUnlisted}
	case op.AwaitsFactory:
		return strategy.Hold{Code: strategy.WaitDeferred}
	case notifies && !op.Notices.Told():
		return strategy.Hold{Code: strategy.WaitNotice}
	case op.keptOut != nil:
		return strategy.Hold{Code: strategy.WaitLocked}
	}
	var hold strategy.Hold
	extend := func(code strategy.Code, until time.Time) {
		if until.After(hold.Until) {
			hold = strategy.Hold{Code: code, Until: until}
		}
	}
	extend(strategy.WaitStartTime, r.committed.header.postponement(op.NotBefore))
	extend(strategy.WaitDeferred, op.NextCall)
	if notifies {
		extend(strategy.WaitNotice, op.Notices.Promised(op.Immediate))
	}
	return hold
}

func (r *rollout) estimate(op *operation) time.Duration {
	return r.spec().pace().EstimateOf(strategy.Item{Estimate: op.Estimate})
}

// chooseWaves returns the wave that each operation belongs in, by its index.
func (r *rollout) chooseWaves(now time.Time) []int {
	spec := r.spec()
	chosen := make([]int, len(r.operations))
	if len(spec.Waves) == 0 {
		return chosen
	}
	items := make([]strategy.Item, len(r.operations))
	for i, op := range r.operations {
		items[i] = r.item(op)
	}
	spec.strategy().Assign(items, latest(spec.Start, now.Add(spec.Notice)))
	for i := range items {
		chosen[i] = items[i].Wave
	}
	return chosen
}

func (r *rollout) strategyConfig() strategy.Config {
	if r.spec().DryRun {
		return strategy.Config{}
	}
	config := r.spec().strategy()
	config.Verify = r.committed.header.Verified
	config.LastStart = r.working.lastStart
	config.Guards = r.guards
	return config
}

// newWaves builds a strategy from nothing but stored facts, which is why a
// restart changes no decision. It asks for each item by its operation's index.
func (r *rollout) newWaves(config strategy.Config, checkpoint strategy.Checkpoint, item func(int) strategy.Item) (*strategy.Waves, error) {
	waves, err := strategy.NewWaves(config, checkpoint)
	for i := 0; err == nil && i < len(r.operations); i++ {
		err = waves.Insert(item(i))
	}
	if err != nil {
		return nil, record.Damaged(headerTable.Key(r.id()), err)
	}
	waves.SetPaused(r.halted())
	return waves, nil
}

// plan asks the strategy what to do now. Until the operations exist, that is nothing.
func (r *rollout) plan(now time.Time) (strategy.Plan, error) {
	if !r.working.Created {
		return strategy.Plan{}, nil
	}
	if r.waves == nil {
		item := func(i int) strategy.Item { return r.item(r.operations[i]) }
		waves, err := r.newWaves(r.strategyConfig(), r.committed.header.Checkpoint, item)
		if err != nil {
			return strategy.Plan{}, err
		}
		r.waves = waves
	}
	r.waves.SetPaused(r.halted())
	return r.waves.Next(now), nil
}

// wavesAreAhead reports whether the strategy has passed or opened a wave, or
// heard a verdict, that is not committed.
func (r *rollout) wavesAreAhead() bool {
	return r.waves != nil && !r.waves.Checkpoint().Equal(r.committed.header.Checkpoint)
}

// halted reports whether nothing may start and no wave may open, whatever the strategy thinks.
func (r *rollout) halted() bool {
	return r.state() == Paused || r.state().closed() || r.vanished() || r.unhealthy() || r.heldByPauseOfAll()
}

// heldByPauseOfAll reports whether the pause of everything keeps some work back.
// An orchestration that has nothing more to start goes on to its end.
func (r *rollout) heldByPauseOfAll() bool {
	if r.committed.pauseOfAll() == nil || r.spec().DryRun {
		return false
	}
	return r.committed.tally().Pending > 0 || r.working.unsaved.len() > 0
}

// vanished reports whether the runtimes have vanished, and nobody has accepted that.
func (r *rollout) vanished() bool {
	return r.working.Vanished && r.committed.header.AcceptedVanishing != r.working.Vanishings
}

// obstacle is the cause, other than a person, for which the orchestration must be paused, or nil.
func (r *rollout) obstacle(plan strategy.Plan) *Pause {
	switch {
	case r.vanished() && r.working.ListedNow > 0:
		return &Pause{Cause: strategy.CauseVanished, Message: fmt.Sprintf("the resolver suddenly lists only %d of %d runtimes",
			r.working.ListedNow, r.working.ListedBefore)}
	case r.vanished():
		return &Pause{Cause: strategy.CauseVanished, Message: "the resolver suddenly lists no runtime at all"}
	case plan.Halt.Cause != "":
		return &Pause{Cause: plan.Halt.Cause, Message: record.Clip(plan.Halt.Message)}
	case r.unhealthy():
		return r.unhealthyPause()
	}
	return nil
}
