package scale_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

func newFleet(n int) orchestration.Fleet {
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
			fleet := newFleet(n)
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

// BenchmarkWaiting reports what 100,000 operations hold while they wait for
// next week. The store is SQLite, which keeps nothing on Go's heap.
func BenchmarkWaiting(b *testing.B) {
	const n = 100_000
	for b.Loop() {
		store := openSQLite(b)
		heap, goroutines := liveHeap(), runtime.NumGoroutine()
		m := newWaiter(b, store, newFleet(n), 0)
		stop := start(b, m)
		submit(b, m, n)
		b.ReportMetric(float64(liveHeap()-heap)/n, "B/operation")
		b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "goroutines")
		stop()
	}
}

// BenchmarkRestart is the time from a new manager to the end of its first
// pass, in which it loads 100,000 operations and resolves their targets again.
func BenchmarkRestart(b *testing.B) {
	const n = 100_000
	for name, open := range map[string]func(*testing.B) storage.Store{"sqlite": openSQLite, "postgres": openPostgres} {
		b.Run(name, func(b *testing.B) {
			store, fleet := open(b), newFleet(n)
			first := newWaiter(b, store, fleet, 0)
			stop := start(b, first)
			submit(b, first, n)
			stop()
			for b.Loop() {
				pass, err := newWaiter(b, store, fleet, 0).Reconcile(b.Context(), "waiting")
				require.NoError(b, err)
				require.Greater(b, pass.After, time.Second, "it had the lease")
			}
		})
	}
}

// BenchmarkIdle is one poll of a manager whose operations all wait. Compare the
// calls to the store, and the records and bytes that they read, between the sizes.
func BenchmarkIdle(b *testing.B) {
	for _, size := range []struct{ fleet, finished int }{{1000, 0}, {100_000, 0}, {1000, 1000}} {
		b.Run(fmt.Sprintf("fleet=%d,finished=%d", size.fleet, size.finished), func(b *testing.B) {
			polled := make(chan struct{})
			store := teststore.Wrap(memory.New()).Intercept(func(_ context.Context, call teststore.Call, proceed func() error) error {
				if call.Touches("inbox") {
					select {
					case polled <- struct{}{}:
					default:
					}
				}
				return proceed()
			})
			m := newWaiter(b, store, newFleet(size.fleet), time.Millisecond)
			for range size.finished {
				_, err := m.Run(b.Context(), orchestration.Spec{Targets: orchestration.IDs("nobody")})
				require.NoError(b, err)
			}
			defer start(b, m)()
			submit(b, m, size.fleet)
			b.ReportAllocs()
			before := store.Counts()
			for b.Loop() {
				<-polled
			}
			cost := store.Counts().Since(before)
			b.ReportMetric(float64(cost.Reads)/float64(b.N), "reads/op")
			b.ReportMetric(float64(cost.Records)/float64(b.N), "records/op")
		})
	}
}

// newWaiter is a manager on a Monday, whose only window is on Saturday.
func newWaiter(b testing.TB, store storage.Store, fleet orchestration.Fleet, poll time.Duration) *orchestration.Manager {
	policy, err := window.ParsePolicy([]byte(`{"default": "Sat 22:00-04:00 Europe/Berlin"}`))
	require.NoError(b, err)
	m, err := orchestration.New(orchestration.Config{
		Store: store, Resolver: fleet, Executor: doNothing, Policy: policy, PollInterval: poll,
		Clock: windowtest.NewClock(time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)),
	})
	require.NoError(b, err)
	return m
}

func start(b testing.TB, m *orchestration.Manager) (stop func()) {
	ctx, cancel := context.WithCancel(b.Context())
	stopped := make(chan error)
	go func() { stopped <- m.Start(ctx) }()
	return func() {
		cancel()
		require.NoError(b, <-stopped)
	}
}

// submit returns once all n operations wait for their window.
func submit(b testing.TB, m *orchestration.Manager, n int) {
	_, err := m.Submit(b.Context(), orchestration.Spec{ID: "waiting", Targets: orchestration.All(), Parallel: strategy.Count(64)})
	require.NoError(b, err)
	require.Eventually(b, func() bool {
		o, err := m.Get(b.Context(), "waiting")
		return err == nil && o.Counts[orchestration.Pending] == n && o.Waiting != nil && o.Waiting.Code == strategy.WaitWindow
	}, time.Minute, 20*time.Millisecond)
}

func openSQLite(b *testing.B) storage.Store {
	store, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "bench.db"), sqlite.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { store.Close() })
	return store
}

func openPostgres(b *testing.B) storage.Store { return openPostgresAt(b, pgtest.URL(b)) }

func openPostgresAt(b *testing.B, address string) storage.Store {
	store, err := postgres.Open(b.Context(), address, postgres.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { store.Close() })
	return store
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
