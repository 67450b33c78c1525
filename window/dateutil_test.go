package window_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

// randomRule is one rule, as python-dateutil is given it and as a window's text.
type randomRule struct {
	Rule   string   `json:"rule"`
	Start  string   `json:"start"`
	Zone   string   `json:"zone"`
	Except []string `json:"except"`
	text   string
}

// ruleMaker makes rules from all the parts that are supported.
type ruleMaker struct{ *rand.Rand }

func (m ruleMaker) pick(options ...string) string { return options[m.IntN(len(options))] }

func (m ruleMaker) list(item func() string) string {
	items := make([]string, 1+m.IntN(4))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}

func (m ruleMaker) ordinal(most int) string {
	return m.pick("", "", "-") + strconv.Itoa(1+m.IntN(most))
}

func (m ruleMaker) weekday() string { return m.pick("MO", "TU", "WE", "TH", "FR", "SA", "SU") }

func (m ruleMaker) days(frequency string) (parts []string) {
	long := frequency == "MONTHLY" || frequency == "YEARLY"
	mostWeeks := 5
	if m.IntN(3) == 0 {
		parts = append(parts, "BYMONTH="+m.list(func() string { return strconv.Itoa(1 + m.IntN(12)) }))
	} else if frequency == "YEARLY" {
		mostWeeks = 52
	}
	if frequency != "WEEKLY" && m.IntN(3) == 0 {
		parts = append(parts, "BYMONTHDAY="+m.list(func() string { return m.ordinal(31) }))
	}
	// Given both plain and numbered weekdays, dateutil wants a date to fit both, unlike RFC 5545.
	switch kind := m.IntN(3); {
	case kind == 0:
		parts = append(parts, "BYDAY="+m.list(m.weekday))
	case kind == 1 && long:
		parts = append(parts, "BYDAY="+m.list(func() string { return m.ordinal(mostWeeks) + m.weekday() }))
	}
	if long && m.IntN(3) == 0 {
		parts = append(parts, "BYSETPOS="+m.list(func() string { return m.ordinal(1 + m.IntN(20)) }))
	}
	return parts
}

func (m ruleMaker) rule() randomRule {
	frequency := m.pick("DAILY", "WEEKLY", "MONTHLY", "YEARLY")
	parts := append(m.days(frequency), "FREQ="+frequency, "INTERVAL="+m.pick("1", "1", "2", "3", "5", "14"), "WKST="+m.weekday())
	start := at("2026-01-01").AddDate(0, 0, m.IntN(1000))
	// No clock change of these zones skips or repeats these times.
	clock := m.pick("04:30", "12:00", "22:00")
	r := randomRule{
		Start:  start.Format(time.DateOnly) + "T" + clock,
		Zone:   m.pick("UTC", "Europe/Berlin", "America/Los_Angeles", "Pacific/Auckland", "America/Santiago"),
		Except: []string{},
	}
	switch m.IntN(4) {
	case 0:
		parts = append(parts, fmt.Sprint("COUNT=", 1+m.IntN(40)))
	case 1:
		parts = append(parts, start.Add(time.Duration(m.IntN(40_000))*30*time.Minute).Format("UNTIL=20060102T150405Z"))
	}
	r.Rule = strings.Join(parts, ";")
	r.text = "rrule " + r.Rule + " from " + start.Format(time.DateOnly)
	for range m.IntN(2) * m.IntN(20) {
		r.Except = append(r.Except, start.AddDate(0, 0, m.IntN(100)).Format(time.DateOnly))
	}
	if len(r.Except) > 0 {
		r.text += " except " + strings.Join(r.Except, ",")
	}
	r.text += " " + clock + " for 1h " + r.Zone
	return r
}

// pythonWithDateutil finds an interpreter that has the module. Debian installs
// it for the system's, which may not be the first on the path.
func pythonWithDateutil(t *testing.T) string {
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if exec.CommandContext(t.Context(), python, "-c", "import dateutil, zoneinfo").Run() == nil {
			return python
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("python3-dateutil is not installed")
	}
	t.Skip("python3-dateutil is not installed")
	return ""
}

func TestRulesAgreeWithDateutil(t *testing.T) {
	const count, endYear = 4000, 2033
	python := pythonWithDateutil(t)
	maker := ruleMaker{rand.New(rand.NewPCG(5545, 1))}
	rules := make([]randomRule, count)
	for i := range rules {
		rules[i] = maker.rule()
	}
	input, err := json.Marshal(rules)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), python, "testdata/dateutil_begins.py", strconv.Itoa(endYear))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	require.NoError(t, err)
	var theirs [][]int64
	require.NoError(t, json.Unmarshal(output, &theirs))
	require.Len(t, theirs, count)

	occurring := 0
	for i, r := range rules {
		w, err := window.Parse(r.text)
		if err != nil {
			require.ErrorContains(t, err, "never occurs", r.text)
			require.Empty(t, theirs[i], r.text)
			continue
		}
		require.Equal(t, w, window.MustParse(w.String()), r.text)
		s := window.NewSchedule([]window.Window{w}, nil)
		ours := []int64{}
		for span := range s.Between(at("2025-01-01"), time.Date(endYear, 1, 1, 0, 0, 0, 0, s.Location())) {
			ours = append(ours, span.Begin.Unix())
		}
		require.Equal(t, theirs[i], ours, r.text)
		occurring += min(len(ours), 1)
	}
	require.Greater(t, occurring, count*3/4)
}
