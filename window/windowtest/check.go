// Package windowtest checks what a policy does, in an ordinary test. The checks
// are exact, take milliseconds, and give the same answer on every machine.
//
// A [Check] names a policy, some runtimes and a period, and its methods are the
// assertions:
//
//	year := windowtest.Check{Policy: policy, Runtimes: europe, From: newYear, To: newYear.AddDate(1, 0, 0)}
//	year.NeverOpenDuring(t, "Mon-Fri 08:00-18:00 Europe/Berlin", time.Hour)
//	year.OpenEvery(t, 2*time.Hour, 21*24*time.Hour)
//	year.GuardedPer(t, "cluster", 1)
//
// Each reports whether it held. If not, it fails the test without stopping it,
// and names the runtimes, their rules and the first instant that is wrong.
//
// [Clock] is a fake clock for anything that takes a window.Clock.
package windowtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/window"
)

// Check is what the assertions are about. An assertion that could not fail, as
// there are no runtimes or its period is empty, fails.
type Check struct {
	// Policy may be nil, to check the runtimes' own windows.
	Policy *window.Policy
	// Runtimes must all pass.
	Runtimes []window.Runtime
	// From and To bound the period, which includes From and not To. Assertions
	// that take an instant do not use them.
	From, To time.Time
	// IgnoreFreezes checks the windows as if there were no freezes, so that a
	// freeze does not count as waiting in [Check.OpenEvery].
	IgnoreFreezes bool
}

// OpenAt asserts that every runtime is open at the given time.
func (c Check) OpenAt(t testing.TB, at time.Time) bool {
	t.Helper()
	return c.assert(t, "want open", func(s *window.Schedule) *offence {
		if s.Open(at) {
			return nil
		}
		if freeze, ok := s.FreezeAt(at); ok && s.IgnoreFreezes().Open(at) {
			return offend(at, "is closed at %s by the freeze %s", show(s, at), freeze)
		}
		return offend(at, "is closed at %s; its next window is %s", show(s, at), showNext(s, at, 0))
	})
}

// ClosedAt asserts that no runtime is open at the given time.
func (c Check) ClosedAt(t testing.TB, at time.Time) bool {
	t.Helper()
	return c.assert(t, "want closed", func(s *window.Schedule) *offence {
		if !s.Open(at) {
			return nil
		}
		return offend(at, "is open at %s, in the window %s", show(s, at), showNext(s, at, 0))
	})
}

// NextIs asserts that want is every runtime's open or next span at the given
// time with at least need left.
func (c Check) NextIs(t testing.TB, at time.Time, need time.Duration, want window.Span) bool {
	t.Helper()
	return c.assert(t, "want the next window to be "+want.String(), func(s *window.Schedule) *offence {
		if got, ok := s.Next(at, need); ok && got.Begin.Equal(want.Begin) && got.End.Equal(want.End) {
			return nil
		}
		return offend(at, "at %s has the next window %s", show(s, at), showNext(s, at, need))
	})
}

// NeverOpenDuring asserts that, in the period, no runtime is open during a window
// in the text form, nor closes less than margin before it, which leaves room for
// work that runs over. Without a zone, the window is in the policy's.
func (c Check) NeverOpenDuring(t testing.TB, during string, margin time.Duration) bool {
	t.Helper()
	forbidden, err := c.scheduleOf(during)
	switch {
	case err != nil:
		return misuse(t, "%q: %v", during, err)
	case margin < 0:
		return misuse(t, "the margin is negative")
	case !c.hasPeriod(t):
		return false
	}
	if span, ok := forbidden.Next(c.From, 0); !ok || !span.Begin.Before(c.To) {
		return misuse(t, "%q does not occur in the period, so there is nothing to check", during)
	}
	return c.assert(t, "want never open during "+forbidden.Windows()[0].String(), func(s *window.Schedule) *offence {
		for open := range s.Between(c.From.Add(-margin), c.To) {
			from, to := later(open.Begin, c.From), c.To
			if !open.End.IsZero() && open.End.Add(margin).Before(to) {
				to = open.End.Add(margin)
			}
			for clash := range forbidden.Between(from, to) {
				at := later(clash.Begin, from)
				if open.Contains(at) {
					return offend(at, "is open at %s", show(forbidden, at))
				}
				return offend(at, "may still be at work at %s: it closes at %s, and the margin is %s",
					show(forbidden, at), show(forbidden, open.End), document.FormatDuration(margin))
			}
		}
		return nil
	})
}

