package orchestration_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

func TestForecastCases(t *testing.T) {
	data, err := os.ReadFile("testdata/forecasts.json")
	require.NoError(t, err)
	var file struct {
		Cases []struct {
			Name    string
			At      time.Time
			Rollout orchestration.Spec
			Policy  *window.Policy
			Fleet   []map[string]string
			Want    struct {
				Starts        map[string]time.Time
				Finish        time.Time
				Unschedulable []string
			}
		}
	}
	require.NoError(t, json.Unmarshal(data, &file))
	require.NotEmpty(t, file.Cases)

	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			var fleet orchestration.Fleet
			for _, row := range c.Fleet {
				r := orchestration.Runtime{ID: row["id"], Labels: row}
				if text := row["window"]; text != "" {
					r.Windows = []window.Window{window.MustParse(text)}
				}
				fleet = append(fleet, r)
			}
			view, err := orchestration.Preview(c.Rollout, fleet, c.Policy, c.At)
			require.NoError(t, err)
			forecast, err := view.Forecast(t.Context(), orchestration.WhatIf{})
			require.NoError(t, err)

			starts, never := map[string]time.Time{}, []string{}
			for _, op := range forecast.Operations {
				starts[op.Runtime.ID] = op.Start
			}
			for _, u := range forecast.Unschedulable {
				never = append(never, u.Runtime.ID)
				assert.Contains(t, u.Wait.Message, u.Runtime.ID)
			}
			for id, want := range c.Want.Starts {
				assert.Equal(t, want, starts[id], id)
			}
			assert.Equal(t, c.Want.Finish, forecast.Finish)
			assert.Equal(t, c.Want.Unschedulable, never)
			assert.Len(t, starts, len(fleet)-len(never))
		})
	}
}
