package scale_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// These are about many orchestrations at once. They run on fake time, in which
// only the store's lag takes any, so a rate here is a count of round trips.

// A broker has an orchestration for each of some tenants, which all wait for their windows.
type broker struct {
	*orchestration.Manager
	policyCalls atomic.Int64
}

func newBroker(t testing.TB, store storage.Store, fleet orchestration.Fleet) *broker {
	farAhead := time.Now().AddDate(2, 0, 0).Format(time.DateOnly)
	policy, err := window.ParsePolicy(fmt.Appendf(nil, `{"default": "always", "rules": [{"match": {"plan": "tenant"}, "allow": %q}]}`, farAhead))
	require.NoError(t, err)
	b := new(broker)
	b.Manager, err = orchestration.New(orchestration.Config{
		Store: store, Executor: doNothing,
		Kinds: map[string]orchestration.Kind{"tenant": {Executor: doNothing}},
		Resolver: orchestration.RuntimeResolverFunc(func(_ context.Context, targets orchestration.Targets) ([]orchestration.Runtime, error) {
			if ids := targets.Include[0].IDs; len(ids) == 1 {
				return []orchestration.Runtime{{ID: ids[0], Labels: map[string]string{"plan": "tenant"}}}, nil
			}
			return fleet, nil
		}),
		PolicyFunc: func(context.Context) (*window.Policy, error) {
			b.policyCalls.Add(1)
			return policy, nil
		},
	})
	require.NoError(t, err)
	return b
}

func tenantSpec(i int) orchestration.Spec {
	id := fmt.Sprintf("tenant-%04d", i)
	return orchestration.Spec{ID: id, Kind: "tenant", Targets: orchestration.IDs(id)}
}

// submitTenants submits straight to the store, past any lag of the broker's.
func submitTenants(t testing.TB, store storage.Store, n int) {
	client, err := orchestration.New(orchestration.Config{Store: store})
	require.NoError(t, err)
	for i := range n {
		_, err := client.Submit(t.Context(), tenantSpec(i))
		require.NoError(t, err)
	}
}

// rollOut runs a busy orchestration over the broker's fleet, and returns how long it took.
func (b *broker) rollOut(t testing.TB, id string) time.Duration {
	began := time.Now()
	o, err := b.Run(t.Context(), orchestration.Spec{ID: id, Targets: orchestration.All(), Parallel: strategy.Count(8)})
	require.NoError(t, err)
	require.Equal(t, orchestration.Succeeded, o.State)
	return time.Since(began)
}

// farAway is a database 10 ms away, behind a pool of four connections as pgx has by default.
func farAway(inner storage.Store) *teststore.Store {
	pool := semaphore.NewWeighted(4)
	store := teststore.Wrap(inner).Intercept(func(ctx context.Context, _ teststore.Call, proceed func() error) error {
		if err := pool.Acquire(ctx, 1); err != nil {
			return err
		}
		defer pool.Release(1)
		return proceed()
	})
	store.Lag(10 * time.Millisecond)
	return store
}

// watchLeases returns the longest time for which any lease has stayed unwritten, once it was taken.
func watchLeases(inner storage.Store) (store storage.Store, longestGap func(except string) time.Duration) {
	var mu sync.Mutex
	written, gaps := map[string]time.Time{}, map[string]time.Duration{}
	store = teststore.Wrap(inner).LoseAnswers(func(writes []storage.Write) error {
		mu.Lock()
		defer mu.Unlock()
		for _, w := range writes {
			if !strings.HasPrefix(w.Key, "lease\x1ftenant") || !strings.Contains(string(w.Value), "owner") {
				continue
			}
			if last, ok := written[w.Key]; ok {
				gaps[w.Key] = max(gaps[w.Key], time.Since(last))
			}
			written[w.Key] = time.Now()
		}
		return nil
	})
	return store, func(except string) (longest time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		for key, last := range written {
			if key != except {
				longest = max(longest, gaps[key], time.Since(last))
			}
		}
		return longest
	}
}

// A lease of 15 seconds can be relied on for 12.
const term = 12 * time.Second

