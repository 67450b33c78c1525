package strategy

import (
	"context"
	"time"

	"github.com/drydock/drydock/window"
)

// Item is one piece of work, as far as scheduling is concerned.
type Item struct {
	// ID is unique, and breaks ties: the bytewise lowest goes first.
	ID string
	// Labels are what [Pace.Limits], [Wave.Select] and an [Order] look at. The map is read
	// during a call and not kept.
	Labels map[string]string
	// Schedule says when it may start. Nil is always open. Items that share a
	// pointer queue together, which makes a window's opening or closing cheap.
	Schedule *window.Schedule
	// Estimate is how long it takes. Zero means [Pace.Estimate].
	Estimate time.Duration
	// Immediate puts it ahead of the others and lets it ignore its windows, but
	// not freezes, limits, guards, waves, the order or its hold.
	Immediate bool
	// Deferrals counts how often it was started and put back. It goes behind all
	// items that have fewer, so that a few which always defer starve no others.
	Deferrals int
	// Hold keeps it back for a reason of the driver's.
	Hold Hold
	// State may be any, so that a driver can rebuild a strategy after a restart.
	// Empty means Pending.
	State State
	// Inserted marks an item that was not targeted at the start. It is left out
	// of the number that percentages are taken of.
	Inserted bool
	// Wave is an index into [Config.Waves], or their number for the rest.
	// [Config.Assign] sets it, and [Parallel] ignores it.
	Wave int
	// Round is, for a failed item, the [Checkpoint.Round] in which it failed.
	// Only the current round counts against the budget.
	Round int
}

// Hold keeps an item from starting. The zero Hold is none.
type Hold struct {
	// Code is the reason that Explain gives. The default is WaitDeferred.
	Code Code
	// Until is when the hold ends. If it is zero, the hold lasts until the item
	// is updated.
	Until time.Time
}

// Earliest returns the first instant, not before from, at which the item's
// schedule lets it start, and the window that it would start in. It heeds
// Immediate and the estimate, but not the hold. It reports false if there is no
// such instant as far ahead as the schedule looks.
func (i Item) Earliest(from time.Time, pace Pace) (time.Time, window.Span, bool) {
	return earliest(i.schedule(), from, pace.EstimateOf(i))
}

// schedule returns the schedule that binds the item.
func (i *Item) schedule() *window.Schedule {
	if i.Immediate && i.Schedule != nil {
		return i.Schedule.IgnoreWindows()
	}
	return i.Schedule
}

func earliest(s *window.Schedule, from time.Time, need time.Duration) (time.Time, window.Span, bool) {
	if s == nil {
		return from, window.Span{}, true
	}
	span, ok := s.Next(from, need)
	if !ok {
		return time.Time{}, window.Span{}, false
	}
	return later(from, span.Begin), span, true
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// sooner returns the earlier of two times, of which a zero one is absent.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// entry is what is kept of an Item.
type entry struct {
	node[entry] // holds its tie-break and estimate; in a tree only while it is pending
	id          string
	membership
	lane     *lane
	buckets  *gate                              // one of each limit
	hold     *Hold                              // nil for none
	run      func(context.Context, Start) error // only in a Pool
	wave     int16
	phase    phase
	inserted bool
	// metGuard is set once its turn has come, and a guard has kept it back.
	metGuard bool
}

// phase is a State in one byte, with two kinds each of Pending and Failed.
type phase uint8

const (
	pending  phase = iota
	proposed       // pending with a slot reserved, between Next and Started
	inProgress
	succeeded
	failed
	forgiven // failed in an earlier round
	skipped
	canceled
	phases
)

var states = [phases]State{Pending, Pending, InProgress, Succeeded, Failed, Failed, Skipped, Canceled}

func phaseOf(s State) (phase, bool) {
	for p, state := range states {
		if s == state || s == "" {
			return phase(p), true
		}
	}
	return 0, false
}

func (p phase) takesSlot() bool { return p == proposed || p == inProgress }

// heldUntil returns the end of e's hold, or zero if it has no hold that ends.
func (e *entry) heldUntil() time.Time {
	if e.hold == nil {
		return time.Time{}
	}
	return e.hold.Until
}

// heldForGood reports whether only an update can end e's hold.
func (e *entry) heldForGood() bool { return e.hold != nil && e.hold.Until.IsZero() }

// earliest is [Item.Earliest], but also waits out a hold that ends.
func (e *entry) earliest(from time.Time) (time.Time, bool) {
	at, _, ok := earliest(e.lane.group.schedule, later(from, e.heldUntil()), e.need)
	return at, ok
}

// tally counts items.
type tally struct {
	in       [phases]int
	total    int
	targeted int // those not Inserted
}

func (t *tally) add(e *entry, n int) {
	t.in[e.phase] += n
	t.total += n
	if !e.inserted {
		t.targeted += n
	}
}

func (t *tally) waiting() int    { return t.in[pending] + t.in[proposed] }
func (t *tally) busy() int       { return t.in[proposed] + t.in[inProgress] }
func (t *tally) unfinished() int { return t.in[pending] + t.busy() }

// exceeds reports whether more have failed than a budget allows, if that is set.
func (t *tally) exceeds(budget Amount) bool {
	return !budget.IsZero() && t.in[failed] > budget.of(t.targeted)
}
