package windowtest_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

const day = 24 * time.Hour

// recorder is a test that keeps its failures.
type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

// fails asserts that a check fails once, with a message that holds want.
func fails(t *testing.T, want string, check func(testing.TB) bool) {
	t.Helper()
	r := &recorder{TB: t}
	assert.False(t, check(r))
	if assert.Len(t, r.failures, 1) {
		assert.Contains(t, r.failures[0], want)
	}
}

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return t
}

func policy(t *testing.T, rest string) *window.Policy {
	p, err := window.ParsePolicy([]byte(`{"zone": "Europe/Berlin", ` + rest + `}`))
	require.NoError(t, err)
	return p
}

const europe = `"deny": "Dec 21..Jan 3", "rules": [{"name": "europe", "match": {"region": "^eu-"}, "allow": "Sat 22:00-04:00"}]`

func check(t *testing.T, rest string) windowtest.Check {
	return windowtest.Check{
		Policy:   policy(t, rest),
		Runtimes: []window.Runtime{{ID: "eu-1", Labels: map[string]string{"region": "eu-west"}}},
		From:     at("2026-06-01 00:00"),
		To:       at("2027-06-01 00:00"),
	}
}

func TestOpenAtAndClosedAt(t *testing.T) {
	c := check(t, europe)
	assert.True(t, c.OpenAt(t, at("2026-06-13 20:00")))
	assert.True(t, c.ClosedAt(t, at("2026-06-14 02:00")))
	fails(t, "want open, but that fails for 1 of 1 runtimes:\n\t"+
		`runtime "eu-1" (rule "europe") is closed at 2026-06-14T02:00:00Z (Sun 04:00 CEST); its next window is 2026-06-20T20:00:00Z..2026-06-21T02:00:00Z`,
		func(t testing.TB) bool { return c.OpenAt(t, at("2026-06-14 02:00")) })
	fails(t, "by the freeze Dec 21..Jan 3 Europe/Berlin", func(t testing.TB) bool { return c.OpenAt(t, at("2026-12-26 22:00")) })
	fails(t, `runtime "eu-1" (rule "europe") is open at 2026-06-13T20:00:00Z (Sat 22:00 CEST)`,
		func(t testing.TB) bool { return c.ClosedAt(t, at("2026-06-13 20:00")) })
}

func TestNextIs(t *testing.T) {
	c, now := check(t, europe), at("2026-06-14 01:00")
	open := window.Span{Begin: at("2026-06-13 20:00"), End: at("2026-06-14 02:00")}
	assert.True(t, c.NextIs(t, now, time.Hour, open))
	fails(t, "has the next window 2026-06-20T20:00:00Z..2026-06-21T02:00:00Z", func(t testing.TB) bool { return c.NextIs(t, now, 2*time.Hour, open) })
	fails(t, "none in ten years", func(t testing.TB) bool { return c.NextIs(t, now, day, window.Span{}) })
}

func TestNeverOpenDuring(t *testing.T) {
	c := check(t, europe)
	assert.True(t, c.NeverOpenDuring(t, "Sun 06:00-22:00", 2*time.Hour))
	fails(t, `runtime "eu-1" (rule "europe") may still be at work at 2026-06-07T04:00:00Z (Sun 06:00 CEST): it closes at 2026-06-07T02:00:00Z (Sun 04:00 CEST), and the margin is 2h1m`,
		func(t testing.TB) bool { return c.NeverOpenDuring(t, "Sun 06:00-22:00", 121*time.Minute) })

	// New York and Berlin are five hours apart for only a few weeks a year.
	c = check(t, `"default": "03:00-04:00 America/New_York"`)
	fails(t, `runtime "eu-1" (rule "default") is open at 2026-10-26T07:00:00Z (Mon 08:00 CET)`,
		func(t testing.TB) bool { return c.NeverOpenDuring(t, "Mon-Fri 08:00-09:00", 0) })

	c = check(t, `"default": "2026-05-31 UTC"`)
	fails(t, "may still be at work at 2026-06-01T00:00:00Z", func(t testing.TB) bool { return c.NeverOpenDuring(t, "Mon", time.Minute) })

	c = check(t, `"deny": "2026-06-01..2026-12-31"`)
	fails(t, `(no rule) is open at 2027-01-03T23:00:00Z`, func(t testing.TB) bool { return c.NeverOpenDuring(t, "Mon", 0) })
}

