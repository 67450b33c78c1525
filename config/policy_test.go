package config_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/window"
)

func configMap(policy string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: windows}\ndata:\n  maintenancePolicy: |\n    " +
		strings.ReplaceAll(policy, "\n", "\n    ")
}

func TestFormsOfOnePolicy(t *testing.T) {
	const policy = `{"rules": [
	{"match": {"country": "NO"}, "allow": "Sat"},
	{"match": {"version": "1.10"}, "allow": "Sat"}
]}`
	quoted, err := json.Marshal(policy)
	require.NoError(t, err)
	const yaml = "Rules:\n- &first\n  MATCH: {country: NO}\n  allow: Sat\n- <<: *first\n  match: {version: 1.10}\n"

	want := mustRead(t, "policy.json", policy)
	for _, text := range []string{
		policy,
		yaml,
		yaml + "deny:\n",
		"# ours\n%YAML 1.2\n---\n" + yaml,
		"---\n# nothing\n---\n" + yaml + "---\n",
		configMap(yaml),
		configMap(policy),
		`{"kind": "ConfigMap", "data": {"other": "", "maintenancePolicy": ` + string(quoted) + `}}`,
		`data: {maintenancePolicy: ` + string(quoted) + `}`,
	} {
		assert.Equal(t, want, mustRead(t, "policy", text), text)
	}
}

func TestKymasTimesAreNotNumbers(t *testing.T) {
	assert.Equal(t,
		mustRead(t, "policy.json", `{"default": {"days": ["Sat"], "timeBegin": "010000+0000", "timeEnd": "04:00"}}`),
		mustRead(t, "policy.yaml", "default:\n  days: [Sat]\n  timeBegin: 010000+0000\n  timeEnd: 04:00\n"))
}

func TestEveryFaultOfAPolicyHasItsLine(t *testing.T) {
	const policy = `# Europe
denny: Dec 25

rules:
  - name: one
    name: two
    allow:
      - Sat

      - Saturdey
`
	for text, offset := range map[string]int{policy: 0, configMap(policy): 5} {
		_, err := read("policy.yaml", text)
		assert.EqualError(t, err, fmt.Sprintf(`policy.yaml:%d: denny: unknown key "denny" (did you mean "deny"?)
policy.yaml:%d: rules[0].name: repeated key "name"
policy.yaml:%d: rules[0].allow[1]: unknown day "Saturdey" (did you mean "Sat"?)`, 2+offset, 6+offset, 10+offset))
	}
}

func TestAnEmptyPolicyIsNeverAlwaysOpen(t *testing.T) {
	for _, text := range []string{"", "\n", "# later\n", "---\n", "null", "~", "{}", "{ }\n", "---\n{}", configMap(""), configMap("{}"), "zone: UTC\nrules:\n", "deny: # later"} {
		refused(t, "policy.yaml", [][2]string{{text, "is empty"}})
	}
}

func TestPoliciesThatWouldBeMisreadAreRefused(t *testing.T) {
	refused(t, "policy.yaml", [][2]string{
		{"default: Sat\n---\ndeny: Sat\n", "policy.yaml:3: a second YAML document"},
		{"rules:\n- match:\n    plan: !trial\n  allow: Sat", `policy.yaml:3: YAML takes "!trial" for a tag`},
		{"rules:\n- match: {plan: trial,free}\n  allow: Sat", `policy.yaml:2: "free" has no value`},
		{"rules:\n- match: {plan:trial}\n  allow: Sat", `policy.yaml:2: "plan:trial" has no value`},
		{"default: {{ .Window }}", "template"},
		{"default: {<<: Sat}", "merges only objects"},
		{"deny: &a {days: Sat}\ndefault: {<<: *a, <<: *a}", `policy.yaml:2: repeated key "<<"`},
		{"kind: ConfigMap\ndata: {maintenancePolicies: x}", `has no key "maintenancePolicy", only "maintenancePolicies"`},
		{"kind: ConfigMap\ndata:\n  maintenancePolicy:\n    default: Sat", `policy.yaml:3: a ConfigMap's values are text`},
		{"data:\n  maintenancePolicy: a\n  maintenancePolicy: b", "policy.yaml:3: repeated key"},
		{"data:\n  maintenancePolicy: \"\\n\\n\\ndefault: Sta\"", "policy.yaml:2: default: "},
	})
}

