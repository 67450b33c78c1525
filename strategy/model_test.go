package strategy_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// model is the rules written down as plainly as can be. It keeps no index, and
// looks at every item for every decision.
type model struct {
	strategy.Config
	strategy.Checkpoint
	items  []strategy.Item
	paused bool
}

func (m *model) clone() *model {
	c := *m
	c.items = slices.Clone(m.items)
	return &c
}

func (m *model) count(where func(strategy.Item) bool) (n int) {
	for _, item := range m.items {
		if where(item) {
			n++
		}
	}
	return n
}

// inWave counts a wave's items in the given states, or in any.
func (m *model) inWave(wave int, states ...strategy.State) int {
	return m.count(func(i strategy.Item) bool {
		return i.Wave == wave && (states == nil || slices.Contains(states, i.State))
	})
}

func (m *model) pending() int {
	return m.count(func(i strategy.Item) bool { return i.State == strategy.Pending })
}

func number(a strategy.Amount) (n int, percent bool) {
	digits, percent := strings.CutSuffix(a.String(), "%")
	n, _ = strconv.Atoi(digits)
	return n, percent
}

func (m *model) share(a strategy.Amount, among func(strategy.Item) bool) int {
	n, percent := number(a)
	if percent {
		return n * m.count(func(i strategy.Item) bool { return among(i) && !i.Inserted }) / 100
	}
	return n
}

func everyone(strategy.Item) bool { return true }

func (m *model) full(a strategy.Amount, among func(strategy.Item) bool) bool {
	return m.count(func(i strategy.Item) bool { return among(i) && i.State == strategy.InProgress }) >= max(1, m.share(a, among))
}

func (m *model) limited(item strategy.Item) bool {
	for key, amount := range m.Pace.Limits {
		if m.full(amount, func(i strategy.Item) bool { return i.Labels[key] == item.Labels[key] }) {
			return true
		}
	}
	return false
}

func (m *model) spaced(now time.Time) bool {
	return m.Pace.Spacing > 0 && now.Before(m.LastStart.Add(m.Pace.Spacing))
}

func held(item strategy.Item, now time.Time) bool {
	return item.Hold.Code != "" && (item.Hold.Until.IsZero() || item.Hold.Until.After(now))
}

// usable returns the item's next window, and whether it can start in it now.
func (m *model) usable(item strategy.Item, now time.Time) (span window.Span, open, exists bool) {
	s := item.Schedule
	if s == nil {
		return span, true, true
	}
	if item.Immediate {
		s = s.IgnoreWindows()
	}
	span, exists = s.Next(now, cmp.Or(item.Estimate, m.Pace.Estimate))
	return span, exists && span.Contains(now), exists
}

func (m *model) lacksApproval(wave int) bool {
	return wave < len(m.Waves) && m.Waves[wave].Approval && !slices.Contains(m.Approved, m.Waves[wave].Name)
}

func (m *model) isOpen(wave int, now time.Time) bool {
	return wave <= m.Wave && !now.Before(m.Start) && !m.lacksApproval(0)
}

func (m *model) skippable(wave int) bool {
	return wave < len(m.Waves) && m.Waves[wave].Optional && m.inWave(wave) == 0
}

func (m *model) soaking(now time.Time) bool {
	return !m.Passed.IsZero() && now.Before(m.Passed.Add(m.Waves[m.Wave].Soak))
}

func (m *model) unverified() bool {
	return m.Verify && !m.VerifierAccepted && (m.Objection != "" || !m.Passed.IsZero() && !m.Verified)
}

func (m *model) verdict(at time.Time, err error) {
	if err != nil {
		m.Objection = err.Error()
		return
	}
	m.Objection, m.Verified = "", !m.Passed.IsZero() && !m.soaking(at)
}

// judge says whether the current wave has passed, or else has proved nothing.
func (m *model) judge(laterWork bool) (passed, unproven bool) {
	if m.Wave == len(m.Waves) || m.skippable(m.Wave) {
		return false, false
	}
	good, ended := m.inWave(m.Wave, strategy.Succeeded), m.inWave(m.Wave, strategy.Pending, strategy.InProgress) == 0
	needed, percent := number(m.Waves[m.Wave].PromoteAt)
	if percent {
		size := m.count(func(i strategy.Item) bool { return i.Wave == m.Wave && !i.Inserted })
		needed = (needed*cmp.Or(size, m.inWave(m.Wave)) + 99) / 100
	}
	switch {
	case good > 0 && good >= min(needed, m.inWave(m.Wave)) && (ended || !m.Waves[m.Wave].PromoteAt.IsZero()):
		return true, false
	case !ended || m.UnprovenAccepted:
		return ended, false
	}
	return !laterWork && m.inWave(m.Wave, strategy.Succeeded, strategy.Failed) > 0, laterWork
}

