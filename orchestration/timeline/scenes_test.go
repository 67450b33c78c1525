package timeline_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

const day = 24 * time.Hour

var monday = time.Date(2026, 12, 7, 9, 0, 0, 0, time.UTC)

// scene is an orchestration to draw.
type scene struct {
	spec   orchestration.Spec
	fleet  orchestration.Fleet
	policy *window.Policy
}

// upgrade has three waves over four regions, and a freeze in its way.
func upgrade(t testing.TB, size int) scene {
	policy, err := window.ParsePolicy([]byte(`{"deny": "Dec 21..Jan 3", "rules": [
		{"name": "trial", "match": {"plan": "trial"}, "allow": "daily 18:00-06:00"},
		{"name": "europe", "match": {"region": "eu"}, "allow": "Wed,Sat 22:00-04:00 Europe/Berlin"},
		{"name": "americas", "match": {"region": "us"}, "allow": "Sun 01:00-09:00 America/New_York"},
		{"name": "asia", "match": {"region": "ap"}, "allow": "Tue,Fri 01:00-05:00 Asia/Tokyo"}
	]}`))
	require.NoError(t, err)
	s := scene{policy: policy, spec: orchestration.Spec{
		ID: "postgres-17", Targets: orchestration.All(), Estimate: 90 * time.Minute,
		Parallel: strategy.Count(max(2, size/15)), MaxFailures: strategy.Percent(20),
		Waves: []orchestration.Wave{
			{Name: "canary", Select: &orchestration.Selector{Labels: map[string]string{"plan": "trial"}}, Soak: 2 * day},
			{Name: "early", Size: strategy.Percent(30), Soak: 5 * day},
			{Name: "everyone", Approval: true},
		},
	}}
	for i := range size {
		region, plan := []string{"eu", "us", "ap", "eu"}[i%4], "standard"
		if i%10 == 9 {
			plan = "trial"
		}
		s.fleet = append(s.fleet, orchestration.Runtime{
			ID: fmt.Sprintf("%s-%03d", region, i), Labels: map[string]string{"region": region, "plan": plan},
		})
	}
	return s
}

// ownWindows gives each runtime a window that no other has.
func ownWindows(t testing.TB, size int) scene {
	s := upgrade(t, size)
	s.policy = nil
	for i := range s.fleet {
		text := fmt.Sprintf("%s %s for 4h %s", time.Weekday(i%7), time.Unix(int64(i/7*6), 0).UTC().Format(time.TimeOnly),
			[]string{"Europe/Berlin", "America/New_York", "Asia/Tokyo"}[i%3])
		s.fleet[i].Windows = []window.Window{window.MustParse(text)}
	}
	return s
}

func manyWaves(t testing.TB, waves int) scene {
	s := upgrade(t, 3*waves)
	s.spec.Waves = nil
	for i := range waves {
		s.spec.Waves = append(s.spec.Waves, orchestration.Wave{Name: fmt.Sprint("ring-", i), Size: strategy.Count(3), Soak: time.Hour, Approval: i%2 == 1})
	}
	return s
}

const markup = `<script>document.title='ran'</script><img src="/loaded"></style></title></svg>`

// wordy has markup in every text that a user can give, and makes each long. A
// window and a freeze every few hours for months make its drawings large too.
func wordy(t testing.TB) scene {
	long := func(i int) string { return fmt.Sprint(markup, strings.Repeat(`"&`, 50), i) }
	s := scene{spec: orchestration.Spec{
		ID: "wordy", Targets: orchestration.All(), Estimate: 2 * time.Hour, Parallel: strategy.Count(4),
		MaxFailures: strategy.Percent(100), Limits: map[string]strategy.Amount{long(0): strategy.Count(4)},
		Waves: []orchestration.Wave{{Name: "<b>first</b>", Size: strategy.Count(400), PromoteAt: strategy.Count(1)}},
	}}
	var rules []window.Rule
	for i := range 10 {
		rules = append(rules, window.Rule{
			Name: long(i), Match: map[string]string{"group": fmt.Sprint(i)},
			Allow: []window.Window{window.MustParse("cron 0 */8 * * * for 2h")},
			Deny:  []window.Window{window.MustParse("cron 0 4-23/8 * * * for 1h")},
		})
	}
	var err error
	s.policy, err = window.NewPolicy(window.PolicySpec{Rules: rules})
	require.NoError(t, err)
	for i := range 1100 {
		s.fleet = append(s.fleet, orchestration.Runtime{ID: long(i), Labels: map[string]string{"group": fmt.Sprint(i % 11 % 10)}})
	}
	return s
}

func (s scene) preview(t testing.TB) *orchestration.View {
	view, err := orchestration.Preview(s.spec, s.fleet, s.policy, monday)
	require.NoError(t, err)
	return view
}

// live drives the scene for a while, and returns its manager. Each operation
// takes an hour, and then fails if failure gives a message for its runtime.
func (s scene) live(t testing.TB, after time.Duration, failure func(id string) string) *orchestration.Manager {
	clock := windowtest.NewClock(monday)
	m, err := orchestration.New(orchestration.Config{
		Store: memory.New(), Resolver: s.fleet, Policy: s.policy, Clock: clock, PollInterval: 30 * day, ResolveInterval: 365 * day,
		Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
			if clock.Now().Equal(op.StartedAt) {
				return orchestration.Poll(time.Hour), nil
			}
			if failure != nil && failure(op.Runtime.ID) != "" {
				return orchestration.Result{}, errors.New(failure(op.Runtime.ID))
			}
			return orchestration.Result{}, nil
		}),
	})
	require.NoError(t, err)
	_, err = m.Submit(t.Context(), s.spec)
	require.NoError(t, err)
	for end := monday.Add(after); clock.Now().Before(end); {
		pass, err := m.Reconcile(t.Context(), s.spec.ID)
		require.NoError(t, err)
		if pass.Done {
			clock.Set(end)
			break
		}
		clock.Advance(min(pass.After, end.Sub(clock.Now())))
	}
	return m
}

func (s scene) view(t testing.TB, m *orchestration.Manager) *orchestration.View {
	view, err := m.View(t.Context(), s.spec.ID)
	require.NoError(t, err)
	return view
}

// midway is the upgrade in its last wave, with a failure and a skip behind it.
func midway(t testing.TB, size int) *orchestration.View {
	s := upgrade(t, size)
	s.spec.Waves[1].Soak, s.spec.Waves[2].Approval = 4*day, false
	s.spec.Estimate = 3 * time.Hour
	m := s.live(t, 12*day+13*time.Hour+30*time.Minute, func(id string) string {
		if strings.HasSuffix(id, "003") {
			return "pg_upgrade: no space left on device"
		}
		return ""
	})
	require.NoError(t, m.Skip(t.Context(), s.spec.ID, []string{"us-005"}))
	return s.view(t, m)
}

func failingWordily(t testing.TB) *orchestration.View {
	s := wordy(t)
	return s.view(t, s.live(t, 20*day, func(id string) string {
		if strings.HasSuffix(id, "0") {
			return ""
		}
		return markup + strings.Repeat("<", 4096)
	}))
}

func draw(t testing.TB, view *orchestration.View, options timeline.Options) string {
	var page strings.Builder
	require.NoError(t, timeline.Write(t.Context(), &page, view, options))
	return page.String()
}
