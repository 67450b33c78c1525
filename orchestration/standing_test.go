package orchestration_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

func TestRuntimesKeepJoiningAStandingRollout(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Standing: true})
		w.until("00:31")
		assert.Equal(t, orch.InProgress, o.state())
		assert.Equal(t, strategy.WaitStanding, o.get().Waiting.Code)

		w.add(orch.Runtime{ID: "b"})
		w.until("00:41")
		r.stop()
		w.add(orch.Runtime{ID: "c"})
		w.start()
		w.until("00:50")
		w.add(orch.Runtime{ID: "d"})
		w.ok(w.client.Refresh(w.ctx, []string{"d"}))
		w.until("01:00")
		assert.Equal(t, "a 00:00, b 00:35, c 00:41, d 00:50", w.ran())

		w.ok(o.update(func(s *orch.Spec) { s.Standing = false }))
		assert.Equal(t, "succeeded 01:00", o.end())
	})
}

func TestARuntimeThatComesBackJoinsAgainAndOneThatWasSkippedDoesNot(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.open("Mon 02:00-03:00", "b", "c")
		o, _ := w.launch(orch.Spec{Standing: true})
		w.ok(o.skip("c"))
		w.remove("b")
		w.until("00:30")
		assert.Equal(t, "a succeeded, b canceled, c skipped", o.states())
		w.open("Mon 02:00-03:00", "b")
		w.until("03:00")
		assert.Equal(t, "a succeeded, b succeeded, c skipped", o.states())
		w.ok(o.cancel())
		assert.Equal(t, orch.Canceled, o.state())
	})
}

func TestALatecomerRestartsNoSoak(t *testing.T) {
	scenario(t, "a b", func(t *testing.T, w *world) {
		o, r := w.launch(orch.Spec{Standing: true, Waves: append(canary(0), orch.Wave{Name: "all", Soak: time.Hour})})
		w.until("00:21")
		w.add(orch.Runtime{ID: "c"})
		w.until("00:27")
		r.restart()
		w.until("00:40")
		assert.Equal(t, "all", o.op("c").Wave)
		assert.Equal(t, orch.Succeeded, o.op("c").State)
		assert.Equal(t, at("01:10"), o.get().SoakUntil)

		w.ok(o.update(func(s *orch.Spec) { s.Standing = false }))
		assert.Equal(t, "succeeded 01:10", o.end())
	})
}

func TestALatecomerDoesNotFollowAWaveThatProvedNothing(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		w.script("a", fails)
		o, _ := w.launch(orch.Spec{Standing: true, Waves: canary(0), MaxFailures: count(5)})
		w.until("00:11")
		w.add(orch.Runtime{ID: "b"})
		w.until("00:30")
		assert.Equal(t, strategy.CauseUnproven, o.cause())
		assert.Equal(t, "a 00:00", w.ran())
	})
}

func TestRunUnattendedReturnsWhenAStandingRolloutHasNothingLeftToDo(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		d := w.hireDoctor(time.Hour)
		spec := complete(orch.Spec{Standing: true, Notify: true, Verify: orch.VerifyAlways})
		run := func() orch.Orchestration {
			got, err := w.newManager(w.config).RunUnattended(w.ctx, spec)
			require.NoError(t, err)
			assert.Equal(t, orch.InProgress, got.State)
			return got
		}
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 1}, run().Counts)
		assert.Equal(t, "00:05 a final", d.questions())
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 1}, run().Counts)

		w.add(orch.Runtime{ID: "b"})
		w.script("b", fails)
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 1, orch.Failed: 1}, run().Counts)

		w.start()
		w.settle()
		run() // Another replica has it.
		assert.Equal(t, "a 00:00, b 00:05", w.ran())
	})
}

func TestAStandingRolloutIsNotCaughtUpWhileItsResolverFails(t *testing.T) {
	scenario(t, "a", func(t *testing.T, w *world) {
		spec := complete(orch.Spec{Standing: true})
		_, err := w.newManager(w.config).RunUnattended(w.ctx, spec)
		require.NoError(t, err)

		w.add(orch.Runtime{ID: "b"})
		w.failResolver(errBroken)
		time.AfterFunc(time.Minute, func() { w.failResolver(nil) })
		got, err := w.newManager(w.config).RunUnattended(w.ctx, spec)
		require.NoError(t, err)
		assert.Equal(t, map[orch.State]int{orch.Succeeded: 2}, got.Counts)
	})
}

func TestAStandingRolloutIsForecastForTheRuntimesKnown(t *testing.T) {
	spec := complete(orch.Spec{Standing: true, Estimate: time.Hour})
	view, err := orch.Preview(spec, []orch.Runtime{{ID: "a"}, {ID: "b"}}, nil, monday)
	require.NoError(t, err)
	forecast, err := view.Forecast(t.Context(), orch.WhatIf{})
	require.NoError(t, err)
	assert.Equal(t, at("02:00"), forecast.Finish)

	spec.Deadline = deadline("Tue 00:00")
	assert.ErrorContains(t, spec.Validate(), "deadline: cannot go with standing")
}
