package window_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

type testCase struct {
	Name   string
	Window []string
	Policy json.RawMessage
	Labels map[string]string
	Need   string
	At     time.Time
	Want   json.RawMessage
}

func readCases(t testing.TB) (cases []testCase) {
	for _, path := range []string{"testdata/cases.json", "testdata/edges.json"} {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		var file struct{ Cases []testCase }
		require.NoError(t, json.Unmarshal(data, &file))
		require.NotEmpty(t, file.Cases)
		cases = append(cases, file.Cases...)
	}
	return cases
}

func (c testCase) parse() (p *window.Policy, r window.Runtime, err error) {
	r.Labels = c.Labels
	for _, text := range c.Window {
		w, err := window.Parse(text)
		if err != nil {
			return nil, r, err
		}
		r.Windows = append(r.Windows, w)
	}
	if c.Policy != nil {
		p, err = window.ParsePolicy(c.Policy)
	}
	return p, r, err
}

func (c testCase) check(t *testing.T, p *window.Policy, r window.Runtime) {
	var want [][2]time.Time
	require.NoError(t, json.Unmarshal(c.Want, &want))
	need, _ := time.ParseDuration(c.Need)
	clock := windowtest.NewClock(c.At)
	calculator := window.NewCalculator(p, clock)
	if len(want) == 0 {
		span, _, ok := calculator.Next(r, need)
		assert.False(t, ok, "found %s", span)
	}
	for _, bounds := range want {
		span, _, ok := calculator.Next(r, need)
		require.True(t, ok)
		assert.Equal(t, window.Span{Begin: bounds[0], End: bounds[1]}, span)
		clock.Set(span.End)
	}
}

func TestCases(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			p, r, err := c.parse()
			if string(c.Want) == `"error"` {
				require.Error(t, err)
				return
			}
			require.NoError(t, err)
			c.check(t, p, r)
			c.check(t, throughJSON(t, p), throughJSON(t, r))
		})
	}
}

func throughJSON[T any](t testing.TB, in T) (out T) {
	t.Helper()
	data, err := json.Marshal(in)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &out), "%s", data)
	return out
}

// at reads "2026-06-10", "2026-06-10 22:00" or RFC 3339, in UTC.
func at(text string) time.Time {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	panic("bad time " + text)
}

func span(begin, end string) (s window.Span) {
	if begin != "" {
		s.Begin = at(begin)
	}
	if end != "" {
		s.End = at(end)
	}
	return s
}

func windows(texts ...string) (list []window.Window) {
	for _, text := range texts {
		list = append(list, window.MustParse(text))
	}
	return list
}

func policy(t testing.TB, text string) *window.Policy {
	t.Helper()
	p, err := window.ParsePolicy([]byte(text))
	require.NoError(t, err)
	return p
}
