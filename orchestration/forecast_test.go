package orchestration_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

// forecastHour counts from a Monday's midnight.
func forecastHour(n int) time.Time { return time.Date(2027, 1, 4, n, 0, 0, 0, time.UTC) }

// forecastCanary has a for a canary, and then b and c in turn. Each takes an hour.
func forecastCanary() *forecastWorld {
	return &forecastWorld{
		At: forecastHour(0), Fleet: orchestration.Fleet{{ID: "a"}, {ID: "b"}, {ID: "c"}},
		Spec: orchestration.Spec{ID: "upgrade", Targets: orchestration.All(), Estimate: time.Hour, Waves: []orchestration.Wave{
			{Name: "canary", Size: strategy.Count(1), Soak: 2 * time.Hour},
			{Name: "everyone", Approval: true, Soak: time.Hour},
		}},
		dice: forecastDice{rand.New(rand.NewPCG(1, 1))},
	}
}

func (w *forecastWorld) view(t *testing.T) *orchestration.View {
	view, err := orchestration.Preview(w.Spec, w.Fleet, w.Policy, w.At)
	require.NoError(t, err)
	return view
}

// forecast also requires that the manager does as it says.
func (w *forecastWorld) forecast(t *testing.T) orchestration.Forecast {
	t.Helper()
	forecasts, got := w.drive(t)
	require.Equal(t, got, forecastOutcomeOf(forecasts[0]))
	return forecasts[0]
}

// forecastHours writes each operation as its runtime, its hours and its end.
func forecastHours(f orchestration.Forecast) (lines []string) {
	for _, op := range f.Operations {
		lines = append(lines, fmt.Sprintf("%s %v-%v %s", op.Runtime.ID, op.Start.Sub(forecastHour(0)).Hours(), op.End.Sub(forecastHour(0)).Hours(), op.State))
	}
	return lines
}

func TestForecastFollowsTheWavesToTheLastSoaksEnd(t *testing.T) {
	f := forecastCanary().forecast(t)
	assert.Equal(t, []string{"a 0-1 succeeded", "b 3-4 succeeded", "c 4-5 succeeded"}, forecastHours(f))
	assert.Equal(t, forecastHour(6), f.Finish)
	assert.Equal(t, []orchestration.ForecastWave{
		{Name: "canary", Opens: forecastHour(0), Passes: forecastHour(1), SoakUntil: forecastHour(3)},
		{Name: "everyone", Opens: forecastHour(3), Passes: forecastHour(5), SoakUntil: forecastHour(6)},
	}, f.Waves)
}

func TestForecastWhatIfOperationsTakeLonger(t *testing.T) {
	w := forecastCanary()
	w.WhatIf.Durations = map[string]time.Duration{"a": 5 * time.Hour}
	w.Fleet[0].Windows = []window.Window{window.MustParse("00:00-01:00")}
	assert.Equal(t, []string{"a 0-5 succeeded", "b 7-8 succeeded", "c 8-9 succeeded"}, forecastHours(w.forecast(t)),
		"the estimate decides whether it fits its window")

	for _, hours := range []time.Duration{4, 5} {
		w.Spec.Timeout = hours * time.Hour
		assert.Equal(t, []string{fmt.Sprintf("a 0-%d failed", hours)}, forecastHours(w.forecast(t)), "it fails once it reaches the timeout")
	}
}

func TestForecastWhatIfTheCanaryFails(t *testing.T) {
	w := forecastCanary()
	w.WhatIf.Failures = []string{"a"}
	f := w.forecast(t)
	assert.Equal(t, []string{"a 0-1 failed"}, forecastHours(f))
	assert.Zero(t, f.Finish)
	require.NotNil(t, f.Pause)
	require.Len(t, f.Unschedulable, 2)
	assert.Equal(t, strategy.WaitPaused, f.Unschedulable[0].Wait.Code)
	assert.Contains(t, f.Unschedulable[0].Wait.Message, "b never starts, as the orchestration pauses first: "+f.Pause.Message)

	w.WhatIf.Failures, w.Spec.MaxFailures = []string{"b"}, strategy.Count(1)
	f = w.forecast(t)
	assert.Equal(t, []string{"a 0-1 succeeded", "b 3-4 failed", "c 4-5 succeeded"}, forecastHours(f), "a failure within the budget")
	assert.Equal(t, forecastHour(6), f.Finish)
}

func TestForecastWhatIfApprovalsAreSlow(t *testing.T) {
	w := forecastCanary()
	w.WhatIf.ApprovalDelay = 10 * time.Hour
	assert.Equal(t, []string{"a 0-1 succeeded", "b 13-14 succeeded", "c 14-15 succeeded"}, forecastHours(w.forecast(t)))
}

