package deployment_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/storage"
)

// BenchmarkUnrelatedDeployments reports how much more a call costs beside 10,000
// unrelated deployments than beside 1,000. It takes turns between the two and
// compares medians, so that a busy machine weighs on both alike. The deployer
// does nothing, as its cost would hide the store's.
func BenchmarkUnrelatedDeployments(b *testing.B) {
	for _, store := range stores {
		b.Run(store.name, func(b *testing.B) {
			managers := [2]*deployment.Manager{crowded(b, store.open(b), 1000), crowded(b, store.open(b), 10_000)}
			b.Run("put", func(b *testing.B) {
				compare(b, managers, func(m *deployment.Manager, i int) {
					_, err := m.Put(b.Context(), "web-0", shop(fmt.Sprint(i), "cart", "pay"))
					require.NoError(b, err)
				})
			})
			b.Run("instances", func(b *testing.B) {
				compare(b, managers, func(m *deployment.Manager, _ int) {
					instances, err := m.Instances(b.Context(), "Service")
					require.NoError(b, err)
					require.Len(b, instances, 20)
				})
			})
		})
	}
}

// crowded returns a manager of ten shops, and of others that have only a volume.
func crowded(b *testing.B, store storage.Store, others int) *deployment.Manager {
	m := newManager(b, store, templates, idle{})
	var group errgroup.Group
	group.SetLimit(4)
	for i := range 10 + others {
		name, in := fmt.Sprint("web-", i), shop("1", "cart", "pay")
		if i >= 10 {
			in = deployment.Input{Template: "database.yaml", Properties: deployment.Properties{"size": i}}
		}
		group.Go(func() error {
			_, err := m.Create(b.Context(), name, in)
			return err
		})
	}
	require.NoError(b, group.Wait())
	return m
}

func compare(b *testing.B, managers [2]*deployment.Manager, call func(m *deployment.Manager, i int)) {
	var times [2][]time.Duration
	for i := 0; b.Loop(); i++ {
		for _, which := range [2]int{i % 2, 1 - i%2} {
			start := time.Now()
			call(managers[which], i)
			times[which] = append(times[which], time.Since(start))
		}
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)/2])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "ns/1k")
	b.ReportMetric(median(times[1]), "ns/10k")
	b.ReportMetric(median(times[1])/median(times[0]), "10k/1k")
}
