package config_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// accepted reports whether err is nil. Any other must give causes, on lines that exist.
func accepted(t *testing.T, text string, err error) bool {
	t.Helper()
	if err == nil {
		return true
	}
	invalid, ok := errors.AsType[*config.Error](err)
	require.True(t, ok, "%v", err)
	require.NotEmpty(t, invalid.Problems)
	// YAML also ends lines at U+0085, U+2028 and U+2029, which end in these bytes in UTF-8 or UTF-16.
	lines := 1
	for i := range len(text) {
		lines += strings.Count("\n\r\x85\xa8\xa9()", text[i:i+1])
	}
	for _, f := range invalid.Problems {
		require.NotEmpty(t, f.Message)
		require.GreaterOrEqual(t, f.Line, 0)
		require.LessOrEqual(t, f.Line, lines+1, "%v", err)
	}
	return false
}

func FuzzPolicy(f *testing.F) {
	f.Add(sample(f, "policy.yaml"))
	f.Add(configMap("rules:\n- &a {days: [Sat], timeBegin: 010000+0000, timeEnd: 040000+0000}\n- <<: *a\n"))
	f.Add(`{"deny": [{"cron": "0 2 * * 7", "duration": "2h"}], "default": "2nd Tue +4d"}`)
	f.Add("%YAML 1.2\n---\n" + configMap(denyHolidays) + "\n  holidays.ics: " + strconv.Quote(sample(f, "holidays.ics")))
	f.Add("\xff\xfed\x00e\x00n\x00y\x00:\x00 \x00S\x00a\x00t\x00")
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := config.ReadPolicy("policy", strings.NewReader(text))
		if !accepted(t, text, err) {
			return
		}
		written, err := json.Marshal(policy)
		require.NoError(t, err)
		again, err := window.ParsePolicy(written)
		require.NoError(t, err)
		rewritten, err := json.Marshal(again)
		require.NoError(t, err)
		require.Equal(t, string(written), string(rewritten))
	})
}

func FuzzRollout(f *testing.F) {
	f.Add(sample(f, "rollout.yaml"))
	f.Add(`{"targets": {"include": [{"ids": ["a"], "match": {"b": "^c"}}]}, "start": "2027-01-09T22:00:00+01:00", "overrun": "0s", "retries": 0}`)
	f.Add("targets: {include: [&s {all: yes}]}\nwaves: [{name: !!str a, select: {<<: [*s]}, soak: 1.5d}]\nsupersedes: b\n")
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := config.ReadRollout("rollout", strings.NewReader(text))
		if !accepted(t, text, err) {
			return
		}
		require.NoError(t, spec.Validate())
		written, err := json.Marshal(spec)
		require.NoError(t, err)
		var again orchestration.Spec
		require.NoError(t, json.Unmarshal(written, &again))
		require.Equal(t, spec, again)
	})
}

func FuzzFleet(f *testing.F) {
	f.Add(sample(f, "fleet.csv"))
	f.Add("sep=;\nTitle\n\nID;labels;freeze\n \"a\" ;\"b=c;d=\xe9\";Dec 25\n")
	f.Add("- &a {id: a, labels: {b: c}, window: [Sat]}\n- <<: *a\n  id: b\n")
	f.Add(`[{"id": "a", "b": 1}, {"runtimeID": "b"}]`)
	f.Add("{\"id\": \"a\"}\n{\"id\": \"b\"}\n")
	for _, name := range []string{"nodes.yaml", "instances.json", "clusters.json"} {
		f.Add(sample(f, name))
	}
	f.Add(`{"servers": [{"a": {"b": "c"}, "d": [{"Key": "e", "Value": "f"}], "freeze": {"rrule": "FREQ=DAILY"}, "Blackout": "Sat"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, fields := range [][]string{nil, {"id=a.b", "labels=d"}} {
			got, err := inventory(text, fields...)
			if !accepted(t, text, err) {
				continue
			}
			seen := map[string]bool{"": true}
			for _, r := range got.Fleet {
				require.False(t, seen[r.ID])
				seen[r.ID] = true
				require.NoError(t, orchestration.Spec{Targets: orchestration.IDs(r.ID), Parameters: r.Labels}.Validate())
			}
			for _, p := range config.Review(config.Inputs{Inventory: got}) {
				require.NotContains(t, p.Error(), "\n")
			}
		}
	})
}

// FuzzCells checks that whatever encoding/csv writes comes back in its own column.
func FuzzCells(f *testing.F) {
	f.Add(`a, "b"`, "c;\n\td", uint8(0))
	f.Add("", `"`, uint8(2))
	f.Add(`="007"`, `="a"&"b"`, uint8(1))
	textFormula := regexp.MustCompile(`^="([^"]*)"$`)
	f.Fuzz(func(t *testing.T, left, right string, separator uint8) {
		isPlain := func(r rune) bool { return r >= ' ' && r <= '~' || r == '\n' || r == '\t' }
		if strings.TrimFunc(left+right, isPlain) != "" || len(left+right) > 1000 {
			t.Skip("other characters are normalized")
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rune(",;\t|"[separator%4])
		require.NoError(t, w.WriteAll([][]string{{"left", "id", "right"}, {left, "a", right}, {right, "b", left}}))

		fleet, err := config.ReadFleet("fleet.csv", strings.NewReader(text.String()))
		require.NoError(t, err)
		require.Len(t, fleet, 2)
		value := func(cell string) string {
			return strings.TrimSpace(textFormula.ReplaceAllString(strings.TrimSpace(cell), "$1"))
		}
		left, right = value(left), value(right)
		require.Equal(t, []string{left, right, right, left},
			[]string{fleet[0].Labels["left"], fleet[0].Labels["right"], fleet[1].Labels["left"], fleet[1].Labels["right"]})
	})
}
