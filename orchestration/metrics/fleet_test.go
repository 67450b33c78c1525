package metrics_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/window"
)

// oneDown lets one runtime of the whole fleet be down.
func oneDown() *window.Policy {
	policy, err := window.NewPolicy(window.PolicySpec{Guards: []window.GuardSpec{{MaxDown: "1"}}})
	if err != nil {
		panic(err)
	}
	return policy
}

func TestARolloutThatABrokenRuntimeKeepsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReplicaUnder(t, memory.New(), oneDown())
		r.drive(orchestration.Spec{ID: "v2", Targets: orchestration.IDs("bad", "slow")})
		const series = "runtimes_broken|blocked|waiting|driven|pause_all"
		assert.Equal(t, map[string]float64{
			`pause_all`:       0,
			`runtimes_broken`: 1,

			`operations_waiting{kind="patch",orchestration="v2",reason="guard"}`: 1,
			`operations_blocked{kind="patch",orchestration="v2"}`:                1,
			`orchestration_driven{kind="patch",orchestration="v2"}`:              0,
		}, r.scrape(series))

		require.NoError(t, r.MarkRepaired(t.Context(), []string{"bad"}))
		defer r.start()()
		time.Sleep(time.Minute)
		require.NoError(t, r.PauseAll(t.Context(), nil))
		assert.Equal(t, map[string]float64{
			`pause_all`:       1,
			`runtimes_broken`: 0,

			`operations_blocked{kind="patch",orchestration="v2"}`:   0,
			`orchestration_driven{kind="patch",orchestration="v2"}`: 1,
		}, r.scrape(series))
	})
}
