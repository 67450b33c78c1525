package selector_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/selector"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

func withPlan(id, plan string) window.Runtime {
	return window.Runtime{ID: id, Labels: map[string]string{"Plan": plan, "region": "eu"}}
}

func plan(value string) selector.Selector {
	return selector.Selector{Labels: map[string]string{"plan": value}}
}

func TestWhatIsANearMiss(t *testing.T) {
	pattern := func(text string) selector.Selector { return selector.Selector{Match: map[string]string{"plan": text}} }
	for _, c := range []struct {
		selector selector.Selector
		plan     string
		near     bool
	}{
		{plan("dedicated"), "Dedicated", true},
		{plan("dedicated"), "ｄｅｄｉｃａｔｅｄ\u3000", true},
		{plan("dedicated"), "dedicated. ", true},
		{plan("Dedicated."), "dedicated", true},
		{plan("プレミアムガイド"), "ﾌﾟﾚﾐｱﾑｶﾞｲﾄﾞ｡", true},
		{plan("dedicated"), "dedicated", false},
		{plan("dedicated"), "dedicated-2", false},
		{plan("dedicated"), "", false},
		{plan("1.2"), "12", false},
		{pattern("^ded.*d$"), "DEDICATED.", true},
		{pattern("^ded"), "dedicated", false},
		{pattern("^ded"), "standard", false},
		{pattern("("), "(", false},
		{selector.Selector{IDs: []string{"DB-1"}}, "any", true},
		{selector.Selector{IDs: []string{"DB-1", "db-1"}}, "any", false},
		{selector.Selector{IDs: []string{"db-2"}, Labels: map[string]string{"plan": "a"}}, "A", false},
		{selector.Selector{Labels: map[string]string{"plan": "a", "region": "us"}}, "A", false},
	} {
		runtime := withPlan("db-1", c.plan)
		outcome := selector.Survey([]selector.Selector{c.selector}, []window.Runtime{runtime})[0]
		assert.Equal(t, c.near, outcome.NearMiss() != "", "%v on %q", c.selector, c.plan)

		targets := orchestration.Targets{Include: []orchestration.Selector{orchestration.Selector(c.selector)}}
		assert.Equal(t, targets.Matches(runtime), outcome.Matches == 1, "%v on %q", c.selector, c.plan)
	}
}

func TestANearMissNamesTheSelectorAndTheRuntimes(t *testing.T) {
	fleet := []window.Runtime{withPlan("vault", "dedicated"), withPlan("ledger", "Dedicated")}
	assert.Equal(t, []string{`targets.exclude[1]: the selector misses "ledger" (whose plan is "Dedicated") ` +
		`only by letter case, width, or a space or full stop at the end`,
	}, selector.NearMisses("targets.exclude", []selector.Selector{plan("trial"), plan("dedicated")}, fleet))

	for i := range 14 {
		fleet = append(fleet, withPlan(fmt.Sprint("db-", i), "DEDICATED"))
	}
	sentences := selector.NearMisses("targets.exclude", []selector.Selector{plan("dedicated")}, fleet)
	require.Len(t, sentences, 1)
	assert.Contains(t, sentences[0], `"db-8" (whose plan is "DEDICATED") and 5 more`)
}

func TestARuntimeThatTheListSelectsIsNoNearMiss(t *testing.T) {
	fleet := []window.Runtime{withPlan("vault", "dedicated"), withPlan("ledger", "Dedicated")}
	assert.Empty(t, selector.NearMisses("targets.exclude", []selector.Selector{plan("dedicated"), plan("Dedicated")}, fleet))
}

func TestAListWithMoreIDsThanTheFleetHasRuntimes(t *testing.T) {
	outcomes := selector.Survey([]selector.Selector{{IDs: []string{"gone", "lost"}}, {IDs: []string{"a", "B", "c"}}}, []window.Runtime{{ID: "a"}, {ID: "b"}})
	assert.Zero(t, outcomes[0])
	assert.Equal(t, 1, outcomes[1].Matches)
	assert.Contains(t, outcomes[1].NearMiss(), `misses "b" only`)
}