func TestFiveThousandWaitingOrchestrationsShareOnePoll(t *testing.T) {
	const tenants = 5000
	synctest.Test(t, func(t *testing.T) {
		store := teststore.Wrap(memory.New())
		submitTenants(t, store, tenants)
		b := newBroker(t, store, nil)
		goroutines := runtime.NumGoroutine()
		defer start(t, b.Manager)()
		time.Sleep(1500 * time.Millisecond)

		before, policyCalls := store.Counts(), b.policyCalls.Load()
		time.Sleep(10 * time.Second)
		synctest.Wait()
		used := store.Counts().Since(before)
		assert.Equal(t, 60, used.Reads, "three pages of leases and three of inboxes a second")
		assert.Equal(t, 10, used.Commits, "five commits renew all the leases")
		assert.EqualValues(t, 10, b.policyCalls.Load()-policyCalls)
		assert.LessOrEqual(t, runtime.NumGoroutine()-goroutines, tenants+4)
		o, err := b.Get(t.Context(), tenantSpec(tenants-1).ID)
		require.NoError(t, err)
		assert.Equal(t, strategy.WaitWindow, o.Waiting.Code)
	})
}

func TestABusyRolloutKeepsItsRateBesideFiveThousandWaitingOnes(t *testing.T) {
	rollOutBeside := func(tenants int) (took time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			shared, longestGap := watchLeases(memory.New())
			submitTenants(t, shared, tenants)
			b := newBroker(t, farAway(shared), newFleet(5000))
			defer start(t, b.Manager)()
			for taken := tenants == 0; !taken; time.Sleep(5 * time.Second) {
				counts, err := shared.Count(t.Context(), "orchestration\x1f")
				require.NoError(t, err)
				taken = counts[string(orchestration.InProgress)] == tenants
			}
			took = b.rollOut(t, "busy")
			assert.Less(t, longestGap(""), term)
		})
		return took
	}
	alone, crowded := rollOutBeside(0), rollOutBeside(5000)
	assert.Greater(t, float64(alone)/float64(crowded), 0.8)
}

func TestALeaseThatIsLostOrBlockedCostsNoOtherOne(t *testing.T) {
	const victim = "lease\x1ftenant-0500"
	for name, harm := range map[string]func(*testing.T, *teststore.Store){
		"another replica takes it": func(t *testing.T, store *teststore.Store) {
			old, err := store.Get(t.Context(), victim)
			require.NoError(t, err)
			require.NoError(t, store.Commit(t.Context(), storage.Write{
				Action: storage.Put, Key: victim, Expect: old.Version, Version: 1,
				Value: []byte(`{"format": 1, "kind": "tenant", "owner": "rival", "duration": 3600000000000}`),
			}))
		},
		"a transaction holds its row": func(_ *testing.T, store *teststore.Store) {
			store.Intercept(func(ctx context.Context, call teststore.Call, proceed func() error) error {
				if call.Commit && call.Touches(victim) {
					<-ctx.Done()
					return ctx.Err()
				}
				return proceed()
			})
		},
		"every commit is slow": func(_ *testing.T, store *teststore.Store) {
			store.BeforeCommit(func([]storage.Write) error {
				time.Sleep(2 * time.Second)
				return nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				shared, longestGap := watchLeases(memory.New())
				submitTenants(t, shared, 1000)
				store := teststore.Wrap(shared)
				defer start(t, newBroker(t, store, nil).Manager)()
				time.Sleep(time.Second)
				harm(t, store)
				before := store.Counts()
				time.Sleep(45 * time.Second)
				assert.Less(t, longestGap(victim), term)
				assert.Less(t, store.Counts().Since(before).Commits, 60)
				store.Intercept(nil)
			})
		})
	}
}

func TestConcurrentSubmitsTakeTurnsAndScanNothing(t *testing.T) {
	const submits = 200
	for _, replicas := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			var commits, scans atomic.Int64
			store := teststore.Wrap(memory.New()).Intercept(func(_ context.Context, call teststore.Call, proceed func() error) error {
				if call.Commit && call.Touches("kind") {
					commits.Add(1)
				}
				if strings.HasPrefix(call.Query.Prefix, "lease") {
					scans.Add(1)
				}
				return proceed()
			})
			store.Lag(time.Millisecond)
			var brokers []*broker
			for range replicas {
				b := newBroker(t, store, nil)
				defer start(t, b.Manager)()
				brokers = append(brokers, b)
			}
			began := time.Now()
			var all errgroup.Group
			for i := range submits {
				all.Go(func() error {
					_, err := brokers[i%replicas].Submit(t.Context(), tenantSpec(i))
					return err
				})
			}
			require.NoError(t, all.Wait())
			assert.LessOrEqual(t, int(commits.Load()), min(replicas, 2)*submits)
			polls := int(time.Since(began)/time.Second) + 1
			assert.LessOrEqual(t, int(scans.Load()), replicas*polls)
		})
	}
}

