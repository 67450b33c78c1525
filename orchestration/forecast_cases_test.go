package orchestration_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// forecastCase is an input with its right answer. The maps in Want are by
// runtime, and need not name them all.
type forecastCase struct {
	Name    string
	At      time.Time
	Rollout orchestration.Spec
	Policy  *window.Policy
	Fleet   []map[string]string
	WhatIf  struct {
		Failures      []string
		ApprovalDelay string
	}
	Want struct {
		Starts        map[string]time.Time
		Waves         map[string]string
		Finish        time.Time
		Pause         strategy.Cause
		Unschedulable []string
		Reasons       map[string]strategy.Code // of the unschedulable
		Waits         map[string]strategy.Wait // as explained at At, with no message
		Untargeted    []string
		Forced        []string
	}
}

func TestForecastCases(t *testing.T) {
	for _, name := range []string{"forecasts.json", "forecasts-edges.json", "forecasts-guards.json", "forecasts-order.json", "forecasts-deadline.json"} {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		var file struct {
			About string
			Cases []forecastCase
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields() // A misspelt key would check nothing.
		require.NoError(t, decoder.Decode(&file), name)
		require.NotEmpty(t, file.Cases, name)

		for _, c := range file.Cases {
			t.Run(c.Name, func(t *testing.T) {
				view, err := orchestration.Preview(c.Rollout, c.fleet(), c.Policy, c.At)
				require.NoError(t, err)
				c.checkWaits(t, view)
				forecast, err := view.Forecast(t.Context(), c.whatIf(t))
				require.NoError(t, err)
				c.checkForecast(t, forecast)
			})
		}
	}
}

func (c forecastCase) fleet() (fleet orchestration.Fleet) {
	for _, row := range c.Fleet {
		r := orchestration.Runtime{ID: row["id"], Labels: row}
		if text := row["window"]; text != "" {
			r.Windows = []window.Window{window.MustParse(text)}
		}
		if text := row["freeze"]; text != "" {
			r.Freezes = []window.Window{window.MustParse(text)}
		}
		fleet = append(fleet, r)
	}
	return fleet
}

func (c forecastCase) whatIf(t *testing.T) orchestration.WhatIf {
	whatIf := orchestration.WhatIf{Failures: c.WhatIf.Failures}
	if text := c.WhatIf.ApprovalDelay; text != "" {
		var err error
		whatIf.ApprovalDelay, err = time.ParseDuration(text)
		require.NoError(t, err)
	}
	return whatIf
}

func (c forecastCase) checkWaits(t *testing.T, view *orchestration.View) {
	for id, want := range c.Want.Waits {
		wait, err := view.Explain(id)
		require.NoError(t, err)
		assert.Equal(t, want, strategy.Wait{Code: wait.Code, Until: wait.Until}, wait.Message)
	}
}

func (c forecastCase) checkForecast(t *testing.T, forecast orchestration.Forecast) {
	starts, waves, never := map[string]time.Time{}, map[string]string{}, []string{}
	var forced []string
	for _, op := range forecast.Operations {
		if op.Forced {
			forced = append(forced, op.Runtime.ID)
		}
		starts[op.Runtime.ID], waves[op.Runtime.ID] = op.Start, op.Wave
	}
	reasons := map[string]strategy.Code{}
	for _, u := range forecast.Unschedulable {
		never = append(never, u.Runtime.ID)
		reasons[u.Runtime.ID], waves[u.Runtime.ID] = u.Wait.Code, u.Wave
		assert.Contains(t, u.Wait.Message, u.Runtime.ID)
	}
	var pause strategy.Cause
	if forecast.Pause != nil {
		pause = forecast.Pause.Cause
	}

	for id, want := range c.Want.Starts {
		assert.Equal(t, want, starts[id], "the start of %s", id)
	}
	for id, want := range c.Want.Waves {
		assert.Equal(t, want, waves[id], "the wave of %s", id)
	}
	for id, want := range c.Want.Reasons {
		assert.Equal(t, want, reasons[id], "why %s never starts", id)
	}
	for _, id := range c.Want.Untargeted {
		assert.NotContains(t, waves, id)
	}
	assert.ElementsMatch(t, c.Want.Forced, forced)
	assert.Equal(t, c.Want.Finish, forecast.Finish)
	assert.Equal(t, c.Want.Unschedulable, never)
	assert.Len(t, starts, len(c.Fleet)-len(never)-len(c.Want.Untargeted))
	if c.Want.Pause != "" || len(never) == 0 {
		assert.Equal(t, c.Want.Pause, pause)
	}
}
