package promises

import (
	"slices"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// This file has the order within a group, and a wave's own pace. It works out groups and ranks itself.

// inventOrder uses labels that change, so that there are failovers and runtimes that move to another group.
func inventOrder(d dice) *strategy.Order {
	return pick(d,
		&strategy.Order{Per: "region", By: "plan", Values: []string{"trial", "paid"}},
		&strategy.Order{Per: "region", By: "plan", Values: []string{"paid"}},
		&strategy.Order{Per: "plan", By: "region", Values: []string{"us", "eu"}},
	)
}

// inventWavesPace gives some waves the keys that the spec has too.
func inventWavesPace(d dice, spec orchestration.Spec) []orchestration.Wave {
	waves, none := slices.Clone(spec.Waves), strategy.Amount{}
	for i := range waves {
		waves[i].Parallel, waves[i].MaxFailures = none, none
		if !spec.Parallel.IsZero() {
			waves[i].Parallel = pick(d, none, none, strategy.Count(1), strategy.Percent(50))
		}
		if !spec.MaxFailures.IsZero() {
			waves[i].MaxFailures = pick(d, none, none, strategy.Count(0), strategy.Percent(50))
		}
	}
	return waves
}

// group returns the latest operations of op's group, op among them.
func (r *rollout) group(op *operation) []*operation {
	order := r.Spec.Order
	if order == nil {
		return []*operation{op}
	}
	return r.where(func(other *operation) bool { return other.Runtime.Labels[order.Per] == op.Runtime.Labels[order.Per] })
}

func (r *rollout) rank(op *operation) int {
	order := r.Spec.Order
	if i := slices.Index(order.Values, op.Runtime.Labels[order.By]); i >= 0 {
		return i
	}
	return len(order.Values)
}

// ahead returns the operations of a lower rank in op's group.
func (r *rollout) ahead(op *operation) []*operation {
	return slices.DeleteFunc(r.group(op), func(other *operation) bool { return other == op || r.rank(other) >= r.rank(op) })
}

func (op *operation) holdsOthersBack() bool {
	return !op.State.Ended() || op.State == orchestration.Failed
}

func (w *world) neverOutOfOrder(r *rollout, op *operation) {
	for _, other := range r.ahead(op) {
		w.require(!other.holdsOthersBack(), "never out of order", "%s started, and %s is %s", op.name, other.name, other.State)
		behindOvertaken := other.State == orchestration.Skipped && other.skippedAsOutrun && op.createdBy <= other.endedBy && !w.fleetChanged
		w.require(!behindOvertaken, "never out of order", "%s started behind %s, which was overtaken", op.name, other.name)
	}
}

// groupsStayTogether keeps the pending operations of a group in one wave. Otherwise they could wait for each other.
func (w *world) groupsStayTogether(r *rollout) {
	if r.Spec.Order == nil || r.Spec.DryRun {
		return
	}
	// A retry is made by a control, and its owner moves it afterwards.
	settled := func(op *operation) bool { return op.State == orchestration.Pending && !op.retry }
	for _, op := range r.where(settled) {
		for _, other := range r.group(op) {
			w.require(!settled(other) || other.Wave == op.Wave, "groups stay together", "%s is in %s, and %s in %s", op.name, op.Wave, other.name, other.Wave)
		}
	}
}

// mayFollowAnOvertaken reports whether the order may have op skipped with one that was overtaken.
func (w *world) mayFollowAnOvertaken(r *rollout, op *operation) bool {
	if r.Spec.Order == nil {
		return false
	}
	ahead := r.ahead(op)
	if w.fleetChanged {
		ahead = r.all // The same commit may bring other labels.
	}
	return slices.ContainsFunc(ahead, func(other *operation) bool { return w.outrun(r, other) })
}

// waveOf returns the wave of an operation and that wave's operations. The wave is zero if the spec has no such one.
func (r *rollout) waveOf(op *operation) (wave orchestration.Wave, members []*operation) {
	if i := r.waveIndex(op.Wave); i < len(r.Spec.Waves) {
		wave = r.Spec.Waves[i]
	}
	return wave, r.where(func(other *operation) bool { return other.Wave == op.Wave })
}

func countIn(ops []*operation, state orchestration.State) (n int) {
	for _, op := range ops {
		if op.State == state && !op.forgiven {
			n++
		}
	}
	return n
}

// wavesKeepTheirOwnPace is promise 2 for a wave's parallel, and the same for its budget.
func (w *world) wavesKeepTheirOwnPace(r *rollout, op *operation) {
	const promise = "waves keep their own pace"
	wave, members := r.waveOf(op)
	size := len(members)
	if w.fleetChanged {
		size = len(r.latest) // Some may have left it.
	}
	if running := countIn(members, orchestration.InProgress); !wave.Parallel.IsZero() {
		w.require(running <= max(1, share(wave.Parallel, size)), promise, "%d of %s are in progress with %s", running, wave.Name, op.name)
	}
	if failures := countIn(members, orchestration.Failed); !wave.MaxFailures.IsZero() {
		w.require(failures <= share(wave.MaxFailures, size), promise, "%s started after %d failures in %s", op.name, failures, wave.Name)
	}
}