func (m *model) overBudget() bool {
	failures := m.count(func(i strategy.Item) bool { return i.State == strategy.Failed && i.Round == m.Round })
	return (len(m.Waves) > 0 || !m.MaxFailures.IsZero()) && failures > m.share(m.MaxFailures, everyone) && m.pending() > 0
}

// turnWaves passes and opens waves, and returns the cause of a halt.
func (m *model) turnWaves(now time.Time) strategy.Cause {
	for {
		var passed, unproven bool
		laterWork := m.count(func(i strategy.Item) bool { return i.Wave > m.Wave && !i.State.Ended() }) > 0
		if m.isOpen(m.Wave, now) {
			passed, unproven = m.judge(laterWork)
			if passed && (m.Passed.IsZero() || m.Passed.After(now) && m.Waves[m.Wave].Soak == 0) {
				m.Passed = now
			} else if !passed && !m.Passed.IsZero() {
				m.Passed, m.Verified, m.VerifierAccepted, m.UnprovenAccepted = time.Time{}, false, false, false
			}
		}
		switch {
		case m.overBudget():
			return strategy.CauseBudget
		case m.Objection != "":
			return strategy.CauseVerifier
		case unproven:
			return strategy.CauseUnproven
		case m.paused || !m.isOpen(m.Wave, now) || !laterWork || !passed && !m.skippable(m.Wave) || m.soaking(now) || m.unverified():
			return ""
		}
		next := m.Wave + 1
		for m.skippable(next) && !m.lacksApproval(next) {
			next++
		}
		if m.lacksApproval(next) {
			return ""
		}
		m.Checkpoint = strategy.Checkpoint{Wave: next, Round: m.Round, Approved: m.Approved}
	}
}

// next returns the plan, with no Wake, and the model as it is once that is done.
func (m *model) next(now time.Time) (strategy.Plan, *model) {
	var plan strategy.Plan
	plan.Halt.Cause = m.turnWaves(now)
	after := m.clone()
	if now.Before(m.Start) {
		return plan, after
	}
	plan.Verify = m.unverified()
	if m.paused || plan.Halt.Cause != "" {
		return plan, after
	}
	plan.Done = m.count(func(i strategy.Item) bool { return !i.State.Ended() }) == 0 && !m.soaking(now) && !plan.Verify

	type candidate struct {
		*strategy.Item
		span window.Span
	}
	var ready []candidate
	for i, item := range m.items {
		if span, open, _ := m.usable(item, now); open && item.State == strategy.Pending && m.isOpen(item.Wave, now) && !held(item, now) {
			ready = append(ready, candidate{&after.items[i], span})
		}
	}
	slices.SortFunc(ready, func(a, b candidate) int {
		if a.Immediate != b.Immediate {
			return map[bool]int{true: -1, false: 1}[a.Immediate]
		}
		if !a.Immediate && a.Deferrals != b.Deferrals {
			return cmp.Compare(a.Deferrals, b.Deferrals)
		}
		far := now.AddDate(100, 0, 0)
		return cmp.Or(cmp.Or(a.span.End, far).Compare(cmp.Or(b.span.End, far)), cmp.Compare(a.ID, b.ID))
	})
	for _, c := range ready {
		if !after.full(m.Pace.Parallel, everyone) && !after.limited(*c.Item) && !after.spaced(now) {
			c.State, after.LastStart = strategy.InProgress, latest(after.LastStart, now)
			plan.Start = append(plan.Start, strategy.Start{ID: c.ID, Window: c.span})
		}
	}
	return plan, after
}

// bearsOut reports whether a reason is true of a pending item.
func (m *model) bearsOut(wait strategy.Wait, item strategy.Item, halted bool, now time.Time) bool {
	_, open, exists := m.usable(item, now)
	switch wait.Code {
	case strategy.WaitPaused:
		return m.paused || halted
	case strategy.WaitNoWindow:
		from := latest(now, m.Start, item.Hold.Until)
		if item.Wave > m.Wave && m.soaking(now) {
			from = latest(from, m.Passed.Add(m.Waves[m.Wave].Soak))
		}
		_, _, exists = m.usable(item, from)
		return !exists
	case strategy.WaitStartTime:
		return now.Before(m.Start)
	case strategy.WaitWave:
		return item.Wave > m.Wave
	case strategy.WaitSoak:
		return item.Wave > m.Wave && (m.soaking(now) || m.unverified())
	case strategy.WaitApproval:
		for wave := range item.Wave + 1 {
			if m.lacksApproval(wave) {
				return true
			}
		}
	case strategy.WaitWindow:
		return !open && exists
	case strategy.WaitFreeze:
		return !open && exists && len(item.Schedule.Freezes()) > 0
	case strategy.WaitLimit:
		return open && m.limited(item)
	case strategy.WaitParallel:
		return open && m.full(m.Pace.Parallel, everyone)
	case strategy.WaitSpacing:
		return open && m.spaced(now)
	case item.Hold.Code:
		return held(item, now)
	}
	return false
}
