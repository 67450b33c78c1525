package deployment_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

func raceToBegin(t *testing.T, s *site) {
	for round, change := range []func(*site, context.Context, string, deployment.Input) (deployment.Deployment, error){(*site).Create, (*site).Put} {
		var read, done sync.WaitGroup
		read.Add(2)
		sites, errs := []*site{s.replica(), s.replica()}, make([]error, 2)
		for i, racer := range sites {
			racer.onCommit = func(_ []storage.Write, do func() error) error {
				racer.onCommit = nil
				read.Done()
				read.Wait()
				return do()
			}
			done.Go(func() { _, errs[i] = change(racer, s.ctx, "web", shop("1", fmt.Sprintf("s%d-%d", round, i))) })
		}
		done.Wait()

		winner := 0
		if errs[0] != nil {
			winner = 1
		}
		require.NoError(t, errs[winner])
		require.ErrorIs(t, errs[1-winner], deployment.ErrConflict)
		assert.Empty(t, sites[1-winner].calls)
		assert.Equal(t, shopFiles("1", fmt.Sprintf("s%d-%d", round, winner)), s.files())
	}
}

func heldName(t *testing.T, s *site) {
	s.must(s.Create(s.ctx, "web", shop("1", "cart")))
	other := s.replica()
	s.onCall = func(_ context.Context, _ string, do deploy) (deployment.Report, error) {
		s.clock.Advance(hold - time.Second) // Each step renews the hold.
		conflicts := func(_ deployment.Deployment, err error) { assert.ErrorIs(t, err, deployment.ErrConflict) }
		conflicts(other.Create(s.ctx, "web", shop("3", "cart")))
		conflicts(other.Put(s.ctx, "web", shop("3", "cart")))
		conflicts(other.Ensure(s.ctx, "web", shop("3", "cart")))
		conflicts(other.Rollback(s.ctx, "web", 1))
		conflicts(other.Delete(s.ctx, "web", forget))
		assert.Positive(t, other.must(other.Resume(s.ctx, "web")).After)
		assert.Positive(t, other.must(other.Ensure(s.ctx, "web", shop("2", "pay"))).After)
		return do()
	}
	assert.Equal(t, deployment.Deployed, s.must(s.Put(s.ctx, "web", shop("2", "pay"))).State)
	assert.Len(t, s.calls, 2+3)
	assert.Empty(t, other.calls)
}

func lostName(t *testing.T, s *site) {
	s.onCall = func(_ context.Context, _ string, do deploy) (deployment.Report, error) {
		report, err := do()
		s.clock.Advance(hold)
		s.must(s.replica().Delete(s.ctx, "web", keep))
		return report, err
	}
	_, err := s.Create(s.ctx, "web", shop("1", "cart"))

	require.ErrorIs(t, err, deployment.ErrConflict)
	assert.Equal(t, []string{"apply data"}, s.calls)
	assert.Equal(t, deployment.Deleted, s.must(s.Get(s.ctx, "web")).State)
	assert.Empty(t, s.files())
}

func canceledChange(t *testing.T, s *site) {
	for name, want := range map[string][]string{
		"during a call": {"data Pending", "cart Pending"},
		"after a call":  {"data Deployed", "cart Pending"},
	} {
		ctx, cancel := context.WithCancel(s.ctx)
		s.onCall = func(_ context.Context, _ string, do deploy) (deployment.Report, error) {
			if name == "during a call" {
				cancel()
			}
			defer cancel()
			return do()
		}
		d, err := s.Create(ctx, name, shop("1", "cart"))
		cancel()
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, deployment.Deploying, d.State)
		assert.Equal(t, want, states(s.manifest(name, 1).Resources))

		s.restart()
		assert.Equal(t, deployment.Deployed, s.must(s.Resume(s.ctx, name)).State)
	}
}

func TestNoCallOutlastsItsHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, memory.New())
		s.onCall = func(ctx context.Context, _ string, _ deploy) (deployment.Report, error) {
			<-ctx.Done()
			return deployment.Report{}, ctx.Err()
		}
		start := time.Now()
		d, err := s.Create(s.ctx, "web", shop("1", "cart"))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, deployment.Failed, d.State)
		assert.Equal(t, hold/2, time.Since(start))

		s.restart()
		s.onCommit = func(_ []storage.Write, do func() error) error {
			defer time.Sleep(hold)
			return do()
		}
		_, err = s.Resume(s.ctx, "web")
		require.ErrorContains(t, err, "a commit took longer than the timeout of 30s")
		assert.Empty(t, s.calls)
	})
}
