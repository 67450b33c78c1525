package strategy_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

func ids(plan strategy.Plan) (ids []string) {
	for _, start := range plan.Start {
		ids = append(ids, start.ID)
	}
	return ids
}

func TestNextOnlyProposes(t *testing.T) {
	p := parallel(t, strategy.Pace{Parallel: strategy.Count(2)}, strategy.Item{ID: "a"}, strategy.Item{ID: "b"}, strategy.Item{ID: "c"}, strategy.Item{ID: "d"})
	assert.Equal(t, []string{"a", "b"}, ids(p.Next(wednesday)))
	assert.Equal(t, []string{"a", "b"}, ids(p.Next(wednesday)))
	wait, ok := p.Waiting(wednesday)
	require.True(t, ok)
	assert.Equal(t, strategy.Wait{ID: "a", Code: strategy.WaitParallel, Message: "a is next; if it does not start, check that a manager is running."}, wait)

	p.Started("b", wednesday)
	require.NoError(t, p.Update(strategy.Item{ID: "a", Hold: strategy.Hold{Code: strategy.WaitLocked}}))
	assert.Equal(t, []string{"c"}, ids(p.Next(wednesday)))

	assert.True(t, p.Cancel("c"))
	assert.False(t, p.Cancel("c"), "it has ended")
	assert.False(t, p.Cancel("b"), "it is in progress")
	assert.False(t, p.Cancel("unknown"))
	assert.Equal(t, []string{"d"}, ids(p.Next(wednesday)))
	assert.Zero(t, p.Explain("unknown", wednesday))
}

func TestLargePlansComeInPartsAndInOrder(t *testing.T) {
	items := fleet(2500, func(*strategy.Item, *rand.Rand) {})
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	p := parallel(t, strategy.Pace{Parallel: strategy.Percent(100)}, items...)
	var started []string
	for _, want := range []struct {
		starts int
		wake   time.Time
	}{{1024, wednesday}, {1024, wednesday}, {452, time.Time{}}} {
		plan := p.Next(wednesday)
		require.Len(t, plan.Start, want.starts)
		assert.Equal(t, want.wake, plan.Wake)
		for _, id := range ids(plan) {
			p.Started(id, wednesday)
			started = append(started, id)
		}
	}
	assert.True(t, slices.IsSorted(started))
}

func TestBadItemsAreRefusedAndChangeNothing(t *testing.T) {
	w, err := strategy.NewWaves(strategy.Config{}, strategy.Checkpoint{})
	require.NoError(t, err)
	require.NoError(t, w.Insert(strategy.Item{ID: "a"}))
	assert.EqualError(t, w.Insert(strategy.Item{ID: "a"}), `item "a" was already inserted`)
	assert.EqualError(t, w.Insert(strategy.Item{}), `an item has no ID`)
	assert.EqualError(t, w.Update(strategy.Item{ID: "b"}), `item "b" was never inserted`)
	assert.EqualError(t, w.Update(strategy.Item{ID: "a", State: "done"}), `item "a": unknown state "done"`)
	assert.EqualError(t, w.Update(strategy.Item{ID: "a", Estimate: -time.Second}), `item "a": the estimate -1s is negative`)
	assert.EqualError(t, w.Update(strategy.Item{ID: "a", Wave: 1}), `item "a": wave 1 is not between 0 and 0`)
	assert.Equal(t, []string{"a"}, ids(w.Next(wednesday)))
}

func TestAnEndThatComesIntoSightChangesTheOrder(t *testing.T) {
	p := parallel(t, strategy.Pace{}, strategy.Item{ID: "a"}, strategy.Item{ID: "b", Schedule: schedule("always", "2027-07-01")})
	assert.Equal(t, []string{"a"}, ids(p.Next(wednesday)))
	assert.Equal(t, []string{"b"}, ids(p.Next(wednesday.AddDate(0, 1, 0))))
}

func TestAWindowBeyondTheHorizonIsFoundInTime(t *testing.T) {
	p := parallel(t, strategy.Pace{}, strategy.Item{ID: "a", Schedule: schedule("2040-01-01")})
	assert.Zero(t, p.Next(wednesday))
	assert.Equal(t, []string{"a"}, ids(p.Next(time.Date(2040, 1, 1, 12, 0, 0, 0, time.UTC))))
}

func TestAHoldMayLastForAges(t *testing.T) {
	until := time.Date(9999, 1, 1, 0, 0, 0, 1, time.UTC)
	p := parallel(t, strategy.Pace{}, strategy.Item{ID: "a", Hold: strategy.Hold{Until: until}})
	assert.Equal(t, until, p.Next(wednesday).Wake)
	assert.Equal(t, strategy.WaitDeferred, p.Explain("a", wednesday).Code)
	assert.Empty(t, p.Next(until.Add(-1)).Start)
	assert.Equal(t, []string{"a"}, ids(p.Next(until)))
}

func TestAStepAllocatesNothing(t *testing.T) {
	regions, night := labelSets(3), schedule("00:00-04:00")
	items := fleet(1000, func(item *strategy.Item, r *rand.Rand) { item.Labels, item.Schedule = pick(r, regions...), night })
	p := parallel(t, strategy.Pace{Limits: map[string]strategy.Amount{"region": strategy.Count(1)}}, items...)
	next := 0
	allocations := testing.AllocsPerRun(500, func() {
		p.Started(p.Next(wednesday).Start[0].ID, wednesday)
		items[next].State = strategy.Succeeded
		if err := p.Update(items[next]); err != nil {
			t.Fatal(err)
		}
		next++
	})
	assert.Zero(t, allocations)
}

func TestExplainNamesTheRuleAndTheFreeze(t *testing.T) {
	policy, err := window.ParsePolicy([]byte(`{"deny": "2026-12-21..2027-01-03", "rules": [
		{"name": "europe", "match": {"region": "^eu-"}, "allow": "Sat 22:00-04:00 Europe/Berlin"}]}`))
	require.NoError(t, err)
	item := strategy.Item{ID: "eu-042", Labels: map[string]string{"region": "eu-west"}}
	item.Schedule = window.NewCalculator(policy, nil).Schedule(window.Runtime{ID: item.ID, Labels: item.Labels})
	assert.Equal(t,
		`eu-042 waits for its window: Sat 22:00-04:00 Europe/Berlin (rule "europe") next opens 2027-01-09 22:00 CET, after the freeze 2026-12-21..2027-01-03 UTC.`,
		parallel(t, strategy.Pace{}, item).Explain(item.ID, time.Date(2026, 12, 20, 12, 0, 0, 0, time.UTC)).Message)
}
