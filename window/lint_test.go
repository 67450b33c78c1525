package window_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

func assertWarnings(t *testing.T, text string, opts window.LintOptions, want ...string) {
	t.Helper()
	got := policy(t, text).Lint(at("2026-06-10 12:00"), opts)
	if assert.Len(t, got, len(want), "%s\n%v", text, got) {
		for i, p := range got {
			assert.Contains(t, p.Error()+"\n", want[i])
			assert.Equal(t, window.SeverityWarning, p.Severity)
		}
	}
}

func TestLintFindsShadowedRules(t *testing.T) {
	for _, c := range []struct {
		earlier, later string
		shadowed       bool
	}{
		{``, `"region": "eu"`, true},
		{`"region": ".*"`, `"plan": "free"`, true},
		{`"region": "eu|uk"`, `"Region": "eu|uk"`, true},
		{`"region": "^\\w+-\\d$"`, `"region": "^\\w+-\\d$", "plan": "free"`, true},
		{`"region": "eu|uk"`, `"region": "westeurope|^uksouth$"`, true},
		{`"region": "^eu-"`, `"region": "^eu-(west|north)-[12]$"`, true},
		{`"region": "^eu-.+$"`, `"region": "^eu-west$"`, true},
		{`"region": "(?i)EU"`, `"region": "europe"`, true},
		{`"region": "^eu-"`, `"region": "eu-west"`, false},
		{`"region": "eu"`, `"region": "eu|uk"`, false},
		{`"region": "eu", "plan": "free"`, `"region": "eu"`, false},
		{`"region": "eu"`, `"zone": "eu"`, false},
		{`"region": ".+"`, ``, false},
		{`"region": "^$"`, `"plan": "free"`, false},
	} {
		var want []string
		if c.shadowed {
			want = []string{`rules[1]: the rule is shadowed: rules[0] ("first") comes first`}
		}
		assertWarnings(t, fmt.Sprintf(`{"rules": [{"name": "first", "match": {%s}, "allow": "Sat"}, {"match": {%s}, "allow": "Sun"}]}`, c.earlier, c.later), window.LintOptions{}, want...)
	}
	assertWarnings(t, `{"rules": [{"deny": "Mon"}, {"allow": "Sat"}, {"deny": "Tue"}, {"allow": "Sun", "deny": "Wed"}]}`, window.LintOptions{},
		"rules[3]: the rule is shadowed: rules[1] comes first and matches every runtime that it does, so its windows never apply (its freezes still hold)")
}

func TestLintFindsLookAlikes(t *testing.T) {
	assertWarnings(t, `{"rules": [{"match": {"a": "east│west", "b": "eu–west", "c": "pr\u043ed", "d": "eu\u200b", "e": "a｜b", "f": "Москва|Zürich|東京"}, "allow": "Sat"}]}`, window.LintOptions{},
		`rules[0].match.a: the pattern has "│" (U+2502), which only looks like "|"`,
		`looks like "-"`, `looks like "o"`, "invisible character U+200B", `looks like "|"`)
}

func TestLintFindsDoubtfulWindows(t *testing.T) {
	for text, want := range map[string]string{
		"cron 0 2 1-7 * MON for 2h":                  `write days such as "1st Mon"`,
		"cron 0 2 * * MON#1 for 2h":                  "",
		"2020-01-01..2026-06-09":                     "wholly in the past",
		"2026-06-10 08:00-14:00":                     "wholly in the past",
		"2026-06-09 20:00-14:01":                     "",
		"2026-01-01 00:00 for 200d":                  "",
		"2026-01-01T00:00:00Z..2026-06-10T12:00:00Z": "wholly in the past",
		"Sun 02:00-03:00":                            "does not occur on 2027-03-28, when the clocks in Europe/Berlin skip it",
		"00:15-00:45 America/Santiago":               "does not occur on 2026-09-06",
		"Sun 02:00-03:01":                            "",
		"Sun 02:00 for 1h":                           "",
		"Mon 02:00-03:00":                            "",
		"Sun 02:00-03:00 UTC":                        "",
	} {
		var warnings []string
		if want != "" {
			warnings = []string{want}
		}
		assertWarnings(t, `{"zone": "Europe/Berlin", "default": "`+text+`"}`, window.LintOptions{}, warnings...)
	}
	assertWarnings(t, `{"deny": ["Dec 25", "2025-12-25"], "rules": [{"deny": "2025-12-26"}]}`, window.LintOptions{}, "deny[1]: ", "rules[0].deny: ")
}

