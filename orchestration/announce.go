package orchestration

import (
	"slices"
	"strconv"
	"time"

	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// noticeLog is what an attempt's runtime was told, and is yet to be told. It is
// stored with the attempt, so a notice is committed with the change that causes
// it. A log is replaced, never changed.
type noticeLog struct {
	// Issued counts this attempt's notices.
	Issued int `json:"issued,omitempty"`
	// Last is the latest announcement, and Asked the reschedule that it allowed for.
	Last  announcement `json:"last,omitzero"`
	Asked request      `json:"asked,omitzero"`
	// PeriodEnd is the end of the notice period, once that has begun.
	PeriodEnd time.Time      `json:"periodEnd,omitzero"`
	Outbox    []noticeRecord `json:"outbox,omitempty"`
	// Rejection is the notifier's reason for rejecting the first in the outbox.
	Rejection string `json:"rejection,omitempty"`
}

type announcement struct {
	NotBefore time.Time    `json:"notBefore"`
	Window    *window.Span `json:"window,omitempty"`
}

type request struct {
	NotBefore time.Time `json:"notBefore,omitzero"`
	Immediate bool      `json:"immediate,omitempty"`
}

type noticeRecord struct {
	Attempt int        `json:"attempt"`
	Number  int        `json:"number"`
	Type    NoticeType `json:"type"`
	announcement
	Expected time.Time `json:"expected,omitzero"`
	// Fresh begins a notice period when it is delivered.
	Fresh bool `json:"fresh,omitempty"`
}

func (a *attempt) outbox() []noticeRecord {
	if a.Notices == nil {
		return nil
	}
	return a.Notices.Outbox
}

func (a *attempt) announced() bool { return a.Notices != nil && a.Notices.Issued > 0 }

// told reports whether the runtime's owner has heard all that there is to say.
func (a *attempt) told() bool { return a.announced() && len(a.Notices.Outbox) == 0 }

// promised is the time before which an announced attempt must not start.
func (a *attempt) promised() time.Time {
	if a.Immediate {
		return a.Notices.Last.NotBefore
	}
	return latest(a.Notices.Last.NotBefore, a.Notices.PeriodEnd)
}

func (a *attempt) issue(kind NoticeType, what announcement, fresh bool) {
	var log noticeLog
	if a.Notices != nil {
		log = *a.Notices
	}
	log.Issued++
	log.Last, log.Asked = what, request{a.NotBefore, a.Immediate}
	log.Outbox = append(slices.Clip(log.Outbox), noticeRecord{
		Attempt: a.Number, Number: log.Issued, Type: kind, announcement: what, Fresh: fresh,
	})
	a.Notices = &log
}

// callOff tells of a pending attempt that will now not start, if it was announced.
func (a *attempt) callOff() {
	if a.announced() {
		a.issue(NoticeCanceled, a.Notices.Last, false)
	}
}

// delivered takes the first notice out of the outbox.
func (a *attempt) delivered(period time.Duration, now time.Time) {
	log := *a.Notices
	if first := log.Outbox[0]; first.Fresh && first.Attempt == a.Number {
		log.PeriodEnd = now.Add(period)
	}
	log.Outbox, log.Rejection = log.Outbox[1:], ""
	a.Notices = &log
}

// reject notes that the first notice was turned away. If that was the first
// word of an operation that has since been called off, its runtime's owner has
// heard nothing and need hear nothing.
func (a *attempt) reject(reason string) {
	log := *a.Notices
	first := log.Outbox[0]
	if log.Rejection = clip(reason); first.Type == NoticeScheduled && (first.Attempt != a.Number || a.State.Ended()) {
		log.Outbox = slices.DeleteFunc(slices.Clone(log.Outbox), func(n noticeRecord) bool { return n.Attempt == first.Attempt })
		log.Rejection = ""
	}
	a.Notices = &log
}

func (s *summary) notice(a *attempt) Notice {
	n := a.outbox()[0]
	op := operationID(s.header.UID, a.Runtime.ID, n.Attempt)
	notice := Notice{
		ID: op + "." + strconv.Itoa(n.Number), Type: n.Type, Orchestration: s.id, Operation: op, Kind: s.header.Spec.Kind,
		Parameters: overlay(s.parameters(), a.Parameters), Runtime: cloneRuntime(a.Runtime),
		NotBefore: n.NotBefore, Expected: n.Expected,
	}
	if n.Window != nil {
		notice.Window = new(*n.Window)
	}
	return notice
}

// review issues the notice that a task is due, if any, given when its wave
// opens. Otherwise it returns when the announced window will have been missed.
func (r *rollout) review(t *task, opens, now time.Time) (issued bool, missed time.Time) {
	if t.State != Pending || t.Unmade || t.Missing || t.Unconfirmed || t.announced() && !t.told() {
		return false, time.Time{}
	}
	first := func(from time.Time) announcement {
		at, span, ok := r.earliest(t, latest(from, now, opens, r.header.Spec.Start, t.NotBefore, t.NextCall))
		if !ok {
			return announcement{NotBefore: latest(from, now)}
		}
		return announcement{NotBefore: at, Window: &span}
	}
	period := r.header.Spec.Notice
	if t.Immediate {
		period = 0
	}
	if !t.announced() {
		t.issue(NoticeScheduled, first(now.Add(period)), true)
		return true, time.Time{}
	}

	last, asked, kept := t.Notices.Last, t.Notices.Asked, first(t.promised())
	if asked.Immediate == t.Immediate && asked.NotBefore.Equal(t.NotBefore) && last.covers(kept) {
		if kept.Window != nil {
			missed = r.lastChance(t, *kept.Window, kept.NotBefore)
		}
		return false, missed
	}
	// A later time needs no new notice period, and an earlier one does.
	if fresh := first(now.Add(period)); fresh.Window != nil && fresh.NotBefore.Before(last.NotBefore) {
		t.issue(NoticeRescheduled, fresh, true)
	} else {
		t.issue(NoticeRescheduled, kept, false)
	}
	return true, time.Time{}
}

// covers reports whether an announcement is still true of the first possible
// start. An end that was absent may come into sight, and a far one go out of it.
func (a announcement) covers(start announcement) bool {
	if a.Window == nil || start.Window == nil {
		return a.Window == start.Window
	}
	was, is := a.Window.End, start.Window.End
	outOfSight := is.IsZero() && !was.Before(a.NotBefore.AddDate(1, 0, -1))
	return !start.Window.Begin.After(a.NotBefore) && (was.Equal(is) || was.IsZero() || outOfSight)
}

// openings remembers when each wave opens, for those of which that is known.
type openings struct {
	waves *strategy.Waves
	times []time.Time
}

// update returns the first wave whose opening is news, or -1.
func (o *openings) update(waves *strategy.Waves, count int) (news int) {
	if o.waves != waves {
		*o = openings{waves: waves}
	}
	news = -1
	// Waves before the current one have opened, which cannot change.
	for i := min(len(o.times), waves.Checkpoint().Wave); i < count; i++ {
		at, known := waves.Opens(i)
		if !known {
			o.times = o.times[:min(i, len(o.times))]
			break
		}
		if i == len(o.times) {
			o.times = append(o.times, at)
		} else if at.IsZero() || at.Equal(o.times[i]) {
			continue // It has opened as foreseen, or is still to.
		}
		o.times[i] = at
		if news < 0 {
			news = i
		}
	}
	return news
}

// announce reviews the tasks that may be due a notice, and reports whether any
// was. None is sent while nothing can start.
func (d *driver) announce(plan strategy.Plan, now time.Time) bool {
	if !d.header.Spec.notifies() || d.waves == nil || d.halted() || plan.Halt.Cause != "" || !d.policyRead || d.policyMissing {
		return false
	}
	if news := d.announced.update(d.waves, len(d.header.Spec.Waves)+1); news >= 0 {
		for _, t := range d.tasks {
			if t.Wave >= news && t.Wave < len(d.announced.times) {
				d.queueNotices(t)
			}
		}
	}
	var issued []*task
	sift(&d.unreviewed, inUnreviewed, func(t *task) bool {
		if t.State == Pending && t.Wave < len(d.announced.times) {
			ok, missed := d.review(t, d.announced.times[t.Wave], now)
			if d.timers.set(t, missed); ok {
				issued = append(issued, t)
			}
		}
		return false
	})
	if len(issued) > 0 {
		d.expect(issued, now)
	}
	for _, t := range issued {
		d.changed(t)
	}
	return len(issued) > 0
}

func (d *driver) queueNotices(t *task) {
	if d.header.Spec.notifies() && t.State == Pending {
		t.join(&d.unreviewed, inUnreviewed)
	}
	d.queueDelivery(t)
}

// expectation is a recent forecast's starts, by the task's place.
type expectation struct {
	made   time.Time
	starts []time.Time
}

// expect adds the forecast's start to notices that were just issued. A forecast
// costs as much as the fleet is large, so a few notices make do with a recent one.
func (d *driver) expect(issued []*task, now time.Time) {
	if len(d.tasks) <= 1000+20*len(issued) || now.Sub(d.expected.made).Abs() > time.Hour {
		d.expected = expectation{made: now}
		if s, err := d.simulate(d.errands, WhatIf{}, now); err == nil {
			for _, run := range s.runs {
				d.expected.starts = append(d.expected.starts, run.start)
			}
		}
	}
	for _, t := range issued {
		// Nothing else has seen this log yet.
		n := &t.Notices.Outbox[len(t.Notices.Outbox)-1]
		if starts := d.expected.starts; int(t.place) < len(starts) && !starts[t.place].Before(n.NotBefore) {
			n.Expected = starts[t.place]
		}
	}
}
