package orchestration

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

const (
	parallelKey = "parallel"
	noGuard     = -1
)

// A lift takes away one thing that may hold a rollout's work back.
type lift struct {
	// key and name are as Lifted and Name in a [Change].
	key, name string
	// edit changes a copy of the spec that has its own limits and waves.
	edit func(*Spec)
	// guard is the index of the policy's guard to take away, or noGuard.
	guard int
}

func parallelOf(n int) lift {
	return lift{key: parallelKey, guard: noGuard, edit: func(s *Spec) { s.Parallel = strategy.Count(max(n, 1)) }}
}

// liftsOf returns a lift for each thing that a rollout has, in the order in which ties are listed.
func liftsOf(r *rollout) []lift {
	spec := r.spec()
	lifts := []lift{parallelOf(len(r.operations))}
	add := func(key, name string, edit func(*Spec)) {
		lifts = append(lifts, lift{key: key, name: name, edit: edit, guard: noGuard})
	}
	for _, label := range sortedKeys(spec.Limits) {
		add("limits."+label, "", func(s *Spec) { delete(s.Limits, label) })
	}
	if spec.Spacing > 0 {
		add("spacing", "", func(s *Spec) { s.Spacing = 0 })
	}
	if spec.Notice > 0 {
		add("notice", "", func(s *Spec) { s.Notice = 0 })
	}
	for i, wave := range spec.Waves {
		if !wave.Parallel.IsZero() {
			add(fmt.Sprintf("waves[%d].parallel", i), wave.Name, func(s *Spec) { s.Waves[i].Parallel = strategy.Amount{} })
		}
		if wave.Soak > 0 {
			add(fmt.Sprintf("waves[%d].soak", i), wave.Name, func(s *Spec) { s.Waves[i].Soak = 0 })
		}
	}
	for i, guard := range r.policy.Value.Guards() {
		lifts = append(lifts, lift{key: fmt.Sprintf("guards[%d]", i), name: guard.Name, edit: func(*Spec) {}, guard: i})
	}
	if r.anyScheduleChanges((*window.Schedule).IgnoreWindows) {
		add("windows", "", func(s *Spec) { s.IgnoreWindows = true })
	}
	if r.anyScheduleChanges((*window.Schedule).IgnoreFreezes) {
		add("freezes", "", func(s *Spec) { s.IgnoreFreezes = true })
	}
	return lifts
}

// anyScheduleChanges reports whether a change makes a difference to the schedule of some pending operation.
func (r *rollout) anyScheduleChanges(change func(*window.Schedule) *window.Schedule) bool {
	return slices.ContainsFunc(r.operations, func(op *operation) bool {
		if op.State != Pending {
			return false
		}
		schedule := r.unforcedSchedule(op.Runtime)
		return change(schedule) != schedule
	})
}

// variant returns a copy of a rollout with an edited spec, for a simulation that begins at a time. It only reads the original.
func (r *rollout) variant(edit func(*Spec), now time.Time) *rollout {
	s := *r.committed
	s.outline = nil
	spec := &s.header.Spec
	spec.Limits = maps.Clone(spec.Limits)
	spec.Waves = slices.Clone(spec.Waves)
	edit(spec)

	v := newRollout(&s)
	v.policy = r.policy
	v.calculator = r.calculator
	v.guards = r.guards
	v.foregone = map[*operation]claim.Verdict{}
	v.reserve(len(r.operations))
	operations := make([]operation, len(r.operations))
	for i, op := range r.operations {
		operations[i].operationRecord = op.operationRecord
		v.add(&operations[i])
		if verdict, ok := r.foregone[op]; ok {
			v.foregone[&operations[i]] = verdict
		}
	}
	if r.previewed {
		v.previewWaves(now) // They go by the windows and the notice period.
	}
	return v
}
