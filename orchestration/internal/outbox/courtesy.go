package outbox

import "time"

// This file has the notices that are only a courtesy. They promise nothing, so
// they hold no operation back, and one that is rejected is dropped.

// The types of notice that are a courtesy.
const (
	Reminder Type = "reminder"
	Started  Type = "started"
	Ended    Type = "ended"
)

// IsCourtesy reports whether a notice of this type promises nothing.
func (t Type) IsCourtesy() bool { return t == Reminder || t == Started || t == Ended }

// Remind issues the reminder if its time has come. Once the time announced has
// come too, it is too late for one.
func (l *Log) Remind(attempt int, now time.Time) *Log {
	if l == nil || l.RemindAt.IsZero() || now.Before(l.RemindAt) {
		return l
	}
	next := *l
	next.RemindAt = time.Time{}
	if now.Before(l.Last.NotBefore) {
		next.add(Notice{Attempt: attempt, Type: Reminder, Announcement: l.Last})
	}
	return &next
}

// Start tells that the attempt has started, unless that has been told since it was last announced.
func (l *Log) Start(attempt int, forced bool, now time.Time) *Log {
	if l == nil || l.StartTold {
		return l
	}
	next := *l
	next.StartTold = true
	next.OwesEnd = true
	notice := Notice{Attempt: attempt, Type: Started, Announcement: l.Last, Time: now}
	notice.Forced = forced
	next.add(notice)
	return &next
}

// End tells that the attempt has ended in a state, if its start was told.
func (l *Log) End(attempt int, state string, forced bool, now time.Time) *Log {
	if l == nil || !l.OwesEnd {
		return l
	}
	next := *l
	next.OwesEnd = false
	notice := Notice{Attempt: attempt, Type: Ended, Announcement: l.Last, Time: now, State: state}
	notice.Forced = forced
	next.add(notice)
	return &next
}
