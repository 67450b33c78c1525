package window_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

func spansIn2027(allow, deny []window.Window) []window.Span {
	return slices.Collect(window.NewSchedule(allow, deny).Between(at("2027-01-01"), at("2028-01-01")))
}

func TestNewFormsMeanWhatTheirOldSpellingsDo(t *testing.T) {
	for text, same := range map[string][]string{
		"1st,3rd Mon 02:00-05:00":                            {"1st Mon 02:00-05:00", "3rd Mon 02:00-05:00"},
		"day 29..31 22:00-02:00":                             {"day 29 22:00-02:00", "day 30 22:00-02:00", "day 31 22:00-02:00"},
		"rrule FREQ=MONTHLY;BYDAY=SU,-1FR 01:00-02:30":       {"Sun 01:00-02:30", "last Fri 01:00-02:30"},
		"last Sun of Mar,Oct 01:00-02:30":                    {"2027-03-28 01:00-02:30", "2027-10-31 01:00-02:30"},
		"Mar 26 00:00-00:00 +4d":                             {"Mar 26..Mar 29"},
		"2027-03-28 02:30..2027-10-31 02:30":                 {"2027-03-28 02:30-24:00", "2027-03-29..2027-10-30", "2027-10-31 00:00-02:30"},
		"Sat from 2027-12-10 except 2027-12-18":              {"2027-12-11", "2027-12-25", "2028-01-01"},
		"Dec 21..Dec 28 except 2027-12-21,2027-12-24":        {"2027-12-22..2027-12-23", "2027-12-25..2027-12-28"},
		"4th Thu of Nov +1d from 2027-11-26":                 {"2027-11-26"},
		"rrule FREQ=DAILY;COUNT=2 from 2027-03-28 2:00-2:30": {"2027-03-29 02:00-02:30"},
	} {
		inBerlin := func(texts ...string) []window.Window {
			return many(len(texts), func(i int) string { return texts[i] + " Europe/Berlin" })
		}
		require.NotEmpty(t, spansIn2027(inBerlin(text), nil), text)
		assert.Equal(t, spansIn2027(inBerlin(same...), nil), spansIn2027(inBerlin(text), nil), text)
		assert.Equal(t, spansIn2027(windows("2027-01-01..2027-12-30"), inBerlin(same...)), spansIn2027(windows("2027-01-01..2027-12-30"), inBerlin(text)), "as a freeze: %s", text)
	}
}

func TestALongWindowEndsByTheClockOfItsEnd(t *testing.T) {
	next, ok := schedule("2027-01-01 08:00..2027-07-01 08:00 America/New_York").Next(at("2027-01-02"), 0)
	require.True(t, ok)
	assert.Equal(t, span("2027-01-01 13:00", "2027-07-01 12:00"), next)
}

func TestAnUntilInstantIsJudgedInThePolicysZone(t *testing.T) {
	const rule = `"rrule FREQ=DAILY;UNTIL=20270106T030000Z from 2027-01-05 22:00-23:00"`
	_, err := window.ParsePolicy([]byte(`{"zone": "America/Los_Angeles", "deny": ` + rule + `}`))
	assert.ErrorContains(t, err, "deny: the rule never occurs: in America/Los_Angeles")

	s := window.NewCalculator(policy(t, `{"zone": "America/New_York", "default": `+rule+`}`), nil).Schedule(window.Runtime{})
	assert.Equal(t, []window.Span{span("2027-01-06 03:00", "2027-01-06 04:00")}, slices.Collect(s.Between(at("2027-01-01"), at("2028-01-01"))))
}

func TestInGivesAZoneOnlyToAWindowThatNeedsOne(t *testing.T) {
	for text, want := range map[string]string{"Sat": "Sat Asia/Tokyo", "Sat UTC": "Sat UTC", "always": "always", "never": "never"} {
		w, err := window.MustParse(text).In(" asia/tokyo ")
		require.NoError(t, err)
		assert.Equal(t, want, w.String())
	}
	_, err := window.MustParse("Sat").In("ET")
	assert.ErrorContains(t, err, "America/New_York")
}

