package orchestration_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// heard lists the types of a runtime's notices, and when they came: "00:00 scheduled, 01:00 started".
func (w *world) heard(runtime string) string {
	return listOf(w.noticesTo(runtime), func(d delivery) string { return hhmm(d.time) + " " + string(d.Type) })
}

func TestEachAnnouncementGetsOneReminderUnlessItCameTooLate(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Mon 00:30-06:00", "soon")
		w.open("Mon 02:00-06:00", "a", "moved")
		o, r := w.launch(orch.Spec{Remind: time.Hour, Parallel: count(3)})
		w.until("00:40")
		r = r.restart()
		w.until("01:10")
		r.restart()
		w.ok(o.reschedule(orch.When{NotBefore: at("04:00")}, "moved"))
		o.end()
		assert.Equal(t, "00:00 scheduled for 00:30", w.told("soon"))
		assert.Equal(t, "00:00 scheduled for 02:00, 01:00 reminder for 02:00", w.told("a"))
		assert.Equal(t, "00:00 scheduled, 01:00 reminder, 01:10 rescheduled, 03:00 reminder", w.heard("moved"))
	})
}

func TestAReminderWaitsOutAPauseAndIsNotSentAfterItsTime(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Mon 01:10-06:00", "a")
		w.open("Mon 02:00-06:00", "b")
		o, _ := w.launch(orch.Spec{Remind: time.Hour})
		w.ok(o.pause())
		w.until("01:30")
		w.ok(o.resume())
		o.end()
		assert.Equal(t, "00:00 scheduled", w.heard("a"))
		assert.Equal(t, "00:00 scheduled, 01:30 reminder", w.heard("b"))
	})
}

func TestAStartIsToldOnceAndAgainOnlyAfterARescheduling(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.add(orch.Runtime{ID: "a", Windows: append(windows("Mon 00:00-01:00"), windows("Mon 02:00-03:00")...)})
		w.script("a", stumbles, answers(orch.Defer(10*time.Minute, "busy")), answers(orch.Defer(time.Hour, "busy")), hangs, fails)
		o, r := w.launch(orch.Spec{NotifyProgress: true})
		w.until("02:10")
		r.restart()
		o.end()
		w.settle()
		assert.Equal(t, "00:00 scheduled, 00:00 started, 00:10 rescheduled, 02:00 started, 02:15 ended", w.heard("a"))
		ended := w.noticesTo("a")[4]
		assert.Equal(t, orch.Failed, ended.State)
		assert.Equal(t, o.op("a").EndedAt, ended.Time)
	})
}

func TestOnlyAnOperationThatStartedIsToldToHaveEnded(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		w.script("a", hangs)
		o, _ := w.launch(orch.Spec{NotifyProgress: true})
		w.ok(o.skip("b"))
		w.ok(o.abandon("a"))
		w.settle()
		assert.Equal(t, "00:00 scheduled, 00:00 started, 00:00 ended", w.heard("a"))
		assert.Equal(t, "00:00 scheduled, 00:00 canceled", w.heard("b"))
	})
}

func TestRemindersAndProgressHoldNothingBackAndRunDeliversThem(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		time.AfterFunc(time.Minute, func() { w.answerNotices(notifierDown) })
		time.AfterFunc(2*time.Hour, func() { w.answerNotices(nil) })
		spec := complete(orch.Spec{Start: at("01:00"), Remind: 30 * time.Minute, NotifyProgress: true})
		got, err := w.newManager(w.config).RunUnattended(w.ctx, spec)
		require.NoError(t, err)
		assert.Equal(t, "a 01:00", w.ran())
		assert.Zero(t, got.UndeliveredNotices)
		assert.Equal(t, "scheduled, reminder, started, ended", listOf(w.noticesTo("a"), func(d delivery) string { return string(d.Type) }))
	})
}

func TestARejectedReminderOrProgressNoticeIsDropped(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Start: at("01:00"), Remind: 30 * time.Minute, NotifyProgress: true})
		w.answerNotices(func(_ context.Context, notices []orch.Notice) error {
			return &orch.RejectedError{Reasons: map[string]string{notices[0].ID: "no such mailbox"}}
		})
		assert.Equal(t, "succeeded 01:05", o.end())
		w.settle()
		assert.Len(t, w.offered, 4)
		assert.Empty(t, o.get().Problems)
		assert.Contains(t, o.messages(orch.WarningEvent), `dropped the reminder notice of runtime "a", as the notifier rejected it: no such mailbox`)
		w.ok(o.delete())
	})
}

func immediateUntil(when string) orch.When { return orch.When{Immediate: true, Until: at(when)} }

func TestAnOperationIsImmediateUntilItsTimeThroughDeferralsToo(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Mon 04:00-05:00", "a")
		busy := answers(orch.Defer(25*time.Minute, "busy"))
		w.script("a", busy, busy, busy)
		o, r := w.launch(orch.Spec{Notify: true})
		w.ok(o.reschedule(immediateUntil("01:00"), "a"))
		w.until("00:40")
		r.restart()
		assert.Equal(t, at("01:00"), o.op("a").Until)
		w.until("00:55")
		assert.Equal(t, at("04:00"), o.explain("a").Until)
		assert.Equal(t, "up pending 04:00", w.upcoming("a"))

		assert.Equal(t, "succeeded 04:05", o.end())
		assert.Equal(t, "a 00:00, a 00:25, a 00:50, a 04:00", w.ran())
		assert.False(t, o.op("a").Immediate)
		assert.Equal(t, "00:00 scheduled for 04:00, 00:00 rescheduled for 00:00, 00:50 rescheduled for 04:00", w.told("a"))
	})
}

func TestAnImmediateOperationThatFindsNoSlotInTimeWaitsForItsWindowAgain(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.open("Mon 04:00-05:00", "b")
		w.script("a", takes(time.Hour, orch.Result{}, nil))
		o, _ := w.launch(orch.Spec{Estimate: time.Hour})
		w.ok(o.reschedule(immediateUntil("01:00"), "b"))
		f, err := w.client.Forecast(w.ctx, o.id, orch.WhatIf{})
		require.NoError(t, err)
		assert.Equal(t, "up: a 00:00, b 04:00; until 05:00", course(f))
		o.end()
		assert.Equal(t, "a 00:00, b 04:00", w.ran())
	})
}

func TestImmediacyEndsEvenIfNobodyIsDriving(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Mon 04:00-05:00", "a")
		o, r := w.launch(orch.Spec{})
		r.stop()
		w.ok(o.reschedule(immediateUntil("01:00"), "a"))
		w.until("01:00")
		assert.Equal(t, strategy.WaitWindow, o.explain("a").Code)
		assert.False(t, o.op("a").Immediate)
		w.start()
		assert.Equal(t, "succeeded 04:05", o.end())

		assert.ErrorContains(t, o.reschedule(immediateUntil("01:00"), "a"), "until: 2027-01-04 01:00 UTC has passed")
		assert.ErrorContains(t, o.reschedule(orch.When{NotBefore: at("Tue 00:00"), Until: at("Wed 00:00")}, "a"), "until: goes only with immediate")
	})
}
