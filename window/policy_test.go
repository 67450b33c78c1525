package window_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
)

// outcome describes a schedule as "rule: window; window".
func outcome(p *window.Policy, r window.Runtime) string {
	s := window.NewCalculator(p, nil).Schedule(r)
	var texts []string
	for _, w := range s.Windows() {
		texts = append(texts, w.String())
	}
	return s.Rule() + ": " + strings.Join(texts, "; ")
}

func TestWhereARuntimesWindowsComeFrom(t *testing.T) {
	for _, c := range []struct{ policy, withOwn, without string }{
		{`{"preferOwnWindow": "true", "rules": [{"allow": "Sat"}]}`, "own window: Thu UTC", "rules[0]: Sat UTC"},
		{`{"rules": [{"deny": "Mon"}, {"name": "all", "allow": "Sat"}, {"allow": "Sun"}]}`, "all: Sat UTC", "all: Sat UTC"},
		{`{"rules": [{"deny": []}, {"match": {"plan": "free"}, "allow": "Sat"}], "default": "Sun"}`, "default: Sun UTC", "default: Sun UTC"},
		{`{"zone": "Asia/Tokyo", "rules": [{"match": {"plan": "free"}, "allow": "Sat"}]}`, "own window: Thu Asia/Tokyo", ": "},
		{`{"deny": "Mon", "rules": [{"deny": "Tue"}]}`, "own window: Thu UTC", ": always"},
		{`{"rules": [{"allow": []}], "default": "Sun"}`, "rules[0]: never", "rules[0]: never"},
		{`{"default": []}`, "default: never", "default: never"},
		{`{"rules": [{"match": {"PLAN": "^pa", "tier": "^$", "x": ""}, "allow": "Sat"}]}`, "rules[0]: Sat UTC", "rules[0]: Sat UTC"},
		{`{"rules": [{"match": {"plan": "paid", "tier": "."}, "allow": "Sat"}]}`, "own window: Thu UTC", ": "},
		{`{"rules": [{"match": {"plan": "paid", "region": ""}, "windows": [{"days": ["Sat"]}]}]}`, "rules[0]: Sat UTC", "rules[0]: Sat UTC"},
		{`{"rules": [{"days": null, "timeBegin": ""}], "default": "Sun"}`, "rules[0]: Thu UTC", "rules[0]: "},
		{`{"default": {"days": [], "timeBegin": "", "timeEnd": ""}}`, "own window: Thu UTC", ": always"},
		{`{"default": {"timeBegin": "01:00", "timeEnd": "02:00"}}`, "default: Thu 01:00-02:00 UTC", "default: daily 01:00-02:00 UTC"},
		{`{"default": {"begin": "01:00", "end": "02:00"}}`, "default: daily 01:00-02:00 UTC", "default: daily 01:00-02:00 UTC"},
		{`{"default": [{"timeBegin": "01:00", "timeEnd": "02:00"}]}`, "default: daily 01:00-02:00 UTC", "default: daily 01:00-02:00 UTC"},
	} {
		for _, p := range []*window.Policy{policy(t, c.policy), throughJSON(t, policy(t, c.policy))} {
			r := window.Runtime{Labels: map[string]string{"Plan": "paid"}}
			assert.Equal(t, c.without, outcome(p, r), c.policy)
			r.Windows = windows("Thu")
			assert.Equal(t, c.withOwn, outcome(p, r), c.policy)
		}
	}
}

func TestKymasRulesBorrowFromTheRuntimesOwnWindow(t *testing.T) {
	const (
		days  = `"days": ["Mon"]`
		begin = `"timeBegin": "020000+0100"`
		end   = `"timeEnd": "060000+0000"`
	)
	for _, c := range []struct{ rule, own, want string }{
		{days, "Sat 03:00-05:00 Asia/Tokyo", "Mon 03:00-05:00 Asia/Tokyo"},
		{days, "1st Sat 03:00 for 30h", "Mon 03:00 for 30h Europe/Paris"},
		{days, "Sat 03:00-05:00 UTC; Sun 07:00-08:00 UTC", "Mon 03:00-05:00 UTC; Mon 07:00-08:00 UTC"},
		{days, "always", "Mon Europe/Paris"},
		{days, "", "Mon Europe/Paris"},
		{days, "never", ""},
		{days, "cron 0 3 * * 6 for 2h", ""},
		{days, "Fri 22:00-Mon 06:00", ""},
		{days, "2026-10-10T20:00:00Z..2026-10-11T00:00:00Z", ""},
		{begin + "," + end, "last Sat 10:00-11:00 Asia/Tokyo", "last Sat 02:00-07:00 +01:00"},
		{begin + "," + end, "", "daily 02:00-07:00 +01:00"},
		{begin, "Sat 03:00-05:00 +02:00", "Sat 02:00-04:00 +01:00"},
		{begin, "Sat 03:00 for 2h +01:00", "Sat 02:00-05:00 +01:00"},
		{begin, "Sat 03:00 for 30h +01:00", ""},
		{begin, "Sat 03:00-05:00", "Sat 02:00 +01:00 until 05:00 Europe/Paris"},
		{begin, "", ""},
		{end, "Sat 03:00-05:00 +02:00", "Sat 03:00-08:00 +02:00"},
		{days + "," + end, "", ""},
		{days + "," + begin + "," + end, "cron 0 3 * * 6 for 2h", "Mon 02:00-07:00 +01:00"},
	} {
		var r window.Runtime
		if c.own != "" {
			r.Windows = windows(strings.Split(c.own, ";")...)
		}
		p := policy(t, `{"zone": "Europe/Paris", "rules": [{`+c.rule+`}], "default": "always"}`)
		assert.Equal(t, "rules[0]: "+c.want, outcome(p, r), "%s with %q", c.rule, c.own)
		assert.Equal(t, "rules[0]: "+c.want, outcome(throughJSON(t, p), r), "%s with %q, through JSON", c.rule, c.own)
	}
}

