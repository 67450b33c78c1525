package orchestrationtest

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// An outage is one reason for which a runtime is down.
type outage struct {
	runtime orchestration.Runtime
	// turn is an operation that runs or has failed there. It is nil if the runtime was broken from the beginning.
	turn *turn
	// cause is the rollout whose operation that is, or has broken it. It is nil if the labels say that it is down.
	cause *orchestration.Spec
}

func downByLabels(fleet []orchestration.Runtime, policy *window.Policy) (outages []outage) {
	for _, r := range fleet {
		if policy.Down(r.Labels) {
			outages = append(outages, outage{runtime: r})
		}
	}
	return outages
}

// mendedBy reports whether a success of a rollout on the runtime ends the outage.
func (o outage) mendedBy(spec *orchestration.Spec) bool {
	return o.cause == nil || o.cause.Kind == spec.Kind || spec.Reverts != "" && spec.Reverts == o.cause.ID
}

func (o outage) describe() string {
	switch {
	case o.cause == nil:
		return fmt.Sprintf("runtime %q is down by its labels", o.runtime.ID)
	case o.turn == nil:
		return fmt.Sprintf("runtime %q was left broken by %q", o.runtime.ID, o.cause.ID)
	case o.turn.State == orchestration.Failed:
		return o.turn.describe() + ", and fails"
	}
	return o.turn.describe()
}

// A group has the outages of the runtimes that share a label's value, by runtime and oldest first.
type group map[string][]outage

// advance forgets the operations that have succeeded by a time, and what they have mended.
func (g group) advance(now time.Time) {
	for id, outages := range g {
		last := outages[len(outages)-1]
		if last.turn == nil || last.turn.State == orchestration.Failed || last.turn.End.After(now) {
			continue
		}
		g[id] = slices.DeleteFunc(outages, func(o outage) bool { return o.mendedBy(last.cause) })
		if len(g[id]) == 0 {
			delete(g, id)
		}
	}
}

func (g group) describe() (lines []string) {
	for _, id := range slices.Sorted(maps.Keys(g)) {
		lines = append(lines, g[id][len(g[id])-1].describe())
	}
	return lines
}

func atMostDownPer(t testing.TB, turns []turn, broken []outage, key string, n int) bool {
	t.Helper()
	if !canCount(t, turns, key, n) {
		return false
	}
	groups := map[string]group{}
	groupOf := func(r orchestration.Runtime) group {
		value := label.Value(r.Labels, key)
		if groups[value] == nil {
			groups[value] = group{}
		}
		return groups[value]
	}
	for _, o := range broken {
		down := groupOf(o.runtime)
		down[o.runtime.ID] = append(down[o.runtime.ID], o)
	}
	for i := range turns {
		turn := &turns[i]
		id, down := turn.Runtime.ID, groupOf(turn.Runtime)
		down.advance(turn.Start)
		wasUp := len(down[id]) == 0
		down[id] = append(down[id], outage{runtime: turn.Runtime, turn: turn, cause: &turn.course.spec})
		if wasUp && len(down) > n {
			return fail(t, fmt.Sprintf("want at most %d down per %s, but %q has %d at %s:",
				n, key, label.Value(turn.Runtime.Labels, key), len(down), show(turn.Start)), down.describe())
		}
	}
	return true
}
