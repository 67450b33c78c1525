package promises

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing/synctest"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func (w *world) inventFleet() {
	w.calendar.ownFreezes = map[string][]span{}
	size := 2 + w.dice.IntN(7)
	if w.large {
		size = largeFleet
	} else if w.guarded {
		size = max(size, 4)
	}
	for i := range size {
		r := orchestration.Runtime{ID: fmt.Sprint("r", i), Labels: map[string]string{
			"region": pick(w.dice, regions...), "plan": pick(w.dice, plans...),
		}}
		if w.dice.chance(15) {
			w.calendar.ownFreezes[r.ID] = []span{w.inventFreeze()}
			r.Freezes = w.asWindows(w.calendar.ownFreezes[r.ID])
		}
		w.fleet = append(w.fleet, r)
		w.tell("%s has labels %v and freezes %v", r.ID, r.Labels, w.calendar.ownFreezes[r.ID])
	}
	e := edition{windows: map[string][]span{}, freezes: map[string][]span{}}
	for _, region := range regions {
		e.windows[region] = w.inventWindows()
	}
	if w.guarded {
		e.guards = w.inventGuards()
	}
	w.publish(e)
}

func (w *world) inventTargets() orchestration.Targets {
	switch targets := orchestration.All(); w.dice.IntN(6) {
	case 0:
		return orchestration.IDs(w.someRuntime(), w.someRuntime(), w.someRuntime())
	case 1:
		targets.Exclude = []orchestration.Selector{{Labels: map[string]string{"region": pick(w.dice, regions...)}}}
		return targets
	default:
		return targets
	}
}

func (w *world) someRuntime() string { return pick(w.dice, w.fleet...).ID }

// inventPace sets what Update may change.
func (w *world) inventPace(spec orchestration.Spec) orchestration.Spec {
	d, none := w.dice, strategy.Amount{}
	spec.Parallel = pick(d, none, strategy.Count(2), strategy.Count(3), strategy.Count(8), strategy.Percent(50))
	spec.MaxFailures = pick(d, none, none, strategy.Count(1), strategy.Count(3), strategy.Percent(30))
	spec.Spacing = pick(d, 0, 0, 0, d.seconds(1, 15))
	spec.Limits = nil
	if d.chance(35) {
		spec.Limits = map[string]strategy.Amount{pick(d, "region", "plan"): pick(d, strategy.Count(1), strategy.Count(2), strategy.Percent(50))}
	}
	if !w.steady {
		spec.Timeout = pick(d, 0, 0, d.seconds(5, 60))
	}
	if w.crashProne {
		spec.Parallel, spec.Spacing, spec.Limits = strategy.Count(8), 0, nil
		spec.Timeout = 2*lease + d.seconds(10, 25)
	}
	spec.Retries = pick(d, nil, new(0), new(1))
	spec.Waves = inventWavesPace(d, spec)
	return spec
}

