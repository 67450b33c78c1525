package window_test

import (
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

const oneDay = 24 * time.Hour

func schedule(allow string, deny ...string) *window.Schedule {
	return window.NewSchedule(windows(allow), windows(deny...))
}

func TestNext(t *testing.T) {
	const none = "none"
	for _, c := range []struct {
		name       string
		schedule   *window.Schedule
		at         string
		need       time.Duration
		begin, end string
	}{
		{"no windows are never open", window.NewSchedule(nil, nil), "2026-06-10", 0, none, ""},
		{"nor is the zero window", window.NewSchedule([]window.Window{{}}, nil), "2026-06-10", 0, none, ""},
		{"a freeze always wins", schedule("always", "always"), "2026-06-10", 0, none, ""},
		{"whole days are one span", schedule("daily Europe/Berlin"), "2026-06-10", math.MaxInt64, "", ""},
		{"so is every minute", schedule("cron * * * * * for 1m Asia/Tokyo"), "2026-06-10", 0, "", ""},
		{"but for a repeated hour, which opens once", schedule("cron * * * * * for 1m Europe/Berlin"), "2026-06-10", 0, "2025-10-26 02:00", "2026-10-25 01:00"},
		{"a begin 366 days past is there", schedule("2025-06-09..2026-06-30"), "2026-06-10", 0, "2025-06-09", "2026-07-01"},
		{"an earlier one is absent", schedule("2025-06-09..2026-06-30"), "2026-06-10T00:00:00.000000001Z", 0, "", "2026-07-01"},
		{"an end 366 days on is there", schedule("2026-06-01..2027-06-10"), "2026-06-10", 0, "2026-06-01", "2027-06-11"},
		{"a later one is absent", schedule("2026-06-01..2027-06-10"), "2026-06-09T23:59:59.999999999Z", 0, "2026-06-01", ""},
		{"it counts from a begin to come", schedule("2030-01-01..2030-12-31"), "2026-06-10", 0, "2030-01-01", "2031-01-01"},
		{"an absent end is still an end", schedule("2026-01-01..2028-01-01"), "2026-06-10", 700 * oneDay, none, ""},
		{"ten years are searched", schedule("2036-06-10"), "2026-06-10", 0, "2036-06-10", "2036-06-11"},
		{"and no more", schedule("2036-06-11"), "2026-06-10", 0, none, ""},
		{"a nanosecond too little", schedule("10:00-11:00"), "2026-06-10T10:45:00.000000001Z", 15 * time.Minute, "2026-06-11 10:00", "2026-06-11 11:00"},
		{"the last nanosecond", schedule("10:00-11:00"), "2026-06-10T10:59:59.999999999Z", 1, "2026-06-10 10:00", "2026-06-10 11:00"},
		{"a negative need is none", schedule("10:00-11:00"), "2026-06-10 11:00", -time.Hour, "2026-06-11 10:00", "2026-06-11 11:00"},
		{"long enough only in autumn", schedule("Sun 01:00-04:00 Europe/Berlin"), "2026-06-10", 4 * time.Hour, "2026-10-24 23:00", "2026-10-25 03:00"},
		{"between yearly freezes", schedule("always", "Dec 21..Jan 3"), "2026-06-10", 300 * oneDay, "2027-01-04", "2027-12-21"},
		{"a window that began months ago", schedule("Jan 1 00:00 for 300d"), "2026-10-20", 0, "2026-01-01", "2026-10-28"},
		{"occurrences that outlast each other", schedule("Sat 10:00 for 3000d"), "2026-10-20", 0, "", ""},
		{"a range to a leap day", schedule("Feb 27..Feb 29"), "2027-01-01", 0, "2027-02-27", "2027-03-01"},
		{"2100 is no leap year", schedule("Feb 29"), "2097-01-01", 0, "2104-02-29", "2104-03-01"},
		{"before 1970", schedule("Sat 22:00-04:00"), "1969-07-20 01:00", 0, "1969-07-19 22:00", "1969-07-20 04:00"},
		{"after nanoseconds run out", schedule("Dec 25 Europe/Berlin"), "2300-06-01", 0, "2300-12-24 23:00", "2300-12-25 23:00"},
		{"an end in another zone", schedule("Sat 22:00 UTC until 04:00 Europe/Berlin"), "2026-10-20", 0, "2026-10-24 22:00", "2026-10-25 03:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, ok := c.schedule.Next(at(c.at), c.need)
			if assert.Equal(t, c.begin != none, ok, "found %s", got) && ok {
				assert.Equal(t, span(c.begin, c.end), got)
			}
		})
	}
}

func TestCronDays(t *testing.T) {
	for fields, want := range map[string][]int{ // June 2026 begins on a Monday
		"* * SAT-SUN":  {6, 7, 13, 14, 20, 21, 27, 28},
		"? * 6-7":      {6, 7, 13, 14, 20, 21, 27, 28},
		"* * 7-1":      {1, 7, 8, 14, 15, 21, 22, 28, 29},
		"* * 0-7/6":    {6, 7, 13, 14, 20, 21, 27, 28},
		"* * 1-7/6":    {1, 7, 8, 14, 15, 21, 22, 28, 29},
		"L * *":        {30},
		"1,L june *":   {1, 30},
		"29-2 * *":     {1, 2, 29, 30},
		"*/10 * *":     {1, 11, 21},
		"* * TUE#2,7L": {9, 28},
		"2 * Friday":   {2, 5, 12, 19, 26},
		"3 NOV-JUN *":  {3},
		"3 NOV-MAY *":  nil,
	} {
		var got []int
		for s := range schedule("cron 0 12 "+fields+" for 1h").Between(at("2026-06-01"), at("2026-07-01")) {
			got = append(got, s.Begin.Day())
		}
		assert.Equal(t, want, got, fields)
	}
}

