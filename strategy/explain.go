package strategy

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/window"
)

// Explain says why an item is not starting, as of a call of Next at the same
// time. Of several reasons it gives the one that lasts longest. An item that
// Next has proposed waits with WaitParallel, for the driver. For an unknown ID
// it returns the zero Wait.
func (p *Parallel) Explain(id string, now time.Time) Wait {
	e := p.entries[id]
	if e == nil {
		return Wait{}
	}
	return p.explain(e, now.Round(0), barrier{})
}

// Waiting says why nothing is starting: it explains a pending item that could
// start soonest, so the code is WaitNoWindow only if that holds for them all.
// It reports false if nothing is pending. It is cheap enough for every step.
func (p *Parallel) Waiting(now time.Time) (Wait, bool) {
	now = now.Round(0)
	e, _ := p.soonest(now)
	if e == nil {
		return Wait{}, false
	}
	return p.explain(e, now, barrier{}), true
}

// barrier is something that keeps an item back whatever its schedule says. The
// zero barrier is none.
type barrier struct {
	code   Code
	clause string    // follows the item's ID
	until  time.Time // when it ends, if that is known
	more   bool      // something of unknown length comes after it
}

func (p *Parallel) explain(e *entry, now time.Time, b barrier) Wait {
	code, clause, until := p.reason(e, now, b)
	if !until.IsZero() {
		until = until.UTC()
	}
	needsPerson := code == WaitGuard && e.buckets.stuckBucket() != nil || code == WaitOrder && e.cohort.needsPerson()
	return Wait{ID: e.id, Code: code, Message: e.id + " " + clause + ".", Until: until, NeedsPerson: needsPerson}
}

var stateClauses = map[State]string{
	InProgress: "is in progress",
	Succeeded:  "has succeeded",
	Failed:     "has failed",
	Skipped:    "was skipped",
	Canceled:   "was canceled",
}

func (p *Parallel) reason(e *entry, now time.Time, b barrier) (Code, string, time.Time) {
	var unknown time.Time
	if state := states[e.phase]; state != Pending {
		return Code(state), stateClauses[state], unknown
	}
	if b.code == WaitPaused {
		return b.code, b.clause, unknown
	}
	s := e.lane.group.schedule
	at, ok := e.earliest(later(now, b.until))
	switch {
	case !ok:
		return WaitNoWindow, noWindowClause(e, later(now, later(b.until, e.heldUntil())), now), unknown
	case b.more || b.code != "" && b.until.IsZero():
		return b.code, b.clause, b.until
	case e.behind():
		return WaitOrder, p.orderClause(e), unknown
	case e.buckets.stuckBucket() != nil:
		return WaitGuard, p.guardClause(e, e.buckets.stuckBucket()), unknown
	case e.heldForGood():
		return e.hold.Code, holdBarrier(e).clause, unknown
	case !at.After(now):
		return p.paceReason(e, now)
	}
	if e.heldUntil().After(b.until) {
		b = holdBarrier(e)
	}
	if opens, _, ok := earliest(s, now, e.need); ok && opens.Equal(at) {
		code, clause := windowReason(e, now, at)
		return code, clause, at
	}
	if at.After(b.until) {
		b.clause += ", and then for its window, which opens " + stamp(at, s)
	}
	return b.code, b.clause, at
}

// paceReason explains an item that its schedule, hold and wave would let start.
func (p *Parallel) paceReason(e *entry, now time.Time) (Code, string, time.Time) {
	var unknown time.Time
	const next = "is next; if it does not start, check that a manager is running"
	if e.phase == proposed {
		return WaitParallel, next, unknown
	}
	if b := e.buckets.fullBucket(); b != nil {
		code, clause := p.bucketReason(e, b)
		return code, clause, unknown
	}
	if p.all.busy() >= p.slots() {
		return WaitParallel, fmt.Sprintf("waits for a free slot: %s in progress, and parallel is %s",
			are(p.all.busy()), share(p.slots(), p.pace.Parallel, p.all.targeted)), unknown
	}
	if until := p.spacedUntil(now); until.After(now) {
		clause := fmt.Sprintf("waits because starts are %s apart: the next may be at %s",
			document.FormatDuration(p.pace.Spacing), stamp(until, e.lane.group.schedule))
		at, _ := e.earliest(until)
		if at.After(until) {
			clause += ", which is too late for this window"
		}
		return WaitSpacing, clause, at
	}
	return WaitParallel, next, unknown
}