func TestAPolicyOfKymasLifecycleManagerLoadsUnchanged(t *testing.T) {
	p := policy(t, `{"rules": [
		{"match": {"plan": "demo"}, "windows": [{"days": ["Tue", "Thu"], "begin": "03:00:00+00:00", "end": "03:00:00+00:00"}]},
		{"match": {"region": "north|south"}, "windows": [{"begin": "2026-07-04T18:00:00Z", "end": "2026-07-05T00:00:00Z"}]}],
		"default": {"days": ["Fri"], "timeBegin": "19:00:00Z", "timeEnd": "00:00:00Z"}}`)
	assert.Equal(t, "rules[0]: Tue,Thu 03:00-03:00 UTC", outcome(p, window.Runtime{Labels: map[string]string{"plan": "demo"}}))
	assert.Equal(t, "rules[1]: 2026-07-04T18:00:00Z..2026-07-05T00:00:00Z", outcome(p, window.Runtime{Labels: map[string]string{"region": "far-south"}}))
	assert.Equal(t, "default: Fri 19:00-24:00 UTC", outcome(p, window.Runtime{}))
	assert.Empty(t, p.Lint(at("2026-06-10"), window.LintOptions{}))
}

func TestEveryFaultIsReportedWithItsPlace(t *testing.T) {
	_, err := window.ParsePolicy([]byte(`{"zone": "CET",
		"denny": "Dec 25",
		"preferOwnWindow": "maybe",
		"rules": [{"match": {"region": "eu-(", "plan": ["a", "b"], "Region": "x"}},
			{"Allow": ["Sat", "Saturdy"]},
			{"allow": "Sat", "days": ["Sun"]},
			{"allow": "Sat", "windows": "Sun"},
			{"match": {"plan": "a", "region": "b"}, "windows": "Sat"},
			{"windows": [{"begin": "2026-05-02T00:00:00Z", "end": "2026-05-01T00:00:00Z"}]},
			{"allow": null}, null, {"deny": ""}, {"name": "a\nb"}],
		"default": null}`))
	var problems window.Problems
	require.ErrorAs(t, err, &problems)
	want := []string{
		`1 zone: "CET" is an abbreviation`,
		`2 denny: unknown key "denny" (did you mean "deny"?)`,
		`3 preferOwnWindow: want true or false`,
		`4 rules[0].match.region: "eu-(" is not a regular expression: missing closing )`,
		`4 rules[0].match.plan: want one pattern`,
		`4 rules[0].match.Region: repeated key`,
		`5 rules[1].Allow[1]: unknown day "Saturdy" (did you mean "Sat"?)`,
		`6 rules[2].allow: a rule has either this or "days"`,
		`7 rules[3].windows: "windows" is another name for "allow"`,
		`8 rules[4].windows: "windows" with several keys in "match" is ambiguous`,
		`9 rules[5].windows[0]: the window ends (2026-05-01T00:00:00Z) before it begins`,
		`10 rules[6].allow: want a window or a list`,
		`10 rules[7]: want a rule`,
		`10 rules[8].deny: the window is empty`,
		`10 rules[9].name: a name has`,
		`11 default: want a window or a list`,
	}
	require.Len(t, problems, len(want), "%v", err)
	for i, p := range problems {
		assert.Contains(t, fmt.Sprint(p.Line, " ", p), want[i])
		assert.Equal(t, window.SeverityError, p.Severity)
	}
	var first window.Problem
	require.ErrorAs(t, err, &first)
	assert.Equal(t, problems[0], first)
}

