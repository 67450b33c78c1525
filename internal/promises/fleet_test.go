package promises

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// This file has the fleet as it changes, the resolver that lists it, and what the managers must make of that.

// A large fleet is one of which more than fewMissing runtimes, and more than half, can vanish.
const (
	largeFleet = 16
	fewMissing = 10
)

func (w *world) changeFleet() {
	w.disturb(2 * resolveInterval)
	w.fleetChanged = true
	r := &w.fleet[w.dice.IntN(len(w.fleet))]
	switch throw := w.dice.IntN(8); {
	case throw == 0:
		w.shortenList(0)
	case throw == 1 || len(w.fleet) == largeFleet && w.dice.chance(50):
		w.shortenList(1 + w.dice.IntN(4))
	case throw < 4:
		w.relabel(r, "region", pick(w.dice, regions...))
	case throw < 6:
		w.relabel(r, "plan", pick(w.dice, plans...))
	default:
		w.unlisted[r.ID] = !w.unlisted[r.ID]
		w.tell("%s is listed: %t", r.ID, !w.unlisted[r.ID])
	}
}

func (w *world) relabel(r *orchestration.Runtime, label, value string) {
	r.Labels = maps.Clone(r.Labels)
	r.Labels[label] = value
	w.tell("%s now has the %s %s", r.ID, label, value)
}

func (w *world) shortenList(to int) {
	d := w.dice.seconds(5, 90)
	w.tell("the resolver lists only %d runtimes for %v", to, d)
	w.spells[listing], w.listLength = time.Now().Add(d), to
	w.disturb(d + 2*resolveInterval)
}

func (w *world) runtime(id string) orchestration.Runtime {
	return w.fleet[slices.IndexFunc(w.fleet, func(r orchestration.Runtime) bool { return r.ID == id })]
}

// A resolver is told only the targets. So that the test knows who asks, each
// spec also includes an ID that no runtime has.
const signature = "asked-by-"

func signed(targets orchestration.Targets, by string) orchestration.Targets {
	targets.Include = append(slices.Clip(targets.Include), orchestration.Selector{IDs: []string{signature + by}})
	return targets
}

// asker returns the orchestration whose spec has the targets, or nil for those of an insert or of the guards.
func (w *world) asker(targets orchestration.Targets) *rollout {
	last := targets.Include[len(targets.Include)-1]
	for _, r := range w.rollouts {
		if slices.Contains(last.IDs, signature+r.name) {
			return r
		}
	}
	return nil
}

