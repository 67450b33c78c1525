package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const shadowedPolicy = `rules:
  - {match: {region: eu}, allow: Sat}
  - {match: {region: eu}, allow: Sun}
`

func TestLintExitStatus(t *testing.T) {
	good := file(t, "good.yaml", "default: Sat 02:00-03:00")
	doubtful := file(t, "doubtful.yaml", shadowedPolicy)
	for name, c := range map[string]struct {
		status int
		args   []string
	}{
		"a good policy":       {0, []string{good, "--strict"}},
		"a warning":           {0, []string{doubtful}},
		"a warning, strictly": {1, []string{doubtful, "--strict"}},
		"a short window":      {1, []string{good, "--strict", "--need", "2h"}},
		"a date to come":      {0, []string{file(t, "p.yaml", "deny: 2020-06-01"), "--strict", "--at", "2020-01-01T00:00:00Z"}},
		"a date gone by":      {1, []string{file(t, "p.yaml", "deny: 2020-06-01"), "--strict", "--at", "2021-01-01T00:00:00Z"}},
		"an error":            {1, []string{file(t, "p.yaml", "default: Saturdey")}},
		"broken YAML":         {1, []string{file(t, "p.yaml", "default: [Sat")}},
		"an empty file":       {1, []string{file(t, "p.yaml", "")}},
		"an empty fleet":      {1, []string{good, "--strict", "--fleet", file(t, "f.csv", "id\n")}},
		"no such file":        {2, []string{"nowhere.yaml"}},
		"a bad fleet":         {2, []string{good, "--fleet", file(t, "f.csv", "id\na\na\n")}},
	} {
		assert.Equal(t, c.status, drydock(t, append([]string{"lint"}, c.args...)...).status, name)
		assert.Equal(t, c.status, drydock(t, append([]string{"lint", "--json"}, c.args...)...).status, name)
	}
}

func TestLintNamesTheLineOfEachProblem(t *testing.T) {
	path := file(t, "policy.yaml", "zone: Mars/Olympus\nrules:\n  - allow: Saturdey\n")
	got := drydock(t, "lint", path)
	assert.Contains(t, got.stdout, path+":1: error: zone: ")
	assert.Contains(t, got.stdout, path+`:3: error: rules[0].allow: unknown day "Saturdey"`)
	assert.Equal(t, path+": 2 errors, 0 warnings\n", got.stderr)

	path = file(t, "policy.yaml", shadowedPolicy)
	assert.Contains(t, drydock(t, "lint", path).stdout, path+":3: warning: rules[1]")
}

func TestLintJSON(t *testing.T) {
	assert.Equal(t, outcome{stdout: "[]\n"}, drydock(t, "lint", "--json", file(t, "policy.yaml", "default: Sat")))

	got := drydock(t, "lint", "--json", file(t, "policy.yaml", "default: Sun\nrules:\n- match: {regoin: eu}\n  allow: Sat\n"),
		"--fleet", file(t, "fleet.csv", "id,region\na,eu\n"))
	var problems []map[string]any
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &problems))
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0]["message"], `"region"`)
	delete(problems[0], "message")
	assert.Equal(t, map[string]any{"severity": "warning", "place": "rules[0].match.regoin", "line": 3.0}, problems[0])
}