func TestPoliciesPastALimitAreRefused(t *testing.T) {
	list := func(n int, item func(i int) string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = item(i)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	dense := func(i int) string { return fmt.Sprintf(`"cron * * * * * for 1s +00:%02d"`, i) }
	for _, c := range [][2]string{
		{"empty", ""},
		{"empty", "null"},
		{"want an object", "[]"},
		{"limit of 20000", `{"rules": ` + list(20_001, func(int) string { return "{}" }) + `}`},
		{"limit of 300000", `{"deny": ` + list(300_000, func(int) string { return `"Sat"` }) + `}`},
		{"limit of 64 KiB", `{"rules": [{"match": {"a": "` + strings.Repeat("a", 65<<10) + `"}}]}`},
		{"limit of 8 MiB", `{"rules": ` + list(2000, func(i int) string { return fmt.Sprintf(`{"match": {"a": "%d.{1000}"}}`, i) }) + `}`},
		{"too dense", `{"default": ` + list(5, dense) + `}`},
		{"too dense", `{"rules": ` + list(5, func(i int) string { return `{"deny": ` + dense(i) + `}` }) + `}`},
	} {
		_, err := window.ParsePolicy([]byte(c[1]))
		assert.ErrorContains(t, err, c[0])
	}
	policy(t, `{"rules": `+list(5000, func(i int) string {
		return fmt.Sprintf(`{"match": {"account": "^%d$"}, "allow": "Sat %s for 4h", "deny": "Mon-Fri %s-18:00"}`, i, hhmm(i%1440), hhmm(i%1000))
	})+`}`)
}

func TestAPolicyHasOneCanonicalForm(t *testing.T) {
	const canonical = `{"zone":"Europe/Berlin","preferOwnWindow":true,"deny":["Dec 25"],"rules":[` +
		`{"name":"eu","match":{"plan":"a","region":"^eu-"},"allow":["Sat 22:00-04:00"]},{"allow":["never"]},{"deny":[]},{}],"default":["Sun"]}`
	built, err := window.NewPolicy(window.PolicySpec{
		Zone: "Europe/Berlin", PreferOwnWindow: true, Deny: windows("Dec 25"), Default: windows("Sun"),
		Rules: []window.Rule{
			{Name: "eu", Match: map[string]string{"region": "^eu-", "plan": "a"}, Allow: windows("Sat 22:00-04:00")},
			{Allow: []window.Window{}}, {Deny: []window.Window{}}, {},
		},
	})
	require.NoError(t, err)
	parsed := policy(t, `{"Default": {"days": "sunday", "zone": ""}, "deny": "december 25", "zone": "europe/berlin", "preferOwnWindow": "yes", "rules": [
		{"match": {"region": "^eu-", "tier": "", "plan": "a"}, "days": ["Sat"], "timeBegin": "10pm", "timeEnd": "4am", "name": "eu"},
		{"windows": []}, {"deny": null}, {"days": []}]}`)
	for _, p := range []*window.Policy{built, parsed, policy(t, canonical)} {
		data, err := json.Marshal(p)
		require.NoError(t, err)
		assert.Equal(t, canonical, string(data))
	}

	_, err = window.NewPolicy(window.PolicySpec{Rules: []window.Rule{{Match: map[string]string{"region": "*"}}}})
	assert.ErrorContains(t, err, `rules[0].match.region: "*" is not a regular expression`)
}

func TestRuntimesThatEndUpAlikeShareASchedule(t *testing.T) {
	const rules = `{"match": {"region": "^eu-"}, "allow": "Sat"}, {"match": {"industry": "retail"}, "deny": "Nov 27"}`
	manyKeys := `{"match": {"a": "1", "b": "1", "c": "1", "d": "1", "e": "1", "f": "1", "g": "1"}, "allow": "Mon"}, `
	for _, extra := range []string{"", manyKeys} {
		calculator := window.NewCalculator(policy(t, `{"zone": "Asia/Tokyo", "deny": "Dec 25", "rules": [`+extra+rules+`]}`), nil)
		groups := [][]window.Runtime{
			{
				{Labels: map[string]string{"region": "eu-west", "id": "1"}},
				{Labels: map[string]string{"Region": "eu-north"}, Windows: windows("Thu")},
				{Labels: map[string]string{"region": "eu-west"}, Freezes: windows("dec 25")},
			},
			{
				{Labels: map[string]string{"region": "eu-west", "industry": "retail"}},
				{Labels: map[string]string{"region": "eu-west"}, Freezes: windows("Nov 27")},
			},
			{{Windows: windows("Thu", "Fri")}, {Windows: windows("friday", "Thu Asia/Tokyo", "Thu")}},
			{{Windows: windows("Thu"), Freezes: windows("Fri")}},
			{{}, {Labels: map[string]string{"industry": "eu-west"}}},
		}
		var mu sync.Mutex
		var workers sync.WaitGroup
		groupOf := map[*window.Schedule]int{}
		for i, group := range groups {
			for _, r := range group {
				workers.Go(func() {
					s := calculator.Schedule(r)
					mu.Lock()
					defer mu.Unlock()
					groupOf[s] = i
				})
			}
		}
		workers.Wait()
		assert.Len(t, groupOf, len(groups))
		for i, group := range groups {
			for _, r := range group {
				assert.Equal(t, i, groupOf[calculator.Schedule(r)], "%v", r)
			}
		}
	}
}

func TestANilClockIsTheSystems(t *testing.T) {
	before := time.Now()
	next, rule, ok := window.NewCalculator(nil, nil).Next(window.Runtime{Windows: windows("10:00-11:00")}, 0)
	require.True(t, ok)
	assert.Equal(t, "own window", rule)
	assert.WithinRange(t, next.End, before, time.Now().Add(oneDay))
}