func TestLintFindsWindowsShorterThanTheNeed(t *testing.T) {
	need := window.LintOptions{Need: 2 * time.Hour}
	assertWarnings(t, `{"default": ["Sat 10:00-12:00", "Wed 10:00-11:30"]}`, need, `default[1]: "Wed 10:00-11:30" lasts 1h30m, which is shorter than the 2h needed`)
	assertWarnings(t, `{"default": ["Sat 23:00-24:00", "Sun 00:00-01:00", "cron * 3-4 * * * for 1m", "never"]}`, need)
	assertWarnings(t, `{"default": "always", "deny": "10:00-10:05"}`, need)
}

func TestLintWithAFleet(t *testing.T) {
	fleet := []window.Runtime{
		{ID: "a", Labels: map[string]string{"Region": "eu-west", "plan": "Trial"}},
		{ID: "b", Labels: map[string]string{"region": "us-east", "plan": "paid"}},
		{ID: "c", Labels: map[string]string{"region": "ap-south"}, Windows: windows("cron @daily for 1h")},
		{ID: "d"},
		{ID: "e", Windows: windows("Sat"), Freezes: windows("weekends")},
		{ID: "f", Windows: windows("2020-01-01")},
	}
	assertWarnings(t, `{"rules": [
		{"match": {"region": "^eu-"}, "allow": "Sat"},
		{"match": {"regoin": "^us-"}, "allow": "Sat"},
		{"match": {"plan": "trial"}, "deny": "Mon"},
		{"match": {"region": "^US-.+"}, "allow": "Sat"},
		{"match": {"region": "^us-", "plan": "Trial"}, "allow": "Sat"},
		{"match": {"region": "^ap-"}, "days": ["Sun"]}]}`, window.LintOptions{Fleet: fleet},
		`rules[1].match.regoin: no runtime has the label "regoin" (did you mean "Region"?)`,
		"rules[2]: the rule matches no runtime, but would with other letter case",
		"rules[3]: the rule matches no runtime, but would with other letter case",
		"rules[4]: the rule matches no runtime\n",
		`default: the runtime "e" has no window: freezes leave too little`,
		`default: 2 runtimes ("b", "d") have no window: no rule gives one`,
		`default: the runtime "f" has no window: none of the runtime's own windows opens`,
		`rules[5]: the runtime "c" has no window: what is left out here cannot be had`)
	assert.Empty(t, (*window.Policy)(nil).Lint(at("2026-06-10"), window.LintOptions{Fleet: fleet}))
}

// BenchmarkLargestPolicy reads and lints as many rules as a policy may have.
func BenchmarkLargestPolicy(b *testing.B) {
	spec := window.PolicySpec{Zone: "Europe/Berlin"}
	for i := range 20_000 {
		spec.Rules = append(spec.Rules, window.Rule{
			Match: map[string]string{"plan": "azure|aws", "account": fmt.Sprintf("^%032x$", i)},
			Allow: windows("Sat " + hhmm(i%1440) + " for 1h"), Deny: windows("Mon-Fri " + hhmm(i%1000) + "-18:00"),
		})
	}
	p, err := window.NewPolicy(spec)
	require.NoError(b, err)
	data, err := p.MarshalJSON()
	require.NoError(b, err)
	b.Run("parse", func(b *testing.B) {
		for b.Loop() {
			policy(b, string(data))
		}
	})
	b.Run("lint", func(b *testing.B) {
		for b.Loop() {
			require.Len(b, p.Lint(at("2026-06-10"), window.LintOptions{Need: 2 * time.Hour}), len(spec.Rules))
		}
	})
}
