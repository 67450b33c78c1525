package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type forecastTurn struct{ Runtime, Wave, Start, End string }

type forecastResult struct {
	Finish        *string
	Operations    []forecastTurn
	Unschedulable []struct{ Runtime, Reason string }
}

func sampleForecast(t *testing.T, flags ...string) outcome {
	const dir = "../../examples/rollout/"
	return drydock(t, append([]string{
		"forecast", dir + "rollout.yaml", "--fleet", dir + "fleet.csv", "--policy", dir + "policy.yaml", "--at", "2027-01-04T09:00:00Z",
	}, flags...)...)
}

func TestForecastCases(t *testing.T) {
	data, err := os.ReadFile("testdata/forecasts.json")
	require.NoError(t, err)
	cases := decoded[struct {
		Cases []struct {
			Name, At               string
			Rollout, Policy, Fleet json.RawMessage
			Want                   struct {
				Starts        map[string]string
				Finish        *string
				Unschedulable []string
			}
		}
	}](t, string(data)).Cases
	require.NotEmpty(t, cases)

	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			args := []string{"forecast", file(t, "r.json", string(c.Rollout)), "--fleet", file(t, "f.json", string(c.Fleet)), "--at", c.At, "--json"}
			if c.Policy != nil {
				args = append(args, "--policy", file(t, "p.json", string(c.Policy)))
			}
			got := drydock(t, args...)
			require.Equal(t, min(len(c.Want.Unschedulable), 1), got.status, got.stderr)
			f := decoded[forecastResult](t, got.stdout)

			starts, never := map[string]string{}, []string{}
			for _, op := range f.Operations {
				starts[op.Runtime] = op.Start
			}
			for _, u := range f.Unschedulable {
				never = append(never, u.Runtime)
				assert.NotEmpty(t, u.Reason)
			}
			assert.Subset(t, starts, c.Want.Starts)
			assert.Equal(t, c.Want.Finish, f.Finish)
			assert.Equal(t, c.Want.Unschedulable, never)
			assert.Len(t, starts, len(decoded[[]any](t, string(c.Fleet)))-len(never))
			assert.True(t, slices.IsSortedFunc(f.Operations, func(a, b forecastTurn) int {
				return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Runtime, b.Runtime))
			}))
		})
	}
}

func TestForecastJSONHasNullForWhatIsAbsentAndKeepsTextAsText(t *testing.T) {
	got := drydock(t, "forecast", file(t, "r.yaml", "{targets: {include: [{all: true}]}, estimate: 1h}"),
		"--fleet", file(t, "f.json", `[{"id": "a\"\\é\u202eb"}]`), "--at", "2027-01-04T10:00:00+01:00", "--json")
	assert.JSONEq(t, `{"at": "2027-01-04T09:00:00Z", "finish": "2027-01-04T10:00:00Z", "waves": [], "warnings": [], "unschedulable": [],
		"operations": [{"runtime": "a\"\\é\u202eb", "wave": "", "state": "succeeded",
			"start": "2027-01-04T09:00:00Z", "end": "2027-01-04T10:00:00Z", "window": {"begin": null, "end": null}, "forced": false}]}`, got.stdout)
	assert.NotContains(t, got.stdout, "\u202e")
}

func TestForecastSummaryBeginsWithTheAnswer(t *testing.T) {
	page := filepath.Join(t.TempDir(), "timeline.html")
	got := sampleForecast(t, "--html", page)
	assert.Zero(t, got.status)
	assert.True(t, strings.HasPrefix(got.stdout, `postgres-17 finishes Sat 2027-01-16 23:45 UTC: 13 runtimes in 12d 14h.

WAVE      RUNTIMES  FIRST START               LAST END                  THEN
canary    2         Mon 2027-01-04 09:00 UTC  Mon 2027-01-04 09:45 UTC  soak 1d
early     3         Tue 2027-01-05 09:45 UTC  Wed 2027-01-06 18:45 UTC  soak 2d, approval
everyone  8         Sat 2027-01-09 21:00 UTC  Sat 2027-01-16 23:45 UTC  -
`), got.stdout)
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "db-008")
}

func TestALargeForecastIsSummedUp(t *testing.T) {
	fleet := "id\n"
	for i := range 200 {
		fleet += fmt.Sprintf("r%03d\n", i)
	}
	args := []string{
		"forecast", file(t, "r.yaml", "{targets: {include: [{all: true}]}, estimate: 1h, parallel: 10}"),
		"--fleet", file(t, "f.csv", fleet), "--at", "2027-01-04T00:00:00Z",
	}
	got := drydock(t, args...).stdout
	assert.Contains(t, got, "50%   100       Mon 2027-01-04 10:00 UTC  10h\n")
	assert.NotContains(t, got, "r199")
	assert.Contains(t, drydock(t, append(args, "--all")...).stdout, "r199")
}

func TestForecastWhatIf(t *testing.T) {
	got := sampleForecast(t, "--fail", "db-001", "--fail", "db-002")
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stdout, "would pause after 2 of 13 runtimes: 2 operations have failed")
	assert.Contains(t, sampleForecast(t, "--takes", "db-008=90m").stdout, "finishes Sun 2027-01-17 00:30 UTC")
	assert.Contains(t, sampleForecast(t, "--approval-delay", "10d").stdout, "finishes Sat 2027-02-13 23:45 UTC")
}

func TestForecastRefusesBadInput(t *testing.T) {
	noEstimate := drydock(t, "forecast", file(t, "r.yaml", "targets: {include: [{all: true}]}"), "--fleet", file(t, "f.csv", "id\na\n"))
	for want, got := range map[string]outcome{
		"estimate: 30m":         noEstimate,
		`"fleet" not set`:       drydock(t, "forecast", "r.yaml"),
		"not among the targets": sampleForecast(t, "--fail", "db-999"),
		"RUNTIME=DURATION":      sampleForecast(t, "--takes", "3h"),
		"page.html":             sampleForecast(t, "--html", filepath.Join(t.TempDir(), "missing", "page.html")),
	} {
		assert.Equal(t, 2, got.status, want)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout, want)
	}
}
