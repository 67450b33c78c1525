package orchestration_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

var offline = answers(orch.Defer(5*time.Minute, "offline"))

func TestOperationsThatKeepDeferringStarveNoOthers(t *testing.T) {
	for name, window := range map[string]string{"with the lowest IDs": "always", "whose windows close first": "00:00-12:00"} {
		t.Run(name, func(t *testing.T) {
			scenario(t, numbered(40), func(t *testing.T, w *world) {
				for i, id := range strings.Fields(numbered(40)) {
					w.script(id, succeeds)
					if i < 10 {
						w.open(window, id)
						w.script(id, slices.Repeat([]orch.ExecutorFunc{offline}, 100)...)
					}
				}
				o, r := w.launch(orch.Spec{Spacing: 30 * time.Second})
				w.until("00:10")
				r.stop()
				w.start()
				w.until("00:20")
				assert.Equal(t, map[orch.State]int{orch.Succeeded: 30, orch.Pending: 10}, o.get().Counts)
			})
		})
	}
}

func TestOperationsThatHaveDeferredTakeTurns(t *testing.T) {
	scenario(t, "a z", func(t *testing.T, w *world) {
		w.script("a", slices.Repeat([]orch.ExecutorFunc{answers(orch.Defer(time.Second, "offline"))}, 100)...)
		w.script("z", answers(orch.Defer(time.Second, "busy")), succeeds)
		w.launch(orch.Spec{Spacing: time.Minute})
		w.until("00:04")
		assert.Equal(t, "a 00:00, z 00:01, a 00:02, z 00:03, a 00:04", w.ran())
	})
}

func TestOnlyWorkThatMayHaveBegunRefusesAnOlderRetry(t *testing.T) {
	for name, c := range map[string]struct {
		calls   []orch.ExecutorFunc
		crashes bool
		refused bool
	}{
		"a deferral":                 {calls: []orch.ExecutorFunc{offline, offline, offline}},
		"a deferral after a poll":    {calls: []orch.ExecutorFunc{answers(orch.Poll(time.Second)), offline, offline, offline}, refused: true},
		"a deferral after a crash":   {calls: []orch.ExecutorFunc{hangs, offline, offline, offline}, crashes: true, refused: true},
		"a failure after a deferral": {calls: []orch.ExecutorFunc{offline, takes(0, orch.Result{}, errBroken)}, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.open("Sun", "b")
				w.script("a", fails)
				old, r := w.launch(orch.Spec{ID: "old", Targets: orch.IDs("a")})
				old.end()
				w.script("a", c.calls...)
				newer := w.submit(orch.Spec{ID: "new"})
				w.until("00:06")
				if c.crashes {
					r.restart()
				}
				w.until("00:13")
				w.ok(newer.cancel())

				w.script("a")
				result := old.retry(orch.RetryRequest{})
				old.end()
				assert.Equal(t, c.refused, len(result.Refused) == 1)
				assert.Equal(t, c.refused, old.state() == orch.Failed)
			})
		})
	}
}

func TestADeferralDoesNotEraseAnotherOrchestrationsStart(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", fails, fails, offline)
		v1, _ := w.launch(orch.Spec{ID: "v1"})
		v1.end()
		v2 := w.submit(orch.Spec{ID: "v2"})
		v2.end()
		v3 := w.submit(orch.Spec{ID: "v3"})
		w.pass(time.Minute)
		w.ok(v3.cancel())
		require.Len(t, w.callsOn("a"), 3)
		assert.Len(t, v1.retry(orch.RetryRequest{}).Refused, 1)
		assert.Len(t, v2.retry(orch.RetryRequest{}).Retried, 1)
	})
}

func TestADeferralSaysThatItEndsImmediacy(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a")
		w.script("a", offline)
		o, _ := w.launch(orch.Spec{})
		w.ok(o.reschedule(orch.When{Immediate: true}, "a"))
		assert.True(t, o.op("a").Immediate)
		w.until("00:20")
		assert.Equal(t, "a 00:00", w.ran())
		assert.False(t, o.op("a").Immediate)
		assert.Contains(t, o.messages(orch.OperationEvent), "it is no longer immediate, and waits for its window: offline")
	})
}
