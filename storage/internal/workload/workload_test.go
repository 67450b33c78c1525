package workload

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/storage/sqlite"
)

const (
	parallel        = 64
	operationPrefix = "operation\x1fupgrade-2027\x1f"
)

var (
	// An operation's value changes and grows with its state.
	operationValue = []byte(strings.Repeat(`{"runtime":"eu-1"}, `, 10))
	startedValue   = fmt.Appendf(nil, `%s"started":"2027-03-06T01:00:00Z"`, operationValue)
	endedValue     = fmt.Appendf(nil, `%s,"ended":"2027-03-06T01:20:00Z"`, startedValue)
	eventsValue    = []byte(strings.Repeat(`{"type":"started","runtime":"runtime-0000001"},`, 2*parallel))
	shortValue     = []byte(`{"format":1,"orchestration":"upgrade-2027"}`)
)

func open(b *testing.B, kind string) storage.Store {
	switch kind {
	case "sqlite":
		store, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "drydock.db"), sqlite.Options{})
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, store.Close()) })
		return store
	case "postgres":
		store, err := postgres.Open(b.Context(), pgtest.URL(b), postgres.Options{})
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, store.Close()) })
		return store
	default:
		return memory.New()
	}
}

// BenchmarkRollout creates a fleet's operations, and starts and ends each.
func BenchmarkRollout(b *testing.B) {
	for _, c := range []struct {
		kind string
		size int
	}{{"memory", 100_000}, {"memory", 1_000_000}, {"sqlite", 20_000}, {"postgres", 50_000}} {
		b.Run(fmt.Sprint(c.kind, "/", c.size), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				r := newRollout(b, open(b, c.kind), c.size)
				b.StartTimer()
				r.create()
				r.drive()
			}
			b.ReportMetric(float64(b.N*c.size)/b.Elapsed().Seconds(), "operations/s")
		})
	}
}

// BenchmarkRead reads an orchestration of 100,000 operations, of which the
// database has no statistics yet.
func BenchmarkRead(b *testing.B) {
	const size = 100_000
	for _, kind := range []string{"memory", "sqlite", "postgres"} {
		b.Run(kind, func(b *testing.B) {
			r := newRollout(b, open(b, kind), size)
			r.create()
			b.Run("Load", func(b *testing.B) {
				for b.Loop() {
					q := storage.Query{Prefix: operationPrefix, Limit: 5000}
					for range size / q.Limit {
						q.After = r.list(q, q.Limit)[q.Limit-1].Key
					}
				}
			})
			b.Run("PageByTag", func(b *testing.B) {
				for b.Loop() {
					r.list(storage.Query{Prefix: operationPrefix, Tags: []string{"pending"}, Offset: size / 2, Limit: 100}, 100)
				}
			})
			b.Run("Locks", func(b *testing.B) {
				for b.Loop() {
					r.list(storage.Query{Keys: r.locks[:parallel]}, 0)
				}
			})
			b.Run("Count", func(b *testing.B) {
				for b.Loop() {
					counts, err := r.store.Count(b.Context(), operationPrefix)
					require.NoError(b, err)
					require.Equal(b, size, counts["pending"])
				}
			})
			b.Run("Poll", func(b *testing.B) {
				for b.Loop() {
					_, err := r.store.Get(b.Context(), "lease")
					require.NoError(b, err)
				}
			})
		})
	}
}

// BenchmarkLeases is what a manager of thousands of orchestrations does all day.
func BenchmarkLeases(b *testing.B) {
	const polled, renewed = 5000, 1000
	for _, kind := range []string{"memory", "sqlite", "postgres"} {
		b.Run(kind, func(b *testing.B) {
			r := newRollout(b, open(b, kind), polled)
			r.create()
			renew := func(n int) {
				for i, key := range r.operations[:n] {
					r.versions[i] = r.put(key, r.versions[i], "", shortValue)
				}
				r.commit()
			}
			b.Run("Poll", func(b *testing.B) {
				for b.Loop() {
					r.list(storage.Query{Keys: r.operations}, polled)
				}
			})
			b.Run("RenewOne", func(b *testing.B) {
				for b.Loop() {
					renew(1)
				}
			})
			b.Run("RenewAll", func(b *testing.B) {
				for b.Loop() {
					renew(renewed)
				}
			})
			b.Run("Conflict", func(b *testing.B) {
				for i, key := range r.operations[:renewed] {
					r.put(key, r.versions[i], "", shortValue)
				}
				r.writes[renewed/2].Expect++
				for b.Loop() {
					require.ErrorIs(b, r.store.Commit(b.Context(), r.writes...), storage.ErrConflict)
				}
			})
		})
	}
}

type rollout struct {
	b                 *testing.B
	store             storage.Store
	operations, locks []string
	versions          []storage.Version // of the operations
	lease, progress   storage.Version
	writes            []storage.Write
}

func newRollout(b *testing.B, store storage.Store, size int) *rollout {
	r := &rollout{b: b, store: store, versions: make([]storage.Version, size)}
	for i := range size {
		id := fmt.Sprintf("runtime-%07d", i)
		r.operations, r.locks = append(r.operations, operationPrefix+id), append(r.locks, "lock\x1f"+id)
	}
	return r
}

func (r *rollout) put(key string, expect storage.Version, tag string, value []byte) storage.Version {
	version := record.NewVersion()
	r.writes = append(r.writes, storage.Write{Action: storage.Put, Key: key, Expect: expect, Version: version, Tag: tag, Value: value})
	return version
}

func (r *rollout) commit() {
	require.NoError(r.b, r.store.Commit(r.b.Context(), r.writes...))
	r.writes = r.writes[:0]
}

func (r *rollout) list(q storage.Query, want int) []storage.Record {
	records, err := r.store.List(r.b.Context(), q)
	require.NoError(r.b, err)
	require.Len(r.b, records, want)
	return records
}

func (r *rollout) create() {
	r.lease = r.put("lease", 0, "", shortValue)
	for i, key := range r.operations {
		r.versions[i] = r.put(key, 0, "pending", operationValue)
		if len(r.writes) == 2000 {
			r.commit()
		}
	}
	r.commit()
}

// drive ends one batch and starts the next in each commit.
func (r *rollout) drive() {
	var running []storage.Version // of the locks
	for next, round := 0, 0; next < len(r.operations) || len(running) > 0; round++ {
		for j, lock := range running {
			i := next - len(running) + j
			r.put(r.operations[i], r.versions[i], "succeeded", endedValue)
			r.writes = append(r.writes, storage.Write{Action: storage.Delete, Key: r.locks[i], Expect: lock})
		}
		running = running[:0]
		end := min(next+parallel, len(r.operations))
		r.list(storage.Query{Keys: slices.Clip(r.locks[next:end])}, 0)
		for ; next < end; next++ {
			r.versions[next] = r.put(r.operations[next], r.versions[next], "in progress", startedValue)
			running = append(running, r.put(r.locks[next], 0, "", shortValue))
		}
		r.put(fmt.Sprintf("events\x1f%010d", round), 0, "", eventsValue)
		r.progress = r.put("progress", r.progress, "", operationValue)
		r.writes = append(r.writes, storage.Write{Action: storage.Check, Key: "lease", Expect: r.lease})
		r.commit()
	}
}