func TestOnlyWhatTheFirstReleaseCannotReadIsInFormat2(t *testing.T) {
	for want, texts := range map[int][]string{
		1: {
			"never", "always", "every Sat & su", "2nd Tue of the month +4d", "day 5..5", "Fri 22:00-06:00 +3d", "Sat 22:00 for 90d",
			"cron 0 3 1,15 MAR TUE#1,TUE#3 for 1h", "cron(0 3 ? * 3#2 *) for 3h", "2027-12-23 18:00..2027-12-24 08:00",
		},
		2: {
			"every 2 weeks from 2027-01-10", "1st,3rd Mon", "day 1..2", "last Mon of May", "rrule FREQ=WEEKLY;BYDAY=SA",
			"Sat from 2027-01-01", "Sat except 2027-01-02", "2027-12-23 18:00..2027-12-25 08:00", "Fri 22:00-06:00 +8d",
		},
	} {
		for _, text := range texts {
			assert.Equal(t, want, window.MustParse(text).StoredFormat(), text)
			for _, form := range []string{`{"deny": %q}`, `{"default": ["Sat", %q]}`, `{"rules": [{"allow": %q}]}`, `{"rules": [{}, {"deny": %q}]}`} {
				assert.Equal(t, want, policy(t, fmt.Sprintf(form, text)).StoredFormat(), form, text)
			}
		}
	}
	assert.Equal(t, 1, policy(t, `{"rules": [{"days": "1st Mon"}]}`).StoredFormat())
	assert.Equal(t, 2, policy(t, `{"rules": [{"days": "1st,3rd Mon"}]}`).StoredFormat())
	assert.Equal(t, 2, policy(t, `{"default": {"days": "day 1..5"}}`).StoredFormat())
	assert.Equal(t, 1, (*window.Policy)(nil).StoredFormat())
}

func TestLintOfRecurrences(t *testing.T) {
	for text, want := range map[string]string{
		"rrule FREQ=WEEKLY;COUNT=3 from 2026-01-03":            "wholly in the past",
		"rrule FREQ=YEARLY;UNTIL=20270401 from 2020-05-01":     "wholly in the past",
		"2026-10-01 18:00..2026-12-01 08:00":                   "wholly in the past",
		"last Sun of Mar 02:00-02:30 Europe/Berlin":            "does not occur on 2027-03-28",
		"every 7 days from 2027-01-03 2:00-2:30 Europe/Berlin": "does not occur on 2027-03-28",
		"every 2 weeks from 2027-01-10 02:00 for 10m":          "shorter than the 20m needed",
		"every 2 weeks from 2027-01-09 except 2027-01-10":      "would not begin on 2027-01-10 anyway",
		"cron 0 3 ? * 3#2 for 3h":                              "AWS or Quartz",
		"cron 0 3 ? * MON,6L for 3h":                           "AWS or Quartz",
		"cron 0 3 ? * TUE#2 for 3h":                            "",
		"cron 0 3 1 * ? for 3h":                                "",
		"cron(0 3 ? * 3#2 *) for 3h":                           "",
		"rrule FREQ=YEARLY;UNTIL=20270501 from 2020-05-01":     "",
		"2026-10-01 18:00..2027-12-01 08:00":                   "",
		"every 2 weeks from 2027-01-09 except 2027-01-23":      "",
	} {
		problems := policy(t, fmt.Sprintf(`{"default": %q}`, text)).Lint(at("2027-01-04"), window.LintOptions{Need: 20 * time.Minute})
		if want == "" {
			assert.Empty(t, problems, text)
		} else if assert.Len(t, problems, 1, text) {
			assert.Contains(t, problems[0].Message, want)
		}
	}
}

func TestAPolicyKeepsItsCalendarsEventsAndNotTheirNames(t *testing.T) {
	calendars := func(name, zone string) ([]window.Window, error) {
		if name != "holidays" {
			return nil, errors.New("one fault\nand another")
		}
		return windows("2020-01-01 "+zone, "2027-04-10 "+zone), nil
	}
	p, err := window.ParsePolicyWithCalendars([]byte(`{"zone": "Europe/Berlin", "deny": [{"calendar": "holidays"}, "2020-02-02"],
		"default": {"calendar": "holidays", "zone": "Asia/Tokyo"}}`), calendars)
	require.NoError(t, err)
	data, err := json.Marshal(p)
	require.NoError(t, err)
	assert.JSONEq(t, `{"zone": "Europe/Berlin", "deny": ["2020-01-01 Europe/Berlin", "2027-04-10 Europe/Berlin", "2020-02-02"],
		"default": ["2020-01-01 Asia/Tokyo", "2027-04-10 Asia/Tokyo"]}`, string(data))
	assert.EqualError(t, p.Lint(at("2027-01-04"), window.LintOptions{}), `deny[1]: "2020-02-02" is wholly in the past`)
	assert.ErrorContains(t, p.Lint(at("2027-01-14"), window.LintOptions{}), `deny[0]: the calendar "holidays" is running out`)

	_, err = window.ParsePolicyWithCalendars([]byte(`{"deny": {"calendar": "other"}}`), calendars)
	assert.EqualError(t, err, "deny: one fault\ndeny: and another")
}

