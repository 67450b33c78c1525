package orchestration_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func TestExplainGivesEveryReasonToAClient(t *testing.T) {
	// Each case asks about b at 00:02, when a is in progress unless it is scripted.
	quickCanary := func(w *world) { w.script("a", succeeds) }
	for _, c := range []struct {
		code           strategy.Code
		spec           orch.Spec
		before         func(*world)
		after          func(submitted) error
		until, message string
	}{
		{code: "start-time", spec: orch.Spec{Start: at("01:00")}, until: "01:00", message: "2027-01-04 01:00 UTC"},
		{code: "start-time", after: func(o submitted) error { return o.reschedule(orch.When{NotBefore: at("01:00")}, "b") },
			until: "01:00", message: "b was rescheduled to not before 2027-01-04 01:00 UTC."},
		{code: "window", before: func(w *world) {
			w.publish(`{"deny": "2026-12-21..2027-01-03", "rules": [{"name": "europe", "allow": "Sat 22:00-04:00 Europe/Berlin"}]}`)
		}, until: "Sat 21:00", message: `b waits for its window: Sat 22:00-04:00 Europe/Berlin (rule "europe") next opens 2027-01-09 22:00 CET.`},
		{code: "freeze", before: func(w *world) { w.publish(`{"deny": "2027-01-04"}`) }, until: "Tue 00:00", message: "the freeze 2027-01-04"},
		{code: "no-window", spec: orch.Spec{Estimate: 2 * time.Hour}, before: func(w *world) { w.open("01:00-02:00", "b") }, message: "it needs 2h"},
		{code: "notice", spec: orch.Spec{Notice: time.Hour}, until: "01:00", message: "has had its notice"},
		{code: "notice", spec: orch.Spec{Notify: true}, before: func(w *world) { w.answerNotices(notifierDown) }, message: "no route to the mail server"},
		{code: "notice", spec: orch.Spec{Notify: true}, before: func(w *world) { w.answerNotices(notifierDown); w.publish(`{"default": "always"}`) },
			after: func(o submitted) error { o.w.failPolicy(errBroken); return nil }, message: "no route to the mail server"},
		{code: "wave", spec: orch.Spec{Waves: canary(time.Hour)}, message: `"canary"`},
		{code: "soak", spec: orch.Spec{Waves: canary(time.Hour)}, before: quickCanary, until: "01:00", message: `"canary"`},
		{code: "approval", spec: orch.Spec{Waves: append(canary(0), orch.Wave{Name: "all", Approval: true})}, before: quickCanary, message: `"all"`},
		{code: "paused", after: func(o submitted) error {
			return o.w.client.Pause(o.w.ctx, o.id, orch.By("ana"), orch.Because("an incident"))
		}, message: "ana paused it: an incident"},
		{code: "parallel", message: "1 operation is in progress, and parallel is 1"},
		{code: "limit", spec: orch.Spec{Parallel: count(2), Limits: map[string]strategy.Amount{"Region": count(1)}},
			before: func(w *world) { w.label("region", "eu", "a", "b") }, message: `"eu"`},
		{code: "spacing", spec: orch.Spec{Parallel: count(2), Spacing: time.Hour}, until: "01:00", message: "1h apart"},
		{code: "locked", before: func(w *world) { w.launch(orch.Spec{ID: "other", Targets: orch.IDs("b")}) }, message: `"other"`},
		{code: "unlisted", before: func(w *world) { w.config.ResolveInterval = 90 * time.Second },
			after: func(o submitted) error { o.w.remove("b"); return nil }, message: "no longer lists it"},
		{code: "deferred", spec: orch.Spec{Parallel: count(2)}, before: func(w *world) { w.script("b", answers(orch.Defer(time.Hour, "backing up"))) },
			until: "01:00", message: "backing up"},
		{code: "in progress", spec: orch.Spec{Parallel: count(2)}, message: "since 2027-01-04 00:00 UTC"},
		{code: "skipped", after: func(o submitted) error { return o.skip("b") }, message: "b was skipped at 2027-01-04 00:00 UTC on request."},
		{code: "canceled", after: submitted.cancel, message: "the orchestration was canceled"},
	} {
		t.Run(string(c.code), func(t *testing.T) {
			scenario(t, "a b", func(t *testing.T, w *world) {
				if c.before != nil {
					c.before(w)
				}
				o, _ := w.launch(c.spec)
				if c.after != nil {
					w.ok(c.after(o))
				}
				w.until("00:02")
				wait := o.explain("b")
				t.Log(wait.Message)
				assert.Equal(t, c.code, wait.Code)
				assert.Contains(t, wait.Message, c.message)
				if c.until == "" {
					assert.Zero(t, wait.Until)
				} else {
					assert.Equal(t, c.until, hhmm(wait.Until))
				}
			})
		})
	}
}

func TestExplainSaysWhenOnlyAManagerIsMissing(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.open("00:05-01:00", "a")
		o, r := w.launch(orch.Spec{})
		r.stop()
		w.until("00:10")
		assert.Contains(t, o.explain("a").Message, "check that a manager is running")
	})
}

func TestGetSaysWhyTheNoticesAreNotOut(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.answerNotices(notifierDown)
		o, _ := w.launch(orch.Spec{Notify: true})
		w.settle()
		assert.Equal(t, o.explain("a").Message, o.get().Waiting.Message)
	})
}
