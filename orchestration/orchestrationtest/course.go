package orchestrationtest

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/orchestration"
)

// This file has the assertions that are the same for one rollout and for several.

// A course is one rollout and its forecast.
type course struct {
	orchestration.Forecast
	spec orchestration.Spec
	// name tells it from the others in messages. It is empty if the check is of one rollout.
	name string
}

// A turn is an operation in some course.
type turn struct {
	orchestration.ForecastOperation
	course *course
}

func (t turn) describe() string {
	if t.course.name == "" {
		return describe(t.ForecastOperation)
	}
	return fmt.Sprintf("%s for %q", describe(t.ForecastOperation), t.course.name)
}

// turnsOf returns the operations by their starts. It leaves out those that had ended before the forecast.
func turnsOf(courses []course) (turns []turn) {
	for i := range courses {
		c := &courses[i]
		for _, op := range c.Operations {
			if op.End.After(c.At) || !op.Start.Before(c.At) {
				turns = append(turns, turn{ForecastOperation: op, course: c})
			}
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return a.Start.Compare(b.Start) })
	return turns
}

func finishesBy(t testing.TB, c course, deadline time.Time) bool {
	t.Helper()
	claim := "want finished by " + show(deadline)
	if c.name != "" {
		claim = fmt.Sprintf("want %q finished by %s", c.name, show(deadline))
	}
	var lines []string
	switch {
	case c.Pause != nil:
		return fail(t, fmt.Sprintf("%s, but it pauses: %s", claim, c.Pause.Message), nil)
	case c.Finish.IsZero():
		for _, u := range causesFirst(c.Unschedulable) {
			lines = append(lines, u.Wait.Message)
		}
		return fail(t, fmt.Sprintf("%s, but %d of %d runtimes can never start:", claim, len(lines), len(lines)+len(c.Operations)), lines)
	case !c.Finish.After(deadline):
		return true
	}
	for _, op := range c.Operations {
		if op.End.After(deadline) {
			lines = append(lines, describe(op))
		}
	}
	if len(lines) == 0 {
		lines = []string{"every operation ends in time, but the last soak does not"}
	}
	return fail(t, fmt.Sprintf("%s, but it finishes %s later, at %s:", claim, document.FormatDuration(c.Finish.Sub(deadline)), show(c.Finish)), lines)
}

func nobodyIsForced(t testing.TB, courses []course) bool {
	t.Helper()
	if !slices.ContainsFunc(courses, func(c course) bool { return !c.spec.Deadline.IsZero() }) {
		return misuse(t, "there is no deadline, so nobody could be forced")
	}
	turns := turnsOf(courses)
	if len(turns) == 0 {
		return misuse(t, nothingStarts)
	}
	var lines []string
	for _, turn := range turns {
		if turn.Forced {
			lines = append(lines, turn.describe())
		}
	}
	return len(lines) == 0 || fail(t, fmt.Sprintf("want nobody forced, but the deadline forces %d of %d operations:", len(lines), len(turns)), lines)
}

const nothingStarts = "no operation ever starts, so there is nothing to check"

// canCount fails the test unless it means something to allow n operations for each value of a label.
func canCount(t testing.TB, turns []turn, key string, n int) bool {
	t.Helper()
	switch {
	case n < 1:
		return misuse(t, "n must be at least 1")
	case len(turns) == 0:
		return misuse(t, nothingStarts)
	case !slices.ContainsFunc(turns, func(turn turn) bool { return label.Value(turn.Runtime.Labels, key) != "" }):
		return misuse(t, "no runtime that starts has the label %q", key)
	}
	return true
}

func atMostPer(t testing.TB, turns []turn, key string, n int) bool {
	t.Helper()
	if !canCount(t, turns, key, n) {
		return false
	}
	byValue := map[string][]turn{}
	for _, turn := range turns {
		value := label.Value(turn.Runtime.Labels, key)
		byValue[value] = append(byValue[value], turn)
	}
	var first []turn
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		if crowd := firstCrowd(byValue[value], n); crowd != nil && (first == nil || crowd[n].Start.Before(first[n].Start)) {
			first = crowd
		}
	}
	if first == nil {
		return true
	}
	var lines []string
	for _, turn := range first {
		lines = append(lines, turn.describe())
	}
	return fail(t, fmt.Sprintf("want at most %d at once per %s, but %q has %d at %s:",
		n, key, label.Value(first[0].Runtime.Labels, key), len(first), show(first[n].Start)), lines)
}

// firstCrowd returns the operations in progress at the first instant when there
// are more than n. They come by start, and one that ends makes room at once.
func firstCrowd(turns []turn, n int) (running []turn) {
	for i, latest := range turns {
		running = append(running, latest)
		if len(running) <= n || i+1 < len(turns) && turns[i+1].Start.Equal(latest.Start) {
			continue
		}
		running = slices.DeleteFunc(running, func(other turn) bool { return !other.End.After(latest.Start) })
		if len(running) > n {
			return running
		}
	}
	return nil
}
