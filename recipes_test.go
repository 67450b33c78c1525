package drydock_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/window"
)

const day = 24 * time.Hour

// recipe returns the YAML under a heading of the page.
func recipe(t *testing.T, heading string) *strings.Reader {
	found := regexp.MustCompile("(?s)# " + heading + "\n.*?```yaml\n(.*?)```").FindStringSubmatch(read(t, "docs/recipes.md"))
	require.NotNil(t, found, heading)
	return strings.NewReader(found[1])
}

// kitchen is the page's policy over ten clusters of three, of which the first is on trial.
func kitchen(t *testing.T, heading string, at time.Time) orchestrationtest.Check {
	spec, err := config.ReadRollout("recipes.md", recipe(t, heading))
	require.NoError(t, err)
	policy, err := config.ReadPolicy("recipes.md", recipe(t, "Recipes"))
	require.NoError(t, err)
	c := orchestrationtest.Check{Spec: spec, Policy: policy, At: at}
	for cluster := range 10 {
		for member, role := range []string{"primary", "replica", "replica"} {
			labels := map[string]string{"cluster": fmt.Sprint("c", cluster), "role": role, "plan": "paid", "region": "eu"}
			if cluster == 0 {
				labels["plan"] = "trial"
			}
			c.Runtimes = append(c.Runtimes, orchestration.Runtime{ID: fmt.Sprintf("c%d-%d", cluster, member), Labels: labels})
		}
	}
	return c
}

func january(date int) time.Time { return time.Date(2027, time.January, date, 0, 0, 0, 0, time.UTC) }

func labelled(pairs ...string) orchestration.Selector {
	s := orchestration.Selector{Labels: map[string]string{}}
	for i := 0; i < len(pairs); i += 2 {
		s.Labels[pairs[i]] = pairs[i+1]
	}
	return s
}

func TestTheRecipeForAMinorVersion(t *testing.T) {
	c := kitchen(t, "A database minor version", january(4))
	c.Before(t, labelled("plan", "trial"), labelled("plan", "paid"))
	c.Before(t, labelled("cluster", "c5", "role", "replica"), labelled("cluster", "c5", "role", "primary"))
	c.AtMostPer(t, "cluster", 1)
	c.FinishesBy(t, january(31).Add(day))
	f, _ := c.Forecast(t)
	assert.Equal(t, january(16).Add(21*time.Hour), f.Operations[0].Start, "the first Saturday after a week's notice")
}

func TestTheRecipeForAnUrgentPatch(t *testing.T) {
	c := kitchen(t, "An urgent patch", january(25))
	for i := range 3 {
		c.Runtimes[i].Freezes = []window.Window{window.MustParse("2027-01-20..2027-02-20")}
	}
	c.AtMostPer(t, "cluster", 1)
	c.FinishesBy(t, c.Spec.Deadline.At.Add(time.Hour))
	f, _ := c.Forecast(t)
	for _, op := range f.Operations {
		assert.Equal(t, op.Runtime.Labels["cluster"] == "c0", op.Forced, op.Runtime.ID)
	}
}

func TestTheRecipeForMonthlyPatching(t *testing.T) {
	c := kitchen(t, "Monthly patching", january(4))
	late := &c.Runtimes[29]
	late.Freezes = []window.Window{window.MustParse("2027-01-01..2027-02-05")}
	before := c.Spec
	before.ID, before.Start, before.Supersedes = "os-2027-01", january(4), nil
	both := orchestrationtest.JointCheck{Specs: []orchestration.Spec{before, c.Spec}, Runtimes: c.Runtimes, Policy: c.Policy, At: c.At}
	both.AtMostPer(t, "cluster", 1)
	both.FinishesBy(t, january(1).AddDate(0, 2, 0))

	forecasts, _ := both.Forecasts(t)
	assert.Len(t, forecasts["os-2027-01"].Operations, 29, "it gives up the runtime that was frozen")
	assert.Len(t, forecasts["os-2027-02"].Operations, 30)
}

// databases is a fleet's versions, and an executor that changes them.
type databases struct {
	mu       sync.Mutex
	versions map[string]string
	restored []string // roles, in the trial cluster
}

func (d *databases) Execute(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	id := op.Runtime.ID
	switch {
	case op.Reverts != nil:
		d.versions[id] = op.Reverts.Outputs["previous"]
		d.restored = append(d.restored, op.Runtime.Labels["role"])
	case op.Outputs["previous"] == "":
		return orchestration.Continue(map[string]string{"previous": d.versions[id]}), nil
	default:
		d.versions[id] = op.Parameters["version"]
	}
	return orchestration.Result{}, nil
}

func TestTheRecipeForARollback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := kitchen(t, "A database minor version", time.Now())
		had := map[string]string{}
		for i, runtime := range c.Runtimes {
			had[runtime.ID] = fmt.Sprint("17.", i%3)
		}
		fleet := &databases{versions: maps.Clone(had)}
		breaksPrimaries := func(_ context.Context, soak orchestration.Soak) error {
			if len(soak.Runtimes) == 3 {
				return errors.New("the primary is slow")
			}
			return nil
		}
		m, err := orchestration.New(orchestration.Config{
			Store: memory.New(), Resolver: orchestration.Fleet(c.Runtimes), Policy: c.Policy,
			Kinds:    map[string]orchestration.Kind{"postgres": {Executor: fleet}},
			Notifier: &orchestrationtest.Notifier{}, Verifier: orchestration.VerifierFunc(breaksPrimaries),
			PollInterval: time.Minute, Lease: time.Hour, ResolveInterval: day,
		})
		require.NoError(t, err)
		_, err = m.RunUnattended(t.Context(), c.Spec)
		require.ErrorIs(t, err, orchestration.ErrBlocked)
		require.Equal(t, "17.3", fleet.versions["c0-0"])

		undo, err := m.Run(t.Context(), kitchen(t, "A rollback", time.Now()).Spec)
		require.NoError(t, err)
		assert.Equal(t, orchestration.Succeeded, undo.State)
		assert.Equal(t, had, fleet.versions)
		assert.Equal(t, []string{"primary", "replica", "replica"}, fleet.restored)
	})
}
