package orchestration

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/orchestration/internal/wake"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// guarding is the owner's part that deals with guards. It gives the rollout the
// manager's guards, has the whole fleet listed for them, and counts the
// orchestration's starts and ends. It changes no operation.
//
// Once a store has had guards, every owner counts. Only one whose policy has
// guards is bound by them.
type guarding struct {
	config guardingConfig
	// hook lists the fleet, when it falls to this owner to do that for the manager.
	hook  hook.Hook
	fleet guard.FleetState

	// turn is held from when the owner decides something that is counted until it has been committed.
	turn *guard.Turn
	// revision is the ledger's, from before the last plan.
	revision int
	// endsFirst keeps starts out of the next commit, so that a busier replica cannot keep answers from being saved.
	endsFirst bool
}

type guardingConfig struct {
	ledger   *guard.Ledger
	fleet    *guard.Fleet
	resolver RuntimeResolver
	interval time.Duration
	now      func() time.Time
	// beginCounting makes the store count operations, and keep their records for a rest.
	beginCounting func(ctx context.Context, rest time.Duration) (storeState, error)
}

func newGuarding(m *Manager) guarding {
	return guarding{
		config: guardingConfig{
			ledger: m.ledger, fleet: &m.fleet, resolver: m.config.Resolver, interval: m.config.ResolveInterval,
			now: m.now, beginCounting: m.beginCounting,
		},
		hook: hook.Hook{Subject: guard.FleetSubject},
	}
}

// step gives the rollout the guards of the manager's policy, which may be nil.
func (g *guarding) step(ctx context.Context, r *rollout, at moment, policy *window.Policy) error {
	g.hook.Collect(at.now)
	if r.state().wasCanceled() {
		g.hook.Interrupt(ErrCanceled)
	}
	guards := policy.Guards()
	if len(guards) == 0 || r.spec().DryRun || r.state().closed() {
		g.fleet = guard.FleetState{}
		r.setGuards(nil)
		return nil
	}
	var rest time.Duration
	for _, each := range guards {
		rest = max(rest, each.Rest)
	}
	if store := r.committed.store; !store.Counted || store.LongestRest < rest {
		state, err := g.config.beginCounting(ctx, rest)
		if err != nil {
			return err
		}
		r.committed.store = state
	}

	pending := r.committed.tally().Pending > 0 || !r.committed.progress.Sealed
	if pending && !at.stopping && !g.hook.Busy() && g.config.fleet.Claim(at.now, at.horizon, g.config.interval) {
		g.listFleet(at)
	}
	g.revision = g.config.ledger.Revision()
	g.fleet = g.config.fleet.State()
	if !pending {
		g.fleet.Due = time.Time{}
		g.fleet.Problem = ""
	}
	r.setGuards(g.config.ledger.Guards(policy, g.fleet.Listing))
	return nil
}

// listFleet hands its outcome to the manager's fleet itself, as the owner may be gone by then.
func (g *guarding) listFleet(at moment) {
	config := g.config
	g.hook.Start(at.host, hook.Work{Callee: "the resolver", Timeout: resolverTimeout, Do: func(ctx context.Context, _ func()) error {
		defer config.ledger.Changed()
		listing := &guard.Listing{At: at.now}
		err := hook.Call(func() error {
			all, err := list(ctx, config.resolver, []source{{targets: All()}})
			for _, l := range all {
				listing.Runtimes = append(listing.Runtimes, Runtime{ID: l.ID, Labels: l.Labels})
			}
			return err
		})
		switch {
		case err == nil:
			config.fleet.Listed(listing, config.now(), config.interval)
		case errors.Is(ctx.Err(), context.Canceled):
			config.fleet.Interrupted()
		default:
			config.fleet.Failed(err, config.now())
		}
		return nil
	}})
}

// problem says why the fleet cannot be listed, or is empty.
func (g *guarding) problem() string {
	if hung := g.hook.Problem(); hung != "" {
		return hung
	}
	return g.fleet.Problem
}

// needsTurn reports whether the next commit may have something to count, or the ledger has to catch up.
func (g *guarding) needsTurn(r *rollout, plan strategy.Plan) bool {
	if !r.committed.store.Guarded || r.spec().DryRun {
		return false
	}
	return len(plan.Start) > 0 || r.guards != nil && g.config.ledger.IsBehind() || len(leavingProgress(r)) > 0
}

// leavingProgress returns the runtimes of the operations that are in progress only in the store.
func leavingProgress(r *rollout) (runtimes []string) {
	for op := range r.working.unsaved.all() {
		if op.leavesProgress() {
			runtimes = append(runtimes, op.Runtime.ID)
		}
	}
	return runtimes
}

func (op *operation) leavesProgress() bool {
	return op.committed.state == InProgress && op.State != InProgress
}

func (g *guarding) takeTurn(ctx context.Context, r *rollout) (err error) {
	g.turn, err = g.config.ledger.TakeTurn(ctx, r.committed.store.LongestRest)
	return err
}

// prepareEnds makes sure that the ledger knows of the operations whose ends are about to be saved.
func (g *guarding) prepareEnds(ctx context.Context, r *rollout) error {
	if g.turn == nil {
		return nil
	}
	return g.turn.ExpectInProgress(ctx, r.id(), leavingProgress(r))
}

// end adds the write that counts an operation's leaving its progress.
func (g *guarding) end(w *record.Writes, r *rollout, op *operation, now time.Time) {
	if g.turn == nil || !op.leavesProgress() {
		return
	}
	// An insert may have replaced it already.
	ended := &op.operationRecord
	if replaced := r.working.replaced[op]; len(replaced) > 0 {
		ended = &replaced[0]
	}
	g.turn.End(w, op.Runtime.ID, r.committed.ending(ended.State, soonest(ended.EndedAt, now)))
}

func (s *summary) ending(state State, at time.Time) guard.Ending {
	spec := &s.header.Spec
	return guard.Ending{Orchestration: s.id, Kind: spec.Kind, Reverts: spec.Reverts, Outcome: down.Outcome(state), At: at}
}

// mayStart reports whether the next commit may have starts, which it may unless they could not be counted.
func (g *guarding) mayStart(r *rollout) bool {
	return !r.committed.store.Guarded || g.turn != nil && g.turn.Covers(r.guards) && !g.endsFirst
}

// start adds the write that counts an operation's start.
func (g *guarding) start(w *record.Writes, r *rollout, op *operation, now time.Time) {
	if g.turn != nil {
		g.turn.Start(w, r.id(), op.Runtime.ID, op.Runtime.Labels, now)
	}
}

// endTurn follows a step that may have taken the turn, given the batch that it has sent, or nil.
func (g *guarding) endTurn(b *batch, landed bool) {
	if g.turn == nil {
		return
	}
	g.turn.Close(landed && !b.raisesFormat)
	g.turn = nil
	g.endsFirst = b != nil && !landed && b.starts > 0 && len(b.saves) > b.starts
}

// awaitChange has the owner woken when an operation that waits for a guard may be free to start.
func (g *guarding) awaitChange(plan strategy.Plan, signal wake.Signal) {
	if plan.Guards != down.NoWait {
		g.config.ledger.AwaitChange(signal, g.revision)
	}
}
