package scale_test

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
)

// These count work and do not time it, so they hold on a busy machine too.

func TestTenTimesTheFleetCostsTenTimesTheWrites(t *testing.T) {
	cost := func(n int) (written, read int) {
		synctest.Test(t, func(t *testing.T) {
			var operations atomic.Int64
			store := teststore.Wrap(memory.New()).BeforeCommit(func(writes []storage.Write) error {
				for _, w := range writes {
					if strings.HasPrefix(w.Key, "operation") {
						operations.Add(1)
					}
				}
				return nil
			})
			m, err := orchestration.New(orchestration.Config{
				Store: store, Resolver: newFleet(n),
				Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
					if op.Saved == nil {
						return orchestration.Result{Answer: orchestration.AnswerPoll, Saved: []byte("begun")}, nil
					}
					return orchestration.Result{}, nil
				}),
			})
			require.NoError(t, err)
			o, err := m.Run(t.Context(), orchestration.Spec{Targets: orchestration.All(), Parallel: strategy.Count(50)})
			require.NoError(t, err)
			require.Equal(t, n, o.Counts[orchestration.Succeeded])
			written, read = int(operations.Load()), store.Counts().Records
		})
		return written, read
	}
	small, _ := cost(200)
	large, read := cost(2000)
	assert.Equal(t, 10*small, large)
	assert.Less(t, read, 2000, "no operation is read back")
}

func TestWaitingCostsTheSameForAnyFleet(t *testing.T) {
	type cost struct {
		reads, records, commits int
		goroutines              int
	}
	idle := func(fleet, finished int) (c cost) {
		synctest.Test(t, func(t *testing.T) {
			store := teststore.Wrap(memory.New())
			m := newWaiter(t, store, newFleet(fleet), 0)
			for range finished {
				_, err := m.Run(t.Context(), orchestration.Spec{Targets: orchestration.IDs("nobody")})
				require.NoError(t, err)
			}
			before := runtime.NumGoroutine()
			defer start(t, m)()
			submit(t, m, fleet)
			time.Sleep(1500 * time.Millisecond) // Of fake time, to get between two polls.
			was := store.Counts()
			time.Sleep(time.Minute)
			synctest.Wait()
			used := store.Counts().Since(was)
			c = cost{used.Reads, used.Records, used.Commits, runtime.NumGoroutine() - before}
		})
		return c
	}
	small := idle(10, 0)
	assert.Equal(t, cost{reads: 120, records: 120, commits: 12, goroutines: small.goroutines}, small, "two reads a second, and the lease's renewals")
	for _, other := range []cost{idle(3000, 0), idle(10, 50)} {
		assert.Less(t, other.goroutines, 10)
		other.goroutines = small.goroutines
		assert.Equal(t, small, other)
	}
}

// A step that went over the whole fleet would show in the bytes that it allocates.
func TestAStepCostsTheSameForAnyFleet(t *testing.T) {
	perOperation := func(n int) float64 {
		m, err := orchestration.New(orchestration.Config{Store: memory.New(), Resolver: newFleet(n), Executor: doNothing})
		require.NoError(t, err)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		o, err := m.Run(t.Context(), orchestration.Spec{Targets: orchestration.All()})
		runtime.ReadMemStats(&after)
		require.NoError(t, err)
		require.Equal(t, n, o.Counts[orchestration.Succeeded])
		return float64(after.TotalAlloc-before.TotalAlloc) / float64(n)
	}
	assert.Less(t, perOperation(2000), 1.5*perOperation(200))
}
