package windowtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/window"
)

// GuardedPer asserts that, of the runtimes that share a value of a label, the
// policy's guards let no rollouts take more than n down at once. Runtimes must
// be the whole fleet, since a guard's percentage is of all that it covers.
//
// As in a guard, the key ignores letter case and a missing label is the empty value.
func (c Check) GuardedPer(t testing.TB, key string, n int) bool {
	t.Helper()
	if !c.hasRuntimes(t) {
		return false
	}
	groups := map[string][]window.Runtime{}
	for _, r := range c.Runtimes {
		value := label.Value(r.Labels, key)
		groups[value] = append(groups[value], r)
	}
	switch {
	case n < 1:
		return misuse(t, "n must be at least 1")
	case len(groups[""]) == len(c.Runtimes):
		return misuse(t, "no runtime has the label %q", key)
	}
	maps.DeleteFunc(groups, func(_ string, members []window.Runtime) bool { return len(members) <= n })
	if len(groups) == 0 {
		return misuse(t, "no %s has more than %d runtimes, so there is nothing to check", key, n)
	}

	guards := sizeGuards(c.Policy.Guards(), c.Runtimes)
	var lines []string
	for _, value := range slices.Sorted(maps.Keys(groups)) {
		members := groups[value]
		most := len(members)
		for _, g := range guards {
			most = min(most, g.mostDown(members))
		}
		if most > n {
			lines = append(lines, fmt.Sprintf("%s %q: no guard keeps it below %d of its %d runtimes", key, value, most, len(members)))
		}
	}
	if len(lines) == 0 {
		return true
	}
	summary := fmt.Sprintf("want at most %d down per %s, but that fails for %d of %d:", n, key, len(lines), len(groups))
	const mostLines = 10
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], fmt.Sprintf("and %d more", len(lines)-mostLines))
	}
	t.Errorf("%s\n\t%s", summary, strings.Join(lines, "\n\t"))
	return false
}

// sizedGuard is a guard with the size of each of its groups in the fleet.
type sizedGuard struct {
	window.Guard
	sizes map[string]int
}

func sizeGuards(guards []window.Guard, fleet []window.Runtime) []sizedGuard {
	sized := make([]sizedGuard, len(guards))
	for i, g := range guards {
		sized[i] = sizedGuard{Guard: g, sizes: groupSizes(g, fleet)}
	}
	return sized
}

func groupSizes(g window.Guard, runtimes []window.Runtime) map[string]int {
	sizes := map[string]int{}
	for _, r := range runtimes {
		if g.Covers(r.Labels) {
			sizes[g.Group(r.Labels)]++
		}
	}
	return sizes
}

// mostDown returns how many of some runtimes this guard alone lets be down at once.
func (g sizedGuard) mostDown(runtimes []window.Runtime) int {
	most := len(runtimes)
	for group, members := range groupSizes(g.Guard, runtimes) {
		most -= max(0, members-g.Allows(g.sizes[group]))
	}
	return most
}
