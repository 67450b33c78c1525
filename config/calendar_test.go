package config_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

var lintTime = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)

const denyHolidays = "zone: Europe/Berlin\ndeny: {calendar: holidays.ics}\n"

// besideCalendar writes a policy and its holidays.ics, and returns the policy's path.
func besideCalendar(t *testing.T, policy, calendar string) string {
	path := write(t, "policy.yaml", policy)
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "holidays.ics"), []byte(calendar), 0o600))
	return path
}

func daysOff(dates ...string) string {
	var text strings.Builder
	for _, date := range dates {
		text.WriteString("BEGIN:VEVENT\nDTSTART:" + date + "\nEND:VEVENT\n")
	}
	return "BEGIN:VCALENDAR\n" + text.String() + "END:VCALENDAR\n"
}

func stored(t *testing.T, policy *window.Policy, err error) string {
	t.Helper()
	require.NoError(t, err)
	data, err := json.Marshal(policy)
	require.NoError(t, err)
	return string(data)
}

func TestEveryWayOfSavingACalendarGivesTheSamePolicy(t *testing.T) {
	const want = `{"zone": "Europe/Berlin", "deny": [
		"rrule FREQ=YEARLY from 2026-12-23 00:00-00:00 +12d Europe/Berlin",
		"rrule FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1 from 2027-01-29 except 2027-02-26 18:00 for 6h Europe/Berlin"]}`
	calendar := sample(t, "holidays.ics")
	for way, text := range map[string]string{
		"as it is":              calendar,
		"CRLF":                  strings.ReplaceAll(calendar, "\n", "\r\n"),
		"lower case":            strings.ToLower(calendar),
		"empty lines, spaces":   strings.ReplaceAll(calendar, "\n", " \n\n"),
		"folded in a character": strings.NewReplacer("ü", "\xc3\r\n \xbc", "TH,", "T\r\n\tH,").Replace(calendar),
		"Windows-1252":          in(charmap.Windows1252)(calendar),
		"UTF-16, folded":        in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))(strings.Replace(calendar, "TH,", "T\r\n H,", 1)),
	} {
		policy, err := config.LoadPolicy(besideCalendar(t, denyHolidays, text))
		assert.JSONEq(t, want, stored(t, policy, err), way)
	}

	inConfigMap := configMap(denyHolidays) + "\n  holidays.ics: |\n    " + strings.ReplaceAll(calendar, "\n", "\n    ")
	assert.JSONEq(t, want, mustRead(t, "policy.yaml", inConfigMap))
}

func TestACalendarThatCannotBeHadIsAFaultOfItsEntry(t *testing.T) {
	refused(t, "policy.yaml", [][2]string{
		{denyHolidays, "policy.yaml:2: deny: a policy that came from a reader opens no file"},
		{configMap(denyHolidays) + "\n  holiday.ics: x", `policy.yaml:7: deny: the ConfigMap's data has no key "holidays.ics", only "holiday.ics"`},
		{"deny: {calendar: a.ics, days: Sat}", `unknown key "days"`},
		{`deny: {calendar: ""}`, "want the calendar's name"},
	})
	for want, path := range map[string]string{
		"policy.yaml:2: deny: open ":                 write(t, "policy.yaml", denyHolidays),
		"download it beside the policy":              write(t, "policy.yaml", "deny: {calendar: 'https://example.com/a.ics'}"),
		"holidays.ics: the file is not a calendar":   besideCalendar(t, denyHolidays, "<html>"),
		`deny: holidays.ics: the event "20270230": `: besideCalendar(t, denyHolidays, daysOff("20270231", "20270230")),
		"larger than the limit of 16 MiB":            besideCalendar(t, denyHolidays, daysOff("20270101")+strings.Repeat("\n", 16<<20)),
	} {
		_, err := config.LoadPolicy(path)
		assert.ErrorIs(t, err, orchestration.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}

func TestACalendarsEventsCountTowardsThePolicysLimits(t *testing.T) {
	dates := make([]string, 1000)
	for i := range dates {
		dates[i] = lintTime.AddDate(0, 0, 2*i).Format("20060102")
	}
	rules := func(n int) string { return "rules:\n" + strings.Repeat("- allow: {calendar: holidays.ics}\n", n) }
	policy, err := config.LoadPolicy(besideCalendar(t, rules(296), daysOff(dates...)))
	_, err = window.ParsePolicy([]byte(stored(t, policy, err)))
	require.NoError(t, err, "what is accepted can be read once it is stored")

	_, err = config.LoadPolicy(besideCalendar(t, rules(297), daysOff(dates...)))
	assert.ErrorContains(t, err, "more windows and freezes than the limit")
}

func TestLintWarnsOfACalendarOnlyWhenItRunsOut(t *testing.T) {
	for calendar, warnings := range map[string]int{
		daysOff("20200101", "20270405"):                0,
		daysOff("20270402", "20200101"):                1,
		daysOff("20200101"):                            1,
		sample(t, "holidays.ics"):                      0,
		daysOff("20200101\nRRULE:FREQ=YEARLY;COUNT=8"): 1,
	} {
		problems, err := config.LintPolicy(besideCalendar(t, denyHolidays, calendar), lintTime, window.LintOptions{})
		require.NoError(t, err)
		if assert.Len(t, problems, warnings, calendar) && warnings > 0 {
			assert.Equal(t, 2, problems[0].Line)
		}
	}
}

func TestACalendarIsFollowedAsItsPolicyIs(t *testing.T) {
	following(t, func(t *testing.T, path string) {
		calendar := filepath.Join(filepath.Dir(path), "holidays.ics")
		current := config.FollowPolicy(path)
		save(t, path, denyHolidays)
		_, err := current(t.Context())
		require.ErrorContains(t, err, "holidays.ics")

		save(t, calendar, daysOff("20270101"))
		first, err := current(t.Context())
		assert.Contains(t, stored(t, first, err), "2027-01-01")
		again, err := current(t.Context())
		require.NoError(t, err)
		assert.Same(t, first, again)

		longer := daysOff("20270101", "20270501")
		save(t, calendar, longer[:40])
		time.AfterFunc(time.Second, func() { save(t, calendar, longer) })
		impatient, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		_, err = current(impatient)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		second, err := current(t.Context())
		assert.Contains(t, stored(t, second, err), "2027-05-01")

		require.NoError(t, os.Remove(calendar))
		_, err = current(t.Context())
		require.ErrorIs(t, err, orchestration.ErrInvalid)
	})
}
