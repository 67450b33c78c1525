package timeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// urgent has clusters of a primary and two replicas under a guard. The first has
// its window now, and every third has none before the deadline.
func urgent(t testing.TB, size int) scene {
	policy, err := window.ParsePolicy([]byte(`{"guards": [{"name": "quorum", "per": "cluster", "maxDown": 1}]}`))
	require.NoError(t, err)
	s := scene{policy: policy, spec: orchestration.Spec{
		ID: "patch", Targets: orchestration.All(), Estimate: time.Hour, Parallel: strategy.Count(size), MaxFailures: strategy.Count(1),
		Deadline: orchestration.Deadline{At: monday.Add(11 * day)},
		Order:    &strategy.Order{Per: "cluster", By: "role", Values: []string{"replica", "primary"}},
		Waves:    []orchestration.Wave{{Name: "canary", Size: strategy.Count(3), Parallel: strategy.Count(2), MaxFailures: strategy.Count(0), Soak: day}},
	}}
	for i := range size {
		s.fleet = append(s.fleet, orchestration.Runtime{
			ID:      fmt.Sprintf("db%d-%d", i/3, i%3),
			Labels:  map[string]string{"cluster": fmt.Sprint(i / 3), "role": []string{"primary", "replica", "replica"}[i%3]},
			Windows: []window.Window{window.MustParse([]string{"Mon 09:00-15:00", "Sat 22:00-04:00", "1st Sun 02:00-06:00"}[i/3%3])},
		})
	}
	return s
}

var hotfix = orchestration.Spec{
	ID: "<b>hotfix</b>", Kind: "db", Overtakes: true, Targets: orchestration.IDs("db1-0"), Estimate: time.Hour, IgnoreWindows: true,
}

func advisedPage(t *testing.T, size int, by time.Time) string {
	s := urgent(t, size)
	joint, err := orchestration.JointPreview([]orchestration.Spec{s.spec}, s.fleet, s.policy, monday)
	require.NoError(t, err)
	advice, err := joint.Advise(t.Context(), orchestration.Goal{ID: s.spec.ID, By: by})
	require.NoError(t, err)
	return draw(t, joint.Views()[0], timeline.Options{Advice: &advice})
}

func togetherPage(t *testing.T, s scene, others ...orchestration.Spec) string {
	s.spec.Kind = hotfix.Kind
	joint, err := orchestration.JointPreview(append([]orchestration.Spec{s.spec}, others...), s.fleet, s.policy, monday)
	require.NoError(t, err)
	var page strings.Builder
	require.NoError(t, timeline.WriteJoint(t.Context(), &page, joint, timeline.JointOptions{}))
	return page.String()
}

func TestAPageShowsTheDeadlineTheOrderAndWhoWaitsForAGuard(t *testing.T) {
	s := urgent(t, 9)
	assertSays(t, draw(t, s.preview(t), timeline.Options{}),
		"The deadline is Fri 18 Dec 2026, 09:00. It forces 3 operations, and the last ends 3 hours after it.",
		"db2-0 primary · 1st Sun 02:00-06:00 UTC Fri 18 Dec, 11:00 expected · forced",
		"3 Forced db2-1: Fri 18 Dec 2026, 09:00.",
		"db0-2 replica · Mon 09:00-15:00 UTC Mon 7 Dec, 10:00 waits for a guard",
		"db1-2 replica · Sat 22:00-04:00 UTC Sat 12 Dec, 23:00 waits for a guard",
		"db1-1 replica · Sat 22:00-04:00 UTC Sat 12 Dec, 22:00 expected",
		"by role within each cluster: replica, then primary", "canary 3 2 at a time · 0 may fail · soak 24h")
	assertSays(t, draw(t, s.view(t, s.live(t, 12*day, nil)), timeline.Options{}), "Succeeded", "succeeded · forced", "It forces 3 operations")
	assertSays(t, draw(t, urgent(t, 900).preview(t), timeline.Options{}), "300 runtimes 300 forced")
	assertSays(t, draw(t, urgent(t, 6).preview(t), timeline.Options{}), "It forces nobody.")
}

func TestAPageShowsTheAdvice(t *testing.T) {
	assertSays(t, advisedPage(t, 9, monday.Add(11*day+2*time.Hour)),
		"Not done by Fri 18 Dec 2026, 11:00: 1 hour late", "Later or never: db2-0", "wanted by",
		"remove the guard \"quorum\" from the policy Fri 18 Dec 2026, 11:00 yes , no time to spare")
	assertSays(t, advisedPage(t, 9, monday.Add(12*day)), "Done by Sat 19 Dec 2026, 09:00: 21 hours to spare")
}

func TestSeveralRolloutsShareAPage(t *testing.T) {
	page := togetherPage(t, urgent(t, 9), hotfix)
	assertSays(t, page, "2 rollouts together forecast Finishes Fri 18 Dec 2026, 12:00 UTC",
		"patch 9 runtimes by Fri 18 Dec, 12:00 3 forced", "<b>hotfix</b> 1 runtime by Mon 7 Dec, 10:00",
		"1 left to a later rollout", "<b>hotfix</b> forecast Finishes Mon 7 Dec 2026, 10:00 UTC")
	assert.NotContains(t, page, "<b>hotfix")

	many := make([]orchestration.Spec, 50)
	for i := range many {
		many[i] = orchestration.Spec{Targets: orchestration.IDs("none"), Estimate: time.Hour}
	}
	page = togetherPage(t, urgent(t, 9), many...)
	assertSays(t, page, "51 rollouts together", "The first 43 are not drawn in full.")
	assert.Equal(t, 8, strings.Count(page, "<article>"))
}
