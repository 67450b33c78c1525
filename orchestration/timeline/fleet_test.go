package timeline_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

// guardedPairs has three clusters, in one of which the first member has failed.
// In the others the first members rest.
func guardedPairs(t *testing.T) (scene, *orchestration.Manager) {
	policy, err := window.ParsePolicy([]byte(`{"guards": [{"name": "quorum", "per": "cluster", "maxDown": 1, "rest": "2h"}]}`))
	require.NoError(t, err)
	s := scene{policy: policy, spec: orchestration.Spec{
		ID: "os-patch", Targets: orchestration.All(), Estimate: time.Hour, Parallel: strategy.Count(6),
	}}
	for _, id := range []string{"a1", "a2", "b1", "b2", "c1", "c2"} {
		s.fleet = append(s.fleet, orchestration.Runtime{ID: id, Labels: map[string]string{"cluster": id[:1]}})
	}
	failures := map[string]string{"a1": "it did not boot"}
	return s, s.live(t, 90*time.Minute, func(id string) string { return failures[id] })
}

func TestThePageTellsAGuardsWaitFromOneThatNeedsAPerson(t *testing.T) {
	s, m := guardedPairs(t)
	page := draw(t, s.view(t, m), timeline.Options{})
	keepPage(t, "guarded", page)
	assert.Contains(t, page, "Does not finish without a person")
	assert.Regexp(t, `(?s)A guard, until a broken runtime is repaired.*?a2 waits for the guard &#34;quorum&#34;`, page)
	assert.Regexp(t, `(?s)A guard[^,].*?b1 rests until`, page)
	assert.NotContains(t, page, "Nobody is driving")
}

func TestThePageSaysWhoPausedEverything(t *testing.T) {
	s, m := guardedPairs(t)
	require.NoError(t, m.PauseAll(t.Context(), nil, orchestration.By("ana"), orchestration.Because("an <b>outage")))
	page := draw(t, s.view(t, m), timeline.Options{})
	keepPage(t, "all paused", page)
	assert.Contains(t, page, "<h1>Paused, with no finish time")
	assert.Regexp(t, `Everything is paused:.*ana paused everything.*an &lt;b&gt;outage`, page)
	assert.NotContains(t, page, "Would pause")

	require.NoError(t, m.PauseAll(t.Context(), []string{s.spec.ID}))
	assert.NotContains(t, draw(t, s.view(t, m), timeline.Options{}), "paused")
}

func TestThePageSaysThatNobodyIsDriving(t *testing.T) {
	s := upgrade(t, 12)
	store := memory.New()
	clock := windowtest.NewClock(monday)
	m, err := orchestration.New(orchestration.Config{
		Name: "broker-1", Store: store, Resolver: s.fleet, Policy: s.policy, Clock: clock, Executor: &orchestrationtest.Executor{},
	})
	require.NoError(t, err)
	_, err = m.Submit(t.Context(), s.spec)
	require.NoError(t, err)
	_, err = m.Reconcile(t.Context(), s.spec.ID)
	require.NoError(t, err)
	clock.Advance(day)
	page := draw(t, s.view(t, m), timeline.Options{})
	keepPage(t, "undriven", page)
	assert.Regexp(t, `Nobody is driving:.*broker-1 was last seen Mon 7 Dec`, page)
}
