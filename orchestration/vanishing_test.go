package orchestration_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// waitingFleet lists so many runtimes, whose windows open on Sunday, and returns their IDs.
func waitingFleet(w *world, size int) []string {
	ids := strings.Fields(numbered(size))
	w.open("Sun", ids...)
	return ids
}

func TestMostRuntimesGoingMissingAtOncePauses(t *testing.T) {
	for _, c := range []struct {
		size, gone int
		pauses     bool
	}{
		{200, 180, true}, {200, 101, true}, {200, 100, false}, {21, 11, true}, {22, 11, false}, {11, 10, false},
	} {
		t.Run(fmt.Sprintf("%d of %d", c.gone, c.size), func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				ids := waitingFleet(w, c.size)
				o, _ := w.launch(orch.Spec{})
				w.remove(ids[:c.gone]...)
				w.until("00:21")
				if c.pauses {
					assert.Equal(t, strategy.CauseVanished, o.cause())
					assert.Equal(t, c.size, o.get().Counts[orch.Pending])
				} else {
					assert.Empty(t, o.cause())
					assert.Equal(t, c.gone, o.get().Counts[orch.Canceled])
				}
			})
		})
	}
}

// mostlyVanished is paused, as only the last 40 of its 200 runtimes are listed.
func mostlyVanished(w *world) (submitted, *replica, []string) {
	w.t.Helper()
	ids := waitingFleet(w, 200)
	o, r := w.launch(orch.Spec{Parallel: percent(100)})
	w.remove(ids[:160]...)
	w.until("00:06")
	require.Equal(w.t, strategy.CauseVanished, o.cause())
	return o, r, ids
}

func TestAListThatIsShortForAWhileCancelsNothing(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		o, r, ids := mostlyVanished(w)
		assert.Contains(t, o.get().Pause.Message, "only 40 of 200")
		r.restart()
		w.open("Sun", ids[:30]...)
		w.until("00:30")
		require.ErrorIs(t, o.resume(), orch.ErrState, "most are still missing")

		w.open("Sun", ids...)
		w.until("00:36")
		w.ok(o.resume())
		w.jump("Sun 00:00")
		o.end()
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 200}, o.get().Counts)
	})
}

func TestAcceptingOneLossOfRuntimesDoesNotAcceptTheNext(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		o, _, ids := mostlyVanished(w)
		w.ok(o.accept(strategy.CauseVanished))
		w.until("00:20")
		assert.Empty(t, o.cause())
		assert.Equal(t, map[orch.State]int{orch.Canceled: 160, orch.Pending: 40}, o.get().Counts)

		w.remove(ids[:190]...)
		w.until("00:40")
		assert.Equal(t, strategy.CauseVanished, o.cause())
		assert.Equal(t, 40, o.get().Counts[orch.Pending])
	})
}

func TestRuntimesThatVanishedWhileNobodyDrovePauseToo(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		ids := waitingFleet(w, 200)
		o, r := w.launch(orch.Spec{})
		r.stop()
		w.remove(ids[20:]...)
		for range 3 {
			_, err := w.newManager(w.config).Reconcile(w.ctx, o.id)
			w.ok(err)
		}
		assert.Equal(t, strategy.CauseVanished, o.cause())
		assert.Equal(t, 200, o.get().Counts[orch.Pending])
	})
}

func TestRuntimesThatHaveEndedCountTowardsAVanishing(t *testing.T) {
	scenario(t, numbered(30), func(t *testing.T, w *world) {
		w.open("Sun", "y", "z")
		o, _ := w.launch(orch.Spec{Parallel: percent(100)})
		w.until("00:06")
		w.remove(strings.Fields(numbered(30) + "y")...)
		w.until("00:30")
		assert.Equal(t, strategy.CauseVanished, o.cause())
		assert.Equal(t, orch.Pending, o.op("y").State)
	})
}

func TestARuntimeMustBeMissingForTheTimeThatIsSet(t *testing.T) {
	for name, script := range map[string]orch.ExecutorFunc{
		"while it is pending":      answers(orch.Defer(time.Hour, "busy")),
		"from before its deferral": takes(30*time.Second, orch.Defer(time.Hour, "busy"), nil),
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.config.ResolveInterval = 2 * time.Second
				w.config.CancelMissingAfter = time.Minute
				w.open("Sun", "b")
				w.script("a", script)
				o, _ := w.launch(orch.Spec{})
				w.remove("a")
				w.pass(59 * time.Second)
				assert.Equal(t, "a pending, b pending", o.states())
				w.pass(10 * time.Second)
				assert.Equal(t, "a canceled, b pending", o.states())
			})
		})
	}
}
