// Package outbox keeps what a runtime's owner was told of an operation, and
// decides what they are due to be told. It does no I/O and reads no clock.
package outbox

import (
	"slices"
	"time"

	"github.com/drydock/drydock/window"
)

// Type says what a notice announces.
type Type string

// The types of notice that say when an operation may start, or that it will not.
const (
	Scheduled   Type = "scheduled"
	Rescheduled Type = "rescheduled"
	Canceled    Type = "canceled"
)

// Announcement is when an operation can first start.
type Announcement struct {
	NotBefore time.Time `json:"notBefore"`
	// Window is nil if the operation has none.
	Window *window.Span `json:"window,omitempty"`
	// Forced says that only a deadline lets it start then.
	Forced bool `json:"forced,omitempty"`
}

// Request is how a person has rescheduled an operation. The zero Request is not at all.
type Request struct {
	NotBefore time.Time `json:"notBefore,omitzero"`
	Immediate bool      `json:"immediate,omitempty"`
}

// Notice is a notice that has not been delivered.
type Notice struct {
	// Attempt and Number identify it: it is the Number-th notice of that attempt.
	Attempt int  `json:"attempt"`
	Number  int  `json:"number"`
	Type    Type `json:"type"`
	Announcement
	// Expected is the start that a forecast expected, or zero.
	Expected time.Time `json:"expected,omitzero"`
	// BeginsPeriod makes its delivery begin a notice period.
	BeginsPeriod bool `json:"fresh,omitempty"`
	// Time is when the operation started or ended, if that is what it tells. State is the one in which it ended.
	Time  time.Time `json:"time,omitzero"`
	State string    `json:"state,omitempty"`
}

// Log is one operation's notices. It is stored in the operation's record, so a
// notice is committed with the change that causes it.
//
// A Log never changes: its methods return a new one. A nil Log is empty.
type Log struct {
	// Issued counts this attempt's notices.
	Issued int `json:"issued,omitempty"`
	// Last is the latest announcement, and Asked the request that it allowed for.
	Last  Announcement `json:"last,omitzero"`
	Asked Request      `json:"asked,omitzero"`
	// PeriodEnd is the end of the notice period, once that has begun.
	PeriodEnd time.Time `json:"periodEnd,omitzero"`
	// RemindAt is when a reminder of the latest announcement is due, or zero if none is.
	RemindAt time.Time `json:"remindAt,omitzero"`
	// StartTold says that a start has been told since the latest announcement.
	// OwesEnd says that any has, and the end has not.
	StartTold bool `json:"startTold,omitempty"`
	OwesEnd   bool `json:"owesEnd,omitempty"`
	// Outbox is in the order of delivery. It may begin with notices of earlier attempts.
	Outbox []Notice `json:"outbox,omitempty"`
	// Rejection is the notifier's reason for rejecting the first in the outbox.
	Rejection string `json:"rejection,omitempty"`
}

// Undelivered is the number of notices in the outbox.
func (l *Log) Undelivered() int {
	if l == nil {
		return 0
	}
	return len(l.Outbox)
}

// Announced reports whether a notice of this attempt has been issued.
func (l *Log) Announced() bool { return l != nil && l.Issued > 0 }

// Told reports whether the attempt has been announced, and all its notices but courtesies are delivered.
func (l *Log) Told() bool {
	return l.Announced() && !slices.ContainsFunc(l.Outbox, func(n Notice) bool { return !n.Type.IsCourtesy() })
}

// Promised is the time before which an announced attempt must not start. An
// immediate one need not wait out the notice period.
func (l *Log) Promised(immediate bool) time.Time {
	if !immediate && l.PeriodEnd.After(l.Last.NotBefore) {
		return l.PeriodEnd
	}
	return l.Last.NotBefore
}

// ForNextAttempt returns the log with which the runtime's next attempt begins.
// It has the notices that are still to be delivered, so that they stay in order.
func (l *Log) ForNextAttempt() *Log {
	if l.Undelivered() == 0 {
		return nil
	}
	return &Log{Outbox: l.Outbox}
}

// CallOff tells that the attempt will not start after all, if it was announced.
func (l *Log) CallOff(attempt int) *Log {
	if !l.Announced() {
		return l
	}
	return l.issue(Notice{Attempt: attempt, Type: Canceled, Announcement: l.Last}, l.Asked)
}

func (l *Log) issue(n Notice, asked Request) *Log {
	var next Log
	if l != nil {
		next = *l
	}
	next.Last = n.Announcement
	next.Asked = asked
	next.RemindAt = time.Time{}
	next.StartTold = false
	next.add(n)
	return &next
}

// add puts a notice into the outbox of a log that nobody else has yet.
func (l *Log) add(n Notice) {
	l.Issued++
	n.Number = l.Issued
	l.Outbox = append(slices.Clip(l.Outbox), n)
}

// Expect adds a forecast's start to the newest notice, unless it is before the time announced.
func (l *Log) Expect(start time.Time) *Log {
	if len(l.Outbox) == 0 || start.Before(l.Last.NotBefore) {
		return l
	}
	next := *l
	next.Outbox = slices.Clone(l.Outbox)
	next.Outbox[len(next.Outbox)-1].Expected = start
	return &next
}

// Delivery is the moment at which a notice has been delivered.
type Delivery struct {
	// Attempt is the operation's latest.
	Attempt int
	At      time.Time
	// PeriodEnd is when a notice period ends that begins then.
	PeriodEnd time.Time
	// Remind is how long before the time announced a reminder is wanted, or zero.
	Remind time.Duration
}

// Delivered takes the first notice out of the outbox.
func (l *Log) Delivered(d Delivery) *Log {
	first, next := l.Outbox[0], l.withoutFirst()
	if first.Attempt != d.Attempt || first.Type != Scheduled && first.Type != Rescheduled {
		return next
	}
	if first.BeginsPeriod {
		next.PeriodEnd = d.PeriodEnd
	}
	if remindAt := first.NotBefore.Add(-d.Remind); d.Remind > 0 && first.Window != nil && remindAt.After(d.At) {
		next.RemindAt = remindAt
	}
	return next
}

func (l *Log) withoutFirst() *Log {
	next := *l
	next.Outbox = l.Outbox[1:]
	if len(next.Outbox) == 0 {
		next.Outbox = nil
	}
	next.Rejection = ""
	return &next
}

// Rejected notes that the notifier turned the first notice away. A courtesy is dropped. If it was the
// first word of an attempt that has since been called off, the runtime's owner
// has heard nothing and need hear nothing, so the attempt's notices are dropped.
// The attempt that may still start is live, which is zero if there is none.
func (l *Log) Rejected(reason string, live int) *Log {
	next := *l
	first := l.Outbox[0]
	if first.Type.IsCourtesy() {
		return l.withoutFirst()
	}
	if first.Type != Scheduled || first.Attempt == live {
		next.Rejection = reason
		return &next
	}
	next.Outbox = slices.DeleteFunc(slices.Clone(l.Outbox), func(n Notice) bool { return n.Attempt == first.Attempt })
	next.Rejection = ""
	return &next
}

// Dropped gives up all the notices but those of the attempt that may still
// start. That is live, which is zero if there is none.
func (l *Log) Dropped(live int) *Log {
	if l.Undelivered() == 0 || l.Outbox[0].Attempt == live {
		return l
	}
	next := *l
	next.Outbox = slices.DeleteFunc(slices.Clone(l.Outbox), func(n Notice) bool { return n.Attempt != live })
	next.Rejection = ""
	return &next
}
