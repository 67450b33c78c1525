package window_test

import (
	"archive/zip"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

// typed lists, by canonical text, other ways to write the same window.
var typed = map[string][]string{
	"daily":          {"Mon-Sun", "weekdays, weekends", "00:00-24:00", "every day", "0:00-0:00", "Tue-Mon"},
	"Mon-Fri":        {"weekdays", "monday - friday", "Mon – Fri", "MON,TUE, wed ,Thurs,Fri", "Monday to Friday"},
	"Sat,Sun":        {"weekends", "Sat-Sun", "Sun,Sat", "Saturdays and Sundays"},
	"Fri-Mon":        {"Mon,Fri,Sat,Sun"},
	"Mon-Wed,Sat":    {"sat, mon-wed"},
	"1st Sun":        {"first sunday", "1ST SUN +0d"},
	"2nd Tue +4d":    {"second Tuesday + 4 days", "2nd tue+4d"},
	"last Wed -2d":   {"Last Wednesday −2d"},
	"last day":       {"LAST DAY"},
	"day 1":          {"first day", "Day 01"},
	"day 15 -08:00":  {"day 15 -0800", "day 15 UTC-8"},
	"2nd Tue +04:00": {"2nd Tue +4"},
	"Sat -08:00":     {"Sat -0800"},
	"Dec 25":         {"december 25th", "Dec 25..Dec 25"},
	"Feb 29":         nil,
	"Dec 21..Jan 3":  {"Dec 21 .. January 03", "Dec 21 – Jan 3", "dec 21…jan 3"},

	"2026-12-21..2027-01-03":       {"2026-12-21 - 2027-01-03"},
	"2026-12-24 10:00-12:00":       {"2026-12-24 10am-noon"},
	"Dec 25 09:00-17:00":           {"Dec 25 9:00-5pm", "Dec 25, 9 a.m. to 5 p.m."},
	"daily 22:00-04:00":            {"22:00-04:00", "10pm-4am", " 22:00:00\u00a0—\t4:00\n", "10PM - 4:00"},
	"daily 00:30-12:30":            {"12:30am-12:30 PM"},
	"daily 09:00-24:00":            {"9:00-00:00", "9am-midnight", "9am-12am"},
	"daily 01:00-01:00":            nil,
	"daily 01:02:03-04:05:06":      nil,
	"daily 00:00 for 24h":          {"00:00 for 1d"},
	"Sat 22:00 for 1h30m":          {"Sat 10pm FOR 90M", "Sat at 22:00 for 1h 30m", "Sat 22:00 for 1.5h"},
	"Sat 22:00 for 2h -08:00":      {"Sat 22:00 for 2h -0800", "Sat 22:00 for 2h-08:00"},
	"Sat 22:00-04:00 UTC":          {"Sat 22:00-04:00Z", "Sat 22:00-04:00 gmt", "Sat 22:00-04:00 +00:00"},
	"Sat 22:00-04:00 +02:00":       {"Sat 22:00-04:00+0200", "Sat 22:00-04:00 utc+2", "Sat 22:00-04:00 GMT +02:00"},
	"Sat 22:00-04:00 -03:30":       {"Sat 22:00 - 04:00 UTC−3:30"},
	"Sat America/Port-au-Prince":   {"SAT AMERICA/PORT-AU-PRINCE"},
	"Sat 22:00-23:00 Asia/Tokyo":   {"Sat 10pm-11pm asia/tokyo"},
	"Sat 09:00-10:00 Pacific/Apia": {"Sat 9:00-10:00 pacific/apia"},

	"Fri 22:00-Mon 06:00 Europe/Berlin":         {"friday 10pm – monday 6am europe/berlin", "fri:22:00-mon:06:00 Europe/Berlin"},
	"Mon 23:30-24:00":                           {"mon:23:30-tue:00:00"},
	"Mon 10:00-Mon 09:00":                       nil,
	"Mon 10:00-Mon 10:00":                       nil,
	"Mon 10:00-12:00":                           {"Mon 10:00-Mon 12:00"},
	"Fri 22:00-Mon 00:00":                       {"Fri 22:00-Sun 24:00"},
	"Sat 22:00 +01:00 until 04:00 Europe/Paris": nil,

	"2026-10-10T20:00:00Z..2026-10-11T00:00:00Z":   {"2026-10-10t22:00:00+02:00 .. 2026-10-11T00:00z", "2026-10-10T15:00:00-05:00 – 2026-10-11T00:00:00.000Z"},
	"2026-10-10T20:00:00.5Z..2026-10-11T00:00:00Z": nil,
	"cron 0 3 * * * for 1h Asia/Tokyo":             {"cron CRON_TZ=Asia/Tokyo 0 3 * * * for 1h", "CRON tz=asia/tokyo 0  3 * * * for 60m Asia/Tokyo"},
	"cron 0,30 2 * * SAT-SUN for 7d":               {"cron 0, 30 2 * * sat – sun for 168h"},
	"cron @weekly for 4h":                          {"Cron @WEEKLY for 4h"},
	"always":                                       {" Always "},
	"never":                                        {"NEVER"},

	"Mon,Wed 01:00-02:00":   {"Every Monday and Wednesday 1am-2am", "mo & we 01:00-02:00", "Mon, and Wed 01:00-02:00"},
	"2nd Sun":               {"every 2nd Sun of the month", "second Sunday of every month", "2nd Su of each month"},
	"last Fri":              {"every last Friday"},
	"1st,3rd Mon":           {"third and first Monday", "every 1st & 3rd Mon", "1st, 3rd Mon of the month"},
	"2nd,last Tue +1d":      {"last,2nd Tue +1d"},
	"day 1..5,15,30..31":    {"day 30,31, 15 and 1st to 5th", "day 1..3,2..5,15..15,30..31"},
	"day 1 15:00-16:00":     {"day 1, 15:00-16:00", "day 1, 3pm-4pm", "day 1 of every month 15:00-16:00"},
	"day 1..5 -08:00":       {"day 1..5 -0800"},
	"4th Thu of Nov +1d":    {"fourth Thursday of November + 1 day"},
	"last day of Mar,Sep":   {"last day of September and March"},
	"5th Mon of Feb":        nil,
	"Sat from 2027-01-01":   {"every Saturday from 2027-01-01"},
	"daily from 2027-01-01": {"every 1 day from 2027-01-01", "every day from 2027-01-01", "rrule FREQ=DAILY from 2027-01-01"},
	"Fri 22:00-Mon 06:00":   {"Fri 22:00-06:00 +3d"},
	"Fri 22:00-06:00 +10d":  {"Fri 10pm to 6am + 10 days"},

	"Dec 24 00:00-00:00 +9d -08:00":                             {"Dec 24 00:00-24:00 +8d -0800"},
	"Fri except 2027-01-08 22:00-Mon 06:00":                     nil,
	"every week from 2027-01-10":                                {"every 1 week from 2027-01-10", "RRULE:FREQ=WEEKLY from 2027-01-10"},
	"every 2 weeks from 2027-01-10 02:00 for 4h":                {"Every 2 Weeks from 2027-01-10, 2am for 4h", "rrule FREQ=WEEKLY;INTERVAL=2;WKST=MO from 2027-01-10 at 2:00 for 4h"},
	"every 3 days from 2027-01-10 except 2027-01-13,2027-01-16": {"every 3 days from 2027-01-10 except 2027-01-16, 2027-01-13 and 2027-01-13"},
	"rrule FREQ=DAILY;INTERVAL=1000 from 2027-01-10":            nil,
	"rrule FREQ=MONTHLY;BYDAY=MO,1FR,-1FR;BYSETPOS=1,-2 22:00-02:00": {
		"RRULE:bysetpos=-2,+1;byday=-1fr,MO,+1FR;Freq=Monthly;INTERVAL=1; 22:00-02:00",
		"rrule FREQ=MONTHLY; BYSETPOS=1, -2; BYDAY=MO, 1FR, -1FR, 10pm-2am",
	},
	"rrule FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO":                             nil,
	"rrule FREQ=WEEKLY;BYDAY=SU;WKST=SU;UNTIL=20200105T000000Z":                      nil,
	"rrule FREQ=DAILY;COUNT=1000000 from 2027-01-01":                                 nil,
	"rrule FREQ=DAILY;UNTIL=20270105T000000Z from 2027-01-05 02:00-04:00 Asia/Tokyo": nil,

	"2027-12-23 18:00..2028-01-03 08:00 Europe/Berlin": {"2027-12-23 6pm – 2028-01-03 8am europe/berlin", "2027-12-23 18:00-08:00 +11d Europe/Berlin"},
	"2027-12-23 18:00..2027-12-25 00:00":               {"2027-12-23 18:00 to 2027-12-24 24:00"},
	"2027-12-23 18:00-08:00":                           {"2027-12-23 18:00..2027-12-24 08:00"},
	"9999-12-31 18:00-08:00 +2d":                       nil,

	"cron 0 3 * * TUE#2 for 3h":                 {"cron(0 3 ? * 3#2 *) for 3h", "CRON (0 3 ? * tue#2 *) for 3h"},
	"cron 0/30 3 * * SUN,FRI-SAT,MON/2 for 10m": {"cron(0/30 3 ? * 1, 6-7, 2/2 *) for 10m"},
	"cron 0 3 * * FRIL for 3h America/New_York": {"cron(0 3 ? * 6L *) for 3h America/New_York"},
	"cron 0 3 L * * for 3h":                     {"cron(0 3 L * ? *) for 3h"},
}

func TestParseReadsWhatPeopleType(t *testing.T) {
	for canonical, others := range typed {
		for _, text := range append(others, canonical) {
			if w, err := window.Parse(text); assert.NoError(t, err, text) {
				assert.Equal(t, canonical, w.String(), text)
				assert.True(t, w == window.MustParse(canonical), "%q is not == %q", text, canonical)
			}
		}
	}
}

// refused gives a part of each text's error.
var refused = map[string]string{
	"":                             "empty",
	" \t":                          "empty",
	"Europe/Berlin":                "alone is not a window",
	"+02:00":                       "alone is not a window",
	"Saturdy 22:00-04:00":          `unknown day "Saturdy" (did you mean "Sat"?)`,
	"Mon-Fry":                      `did you mean "Fri"`,
	"Decmber 25":                   `did you mean "Dec"`,
	"allways":                      `did you mean "always"`,
	"Sat,":                         "want a day",
	"Sat Sun":                      "commas between days",
	"Sat 22:00":                    "want an end",
	"Sat 22:00-":                   "want a time",
	"Sat 9-17":                     "want a time",
	"Sat 22:00-04:000":             "want a time",
	"Sat 25:00-04:00":              `no time "25:00"`,
	"Sat 22:60-04:00":              `no time "22:60"`,
	"Sat 22:00-24:01":              `no time "24:01"`,
	"Sat 13pm-4am":                 `no time "13pm"`,
	"Sat 24:00-04:00":              "only be an end",
	"10:00-11:00 PM":               `only one of the times says "pm"`,
	"10pm-11:00":                   `only one of the times says "pm"`,
	"10:00-11:00, 14:00-15:00":     "several windows go in a list",
	"Sat for 6h":                   `a time before "for"`,
	"22:00 for":                    "not a duration",
	"22:00 for 6":                  "not a duration",
	"22:00 for 2h 30":              "not a duration",
	"22:00 for 0s":                 "never open",
	"22:00 for -1h":                "never open",
	"22:00 for 40000d":             "limit of 36500d",
	"Sat,Sun 22:00-Mon 06:00":      "must begin on one",
	"Feb 30":                       "February never has a day 30",
	"Dec":                          "want a day of the month",
	"Dec 10:00-11:00":              "want a day of the month",
	"Dec 1-10":                     "range of dates",
	"Dec 1..10":                    "want a month and a day",
	"day 1-5":                      "range of dates",
	"day 0":                        "want a day of the month",
	"day 32":                       "no month has a day 32",
	"6th Sun":                      "from 1st to 5th",
	"2026-02-29":                   "there is no date",
	"2027-01-03..2026-12-21":       "before they begin",
	"Sat EST":                      "America/New_York",
	"Sat cet":                      "Europe/Berlin",
	"Sat IST":                      "Asia/Kolkata",
	"Sat Local":                    "host to host",
	"Sat Europe/Berln":             `did you mean "Europe/Berlin"`,
	"Sat New York":                 `did you mean "America/New_York"`,
	"Sat Europe":                   "unknown zone",
	"Sat ../zoneinfo/UTC":          "want a day",
	"Sat right/UTC":                "unknown zone",
	"Sat +25:00":                   "not an offset",
	"Sat \x1b[2J":                  `"\x1b[2J"`,
	"always UTC":                   "unexpected",
	"0 2 * * *":                    "a cron line is written like",
	"cron":                         "5 fields",
	"cron TZ=UTC":                  "5 fields",
	"cron 0 0 2 * * * for 1h":      "has 6 fields",
	"cron 0 2 * * *":               "needs a length",
	"cron 0 2 * * * 2h":            "5 fields",
	"cron 0 0 30 2 * for 1h":       "never occurs",
	"cron 0 0 31 4,6 * for 1h":     "never occurs",
	"cron *-junk 2 * * * for 1h":   "minute",
	"cron */90 * * * * for 1h":     "steps of at most 60",
	"cron */0 * * * * for 1h":      "minute",
	"cron , 2 * * * for 1h":        "minute",
	"cron 0 24 * * * for 1h":       "hour",
	"cron 0 0 * * 8 for 1h":        "weekday",
	"cron 0 0 * * TUE#6 for 1h":    "weekday",
	"cron @every 1h for 5m":        "@every",
	"cron @reboot for 5m":          "unknown cron shorthand",
	"cron TZ=UTC @daily for 1h +2": "two zones",
	"cron 0 0 * * SA for 1h":       "weekday",

	"cron(0 3 ? * 0 *) for 1h":    "from 1 for Sunday",
	"cron(0 3 * * 2) for 1h":      "6 fields",
	"cron(0 0 3 ? * 2 *) for 1h":  "no seconds",
	"cron(0 15 10 ? * *) for 1h":  `has "?" for either`,
	"cron(0 3 1 * 2 *) for 1h":    `has "?" for either`,
	"cron(0 3 ? * 2 2027) for 1h": "year must be *",
	"cron(0 3 15W * ? *) for 1h":  "day of the month",
	"cron(0 3 ? * 2 * for 1h":     `want ")"`,

	"every 2nd Sun":                        `"2nd Sun of the month", or "every 2 weeks from`,
	"every other Sunday":                   "every 2 weeks from",
	"every 2 weeks 02:00 for 4h":           `want "from"`,
	"every 2 weeks on Sat from 2027-01-09": `want "from" right after the rule, not "on Sat`,
	"every 0 days from 2027-01-01":         "1 to 999 weeks or days",
	"every 2 months from 2027-01-01":       "1 to 999 weeks or days",
	"every":                                "want a day",
	"day 25..5":                            `"day 25..31,1..5"`,
	"day 1..32":                            "no month has a day 32",
	"day 30..31 of Feb":                    "never occurs",
	"1st Mon of Smarch":                    "want a month",
	"Dec 25 except Sundays":                "want a date",
	"2027-01-01 except 2027-01-01":         "never occurs",
	"Sat 22:00-23:00 +0d":                  `"+1d" or more`,
	"Sat 22:00-24:00 +999d":                "more than 999 days",
	"Sat or Sun 22:00-04:00":               `unexpected "or Sun`,
	"Sat 22:00-04:00 Asia/Tokyo ok":        `unexpected "Asia/Tokyo ok"`,
	"FREQ=DAILY 02:00-04:00":               `a rule is written like "rrule`,

	"rrule":                                    "no FREQ",
	"rrule FREQ=DAILY;FREQ=WEEKLY":             "FREQ twice",
	"rrule FREQ=DAILY;BYHOUR=2":                `"BYHOUR" is not supported`,
	"rrule FREQ=DAILY;COUNT=0 from 2027-01-01": "COUNT cannot be",
	"rrule FREQ=DAILY;COUNT=2":                 `want "from"`,
	"rrule FREQ=DAILY;UNTIL=20270106T230000":   "an instant in UTC",
	"rrule FREQ=WEEKLY;BYDAY=2MO":              "only in a monthly or yearly rule",
	"rrule FREQ=WEEKLY;BYDAY=MON":              "BYDAY cannot be",
	"rrule FREQ=WEEKLY;BYMONTHDAY=1":           "cannot have BYMONTHDAY",
	"rrule FREQ=MONTHLY;BYMONTHDAY=0":          "the last is -1",
	"rrule FREQ=MONTHLY;BYDAY=6MO":             "never occurs",
	"rrule FREQ=MONTHLY;BYDAY=MO;BYSETPOS=6":   "never occurs",

	"rrule FREQ=DAILY;INTERVAL=7;BYDAY=MO from 2027-01-05":                "never occurs",
	"rrule FREQ=DAILY;UNTIL=20270104 from 2027-01-05":                     "never occurs",
	"rrule FREQ=DAILY;COUNT=1 from 2027-01-05 except 2027-01-05":          "never occurs",
	"rrule FREQ=DAILY;UNTIL=20270105T000000Z from 2027-01-05 02:00-04:00": "its UNTIL is before its first begin",
	"rrule FREQ=DAILY from 2027-01-05 02:00-04:00 except 2027-01-06":      `unexpected "except`,
	"2027-12-23 18:00..2027-12-23 18:00":                                  "must end after it begins",
	"2027-12-23 18:00..2028-01-03":                                        "want a time",
	"2027-12-23 18:00..2200-01-03 08:00":                                  "limit of 36500d",

	"2026-10-10T20:00:00Z":                            "two instants",
	"2026-10-10T20:00:00..2026-10-11T00:00:00":        "with its offset",
	"2026-10-11T00:00:00Z..2026-10-11T00:00:00Z":      "ends as it begins",
	"2026-10-11T00:00:00Z..9999-12-31T23:00:00-05:00": "0000 to 9999",
	"Sat" + strings.Repeat(",Sat", 300):               "limit of 1024 bytes",
}

func TestParseRefusesWithTheCause(t *testing.T) {
	for text, want := range refused {
		_, err := window.Parse(text)
		assert.ErrorContains(t, err, want, "%q", text)
	}
	assert.Panics(t, func() { window.MustParse("someday") })
}

func TestEveryZoneIsFoundInAnyLetterCase(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer archive.Close()
	require.Greater(t, len(archive.File), 500)
	for _, file := range archive.File {
		switch w, err := window.Parse("Sat " + strings.ToLower(file.Name)); file.Name {
		case "CET", "EET", "EST", "HST", "MET", "MST", "WET", "Factory":
			assert.Error(t, err, file.Name)
		case "GMT", "GMT+0", "GMT-0":
			assert.Equal(t, "Sat UTC", w.String())
		default:
			assert.Equal(t, "Sat "+file.Name, w.String())
		}
	}
}

var objects = map[string]string{
	`{"days": ["Sat", "sunday"], "begin": "22:00", "end": "4am", "zone": "europe/berlin"}`: "Sat,Sun 22:00-04:00 Europe/Berlin",
	`{"Days": "2nd Tue +4d", "Begin": "22:00", "duration": "1d"}`:                          "2nd Tue +4d 22:00 for 24h",
	`{"days": "Dec 25"}`: "Dec 25",
	`{"days": "Sat", "except": "2027-01-09,2027-01-02"}`:                                                                                "Sat except 2027-01-02,2027-01-09",
	`{"rrule": "RRULE:FREQ=YEARLY", "from": "2027-05-01", "except": ["2028-05-01"]}`:                                                    "rrule FREQ=YEARLY from 2027-05-01 except 2028-05-01",
	`{"cron": "cron(0 3 ? * 1 *)", "duration": "2h"}`:                                                                                   "cron 0 3 * * SUN for 2h",
	`{"begin": "2027-12-23 18:00", "end": "2028-01-03 08:00", "zone": "Asia/Tokyo"}`:                                                    "2027-12-23 18:00..2028-01-03 08:00 Asia/Tokyo",
	`{"begin": "2027-12-23 18:00", "duration": "3d"}`:                                                                                   "2027-12-23 18:00 for 3d",
	`{"recurrence": "FREQ=WEEKLY;BYDAY=SA", "window": {"startTime": "2026-06-05T21:59:59.5-04:00", "endTime": "2026-06-06T08:00:00Z"}}`: "rrule FREQ=WEEKLY;BYDAY=SA from 2026-06-06 02:00 for 6h UTC",
	`{"days": [], "timeBegin": "220000+0100", "timeEnd": "040000+0100"}`:                                                                "daily 22:00-04:00 +01:00",
	`{"begin": "22:00:00Z", "end": "00:00:00+00:00", "zone": "UTC"}`:                                                                    "daily 22:00-24:00 UTC",
	`{"begin": "22:00-05:00", "end": "23:00"}`:                                                                                          "daily 22:00-23:00 -05:00",
	`{"days": "Sat", "begin": "22:00+02:00", "end": "21:00Z"}`:                                                                          "Sat 22:00-23:00 +02:00",
	`{"days": "Sat", "begin": "22:00-02:00", "end": "23:00Z"}`:                                                                          "Sat 22:00-21:00 -02:00",
	`{"cron": "0 2 * * 7", "duration": "2h", "zone": "Asia/Tokyo"}`:                                                                     "cron 0 2 * * 7 for 2h Asia/Tokyo",
	`{"begin": "2026-10-10T22:00:00+02:00", "end": "2026-10-11T00:00:00Z"}`:                                                             "2026-10-10T20:00:00Z..2026-10-11T00:00:00Z",
	`{"begin": "2026-10-10T20:00:00Z", "duration": "4h", "zone": "Asia/Seoul"}`:                                                         "2026-10-10T20:00:00Z..2026-10-11T00:00:00Z",
}

func TestTheObjectForm(t *testing.T) {
	for text, want := range objects {
		var w window.Window
		if assert.NoError(t, json.Unmarshal([]byte(text), &w), text) {
			assert.Equal(t, want, w.String(), text)
		}
	}
	for text, want := range map[string]string{
		`null`:                                   `want a window`,
		`["Sat"]`:                                `not a list`,
		`{}`:                                     `empty`,
		`{"zone": "UTC"}`:                        `empty`,
		`{"begin": "22:00"}`:                     `no "end"`,
		`{"days": "Sat", "duration": "2h"}`:      `no "begin"`,
		`{"begin": "22:00", "ennd": "23:00"}`:    `ennd: unknown key "ennd" (did you mean "end"?)`,
		`{"days": ["Sat", "Sund"]}`:              `days[1]: unknown day`,
		`{"days": ["Sat", null]}`:                `days[1]: want a day`,
		`{"days": ["Sat", "Dec 25"]}`:            `only weekdays can be listed`,
		`{"days": "Sat 22:00-23:00"}`:            `unexpected`,
		`{"days": "Sat", "rrule": "FREQ=DAILY"}`: `not both`,
		`{"from": "2027-01-01", "begin": "22:00", "end": "23:00"}`:                      `go with "rrule" or "days"`,
		`{"rrule": "FREQ=WEEKLY"}`:                                                      `want "from"`,
		`{"rrule": "FREQ=DAILY", "except": ["2027-01-01", null]}`:                       `except[1]: want a date`,
		`{"recurrence": "FREQ=DAILY", "window": {"startTime": "2027-01-01T00:00:00Z"}}`: `window.endTime: is missing`,
		`{"calendar": "holidays.ics"}`:                                                  `only a policy that is read from a file`,
		`{"cron": "@daily"}`:                                                            `needs a "duration"`,
		`{"cron": "@daily", "duration": "1h", "days": "Sat"}`:                           `"cron" goes with`,
		`{"begin": "22:00", "end": "23:00", "duration": "1h"}`:                          `not both`,
		`{"begin": "22:00", "timeBegin": "21:00", "end": "23:00"}`:                      `another name`,
		`{"begin": "22:00Z", "end": "23:00Z", "zone": "Europe/Berlin"}`:                 `two zones`,
		`{"begin": "2200+01:0", "end": "250000+0100"}`:                                  `end: "250000+0100" is not a time`,
		`{"begin": "2026-10-10T20:00:00Z", "end": "23:00"}`:                             `not an instant`,
		`{"begin": "20:00", "end": "2026-10-10T23:00:00Z"}`:                             `not a time`,
	} {
		w := window.MustParse("Sat")
		assert.ErrorContains(t, json.Unmarshal([]byte(text), &w), want, text)
		assert.Equal(t, "Sat", w.String(), "an error leaves the window as it was")
	}
}

func TestWindowsAreText(t *testing.T) {
	var w window.Window
	assert.Equal(t, window.MustParse("never"), w)
	require.NoError(t, w.UnmarshalText([]byte("sat 10pm-4am")))
	require.Error(t, w.UnmarshalText(nil))
	text, err := w.MarshalText()
	require.NoError(t, err)
	assert.Equal(t, "Sat 22:00-04:00", string(text))
}

func TestSpansInJSON(t *testing.T) {
	data, err := json.Marshal(span("2026-06-10", ""))
	require.NoError(t, err)
	assert.JSONEq(t, `{"begin": "2026-06-10T00:00:00Z", "end": null}`, string(data))
	for _, s := range []window.Span{{}, span("", "2026-06-10"), span("2026-06-10", "2026-06-11")} {
		assert.Equal(t, s, throughJSON(t, s))
	}
	assert.Error(t, json.Unmarshal([]byte(`{"begin": "soon"}`), new(window.Span)))
}

func TestWithoutZoneFilesTheErrorSaysWhatToImport(t *testing.T) {
	const neverLoaded = "Sat Europe/Atlantis"
	_, err := window.Parse(neverLoaded)
	require.ErrorContains(t, err, "unknown zone")

	window.HideZoneFiles(t)
	_, err = window.Parse(neverLoaded)
	require.ErrorContains(t, err, `add import _ "time/tzdata"`)
	for _, text := range []string{"Sat", "Sat UTC", "Sat +02:00"} {
		_, err = window.Parse(text)
		assert.NoError(t, err, "%s needs no zone files", text)
	}
}

func TestARefusalNamesWhatWasProbablyMeant(t *testing.T) {
	for text, want := range map[string]string{
		"24.12.2026":             "write a date as 2026-12-24",
		"12/24/2026 22:00-04:00": "write a date as 2026-12-24",
		"2026/12/24":             "write a date as 2026-12-24",
		"24th December":          `"Dec 24" for every year`,
		"15th 22:00-04:00":       `"day 15"`,
		"22.00-04.00":            "want a time",
		"Sat 22:00-04:00 for 2h": "one end or one length",
	} {
		_, err := window.Parse(text)
		assert.ErrorContains(t, err, want)
	}
}