func TestForecastLeavesItsViewAsItWas(t *testing.T) {
	w := forecastCanary()
	w.Spec.Notice = time.Hour
	view := w.view(t)
	_, err := view.Forecast(t.Context(), orchestration.WhatIf{Failures: []string{"b"}, ApprovalDelay: time.Hour})
	require.NoError(t, err)
	f, err := view.Forecast(t.Context(), orchestration.WhatIf{})
	require.NoError(t, err)
	assert.Equal(t, w.forecast(t), f)
}

func TestForecastRefusesWhatItCannotAnswer(t *testing.T) {
	w := forecastCanary()
	for want, whatIf := range map[string]orchestration.WhatIf{
		`failures: runtime "z" is not among the targets`:  {Failures: []string{"z"}},
		`durations: runtime "z" is not among the targets`: {Durations: map[string]time.Duration{"z": time.Hour}},
		"durations.a: ":   {Durations: map[string]time.Duration{"a": -time.Hour}},
		"approvalDelay: ": {ApprovalDelay: -time.Hour},
	} {
		_, err := w.view(t).Forecast(t.Context(), whatIf)
		require.ErrorIs(t, err, orchestration.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := w.view(t).Forecast(ctx, orchestration.WhatIf{})
	require.ErrorIs(t, err, context.Canceled)

	m, err := orchestration.New(w.config(windowtest.NewClock(w.At)))
	require.NoError(t, err)
	_, err = m.Submit(t.Context(), w.Spec)
	require.NoError(t, err)
	_, err = m.Forecast(t.Context(), w.Spec.ID, orchestration.WhatIf{})
	require.ErrorIs(t, err, orchestration.ErrState, "it has not been driven")

	w.Spec.Estimate = 0
	_, err = w.view(t).Forecast(t.Context(), orchestration.WhatIf{})
	require.ErrorIs(t, err, orchestration.ErrInvalid)
	assert.ErrorContains(t, err, `add one to the spec, such as "estimate: 30m"`)
}

func TestForecastSaysWhyARuntimeCanNeverStart(t *testing.T) {
	for name, c := range map[string]struct{ window, freeze, want string }{
		"no window":     {"never", "never", "never"},
		"too short":     {"Sat 22:00-22:30", "never", "1h"},
		"in the past":   {"2026-01-01", "never", "2026-01-01"},
		"always frozen": {"Sat 22:00-04:00", "weekends", "freeze"},
	} {
		t.Run(name, func(t *testing.T) {
			w := forecastCanary()
			w.Spec.Waves[0].Select = &orchestration.Selector{IDs: []string{"b"}}
			w.Fleet[1].Windows, w.Fleet[1].Freezes = []window.Window{window.MustParse(c.window)}, []window.Window{window.MustParse(c.freeze)}
			f := w.forecast(t)

			assert.Zero(t, f.Finish)
			var codes []strategy.Code
			for _, u := range f.Unschedulable {
				codes = append(codes, u.Wait.Code)
			}
			require.Equal(t, []strategy.Code{strategy.WaitWave, strategy.WaitNoWindow, strategy.WaitWave}, codes, "the others wait behind it")
			assert.Contains(t, f.Unschedulable[1].Wait.Message, c.want)
		})
	}
}

func TestForecastGivesNoticesTheirExpectedStart(t *testing.T) {
	for estimate, want := range map[time.Duration]map[string]time.Time{
		time.Hour: {"a": forecastHour(5), "b": forecastHour(11), "c": forecastHour(12)},
		0:         {"a": {}, "b": {}, "c": {}},
	} {
		w, clock, notifier := forecastCanary(), windowtest.NewClock(forecastHour(0)), &orchestrationtest.Notifier{}
		w.Spec.Estimate, w.Spec.Notice, w.Spec.Waves[1].Approval = estimate, 5*time.Hour, false
		config := w.config(clock)
		config.Notifier = notifier
		m, err := orchestration.New(config)
		require.NoError(t, err)
		_, err = m.Submit(t.Context(), w.Spec)
		require.NoError(t, err)
		for range 20 {
			pass, err := m.Reconcile(t.Context(), w.Spec.ID)
			require.NoError(t, err)
			clock.Advance(pass.After)
		}

		got := map[string]time.Time{}
		for _, notice := range notifier.Delivered() {
			got[notice.Runtime.ID] = notice.Expected
		}
		assert.Equal(t, want, got, "with the estimate %s", estimate)
	}
}
