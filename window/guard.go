package window

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/label"
)

// Guard caps how many runtimes of a group may be down at once, whichever
// orchestration took them down. Guards come from [Policy.Guards]; to write one
// in Go, see [GuardSpec].
type Guard struct {
	// Name is for messages, and may be empty.
	Name string
	// Per is the label whose value makes runtimes a group. If it is empty, all
	// that the guard covers are one group.
	Per string
	// Rest is how long a runtime still counts as down after an operation
	// succeeded or failed on it.
	Rest time.Duration
	// IgnoreFailed is set if a failed operation does not leave its runtime broken.
	IgnoreFailed bool

	place   string
	maxDown maxDown
	match   conditions
}

// GuardSpec is a guard written in Go, for a [PolicySpec]. Its fields mean what
// those of [Guard] do.
type GuardSpec struct {
	Name string
	Per  string
	// MaxDown is a count such as "1", or a percentage of the group such as "5%".
	MaxDown string
	// Match chooses the runtimes that the guard covers, as [Rule.Match] does.
	// Without it, the guard covers all.
	Match        map[string]string
	Rest         time.Duration
	IgnoreFailed bool
}

// Guards returns the policy's guards in the order in which they were written.
func (p *Policy) Guards() []Guard {
	if p == nil {
		return nil
	}
	return slices.Clone(p.guards)
}

// Down reports whether a runtime with these labels is broken by the policy's
// key "down". It is false if the policy has no such key.
func (p *Policy) Down(labels map[string]string) bool {
	return p != nil && len(p.down) > 0 && p.down.match(labels)
}

// Covers reports whether the guard counts and holds back a runtime with these labels.
func (g Guard) Covers(labels map[string]string) bool { return g.match.match(labels) }

// Group names the group of a runtime with these labels. That is the value of
// the label Per, and "" if the guard has no Per or the runtime lacks the label.
func (g Guard) Group(labels map[string]string) string {
	if g.Per == "" {
		return ""
	}
	return label.Value(labels, g.Per)
}

// Allows returns how many runtimes may be down at once in a group of the given
// size. A percentage is rounded down, and the answer is at least 1.
func (g Guard) Allows(groupSize int) int {
	if g.maxDown.isPercentage {
		return max(1, groupSize*g.maxDown.number/100)
	}
	return max(1, g.maxDown.number)
}

// IsPercentage reports whether [Guard.Allows] depends on the group's size.
func (g Guard) IsPercentage() bool { return g.maxDown.isPercentage }

// Scope returns a text that is equal for two guards if they have the same Per
// and the same match, and so divide any fleet into the same groups.
func (g Guard) Scope() string {
	parts := make([]string, len(g.match))
	for i, c := range g.match {
		parts[i] = fmt.Sprintf(" %q=%q", label.Key(c.key), c.pattern.text)
	}
	slices.Sort(parts)
	return strconv.Quote(label.Key(g.Per)) + strings.Join(parts, "")
}

// LabelKeys returns the keys of the labels that the guard looks at: Per, if it
// has one, and then those of its match.
func (g Guard) LabelKeys() (keys []string) {
	if g.Per != "" {
		keys = append(keys, g.Per)
	}
	for _, c := range g.match {
		keys = append(keys, c.key)
	}
	return keys
}

// guardKeys lists the labels that the guards and "down" look at, with repeats.
func (p *Policy) guardKeys() (keys []string) {
	for _, g := range p.guards {
		keys = append(keys, g.LabelKeys()...)
	}
	for _, c := range p.down {
		keys = append(keys, c.key)
	}
	return keys
}

// maxDown is a count of runtimes, or a percentage of a group.
type maxDown struct {
	number       int
	isPercentage bool
}

func (m maxDown) String() string {
	if m.isPercentage {
		return strconv.Itoa(m.number) + "%"
	}
	return strconv.Itoa(m.number)
}

// conditions are the entries of a "match". Labels match if they fit all of them.
type conditions []condition

func (cs conditions) match(labels map[string]string) bool {
	for i := range cs {
		if c := &cs[i]; !c.pattern.matches(label.Value(labels, c.key)) {
			return false
		}
	}
	return true
}

// patterns returns each condition's pattern by its key.
func (cs conditions) patterns() map[string]string {
	patterns := make(map[string]string, len(cs))
	for _, c := range cs {
		patterns[c.key] = c.pattern.text
	}
	return patterns
}
