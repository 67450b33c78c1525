package main

import (
	"encoding/json"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNextAnswersEveryCase(t *testing.T) {
	data, err := os.ReadFile("../../window/testdata/cases.json")
	require.NoError(t, err)
	var all struct {
		Cases []struct {
			Name, At, Need string
			Window         []string
			Labels         map[string]string
			Policy, Want   json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal(data, &all))
	require.NotEmpty(t, all.Cases)

	for _, c := range all.Cases {
		t.Run(c.Name, func(t *testing.T) {
			var want [][2]*string
			refused := json.Unmarshal(c.Want, &want) != nil
			args := []string{"next", "--json", "--at", c.At, "-n", strconv.Itoa(max(len(want), 1))}
			if c.Need != "" {
				args = append(args, "--need", c.Need)
			}
			if c.Policy != nil {
				args = append(args, "--policy", file(t, "policy.json", string(c.Policy)))
			}
			for key, value := range c.Labels {
				args = append(args, "--label", key+"="+value)
			}

			got := drydock(t, append(args, c.Window...)...)

			if refused {
				assert.Equal(t, 2, got.status)
				assert.Empty(t, got.stdout)
				assert.NotEmpty(t, got.stderr)
				return
			}
			require.Zero(t, got.status, got.stderr)
			var spans []struct{ Begin, End *string }
			require.NoError(t, json.Unmarshal([]byte(got.stdout), &spans))
			bounds := [][2]*string{}
			for _, s := range spans {
				bounds = append(bounds, [2]*string{s.Begin, s.End})
			}
			assert.Equal(t, want, bounds)
		})
	}
}

const europePolicy = `zone: Europe/Berlin
rules:
  - {name: europe, match: {region: "^eu-"}, allow: Sat 23:00-04:00}
`

func TestNextShowsPeopleTheWindowsOwnZone(t *testing.T) {
	got := drydock(t, "next", "--policy", file(t, "policy.yaml", europePolicy),
		"--label", "Region=eu-west,north", "--at", "2027-03-21T00:00:00Z", "-n", "2")

	assert.Equal(t, outcome{stdout: `BEGIN                     END                        LENGTH  OPENS      RULE
Sat 2027-03-20 23:00 CET  Sun 2027-03-21 04:00 CET   5h      open       europe
Sat 2027-03-27 23:00 CET  Sun 2027-03-28 04:00 CEST  4h      in 6d 22h  europe
`}, got)
}

func TestNextJSON(t *testing.T) {
	policy := file(t, "policy.yaml", europePolicy)
	assert.JSONEq(t, `[{"begin": "2027-01-09T22:00:00Z", "end": "2027-01-10T03:00:00Z", "rule": "europe"}]`,
		drydock(t, "next", "--json", "--policy", policy, "--label", "region=eu-west", "--at", "2027-01-04T00:00:00+01:00").stdout)
	assert.JSONEq(t, `[{"begin": null, "end": null, "rule": "own window"}]`, drydock(t, "next", "--json", "always", "-n", "3").stdout)
	assert.Equal(t, outcome{stdout: "[]\n"}, drydock(t, "next", "--json", "--policy", policy))
}

func TestNextSaysWhyThereIsNoWindow(t *testing.T) {
	for want, args := range map[string][]string{
		"the policy gives none": {"next", "--policy", file(t, "policy.yaml", europePolicy)},
		"of at least 2d":        {"next", "Sat", "--need", "2d"},
		"freezes cover them":    {"next", "Sat", "--policy", file(t, "policy.yaml", "deny: weekends")},
		"(own window)":          {"next", "2020-01-01"},
	} {
		got := drydock(t, args...)
		assert.Zero(t, got.status)
		assert.Contains(t, got.stdout, want)
	}
}

func TestNextPointsOutAWindowThatLacksItsQuotes(t *testing.T) {
	assert.Contains(t, drydock(t, "next", "Sat", "22:00-04:00").stderr, `put it in quotes: "Sat 22:00-04:00"`)
	assert.Empty(t, drydock(t, "next", "Sat 22:00-04:00", "Wed 02:00-04:00").stderr)
}

func TestNextRefusesBadInput(t *testing.T) {
	for want, args := range map[string][]string{
		`unknown day "Saturdey"`:   {"Saturdey"},
		"want KEY=VALUE":           {"--label", "region"},
		"already given":            {"--label", "a=1", "--label", "A=2"},
		"-n must be from 1":        {"-n", "0"},
		"nowhere.yaml":             {"--policy", "nowhere.yaml"},
		"p.yaml: the file is empt": {"--policy", file(t, "p.yaml", "")},
		"p.yaml:2: denny: unknown": {"--policy", file(t, "p.yaml", "default: Sat\ndenny: Sun")},
	} {
		got := drydock(t, append([]string{"next"}, args...)...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}
