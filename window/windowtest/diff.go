package windowtest

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/drydock/drydock/window"
)

// Change is how one runtime's windows differ between two policies.
type Change struct {
	// Runtime is its ID.
	Runtime string
	// At is the first instant at which it is open under only one of the two.
	At time.Time
	// Opens is true if that is the new policy, and false if it is the old.
	Opens bool
	// OldRule and NewRule are the rules that apply to it.
	OldRule, NewRule string
}

// String describes the change in a sentence.
func (c Change) String() string {
	was, is := "open", "closed"
	if c.Opens {
		was, is = is, was
	}
	return fmt.Sprintf("runtime %q was %s at %s (%s), and is now %s (%s)",
		c.Runtime, was, c.At.Format(time.RFC3339Nano), showRule(c.OldRule), is, showRule(c.NewRule))
}

// Diff returns the runtimes whose open times in the period would change if next
// replaced the policy, by when they first do and then by ID. A rule that is only
// renamed or reworded changes nothing, and guards are not compared.
func (c Check) Diff(t testing.TB, next *window.Policy) []Change {
	t.Helper()
	if !c.hasRuntimes(t) || !c.hasPeriod(t) {
		return nil
	}
	before, after := window.NewCalculator(c.Policy, nil), window.NewCalculator(next, nil)
	compared := map[[2]*window.Schedule]time.Time{}
	var changes []Change
	for _, r := range c.Runtimes {
		pair := [2]*window.Schedule{c.schedule(before, r), c.schedule(after, r)}
		at, known := compared[pair]
		if !known {
			at = c.firstDifference(pair[0], pair[1])
			compared[pair] = at
		}
		if at.Before(c.To) {
			changes = append(changes, Change{Runtime: r.ID, At: at.UTC(), Opens: pair[1].Open(at), OldRule: pair[0].Rule(), NewRule: pair[1].Rule()})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Runtime, b.Runtime)) })
	return changes
}

// Unchanged asserts that [Check.Diff] finds nothing.
func (c Check) Unchanged(t testing.TB, next *window.Policy) bool {
	t.Helper()
	if !c.hasRuntimes(t) || !c.hasPeriod(t) {
		return false
	}
	var offences []offence
	for _, change := range c.Diff(t, next) {
		offences = append(offences, offence{change.At, change.String()})
	}
	return c.report(t, "want the same windows under both policies", offences)
}

// firstDifference returns To or later if there is none in the period.
func (c Check) firstDifference(a, b *window.Schedule) time.Time {
	next, stop := iter.Pull(c.edges(b))
	defer stop()
	for edge := range c.edges(a) {
		other, _ := next()
		if other.Before(edge) {
			return other
		}
		if edge.Before(other) || !edge.Before(c.To) {
			return edge
		}
	}
	return c.To
}

// edges yields the instants at which a schedule opens and closes in turn, from
// From on, and lastly To.
func (c Check) edges(s *window.Schedule) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for span := range s.Between(c.From, c.To) {
			if !yield(later(span.Begin, c.From)) || !yield(cmp.Or(span.End, c.To)) {
				return
			}
		}
		yield(c.To)
	}
}
