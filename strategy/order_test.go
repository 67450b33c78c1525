package strategy_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/strategy"
)

func TestDeferralsRankAfterImmediacyAndBeforeWindowsAndIDs(t *testing.T) {
	closingSoon := schedule("2026-06-10..2026-06-11")
	p := parallel(t, strategy.Pace{Parallel: strategy.Percent(100)},
		strategy.Item{ID: "a", Deferrals: math.MaxInt, Schedule: closingSoon},
		strategy.Item{ID: "b", Deferrals: 2, Schedule: closingSoon},
		strategy.Item{ID: "c", Deferrals: 1},
		strategy.Item{ID: "d", Deferrals: 1, Schedule: closingSoon},
		strategy.Item{ID: "e"},
		strategy.Item{ID: "f", Deferrals: -1},
		strategy.Item{ID: "g", Deferrals: 9, Immediate: true},
	)
	assert.Equal(t, []string{"g", "e", "f", "d", "c", "b", "a"}, ids(p.Next(wednesday)))
}

func TestReassignMovesAnItemOnlyForwardToAWaveThatSelectsIt(t *testing.T) {
	env := func(value string) func(string, map[string]string) bool {
		return func(_ string, labels map[string]string) bool { return labels["env"] == value }
	}
	selective := strategy.Config{Waves: []strategy.Wave{
		{Name: "dev", Select: env("dev")},
		{Name: "first of prod", Select: env("prod"), Size: strategy.Count(1)},
		{Name: "prod", Select: env("prod")},
	}}
	endingWithAll := strategy.Config{Waves: []strategy.Wave{{Name: "dev", Select: env("dev")}, {Name: "everyone"}}}
	for _, c := range []struct {
		config    strategy.Config
		wave      int
		env, want string
	}{
		{selective, 0, "dev", "dev"},
		{selective, 0, "prod", "first of prod"},
		{selective, 2, "prod", "prod"},
		{selective, 0, "lab", "rest"},
		{selective, 1, "dev", "rest"},
		{selective, 3, "dev", "rest"},
		{endingWithAll, 0, "prod", "everyone"},
		{endingWithAll, 1, "dev", "everyone"},
	} {
		got := c.config.Reassign(strategy.Item{ID: "a", Wave: c.wave, Labels: map[string]string{"env": c.env}})
		assert.Equal(t, c.want, c.config.WaveName(got), "%s, from wave %d", c.env, c.wave)
	}
}
