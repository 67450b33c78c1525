// Package window says when maintenance may start.
//
// A [Window] is a set of times, written as people write them. A [Schedule] is
// windows minus freezes, and answers whether it is open, and what the next [Span]
// is. A [Policy] gives each [Runtime] its windows and freezes by its labels, and
// a [Calculator] applies it. Package windowtest checks a policy in a test.
//
// # The text form
//
// A window is "[days] [times] [zone]". Without days it is every day, and without
// times the whole day. Without a zone it is in the policy's, else in UTC, and
// never in the host's.
//
//	Sat 22:00-04:00 Europe/Berlin     ends on Sunday
//	Mon-Wed,Sat 10pm for 6h -08:00
//	2nd Tue +4d                       four days after the second Tuesday
//	last day 09:00-24:00
//	1st,3rd Mon
//	4th Thu of Nov +1d
//	every 2 weeks from 2027-01-10 02:00 for 4h
//	rrule FREQ=MONTHLY;BYDAY=-1FR except 2027-12-31 22:00-02:00
//	2026-12-21..2027-01-03            both dates included
//	Dec 21..Jan 3                     every year
//	Fri 22:00-Mon 06:00
//	2026-10-10T20:00:00Z..2026-10-11T00:00:00Z
//	2027-12-23 18:00..2028-01-03 08:00 Europe/Berlin
//	cron 0 2 * * 7 for 2h Asia/Tokyo
//	always
//	never
//
// JSON may also hold the object form: {days, begin, end, zone}, with duration in
// place of end and {rrule, from, except} in place of days, or {cron, duration, zone}.
//
// # When the clocks change
//
// "From-to" goes by the wall clock, and "for" by elapsed time. A time that the
// clocks skip means the first instant after the gap. A time that occurs twice
// means the first, so a window opens once; only the end of a freeze means the
// second, so that the freeze covers both.
//
// Zones are read from the system. A program that runs where there are no zone
// files, as in many containers, must import time/tzdata.
//
// # Limits
//
// A window's text has at most 1,024 bytes, also in its canonical form, and a window
// lasts at most 36,500 days. The N of "every N" and "+Nd" is at most 999, and a
// rule's INTERVAL and COUNT at most 1,000,000. A rule must occur within 100 years of
// its start. Times of day are in whole seconds, and instants and lengths are rounded
// up to a microsecond.
//
// A policy has at most 60,000 windows and freezes. A repeated text counts as a
// fifth, and a recurrence rule as two or more. One pattern has at most 64 KiB, and
// all of them about 8 MiB with their repeats written out. A guard's rest is at most
// 365 days.
//
// So that a search of ten years takes under a second, a policy's freezes and any one
// list of its windows may make about 5,400 separate spans a day, and a runtime's own
// about 1,800. The limits are lower if the windows differ in days or zone.
package window
