package strategy_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window/windowtest"
)

// The tests run in synctest bubbles, which fail if a goroutine is left behind.
// Their time begins on Saturday 2000-01-01 at 00:00 UTC.

func newPool(ctx context.Context, t *testing.T, config strategy.PoolConfig) *strategy.Pool {
	pool, err := strategy.NewPool(ctx, config)
	require.NoError(t, err)
	return pool
}

// diary records when items start.
type diary struct {
	mu     sync.Mutex
	starts []string
}

func (d *diary) takes(duration time.Duration) func(context.Context, strategy.Start) error {
	return func(_ context.Context, start strategy.Start) error {
		d.mu.Lock()
		d.starts = append(d.starts, start.ID+time.Now().UTC().Format(" Mon 15:04:05"))
		d.mu.Unlock()
		time.Sleep(duration)
		return nil
	}
}

func TestPoolFillsItsSlotsAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := newPool(t.Context(), t, strategy.PoolConfig{Pace: strategy.Pace{Parallel: strategy.Count(8)}}), time.Now()
		var running atomic.Int32
		var callers sync.WaitGroup
		for caller := range 4 {
			callers.Go(func() {
				for i := range 500 {
					assert.NoError(t, pool.Insert(strategy.Item{ID: fmt.Sprint(caller, "-", i)}, func(context.Context, strategy.Start) error {
						assert.LessOrEqual(t, running.Add(1), int32(8))
						time.Sleep(time.Second)
						running.Add(-1)
						return nil
					}))
				}
			})
		}
		callers.Wait()
		assert.Zero(t, time.Since(began), "Insert waits for no function")
		require.NoError(t, pool.Wait())
		assert.Equal(t, 250*time.Second, time.Since(began))
	})
}

func TestPoolJudgesTheWindowAtTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d diary
		pool := newPool(t.Context(), t, strategy.PoolConfig{})
		minute := schedule("cron 1,10 * * * * for 1m")
		for _, id := range []string{"c", "b", "a"} {
			require.NoError(t, pool.Insert(strategy.Item{ID: id, Schedule: minute}, d.takes(40*time.Second)))
		}
		assert.Equal(t, strategy.WaitWindow, pool.Explain("a").Code)
		require.NoError(t, pool.Wait())
		assert.Equal(t, []string{"a Sat 00:01:00", "b Sat 00:01:40", "c Sat 00:10:00"}, d.starts)
	})
}

func TestPoolKnowsTheTimeAfterItemsThatHadNoUseForIt(t *testing.T) {
	for want, late := range map[string]strategy.Item{
		"late Sun 00:00:00": {ID: "late", Schedule: schedule("daily 00:00 for 1h")},
		"late Sat 03:00:00": {ID: "late", Hold: strategy.Hold{Until: time.Date(2000, 1, 1, 3, 0, 0, 0, time.UTC)}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var d diary
			pool := newPool(t.Context(), t, strategy.PoolConfig{})
			require.NoError(t, pool.Insert(strategy.Item{ID: "early"}, d.takes(0)))
			time.Sleep(2 * time.Hour)
			require.NoError(t, pool.Insert(late, d.takes(0)))
			require.NoError(t, pool.Wait())
			assert.Equal(t, []string{"early Sat 00:00:00", want}, d.starts)
		})
	}
}

func TestPoolNoticesAJumpOfTheClockWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d diary
		clock := windowtest.NewClock(wednesday)
		pool := newPool(t.Context(), t, strategy.PoolConfig{Clock: clock})
		require.NoError(t, pool.Insert(strategy.Item{ID: "a", Schedule: schedule("Sun")}, d.takes(0)))
		time.Sleep(10500 * time.Millisecond)
		clock.Advance(4 * 24 * time.Hour)
		require.NoError(t, pool.Wait())
		assert.Equal(t, []string{"a Sat 00:00:11"}, d.starts)
	})
}

func TestPoolKeepsItsSpacingWhenUsedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d diary
		pool := newPool(t.Context(), t, strategy.PoolConfig{Pace: strategy.Pace{Spacing: 2500 * time.Millisecond}})
		for range 3 {
			require.NoError(t, pool.Insert(strategy.Item{ID: "a"}, d.takes(0)))
			require.NoError(t, pool.Wait())
		}
		assert.Equal(t, []string{"a Sat 00:00:00", "a Sat 00:00:02", "a Sat 00:00:05"}, d.starts)
	})
}

func TestPoolReportsEachFailureAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d diary
		broken := errors.New("broken")
		pool := newPool(t.Context(), t, strategy.PoolConfig{})
		for id, run := range map[string]func(context.Context, strategy.Start) error{
			"a": func(context.Context, strategy.Start) error { return broken },
			"b": func(context.Context, strategy.Start) error { panic("ouch") },
			"c": func(context.Context, strategy.Start) error { runtime.Goexit(); return nil },
			"d": func(context.Context, strategy.Start) error { return pool.Insert(strategy.Item{ID: "e"}, d.takes(0)) },
		} {
			require.NoError(t, pool.Insert(strategy.Item{ID: id}, run))
		}
		require.NoError(t, pool.Insert(strategy.Item{ID: "f", Schedule: schedule("1999-12-31")}, d.takes(0)))

		err := pool.Wait()
		assert.ErrorIs(t, err, broken)
		assert.Regexp(t, `(?s)^a: broken\nb: panic: ouch\n.*pool_test.go.*\nc: its function called runtime.Goexit\nf: can never start: [^\n]*$`, err.Error())
		var failure *strategy.Failure
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, "a", failure.ID)
		assert.Equal(t, []string{"e Sat 00:00:00"}, d.starts)
		assert.NoError(t, pool.Wait())
	})
}

func TestPoolStopsWithItsContextButWaitsForThoseRunning(t *testing.T) {
	for name, took := range map[string]time.Duration{"one is running": time.Hour, "all are waiting": 0} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var d diary
				ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
				defer cancel()
				pool, began := newPool(ctx, t, strategy.PoolConfig{}), time.Now()
				require.NoError(t, pool.Insert(strategy.Item{ID: "a"}, d.takes(took)))
				require.NoError(t, pool.Insert(strategy.Item{ID: "b", Schedule: schedule("00:30-02:00")}, d.takes(0)))
				assert.ErrorIs(t, pool.Wait(), context.DeadlineExceeded)
				assert.Equal(t, max(took, 1500*time.Millisecond), time.Since(began))
				assert.Equal(t, []string{"a Sat 00:00:00"}, d.starts)
				assert.ErrorIs(t, pool.Insert(strategy.Item{ID: "c"}, d.takes(0)), context.DeadlineExceeded)
			})
		})
	}
}

func TestPoolCancelsOnlyWhatHasNotStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d diary
		pool, began := newPool(t.Context(), t, strategy.PoolConfig{}), time.Now()
		require.NoError(t, pool.Insert(strategy.Item{ID: "a"}, d.takes(time.Second)))
		require.NoError(t, pool.Insert(strategy.Item{ID: "b", Schedule: schedule("Sun")}, d.takes(0)))
		synctest.Wait()
		assert.False(t, pool.Cancel("a"))
		time.AfterFunc(2500*time.Millisecond, func() { assert.True(t, pool.Cancel("b")) })
		require.NoError(t, pool.Wait())
		assert.Equal(t, 2500*time.Millisecond, time.Since(began))
		assert.Equal(t, []string{"a Sat 00:00:00"}, d.starts)
	})
}

func TestPoolKnowsAnIDExactlyWhileItIsUnfinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d diary
		pool, r := newPool(t.Context(), t, strategy.PoolConfig{}), rand.New(rand.NewPCG(1, 1))
		later, want := schedule("00:01-00:02"), map[string]bool{}
		for range 10_000 {
			id := fmt.Sprint(r.IntN(500))
			if r.IntN(2) == 0 {
				require.Equal(t, want[id], pool.Cancel(id))
				delete(want, id)
			} else {
				require.Equal(t, want[id], pool.Insert(strategy.Item{ID: id, Schedule: later}, d.takes(0)) != nil)
				want[id] = true
			}
		}
		require.NoError(t, pool.Wait())
		assert.Len(t, d.starts, len(want))
		for id := range want {
			assert.Contains(t, d.starts, id+" Sat 00:01:00")
		}
	})
}

func TestPoolRefusesWhatItCouldNeverFinish(t *testing.T) {
	var d diary
	pool := newPool(t.Context(), t, strategy.PoolConfig{})
	assert.ErrorContains(t, pool.Insert(strategy.Item{ID: "a"}, nil), "has no function")
	assert.ErrorContains(t, pool.Insert(strategy.Item{ID: "a", State: strategy.InProgress}, d.takes(0)), "only pending items")
	assert.ErrorContains(t, pool.Insert(strategy.Item{ID: "a", Hold: strategy.Hold{Code: strategy.WaitLocked}}, d.takes(0)), "a hold needs an end")
	assert.NoError(t, pool.Wait())

	_, err := strategy.NewPool(t.Context(), strategy.PoolConfig{Pace: strategy.Pace{Parallel: strategy.Count(0)}})
	assert.ErrorContains(t, err, "parallel: ")
}
