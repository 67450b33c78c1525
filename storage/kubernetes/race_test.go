package kubernetes_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/storage"
)

func TestACommitIsJudgedByWhatOthersHaveWrittenSinceItsProcessLastLooked(t *testing.T) {
	for _, action := range []storage.Action{storage.Check, storage.Delete} {
		s := newSite(t)
		expectsNone, expectsIt := s.open(), s.open()
		first := put("a", 0, nil)
		require.NoError(t, s.open().Commit(t.Context(), first))
		assert.ErrorIs(t, expectsNone.Commit(t.Context(), storage.Write{Action: action, Key: "a"}, put("b", 0, nil)), storage.ErrConflict)
		assert.NoError(t, expectsIt.Commit(t.Context(), storage.Write{Action: action, Key: "a", Expect: first.Version}))
	}
}

func TestASlowWriterNeverNamesAChunkThatWasCollected(t *testing.T) {
	s := newSite(t)
	slow := s.open(once(isSwap, after(func() {
		require.Len(t, s.garbage(), 1, "the slow writer's chunk")
		s.set(s.open(), "fast", nil)
		require.Empty(t, s.garbage())
	})))
	s.set(slow, "slow", noise(large))
	assert.Len(t, s.list(s.open()), 2)
}

func TestALateCollectionSparesAChunkThatIsAboutToBeNamed(t *testing.T) {
	s := newSite(t)
	var collectNow func()
	collector := s.open(once(isCollection, func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		collectNow = func() {
			response, err := send(r.Clone(t.Context()))
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			require.Equal(t, http.StatusOK, response.StatusCode)
		}
		return nil, errors.New("no answer")
	}))
	s.set(collector, "a", nil)
	s.set(s.open(once(isSwap, after(collectNow))), "b", noise(large))
	assert.Len(t, s.list(s.open()), 2)
}

func TestAReaderThatMissesAChunkReadsTheHeadAgain(t *testing.T) {
	s := newSite(t)
	s.set(s.open(), "a", noise(large))
	reader := s.open(once(isChunkRead, after(func() {
		s.set(s.open(), "a", noise(large+1))
		require.Len(t, s.secrets(), 2, "the first chunk is collected")
	})))
	assert.Len(t, s.list(reader)[0].Value, large+1)
}

func TestASwapThatWasAppliedIsNeverCalledAConflict(t *testing.T) {
	for _, code := range []int{http.StatusInternalServerError, http.StatusGatewayTimeout} {
		s := newSite(t)
		store := s.open(once(isSwap, func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
			response, err := send(r)
			require.NoError(t, err)
			return refusal(code), response.Body.Close()
		}))
		err := store.Commit(t.Context(), put("a", 0, nil))
		require.Error(t, err)
		assert.NotErrorIs(t, err, storage.ErrConflict)
		assert.Len(t, s.list(store), 1)
	}
}

func TestAThrottledSwapIsSentAgain(t *testing.T) {
	s := newSite(t)
	store := s.open(once(isSwap, func(*http.Request, func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		return refusal(http.StatusTooManyRequests), nil
	}))
	s.set(store, "a", nil)
	assert.Len(t, s.list(s.open()), 1)
}

func TestChunksOfAFailedCommitDoNotKeepAQuotaFull(t *testing.T) {
	s := newSite(t)
	store := s.open(func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		if r.Method == http.MethodPost && len(s.secrets()) >= 3 {
			return refusal(http.StatusForbidden), nil
		}
		return send(r)
	})
	require.Error(t, store.Commit(t.Context(), put("three chunks", 0, noise(2<<20))))
	s.set(store, "two chunks", noise(1<<20))
	assert.Len(t, s.list(s.open()), 1)
}

func TestABusyWriterLetsADistantOneIn(t *testing.T) {
	s := newSite(t)
	busy := s.open()
	distant := s.open(after(func() { time.Sleep(30 * time.Millisecond) }))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var writing sync.WaitGroup
	writing.Go(func() {
		for w := put("busy", 0, nil); busy.Commit(ctx, w) == nil; {
			w = put("busy", w.Version, nil)
		}
		assert.Error(t, ctx.Err(), "the busy writer failed")
	})
	for i := range 3 {
		assert.NoError(t, distant.Commit(ctx, put(fmt.Sprint(i), 0, noise(large))))
	}
	stop()
	writing.Wait()
}

func TestCommitsThatWaitShareASwap(t *testing.T) {
	s := newSite(t)
	var swaps atomic.Int64
	store := s.open(func(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
		if isSwap(r) {
			swaps.Add(1)
			time.Sleep(50 * time.Millisecond) // The server is far away.
		}
		return send(r)
	})
	var writers sync.WaitGroup
	for i := range 200 {
		writers.Go(func() { assert.NoError(t, store.Commit(t.Context(), put(fmt.Sprint(i), 0, nil))) })
	}
	writers.Wait()
	assert.Len(t, s.list(s.open()), 200)
	assert.Less(t, swaps.Load(), int64(20))
}
