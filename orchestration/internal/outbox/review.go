package outbox

import "time"

// Situation is how a pending operation stands.
type Situation struct {
	Attempt int
	Request Request
	// PeriodEnd is when a notice period that began now would end.
	PeriodEnd time.Time
	// FirstStart says when the operation could first start, at or after a time.
	FirstStart func(from time.Time) Announcement
}

// Review issues the notice that an operation is due, and returns the log with
// it. If none is due it returns the same log, and the first start that keeps to
// what was promised, which is zero while a notice is still on its way.
func (l *Log) Review(s Situation) (*Log, Announcement) {
	notice := Notice{Attempt: s.Attempt, Type: Rescheduled}
	if !l.Announced() {
		notice.Type = Scheduled
		notice.Announcement = s.FirstStart(s.PeriodEnd)
		notice.BeginsPeriod = true
		return l.issue(notice, s.Request), Announcement{}
	}
	if !l.Told() {
		return l, Announcement{}
	}

	kept := s.FirstStart(l.Promised(s.Request.Immediate))
	fresh := s.FirstStart(s.PeriodEnd)
	earlier := fresh.Window != nil && fresh.NotBefore.Before(l.Last.NotBefore)
	sameRequest := l.Asked.Immediate == s.Request.Immediate && l.Asked.NotBefore.Equal(s.Request.NotBefore)
	// An earlier window is no reason to move an operation, but an earlier deadline is.
	forcedEarlier := earlier && fresh.Forced
	if sameRequest && l.Last.covers(kept) && !forcedEarlier {
		return l, kept
	}
	// A later time needs no new notice period, and an earlier one does.
	notice.Announcement = kept
	if earlier {
		notice.Announcement = fresh
		notice.BeginsPeriod = true
	}
	return l.issue(notice, s.Request), Announcement{}
}

// covers reports whether an announcement is still true of the first possible
// start. A schedule looks only a year ahead for a window's end. So an end that
// was absent may come into sight, and a far one may go out of it.
func (a Announcement) covers(start Announcement) bool {
	if a.Window == nil || start.Window == nil {
		return a.Window == start.Window
	}
	if start.Forced && !a.Forced {
		return false
	}
	was, is := a.Window.End, start.Window.End
	outOfSight := is.IsZero() && !was.Before(a.NotBefore.AddDate(1, 0, -1))
	return !start.Window.Begin.After(a.NotBefore) && (was.Equal(is) || was.IsZero() || outOfSight)
}
