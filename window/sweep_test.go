package window_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

// The model knows nothing of offsets or their changes. It reads a zone's wall
// clock once a minute, and marks the minutes that a window covers. Minutes count
// from the model's start, and readings are minutes since 1970.
type model struct {
	start       time.Time
	minutes     int
	first, last map[int]int // the minutes that show a reading
	low, high   int         // of the readings
}

const minutesADay = 24 * 60

func reading(t time.Time, location *time.Location) int {
	t = t.In(location)
	return int(time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC).Unix() / 60)
}

func newModel(location *time.Location, start time.Time, days int) *model {
	m := &model{start: start, minutes: days * minutesADay, first: map[int]int{}, last: map[int]int{}, low: reading(start, location)}
	for i := range m.minutes {
		m.high = reading(m.time(i), location)
		if _, seen := m.first[m.high]; !seen {
			m.first[m.high] = i
		}
		m.last[m.high] = i
	}
	return m
}

func (m *model) time(minute int) time.Time { return m.start.Add(time.Duration(minute) * time.Minute) }

func (m *model) find(r int, second bool) int {
	if i, shown := m.last[r]; shown && second {
		return i
	}
	for ; r <= m.high; r++ {
		if i, shown := m.first[r]; shown {
			return i
		}
	}
	return m.minutes
}

// sample is a window's text, and what the model takes it to mean.
type sample struct {
	text    string
	on      func(date time.Time) bool
	begins  []int // minutes after midnight
	length  int
	elapsed bool
}

func (m *model) mark(open []bool, s sample, freeze bool) {
	for midnight := (m.low/minutesADay + 1) * minutesADay; midnight < m.high; midnight += minutesADay {
		exists := false
		for r := midnight; r < midnight+minutesADay && !exists; r++ {
			_, exists = m.first[r]
		}
		if !exists || !s.on(time.Unix(int64(midnight)*60, 0).UTC()) {
			continue
		}
		for _, begin := range s.begins {
			from := m.find(midnight+begin, false)
			to := min(from+s.length, m.minutes)
			if !s.elapsed {
				to = m.find(midnight+begin+s.length, freeze)
			}
			for i := from; i < to; i++ {
				open[i] = !freeze
			}
		}
	}
}

// sampler draws windows that tend to begin or end near a wall-clock time.
type sampler struct {
	*rand.Rand
	near time.Time
}

func (g sampler) date() time.Time { return g.near.Truncate(24*time.Hour).AddDate(0, 0, g.IntN(4)-2) }

func (g sampler) clock() int {
	if g.IntN(4) == 0 {
		return g.IntN(minutesADay)
	}
	return (g.near.Hour()*60 + g.near.Minute() + 15*(g.IntN(17)-8) + minutesADay) % minutesADay
}

func hhmm(minutes int) string { return fmt.Sprintf("%02d:%02d", minutes/60, minutes%60) }

func (g sampler) days() (string, func(time.Time) bool) {
	a, n := g.date(), g.IntN(4)
	b := a.AddDate(0, 0, n)
	nth := func(d time.Time) int { return (d.Day() - 1) / 7 }
	last := func(d time.Time) bool { return d.AddDate(0, 0, 7).Month() != d.Month() }
	switch g.IntN(9) {
	case 0:
		return a.Format("Mon-") + b.Format("Mon"), func(d time.Time) bool { return int(d.Weekday()-a.Weekday()+7)%7 <= n }
	case 1:
		return a.Format("2006-01-02..") + b.Format("2006-01-02"), func(d time.Time) bool { return !d.Before(a) && !d.After(b) }
	case 2:
		return a.Format("Jan 2..") + b.Format("Jan 2"), func(d time.Time) bool { return !d.Before(a) && !d.After(b) }
	case 3:
		return fmt.Sprintf("%s %s +%dd", []string{"1st", "2nd", "3rd", "4th", "5th"}[nth(a)], a.Format("Mon"), n), func(d time.Time) bool {
			d = d.AddDate(0, 0, -n)
			return d.Weekday() == a.Weekday() && nth(d) == nth(a)
		}
	case 4:
		return a.Format("last Mon"), func(d time.Time) bool { return d.Weekday() == a.Weekday() && last(d) }
	case 5:
		return a.Format("day 2"), func(d time.Time) bool { return d.Day() == a.Day() }
	case 6:
		return fmt.Sprintf("last day -%dd", n), func(d time.Time) bool { return d.AddDate(0, 0, n+1).Day() == 1 }
	}
	return "daily", func(time.Time) bool { return true }
}

