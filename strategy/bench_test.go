package strategy_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

var wednesday = time.Date(2026, 6, 10, 0, 0, 0, 0, time.UTC)

func schedule(allow string, deny ...string) *window.Schedule {
	var freezes []window.Window
	for _, text := range deny {
		freezes = append(freezes, window.MustParse(text))
	}
	return window.NewSchedule([]window.Window{window.MustParse(allow)}, freezes)
}

// nightly returns n different daily windows of four hours.
func nightly(n int) []*window.Schedule {
	schedules := make([]*window.Schedule, n)
	for i := range schedules {
		minute := i * 24 * 60 / n
		schedules[i] = schedule(fmt.Sprintf("%02d:%02d for 4h", minute/60, minute%60))
	}
	return schedules
}

// fleet returns n items with IDs that end in their index, dressed at random.
func fleet(n int, dress func(item *strategy.Item, r *rand.Rand)) []strategy.Item {
	r, items := rand.New(rand.NewPCG(1, 2)), make([]strategy.Item, n)
	for i := range items {
		items[i].ID = fmt.Sprintf("r%07d", i)
		dress(&items[i], r)
	}
	return items
}

// labelSets returns the labels of n racks, spread over ten regions.
func labelSets(n int) []map[string]string {
	sets := make([]map[string]string, n)
	for i := range sets {
		sets[i] = map[string]string{"rack": strconv.Itoa(i), "region": strconv.Itoa(i % 10)}
	}
	return sets
}

