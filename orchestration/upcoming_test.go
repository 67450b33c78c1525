package orchestration_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
)

// upcoming words what a runtime's owner has ahead: "os in progress 00:00, db pending unknown".
func (w *world) upcoming(runtime string) string {
	w.t.Helper()
	ahead, err := w.client.Upcoming(w.ctx, runtime)
	w.ok(err)
	return listOf(ahead, func(u orch.UpcomingOperation) string {
		require.Equal(w.t, u.NotBefore.IsZero(), u.Window == nil)
		when := "unknown"
		if !u.NotBefore.IsZero() {
			when = hhmm(u.NotBefore)
		}
		if u.Forced {
			when += " forced"
		}
		return fmt.Sprintf("%s %s %s", u.Orchestration, u.State, when)
	})
}

func TestUpcomingListsARuntimesOperationsAcrossOrchestrations(t *testing.T) {
	scenario(t, "", func(t *testing.T, w *world) {
		w.open("Mon 00:00-01:00", "a", "b")
		w.submit(orch.Spec{ID: "os", Targets: orch.IDs("b")})
		w.submit(orch.Spec{ID: "next", Waves: canary(0), Start: at("02:00")})
		w.submit(orch.Spec{ID: "patch", Start: at("02:00"), Deadline: deadline("Tue 00:00"), Parameters: map[string]string{"to": "17"}})
		canceled := w.submit(orch.Spec{ID: "canceled", Start: at("02:00")})
		w.start()
		w.ok(canceled.cancel())
		assert.Equal(t, "os in progress 00:00, patch pending Tue 00:00 forced, next pending unknown", w.upcoming("b"))

		w.until("00:06")
		ahead, err := w.client.Upcoming(w.ctx, "b")
		require.NoError(t, err)
		written, err := json.Marshal(ahead)
		require.NoError(t, err)
		assert.JSONEq(t, fmt.Sprintf(`[
			{"orchestration": "patch", "operation": %q, "kind": "", "parameters": {"to": "17"}, "state": "pending", "forced": true,
			 "notBefore": "2027-01-05T00:00:00Z", "window": {"begin": "2027-01-05T00:00:00Z", "end": null}, "deadline": "2027-01-05T00:00:00Z"},
			{"orchestration": "next", "operation": %q, "kind": "", "parameters": {}, "state": "pending", "forced": false,
			 "notBefore": null, "window": null, "deadline": null}
		]`, submitted{w, "patch"}.op("b").ID, submitted{w, "next"}.op("b").ID), string(written))

		assert.Empty(t, w.upcoming("stranger"))
		_, err = w.client.Upcoming(w.ctx, "")
		require.ErrorIs(t, err, orch.ErrInvalid)
	})
}

func TestUpcomingNamesATimeOnceItIsKnownWhenTheWaveOpens(t *testing.T) {
	scenario(t, "a b c", func(t *testing.T, w *world) {
		nobody := &orch.Selector{IDs: []string{"nobody"}}
		o, r := w.launch(orch.Spec{Start: at("00:10"), Waves: []orch.Wave{
			{Name: "empty", Select: nobody, Optional: true},
			{Name: "canary", Size: count(1), Soak: time.Hour},
			{Name: "empty too", Select: nobody, Optional: true},
			{Name: "second", Size: count(1), Soak: time.Hour, Optional: true},
			{Name: "last", Approval: true},
		}})
		all := func() string { return w.upcoming("a") + "; " + w.upcoming("b") + "; " + w.upcoming("c") }
		assert.Equal(t, "up pending 00:10; up pending unknown; up pending unknown", all())
		w.until("00:12")
		assert.Equal(t, "up in progress 00:10; up pending unknown; up pending unknown", all())
		w.until("00:20")
		assert.Equal(t, "; up pending 01:15; up pending unknown", all())
		w.ok(o.pause())
		assert.Equal(t, "up pending unknown", w.upcoming("b"))
		w.ok(o.resume())

		w.until("01:30")
		r.stop()
		assert.Equal(t, "up pending unknown", w.upcoming("c"))
		w.ok(o.approve("last"))
		assert.Equal(t, "up pending 02:20", w.upcoming("c"))
	})
}

func TestUpcomingAllowsForTheNoticePeriodAndAPostponement(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.answerNotices(notifierDown)
		o, _ := w.launch(orch.Spec{Notice: time.Hour})
		w.until("00:10")
		assert.Equal(t, "up pending 01:10", w.upcoming("a"))
		w.ok(o.reschedule(orch.When{NotBefore: at("03:00")}, "a"))
		assert.Equal(t, "up pending 03:00", w.upcoming("a"))
	})
}

func TestUpcomingLeavesOutWhatHasBeenOvertaken(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.config.Kinds = map[string]orch.Kind{"db": {Executor: w}}
		w.launch(orch.Spec{Kind: "db", Start: at("01:00")})
		w.submit(orch.Spec{ID: "fix", Kind: "db", Overtakes: true}).end()
		assert.Empty(t, w.upcoming("a"))
	})
}

func TestUpcomingReadsAsMuchForALargeOrchestrationAsForASmallOne(t *testing.T) {
	scenario(t, numbered(2000), func(t *testing.T, w *world) {
		w.publish(`{"default": "Sun"}`)
		w.submit(orch.Spec{ID: "other", Targets: orch.IDs("r0002")})
		w.launch(orch.Spec{Waves: canary(0)})
		store := w.connect()
		ahead, err := w.newManager(orch.Config{Store: store, Clock: w}).Upcoming(w.ctx, "r0001")
		require.NoError(t, err)
		assert.Equal(t, at("Sun 00:00"), ahead[0].NotBefore)
		assert.LessOrEqual(t, store.Counts().Records, 10)
	})
}
