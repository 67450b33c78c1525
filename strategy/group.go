package strategy

import (
	"time"

	"github.com/drydock/drydock/window"
)

// A schedule reports a span's bounds only within sight of the time asked, and
// searches ten years ahead. So even "no end" and "never" are asked again.
const (
	sight        = 366 * 24 * time.Hour
	recheckNever = 9 * sight
)

// group is the items that share a schedule, and so a place in the order of
// starts. A window that opens or closes moves the group, not its items.
type group struct {
	node[group] // in ready, asleep or never, if it has lanes at home
	groupKey
	base    lane            // where its items begin
	lanes   map[*gate]*lane // the others
	home    tree[lane]      // the lanes with items that are not parked, by ID
	members int             // entries in any phase
	stale   bool            // is in queue.stale

	expiry  node[group] // in queue.open, while the group is open
	span    window.Span // the window that is open
	rank    key         // its priority in that window, with no ID
	touched []*lane     // lanes whose place holds only for that window
}

// maxTier keeps a tier and a time within one key.
const maxTier = 1 << 20

type groupKey struct {
	schedule *window.Schedule
	// tier orders groups before their windows do: -1 for immediate items, and otherwise their deferrals.
	tier int
	// An end that is out of sight cannot be measured against an estimate that
	// reaches further still. Such items are grouped by it, and always ask anew.
	beyondSight time.Duration
}

func groupOf(item *Item, pace Pace) groupKey {
	k := groupKey{schedule: item.schedule(), tier: min(max(item.Deferrals, 0), maxTier)}
	if item.Immediate {
		k.tier = -1
	}
	if need := pace.EstimateOf(*item); need > sight {
		k.beyondSight = need
	}
	return k
}

func (g *group) isOpen() bool { return g.expiry.in != nil }

// timeLeft returns how long an open group's window still lasts.
func (g *group) timeLeft(now time.Time) time.Duration {
	if g.span.End.IsZero() {
		return forever
	}
	return g.span.End.Sub(now)
}

// shortest returns an item at home that no other could start before.
func (g *group) shortest() *entry {
	need := g.home.least()
	return g.home.firstWithin(need).owner.items.firstWithin(need).owner
}

// lane is the items of a group that have found the same buckets full, so that
// they are set aside as one from then on. An item changes lanes at most once
// for each limit, and limits that never bind cost nothing.
type lane struct {
	node[lane] // at home or parked at its gate, if it has items
	group      *group
	gate       *gate
	items      tree[entry] // by ID
	parked     bool
	touched    bool
}

// expiry returns the first instant at which s might report something other than
// the span that is open now: it ends, or a bound passes into or out of sight.
func expiry(s *window.Schedule, span window.Span, now time.Time) time.Time {
	at := span.End
	if at.IsZero() {
		at = now.Add(sight)
		if _, ahead, _ := earliest(s, at, 0); !ahead.End.IsZero() {
			at = ahead.End.Add(-sight)
		}
	}
	if !span.Begin.IsZero() {
		at = sooner(at, span.Begin.Add(sight+1))
	}
	return at
}
