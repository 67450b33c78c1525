package ical_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/ical"
	"github.com/drydock/drydock/window"
)

// calendar wraps events, whose lines are joined by spaces and which all have one UID and summary.
func calendar(events ...string) string {
	var text strings.Builder
	for _, e := range events {
		text.WriteString("BEGIN:VEVENT\nUID:1\nSUMMARY:Patching\n" + strings.NewReplacer(" ", "\n", "~", " ").Replace(e) + "\nEND:VEVENT\n")
	}
	return "BEGIN:VCALENDAR\n" + text.String() + "END:VCALENDAR\n"
}

func inBerlin(text string) ([]window.Window, error) {
	c, err := ical.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return c.Windows("Europe/Berlin")
}

// readable gives the windows of calendars, joined by " | ".
var readable = map[string]string{
	calendar("DTSTART:20270506"):                              "2027-05-06 Europe/Berlin",
	calendar("DTSTART;TZID=Asia/Tokyo:20270506 DURATION:P1W"): "2027-05-06..2027-05-12 Europe/Berlin",
	calendar("DTSTART:20270506 DURATION:PT48H"):               "2027-05-06..2027-05-07 Europe/Berlin",
	calendar("DTSTART:20270327T120000 DURATION:P1DT1H"):       "2027-03-27T11:00:00Z..2027-03-28T11:00:00Z",
	calendar("DTSTART:20270328T023000 DURATION:PT1H"):         "2027-03-28T01:30:00Z..2027-03-28T02:30:00Z",
	calendar("DTSTART:20271031T023000 DURATION:PT1H"):         "2027-10-31T00:30:00Z..2027-10-31T01:30:00Z",
	calendar(`DTSTART;TZID="Tokyo~Standard~Time":20270109T090000 DTEND;TZID=/example.org/1/Europe/London:20270109T020000`): "2027-01-09T00:00:00Z..2027-01-09T02:00:00Z",
	calendar(`DTSTART:20270506 ATTENDEE;CN=a"b:x BEGIN:VALARM DURATION:PT15M END:VALARM`):                                  "2027-05-06 Europe/Berlin",

	// The start always occurs, and counts.
	calendar("DTSTART:20270104 RRULE:FREQ=WEEKLY;BYDAY=SA;COUNT=3"): "rrule FREQ=WEEKLY;BYDAY=SA;UNTIL=20270116 from 2027-01-09 Europe/Berlin | 2027-01-04 Europe/Berlin",
	calendar("DTSTART:20270104 RRULE:FREQ=WEEKLY;BYDAY=SA;COUNT=1"): "2027-01-04 Europe/Berlin",
	calendar("DTSTART:20270104 RRULE:FREQ=DAILY;UNTIL=20270101"):    "2027-01-04 Europe/Berlin",

	calendar("DTSTART:20270104 RRULE:FREQ=DAILY;UNTIL=20270105T230000Z"):                     "rrule FREQ=DAILY;UNTIL=20270106 from 2027-01-04 Europe/Berlin",
	calendar("DTSTART:20270104 RRULE:FREQ=DAILY;UNTIL=20270106T235959Z"):                     "rrule FREQ=DAILY;UNTIL=20270106 from 2027-01-04 Europe/Berlin",
	calendar("DTSTART:20270104T220000 DURATION:PT2H RRULE:UNTIL=20270106T215959;FREQ=DAILY"): "rrule FREQ=DAILY;UNTIL=20270105 from 2027-01-04 22:00 for 2h Europe/Berlin",
	calendar("DTSTART:20270108T220000Z DURATION:P2DT8H RRULE:FREQ=WEEKLY"):                   "every week from 2027-01-08 22:00-06:00 +3d UTC",

	// An EXDATE may be in another zone, a date, the start, or no occurrence at all.
	calendar("DTSTART:20270104T003000 DURATION:PT1H RRULE:FREQ=WEEKLY EXDATE:20270110T233000Z,20270104T003000 EXDATE;VALUE=DATE:20270125 EXDATE:20270119T003000,20270201T090000"): "every week from 2027-01-18 except 2027-01-25 00:30 for 1h Europe/Berlin",
	calendar("DTSTART:20270104 RDATE:20270201,20270301 EXDATE:20270104,20270301"):                                                                                                 "2027-02-01 Europe/Berlin",
	calendar("DTSTART:20270104T100000Z DURATION:PT1H RDATE;VALUE=PERIOD:20270105T100000Z/PT2H,20270106T100000Z/20270106T130000Z RDATE:20270107"): "" +
		"2027-01-04T10:00:00Z..2027-01-04T11:00:00Z | 2027-01-05T10:00:00Z..2027-01-05T12:00:00Z | 2027-01-06T10:00:00Z..2027-01-06T13:00:00Z | 2027-01-07T10:00:00Z..2027-01-07T11:00:00Z",

	calendar("RECURRENCE-ID;TZID=America/New_York:20270111T000000 DTSTART:20270113", "DTSTART:20270104 RRULE:FREQ=WEEKLY"): "2027-01-13 Europe/Berlin | every week from 2027-01-04 except 2027-01-11 Europe/Berlin",
	calendar("RECURRENCE-ID:20270111 DTSTART:20270113"):                                                                    "2027-01-13 Europe/Berlin",
	calendar("DTSTART:20270104", "DTSTART:20270105"):                                                                       "2027-01-04 Europe/Berlin | 2027-01-05 Europe/Berlin",
	calendar("DTSTART:20270105 SEQUENCE:2", "DTSTART:20270104 SEQUENCE:1"):                                                 "2027-01-05 Europe/Berlin",
}