func TestABusyRolloutKeepsAThirdOfItsRateWhileClientsSkip(t *testing.T) {
	// It counts the operations that succeed in ten seconds, and the skips.
	run := func(clients int, kindBefore bool) (succeeded int, skips int64) {
		synctest.Test(t, func(t *testing.T) {
			store, fleet := teststore.Wrap(memory.New()), newFleet(20_000)
			b := newBroker(t, store, fleet)
			if kindBefore { // A later orchestration of a kind reads the locks before it takes them.
				_, err := b.Run(t.Context(), orchestration.Spec{Targets: orchestration.IDs("nobody", "at all")})
				require.NoError(t, err)
			}
			defer start(t, b.Manager)()
			store.Lag(5 * time.Millisecond)
			_, err := b.Submit(t.Context(), orchestration.Spec{ID: "busy", Targets: orchestration.All(), Parallel: strategy.Count(4)})
			require.NoError(t, err)
			time.Sleep(time.Second)
			before, err := b.Get(t.Context(), "busy")
			require.NoError(t, err)

			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			var skipped atomic.Int64
			var skipping sync.WaitGroup
			for range clients {
				client, err := orchestration.New(orchestration.Config{Store: store})
				require.NoError(t, err)
				skipping.Go(func() {
					for ctx.Err() == nil {
						last := fleet[len(fleet)-int(skipped.Add(1))]
						if err := client.Skip(ctx, "busy", []string{last.ID}); ctx.Err() == nil {
							assert.NoError(t, err)
						}
					}
				})
			}
			<-ctx.Done()
			skipping.Wait()
			after, err := b.Get(t.Context(), "busy")
			require.NoError(t, err)
			succeeded, skips = after.Counts[orchestration.Succeeded]-before.Counts[orchestration.Succeeded], skipped.Load()
		})
		return succeeded, skips
	}
	for _, kindBefore := range []bool{false, true} {
		alone, _ := run(0, kindBefore)
		for _, clients := range []int{1, 4} {
			succeeded, skips := run(clients, kindBefore)
			t.Logf("%d clients: %d of %d operations, and %d skips", clients, succeeded, alone, skips)
			assert.Greater(t, 3*succeeded, alone)
			assert.Greater(t, skips, int64(50), "the owner does not starve the clients in turn")
		}
	}
}

func TestWaitingForLocksCostsNoReadsAndHoldsUpNoFreeRuntime(t *testing.T) {
	locked := 50_000
	if testing.Short() {
		locked = 5000
	}
	synctest.Test(t, func(t *testing.T) {
		fleet := newFleet(locked + 1)
		free := fleet[locked].ID // It is the last in the order of starts.
		var lockReads atomic.Int64
		store := teststore.Wrap(memory.New()).Intercept(func(_ context.Context, call teststore.Call, proceed func() error) error {
			if !call.Commit && call.Touches("lock") {
				lockReads.Add(int64(len(call.Query.Keys)))
			}
			return proceed()
		})
		started := make(chan string, 10)
		m, err := orchestration.New(orchestration.Config{
			Store: store, Resolver: fleet,
			Kinds: map[string]orchestration.Kind{
				"holder": {Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
					if op.Runtime.ID == fleet[1].ID {
						return orchestration.Poll(time.Second), nil // This rewrites the holder's progress, and frees no lock.
					}
					return orchestration.Poll(time.Hour), nil
				})},
				"waiter": {Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
					started <- op.Runtime.ID
					return orchestration.Result{}, nil
				})},
			},
		})
		require.NoError(t, err)
		defer start(t, m)()
		allButOne := orchestration.All()
		allButOne.Exclude = []orchestration.Selector{{IDs: []string{free}}}
		_, err = m.Submit(t.Context(), orchestration.Spec{ID: "holder", Kind: "holder", Targets: allButOne, Parallel: strategy.Percent(100)})
		require.NoError(t, err)
		synctest.Wait()

		store.Lag(5 * time.Millisecond)
		began := time.Now()
		_, err = m.Submit(t.Context(), orchestration.Spec{ID: "waiter", Kind: "waiter", Targets: orchestration.All()})
		require.NoError(t, err)
		assert.Equal(t, free, <-started)
		assert.Less(t, time.Since(began), time.Second)

		time.Sleep(3 * time.Second)
		reads, before := lockReads.Load(), store.Counts()
		time.Sleep(time.Minute)
		assert.Equal(t, reads, lockReads.Load())
		assert.Less(t, store.Counts().Since(before).Records, 10*60)

		began = time.Now()
		require.NoError(t, m.Abandon(t.Context(), "holder", []string{fleet[locked/2].ID}))
		assert.Equal(t, fleet[locked/2].ID, <-started)
		assert.Less(t, time.Since(began), 2*time.Second)
	})
}
