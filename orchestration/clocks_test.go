package orchestration_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/teststore"
	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

func (w *world) shiftClock(by time.Duration) { w.locked(func() { w.offset += by }) }

func TestDelaysThatWereSetWhileTheClockWasAheadAreCorrected(t *testing.T) {
	const delay = 100 * time.Millisecond
	for name, c := range map[string]struct {
		spec orch.Spec
		call orch.ExecutorFunc
	}{
		"a poll":     {call: answers(orch.Poll(delay))},
		"a deferral": {call: answers(orch.Defer(delay, "busy"))},
		"a backoff":  {call: stumbles},
		"spacing":    {call: succeeds, spec: orch.Spec{Spacing: delay}},
	} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, restarts: %t", name, restarts), func(t *testing.T) {
				scenario(t, "a b", func(t *testing.T, w *world) {
					w.script("a", c.call, succeeds)
					w.script("b", succeeds)
					w.shiftClock(24 * time.Hour)
					o, r := w.launch(c.spec)
					if restarts {
						r.stop()
					}
					w.shiftClock(-24 * time.Hour)
					w.start()
					assert.Equal(t, "succeeded 00:00", o.end())
				})
			})
		}
	}
}

// glitchingClock is a day ahead for one reading.
type glitchingClock struct {
	window.Clock
	readingsBefore atomic.Int32
}

func (c *glitchingClock) Now() time.Time {
	if c.readingsBefore.Add(-1) == -1 {
		return c.Clock.Now().Add(24 * time.Hour)
	}
	return c.Clock.Now()
}

func TestOneWrongReadingOfTheClockDelaysNothingWhicheverItIs(t *testing.T) {
	for reading := range int32(120) {
		t.Run(fmt.Sprint(reading), func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				clock := &glitchingClock{Clock: w}
				clock.readingsBefore.Store(reading)
				w.config.Clock = clock
				hookSetters["resolver"](w, firstCall(func(context.Context) error { return errBroken }))
				w.script("a", stumbles, answers(orch.Poll(100*time.Millisecond)), succeeds)
				w.script("b", answers(orch.Defer(100*time.Millisecond, "busy")), succeeds)
				o, _ := w.launch(orch.Spec{Spacing: 100 * time.Millisecond})
				w.until("00:01")
				assert.Equal(t, orch.Succeeded, o.state())
			})
		})
	}
}

func TestAClockThatGoesBackDoesNotShortenASoak(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Waves: canary(time.Hour)})
		w.until("00:10")
		w.shiftClock(-2 * time.Hour)
		o.end()
		assert.Equal(t, "a 00:00, b 01:05", w.ran())
	})
}

func TestAPassAtTheLastInstantThatFitsDoesNotAskToBeCalledAtOnce(t *testing.T) {
	for name, spec := range map[string]orch.Spec{
		"behind another":       {},
		"behind a limit":       {Parallel: count(2), Limits: map[string]strategy.Amount{"region": count(1)}},
		"behind its spacing":   {Parallel: count(2), Spacing: time.Minute},
		"in a later wave":      {Waves: canary(0)},
		"with a notice":        {Notify: true},
		"awaiting an approval": {Notify: true, Waves: unapproved},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.open("00:00-01:00", "a", "b")
				w.script("a", answers(orch.Poll(time.Hour)))
				w.config.Clock = windowtest.NewClock(at("00:30"))
				spec.Estimate = 30 * time.Minute
				o, m := w.submit(spec), w.newManager(w.config)
				var pass orch.Pass
				for range 4 {
					var err error
					pass, err = m.Reconcile(w.ctx, o.id)
					w.ok(err)
				}
				assert.GreaterOrEqual(t, pass.After, time.Second)
			})
		})
	}
}

func TestAStartThatTookLongerThanTheLeaseToCommitIsDecidedAgain(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.config.Lease = 15 * time.Second
		w.config.PollInterval = time.Second
		w.publish(`{"default": "always"}`)
		o := w.submit(orch.Spec{})
		// Only that one commit is slow, so the lease is renewed all along.
		var delayed atomic.Bool
		c := w.connect()
		c.BeforeCommit(func(writes []storage.Write) error {
			if (teststore.Call{Writes: writes}).Touches("lock") && !delayed.Swap(true) {
				time.Sleep(20 * time.Second)
			}
			return nil
		})
		w.startOn(c)
		require.True(t, delayed.Load())
		w.publish(`{"default": "always", "rules": [{"deny": "always"}]}`)
		w.until("00:01")
		assert.Empty(t, w.ran())
		assert.Equal(t, "a pending", o.states())
	})
}

func TestANoticeDeliveredWhileTheClockWasAheadHoldsNothingWithoutAPeriod(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		hookSetters["notifier"](w, firstCall(func(context.Context) error {
			w.shiftClock(24 * time.Hour)
			return nil
		}))
		o, _ := w.launch(orch.Spec{Notify: true})
		w.shiftClock(-24 * time.Hour)
		assert.Equal(t, "succeeded 00:10", o.end())
	})
}
