package window_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

func requirePrintable(t *testing.T, err error) {
	require.False(t, strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }), "%q", err)
}

func FuzzParse(f *testing.F) {
	for canonical, others := range typed {
		for _, text := range append(others, canonical) {
			f.Add(text, int32(0))
		}
	}
	for text := range refused {
		f.Add(text, int32(1))
	}
	f.Fuzz(func(t *testing.T, text string, seconds int32) {
		w, err := window.Parse(text)
		if err != nil {
			requirePrintable(t, err)
			return
		}
		again, err := window.Parse(w.String())
		require.NoError(t, err, w.String())
		require.True(t, w == again, "%q became %q and then %q", text, w, again)

		now := at("2026-06-10").Add(time.Duration(seconds) * time.Second)
		s := window.NewSchedule([]window.Window{w}, nil)
		next, ok := s.Next(now, 0)
		require.Equal(t, ok && next.Contains(now), s.Open(now))
		if ok && !next.Begin.IsZero() {
			require.True(t, s.Open(next.Begin) && !s.Open(next.Begin.Add(-1)), "%s begins at %s", w, next.Begin)
		}
		if ok && !next.End.IsZero() {
			require.True(t, next.End.After(now) && s.Open(next.End.Add(-1)) && !s.Open(next.End), "%s ends at %s", w, next.End)
		}
		require.False(t, s.Open(now) && window.NewSchedule(windows("always"), s.Windows()).Open(now), "as a freeze it covers less")
	})
}

func FuzzParsePolicy(f *testing.F) {
	for _, c := range readCases(f) {
		if c.Policy != nil {
			f.Add([]byte(c.Policy), "Sat 03:00-05:00 Europe/Berlin")
		}
	}
	for object := range objects {
		f.Add([]byte(`{"default": `+object+`}`), "22:00 for 3h")
	}
	f.Add([]byte(`{"rules": [{"timeEnd": "05:00Z", "deny": []}], "default": {"days": "Sat"}}`), "Mon 01:00-02:00 Asia/Tokyo")
	f.Fuzz(func(t *testing.T, data []byte, own string) {
		p, err := window.ParsePolicy(data)
		if err != nil {
			require.ErrorAs(t, err, new(window.Problems))
			requirePrintable(t, err)
			return
		}
		again := throughJSON(t, p)
		first, _ := json.Marshal(p)
		second, _ := json.Marshal(again)
		require.Equal(t, string(first), string(second))

		r := window.Runtime{ID: "r", Labels: map[string]string{"plan": "trial", "region": "eu-west"}}
		if w, err := window.Parse(own); err == nil {
			r.Windows = []window.Window{w}
		}
		a, b := window.NewCalculator(p, nil).Schedule(r), window.NewCalculator(again, nil).Schedule(r)
		require.Equal(t, a.Rule(), b.Rule())
		require.Equal(t, a.Freezes(), b.Freezes())
		require.Equal(t, a.Windows(), b.Windows())
		require.Equal(t, a.Windows(), throughJSON(t, a.Windows()))
		for _, warning := range p.Lint(at("2026-06-10"), window.LintOptions{Need: time.Hour, Fleet: []window.Runtime{r}}) {
			requirePrintable(t, warning)
		}
	})
}

// Patterns that are a few literals bypass package regexp, and lint reasons about
// them. Both must agree with it.
func FuzzPatterns(f *testing.F) {
	for _, p := range []string{"^eu-", "eu|us$", "^(a|b)[0-3]$", "(?i)eu", "a^b", "^$", "(?m)^a", "a|", ".*", `\bus`, "$^", "e.-"} {
		for _, value := range []string{"", "eu-west", "EU", "b2", "x\na", "aus", "\xff"} {
			f.Add(p, "^eu-west$|eu-north", value)
		}
	}
	f.Fuzz(func(t *testing.T, first, second, value string) {
		p, err := window.NewPolicy(window.PolicySpec{Rules: []window.Rule{
			{Name: "first", Match: map[string]string{"k": first}},
			{Name: "second", Match: map[string]string{"k": second}},
		}})
		a, errA := regexp.Compile(first)
		b, errB := regexp.Compile(second)
		if errA != nil || errB != nil {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		want := ""
		if a.MatchString(value) {
			want = "first"
		} else if b.MatchString(value) {
			want = "second"
			require.NotContains(t, p.Lint(at("2026-06-10"), window.LintOptions{}).Error(), "shadowed")
		}
		require.Equal(t, want, window.NewCalculator(p, nil).Schedule(window.Runtime{Labels: map[string]string{"k": value}}).Rule())
	})
}