func (w *world) inventSpec() orchestration.Spec {
	d := w.dice
	id := w.nextName()
	spec := w.inventPace(orchestration.Spec{
		ID: id, Kind: pick(d, "", "", "", "restart"), Targets: signed(w.inventTargets(), id),
		Estimate: pick(d, 0, d.seconds(1, 20)), Overrun: pick(d, nil, new(d.seconds(0, 30))),
		Notify: d.chance(30), Notice: pick(d, 0, 0, 0, d.seconds(1, 40)),
		IgnoreWindows: d.chance(10), IgnoreFreezes: d.chance(10), DryRun: d.chance(3),
	})
	if d.chance(25) {
		spec.Start = time.Now().Add(d.seconds(1, 80)).UTC()
	}
	waves := pick(d, 0, 0, 1, 2, 3)
	if w.crashProne {
		waves, spec.IgnoreWindows = 0, true
	}
	for i := range waves {
		wave := orchestration.Wave{
			Name: fmt.Sprint("wave-", i), Size: pick(d, strategy.Count(1), strategy.Count(2), strategy.Percent(40)),
			PromoteAt: pick(d, strategy.Amount{}, strategy.Amount{}, strategy.Count(1), strategy.Percent(50)),
			Soak:      pick(d, 0, d.seconds(1, 40)), Approval: d.chance(20), Optional: d.chance(20),
		}
		if w.jumpy {
			wave.Soak = 0
		}
		if d.chance(35) {
			wave.Select = &orchestration.Selector{Labels: map[string]string{"plan": pick(d, "trial", "trial", "paid", "trail")}}
		}
		spec.Waves = append(spec.Waves, wave)
	}
	spec.Waves = inventWavesPace(d, spec)
	if w.guarded && d.chance(70) {
		// Little else is to keep it back, so that the guards do.
		spec = orchestration.Spec{
			ID: id, Kind: pick(d, "", "restart", "restart"), Targets: spec.Targets, Timeout: spec.Timeout,
			Parallel: strategy.Count(pick(d, 2, 8)), IgnoreWindows: d.chance(60),
		}
	}
	spec.Overtakes = spec.Kind != "" && d.chance(40)
	if d.chance(30) && !w.crashProne {
		spec.Order = inventOrder(d)
	}
	if d.chance(30) {
		spec.Verify = orchestration.VerifyAlways
	}
	if d.chance(35) {
		spec.Deadline = w.inventDeadline(d)
	} else {
		spec.Standing = d.chance(20)
	}
	if w.jumpy {
		spec.Notify, spec.Notice = false, 0
	} else {
		spec.Remind = pick(d, 0, 0, 0, d.seconds(15, 45))
		// The order of goroutines decides whether the notice of a start shares a batch with others of its instant.
		spec.NotifyProgress = d.chance(20) && !w.steady
	}
	if len(w.rollouts) > 0 && d.chance(40) && (!w.guarded || d.chance(25)) {
		spec.Supersedes = []string{pick(d, w.current()...).id}
	}
	return spec
}

func (w *world) nextName() string { return fmt.Sprint("rollout-", len(w.rollouts)) }

func describe(value any) string { return string(must(json.Marshal(value))) }

// unfold lets things happen until the turmoil is over, or nothing is left to disturb.
func (w *world) unfold() {
	happenings := w.inventHappenings()
	pause := pick(w.dice, 6*time.Second, 15*time.Second, 40*time.Second)
	w.locked(func() { w.submit(w.inventSpec()) })
	synctest.Wait()
	w.locked(func() {
		for i := range w.replicas {
			w.processes = append(w.processes, w.boot(i, 0))
		}
		if !w.steady && (w.guarded || w.dice.chance(40)) {
			w.submitAnother() // The two contend for every runtime.
		}
		if !w.steady && w.guarded {
			w.after(w.dice.upTo(time.Minute), w.submitAnother)
		}
	})
	pacing := dice{rand.New(rand.NewPCG(w.seed, 0))}
	over := false
	for idle := 0; time.Since(w.began) < turmoil && idle < 5 && !over && w.intact(); {
		if d := pacing.upTo(pause); w.steady {
			w.pass(d)
		} else {
			// On whole seconds things coincide with windows, polls and each other.
			w.pass(pick(pacing, 0, d, time.Until(time.Now().Add(d).Truncate(time.Second))))
		}
		w.locked(func() {
			if !slices.ContainsFunc(w.rollouts, func(r *rollout) bool { return !r.State.Ended() }) {
				idle++
			}
			over = w.turmoilIsOver
			if !over {
				w.askUpcoming()
				pick(pacing, happenings...)()
			}
		})
	}
}

