package windowtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

func TestGuardedPer(t *testing.T) {
	member := func(cluster, region, role string) window.Runtime {
		return window.Runtime{ID: cluster + role, Labels: map[string]string{"Cluster": cluster, "region": region, "role": role}}
	}
	// Cluster b spans two regions.
	fleet := []window.Runtime{member("a", "eu", "primary"), member("a", "eu", "replica"), member("b", "eu", "primary"), member("b", "us", "replica")}
	guarded := func(guards, key string, n int) func(testing.TB) bool {
		c := windowtest.Check{Policy: policy(t, `"guards": [`+guards+`]`), Runtimes: fleet}
		return func(t testing.TB) bool { return c.GuardedPer(t, key, n) }
	}

	assert.True(t, guarded(`{"per": "cluster", "maxDown": 1}`, "cluster", 1)(t))
	assert.True(t, guarded(`{"maxDown": 3}, {"maxDown": "25%"}`, "cluster", 1)(t))
	fails(t, "fails for 2 of 2", guarded(``, "cluster", 1))
	fails(t, "fails for 2 of 2", guarded(`{"maxDown": "50%"}`, "cluster", 1))
	fails(t, "fails for 2 of 2", guarded(`{"per": "cluster", "maxDown": 1, "match": {"role": "primary"}}`, "cluster", 1))
	fails(t, "want at most 1 down per cluster, but that fails for 1 of 2:\n\t"+`cluster "b": no guard keeps it below 2 of its 2 runtimes`,
		guarded(`{"per": "region", "maxDown": 1}`, "cluster", 1))

	fails(t, `no runtime has the label "rack"`, guarded(``, "rack", 1))
	fails(t, "nothing to check", guarded(``, "cluster", 2))
	fails(t, "at least 1", guarded(``, "cluster", 0))
}
