package orchestration_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// BenchmarkForecast previews and forecasts a rollout with waves, limits, windows
// and a freeze. Compare ns/runtime between the sizes. B/runtime is all that is
// allocated, garbage too, and so bounds what is needed beyond the fleet itself.
func BenchmarkForecast(b *testing.B) {
	policy, err := window.ParsePolicy([]byte(`{"deny": "Dec 21..Jan 3", "default": "Sun 02:00-06:00", "rules": [
		{"match": {"region": "[0-2]$"}, "allow": "Wed,Sat 22:00-04:00 Europe/Berlin"},
		{"match": {"region": "[3-6]$"}, "allow": "daily 01:00-05:00 America/New_York"}
	]}`))
	require.NoError(b, err)
	spec := orchestration.Spec{
		Targets: orchestration.All(), Estimate: 30 * time.Minute, Parallel: strategy.Count(500),
		Limits: map[string]strategy.Amount{"region": strategy.Count(50), "rack": strategy.Percent(25)},
		Waves: []orchestration.Wave{
			{Name: "canary", Size: strategy.Percent(1), Soak: 24 * time.Hour},
			{Name: "early", Size: strategy.Percent(20), PromoteAt: strategy.Percent(90), Soak: 48 * time.Hour},
			{Name: "everyone", Approval: true},
		},
	}
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			fleet := make(orchestration.Fleet, n)
			for i := range fleet {
				fleet[i] = orchestration.Runtime{ID: fmt.Sprintf("r%07d", i), Labels: map[string]string{
					"region": fmt.Sprint("region-", i/40%20), "rack": fmt.Sprint("rack-", i/40),
				}}
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				view, err := orchestration.Preview(spec, fleet, policy, time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC))
				require.NoError(b, err)
				f, err := view.Forecast(b.Context(), orchestration.WhatIf{})
				require.NoError(b, err)
				require.Equal(b, n, len(f.Operations))
			}
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/runtime")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*n), "B/runtime")
		})
	}
}
