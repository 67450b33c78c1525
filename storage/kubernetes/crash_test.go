package kubernetes_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/kubernetes"
)

// writerVariable makes the test binary act as a writer to the store that it names.
const writerVariable = "DRYDOCK_TEST_WRITER"

// ledgerSizes are the sizes of a ledger's entries, in turn. They make a commit
// stay in the head, write a chunk, and compact into several chunks.
var ledgerSizes = []int{10, large, 1 << 20, 1 << 20}

// appendToLedger commits the next entry of a ledger, and returns its number. It
// also counts it in another record, and deletes the entry four before it.
func appendToLedger(ctx context.Context, store storage.Store) (int, error) {
	counter, err := store.Get(ctx, "count")
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return 0, err
	}
	n := int(counter.Version) + 1
	writes := []storage.Write{
		{Action: storage.Put, Key: "count", Expect: counter.Version, Version: storage.Version(n)},
		{Action: storage.Put, Key: entryKey(n), Version: 1, Value: noise(ledgerSizes[n%len(ledgerSizes)])},
	}
	if n > 4 {
		writes = append(writes, storage.Write{Action: storage.Delete, Key: entryKey(n - 4), Expect: 1})
	}
	return n, store.Commit(ctx, writes...)
}

func entryKey(n int) string { return fmt.Sprintf("entry/%06d", n) }

// requireLedger wants a new process to find the ledger whole, and no shorter than
// was acknowledged. It also wants that process to collect all garbage.
func (s *site) requireLedger(acknowledged int) {
	s.Helper()
	store := s.open()
	count := int(s.versions(store)["count"])
	require.GreaterOrEqual(s, count, acknowledged)
	entries, err := store.List(s.Context(), storage.Query{Prefix: "entry/", Reverse: true})
	require.NoError(s, err)
	require.Len(s, entries, min(count, 4))
	for i, e := range entries {
		require.Equal(s, entryKey(count-i), e.Key)
		require.Equal(s, noise(ledgerSizes[(count-i)%len(ledgerSizes)]), e.Value)
	}
	s.set(store, "collect", nil)
	s.set(store, "collect", nil)
	require.Empty(s, s.garbage())
}

// runWriter appends to a ledger, and prints each number that is acknowledged. Its
// arguments are the cluster, and after how many changing requests it kills itself.
func runWriter(name string) {
	s := site{cluster: &cluster{dir: os.Args[1], address: os.Args[2]}, options: kubernetes.Options{Namespace: namespace, Name: name}}
	left, _ := strconv.Atoi(os.Args[3])
	store, err := s.tryOpen(func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		response, err := send(r)
		if r.Method != http.MethodGet {
			left--
		}
		if left == 0 {
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
		return response, err
	})
	for err == nil {
		var n int
		if n, err = appendToLedger(context.Background(), store); err == nil {
			fmt.Println(n)
		}
	}
	log.Fatal(err)
}

func TestAWriterKilledAfterAnyRequestLosesNothingAndLeavesNoGarbage(t *testing.T) {
	leftGarbage := 0
	for requests := 1; requests <= 20; requests++ {
		s := newSite(t)
		writer := exec.Command(os.Args[0], s.cluster.dir, s.cluster.address, strconv.Itoa(requests))
		writer.Env = append(os.Environ(), writerVariable+"="+s.options.Name)
		var complaints strings.Builder
		writer.Stderr = &complaints
		acknowledged, err := writer.Output()
		require.Error(t, err)
		require.Empty(t, complaints.String())

		leftGarbage += len(s.garbage())
		s.requireLedger(len(strings.Fields(string(acknowledged))))
		s.deleteAll()
	}
	assert.Positive(t, leftGarbage)
}

func TestALivingProcessCollectsWhatADeadOneLeft(t *testing.T) {
	s := newSite(t)
	living := s.open()
	s.set(living, "a", nil)
	dead := s.open(once(isSwap, func(*http.Request, func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		return nil, errors.New("killed")
	}))
	require.Error(t, dead.Commit(t.Context(), put("b", 0, noise(large))))
	require.NotEmpty(t, s.garbage())
	for range 100 {
		s.set(living, "a", nil)
	}
	assert.Empty(t, s.garbage())
}

func TestAnAPIServerThatCrashesLosesNothing(t *testing.T) {
	s := newSite(t)
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	var acknowledged sync.Map
	var commits, failures atomic.Int64
	for range 2 {
		store := s.open()
		writers.Go(func() {
			for ctx.Err() == nil {
				_ = await(func(context.Context) error {
					n, err := appendToLedger(ctx, store)
					switch {
					case err == nil:
						_, twice := acknowledged.LoadOrStore(n, true)
						assert.False(t, twice, "entry %d was acknowledged twice", n)
						commits.Add(1)
					case ctx.Err() == nil && !errors.Is(err, storage.ErrConflict):
						failures.Add(1)
						return err
					}
					return nil
				})
			}
		})
	}
	awaitMoreCommits := func() {
		want := commits.Load() + 6
		require.NoError(t, await(func(context.Context) error {
			if commits.Load() < want {
				return errors.New("the writers make no progress")
			}
			return nil
		}))
	}

	awaitMoreCommits()
	require.NoError(t, s.cluster.crashAPIServer())
	awaitMoreCommits()
	stop()
	writers.Wait()
	assert.Positive(t, failures.Load())
	s.requireLedger(int(commits.Load()))
}
