package orchestration_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	orch "github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

// A crowd is several random rollouts over one fleet.
type crowd struct {
	*forecastWorld
	Specs []orch.Spec
}

func randomCrowd(t *testing.T, seed int) crowd {
	d := forecastDice{rand.New(rand.NewPCG(uint64(seed), 17))}
	c := crowd{forecastWorld: forecastRandomWorld(t, d, seed%3 > 0)}
	c.Estimates = nil
	c.WhatIf = orch.WhatIf{Failures: c.WhatIf.Failures}
	for i := range 2 + d.IntN(3) {
		if i > 0 {
			c.Spec = forecastRandomSpec(d, c.At)
		}
		if d.oneIn(3) {
			c.addOrderAndPace()
		}
		if d.oneIn(4) {
			c.addDeadline()
		}
		c.Spec.ID = fmt.Sprint("rollout-", i)
		c.Spec.Kind = forecastPick(d, "db", "db", "os")
		c.Spec.Verify = orch.VerifyAlways
		c.Spec.Overtakes = d.oneIn(3)
		if i > 0 && d.oneIn(5) {
			c.Spec.Supersedes = []string{c.Specs[d.IntN(i)].ID}
		}
		c.Specs = append(c.Specs, c.Spec)
	}
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := json.Marshal(c)
			t.Logf("%s", text)
		}
	})
	return c
}

func (c crowd) forecast(t *testing.T) []orch.Forecast {
	joint, err := orch.JointPreview(c.Specs, c.Fleet, c.Policy, c.At)
	require.NoError(t, err)
	forecasts, err := joint.Forecast(t.Context(), c.WhatIf)
	require.NoError(t, err)
	return forecasts
}

// Real managers race where two want the same runtime or group at one instant. Here each
// orchestration has a manager of its own, and they take their turns in the order that a forecast assumes.
func TestAJointForecastIsWhatManagersDoThatTakeTurns(t *testing.T) {
	t.Parallel()
	var ran, skips, forecastsMidway int
	for seed := range *forecastSeeds / 6 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := randomCrowd(t, seed)
			got, midway := c.drive(t)
			for _, f := range append(c.forecast(t), midway...) {
				want := forecastOutcomeOf(f)
				if f.Pause != nil && f.At.After(c.At) && got[f.ID].Pause != "" {
					want.Pause = got[f.ID].Pause // It may name the pause that it was made in, whose cause has changed since.
				}
				require.Equal(t, got[f.ID], want, "%s, as forecast at %s", f.ID, f.At)
				skips += len(f.Skipped)
			}
			ran++
			forecastsMidway += len(midway)
		})
	}
	if ran >= 50 {
		require.True(t, skips > ran && forecastsMidway > ran, "%d skips, %d forecasts midway", skips, forecastsMidway)
	}
}

// drive returns what became of each rollout, and the forecasts that were made from the store on the way.
func (c crowd) drive(t *testing.T) (outcomes map[string]forecastOutcome, midway []orch.Forecast) {
	ctx, clock := t.Context(), windowtest.NewClock(c.At)
	config := c.config(clock)
	config.Kinds = map[string]orch.Kind{}
	for _, kind := range []string{"db", "os"} {
		config.Kinds[kind] = orch.Kind{Executor: c.executor(clock)}
	}
	// The specs are verified always, so a manager with no verifier takes in what has ended and starts nothing.
	collector, err := orch.New(config)
	require.NoError(t, err)
	config.Verifier = orch.VerifierFunc(func(context.Context, orch.Soak) error { return nil })
	config.VerifyInterval = config.PollInterval
	owners := make([]*orch.Manager, len(c.Specs))
	for i, spec := range c.Specs {
		owners[i], err = orch.New(config)
		require.NoError(t, err)
		clock.Set(c.At.Add(time.Duration(i - len(c.Specs)))) // So that the store knows their order.
		c.submit(t, collector, spec)
	}
	clock.Set(c.At)

	lastChange, counts := c.At, ""
	// What waits behind a failure is announced anew for every window, and that never ends.
	for clock.Now().Before(lastChange.AddDate(0, 4, 0)) {
		var after time.Duration
		for _, spec := range c.Specs {
			_, err := collector.Reconcile(ctx, spec.ID)
			require.NoError(t, err)
		}
		for i, spec := range c.Specs {
			pass, err := owners[i].Reconcile(ctx, spec.ID)
			for again := 0; err == nil && pass.After == time.Millisecond && again < 10; again++ {
				pass, err = owners[i].Reconcile(ctx, spec.ID) // It has more to do at this instant.
			}
			require.NoError(t, err)
			if !pass.Done && (after == 0 || pass.After < after) {
				after = pass.After
			}
		}
		if after == 0 {
			break
		}
		page, err := collector.List(ctx, orch.Query{})
		require.NoError(t, err)
		if now := listOf(page.Items, func(o orch.Orchestration) string { return fmt.Sprint(o.Counts) }); now != counts {
			lastChange, counts = clock.Now(), now
		}
		if c.dice.oneIn(10) {
			joint, err := collector.JointView(ctx, c.Specs...)
			require.NoError(t, err)
			forecasts, err := joint.Forecast(ctx, c.WhatIf)
			require.NoError(t, err)
			midway = append(midway, forecasts...)
		}
		clock.Set(clock.Now().Add(after))
	}

	outcomes = map[string]forecastOutcome{}
	for _, spec := range c.Specs {
		outcomes[spec.ID] = outcomeInStore(t, collector, spec.ID)
	}
	return outcomes, midway
}

