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
	spec, policy := benchmarkRollout(b)
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			fleet := benchmarkFleet(n)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				view, err := orchestration.Preview(spec, fleet, policy, benchmarkTime)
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

// BenchmarkForecastTogether forecasts 100,000 operations as one rollout, and as five
// that have their own runtimes or all want the same ones. Compare the times.
func BenchmarkForecastTogether(b *testing.B) {
	spec, policy := benchmarkRollout(b)
	var apart, contending []orchestration.Spec
	for i := range 5 {
		spec.ID = fmt.Sprint("rollout-", i)
		spec.Targets = orchestration.Targets{Include: []orchestration.Selector{{Labels: map[string]string{"fifth": fmt.Sprint(i)}}}}
		apart = append(apart, spec)
		spec.Targets = orchestration.All()
		contending = append(contending, spec)
	}
	for _, c := range []struct {
		name  string
		specs []orchestration.Spec
		fleet int
	}{{"one", contending[:1], 100_000}, {"five apart", apart, 100_000}, {"five contending", contending, 20_000}} {
		b.Run(c.name, func(b *testing.B) {
			fleet := benchmarkFleet(c.fleet)
			for i, r := range fleet {
				r.Labels["fifth"] = fmt.Sprint(i * 5 / len(fleet))
			}
			for b.Loop() {
				joint, err := orchestration.JointPreview(c.specs, fleet, policy, benchmarkTime)
				require.NoError(b, err)
				forecasts, err := joint.Forecast(b.Context(), orchestration.WhatIf{})
				require.NoError(b, err)
				for _, f := range forecasts {
					require.Equal(b, 100_000/len(c.specs), len(f.Operations))
				}
			}
		})
	}
}

// BenchmarkAdvice asks what would finish 100,000 runtimes in a week. Compare -cpu 1 with more.
func BenchmarkAdvice(b *testing.B) {
	spec, policy := benchmarkRollout(b)
	spec.ID = "patch"
	joint, err := orchestration.JointPreview([]orchestration.Spec{spec}, benchmarkFleet(100_000), policy, benchmarkTime)
	require.NoError(b, err)
	goal := orchestration.Goal{ID: spec.ID, By: benchmarkTime.AddDate(0, 0, 7)}
	goal.Progress = func(done, _ int) { b.ReportMetric(float64(done), "forecasts") }
	for b.Loop() {
		advice, err := joint.Advise(b.Context(), goal)
		require.NoError(b, err)
		require.NotEmpty(b, advice.Changes)
	}
}

var benchmarkTime = time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)

func benchmarkFleet(n int) orchestration.Fleet {
	fleet := make(orchestration.Fleet, n)
	for i := range fleet {
		fleet[i] = orchestration.Runtime{ID: fmt.Sprintf("r%07d", i), Labels: map[string]string{
			"region": fmt.Sprint("region-", i/40%20), "rack": fmt.Sprint("rack-", i/40),
		}}
	}
	return fleet
}

func benchmarkRollout(b *testing.B) (orchestration.Spec, *window.Policy) {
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
	return spec, policy
}
