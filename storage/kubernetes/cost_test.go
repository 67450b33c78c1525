package kubernetes_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/kubernetes"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

func TestAReadOrACommitOfChecksIsOneRequestAndNoWrite(t *testing.T) {
	s := newSite(t)
	var requests atomic.Int64
	store := s.open(counting(&requests))
	s.set(store, "a", noise(large))
	before := s.secrets()
	requests.Store(0)

	_, getErr := store.Get(t.Context(), "a")
	_, listErr := store.List(t.Context(), storage.Query{Keys: []string{"a", "b"}})
	_, countErr := store.Count(t.Context(), "")
	commitErr := store.Commit(t.Context(), storage.Write{Action: storage.Check, Key: "confirm"})
	assert.Equal(t, make([]error, 4), []error{getErr, listErr, countErr, commitErr})
	assert.EqualValues(t, 4, requests.Load())
	assert.Equal(t, before, s.secrets())
}

// footprint returns how many Secrets the store has, and the bytes in them.
func (s *site) footprint() (objects, size int) {
	secrets := s.secrets()
	for _, secret := range secrets {
		for _, data := range secret.Data {
			size += len(data)
		}
	}
	return len(secrets), size
}

func TestTenThousandSmallCommitsAreCheapAndLeaveTheStoreSmall(t *testing.T) {
	const keys, valueSize = 2000, 200
	s := newSite(t)
	var requests atomic.Int64
	store, reference := s.open(counting(&requests)), memory.New()
	random := rand.NewChaCha8([32]byte{})
	versions := map[string]storage.Version{}
	for i := 1; i <= 10_000; i++ {
		key := fmt.Sprintf("%04d", random.Uint64()%keys)
		w := put(key, versions[key], make([]byte, valueSize))
		_, _ = random.Read(w.Value)
		if i%5 == 0 {
			w = storage.Write{Action: storage.Delete, Key: key, Expect: versions[key]}
		}
		versions[key] = w.Version
		require.NoError(t, reference.Commit(t.Context(), w))

		requests.Store(0)
		require.NoError(t, store.Commit(t.Context(), w))
		require.LessOrEqual(t, requests.Load(), int64(2), "requests of commit %d", i)

		if i%1000 == 0 {
			want := s.list(reference)
			require.Equal(t, want, s.list(s.open()))
			objects, size := s.footprint()
			t.Logf("after %d commits: %d Secrets, %.1f times the live values", i, objects, float64(size)/float64(len(want)*valueSize))
			assert.LessOrEqual(t, objects, 24)
			assert.LessOrEqual(t, size, 4*len(want)*valueSize)
		}
	}
}

func newManager(t testing.TB, store storage.Store, runtimes int) *orchestration.Manager {
	return newManagerUnder(t, nil, store, runtimes)
}

func newManagerUnder(t testing.TB, policy *window.Policy, store storage.Store, runtimes int) *orchestration.Manager {
	fleet := make(orchestration.Fleet, runtimes)
	for i := range fleet {
		fleet[i] = orchestration.Runtime{ID: fmt.Sprintf("tenant-%05d", i), Labels: map[string]string{"region": fmt.Sprint("region-", i%7)}}
	}
	m, err := orchestration.New(orchestration.Config{
		Store:    store,
		Policy:   policy,
		Resolver: fleet,
		Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
			return orchestration.Result{}, nil
		}),
	})
	require.NoError(t, err)
	return m
}

func rollout(id string, parallel int) orchestration.Spec {
	return orchestration.Spec{ID: id, Targets: orchestration.All(), Parallel: strategy.Count(parallel)}
}

func TestARolloutOfTwentyThousandRuntimes(t *testing.T) {
	s := newSite(t)
	_, err := newManager(t, s.open(), 20_000).Run(t.Context(), rollout("large", 64))
	require.NoError(t, err)
	objects, size := s.footprint()
	t.Logf("%d Secrets with %d bytes: %s", objects, size, s.secrets()[0].Data["manifest"])
	assert.LessOrEqual(t, objects, 24)

	newcomer := newManager(t, s.open(), 0)
	o, err := newcomer.Get(t.Context(), "large")
	require.NoError(t, err)
	assert.Equal(t, orchestration.Succeeded, o.State)
	assert.Equal(t, 20_000, o.Counts[orchestration.Succeeded])
	require.NoError(t, newcomer.Delete(t.Context(), "large"))
}