func TestBetween(t *testing.T) {
	between := func(s *window.Schedule, from, to string) []window.Span {
		return slices.Collect(s.Between(at(from), at(to)))
	}
	nightly := schedule("22:00-04:00")
	assert.Equal(t, []window.Span{span("2026-06-09 22:00", "2026-06-10 04:00"), span("2026-06-10 22:00", "2026-06-11 04:00")},
		between(nightly, "2026-06-10", "2026-06-11"), "spans are whole")
	assert.Empty(t, between(nightly, "2026-06-10 04:00", "2026-06-10 22:00"))
	assert.Empty(t, between(nightly, "2026-06-10", "2026-06-10"))
	assert.Equal(t, []window.Span{{}}, between(schedule("always"), "2026-06-10", "2026-06-11"))
	assert.Equal(t, []window.Span{span("", "2040-01-01"), span("2040-01-02", "")},
		between(schedule("always", "2040-01-01"), "2026-06-10", "2050-01-01"), "an end in the period is there, however far off")
	for range nightly.Between(at("2026-06-10"), at("9999-01-01")) {
		break
	}
}

func TestAScheduleDescribesItself(t *testing.T) {
	p := policy(t, `{"zone": "Asia/Tokyo", "deny": ["Dec 25", "Dec 21..Jan 3 UTC"], "default": ["Sat 22:00-04:00", "Wed -05:00"]}`)
	s := window.NewCalculator(p, nil).Schedule(window.Runtime{Freezes: windows("Jul 4")})
	assert.Equal(t, windows("Sat 22:00-04:00 Asia/Tokyo", "Wed -05:00"), s.Windows())
	assert.Equal(t, windows("Dec 25 Asia/Tokyo", "Dec 21..Jan 3 UTC", "Jul 4 Asia/Tokyo"), s.Freezes())
	assert.Equal(t, "Asia/Tokyo", s.Location().String())
	assert.Equal(t, "Europe/Berlin", schedule("always", "Sat Europe/Berlin").Location().String())
	assert.Equal(t, time.UTC, schedule("always").Location())

	for when, want := range map[string]string{"2026-12-27": "Dec 21..Jan 3 UTC", "2026-07-04": "Jul 4 Asia/Tokyo", "2026-07-04 15:00": "never"} {
		freeze, ok := s.FreezeAt(at(when))
		assert.Equal(t, want, freeze.String())
		assert.Equal(t, want != "never", ok)
	}
}

func TestIgnoringWindowsOrFreezes(t *testing.T) {
	s := window.NewCalculator(policy(t, `{"default": "Sat Asia/Tokyo", "deny": "Dec 21..Jan 3"}`), nil).Schedule(window.Runtime{})
	monday, frozenMonday, frozenSaturday := at("2026-12-14"), at("2026-12-28"), at("2026-12-26")
	opens := func(s *window.Schedule) []bool {
		return []bool{s.Open(monday), s.Open(frozenMonday), s.Open(frozenSaturday)}
	}
	assert.Equal(t, []bool{false, false, false}, opens(s))
	assert.Equal(t, []bool{true, false, false}, opens(s.IgnoreWindows()))
	assert.Equal(t, []bool{false, false, true}, opens(s.IgnoreFreezes()))
	assert.Equal(t, []bool{true, true, true}, opens(s.IgnoreWindows().IgnoreFreezes()))
	assert.Same(t, s.IgnoreWindows(), s.IgnoreWindows().IgnoreWindows())
	assert.Same(t, s.IgnoreFreezes(), s.IgnoreFreezes())
	assert.Equal(t, s.Location(), s.IgnoreWindows().Location())
}

func TestTheHostsZoneChangesNothing(t *testing.T) {
	kiritimati, err := time.LoadLocation("Pacific/Kiritimati")
	require.NoError(t, err)
	defer func(host *time.Location) { time.Local = host }(time.Local)
	time.Local = kiritimati
	for _, c := range readCases(t) {
		if p, r, err := c.parse(); err == nil {
			c.At = c.At.Local()
			c.check(t, p, r)
		}
	}
}

func TestNextDoesNotAllocateOnceItHasSeenTheWeeks(t *testing.T) {
	s, times := schedule("Sat 22:00-04:00 Europe/Berlin"), scattered()
	assert.Zero(t, testing.AllocsPerRun(1, func() {
		for _, now := range times {
			s.Next(now, time.Hour)
		}
	}))
}

func TestAnswersDoNotDependOnWhatWasAskedBeforeOrBeside(t *testing.T) {
	allow := windows("Sat 22:00-04:00 Europe/Berlin", "Wed 02:00-03:00")
	shared := window.NewSchedule(allow, nil)
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i, now := range scattered()[:500] {
				now, need := now.AddDate(i%30*10, 0, 0), time.Duration((i+worker)%8)*time.Hour
				want, _ := window.NewSchedule(allow, nil).Next(now, need)
				got, _ := shared.Next(now, need)
				assert.Equal(t, want, got)
			}
		})
	}
	group.Wait()
}