func (g sampler) sample() (s sample) {
	s.text, s.on = g.days()
	begin, end := g.clock(), g.clock()
	s.begins = []int{begin}
	switch g.IntN(7) {
	case 0:
		s.begins, s.length = []int{0}, minutesADay
	case 1:
		s.length, s.elapsed = 1+g.IntN([]int{200, 4000}[g.IntN(2)]), true
		s.text += fmt.Sprintf(" %s for %dm", hhmm(begin), s.length)
	case 2:
		a, n := g.date(), 2+g.IntN(2)
		s.text = fmt.Sprintf("%s %s-%s %s", a.Format("Mon"), hhmm(begin), a.AddDate(0, 0, n).Format("Mon"), hhmm(end))
		s.on, s.length = func(d time.Time) bool { return d.Weekday() == a.Weekday() }, n*minutesADay+end-begin
	case 3:
		step, hours, a, b := []int{7, 20, 30, 60}[g.IntN(4)], 1+g.IntN(5), g.date(), g.date()
		s = sample{length: 1 + g.IntN(70), elapsed: true, on: func(d time.Time) bool { return d.Day() == a.Day() || d.Weekday() == b.Weekday() }}
		s.text = fmt.Sprintf("cron */%d %d-%d %d * %d for %dm", step, begin/60, (begin/60+hours)%24, a.Day(), b.Weekday(), s.length)
		for h := range hours + 1 {
			for minute := 0; minute < 60; minute += step {
				s.begins = append(s.begins, (begin/60+h)%24*60+minute)
			}
		}
	default:
		s.text += " " + hhmm(begin) + "-" + hhmm(end)
		if s.length = end - begin; end <= begin {
			s.length += minutesADay
		}
	}
	return s
}

// compare draws a schedule, and checks all of its answers against the model's.
func (m *model) compare(t *testing.T, g sampler, zone string) {
	open := make([]bool, m.minutes)
	var lists [2][]string
	for kind, count := range []int{1 + g.IntN(3), g.IntN(3)} {
		for range count {
			s := g.sample()
			m.mark(open, s, kind == 1)
			lists[kind] = append(lists[kind], s.text+" "+zone)
		}
	}
	about := fmt.Sprintf("allow %s, deny %s", strings.Join(lists[0], "; "), strings.Join(lists[1], "; "))
	schedule := window.NewSchedule(throughJSON(t, windows(lists[0]...)), windows(lists[1]...))

	// The model misses windows that began before it, so its first days don't count.
	low, high := 6*minutesADay, m.minutes-minutesADay
	clip := func(s window.Span) window.Span {
		if s.Begin.Before(m.time(low)) {
			s.Begin = m.time(low)
		}
		if s.End.IsZero() || s.End.After(m.time(high)) {
			s.End = m.time(high)
		}
		return s
	}
	var want, got []window.Span
	for i := low; i < high; i++ {
		if begin := i; open[i] {
			for i < high && open[i] {
				i++
			}
			want = append(want, window.Span{Begin: m.time(begin), End: m.time(i)})
		}
	}
	// Next goes first, with needs in any order, while little is remembered.
	for range 8 {
		minute, need := low+g.IntN(high-low), time.Duration(g.IntN([]int{1, 90, 2000}[g.IntN(3)]))*time.Minute
		now := m.time(minute)
		next, ok := schedule.Next(now, need)
		if i := slices.IndexFunc(want, func(s window.Span) bool {
			return s.End.After(now) && min(s.End.Sub(s.Begin), s.End.Sub(now)) >= need
		}); i >= 0 {
			require.True(t, ok, about)
			require.Equal(t, want[i], clip(next), "%s: at %s with need %s", about, now, need)
		} else {
			require.True(t, !ok || clip(next).End.Equal(m.time(high)), "%s: at %s with need %s found %s", about, now, need, next)
		}
	}
	for s := range schedule.Between(m.time(low), m.time(high)) {
		got = append(got, clip(s))
	}
	require.Equal(t, want, got, about)
	for range 8 {
		minute := low + g.IntN(high-low)
		require.Equal(t, open[minute], schedule.Open(m.time(minute)), "%s: at %s", about, m.time(minute))
		_, frozen := schedule.FreezeAt(m.time(minute))
		require.Equal(t, !frozen, schedule.IgnoreWindows().Open(m.time(minute)), about)
	}
}

