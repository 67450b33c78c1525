package orchestrationtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// failures is a test that keeps what it is failed with.
type failures struct {
	testing.TB
	messages []string
}

func (f *failures) Errorf(format string, args ...any) {
	f.messages = append(f.messages, fmt.Sprintf(format, args...))
}

// verdict asserts that a check fails once, and returns its message.
func verdict(t *testing.T, check func(testing.TB) bool) string {
	t.Helper()
	f := &failures{TB: t}
	assert.False(t, check(f))
	if !assert.Len(t, f.messages, 1) {
		return ""
	}
	return f.messages[0]
}

func hour(n int) time.Time { return time.Date(2027, 1, 4, n, 0, 0, 0, time.UTC) }

func region(name string) orchestration.Selector {
	return orchestration.Selector{Labels: map[string]string{"region": name}}
}

// pairs runs eu-1 and eu-2 from 00:00, and us-1 and us-2 from 01:00 to 02:00.
func pairs() orchestrationtest.Check {
	c := orchestrationtest.Check{
		Spec: orchestration.Spec{Targets: orchestration.All(), Parallel: strategy.Count(2), Estimate: time.Hour},
		At:   hour(0),
	}
	for _, id := range []string{"eu-1", "eu-2", "us-1", "us-2"} {
		c.Runtimes = append(c.Runtimes, orchestration.Runtime{ID: id, Labels: map[string]string{"region": id[:2]}})
	}
	return c
}

var never = []window.Window{window.MustParse("never")}

func TestFinishesBy(t *testing.T) {
	c := pairs()
	by := func(n int) func(testing.TB) bool { return func(t testing.TB) bool { return c.FinishesBy(t, hour(n)) } }
	assert.True(t, c.FinishesBy(t, hour(2)))
	assert.Equal(t, `want finished by 2027-01-04T01:00:00Z, but it finishes 1h later, at 2027-01-04T02:00:00Z:
	runtime "us-1" runs from 2027-01-04T01:00:00Z to 2027-01-04T02:00:00Z
	runtime "us-2" runs from 2027-01-04T01:00:00Z to 2027-01-04T02:00:00Z`, verdict(t, by(1)))

	c.Spec.Waves = []orchestration.Wave{{Name: "all", Soak: time.Hour}}
	assert.Contains(t, verdict(t, by(2)), "the last soak does not")

	c.WhatIf.Failures = []string{"eu-1"}
	assert.Contains(t, verdict(t, by(9)), "but it pauses: ")

	c = pairs()
	c.Spec.Waves = []orchestration.Wave{{Name: "first", Select: new(region("us"))}}
	c.Runtimes[3].Windows = never
	assert.Contains(t, verdict(t, by(9)), "but 3 of 4 runtimes can never start:\n\tus-2 ", "the cause comes first")
}

func TestAtMostPer(t *testing.T) {
	c := pairs()
	one := func(t testing.TB) bool { return c.AtMostPer(t, "Region", 1) }
	assert.True(t, c.AtMostPer(t, "region", 2))
	assert.Equal(t, `want at most 1 at once per Region, but "eu" has 2 at 2027-01-04T00:00:00Z:
	runtime "eu-1" runs from 2027-01-04T00:00:00Z to 2027-01-04T01:00:00Z
	runtime "eu-2" runs from 2027-01-04T00:00:00Z to 2027-01-04T01:00:00Z`, verdict(t, one))

	c.Spec.Spacing = 59 * time.Minute
	assert.Contains(t, verdict(t, one), `"eu" has 2 at 2027-01-04T00:59:00Z`)

	c.Spec.Spacing = time.Hour
	assert.True(t, one(t), "one may start as another ends")

	c.WhatIf.Durations = map[string]time.Duration{"us-1": 2 * time.Hour}
	assert.Contains(t, verdict(t, one), `"us" has 2 at 2027-01-04T03:00:00Z`)

	c = pairs()
	c.Runtimes[0].Labels, c.Runtimes[1].Labels = nil, nil
	assert.Contains(t, verdict(t, one), `"" has 2`)
}

func TestBefore(t *testing.T) {
	c := pairs()
	europeFirst := func(t testing.TB) bool { return c.Before(t, region("eu"), region("us")) }
	assert.True(t, europeFirst(t))

	c.WhatIf.Durations = map[string]time.Duration{"eu-1": 2 * time.Hour}
	assert.Equal(t, `want {"labels":{"region":"eu"}} before {"labels":{"region":"us"}}, but 1 of 2 runtimes start before "eu-1" ends at 2027-01-04T02:00:00Z:
	runtime "us-1" runs from 2027-01-04T01:00:00Z to 2027-01-04T02:00:00Z`, verdict(t, europeFirst))

	c.Spec.Waves = []orchestration.Wave{{Name: "europe", Select: new(region("eu"))}}
	assert.True(t, europeFirst(t), "a wave makes sure of it")

	c = pairs()
	c.Runtimes[1].Windows = never
	assert.Contains(t, verdict(t, europeFirst), `2 of 2 runtimes start before "eu-2", which never starts`)
}

func TestALongFailureIsCutShort(t *testing.T) {
	c := pairs()
	for i := range 20 {
		c.Runtimes = append(c.Runtimes, orchestration.Runtime{ID: fmt.Sprint("ap-", i)})
	}
	assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.FinishesBy(t, hour(0)) }), "\n\tand 14 more")
}

func TestACheckThatMeansNothingFails(t *testing.T) {
	type check = orchestrationtest.Check
	for want, spoil := range map[string]func(*check){
		"set At":                     func(c *check) { c.At = time.Time{} },
		`such as "estimate: 30m"`:    func(c *check) { c.Spec.Estimate = 0 },
		"parallel":                   func(c *check) { c.Spec.Parallel = strategy.Count(0) },
		"none of the 4 runtimes":     func(c *check) { c.Spec.Targets = orchestration.IDs("eu-9") },
		`"eu-9" is not among the ta`: func(c *check) { c.WhatIf.Failures = []string{"eu-9"} },
	} {
		c := pairs()
		spoil(&c)
		assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.FinishesBy(t, hour(9)) }), want)
		assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.AtMostPer(t, "region", 2) }), want)
		assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.Before(t, region("eu"), region("us")) }), want)
	}

	c, closed := pairs(), pairs()
	closed.Runtimes = []orchestration.Runtime{{ID: "eu-1", Windows: never}}
	for want, assertion := range map[string]func(testing.TB) bool{
		`has the label "regoin"`:        func(t testing.TB) bool { return c.AtMostPer(t, "regoin", 9) },
		"at least 1":                    func(t testing.TB) bool { return c.AtMostPer(t, "region", 0) },
		"no operation ever starts":      func(t testing.TB) bool { return closed.AtMostPer(t, "region", 1) },
		`{"region":"ap"}} selects none`: func(t testing.TB) bool { return c.Before(t, region("eu"), region("ap")) },
		`"eu-1" is in both groups`:      func(t testing.TB) bool { return c.Before(t, region("eu"), orchestration.Selector{All: true}) },
		"{} is not a valid selector":    func(t testing.TB) bool { return c.Before(t, orchestration.Selector{}, region("us")) },
	} {
		assert.Contains(t, verdict(t, assertion), want)
	}
}