func (c crowd) submit(t *testing.T, m *orch.Manager, spec orch.Spec) {
	_, err := m.Submit(t.Context(), spec)
	require.NoError(t, err)
	for _, wave := range spec.Waves {
		if wave.Approval {
			require.NoError(t, m.Approve(t.Context(), spec.ID, wave.Name))
		}
	}
}

// executor takes as long as the operation's spec estimates.
func (c crowd) executor(clock window.Clock) orch.ExecutorFunc {
	return func(_ context.Context, op orch.Operation) (orch.Result, error) {
		spec := c.Specs[slices.IndexFunc(c.Specs, func(s orch.Spec) bool { return s.ID == op.Orchestration })]
		if left := op.StartedAt.Add(spec.Estimate).Sub(clock.Now()); left > 0 {
			return orch.Poll(left), nil
		}
		if slices.Contains(c.WhatIf.Failures, op.Runtime.ID) {
			return orch.Result{}, errors.New("as foretold")
		}
		return orch.Result{}, nil
	}
}

// The guards are judged here from the forecasts alone, with none of the code that counts for them.
func TestAJointForecastKeepsToTheLocksAndTheGuards(t *testing.T) {
	t.Parallel()
	var atTheLimit int
	for seed := range *forecastSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := randomCrowd(t, seed)
			var runs []orch.ForecastOperation
			for _, f := range c.forecast(t) {
				runs = append(runs, f.Operations...)
			}
			for i, run := range runs {
				for _, other := range runs[:i] {
					overlap := other.Start.Before(run.End) && run.Start.Before(other.End)
					require.False(t, overlap && other.Runtime.ID == run.Runtime.ID, "two operations on %s at once", run.Runtime.ID)
				}
				for _, guard := range c.Policy.Guards() {
					if !guard.Covers(run.Runtime.Labels) {
						continue
					}
					busy, allowed := c.busyBeside(run, runs, guard)
					require.Less(t, busy, allowed, "%s starts at %s", run.Runtime.ID, run.Start)
					if busy > 0 && busy == allowed-1 {
						atTheLimit++
					}
				}
			}
		})
	}
	require.Greater(t, atTheLimit, *forecastSeeds)
}

// busyBeside counts the others of a guard's group that are busy or resting when a run starts, and says how many may be down.
func (c crowd) busyBeside(run orch.ForecastOperation, runs []orch.ForecastOperation, guard window.Guard) (busy, allowed int) {
	inGroup := func(r orch.Runtime) bool {
		return guard.Covers(r.Labels) && guard.Group(r.Labels) == guard.Group(run.Runtime.Labels)
	}
	others := map[string]bool{}
	for _, other := range runs {
		overlaps := !other.Start.After(run.Start) && other.End.Add(guard.Rest).After(run.Start)
		if overlaps && other.Runtime.ID != run.Runtime.ID && inGroup(other.Runtime) {
			others[other.Runtime.ID] = true
		}
	}
	size := len(slices.DeleteFunc(slices.Clone(c.Fleet), func(r orch.Runtime) bool { return !inGroup(r) }))
	return len(others), guard.Allows(size)
}
