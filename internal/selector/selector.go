// Package selector tells what a spec's selectors find in a fleet, and which
// runtimes they miss only by how a value is typed: "dedicated" for "Dedicated".
package selector

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/window"
)

// Selector has the fields of orchestration.Selector, which converts to it.
type Selector struct {
	All    bool
	IDs    []string
	Labels map[string]string
	Match  map[string]string
}

// mostNamed is how many runtimes a sentence names.
const mostNamed = 10

// Outcome is what one selector finds in a fleet.
type Outcome struct {
	// Matches is the number of runtimes that it selects.
	Matches int

	nearMisses int
	named      []string // the first near misses, each with what differs
}

// NearMiss returns a sentence that names the runtimes which the selector nearly
// matches, or "" if there are none.
func (o Outcome) NearMiss() string {
	if o.nearMisses == 0 {
		return ""
	}
	list := strings.Join(o.named, ", ")
	if more := o.nearMisses - len(o.named); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return "the selector misses " + list + " only by letter case, width, or a space or full stop at the end"
}

// NearMisses returns a sentence for each selector that nearly matches some
// runtimes. The place is that of the list, such as "targets.exclude".
func NearMisses(place string, selectors []Selector, runtimes []window.Runtime) (sentences []string) {
	for i, outcome := range Survey(selectors, runtimes) {
		if sentence := outcome.NearMiss(); sentence != "" {
			sentences = append(sentences, document.IndexPlace(place, i)+": "+sentence)
		}
	}
	return sentences
}

// Survey returns the outcome of each selector of a list. A runtime that any of
// them matches is no near miss of another, since the list does select it.
func Survey(selectors []Selector, runtimes []window.Runtime) []Outcome {
	outcomes := make([]Outcome, len(selectors))
	// A list may have a selector for each of thousands of IDs, so those are looked up.
	byID := map[string][]*matcher{}
	var general []*matcher
	worthLookingUp := idFilter(selectors, runtimes)
	for i, s := range selectors {
		if len(s.IDs) > 0 {
			s.IDs = worthLookingUp(s.IDs)
			if len(s.IDs) == 0 {
				continue
			}
		}
		m := compile(s, &outcomes[i])
		if len(s.IDs) == 0 {
			general = append(general, m)
		}
		for _, id := range s.IDs {
			if key := loose(id); !slices.Contains(byID[key], m) {
				byID[key] = append(byID[key], m)
			}
		}
	}
	var candidates []*matcher
	for _, r := range runtimes {
		candidates = append(candidates[:0], general...)
		if len(byID) > 0 {
			candidates = append(candidates, byID[loose(r.ID)]...)
		}
		tally(candidates, r)
	}
	return outcomes
}

// idFilter returns a function that may drop the IDs which no runtime has, not
// even nearly. So a survey's memory grows with the smaller of the list and the fleet.
func idFilter(selectors []Selector, runtimes []window.Runtime) func(ids []string) []string {
	named := 0
	for _, s := range selectors {
		named += len(s.IDs)
	}
	if named <= len(runtimes) {
		return func(ids []string) []string { return ids }
	}
	present := make(map[string]bool, len(runtimes))
	for _, r := range runtimes {
		present[loose(r.ID)] = true
	}
	return func(ids []string) (kept []string) {
		for _, id := range ids {
			if present[loose(id)] {
				kept = append(kept, id)
			}
		}
		return kept
	}
}

// tally adds a runtime to the outcomes of the matchers that may concern it.
func tally(matchers []*matcher, r window.Runtime) {
	selected := false
	for _, m := range matchers {
		if m.matches(r) {
			m.outcome.Matches++
			selected = true
		}
	}
	if selected {
		return
	}
	for _, m := range matchers {
		if m.nearlyMatches(r) {
			m.outcome.nearMisses++
			if len(m.outcome.named) < mostNamed {
				m.outcome.named = append(m.outcome.named, m.describeMiss(r))
			}
		}
	}
}

type matcher struct {
	ids        map[string]bool // empty for any
	conditions []condition
	outcome    *Outcome
}

// condition is what a selector asks of one label.
type condition struct {
	key                string
	holds, nearlyHolds func(value string) bool
}

func compile(s Selector, outcome *Outcome) *matcher {
	m := &matcher{ids: make(map[string]bool, len(s.IDs)), outcome: outcome}
	for _, id := range s.IDs {
		m.ids[id] = true
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		m.conditions = append(m.conditions, equalTo(key, s.Labels[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Match)) {
		m.conditions = append(m.conditions, matching(key, s.Match[key]))
	}
	return m
}

func equalTo(key, want string) condition {
	plainWant := plain(want)
	return condition{
		key:         key,
		holds:       func(value string) bool { return value == want },
		nearlyHolds: func(value string) bool { return strings.EqualFold(plain(value), plainWant) },
	}
}

func matching(key, pattern string) condition {
	holds := matchFunc(pattern)
	holdsInAnyCase := matchFunc("(?i)" + usualWidth(pattern))
	return condition{
		key:         key,
		holds:       holds,
		nearlyHolds: func(value string) bool { return holds(value) || holdsInAnyCase(plain(value)) },
	}
}

// matchFunc takes a pattern that is not valid as matching nothing.
func matchFunc(pattern string) func(string) bool {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return func(string) bool { return false }
	}
	return re.MatchString
}

func (m *matcher) matches(r window.Runtime) bool {
	fails := func(c condition) bool { return !c.holds(label.Value(r.Labels, c.key)) }
	return (len(m.ids) == 0 || m.ids[r.ID]) && !slices.ContainsFunc(m.conditions, fails)
}

// nearlyMatches leaves the ID to [Survey], which has looked the matcher up by it.
func (m *matcher) nearlyMatches(r window.Runtime) bool {
	fails := func(c condition) bool { return !c.nearlyHolds(label.Value(r.Labels, c.key)) }
	return !slices.ContainsFunc(m.conditions, fails)
}

// describeMiss names the runtime, and the first of its labels that differs.
func (m *matcher) describeMiss(r window.Runtime) string {
	for _, c := range m.conditions {
		if value := label.Value(r.Labels, c.key); !c.holds(value) {
			return fmt.Sprintf("%s (whose %s is %s)", document.Quote(r.ID), document.KeyPlace("", c.key), document.Quote(value))
		}
	}
	return document.Quote(r.ID)
}

// String writes the selector much as a rollout file has it, with the first of its IDs.
func (s Selector) String() string {
	var parts []string
	if s.All {
		parts = append(parts, "all")
	}
	if len(s.IDs) > 0 {
		parts = append(parts, "id: "+document.Quote(s.IDs[0]))
	}
	if len(s.IDs) > 1 {
		parts = append(parts, "…")
	}
	for _, values := range []map[string]string{s.Labels, s.Match} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			parts = append(parts, document.KeyPlace("", key)+": "+document.Quote(values[key]))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
