package orchestration

import (
	"container/heap"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
)

// A jointSimulation runs rollouts side by side on simulated time. At each instant
// it takes all ends first. Then each rollout, in order, starts all that it can.
type jointSimulation struct {
	world   *simulatedWorld
	members []*simulation
	// superseding are the members that have yet to take runtimes from others.
	superseding []*simulation
}

// simulatedWorld is what simulated rollouts share: the time, the runtimes' locks, and who is down.
type simulatedWorld struct {
	now    time.Time
	whatIf WhatIf
	fails  map[string]bool

	running runningHeap
	// locks is nil if there is only one rollout. It leaves out the locks that say nothing.
	locks   map[string]claim.Lock
	waiters map[string][]runRef // by the runtime whose lock they wait for
	// guards has a copy of each of the rollouts' guards, by the original.
	guards map[*down.Census]*down.Census
}

// runRef names the run of one rollout's operation.
type runRef struct {
	member *simulation
	index  int
}

func (ref runRef) run() *run             { return &ref.member.runs[ref.index] }
func (ref runRef) operation() *operation { return ref.member.r.operations[ref.index] }

// simulate runs one rollout alone.
func (r *rollout) simulate(ctx context.Context, whatIf WhatIf, now time.Time) (*simulation, error) {
	j, err := newJointSimulation([]*rollout{r}, whatIf, now)
	if err != nil {
		return nil, err
	}
	return j.members[0], j.run(ctx, nil)
}

// newJointSimulation takes rollouts in the order of their submission. It changes nothing in them.
func newJointSimulation(rollouts []*rollout, whatIf WhatIf, now time.Time) (*jointSimulation, error) {
	if err := checkForecast(rollouts, whatIf); err != nil {
		return nil, err
	}
	world := &simulatedWorld{now: now, whatIf: whatIf, fails: map[string]bool{}, guards: forkGuards(rollouts, now)}
	for _, id := range whatIf.Failures {
		world.fails[id] = true
	}
	if len(rollouts) > 1 {
		world.locks = map[string]claim.Lock{}
		world.waiters = map[string][]runRef{}
	}
	j := &jointSimulation{world: world}
	for _, r := range rollouts {
		member := newSimulation(r, world)
		j.members = append(j.members, member)
		if len(r.spec().Supersedes) > 0 && !r.halted() {
			j.superseding = append(j.superseding, member)
		}
	}
	return j, nil
}

func checkForecast(rollouts []*rollout, whatIf WhatIf) error {
	var f faults
	for _, r := range rollouts {
		lacksEstimate := func(op *operation) bool { return !r.committed.seen(op.State).Ended() && r.estimate(op) == 0 }
		if !slices.ContainsFunc(r.operations, lacksEstimate) {
			continue
		}
		spec := "the spec"
		if len(rollouts) > 1 {
			spec = fmt.Sprintf("the spec of %q", r.id())
		}
		f.check("estimate", fmt.Errorf(`a forecast needs to know how long an operation takes; add one to %s, such as "estimate: 30m"`, spec))
	}
	known := func(place, id string) {
		if !slices.ContainsFunc(rollouts, func(r *rollout) bool { return r.byRuntime[id] != nil }) {
			f.check(place, fmt.Errorf("runtime %q is not among the targets", record.Clip(id)))
		}
	}
	for _, id := range sortedKeys(whatIf.Durations) {
		known("durations", id)
		f.check("durations."+id, notNegative(whatIf.Durations[id]))
	}
	for _, id := range whatIf.Failures {
		known("failures", id)
	}
	f.check("approvalDelay", notNegative(whatIf.ApprovalDelay))
	return f.err()
}

// forkGuards returns copies of the rollouts' guards that a simulation may change.
func forkGuards(rollouts []*rollout, now time.Time) map[*down.Census]*down.Census {
	byID := map[string]*rollout{}
	for _, r := range rollouts {
		byID[r.id()] = r
	}
	// Only the simulated operations go on. Any other is taken to succeed at once.
	settle := func(runtime string, c down.Condition) down.Condition {
		r := byID[c.Rollout]
		switch {
		case !c.InProgress:
		case r == nil || r.byRuntime[runtime] == nil:
			c.InProgress = false
			c.Ended = now
		case r.byRuntime[runtime].State != InProgress:
			c = r.committed.ending(r.byRuntime[runtime].State, now).Apply(c) // The owner has yet to commit that.
		}
		return c
	}
	forks := map[*down.Census]*down.Census{}
	for _, r := range rollouts {
		if r.guards != nil && forks[r.guards] == nil {
			// Until the whole fleet has been listed, the targets are all that is known of it.
			targeted := func() *down.Survey { return down.NewSurvey(r.policy.Value, targetedBy(rollouts), now) }
			forks[r.guards] = r.guards.Fork(targeted, settle)
		}
	}
	return forks
}

