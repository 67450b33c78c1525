package orchestration_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/window"
)

func TestAWindowThatOpensWhileThePolicyIsBeingFetchedWaitsForTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		midnight := time.Now()
		m, err := orchestration.New(orchestration.Config{
			Store: memory.New(), Resolver: orchestration.Fleet{{ID: "a"}}, Executor: &orchestrationtest.Executor{},
			PolicyFunc: func(context.Context) (*window.Policy, error) {
				if time.Since(midnight) < 55*time.Second {
					return window.ParsePolicy([]byte(`{"default": "00:01-01:00"}`))
				}
				time.Sleep(10 * time.Second)
				return window.ParsePolicy([]byte(`{"default": "00:01-01:00", "deny": "00:00-00:05"}`))
			},
		})
		require.NoError(t, err)
		o, err := m.Run(t.Context(), orchestration.Spec{Targets: orchestration.All()})
		require.NoError(t, err)

		page, err := m.Operations(t.Context(), o.ID, orchestration.Query{})
		require.NoError(t, err)
		assert.WithinRange(t, page.Items[0].StartedAt, midnight.Add(5*time.Minute), midnight.Add(6*time.Minute))
	})
}

func TestARuntimeWithWindowsTooDenseToSearchIsRefused(t *testing.T) {
	dense := orchestration.Runtime{ID: "a"}
	for _, zone := range []string{"UTC", "Europe/Berlin", "Asia/Tokyo", "America/Lima"} {
		dense.Windows = append(dense.Windows, window.MustParse("cron * * * * * for 30s "+zone))
	}
	_, err := orchestration.Preview(orchestration.Spec{Targets: orchestration.All()}, orchestration.Fleet{dense}, nil, time.Now())
	require.ErrorIs(t, err, orchestration.ErrInvalid)
	assert.ErrorContains(t, err, `runtime "a"`)
}