// hardRules are the kinds of window whose dates cost most to find. Each gives as
// many different ones as are asked for.
var hardRules = map[string]func(i int) string{
	"every day": func(i int) string {
		return fmt.Sprintf("rrule FREQ=DAILY;UNTIL=99990101 from %s %s for 1s Europe/Berlin", daysBefore2026(i), hhmm(i%1440))
	},
	"sparse": func(i int) string {
		return fmt.Sprintf("rrule FREQ=MONTHLY;BYDAY=5MO,-5TU from %s 01:00 for 1s Europe/Berlin", daysBefore2026(i))
	},
	"position in a year": func(i int) string {
		return fmt.Sprintf("rrule FREQ=YEARLY;BYDAY=MO,TU,WE,TH,FR,SA,SU;BYSETPOS=-1 from %s 01:00 for 1s Europe/Berlin", daysBefore2026(i))
	},
	"decades long": func(i int) string {
		return fmt.Sprintf("rrule FREQ=YEARLY;BYDAY=MO,TU,WE,TH,FR,SA,SU;BYSETPOS=366;UNTIL=19530101 from %s 01:00 for 30000d Europe/Berlin",
			at("1952-12-01").AddDate(0, 0, -i).Format(time.DateOnly))
	},
	"ends years later": func(i int) string {
		return fmt.Sprintf("%s 01:00..2050-01-01 01:00 %s", daysBefore2026(i), []string{"Europe/Berlin", "America/Santiago"}[i%2])
	},
}

func daysBefore2026(n int) string { return at("2026-01-01").AddDate(0, 0, -n).Format(time.DateOnly) }

// largestPolicy returns the policy with as many of the windows as the limits allow, to within a tenth.
func largestPolicy(t testing.TB, text func(i int) string) (p *window.Policy) {
	for n := 1; ; n += n/10 + 1 {
		next, err := window.NewPolicy(window.PolicySpec{Default: many(n, text), Deny: windows("always")})
		if err != nil {
			require.ErrorContains(t, err, "limit")
			return p
		}
		p = next
	}
}

func TestRulesCountTowardsTheLimits(t *testing.T) {
	for name, text := range hardRules {
		assert.NoError(t, window.Runtime{Windows: many(1, text)}.Validate(), name)
		assert.ErrorContains(t, window.Runtime{Windows: many(2000, text)}.Validate(), "too dense to search", name)
	}

	counted := many(100, func(i int) string { return "rrule FREQ=YEARLY;COUNT=5000 from " + daysBefore2026(i) })
	_, err := window.NewPolicy(window.PolicySpec{Deny: counted})
	assert.ErrorContains(t, err, "more windows and freezes than the limit")

	dates := make([]string, 93)
	for i := range dates {
		dates[i] = daysBefore2026(i)
	}
	object := `{"rrule": "FREQ=WEEKLY;BYDAY=SA", "except": "` + strings.Join(dates, ",") + `"}`
	assert.ErrorContains(t, json.Unmarshal([]byte(object), new(window.Window)), "limit of 1024 bytes")
}

// BenchmarkSlowestRules searches ten years, in vain, under as many rules as are accepted.
func BenchmarkSlowestRules(b *testing.B) {
	for name, text := range hardRules {
		b.Run(name, func(b *testing.B) {
			p := largestPolicy(b, text)
			for b.Loop() {
				_, ok := window.NewCalculator(p, nil).Schedule(window.Runtime{}).Next(at("2026-06-10"), time.Hour)
				require.False(b, ok)
			}
			b.ReportMetric(float64(len(window.NewCalculator(p, nil).Schedule(window.Runtime{}).Windows())), "windows")
		})
	}
}
