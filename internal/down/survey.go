package down

import (
	"iter"
	"maps"
	"time"

	"github.com/drydock/drydock/window"
)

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