// OpenEvery asserts that, in the period, no runtime waits longer than every for a
// span with need left. A wait lasts from the period's start, or from the end of
// one such span, to the begin of the next. Freezes count as waiting, unless
// IgnoreFreezes is set.
func (c Check) OpenEvery(t testing.TB, need, every time.Duration) bool {
	t.Helper()
	switch {
	case !c.hasPeriod(t):
		return false
	case need < 0 || every <= 0:
		return misuse(t, "need must not be negative, and every must be positive")
	case c.From.Add(every).After(c.To):
		return misuse(t, "the period is shorter than %s, so there is nothing to check", document.FormatDuration(every))
	}
	claim := fmt.Sprintf("want open for %s at least every %s", document.FormatDuration(need), document.FormatDuration(every))
	return c.assert(t, claim, func(s *window.Schedule) *offence {
		for since := c.From; !since.Add(every).After(c.To); {
			span, ok := s.Next(since, need)
			if due := since.Add(every); !ok || span.Begin.After(due) {
				return offend(due, "is overdue at %s: it has waited since %s, and the next such window is %s",
					show(s, due), show(s, since), showNext(s, since, need))
			}
			// Between tells the end even of a span that lasts for years.
			begin := later(span.Begin, since)
			since = c.To
			for whole := range s.Between(begin, c.To) {
				since = cmp.Or(whole.End, c.To)
				break
			}
		}
		return nil
	})
}

func (c Check) scheduleOf(text string) (*window.Schedule, error) {
	w, err := window.Parse(text)
	if err != nil {
		return nil, err
	}
	p, err := window.NewPolicy(window.PolicySpec{Zone: c.Policy.Zone(), Default: []window.Window{w}})
	if err != nil {
		return nil, err
	}
	return window.NewCalculator(p, nil).Schedule(window.Runtime{}), nil
}

func (c Check) schedule(calculator *window.Calculator, r window.Runtime) *window.Schedule {
	s := calculator.Schedule(r)
	if c.IgnoreFreezes {
		return s.IgnoreFreezes()
	}
	return s
}

func (c Check) hasPeriod(t testing.TB) bool {
	t.Helper()
	return !c.From.IsZero() && c.From.Before(c.To) || misuse(t, "the period is empty: set From, and a later To")
}

func (c Check) hasRuntimes(t testing.TB) bool {
	t.Helper()
	return len(c.Runtimes) > 0 || misuse(t, "there are no runtimes to check")
}

func misuse(t testing.TB, format string, args ...any) bool {
	t.Helper()
	t.Errorf("windowtest: %s", fmt.Sprintf(format, args...))
	return false
}

// offence is the first instant at which an assertion does not hold.
type offence struct {
	at   time.Time
	text string
}

func offend(at time.Time, format string, args ...any) *offence {
	return &offence{at, fmt.Sprintf(format, args...)}
}

// assert judges each distinct schedule once, and reports the runtimes that fail.
func (c Check) assert(t testing.TB, claim string, judge func(*window.Schedule) *offence) bool {
	t.Helper()
	if !c.hasRuntimes(t) {
		return false
	}
	calculator := window.NewCalculator(c.Policy, nil)
	judged := map[*window.Schedule]*offence{}
	var offences []offence
	for _, r := range c.Runtimes {
		s := c.schedule(calculator, r)
		o, known := judged[s]
		if !known {
			o = judge(s)
			judged[s] = o
		}
		if o != nil {
			offences = append(offences, *offend(o.at, "runtime %q (%s) %s", r.ID, showRule(s.Rule()), o.text))
		}
	}
	return c.report(t, claim, offences)
}

// report fails the test with the earliest few offences, if there are any.
func (c Check) report(t testing.TB, claim string, offences []offence) bool {
	t.Helper()
	const most = 10
	if len(offences) == 0 {
		return true
	}
	slices.SortFunc(offences, func(a, b offence) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.text, b.text)) })
	lines := []string{fmt.Sprintf("%s, but that fails for %d of %d runtimes:", claim, len(offences), len(c.Runtimes))}
	for _, o := range offences[:min(len(offences), most)] {
		lines = append(lines, o.text)
	}
	if len(offences) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(offences)-most))
	}
	t.Errorf("%s", strings.Join(lines, "\n\t"))
	return false
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// show gives an instant in UTC, and as the schedule's people would say it.
func show(s *window.Schedule, at time.Time) string {
	return at.UTC().Format(time.RFC3339Nano) + at.In(s.Location()).Format(" (Mon 15:04 MST)")
}

func showNext(s *window.Schedule, at time.Time, need time.Duration) string {
	span, ok := s.Next(at, need)
	switch {
	case !ok:
		return "none in ten years"
	case span == window.Span{}:
		return "always"
	}
	return span.String()
}

func showRule(rule string) string {
	if rule == "" {
		return "no rule"
	}
	return fmt.Sprintf("rule %q", rule)
}
