package orchestrationtest_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/storage/memory"
)

func TestZeroFakesSucceedAndRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			executor orchestrationtest.Executor
			resolver orchestrationtest.Resolver
			factory  orchestrationtest.Factory
			notifier orchestrationtest.Notifier
			verifier orchestrationtest.Verifier
		)
		c := pairs()
		resolver.Set(c.Runtimes...)
		c.Spec.Notify, c.Spec.Waves = true, []orchestration.Wave{{Name: "us", Select: new(region("us")), Soak: time.Second}}
		m, err := orchestration.New(orchestration.Config{
			Store: memory.New(), Executor: &executor, Resolver: &resolver, Factory: &factory, Notifier: &notifier, Verifier: &verifier,
		})
		require.NoError(t, err)
		o, err := m.RunUnattended(t.Context(), c.Spec)
		require.NoError(t, err)

		assert.Equal(t, orchestration.Succeeded, o.State)
		require.Len(t, executor.Calls(), 4)
		assert.ElementsMatch(t, []string{"us-1", "us-2"}, executor.Runtimes()[:2])
		assert.Contains(t, resolver.Calls(), orchestration.All())
		assert.ElementsMatch(t, c.Runtimes, factory.Calls())
		assert.Len(t, notifier.Delivered(), 4)
		require.NotEmpty(t, verifier.Calls())
		assert.Equal(t, "us", verifier.Calls()[0].Wave)
	})
}

func TestFuncGivesTheAnswer(t *testing.T) {
	ctx, down := t.Context(), errors.New("down")

	resolver := orchestrationtest.Resolver{Func: func(context.Context, orchestration.Targets) ([]orchestration.Runtime, error) { return nil, down }}
	_, err := resolver.Resolve(ctx, orchestration.All())
	require.ErrorIs(t, err, down)
	assert.Len(t, resolver.Calls(), 1)

	factory := orchestrationtest.Factory{Func: func(context.Context, orchestration.Orchestration, orchestration.Runtime) (orchestration.Work, error) {
		return orchestration.Work{Skip: "up to date"}, nil
	}}
	work, err := factory.NewOperation(ctx, orchestration.Orchestration{}, orchestration.Runtime{})
	require.NoError(t, err)
	assert.Equal(t, "up to date", work.Skip)

	verifier := orchestrationtest.Verifier{Func: func(context.Context, orchestration.Soak) error { return down }}
	require.ErrorIs(t, verifier.Verify(ctx, orchestration.Soak{}), down)
}

func TestExecutorTellsCallsFromOperations(t *testing.T) {
	var executor orchestrationtest.Executor
	for _, id := range []string{"first", "first", "retry"} {
		_, err := executor.Execute(t.Context(), orchestration.Operation{ID: id, Runtime: orchestration.Runtime{ID: "eu-1"}})
		require.NoError(t, err)
	}
	assert.Len(t, executor.Calls(), 3)
	assert.Equal(t, []string{"eu-1", "eu-1"}, executor.Runtimes())
}

func TestResolverFollowsItsFleet(t *testing.T) {
	var resolver orchestrationtest.Resolver
	fleet := pairs().Runtimes
	for _, size := range []int{4, 3} {
		resolver.Set(fleet[:size]...)
		got, err := resolver.Resolve(t.Context(), orchestration.Targets{Include: []orchestration.Selector{region("us")}})
		require.NoError(t, err)
		assert.Equal(t, fleet[2:size], got)
	}
}

func TestNotifierCountsOnlyWhatGotThroughAsDelivered(t *testing.T) {
	batch := []orchestration.Notice{{ID: "a"}, {ID: "b"}}
	var answer error
	notifier := orchestrationtest.Notifier{Func: func(context.Context, []orchestration.Notice) error { return answer }}
	for _, answer = range []error{errors.New("down"), &orchestration.RejectedError{Reasons: map[string]string{"a": "no address"}}} {
		require.ErrorIs(t, notifier.Notify(t.Context(), batch), answer)
	}
	assert.Equal(t, [][]orchestration.Notice{batch, batch}, notifier.Calls())
	assert.Equal(t, batch[1:], notifier.Delivered())
}
