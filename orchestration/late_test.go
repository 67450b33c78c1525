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

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

// lateStart loses the answer to the first start. It lets that commit land only
// after the same one, sent again, has been refused.
type lateStart struct {
	shared          storage.Store
	obstruct, clear func()

	inTransit []storage.Write
	refused   bool
	landed    bool
}

func (s *lateStart) intercept(ctx context.Context, call teststore.Call, proceed func() error) error {
	if !call.Commit {
		return proceed()
	}
	starts := slices.ContainsFunc(call.Writes, func(w storage.Write) bool {
		return strings.HasPrefix(w.Key, "operation") && w.Tag == string(orchestration.InProgress)
	})
	if starts && s.inTransit == nil {
		s.inTransit = call.Writes
		s.obstruct()
		return errors.New("connection reset")
	}
	if s.refused {
		s.clear()
		s.landed = s.shared.Commit(ctx, s.inTransit...) == nil
	}
	err := proceed()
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
		late := &lateStart{
			shared: shared,
			obstruct: func() { // by taking the runtime's lock
				_, err := rival.Reconcile(ctx, "rival")
				require.NoError(t, err)
			},
			clear: func() { require.NoError(t, rival.Abandon(ctx, "rival", []string{"a"})) },
		}
		var executor orchestrationtest.Executor
		m, err := orchestration.New(orchestration.Config{
			Store:    teststore.Wrap(shared).Intercept(late.intercept),
			Resolver: fleet, Kinds: map[string]orchestration.Kind{"ours": {Executor: &executor}},
		})
		require.NoError(t, err)

		o, err := m.Run(ctx, orchestration.Spec{Kind: "ours", Targets: orchestration.All()})
		require.NoError(t, err)
		require.True(t, late.landed)
		assert.Equal(t, orchestration.Succeeded, o.State)
		require.Len(t, executor.Calls(), 1)
		assert.False(t, executor.Calls()[0].Interrupted)
	})
}