func targetedBy(rollouts []*rollout) (runtimes []Runtime) {
	for _, r := range rollouts {
		for _, op := range r.operations {
			runtimes = append(runtimes, op.Runtime)
		}
	}
	return runtimes
}

// run goes on until nothing more can happen or, unless it is nil, the given member has finished.
func (j *jointSimulation) run(ctx context.Context, of *simulation) error {
	for _, member := range j.members {
		if err := member.setOut(ctx); err != nil {
			return err
		}
	}
	for {
		next, err := j.step(ctx)
		if err != nil || of != nil && of.finished() {
			return err
		}
		if next.IsZero() {
			break
		}
		j.world.now = next
	}
	for _, member := range j.members {
		member.conclude()
	}
	return nil
}

// step does all that happens at the present instant, and returns the next at which something may, or zero.
func (j *jointSimulation) step(ctx context.Context) (next time.Time, err error) {
	anyEnded, err := j.world.endDue()
	if err != nil {
		return next, err
	}
	if err := j.supersede(); err != nil {
		return next, err
	}
	for _, member := range j.members {
		if member.hasNews(anyEnded) {
			if err := member.startAll(ctx); err != nil {
				return next, err
			}
		}
		next = soonest(next, member.wake)
	}
	return soonest(next, j.world.running.next()), nil
}

// supersede has rollouts give way to those whose start time has come.
func (j *jointSimulation) supersede() error {
	var later []*simulation
	for _, successor := range j.superseding {
		if j.world.now.Before(successor.r.spec().Start) {
			later = append(later, successor)
			continue
		}
		if successor.plan().Halt.Cause != "" {
			continue // It pauses as it begins, and so takes nothing.
		}
		for _, old := range j.members {
			if old.finished() || !successor.r.committed.header.supersedes(&old.r.committed.header) {
				continue
			}
			if err := old.giveWay(successor.r); err != nil {
				return err
			}
		}
	}
	j.superseding = later
	return nil
}

// begin takes the lock of a run that has started, counts it for the guards, and decides how it ends.
func (w *simulatedWorld) begin(ref runRef) {
	r, op, run := ref.member.r, ref.operation(), ref.run()
	id := op.Runtime.ID
	if w.locks != nil {
		w.locks[id] = w.locks[id].Taken(r.committed.header.claimant())
	}
	for _, guards := range w.guards {
		if c := guards.Condition(id); !c.InProgress {
			guards.Set(id, c.Start(r.id(), op.Runtime.Labels, run.start))
		}
	}

	run.fails = w.fails[id]
	took, given := w.whatIf.Durations[id]
	if timeout := r.spec().Timeout; !given {
		took = r.estimate(op)
	} else if timeout > 0 && took >= timeout {
		took = timeout
		run.fails = true
	}
	run.end = latest(run.start.Add(took), w.now)
	heap.Push(&w.running, ref)
}

// endDue ends the runs whose time has come, and reports whether there were any.
func (w *simulatedWorld) endDue() (anyEnded bool, err error) {
	for len(w.running) > 0 && !w.running.next().After(w.now) {
		anyEnded = true
		ref := heap.Pop(&w.running).(runRef)
		state := Succeeded
		if ref.run().fails {
			state = Failed
		}
		id := ref.operation().Runtime.ID
		for _, guards := range w.guards {
			guards.Set(id, ref.member.r.committed.ending(state, w.now).Apply(guards.Condition(id)))
			if state == Succeeded {
				guards.Heal(id)
			}
		}
		if err := ref.member.end(ref.index, state); err != nil {
			return anyEnded, err
		}
		if err := w.unlock(id); err != nil {
			return anyEnded, err
		}
	}
	return anyEnded, nil
}

func (w *simulatedWorld) unlock(runtime string) error {
	if w.locks == nil {
		return nil
	}
	if free := w.locks[runtime].Freed(); free.IsUnused() {
		delete(w.locks, runtime)
	} else {
		w.locks[runtime] = free
	}
	waiters := w.waiters[runtime]
	delete(w.waiters, runtime)
	for _, ref := range waiters {
		ref.run().locked = false
		if err := ref.member.update(ref.index); err != nil {
			return err
		}
	}
	return nil
}

// runningHeap has the runs in progress, by their ends.
type runningHeap []runRef

func (h runningHeap) Len() int           { return len(h) }
func (h runningHeap) Less(i, j int) bool { return h[i].run().end.Before(h[j].run().end) }
func (h runningHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runningHeap) Push(x any)        { *h = append(*h, x.(runRef)) }

func (h *runningHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// next is the first end, or zero.
func (h runningHeap) next() time.Time {
	if len(h) == 0 {
		return time.Time{}
	}
	return h[0].run().end
}