func (p *process) Resolve(ctx context.Context, targets orchestration.Targets) ([]orchestration.Runtime, error) {
	var r *rollout
	p.locked(func() { r = p.asker(targets) })
	if err := p.hang(ctx, resolver, r); err != nil {
		return nil, err
	}
	counted := &census{labels: map[string]labels{}, asked: time.Now()}
	defer p.locked(func() { counted.answered = time.Now() })
	// The guards may ask at the same instant as an orchestration, so they have dice of their own.
	forGuards := len(targets.Include) == 1 && targets.Include[0].All
	if forGuards {
		defer p.dawdle(ctx, resolver+", for the guards")
	} else {
		defer p.dawdle(ctx, resolver)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.misbehave(resolver); err != nil {
		return nil, err
	}
	listed := slices.DeleteFunc(slices.Clone(p.fleet), func(r orchestration.Runtime) bool { return p.unlisted[r.ID] })
	if p.failing(listing) {
		listed = listed[:min(len(listed), p.listLength)]
	}
	if r != nil {
		p.noteListing(r, listed)
	}
	if forGuards {
		for _, runtime := range listed {
			counted.labels[runtime.ID] = runtime.Labels
		}
		p.censuses = append(p.censuses, counted)
	}
	if p.shuffled {
		p.diceFor("order").Shuffle(len(listed), func(i, j int) { listed[i], listed[j] = listed[j], listed[i] })
	}
	return listed, nil
}

// noteListing counts an answer against the runtimes that it leaves out, unless it is to be disbelieved.
func (p *process) noteListing(r *rollout, listed []orchestration.Runtime) {
	r.resolvedBy[p] = true
	targeted := map[string]bool{}
	for _, runtime := range listed {
		targeted[runtime.ID] = r.submitted.Targets.Matches(runtime)
	}
	gone := r.where(func(op *operation) bool { return !targeted[op.Runtime.ID] && r.misses[op.Runtime.ID] == 0 })
	mostAreGone := len(targeted) == 0 || len(gone) > fewMissing && 2*len(gone) > len(r.latest)
	atStake := slices.ContainsFunc(gone, func(op *operation) bool { return op.State == orchestration.Pending })
	if mostAreGone && atStake && !r.lossAccepted {
		return
	}
	for _, runtime := range p.fleet {
		if !targeted[runtime.ID] {
			r.misses[runtime.ID]++
		}
	}
}

// mayBeGone reports whether a manager has grounds to cancel an operation as unlisted:
// the resolver has left it out twice, and not with most of the others.
func (w *world) mayBeGone(r *rollout, op *operation) bool {
	if len(r.inserted) > 0 || r.lossAccepted {
		return w.fleetChanged // The test follows only the answers about the spec's own targets.
	}
	return r.misses[op.Runtime.ID] >= 2
}

// nothingStartsUnresolved makes each new owner hear from the resolver before it starts anything.
func (w *world) nothingStartsUnresolved(r *rollout, op *operation, p *process) {
	if !strings.Contains(describe(r.Spec.Targets), signature) {
		return
	}
	w.require(r.resolvedBy[p], "nothing starts unresolved", "%s started %s, and has had no answer from the resolver since it took over", p.name, op.name)
	r.resolvedBy = map[*process]bool{p: true}
}

// exclusionsHold lets only an insert that names a runtime override the spec's exclusions.
func (w *world) exclusionsHold(r *rollout, op *operation) {
	w.require(op.Attempt > 1 || !r.excludes(op.Runtime) || r.named[op.Runtime.ID] || w.fleetChanged && w.failingStore, "exclusions hold",
		"%s was created on a runtime in %s", op.name, op.Runtime.Labels["region"])
}

func (r *rollout) excludes(runtime orchestration.Runtime) bool {
	targets := orchestration.All()
	targets.Exclude = r.submitted.Targets.Exclude
	return !targets.Matches(runtime)
}

// wants reports whether the spec or an insert selects a runtime as it is now.
func (r *rollout) wants(runtime orchestration.Runtime) bool {
	return r.Spec.Targets.Matches(runtime) || r.named[runtime.ID] || r.insertedAll && !r.excludes(runtime)
}

// wavesFollowTheLabels keeps each pending operation in a wave that selects it,
// and moves it no further than it must.
func (w *world) wavesFollowTheLabels(r *rollout, op *operation, was orchestration.Operation) {
	const promise = "waves follow the labels"
	// A retry is made by a control, with the labels and the wave that it failed with. Its owner moves it before it starts.
	starts := was.State == orchestration.Pending && op.State == orchestration.InProgress
	waits := op.State == orchestration.Pending && (op.Attempt == 1 || was.ID != "" && was.Wave != op.Wave)
	if !starts && !waits || r.Spec.DryRun {
		return
	}
	selects := func(wave orchestration.Wave) bool {
		return wave.Select == nil || wave.Select.Labels["plan"] == op.Runtime.Labels["plan"]
	}
	now := r.waveIndex(op.Wave)
	w.require(now == len(r.Spec.Waves) || selects(r.Spec.Waves[now]), promise, "%s has the plan %s, and is in %s", op.name, op.Runtime.Labels["plan"], op.Wave)
	if before := r.waveIndex(was.Wave); was.ID != "" && before != now {
		// While the store is away, a runtime may be relabelled twice between commits. Under an order it moves with its group.
		w.require(before < now && (w.failingStore || r.Spec.Order != nil || !slices.ContainsFunc(r.Spec.Waves[before:now], selects)), promise,
			"%s moved from %s to %s", op.name, was.Wave, op.Wave)
	}
}
