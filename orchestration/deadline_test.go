package orchestration_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

func deadline(when string) orch.Deadline { return orch.Deadline{At: at(when)} }

func (o submitted) moveDeadline(to orch.Deadline) {
	o.w.t.Helper()
	o.w.ok(o.update(func(s *orch.Spec) { s.Deadline = to }))
	o.w.settle()
}

func TestADeadlineForcesOnlyThoseThatFindNoWindowBeforeIt(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Mon 01:00-02:00", "a")
		w.open("Sun", "b")
		w.open("never", "c")
		o, r := w.launch(orch.Spec{Deadline: deadline("03:00"), Notify: true})

		assert.Equal(t, "00:00 scheduled for 03:00", w.told("b"))
		assert.True(t, w.noticesTo("b")[0].Forced)
		assert.False(t, w.noticesTo("a")[0].Forced)
		assert.Equal(t, at("03:00"), w.noticesTo("a")[0].Deadline)
		assert.True(t, o.op("b").Forced)

		w.until("02:30")
		r.restart()
		assert.Equal(t, "succeeded 03:10", o.end())
		assert.Equal(t, "a 01:00, b 03:00, c 03:05", w.ran())
		assert.False(t, o.op("a").Forced)
		assert.True(t, o.op("c").Forced)
		assert.True(t, w.callsOn("b")[0].Forced)
	})
}

func TestExplainSaysWhoIsForced(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a", "b")
		o, _ := w.launch(orch.Spec{Deadline: deadline("03:00")})
		assert.Equal(t, "a has no usable window before the deadline, and is forced at 2027-01-04 03:00 UTC.", o.explain("a").Message)
		w.ok(o.reschedule(orch.When{NotBefore: at("03:00")}, "b"))
		assert.Contains(t, o.explain("b").Message, "forced")
		w.until("03:01")
		assert.Contains(t, o.explain("a").Message, "forced by the deadline")
	})
}

func TestADeadlineLiftsNothingButWindows(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.add(orch.Runtime{ID: "a", Windows: windows("Sun")})
		w.add(orch.Runtime{ID: "b", Windows: windows("Sun"), Freezes: windows("Mon 00:00-04:00")})
		o, _ := w.launch(orch.Spec{Deadline: deadline("00:00"), Notice: time.Hour})
		assert.Equal(t, "succeeded 04:05", o.end())
		assert.Equal(t, "a 01:00, b 04:00", w.ran())
	})
}

func TestAPostponementPastTheDeadlineIsRefused(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a")
		o, _ := w.launch(orch.Spec{Deadline: deadline("03:00")})
		err := o.reschedule(orch.When{NotBefore: at("03:01")}, "a")
		require.ErrorIs(t, err, orch.ErrInvalid)
		assert.ErrorContains(t, err, "the latest time allowed is 2027-01-04T03:00:00Z")
		assert.Zero(t, o.op("a").NotBefore)
	})
}

func TestPostponementsEndAtANewDeadline(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, _ := w.launch(orch.Spec{Start: at("01:00"), Notice: 30 * time.Minute})
		w.ok(o.reschedule(orch.When{NotBefore: at("Sun 00:00")}, "a"))
		w.until("00:10")
		o.moveDeadline(deadline("02:00"))
		assert.Equal(t, at("02:00"), o.op("a").NotBefore)
		assert.Equal(t, "succeeded 02:05", o.end())
		assert.Equal(t, "00:00 scheduled for 01:00, 00:00 rescheduled for Sun 00:00, 00:10 rescheduled for 02:00", w.told("a"))
	})
}

func TestAnEarlierDeadlineNeedsANewNoticePeriod(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "far")
		w.open("Mon 02:00-02:10", "first", "missing")
		o, _ := w.launch(orch.Spec{Deadline: deadline("Tue 00:00"), Notice: 2 * time.Hour, Estimate: 10 * time.Minute})
		w.until("01:00")
		o.moveDeadline(deadline("01:30"))

		assert.Equal(t, "succeeded 03:10", o.end())
		assert.Equal(t, "first 02:00, missing 03:00, far 03:05", w.ran())
		assert.Equal(t, "00:00 scheduled for Tue 00:00, 01:00 rescheduled for 03:00", w.told("far"))
		assert.Equal(t, "00:00 scheduled for 02:00", w.told("first"), "nothing has changed for it")
	})
}

func TestADeadlineThatIsMovedOrRemovedIsToldOf(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Sun", "a")
		o, _ := w.launch(orch.Spec{Deadline: deadline("01:00"), Notify: true})
		o.moveDeadline(deadline("02:00"))
		w.until("01:30")
		o.moveDeadline(orch.Deadline{})
		w.until("03:00")
		assert.Empty(t, w.ran())
		assert.Equal(t, "00:00 scheduled for 01:00, 00:00 rescheduled for 02:00, 01:30 rescheduled for Sun 00:00", w.told("a"))
		assert.False(t, w.noticesTo("a")[2].Forced)
	})
}

func TestATenantHearsThatItIsForcedOnceItsOwnWindowHasGoneBy(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Mon 00:00-01:00", "a", "b")
		w.script("a", takes(2*time.Hour, orch.Result{}, nil))
		o, _ := w.launch(orch.Spec{Deadline: deadline("01:00"), Notify: true})
		assert.Equal(t, "succeeded 02:05", o.end())
		assert.Equal(t, "00:00 scheduled for 00:00, 01:00 rescheduled for 01:00", w.told("b"))
		assert.True(t, w.noticesTo("b")[1].Forced)
	})
}

func TestABadDeadlineIsRefusedWithItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		`null`:                   "deadline: has no value",
		`"February"`:             "deadline: want an RFC 3339 time",
		`"0001-01-01T00:00:00Z"`: "deadline: is the zero time",
		`{}`:                     "deadline.at: is missing",
		`{"at": "2027-02-01T00:00:00Z", "ignoreFreezes": true}`: "deadline.ignoreFreezes: unknown value",
		`{"at": "2027-02-01T00:00:00Z", "freezes": "own"}`:      "freezes",
	} {
		var spec orch.Spec
		assert.ErrorContains(t, json.Unmarshal([]byte(`{"deadline": `+text+`}`), &spec), want)
	}
	assert.ErrorContains(t, complete(orch.Spec{Deadline: orch.Deadline{IgnoreFreezes: orch.AllFreezes}}).Validate(), "deadline.at: is missing")
	assert.ErrorContains(t, complete(orch.Spec{Deadline: orch.Deadline{At: monday, IgnoreFreezes: "some"}}).Validate(), "deadline.ignoreFreezes")
}
