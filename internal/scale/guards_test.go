package scale_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

const regions = 12

// guardedPolicy lets one of a cluster be down, and a few of a region. Both bind at a parallel of 64.
const guardedPolicy = `{"guards": [{"per": "cluster", "maxDown": 1}, {"per": "region", "maxDown": 5}]}`

// newClusters returns n runtimes in clusters of three.
func newClusters(n int) orchestration.Fleet {
	fleet := make(orchestration.Fleet, n)
	for i := range fleet {
		fleet[i] = orchestration.Runtime{ID: fmt.Sprintf("r%07d", i), Labels: map[string]string{
			"cluster": fmt.Sprint("cluster-", i/3), "region": fmt.Sprint("region-", i/3%regions),
		}}
	}
	return fleet
}

func newGuarded(t testing.TB, store storage.Store, fleet orchestration.Fleet, policy string, executor orchestration.Executor) *orchestration.Manager {
	parsed, err := window.ParsePolicy([]byte(policy))
	require.NoError(t, err)
	m, err := orchestration.New(orchestration.Config{Store: store, Resolver: fleet, Policy: parsed, Executor: executor})
	require.NoError(t, err)
	return m
}

func runAll(t testing.TB, m *orchestration.Manager, n int) {
	o, err := m.Run(t.Context(), orchestration.Spec{Targets: orchestration.All(), Parallel: strategy.Count(64)})
	require.NoError(t, err)
	require.Equal(t, n, o.Counts[orchestration.Succeeded])
}

// BenchmarkGuarded is a rollout on PostgreSQL under a guard per cluster and one per region.
// It reports its rate over the unguarded rate, and its time over that for a tenth of the fleet.
func BenchmarkGuarded(b *testing.B) {
	run := func(n int, policy string) time.Duration {
		m := newGuarded(b, openPostgres(b), newClusters(n), policy, doNothing)
		began := time.Now()
		runAll(b, m, n)
		return time.Since(began)
	}
	var unguarded, guarded, tenth time.Duration
	for b.Loop() {
		unguarded += run(100_000, `{"default": "always"}`)
		guarded += run(100_000, guardedPolicy)
		tenth += run(10_000, guardedPolicy)
	}
	b.ReportMetric(float64(unguarded)/float64(guarded), "rate-ratio")
	b.ReportMetric(float64(guarded)/float64(tenth), "tenfold-ratio")
	b.ReportMetric(100_000*float64(b.N)/guarded.Seconds(), "operations/s")
}

// BenchmarkWaitingForAGuard reports what 100,000 operations hold while their regions are full.
func BenchmarkWaitingForAGuard(b *testing.B) {
	const n = 100_000
	for b.Loop() {
		store := openSQLite(b)
		heap := liveHeap()
		m := newGuarded(b, store, newClusters(n), guardedPolicy, pollsForAnHour)
		stop := start(b, m)
		_, err := m.Submit(b.Context(), orchestration.Spec{ID: "waiting", Targets: orchestration.All(), Parallel: strategy.Count(64)})
		require.NoError(b, err)
		require.Eventually(b, func() bool {
			o, err := m.Get(b.Context(), "waiting")
			return err == nil && o.Waiting != nil && o.Waiting.Code == strategy.WaitGuard && o.Counts[orchestration.InProgress] == 5*regions
		}, time.Minute, 20*time.Millisecond)
		b.ReportMetric(float64(liveHeap()-heap)/n, "B/operation")
		b.ReportMetric(float64(runtime.NumGoroutine()), "goroutines")
		stop()
	}
}

var pollsForAnHour = orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
	return orchestration.Poll(time.Hour), nil
})

func TestWaitingForAGuardCostsTheSameReadsForAnyFleet(t *testing.T) {
	cost := func(n int, policy string) (used teststore.Counts) {
		synctest.Test(t, func(t *testing.T) {
			store := teststore.Wrap(memory.New())
			m := newGuarded(t, store, newClusters(n), policy, pollsForAnHour)
			defer start(t, m)()
			_, err := m.Submit(t.Context(), orchestration.Spec{Targets: orchestration.All(), Parallel: strategy.Percent(100)})
			require.NoError(t, err)
			time.Sleep(12500 * time.Millisecond) // The lease has been raised to the format of guards.
			before := store.Counts()
			time.Sleep(time.Minute)
			used = store.Counts().Since(before)
		})
		return used
	}
	small := cost(300, guardedPolicy)
	added := small.Since(cost(300, `{"default": "always"}`))
	assert.Equal(t, teststore.Counts{Reads: 120, Records: 60}, added, "the guards add two reads a second")
	assert.Equal(t, small, cost(6000, guardedPolicy))
}

func TestUnderGuardsAStepCostsTheSameForAnyFleet(t *testing.T) {
	perOperation := func(n int) (allocated, read float64) {
		store := teststore.Wrap(memory.New())
		m := newGuarded(t, store, newClusters(n), guardedPolicy, doNothing)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		runAll(t, m, n)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / float64(n), float64(store.Counts().Records) / float64(n)
	}
	small, _ := perOperation(900)
	large, read := perOperation(9000)
	assert.Less(t, large, 1.5*small)
	assert.Less(t, read, 0.5, "a manager that is alone does not read its own changes back")
}

func TestFiveRolloutsThatContendForTwelveRegionsAllFinish(t *testing.T) {
	const n = 360
	for _, replicas := range []int{1, 5} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			down := map[string]int{}
			count := func(op orchestration.Operation, change int) {
				mu.Lock()
				defer mu.Unlock()
				for label, most := range map[string]int{"cluster": 1, "region": 5} {
					group := op.Runtime.Labels[label]
					down[group] += change
					assert.LessOrEqual(t, down[group], most, group)
				}
			}
			executor := orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
				count(op, 1)
				defer count(op, -1)
				time.Sleep(time.Second)
				return orchestration.Result{}, nil
			})
			store := teststore.Wrap(memory.New())
			store.Lag(2 * time.Millisecond)
			var managers []*orchestration.Manager
			for range replicas {
				managers = append(managers, newGuarded(t, store, newClusters(n), guardedPolicy, executor))
			}
			began := time.Now()
			var all errgroup.Group
			for i := range 5 {
				all.Go(func() error {
					o, err := managers[i%replicas].Run(t.Context(), orchestration.Spec{Targets: orchestration.All(), Parallel: strategy.Count(64)})
					assert.Equal(t, n, o.Counts[orchestration.Succeeded])
					return err
				})
			}
			require.NoError(t, all.Wait())
			least := 5 * n / (5 * regions) * time.Second
			assert.Less(t, time.Since(began), 2*least, "the regions are kept busy")
		})
	}
}
