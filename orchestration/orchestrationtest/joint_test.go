package orchestrationtest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

func TestNobodyIsForced(t *testing.T) {
	c := pairs()
	check := func(t testing.TB) bool { return c.NobodyIsForced(t) }
	assert.Contains(t, verdict(t, check), "there is no deadline")

	c.Runtimes[3].Windows = []window.Window{window.MustParse("05:00-07:00 UTC")}
	c.Spec.Deadline.At = hour(6)
	assert.True(t, check(t))

	c.Spec.Deadline.At = hour(4)
	assert.Equal(t, `want nobody forced, but the deadline forces 1 of 4 operations:
	runtime "us-2" runs from 2027-01-04T04:00:00Z to 2027-01-04T05:00:00Z`, verdict(t, check))
}

// twoRollouts are each careful alone: they take one runtime of a region at a time.
func twoRollouts() orchestrationtest.JointCheck {
	one := pairs()
	c := orchestrationtest.JointCheck{Runtimes: one.Runtimes, At: one.At}
	for _, id := range []string{"os", "db"} {
		spec := one.Spec
		spec.ID, spec.Kind, spec.Limits = id, id, map[string]strategy.Amount{"region": strategy.Count(1)}
		c.Specs = append(c.Specs, spec)
	}
	return c
}

func TestAtMostPerCountsAcrossRollouts(t *testing.T) {
	c := twoRollouts()
	check := func(t testing.TB) bool { return c.AtMostPer(t, "region", 1) }
	assert.Equal(t, `want at most 1 at once per region, but "eu" has 2 at 2027-01-04T00:00:00Z:
	runtime "eu-1" runs from 2027-01-04T00:00:00Z to 2027-01-04T01:00:00Z for "os"
	runtime "eu-2" runs from 2027-01-04T00:00:00Z to 2027-01-04T01:00:00Z for "db"`, verdict(t, check))

	c.Policy = policy(t, onePerRegion)
	assert.True(t, check(t))
	assert.True(t, c.FinishesBy(t, hour(2), "os"))
	assert.True(t, c.FinishesBy(t, hour(4)))
	assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.FinishesBy(t, hour(2)) }), `want "db" finished by`)
	forecasts, _ := c.Forecasts(t)
	assert.Equal(t, hour(4), forecasts["db"].Finish)
}

func TestARolloutOfAnotherKindMendsNoFailure(t *testing.T) {
	c := twoRollouts()
	check := func(t testing.TB) bool { return c.AtMostDownPer(t, "region", 1) }
	c.Store = memory.New()
	c.Policy = policy(t, onePerRegion)
	m, err := orchestration.New(orchestration.Config{
		Store: c.Store, Resolver: orchestration.Fleet(c.Runtimes), Policy: c.Policy, Clock: windowtest.NewClock(hour(0).Add(-time.Hour)),
		Kinds: map[string]orchestration.Kind{"db": {Executor: orchestration.ExecutorFunc(fails)}},
	})
	require.NoError(t, err)
	_, err = m.Run(t.Context(), orchestration.Spec{ID: "earlier", Kind: "db", Targets: orchestration.IDs("eu-1")})
	require.NoError(t, err)
	assert.True(t, check(t))

	c.Policy = policy(t, `{"default": "always"}`)
	both := c.Specs
	c.Specs = both[:1]
	assert.Equal(t, `want at most 1 down per region, but "eu" has 2 at 2027-01-04T01:00:00Z:
	runtime "eu-1" was left broken by "earlier"
	runtime "eu-2" runs from 2027-01-04T01:00:00Z to 2027-01-04T02:00:00Z for "os"`, verdict(t, check))
	c.Specs = both[1:]
	assert.True(t, check(t), "one of the same kind does")
}

func fails(context.Context, orchestration.Operation) (orchestration.Result, error) {
	return orchestration.Result{}, errors.New("the disk is full")
}

func TestAStoresRolloutsComeFirst(t *testing.T) {
	c := twoRollouts()
	c.Store = memory.New()
	c.Policy = policy(t, onePerRegion)
	m, err := orchestration.New(orchestration.Config{Store: c.Store, Clock: windowtest.NewClock(hour(0))})
	require.NoError(t, err)
	_, err = m.Submit(t.Context(), c.Specs[1])
	require.NoError(t, err)
	c.Specs = c.Specs[:1]
	c.Specs[0].Deadline.At = hour(9)

	assert.True(t, c.FinishesBy(t, hour(2), "db"))
	assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.FinishesBy(t, hour(2), "os") }), "finishes 2h later")
	assert.True(t, c.NobodyIsForced(t))
	_, err = m.Get(t.Context(), "os")
	assert.ErrorIs(t, err, orchestration.ErrNotFound)
}

func TestAJointCheckThatCouldNotFailFails(t *testing.T) {
	for want, spoil := range map[string]func(*orchestrationtest.JointCheck){
		"set At":                          func(c *orchestrationtest.JointCheck) { c.At = time.Time{} },
		"set Runtimes":                    func(c *orchestrationtest.JointCheck) { c.Runtimes = nil },
		"there is no spec":                func(c *orchestrationtest.JointCheck) { c.Specs = nil },
		`the targets of "db" select none`: func(c *orchestrationtest.JointCheck) { c.Specs[1].Targets = orchestration.IDs("gone") },
		`there is no rollout "os"`:        func(c *orchestrationtest.JointCheck) { c.Specs[0].ID = "oss" },
	} {
		c := twoRollouts()
		spoil(&c)
		assert.Contains(t, verdict(t, func(t testing.TB) bool { return c.FinishesBy(t, hour(9), "os") }), want)
	}
}