func TestASyntaxErrorNamesItsOwnLine(t *testing.T) {
	const head = "zone: UTC\nrules:\n  - name: a\n    allow: Sat\n  - name: b\n"
	refused(t, "policy.yaml", [][2]string{
		{head + "   allow: Sun\ndefault: Mon\n", "policy.yaml:6: not valid YAML"},
		{head + "\tallow: Sun\ndefault: Mon\n", "policy.yaml:6: not valid YAML: found a tab"},
		{head + "    allow: *eu\ndefault: Mon\n", "policy.yaml:6: not valid YAML: unknown anchor"},
		{head + "    allow: [Sun\ndefault: Mon\n", "policy.yaml:6: not valid YAML"},
		{head + "    match: {v: \"\\d\"}\ndefault: Mon\n", "single quotes"},
	})
	refused(t, "policy.json", [][2]string{
		{"{\n\"default\": \"Sat\",\n}", "policy.json:3: not valid JSON"},
		{"// mine\n{}", "JSON has no comments"},
	})
}

func TestYAMLPastTheLimitsIsRefused(t *testing.T) {
	aliases, merges := "a0: &a0 [x]\n", "a0: &a0 {}\n"
	for i := range 30 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	padding := strings.Repeat("# a comment [ \" \n", 10_000)
	refused(t, "policy.yaml", [][2]string{
		{aliases, "limit of 16 MiB"},
		{merges, "limit of 16 MiB"},
		{aliases + padding, "limit of 16 MiB"},
		{"a: &a\n  b: " + strings.Repeat("x", 1<<20) + "\nc:\n" + strings.Repeat("- *a\n", 16), "limit of 16 MiB"},
		{"deny: &a [*a]", "limit of 64 levels"},
		{"deny: &a {<<: *a}", "limit of 64 levels"},
		{"deny: " + strings.Repeat("[", 64) + strings.Repeat("]", 64), "limit of 64 levels"},
		{"deny: " + strings.Repeat("[", 20_000), "limit of 64 levels"},
		{padding + strings.Repeat("- ", 65) + "x", "policy.yaml:10001: nested deeper than the limit of 64 levels"},
		{"rules:\n" + strings.Repeat("- allow: Sat\n", 20_001), "20001 rules are more than the limit of 20000"},
		{"rules: [" + strings.Repeat("{allow: Sat},", 20_001) + "]", "20001 rules are more than the limit of 20000"},
		// The syntax error at the end shows that this one is refused unparsed.
		{"deny: [" + strings.Repeat("a,", 2_000_001) + "]\n\t@", "limit of 2,000,000"},
	})
}

func TestALargePolicyWithinTheLimitsIsRead(t *testing.T) {
	const odd = "- name: it's [a {rule\n  match:\n    a: \"\\\"[[]\"\n    b: |-\n      - - \\[\n      \"\n  deny:\n  - Sat\n  - Sun\n"
	for _, text := range []string{
		"rules:\n" + strings.Repeat(odd, 100) + strings.Repeat("- deny: Sat\n", 19_900),
		"deny: Sat # " + strings.Repeat(",", 2_000_001),
		"rules: [" + strings.Repeat("{deny: [Sat, Sun]},\n", 20_000) + "]",
		"rules:\n" + strings.Repeat("- &rule\n  deny: &days [Sat]\n- *rule\n- {deny: *days}\n", 4000),
	} {
		_, err := config.ReadPolicy("policy.yaml", strings.NewReader(text))
		assert.NoError(t, err)
	}
}

func TestLintPolicyGivesWarningsTheirLines(t *testing.T) {
	at := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	problems, err := config.LintPolicy(write(t, "policy.yaml", configMap("default: Sat\nDeny:\n- Dec 25\n- 2020-01-01\n")), at, window.LintOptions{})
	require.NoError(t, err)
	require.Len(t, problems, 1)
	assert.Equal(t, window.SeverityWarning, problems[0].Severity)
	assert.Equal(t, 9, problems[0].Line)
}
