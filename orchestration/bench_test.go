package orchestration_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
)

func benchFleet(n int) orchestration.Fleet {
	fleet := make(orchestration.Fleet, n)
	for i := range fleet {
		fleet[i] = orchestration.Runtime{ID: fmt.Sprintf("r%07d", i), Labels: map[string]string{"region": fmt.Sprint("region-", i%20)}}
	}
	return fleet
}

var doNothing = orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
	return orchestration.Result{}, nil
})

// BenchmarkRun takes operations that do nothing through the manager. Compare ns/operation between the sizes.
func BenchmarkRun(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			fleet := benchFleet(n)
			for b.Loop() {
				m, err := orchestration.New(orchestration.Config{Store: memory.New(), Resolver: fleet, Executor: doNothing})
				require.NoError(b, err)
				o, err := m.Run(b.Context(), orchestration.Spec{Targets: orchestration.All(), Parallel: strategy.Count(64)})
				require.NoError(b, err)
				require.Equal(b, n, o.Counts[orchestration.Succeeded])
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/operation")
		})
	}
}
