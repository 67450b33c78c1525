package orchestration

import (
	"fmt"
	"slices"

	"github.com/drydock/drydock/strategy"
)

// This file keeps the groups of a spec's order together in their waves. Were a
// pending operation in an earlier wave than one that it is behind, neither could ever start.

// groupIndex has the operations of each group of the order. Only an owner fills it.
type groupIndex struct {
	members map[string][]*operation
	groupOf map[*operation]string
	// changed are the groups whose pending operations may be in different waves.
	changed map[string]bool
}

// fileInGroup files an operation under the group that its labels now give it.
func (r *rollout) fileInGroup(op *operation) {
	order, index := r.spec().Order, &r.working.groups
	if order == nil {
		return
	}
	if index.members == nil {
		*index = groupIndex{members: map[string][]*operation{}, groupOf: map[*operation]string{}, changed: map[string]bool{}}
	}
	group := order.Group(op.Runtime.Labels)
	if was := index.groupOf[op]; was != group {
		index.members[was] = slices.DeleteFunc(index.members[was], func(member *operation) bool { return member == op })
		index.groupOf[op] = group
		if group != "" {
			index.members[group] = append(index.members[group], op)
		}
	}
	if group != "" && op.State == Pending && len(r.spec().Waves) > 0 {
		index.changed[group] = true
	}
}

// groupOf returns the operations in the group of a runtime with these labels. It has none if it is a group of its own.
func (r *rollout) groupOf(labels map[string]string) []*operation {
	return r.working.groups.members[r.spec().Order.Group(labels)]
}

// waveToJoin returns the wave of a latecomer: its group's, or else the last.
func (r *rollout) waveToJoin(runtime Runtime) int {
	wave := -1
	for _, op := range r.groupOf(runtime.Labels) {
		if op.State == Pending {
			return op.Wave
		}
		wave = max(wave, op.Wave)
	}
	if wave < 0 {
		return r.committed.waves().LastWave()
	}
	return wave
}

// regroup brings the pending operations of each group that has changed into one wave.
func (r *rollout) regroup() {
	index := &r.working.groups
	if len(index.changed) == 0 {
		return
	}
	waves := r.committed.waves()
	for _, group := range sortedKeys(index.changed) {
		var pending []*operation
		var items []strategy.Item
		for _, op := range index.members[group] {
			if op.State == Pending {
				pending = append(pending, op)
				items = append(items, strategy.Item{ID: op.Runtime.ID, Labels: op.Runtime.Labels, Wave: op.Wave})
			}
		}
		wave := waves.Reassign(items...)
		for _, op := range pending {
			if op.Wave != wave {
				op.moveToWave(wave, fmt.Sprintf("moved to wave %q with the rest of %s %q", waves.WaveName(wave), r.spec().Order.Per, group))
				r.changed(op)
			}
		}
	}
	index.changed = map[string]bool{}
}

// behind returns the pending operations that the order has wait for op.
func (r *rollout) behind(op *operation) (later []*operation) {
	for _, member := range r.groupOf(op.Runtime.Labels) {
		if member.State == Pending && r.comesAfter(member, op) {
			later = append(later, member)
		}
	}
	return later
}

// comesAfter reports whether one member of a group has a higher rank than another.
func (r *rollout) comesAfter(member, other *operation) bool {
	order := r.spec().Order
	return order.Rank(member.Runtime.Labels) > order.Rank(other.Runtime.Labels)
}
