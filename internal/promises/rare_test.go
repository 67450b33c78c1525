package promises

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// This file has stories that chance tells too seldom for a few seeds to put their checks to work.

// rehearse is direct for a world of one region with two trial runtimes and a paid one, in which nothing ever fails.
func rehearse(t *testing.T, story func(w *world)) {
	direct(t, func(w *world, _ string) {
		w.locked(func() {
			w.healed, w.fleet = true, nil
			for i, plan := range []string{"trial", "trial", "paid"} {
				w.fleet = append(w.fleet, orchestration.Runtime{ID: fmt.Sprint("r", i), Labels: labels{"region": "eu", "plan": plan}})
			}
			w.processes = append(w.processes, w.boot(0, 0))
		})
		story(w)
	})
}

// launch submits a spec that is always open, and lets time pass.
func (w *world) launch(spec orchestration.Spec, d time.Duration) (r *rollout) {
	w.locked(func() {
		spec.ID, spec.IgnoreWindows, spec.IgnoreFreezes = w.nextName(), true, true
		spec.Targets = signed(spec.Targets, spec.ID)
		w.submit(spec)
		r = w.rollout(spec.ID)
	})
	w.pass(d)
	return r
}

func (w *world) count(r *rollout, state orchestration.State) (n int) {
	w.locked(func() { n = r.Counts[state] })
	return n
}

func TestAReminderComesBeforeADistantStart(t *testing.T) {
	rehearse(t, func(w *world) {
		r := w.launch(orchestration.Spec{Targets: orchestration.All(), Notice: 3 * time.Minute, Remind: time.Minute}, 6*time.Minute)
		require.Equal(t, 3, w.count(r, orchestration.Succeeded), w.broken)
	})
}

func TestWhatIsBehindAnOvertakenOperationIsSkipped(t *testing.T) {
	rehearse(t, func(w *world) {
		order := &strategy.Order{Per: "region", By: "plan", Values: []string{"trial"}}
		old := w.launch(orchestration.Spec{Kind: "restart", Targets: orchestration.All(), Order: order, Start: time.Now().Add(2 * time.Minute)}, time.Second)
		w.launch(orchestration.Spec{Kind: "restart", Targets: orchestration.IDs("r0"), Overtakes: true}, 5*time.Minute)
		require.Equal(t, 2, w.count(old, orchestration.Skipped), w.broken)
	})
}

func TestALatecomerRestartsNoSoak(t *testing.T) {
	rehearse(t, func(w *world) {
		waves := []orchestration.Wave{{Name: "all", PromoteAt: strategy.Count(3), Soak: 10 * time.Minute}}
		order := &strategy.Order{Per: "region", By: "plan", Values: []string{"trial"}}
		r := w.launch(orchestration.Spec{Targets: orchestration.All(), Standing: true, Waves: waves, Order: order}, 3*time.Minute)
		w.locked(func() {
			w.growFleet()
			w.relabel(&w.fleet[3], "region", "eu") // It joins a group that had finished.
		})
		w.pass(2 * time.Minute)
		require.Equal(t, 4, w.count(r, orchestration.Succeeded), w.broken)
	})
}

func TestAnOperationThatIsRemindedAsItIsSkippedStaysSkipped(t *testing.T) {
	rehearse(t, func(w *world) {
		order := &strategy.Order{Per: "region", By: "plan", Values: []string{"trial"}}
		spec := orchestration.Spec{Kind: "restart", Targets: orchestration.IDs("r0", "r2"), Order: order, Start: w.began.Add(2 * time.Minute), Remind: time.Minute}
		old := w.launch(spec, 30*time.Second)
		// The turn of r0 comes at the instant at which r2 is due its reminder.
		for runtime, d := range map[string]time.Duration{"r0": 3 * time.Minute, "r2": 4 * time.Minute} {
			w.locked(func() { w.ask(old, w.rescheduleOne(old, runtime, orchestration.When{NotBefore: w.began.Add(d)})) })
		}
		w.launch(orchestration.Spec{Kind: "restart", Targets: orchestration.IDs("r0"), Overtakes: true}, 5*time.Minute)
		require.Equal(t, 2, w.count(old, orchestration.Skipped), w.broken)
	})
}
