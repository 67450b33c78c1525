package strategy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/strategy"
)

// Items change their states and labels at random. Each plan must start exactly
// those that nothing of a lower rank holds, group by group.
func TestAnOrderStartsExactlyThoseThatAreNotBehind(t *testing.T) {
	order := &strategy.Order{Per: "cluster", By: "role", Values: []string{"replica", "primary"}}
	states := []strategy.State{strategy.Pending, strategy.Pending, strategy.InProgress, strategy.Succeeded, strategy.Failed, strategy.Skipped, strategy.Canceled}
	now := time.Date(2027, 1, 6, 9, 0, 0, 0, time.UTC)
	for seed := range uint64(100) {
		dice := rand.New(rand.NewPCG(seed, 16))
		random := func(i int) strategy.Item {
			return strategy.Item{ID: fmt.Sprintf("r%02d", i), State: states[dice.IntN(len(states))], Labels: map[string]string{
				"cluster": []string{"", "a", "a-1", "b"}[dice.IntN(4)], "role": []string{"replica", "primary", "witness"}[dice.IntN(3)],
			}}
		}
		waves, err := strategy.NewWaves(strategy.Config{Order: order, Pace: strategy.Pace{Parallel: strategy.Percent(100)}}, strategy.Checkpoint{})
		require.NoError(t, err)
		items := make([]strategy.Item, 12)
		for i := range items {
			items[i] = random(i)
			require.NoError(t, waves.Insert(items[i]))
		}
		for range 40 {
			var got []string
			for _, start := range waves.Next(now).Start {
				got = append(got, start.ID)
			}
			var want []string
			byCluster := func(a, b strategy.Item) int { return strings.Compare(a.Labels["cluster"], b.Labels["cluster"]) }
			for _, item := range slices.SortedStableFunc(slices.Values(items), byCluster) {
				if item.State == strategy.Pending && !isBehind(item, items) {
					want = append(want, item.ID)
				} else if item.State == strategy.Pending {
					require.Equal(t, strategy.WaitOrder, waves.Explain(item.ID, now).Code, "seed %d", seed)
				}
			}
			require.Equal(t, want, got, "seed %d", seed)

			for range 1 + dice.IntN(3) {
				i := dice.IntN(len(items))
				items[i] = random(i)
				require.NoError(t, waves.Update(items[i]))
			}
		}
	}
}

func isBehind(item strategy.Item, all []strategy.Item) bool {
	rank := map[string]int{"replica": 0, "primary": 1, "witness": 2}
	return item.Labels["cluster"] != "" && slices.ContainsFunc(all, func(other strategy.Item) bool {
		holds := other.State == strategy.Pending || other.State == strategy.InProgress || other.State == strategy.Failed
		return holds && other.Labels["cluster"] == item.Labels["cluster"] && rank[other.Labels["role"]] < rank[item.Labels["role"]]
	})
}
