package orchestrationtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

func policy(t *testing.T, text string) *window.Policy {
	p, err := window.ParsePolicy([]byte(text))
	require.NoError(t, err)
	return p
}

const onePerRegion = `{"guards": [{"per": "region", "maxDown": 1}], "down": {"health": "failing"}}`

func TestAtMostDownPerCountsWhatHasFailed(t *testing.T) {
	c := pairs()
	check := func(t testing.TB) bool { return c.AtMostDownPer(t, "region", 1) }
	assert.Contains(t, verdict(t, check), `but "eu" has 2 at 2027-01-04T00:00:00Z`)

	c.Spec.Limits = map[string]strategy.Amount{"region": strategy.Count(1)}
	assert.True(t, check(t))

	c.WhatIf.Failures = []string{"us-1"}
	assert.Equal(t, `want at most 1 down per region, but "us" has 2 at 2027-01-04T01:00:00Z:
	runtime "us-1" runs from 2027-01-04T00:00:00Z to 2027-01-04T01:00:00Z, and fails
	runtime "us-2" runs from 2027-01-04T01:00:00Z to 2027-01-04T02:00:00Z`, verdict(t, check))

	c.Policy = policy(t, onePerRegion)
	assert.True(t, check(t))
}

func TestAtMostDownPerCountsWhatIsBrokenOutsideTheTargets(t *testing.T) {
	c := pairs()
	check := func(t testing.TB) bool { return c.AtMostDownPer(t, "region", 1) }
	c.Runtimes[1].Labels["health"] = "failing"
	c.Spec.Targets = orchestration.IDs("eu-1", "us-1")
	c.Policy = policy(t, `{"down": {"health": "failing"}}`)
	assert.Contains(t, verdict(t, check), `runtime "eu-2" is down by its labels`)

	c.Policy = policy(t, onePerRegion)
	assert.True(t, check(t))

	c.Spec.Targets = orchestration.All()
	assert.True(t, check(t), "the broken one is mended first")
	assert.True(t, c.FinishesBy(t, hour(2)))

	assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.AtMostDownPer(t, "rack", 1) }), `has the label "rack"`)
}

func TestFinishesByNamesFirstWhomABrokenRuntimeKeepsBack(t *testing.T) {
	c := pairs()
	c.Runtimes[3].Labels["health"] = "failing"
	c.Policy = policy(t, onePerRegion)
	c.Spec.Targets = orchestration.IDs("eu-1", "us-1")
	c.Spec.Waves = []orchestration.Wave{{Name: "first", Select: new(region("us"))}}
	assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.FinishesBy(t, hour(9)) }), "can never start:\n\tus-1 ")
}