// clockChanges returns the first quarter of an hour after each change in a year.
func clockChanges(location *time.Location, year int) (changes []time.Time) {
	jumps := func(t time.Time, d time.Duration) bool {
		return reading(t.Add(d), location)-reading(t, location) != int(d.Minutes())
	}
	for day := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == year; day = day.AddDate(0, 0, 1) {
		if t := day; jumps(day, 24*time.Hour) {
			for !jumps(t, 15*time.Minute) {
				t = t.Add(15 * time.Minute)
			}
			changes = append(changes, t.Add(15*time.Minute))
		}
	}
	return changes
}

func TestSchedulesAgreeWithANaiveModelAroundClockChanges(t *testing.T) {
	for zone, years := range map[string][]int{
		"America/Santiago": {2021, 2040}, "Africa/Cairo": {2010, 2041}, "America/Havana": {2012, 2044},
		"Australia/Lord_Howe": {2019, 2040}, "Antarctica/Troll": {2016, 2052}, "Pacific/Apia": {2011},
		"Asia/Beirut": {2022, 2039}, "Europe/Berlin": {1996, 2040}, "Europe/Dublin": {2018, 2100},
		"America/St_Johns": {2006, 2040}, "America/Sao_Paulo": {2017}, "Africa/Casablanca": {2013, 2040},
		"Pacific/Chatham": {2020, 2048}, "America/Nuuk": {2023, 2042}, "Pacific/Kiritimati": {1994},
		"Pacific/Kwajalein": {1993}, "Asia/Pyongyang": {2015, 2018}, "Antarctica/Casey": {2010},
	} {
		t.Run(zone, func(t *testing.T) {
			location, err := time.LoadLocation(zone)
			require.NoError(t, err)
			for _, year := range years {
				moments := clockChanges(location, year)
				require.NotEmpty(t, moments, "the clocks do not change in %d", year)
				if year > 2037 && year%4 == 0 {
					moments = append(moments, time.Date(year, 12, 31, 12, 0, 0, 0, time.UTC))
				}
				for _, moment := range moments {
					m := newModel(location, moment.AddDate(0, 0, -9), 13)
					near := time.Unix(int64(reading(moment.Add(-time.Minute), location)+1)*60, 0).UTC()
					g := sampler{rand.New(rand.NewPCG(uint64(moment.Unix()), 1)), near}
					for range 40 {
						m.compare(t, g, zone)
					}
				}
			}
		})
	}
}

func TestSchedulesAgreeWithANaiveModelOverMonths(t *testing.T) {
	const zone = "America/New_York"
	location, err := time.LoadLocation(zone)
	require.NoError(t, err)
	m := newModel(location, at("2027-10-20"), 150)
	random := rand.New(rand.NewPCG(2, 2))
	for range 100 {
		m.compare(t, sampler{random, m.time(random.IntN(m.minutes))}, zone)
	}
}