func TestEventsBecomeWindows(t *testing.T) {
	for text, want := range readable {
		windows, err := inBerlin(text)
		require.NoError(t, err, text)
		var texts []string
		for _, w := range windows {
			texts = append(texts, w.String())
		}
		assert.Equal(t, want, strings.Join(texts, " | "), text)
	}
}

var unreadable = map[string]string{
	calendar("DTEND:20270104"):                                                               `"Patching": it has no DTSTART`,
	calendar("DTSTART:2027-01-04"):                                                           `"Patching": DTSTART: "2027-01-04" is not a date`,
	calendar("DTSTART:20270104 DTSTART:20270105"):                                            `"Patching": it has DTSTART twice`,
	calendar("DTSTART:20270104T100000"):                                                      `"Patching": it takes no time`,
	calendar("DTSTART:20270104 DTEND:20270103"):                                              `"Patching": it ends before it starts`,
	calendar("DTSTART:20270104 DTEND:20270104T100000"):                                       `"Patching": one of its start and its end is a date`,
	calendar("DTSTART:20270104 DTEND:20270105 DURATION:P1D"):                                 `"Patching": it has both`,
	calendar("DTSTART:20270104 DURATION:-P1D"):                                               `"Patching": "-P1D" is not a duration`,
	calendar("DTSTART:20270104 DURATION:PT5H"):                                               `"Patching": it starts on a date, but does not last whole days`,
	calendar("DTSTART;TZID=Customized~Time~Zone:20270104T100000"):                            `"Patching": its zone "Customized Time Zone" is neither`,
	calendar("DTSTART;TZID=GMT+0100:20270104T100000"):                                        `"Patching": its zone "GMT+0100" is neither`,
	calendar("DTSTART:20270104 RRULE:FREQ=HOURLY"):                                           `"Patching": the rule's FREQ cannot be "HOURLY"`,
	calendar("DTSTART:20270104 RRULE:FREQ=DAILY;COUNT=2;UNTIL=20270110"):                     `"Patching": the rule has more than one of COUNT and UNTIL`,
	calendar("DTSTART:20270104 RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"):                   `"Patching": its rule does not occur`,
	calendar("DTSTART:20270104 RRULE:FREQ=DAILY EXRULE:FREQ=WEEKLY"):                         `"Patching": EXRULE is not supported`,
	calendar("DTSTART:20270104 RRULE:FREQ=DAILY EXDATE:tomorrow"):                            `"Patching": EXDATE: "tomorrow" is not a date`,
	calendar("DTSTART:20270104 RECURRENCE-ID;RANGE=THISANDFUTURE:20270104"):                  `"Patching": a change to all later occurrences`,
	calendar("DTSTART:20270104 RRULE:FREQ=WEEKLY; BYDAY=SA"):                                 `at the line "BYDAY=SA" of the event "Patching"`,
	calendar("DTSTART:20270104 BEGIN:VEVENT DTSTART:20270105 END:VEVENT"):                    "another event inside it",
	calendar("DTSTART:20270104 STATUS:CANCELLED", "RECURRENCE-ID:20270104 DTSTART:20270105"): "no events but canceled ones",
	calendar(): "has no events",
	strings.TrimSuffix(calendar("DTSTART:20270104"), "END:VCALENDAR\n"): "cut off",
	calendar("DTSTART:20270104") + calendar("DTSTART:20270105"):         "a file of its own",
}

func TestWhatCannotBeReadRightlyIsRefused(t *testing.T) {
	for text, want := range unreadable {
		_, err := inBerlin(text)
		assert.ErrorContains(t, err, want, text)
	}
	_, err := inBerlin(calendar(slices.Repeat([]string{"DTSTART:20270104 RRULE:FREQ=YEARLY;COUNT=9000"}, 100)...))
	assert.ErrorContains(t, err, "past the limit")
}

func TestASeriesMayLeaveOutMoreDatesThanOneWindowCanHold(t *testing.T) {
	start := time.Date(2027, 1, 5, 22, 0, 0, 0, time.UTC)
	event := "DTSTART:20270105T220000Z DURATION:PT1H RRULE:FREQ=DAILY;INTERVAL=3;COUNT=900"
	var want []window.Span
	for i := range 900 {
		if begin := start.AddDate(0, 0, 3*i); i%5 < 3 {
			event += begin.Format(" EXDATE:20060102T150405Z")
		} else {
			want = append(want, window.Span{Begin: begin, End: begin.Add(time.Hour)})
		}
	}
	windows, err := inBerlin(calendar(event))
	require.NoError(t, err)
	assert.Equal(t, want, slices.Collect(window.NewSchedule(windows, nil).Between(start, start.AddDate(10, 0, 0))))
}

func FuzzCalendar(f *testing.F) {
	for _, seeds := range []map[string]string{readable, unreadable} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		windows, err := inBerlin(text)
		require.True(t, err != nil || len(windows) > 0)
		for _, w := range windows {
			again, err := window.Parse(w.String())
			require.NoError(t, err)
			require.Equal(t, w, again)
			inTokyo, err := w.In("Asia/Tokyo")
			require.NoError(t, err)
			require.Equal(t, w, inTokyo, "it has a zone of its own")
			require.NotEqual(t, "never", fmt.Sprint(w))
		}
	})
}
