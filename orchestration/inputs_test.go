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
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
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

func TestNeitherTheFleetsOrderNorTheClocksZoneShowsInAnyAnswer(t *testing.T) {
	monday := time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)
	story := func(zone *time.Location, ids ...string) (told []string) {
		var fleet orchestration.Fleet
		for _, id := range ids {
			fleet = append(fleet, orchestration.Runtime{ID: id, Windows: []window.Window{window.MustParse("Sat 22:00-04:00")}})
		}
		spec := orchestration.Spec{ID: "x", Targets: orchestration.All(), Parallel: strategy.Count(2), Estimate: time.Hour}
		view, err := orchestration.Preview(spec, fleet, nil, monday.In(zone))
		require.NoError(t, err)
		forecast, err := view.Forecast(t.Context(), orchestration.WhatIf{})
		require.NoError(t, err)
		for _, op := range forecast.Operations {
			told = append(told, op.Runtime.ID+" "+op.Start.Format(time.RFC3339))
		}
		m, err := orchestration.New(orchestration.Config{Store: memory.New(), Clock: windowtest.NewClock(monday.In(zone))})
		require.NoError(t, err)
		o, err := m.Submit(t.Context(), spec)
		require.NoError(t, err)
		return append(told, o.CreatedAt.Format(time.RFC3339))
	}
	want := []string{"a 2027-01-09T22:00:00Z", "b 2027-01-09T22:00:00Z", "c 2027-01-09T23:00:00Z", "2027-01-04T12:00:00Z"}
	assert.Equal(t, want, story(time.UTC, "a", "b", "c"))
	assert.Equal(t, want, story(time.FixedZone("far east", 13*3600), "c", "b", "a", "c"))
}
