package promises

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing/synctest"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func (w *world) inventFleet() {
	w.calendar.ownFreezes = map[string][]span{}
	for i := range 2 + w.dice.IntN(7) {
		r := orchestration.Runtime{ID: fmt.Sprint("r", i), Labels: map[string]string{
			"region": pick(w.dice, regions...), "plan": pick(w.dice, "trial", "paid"),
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
	spec.Retries = pick(d, nil, new(0), new(1))
	return spec
}

func (w *world) inventSpec() orchestration.Spec {
	d := w.dice
	spec := w.inventPace(orchestration.Spec{
		ID: fmt.Sprint("rollout-", len(w.rollouts)), Kind: pick(d, "", "", "", "restart"), Targets: w.inventTargets(),
		Estimate: pick(d, 0, d.seconds(1, 20)), Overrun: pick(d, nil, new(d.seconds(0, 30))),
		Notify: d.chance(30), Notice: pick(d, 0, 0, 0, d.seconds(1, 40)),
		IgnoreWindows: d.chance(10), IgnoreFreezes: d.chance(10), DryRun: d.chance(3),
	})
	if d.chance(25) {
		spec.Start = time.Now().Add(d.seconds(1, 80)).UTC()
	}
	for i := range pick(d, 0, 0, 1, 2, 3) {
		wave := orchestration.Wave{
			Name: fmt.Sprint("wave-", i), Size: pick(d, strategy.Count(1), strategy.Count(2), strategy.Percent(40)),
			PromoteAt: pick(d, strategy.Amount{}, strategy.Amount{}, strategy.Count(1), strategy.Percent(50)),
			Soak:      pick(d, 0, d.seconds(1, 40)), Approval: d.chance(20), Optional: d.chance(20),
		}
		if d.chance(25) {
			wave.Select = &orchestration.Selector{Labels: map[string]string{"plan": pick(d, "trial", "trial", "trail")}}
		}
		spec.Waves = append(spec.Waves, wave)
	}
	if len(w.rollouts) > 0 && d.chance(40) {
		spec.Supersedes = []string{pick(d, w.rollouts...).id}
	}
	return spec
}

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
		if !w.steady && w.dice.chance(40) {
			w.submitAnother() // The two contend for every runtime.
		}
	})
	pacing := dice{rand.New(rand.NewPCG(w.seed, 0))}
	for idle := 0; time.Since(w.began) < turmoil && idle < 5 && w.intact(); {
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
			pick(pacing, happenings...)()
		})
	}
}

// inventHappenings makes worlds differ in what goes wrong, as trouble of one kind can hide another's.
func (w *world) inventHappenings() []func() {
	happenings := []func(){w.steer, w.steer, w.steer}
	for _, h := range []func(){w.submitAnother, w.submitAnother, w.changePolicy, w.changeFleet, w.breakService, w.restart, w.crash} {
		if w.dice.chance(55) && !w.steady {
			happenings = append(happenings, h)
		}
	}
	if w.failingStore {
		happenings = append(happenings, w.steer, func() { pick(w.dice, w.freeze, w.freeze, w.freeze, w.cutOff, w.outage)() })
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

func (w *world) changeFleet() {
	w.disturb(2 * resolveInterval)
	w.fleetChanged = true
	switch r := &w.fleet[w.dice.IntN(len(w.fleet))]; w.dice.IntN(6) {
	case 0:
		w.tell("the resolver lists nothing for a while")
		w.spells[listing] = time.Now().Add(w.dice.seconds(5, 70))
		w.disturb(time.Until(w.spells[listing]) + 2*resolveInterval)
	case 1, 2:
		r.Labels = maps.Clone(r.Labels)
		r.Labels["region"] = pick(w.dice, regions...)
		w.tell("%s moves to %s", r.ID, r.Labels["region"])
	default:
		w.unlisted[r.ID] = !w.unlisted[r.ID]
		w.tell("%s is listed: %t", r.ID, !w.unlisted[r.ID])
	}
}

func (w *world) breakService() {
	s, d := pick(w.dice, resolver, factory, policySource, notifier, addresses, verifier), w.dice.seconds(5, 45)
	w.spells[s] = time.Now().Add(d)
	w.tell("%s fails for %v", s, d)
}
