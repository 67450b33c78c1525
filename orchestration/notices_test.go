package orchestration_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

func TestANoticeNamesTheFirstUsableWindow(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("00:10-00:40", "a", "b")
		o, _ := w.launch(orch.Spec{Notify: true, Estimate: 5 * time.Minute, Parameters: map[string]string{"version": "2"}})
		require.Equal(t, "00:00 scheduled for 00:10", w.told("b"))
		n := w.noticesTo("b")[0]
		assert.Equal(t, []string{"up", o.op("b").ID, "2"}, []string{n.Orchestration, n.Operation, n.Parameters["version"]})
		assert.Equal(t, "00:40", hhmm(n.Window.End))
		assert.Equal(t, "00:15", hhmm(n.Expected))
		o.end()
		assert.Len(t, w.noticesTo("b"), 1)
	})
}

func TestTheNoticePeriodRunsFromDelivery(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.answerNotices(notifierDown)
		o, r := w.launch(orch.Spec{Notice: 10 * time.Minute})
		w.until("00:03")
		w.answerNotices(nil)
		r.restart()
		o.end()
		n := w.noticesTo("a")[0]
		assert.Equal(t, n.time.Add(10*time.Minute), o.op("a").StartedAt)
		assert.Equal(t, w.offered[0], n.Notice, "a redelivery is the same notice")
	})
}

func TestAWaveIsToldOnceItsOpeningIsKnown(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Notify: true, Waves: append(canary(15*time.Minute), orch.Wave{Name: "all", Approval: true})})
		w.until("00:10")
		w.ok(o.approve("all"))
		o.end()
		assert.Equal(t, "00:10 scheduled for 00:20", w.told("b"))
	})
}

func TestAMissedWindowIsCorrectedOnceAndNotWhilePaused(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("cron */10 * * * * for 2m", "a", "b", "c")
		o, _ := w.launch(orch.Spec{Notify: true})
		w.until("00:11")
		w.ok(o.pause())
		w.until("00:35")
		w.ok(o.resume())
		o.end()
		assert.Equal(t, "00:00 scheduled for 00:00, 00:02 rescheduled for 00:10", w.told("b"))
		assert.Equal(t, "00:00 scheduled for 00:00, 00:02 rescheduled for 00:10, 00:35 rescheduled for 00:40", w.told("c"))
	})
}

func TestAMovedWindowKeepsThePromiseAndAddsNoNoticePeriod(t *testing.T) {
	for moved, start := range map[string]string{"00:32-01:00": "00:32", "00:16-01:00": "00:30", "00:16-00:29": "Tue 00:16"} {
		t.Run(moved, func(t *testing.T) {
			scenario(t, "a", func(t *testing.T, w *world) {
				w.publish(`{"default": "00:30-01:00"}`)
				o, _ := w.launch(orch.Spec{Notice: 20 * time.Minute})
				w.until("00:15")
				w.publish(`{"default": "` + moved + `"}`)
				w.until("00:20")
				assert.Equal(t, start, hhmm(o.explain("a").Until))
				notices := w.noticesTo("a")
				assert.Equal(t, start, hhmm(notices[len(notices)-1].NotBefore))
			})
		})
	}
}

func TestImmediateSkipsThePeriodButNotTheNotice(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Notice: time.Hour})
		w.ok(o.reschedule(orch.When{Immediate: true}, "a"))
		assert.Equal(t, "succeeded 00:05", o.end())
		assert.Equal(t, "00:00 scheduled for 01:00, 00:00 rescheduled for 00:00", w.told("a"))
	})
}

func TestARejectedNoticeHoldsOnlyItsRuntime(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.answerNotices(func(_ context.Context, notices []orch.Notice) error {
			if i := slices.IndexFunc(notices, func(n orch.Notice) bool { return n.Runtime.ID == "a" }); i >= 0 {
				return &orch.RejectedError{Reasons: map[string]string{notices[i].ID: "no such address"}}
			}
			return nil
		})
		o, _ := w.launch(orch.Spec{Notify: true})
		w.until("00:10")
		assert.Equal(t, "a pending, b succeeded", o.states())
		assert.Contains(t, o.explain("a").Message, "no such address")
		assert.Len(t, w.noticesTo("b"), 1)

		w.ok(o.skip("a"))
		w.until("00:20")
		w.ok(o.delete()) // Nobody heard of it, so there is nothing to call off.
	})
}

func TestCancellationsGoOnlyToThoseToldAndOutliveTheEnd(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Notify: true, Waves: []orch.Wave{{Name: "canary", Size: count(2)}}})
		w.answerNotices(notifierDown)
		w.ok(o.cancel())
		o.end()
		require.ErrorIs(t, o.delete(), orch.ErrState)

		r.stop()
		w.answerNotices(nil)
		w.start()
		assert.Equal(t, "00:00 scheduled for 00:00", w.told("a"))
		assert.Equal(t, "00:00 scheduled for 00:00, 00:05 canceled for 00:00", w.told("b"))
		assert.Empty(t, w.told("c"))
		w.ok(o.delete())
	})
}

func TestARuntimesNoticesStayInOrderThroughAnOutage(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Notice: time.Hour})
		w.answerNotices(notifierDown)
		w.ok(o.reschedule(orch.When{NotBefore: at("02:00")}, "a"))
		w.settle()
		w.ok(o.skip("a"))
		w.ok(o.insert("a"))
		w.until("00:01")
		w.answerNotices(nil)
		w.until("00:03")
		assert.Equal(t, "scheduled, rescheduled, canceled, scheduled", listOf(w.noticesTo("a"), func(d delivery) string { return string(d.Type) }))
	})
}

func TestARetryIsAnnouncedAfresh(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", fails)
		o, _ := w.launch(orch.Spec{Notice: 10 * time.Minute})
		o.end()
		o.retry(orch.RetryRequest{})
		assert.Equal(t, "succeeded 00:30", o.end())
		require.Equal(t, "00:00 scheduled for 00:10, 00:15 scheduled for 00:25", w.told("a"))
		assert.NotEqual(t, w.noticesTo("a")[0].ID, w.noticesTo("a")[1].ID)
	})
}

func TestAWindowThatMovesEarlierNeedsANewNoticePeriod(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.publish(`{"default": "Sat"}`)
		o, _ := w.launch(orch.Spec{Notice: 10 * time.Minute})
		w.until("00:15")
		w.publish(`{"default": "always"}`)
		assert.Equal(t, "succeeded 00:30", o.end())
		assert.Equal(t, "00:00 scheduled for Sat 00:00, 00:15 rescheduled for 00:25", w.told("a"))
	})
}