func TestOpenEvery(t *testing.T) {
	c := check(t, europe)
	assert.True(t, c.OpenEvery(t, 5*time.Hour, 21*day))
	fails(t, `runtime "eu-1" (rule "europe") is overdue at 2026-12-27T03:00:00Z (Sun 04:00 CET): it has waited since 2026-12-20T03:00:00Z (Sun 04:00 CET), and the next such window is 2027-01-09T21:00:00Z..`,
		func(t testing.TB) bool { return c.OpenEvery(t, 5*time.Hour, 7*day) })

	c.IgnoreFreezes = true
	assert.True(t, c.OpenEvery(t, 5*time.Hour, 7*day))
	fails(t, "waited since 2027-03-21T03:00:00Z", func(t testing.TB) bool { return c.OpenEvery(t, 6*time.Hour, 7*day) })
	fails(t, "waited since 2026-06-01T00:00:00Z", func(t testing.TB) bool { return c.OpenEvery(t, time.Hour, 5*day) })

	c = check(t, `"default": "2026-01-01..2028-01-01"`)
	assert.True(t, c.OpenEvery(t, time.Hour, day))
	c.To = at("2029-01-01 00:00")
	fails(t, "waited since 2028-01-01T23:00:00Z", func(t testing.TB) bool { return c.OpenEvery(t, time.Hour, day) })
}

func TestDiff(t *testing.T) {
	c := check(t, europe+`, "default": "Sun UTC"`)
	c.Runtimes = append(c.Runtimes, window.Runtime{ID: "us-1"})
	assert.True(t, c.Unchanged(t, policy(t, `"deny": ["Dec 21..Jan 3", "2030-01-05"], "default": "Sun UTC",
		"rules": [{"match": {"region": "eu"}, "allow": ["Sat 22:00-24:00", "Sun 00:00-04:00"]}]`)))

	next := policy(t, `"deny": "Dec 21..Jan 3", "default": "Sat 22:00 for 6h"`)
	assert.Equal(t, []windowtest.Change{
		{Runtime: "us-1", At: at("2026-06-06 20:00"), Opens: true, OldRule: "default", NewRule: "default"},
		{Runtime: "eu-1", At: at("2026-10-25 02:00"), Opens: false, OldRule: "europe", NewRule: "default"},
	}, c.Diff(t, next))
	fails(t, `runtime "eu-1" was open at 2026-10-25T02:00:00Z (rule "europe"), and is now closed (rule "default")`,
		func(t testing.TB) bool { return c.Unchanged(t, next) })

	c = check(t, `"default": "never"`)
	assert.Equal(t, []windowtest.Change{{Runtime: "eu-1", At: c.From, Opens: true, OldRule: "default"}}, c.Diff(t, nil))
}

func TestACheckThatCouldNotFailFails(t *testing.T) {
	c := check(t, europe)
	fails(t, `unknown day "Saturdy"`, func(t testing.TB) bool { return c.NeverOpenDuring(t, "Saturdy", 0) })
	fails(t, "does not occur in the period", func(t testing.TB) bool { return c.NeverOpenDuring(t, "2030-01-01", 0) })
	fails(t, "negative", func(t testing.TB) bool { return c.NeverOpenDuring(t, "Mon", -1) })
	fails(t, "shorter than 400d", func(t testing.TB) bool { return c.OpenEvery(t, 0, 400*day) })
	fails(t, "positive", func(t testing.TB) bool { return c.OpenEvery(t, 0, 0) })
	c.To = c.From
	fails(t, "the period is empty", func(t testing.TB) bool { return c.NeverOpenDuring(t, "Mon", 0) })
	fails(t, "the period is empty", func(t testing.TB) bool { return c.Unchanged(t, nil) })
	c.Runtimes = nil
	fails(t, "no runtimes", func(t testing.TB) bool { return c.ClosedAt(t, c.From) })
}

func TestALongListOfFailuresIsCutShort(t *testing.T) {
	var c windowtest.Check
	for i := range 25 {
		c.Runtimes = append(c.Runtimes, window.Runtime{ID: fmt.Sprint(i)})
	}
	fails(t, "in the window always\n\tand 15 more", func(t testing.TB) bool { return c.ClosedAt(t, at("2026-06-01 00:00")) })
}

func TestClock(t *testing.T) {
	clock := windowtest.NewClock(at("2026-06-01 00:00"))
	var group sync.WaitGroup
	for range 10 {
		group.Go(func() { clock.Advance(time.Minute) })
	}
	group.Wait()
	assert.Equal(t, at("2026-06-01 00:10"), clock.Now())
	clock.Set(at("2020-01-01 00:00"))
	assert.Equal(t, at("2020-01-01 00:00"), clock.Now())
}