// drive takes a fleet to its end on simulated time, as a forecast does. Every
// item takes the pace's estimate.
func drive(b *testing.B, config strategy.Config, items []strategy.Item) {
	config.Assign(items, wednesday)
	w, err := strategy.NewWaves(config, strategy.Checkpoint{})
	require.NoError(b, err)
	for i := range items {
		if err := w.Insert(items[i]); err != nil {
			b.Fatal(err)
		}
	}
	type run struct {
		index int
		end   time.Time
	}
	runs, ended := make([]run, 0, len(items)), 0
	for now := wednesday; ; {
		plan := w.Next(now)
		for _, start := range plan.Start {
			w.Started(start.ID, now)
			index, _ := strconv.Atoi(start.ID[1:])
			runs = append(runs, run{index, now.Add(config.Pace.Estimate)})
		}
		if now = plan.Wake; ended < len(runs) && (now.IsZero() || runs[ended].end.Before(now)) {
			now = runs[ended].end
		}
		if now.IsZero() {
			require.True(b, plan.Done)
			require.Equal(b, len(items), ended)
			return
		}
		for ; ended < len(runs) && !runs[ended].end.After(now); ended++ {
			item := items[runs[ended].index]
			item.State = strategy.Succeeded
			if err := w.Update(item); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// sizes runs a rollout at each size, for the cost per item to be compared.
func sizes(b *testing.B, rollout func(n int) (strategy.Config, []strategy.Item), ns ...int) {
	for _, n := range ns {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			config, items := rollout(n)
			for b.Loop() {
				drive(b, config, items)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/item")
		})
	}
}

// tenfold runs a rollout of n items and one of a tenth of that by turns, so that
// whatever else the machine does weighs on both. A turn is as many items at each
// size. It reports the median costs, and the median of the turns' ratios.
func tenfold(b *testing.B, rollout func(n int) (strategy.Config, []strategy.Item), n int) {
	timer := func(size int) func() float64 {
		config, items := rollout(size)
		return func() float64 {
			began := time.Now()
			for range n / size {
				drive(b, config, items)
			}
			return float64(time.Since(began)) / float64(n)
		}
	}
	timeSmall, timeLarge := timer(n/10), timer(n)
	var small, large, ratios []float64
	for b.Loop() {
		s, l := timeSmall(), timeLarge()
		small, large, ratios = append(small, s), append(large, l), append(ratios, l/s)
	}
	b.ReportMetric(median(small), "ns/item-small")
	b.ReportMetric(median(large), "ns/item-large")
	b.ReportMetric(median(ratios), "large/small")
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// At 100,000 items there are 2,500 racks and 1,000 windows. The smaller fleet has
// a tenth of each, or else as many.
func BenchmarkLimitsAndWindows(b *testing.B) {
	rollout := func(n, scale int) (strategy.Config, []strategy.Item) {
		racks, windows := labelSets(scale/40), nightly(scale/100)
		pace := strategy.Pace{Parallel: strategy.Count(scale / 100), Limits: map[string]strategy.Amount{"rack": strategy.Count(1)}, Estimate: 30 * time.Minute}
		return strategy.Config{Pace: pace}, fleet(n, func(item *strategy.Item, r *rand.Rand) {
			item.Labels, item.Schedule = pick(r, racks...), pick(r, windows...)
		})
	}
	b.Run("scaled", func(b *testing.B) {
		tenfold(b, func(n int) (strategy.Config, []strategy.Item) { return rollout(n, n) }, 100_000)
	})
	b.Run("same", func(b *testing.B) {
		tenfold(b, func(n int) (strategy.Config, []strategy.Item) { return rollout(n, 100_000) }, 100_000)
	})
}

// The fleet is in groups of three, of which one is the primary.
func BenchmarkOrder(b *testing.B) {
	tenfold(b, func(n int) (strategy.Config, []strategy.Item) {
		windows, i := nightly(20), 0
		return strategy.Config{
				Pace:  strategy.Pace{Parallel: strategy.Count(200), Estimate: 30 * time.Minute},
				Order: &strategy.Order{Per: "cluster", By: "role", Values: []string{"replica", "primary"}},
			}, fleet(n, func(item *strategy.Item, _ *rand.Rand) {
				item.Labels = map[string]string{"cluster": fmt.Sprint("cluster-", i/3), "role": []string{"primary", "replica", "replica"}[i%3]}
				item.Schedule = windows[i/3%len(windows)]
				i++
			})
	}, 100_000)
}

func BenchmarkWaves(b *testing.B) {
	sizes(b, func(n int) (strategy.Config, []strategy.Item) {
		racks, windows := labelSets(10), nightly(20)
		return strategy.Config{
				Pace: strategy.Pace{Parallel: strategy.Count(200), Limits: map[string]strategy.Amount{"region": strategy.Count(15)}, Estimate: 30 * time.Minute},
				Waves: []strategy.Wave{
					{Name: "canary", Size: strategy.Count(10), Soak: 24 * time.Hour},
					{Name: "early", Size: strategy.Percent(20), PromoteAt: strategy.Percent(90), Soak: 48 * time.Hour},
				},
			}, fleet(n, func(item *strategy.Item, r *rand.Rand) {
				item.Labels, item.Schedule = pick(r, racks...), pick(r, windows...)
			})
	}, 100_000, 1_000_000)
}

// Each case keeps most of the fleet held back for most of a long rollout, so
// that looking at those items again would show as a cost that grows with it.
func BenchmarkHeldBack(b *testing.B) {
	one, night := strategy.Count(1), schedule("22:00-04:00")
	regions := labelSets(3)
	for _, c := range []struct {
		name   string
		limits map[string]strategy.Amount
		dress  func(item *strategy.Item, r *rand.Rand)
	}{
		{"one limit", map[string]strategy.Amount{"region": one}, func(item *strategy.Item, r *rand.Rand) {
			item.Labels, item.Schedule = pick(r, regions...), night
		}},
		{"crossed limits", map[string]strategy.Amount{"region": one, "plan": one, "host": one}, func(item *strategy.Item, r *rand.Rand) {
			item.Labels = map[string]string{"region": pick(r, "eu", "us", "ap"), "plan": pick(r, "a", "b", "c", "d"), "host": item.ID}
		}},
		{"crossed limits at night", map[string]strategy.Amount{"region": one, "plan": one, "host": one}, func(item *strategy.Item, r *rand.Rand) {
			item.Labels = map[string]string{"region": pick(r, "eu", "us", "ap"), "plan": pick(r, "a", "b", "c", "d"), "host": item.ID}
			item.Schedule = night
		}},
		{"distinct estimates", map[string]strategy.Amount{"region": one}, func(item *strategy.Item, r *rand.Rand) {
			item.Labels, item.Schedule = pick(r, regions...), night
			item.Estimate = time.Duration(1 + r.Int64N(int64(3*time.Hour)))
		}},
		{"distinct holds", map[string]strategy.Amount{"region": one}, func(item *strategy.Item, r *rand.Rand) {
			item.Labels, item.Schedule = pick(r, regions...), night
			item.Hold = strategy.Hold{Code: strategy.WaitNotice, Until: wednesday.Add(time.Duration(r.Int64N(int64(1000 * time.Hour))))}
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			sizes(b, func(n int) (strategy.Config, []strategy.Item) {
				return strategy.Config{Pace: strategy.Pace{Parallel: strategy.Count(50), Limits: c.limits, Estimate: 10 * time.Minute}}, fleet(n, c.dress)
			}, 10_000, 100_000)
		})
	}
}

func BenchmarkMemory(b *testing.B) {
	for _, c := range []struct{ racks, windows int }{{10, 20}, {2500, 1000}} {
		b.Run(fmt.Sprintf("%d racks, %d windows", c.racks, c.windows), func(b *testing.B) {
			racks, windows := labelSets(c.racks), nightly(c.windows)
			items := fleet(100_000, func(item *strategy.Item, r *rand.Rand) {
				item.Labels, item.Schedule = pick(r, racks...), pick(r, windows...)
			})
			heap := func() float64 {
				var m runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&m)
				return float64(m.HeapAlloc)
			}
			for b.Loop() {
				before := heap()
				p := parallel(b, strategy.Pace{Limits: map[string]strategy.Amount{"rack": strategy.Count(1)}}, items...)
				p.Next(wednesday)
				b.ReportMetric((heap()-before)/float64(len(items)), "B/item")
				runtime.KeepAlive(p)
			}
		})
	}
}

func BenchmarkPool(b *testing.B) {
	ids := make([]string, 200_000)
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	for b.Loop() {
		var ran atomic.Int64
		run := func(context.Context, strategy.Start) error {
			ran.Add(1)
			return nil
		}
		pool, err := strategy.NewPool(b.Context(), strategy.PoolConfig{Pace: strategy.Pace{Parallel: strategy.Count(64)}})
		require.NoError(b, err)
		for _, id := range ids {
			if err := pool.Insert(strategy.Item{ID: id}, run); err != nil {
				b.Fatal(err)
			}
		}
		require.NoError(b, pool.Wait())
		require.EqualValues(b, len(ids), ran.Load())
	}
	b.ReportMetric(float64(b.N*len(ids))/b.Elapsed().Seconds(), "items/s")
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func parallel(tb testing.TB, pace strategy.Pace, items ...strategy.Item) *strategy.Parallel {
	tb.Helper()
	p, err := strategy.NewParallel(pace)
	require.NoError(tb, err)
	for _, item := range items {
		require.NoError(tb, p.Insert(item))
	}
	return p
}
