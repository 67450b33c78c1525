package metrics_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/metrics"
	"github.com/drydock/drydock/storage/sqlite"
)

// BenchmarkScrape has 100,000 pending operations on SQLite, beside 1,000 finished orchestrations.
func BenchmarkScrape(b *testing.B) {
	store, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "drydock.db"), sqlite.Options{})
	require.NoError(b, err)
	defer store.Close()
	fleet := make(orchestration.Fleet, 100_000)
	for i := range fleet {
		fleet[i].ID = fmt.Sprint("rt-", i)
	}
	poll := orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
		return orchestration.Poll(time.Hour), nil
	})
	m, err := orchestration.New(orchestration.Config{Store: store, Resolver: fleet, Executor: poll})
	require.NoError(b, err)
	var o orchestration.Orchestration
	for i := range 1001 {
		if i > 0 {
			require.NoError(b, m.Cancel(b.Context(), o.ID))
		}
		o, err = m.Submit(b.Context(), orchestration.Spec{Targets: orchestration.All()})
		require.NoError(b, err)
	}
	_, err = m.Reconcile(b.Context(), o.ID)
	require.NoError(b, err)

	for name, interval := range map[string]time.Duration{"waits cached": time.Hour, "waits counted": time.Nanosecond} {
		b.Run(name, func(b *testing.B) {
			collector, err := metrics.New(metrics.Config{Manager: m, WaitsInterval: interval, Timeout: time.Minute})
			require.NoError(b, err)
			scrape := func() { require.Equal(b, 1, testutil.CollectAndCount(collector, "drydock_operations_waiting")) }
			for scrape(); b.Loop(); {
				scrape()
			}
		})
	}
}
