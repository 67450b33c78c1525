package strategy

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/window"
)

// Condition is what operations have left of one runtime, whichever rollouts
// they belonged to. It holds facts and no counts, so it stays true when labels
// or guards change. The zero Condition is that of a runtime which is up.
//
// A Condition never changes: its methods return a new one.
type Condition struct {
	// Rollout, Since and Labels are of the latest operation to start on the runtime.
	Rollout string            `json:"orchestration,omitempty"`
	Since   time.Time         `json:"since,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"`
	// InProgress says that this operation has not ended.
	InProgress bool `json:"inProgress,omitempty"`
	// Ended is when an operation last succeeded or failed there. A guard's rest begins then.
	Ended time.Time `json:"ended,omitzero"`
	// Breakages are the failures that nothing has repaired, one of each kind, oldest first.
	Breakages []Breakage `json:"failures,omitempty"`
}

// Breakage is an operation that started on a runtime and failed.
type Breakage struct {
	Kind    string    `json:"kind,omitempty"`
	Rollout string    `json:"orchestration"`
	At      time.Time `json:"at"`
}

// Start returns the condition once a rollout's operation is in progress on a runtime with these labels.
func (c Condition) Start(rollout string, labels map[string]string, at time.Time) Condition {
	c.Rollout = rollout
	c.Since = at
	c.Labels = labels
	c.InProgress = true
	return c
}

// End returns the condition once the operation in progress, which is of the
// given kind, is in another state. A failure breaks the runtime. A success or a
// skip repairs what an operation of the same kind broke. One that was put back
// leaves the runtime as it found it.
func (c Condition) End(kind string, state State, at time.Time) Condition {
	c.InProgress = false
	if state == Succeeded || state == Failed {
		c.Ended = at
	}
	if state == Succeeded || state == Failed || state == Skipped {
		c.Breakages = slices.DeleteFunc(slices.Clone(c.Breakages), func(b Breakage) bool { return b.Kind == kind })
	}
	if state == Failed {
		c.Breakages = append(c.Breakages, Breakage{Kind: kind, Rollout: c.Rollout, At: at})
	}
	return c
}

// Revert returns the condition once an operation that reverts a rollout is in
// another state. A success or a skip repairs what that rollout broke.
func (c Condition) Revert(rollout string, state State) Condition {
	if state == Succeeded || state == Skipped {
		c.Breakages = slices.DeleteFunc(slices.Clone(c.Breakages), func(b Breakage) bool { return b.Rollout == rollout })
	}
	return c
}

// Survey is what guards need to know of the whole fleet, beside the conditions.
// Its JSON is small, and enough for a reader who cannot list the fleet.
type Survey struct {
	// Sizes has the sizes of the groups of each guard whose limit is a percentage,
	// by [window.Guard.Scope] and then by group.
	Sizes map[string]map[string]int `json:"sizes,omitempty"`
	// Broken has the labels of the runtimes that are down by their labels, by ID.
	Broken map[string]map[string]string `json:"broken,omitempty"`
	// Relabelled has the labels of the runtimes whose conditions have others, by ID. See [Survey.ForReaders].
	Relabelled map[string]map[string]string `json:"relabelled,omitempty"`
	// At is when the fleet was listed.
	At time.Time `json:"at,omitzero"`

	labels map[string]map[string]string // of every runtime, by ID
}

// NewSurvey surveys a fleet that was listed at the given time. It keeps the runtimes' labels, which must not change.
func NewSurvey(policy *window.Policy, fleet []window.Runtime, at time.Time) *Survey {
	s := &Survey{
		Sizes: map[string]map[string]int{}, Broken: map[string]map[string]string{},
		At: at, labels: make(map[string]map[string]string, len(fleet)),
	}
	for _, r := range fleet {
		s.labels[r.ID] = r.Labels
		if policy.Down(r.Labels) {
			s.Broken[r.ID] = r.Labels
		}
	}
	for _, guard := range policy.Guards() {
		if !guard.IsPercentage() {
			continue
		}
		sizes := map[string]int{}
		for _, labels := range s.labels {
			if guard.Covers(labels) {
				sizes[guard.Group(labels)]++
			}
		}
		s.Sizes[guard.Scope()] = sizes
	}
	return s
}

// ForReaders returns a copy whose JSON is enough to count these conditions in the right groups.
func (s *Survey) ForReaders(conditions iter.Seq2[string, Condition]) *Survey {
	shared := *s
	shared.Relabelled = map[string]map[string]string{}
	for id, c := range conditions {
		if labels, listed := s.labels[id]; listed && !maps.Equal(labels, c.Labels) {
			shared.Relabelled[id] = labels
		}
	}
	if len(shared.Relabelled) == 0 {
		shared.At = time.Time{} // It decides nothing, and would make equal surveys differ.
	}
	return &shared
}

// labelsOf returns a runtime's labels as they were listed. A nil Survey has none.
func (s *Survey) labelsOf(id string) (labels map[string]string, listed bool) {
	if s == nil {
		return nil, false
	}
	for _, known := range []map[string]map[string]string{s.labels, s.Broken, s.Relabelled} {
		if labels, listed = known[id]; listed {
			break
		}
	}
	return labels, listed
}
