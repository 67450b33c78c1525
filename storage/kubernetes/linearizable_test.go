package kubernetes_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/storage"
)

// state has the versions of the records "0" to "3".
type state [4]storage.Version

func slot(key string) int { return int(key[0] - '0') }

// An outcome is what a commit returned.
type outcome int

const (
	applied outcome = iota
	conflicted
	inDoubt
)

// model is the contract of a store. An operation is a commit, from its writes to
// an outcome, or a listing, from nil to a state.
var model = porcupine.NondeterministicModel{
	Init: func() []any { return []any{state{}} },
	Step: func(before, input, output any) []any {
		writes, isCommit := input.([]storage.Write)
		if !isCommit {
			if output != before {
				return nil
			}
			return []any{before}
		}
		next, holds := before.(state), true
		for _, w := range writes {
			holds = holds && next[slot(w.Key)] == w.Expect
			if w.Action != storage.Check {
				next[slot(w.Key)] = w.Version
			}
		}
		switch {
		case holds && output == applied:
			return []any{next}
		case holds && output == inDoubt:
			return []any{next, before}
		case !holds && output != applied:
			return []any{before}
		}
		return nil
	},
}

// A history is what several clients saw.
type history struct {
	clock      atomic.Int64
	mu         sync.Mutex
	operations []porcupine.Operation
	outcomes   [3]int
}

func (h *history) list(ctx context.Context, store storage.Store) (seen state, err error) {
	called := h.clock.Add(1)
	records, err := store.List(ctx, storage.Query{})
	if err != nil {
		return seen, err
	}
	for _, r := range records {
		seen[slot(r.Key)] = r.Version
	}
	returned := h.clock.Add(1)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, porcupine.Operation{Call: called, Output: seen, Return: returned})
	return seen, nil
}

func (h *history) commit(ctx context.Context, store storage.Store, writes []storage.Write) {
	called := h.clock.Add(1)
	err := store.Commit(ctx, writes...)
	returned, result := h.clock.Add(1), applied
	if errors.Is(err, storage.ErrConflict) {
		result = conflicted
	} else if err != nil {
		returned, result = math.MaxInt64, inDoubt // It may yet be applied.
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, porcupine.Operation{Input: writes, Call: called, Output: result, Return: returned})
	h.outcomes[result]++
}

// randomCommit acts on two records, expecting them to be as they were seen.
func randomCommit(random *rand.Rand, seen state) []storage.Write {
	var writes []storage.Write
	for _, i := range random.Perm(len(seen))[:2] {
		w := storage.Write{Action: storage.Check, Key: strconv.Itoa(i), Expect: seen[i]}
		switch random.IntN(6) {
		case 0, 1:
			w = put(w.Key, w.Expect, nil)
		case 2:
			w = put(w.Key, w.Expect, noise(large))
		case 3:
			w.Action = storage.Delete
		}
		writes = append(writes, w)
	}
	return writes
}

// unreliable is a network that spoils one request in twenty.
func unreliable(random *rand.Rand, late *sync.WaitGroup) network {
	var mu sync.Mutex
	return func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		mu.Lock()
		fate := random.IntN(80)
		mu.Unlock()
		sendUnheard := func() {
			if response, err := send(r.Clone(context.Background())); err == nil {
				_ = response.Body.Close()
			}
		}
		switch fate {
		case 0:
			return refusal(http.StatusTooManyRequests), nil
		case 1:
			return refusal(http.StatusInternalServerError), nil
		case 2:
			sendUnheard()
			return refusal(http.StatusInternalServerError), nil
		case 3:
			late.Go(sendUnheard)
			return nil, context.DeadlineExceeded
		}
		return send(r)
	}
}

func TestHistoriesAreLinearizableOverAnUnreliableNetwork(t *testing.T) {
	var outcomes [3]int
	for seed := range uint64(8) {
		s := newSite(t)
		s.open()
		var h history
		var clients, late sync.WaitGroup
		for process := range uint64(3) {
			var store storage.Store
			carry := unreliable(rand.New(rand.NewPCG(seed, process)), &late)
			require.NoError(t, await(func(context.Context) (err error) {
				store, err = s.tryOpen(carry)
				return err
			}))
			for goroutine := range uint64(2) {
				random := rand.New(rand.NewPCG(seed, 10+2*process+goroutine))
				clients.Go(func() {
					for range 20 {
						if seen, err := h.list(t.Context(), store); err == nil {
							h.commit(t.Context(), store, randomCommit(random, seen))
						}
					}
				})
			}
		}
		clients.Wait()
		late.Wait()

		newcomer := s.open()
		_, err := h.list(t.Context(), newcomer)
		require.NoError(t, err)
		require.Equal(t, porcupine.Ok, porcupine.CheckOperationsTimeout(model.ToModel(), h.operations, time.Minute), "seed %d", seed)
		s.set(newcomer, "collect", noise(large))
		assert.Empty(t, s.garbage())
		for i, n := range h.outcomes {
			outcomes[i] += n
		}
	}
	t.Log("applied, conflicted and in doubt:", outcomes)
	assert.NotContains(t, outcomes, 0)
}