// bucketReason explains why a full bucket keeps an entry back.
func (p *Parallel) bucketReason(e *entry, b *bucket) (Code, string) {
	if b.view != nil {
		return WaitGuard, p.guardClause(e, b)
	}
	room := share(b.room(), b.limit.amount, b.targeted)
	if !b.ofLabel() {
		return WaitParallel, fmt.Sprintf("waits for a free slot in wave %q: %s in progress there, and its parallel is %s", b.value, are(b.busy), room)
	}
	with := fmt.Sprintf("%s %q", b.limit.label, b.value)
	if b.value == "" {
		with = "no " + b.limit.label
	}
	return WaitLimit, fmt.Sprintf("waits for room under the limit on %s: %s in progress with %s, and the limit is %s", b.limit.label, are(b.busy), with, room)
}

var holdClauses = map[Code]string{
	WaitStartTime: "waits for the time that was set for it",
	WaitNotice:    "waits for its notice",
	WaitLocked:    "waits for other work on the same runtime to end",
	WaitUnlisted:  "waits to be listed again",
	WaitDeferred:  "was put off, and waits",
}

func holdBarrier(e *entry) barrier {
	b := barrier{code: cmp.Or(e.hold.Code, WaitDeferred), until: e.hold.Until}
	b.clause = cmp.Or(holdClauses[b.code], fmt.Sprintf("is held (%s), and waits", b.code))
	if !b.until.IsZero() {
		b.clause += " until " + stamp(b.until, e.lane.group.schedule)
	}
	return b
}

// windowReason explains why e's schedule lets it start only at the given time.
func windowReason(e *entry, now, at time.Time) (Code, string) {
	s := e.lane.group.schedule
	code, after := WaitWindow, ""
	if thawed, _, ok := earliest(s.IgnoreFreezes(), now, e.need); ok && thawed.Before(at) {
		freeze, frozen := s.FreezeAt(now)
		switch {
		case frozen && thawed.Equal(now):
			return WaitFreeze, fmt.Sprintf("waits for the end of the freeze %s, and can start at %s", freeze, stamp(at, s))
		case frozen:
			code = WaitFreeze
		default:
			if freeze, frozen = s.FreezeAt(thawed); !frozen {
				_, cut, _ := earliest(s, thawed, 0)
				if freeze, frozen = s.FreezeAt(cut.End); frozen && thawed.Equal(now) {
					return WaitFreeze, fmt.Sprintf("needs %s and would run into the freeze %s, so it waits until %s",
						document.FormatDuration(e.need), freeze, stamp(at, s))
				}
			}
		}
		if frozen {
			after = fmt.Sprintf(", after the freeze %s", freeze)
		}
	}
	if s.Open(now) {
		after += fmt.Sprintf(", as less than the %s that it needs is left of this one", document.FormatDuration(e.need))
	}
	return code, fmt.Sprintf("waits for its window: %s next opens %s%s", describe(s), stamp(at, s), after)
}

// noWindowClause explains why e's schedule never lets it start after from.
func noWindowClause(e *entry, from, now time.Time) string {
	s := e.lane.group.schedule
	if _, ok := s.Next(now, e.need); ok {
		return fmt.Sprintf("can never start: it has to wait until %s, and %s has no usable window after that", stamp(from, s), describe(s))
	}
	if _, ok := s.IgnoreFreezes().Next(now, e.need); ok {
		return fmt.Sprintf("can never start: freezes (%s) leave no usable window of %s", list(s.Freezes()), describe(s))
	}
	if _, ok := s.IgnoreFreezes().Next(now, 0); ok {
		return fmt.Sprintf("can never start: it needs %s, and %s is never open for that long", document.FormatDuration(e.need), describe(s))
	}
	if len(s.Windows()) == 0 {
		return "can never start: it has no window" + rule(s)
	}
	return fmt.Sprintf("can never start: %s does not open in the next ten years", describe(s))
}

func describe(s *window.Schedule) string { return list(s.Windows()) + rule(s) }

func rule(s *window.Schedule) string {
	if s.Rule() == "" {
		return ""
	}
	return fmt.Sprintf(" (rule %q)", s.Rule())
}

func list(windows []window.Window) string {
	const most = 3
	var names []string
	for _, w := range windows[:min(len(windows), most)] {
		names = append(names, w.String())
	}
	if len(windows) > most {
		names = append(names, fmt.Sprintf("%d more", len(windows)-most))
	}
	return strings.Join(names, " or ")
}

// stamp writes a time as the owner of the schedule, which may be nil, reads it.
func stamp(t time.Time, s *window.Schedule) string {
	t = t.UTC()
	if s != nil {
		t = t.In(s.Location())
	}
	if t.Second() != 0 {
		return t.Format("2006-01-02 15:04:05 MST")
	}
	return t.Format("2006-01-02 15:04 MST")
}

func are(n int) string {
	if n == 1 {
		return "1 operation is"
	}
	return fmt.Sprintf("%d operations are", n)
}

// share writes n, and how it came about if a is a percentage.
func share(n int, a Amount, total int) string {
	if a.unit == percent {
		return fmt.Sprintf("%d (%s of %d)", n, a, total)
	}
	return fmt.Sprint(n)
}