func TestAFullStoreRefusesNewRolloutsAndLetsTheOthersEnd(t *testing.T) {
	s := newSite(t)
	s.options.SizeLimit = 64 << 10
	// Under a guard, a start creates the most records.
	policy, err := window.ParsePolicy([]byte(`{"default": "always", "guards": [{"maxDown": 40, "rest": "1ms"}]}`))
	require.NoError(t, err)
	m := newManagerUnder(t, policy, s.open(), 100)
	var taken []string
	for {
		id := fmt.Sprint("rollout-", len(taken))
		spec := rollout(id, 1)
		if _, err := m.Submit(t.Context(), spec); err != nil {
			require.ErrorIs(t, err, kubernetes.ErrFull)
			require.ErrorContains(t, err, "its limit is 65536; delete finished rollouts")
			break
		}
		taken = append(taken, id)
		require.Less(t, len(taken), 100, "the store does not fill up")
		if _, err := m.Reconcile(t.Context(), id); err != nil {
			require.ErrorIs(t, err, kubernetes.ErrFull, "there is no room for its operations")
			require.NoError(t, m.Cancel(t.Context(), id))
		}
	}

	ends := map[orchestration.State]int{}
	for _, id := range taken {
		spec := rollout(id, 50)
		if err := m.Update(t.Context(), spec); err != nil {
			require.ErrorIs(t, err, orchestration.ErrState, "it was canceled")
			spec = rollout(id, 1)
		}
		o, err := m.Run(t.Context(), spec)
		require.NoError(t, err)
		ends[o.State]++
	}
	require.Positive(t, ends[orchestration.Succeeded])
	require.Equal(t, len(taken), ends[orchestration.Succeeded]+ends[orchestration.Canceled])
	for _, id := range taken {
		require.NoError(t, m.Delete(t.Context(), id))
	}
	_, err = m.Submit(t.Context(), rollout("next", 1))
	assert.NoError(t, err)
}

func TestARolloutThatDoesNotFitGoesOnOnceThereIsRoom(t *testing.T) {
	s := newSite(t)
	s.options.SizeLimit = 600 << 10
	_, err := newManager(t, s.open(), 5000).Run(t.Context(), rollout("large", 500))
	require.ErrorIs(t, err, kubernetes.ErrFull)

	s.options.SizeLimit = 0
	o, err := newManager(t, s.open(), 5000).Run(t.Context(), rollout("large", 500))
	require.NoError(t, err)
	assert.Equal(t, 5000, o.Counts[orchestration.Succeeded])
}

func TestPastItsReserveAStoreOnlyShrinks(t *testing.T) {
	s := newSite(t)
	s.options.SizeLimit = 1000
	store := s.open()
	s.set(store, "a", noise(900))
	assert.ErrorIs(t, store.Commit(t.Context(), put("b", 0, noise(100))), kubernetes.ErrFull)
	s.set(store, "a", noise(3900))
	err := store.Commit(t.Context(), put("a", s.versions(store)["a"], noise(4100)))
	assert.ErrorIs(t, err, kubernetes.ErrFull)
	assert.ErrorIs(t, err, storage.ErrInvalid)

	s.options.SizeLimit = 10
	s.set(s.open(), "a", noise(3800))
}

// BenchmarkRollout runs no-op operations, 64 at once, under several rate limits.
func BenchmarkRollout(b *testing.B) {
	const runtimes = 20_000
	for _, limit := range []struct {
		name string
		qps  float32
	}{{"unlimited", -1}, {"default", 0}, {"5-a-second", 5}} {
		b.Run(limit.name, func(b *testing.B) {
			for b.Loop() {
				s := newSite(b)
				config := s.cluster.config("controller")
				config.QPS = limit.qps
				store, err := kubernetes.Open(b.Context(), config, s.options)
				require.NoError(b, err)
				o, err := newManager(b, store, runtimes).Run(b.Context(), rollout("benchmark", 64))
				require.NoError(b, err)
				require.Equal(b, runtimes, o.Counts[orchestration.Succeeded])
			}
			b.ReportMetric(float64(runtimes*b.N)/b.Elapsed().Seconds(), "operations/s")
		})
	}
}
