package down

import (
	"slices"
	"time"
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

// Outcome is the state in which an operation leaves its progress. In any but these it has been put back.
type Outcome string

// The outcomes that change a runtime's condition.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Skipped   Outcome = "skipped"
)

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
func (c Condition) End(kind string, outcome Outcome, at time.Time) Condition {
	c.InProgress = false
	if outcome == Succeeded || outcome == Failed {
		c.Ended = at
	}
	if outcome == Succeeded || outcome == Failed || outcome == Skipped {
		c.Breakages = slices.DeleteFunc(slices.Clone(c.Breakages), func(b Breakage) bool { return b.Kind == kind })
	}
	if outcome == Failed {
		c.Breakages = append(c.Breakages, Breakage{Kind: kind, Rollout: c.Rollout, At: at})
	}
	return c
}

// Revert returns the condition once an operation that reverts a rollout is in
// another state. A success or a skip repairs what that rollout broke.
func (c Condition) Revert(rollout string, outcome Outcome) Condition {
	if outcome == Succeeded || outcome == Skipped {
		c.Breakages = slices.DeleteFunc(slices.Clone(c.Breakages), func(b Breakage) bool { return b.Rollout == rollout })
	}
	return c
}
