package main

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
)

func TestBothSidesOfEveryComparisonDoAllTheWork(t *testing.T) {
	for _, c := range comparisons {
		t.Run(c.name, func(t *testing.T) {
			if slices.Contains([]string{"postgres", "guarded", "crowded"}, c.name) {
				t.Setenv("DRYDOCK_TEST_POSTGRES", pgtest.URL(t))
			}
			var env environment
			defer env.close()
			c.size = 300
			c.runs = 1
			r, err := c.run(t.Context(), &env)
			require.NoError(t, err)
			assert.Positive(t, r.ratio())
		})
	}
}

func TestTheRatioIsOfMediansAndHigherIsBetterForUs(t *testing.T) {
	results := []result{{comparison: comparisons[0], ours: rates{900, 30, 10}, peer: rates{10, 30}}}
	var out bytes.Buffer
	require.NoError(t, writeJSON(&out, results))
	assert.JSONEq(t, `[{"name": "pool", "ours": 30, "peer": 20, "ratio": 1.5}]`, out.String())

	out.Reset()
	require.NoError(t, writeTable(&out, results))
	assert.Regexp(t, `pool +30 \(10 to 900\) +20 \(10 to 30\) +1.50 +1 +2 +floor reached`, out.String())
}

func TestAnUnknownNameListsTheKnownOnes(t *testing.T) {
	_, err := choose("sqlight")
	assert.EqualError(t, err, `there is no comparison "sqlight"; there are pool, window, sqlite, postgres, growth, guarded, crowded`)
}