// inventHappenings makes worlds differ in what goes wrong, as trouble of one kind can hide another's.
func (w *world) inventHappenings() []func() {
	happenings := []func(){w.steer, w.steer, w.steer}
	for _, h := range []func(){
		w.submitAnother, w.submitAnother, w.revertOne, w.changePolicy, w.changeFleet, w.growFleet, w.breakService, w.sicken, w.restart, w.crash,
	} {
		if w.dice.chance(55) && !w.steady {
			happenings = append(happenings, h)
		}
	}
	for _, h := range []func(){w.hangHook, w.crashTwice, w.reuseID, w.postponeAndSupersede, w.pauseAll, w.refresh} {
		if w.dice.chance(15) && !w.steady {
			happenings = append(happenings, h)
		}
	}
	if w.guarded && !w.steady {
		abandon := func() {
			r := pick(w.dice, w.current()...)
			w.ask(r, w.abandon(r))
		}
		happenings = append(happenings, w.repairSome, w.repairSome)
		for _, h := range []func(){abandon, w.changeGuards, w.changeHealth, w.changeFleet, w.pauseAll, w.refresh} {
			if w.dice.chance(50) {
				happenings = append(happenings, h)
			}
		}
	}
	if w.jumpy {
		happenings = append(happenings, w.jumpClock, w.jumpClock)
	}
	if w.large {
		happenings = append(happenings, w.changeFleet, w.changeFleet)
	}
	if w.failingStore {
		happenings = append(happenings, w.steer, func() { pick(w.dice, w.freeze, w.freeze, w.freeze, w.cutOff, w.outage, w.slowDown, w.strand)() })
	}
	return happenings
}

// pass lets time go by, and looks at who is waiting meanwhile.
func (w *world) pass(d time.Duration) {
	for d > 0 {
		step := min(d, 2*pollInterval)
		synctest.Wait()
		w.locked(w.inspectWaits)
		time.Sleep(step)
		d -= step
	}
}

func (w *world) submitAnother() {
	if len(w.rollouts) < 3 {
		w.submit(w.inventSpec())
	}
}

// after lets some things happen one after the other, unless the world is healed first.
func (w *world) after(pause time.Duration, steps ...func()) {
	w.busy.Go(func() {
		for _, step := range steps {
			if sleep(w.over, pause) != nil {
				return
			}
			w.locked(func() {
				if !w.healed {
					step()
				}
			})
		}
	})
}

// reuseID does away with an orchestration, submits another of the same ID, and restarts a replica.
// It prefers one that another names.
func (w *world) reuseID() {
	if w.scripted {
		return
	}
	old := pick(w.dice, w.current()...)
	for _, r := range w.current() {
		if p := r.predecessor; p != nil && !p.replaced && w.dice.chance(80) {
			old = p
		}
	}
	try := func(c func(*rollout) *control) func() {
		return func() {
			if !old.replaced && w.mayDelete() {
				w.ask(old, c(old))
			}
		}
	}
	w.after(2*pollInterval, try(w.cancel), try(w.remove), try(w.remove), func() {
		// A control that is on its way would rightly reach the namesake, and so would a spec that names the ID.
		onItsWay := len(old.watchers) > 0 || slices.ContainsFunc(w.rollouts, func(r *rollout) bool { return r.order == 0 && len(r.watchers) > 0 })
		if !old.deleted || old.replaced || onItsWay || len(w.rollouts) >= 5 {
			return
		}
		spec := w.inventSpec()
		spec.ID = old.id
		spec.Supersedes = slices.DeleteFunc(spec.Supersedes, func(id string) bool { return id == old.id })
		old.replaced = true
		w.submit(spec)
		w.restart()
	})
}

// postponeAndSupersede has a tenant put an operation off, shortly before a successor takes its runtime.
func (w *world) postponeAndSupersede() {
	old := pick(w.dice, w.current()...)
	w.ask(old, w.rescheduleTo(old, orchestration.When{NotBefore: time.Now().Add(w.dice.seconds(60, 150))}))
	if len(w.rollouts) < 3 {
		spec := w.inventSpec()
		spec.Supersedes = []string{old.id}
		w.submit(spec)
	}
}

func (w *world) breakService() {
	s, d := pick(w.dice, resolver, factory, policySource, notifier, addresses, verifier), w.dice.seconds(5, 45)
	w.spells[s] = time.Now().Add(d)
	w.tell("%s fails for %v", s, d)
}
