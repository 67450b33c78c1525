package orchestration_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

// lateStore loses the answer to the first start. It lets that commit land only
// after the same one, sent again, has been refused.
type lateStore struct {
	storage.Store
	obstruct, clear func()

	inTransit []storage.Write
	refused   bool
	landed    bool
}

func (s *lateStore) Commit(ctx context.Context, writes ...storage.Write) error {
	starts := slices.ContainsFunc(writes, func(w storage.Write) bool {
		return strings.HasPrefix(w.Key, "operation") && w.Tag == string(orchestration.InProgress)
	})
	if starts && s.inTransit == nil {
		s.inTransit = writes
		s.obstruct()
		return errors.New("connection reset")
	}
	if s.refused {
		s.clear()
		s.refused, s.landed = false, s.Store.Commit(ctx, s.inTransit...) == nil
	}
	err := s.Store.Commit(ctx, writes...)
	s.refused = starts && errors.Is(err, storage.ErrConflict)
	return err
}

func TestAStartThatLandsAfterItWasRefusedIsNotTakenForACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, shared, fleet := t.Context(), memory.New(), orchestration.Fleet{{ID: "a"}}
		rival, err := orchestration.New(orchestration.Config{
			Store: shared, Resolver: fleet,
			Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
				return orchestration.Poll(time.Hour), nil
			}),
		})
		require.NoError(t, err)
		_, err = rival.Submit(ctx, orchestration.Spec{ID: "rival", Targets: orchestration.All()})
		require.NoError(t, err)
		store := &lateStore{
			Store: shared,
			obstruct: func() { // by taking the runtime's lock
				_, err := rival.Reconcile(ctx, "rival")
				require.NoError(t, err)
			},
			clear: func() { require.NoError(t, rival.Abandon(ctx, "rival", []string{"a"})) },
		}
		var executor orchestrationtest.Executor
		m, err := orchestration.New(orchestration.Config{
			Store: store, Resolver: fleet, Kinds: map[string]orchestration.Kind{"ours": {Executor: &executor}},
		})
		require.NoError(t, err)

		o, err := m.Run(ctx, orchestration.Spec{Kind: "ours", Targets: orchestration.All()})
		require.NoError(t, err)
		require.True(t, store.landed)
		assert.Equal(t, orchestration.Succeeded, o.State)
		require.Len(t, executor.Calls(), 1)
		assert.False(t, executor.Calls()[0].Interrupted)
	})
}
