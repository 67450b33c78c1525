package orchestration_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

func TestAFreshFreezeHolds(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.publish(`{"default": "always"}`)
		o, _ := w.launch(orch.Spec{})
		w.until("00:04")
		w.publish(`{"default": "always", "deny": "00:03-00:20"}`)
		o.end()
		assert.Equal(t, "a 00:00, b 00:20", w.ran())
	})
}

func TestTheLastGoodPolicyStaysInForce(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.publish(`{"default": "00:10-01:00"}`)
		o, _ := w.launch(orch.Spec{})
		w.failPolicy(errBroken)
		assert.Equal(t, "succeeded 00:15", o.end())
		require.Len(t, o.events(orch.WarningEvent), 1)
		assert.Contains(t, o.messages(orch.WarningEvent), "it broke")
	})
}

func TestAManagerThatLacksSomethingStartsNothing(t *testing.T) {
	for want, lose := range map[string]func(*orch.Config){
		"under a policy": func(c *orch.Config) { c.PolicyFunc = nil },
		"no notifier":    func(c *orch.Config) { c.Notifier = nil },
		"it broke": func(c *orch.Config) {
			c.PolicyFunc = func(context.Context) (*window.Policy, error) { return nil, errBroken }
		},
	} {
		t.Run(want, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.publish(`{"default": "00:05-01:00"}`)
				o, r := w.launch(orch.Spec{Notify: true})
				r.stop()
				whole := w.config
				lose(&w.config)
				r = w.start()
				w.until("00:10")
				assert.Empty(t, w.ran())
				assert.Contains(t, o.explain("a").Message, want)

				r.stop()
				w.config = whole
				w.start()
				assert.Equal(t, "succeeded 00:15", o.end())
			})
		})
	}
}

func TestIgnoringWindowsAndIgnoringFreezesAreSeparate(t *testing.T) {
	for want, spec := range map[string]orch.Spec{
		"closed 00:00, frozen 00:10": {IgnoreWindows: true},
		"frozen 00:00, closed 00:10": {IgnoreFreezes: true},
	} {
		t.Run(want, func(t *testing.T) {
			scenario(t, "", func(t *testing.T, w *world) {
				w.open("00:10-01:00", "closed")
				w.add(orch.Runtime{ID: "frozen", Freezes: windows("00:00-00:10")})
				o, _ := w.launch(spec)
				o.end()
				assert.Equal(t, want, w.ran())
			})
		})
	}
}

func TestTheWindowThatClosesFirstGoesFirst(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.open("00:00-02:00", "b")
		w.open("00:00-01:00", "d", "c")
		o, _ := w.launch(orch.Spec{})
		o.end()
		assert.Equal(t, "c 00:00, d 00:05, b 00:10, a 00:15", w.ran())
		assert.Equal(t, at("01:00"), w.callsOn("c")[0].Window.End.UTC())
	})
}

func TestAWindowThatClosesDuringTheCommitStartsNothing(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("00:01 for 2s", "a")
		o := w.submit(orch.Spec{})
		w.startOn(w.hooked(func() { time.Sleep(3 * time.Second) }))
		w.until("00:03")
		assert.Empty(t, w.ran())
		assert.Equal(t, "a pending", o.states())
	})
}

func TestLimitsAndSpacingHoldAcrossARestart(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.label("rack", "1", "a", "b")
		w.label("rack", "2", "c")
		o, r := w.launch(orch.Spec{Parallel: count(3), Limits: map[string]strategy.Amount{"rack": percent(50)}, Spacing: 2 * time.Minute})
		r.restart()
		o.end()
		assert.Equal(t, "a 00:00, a 00:00, c 00:02, b 00:05", w.ran())
	})
}
