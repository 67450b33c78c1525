package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
)

func TestReviewOfOrdersWavesDeadlinesAndReverts(t *testing.T) {
	const all = "targets: {include: [{all: true}]}\n"
	fleet, err := inventory("id,cluster,role\na1,a,primary\na2,a,Replica\n")
	require.NoError(t, err)
	bad := orchestration.Orchestration{ID: "bad", State: orchestration.Paused, Spec: orchestration.Spec{Kind: "db"}}
	for rollout, want := range map[string]string{
		all + "order: {per: cluster, by: role, values: [Replica, primary]}": "",
		all + "order: {per: cluster, by: role, values: [replica, primary]}": `order.values[0]: no runtime's "role" is "replica" (did you mean "Replica"?)`,
		all + "order: {per: cluster, by: rol, values: [replica, primary]}":  `order.by: no runtime has the label "rol"`,

		all + "parallel: 5\nwaves: [{name: a, parallel: 5}, {name: b, parallel: 90%}]": "",
		all + "parallel: 5\nwaves: [{name: a, parallel: 6}]":                           "waves[0].parallel: 6 is never reached",

		all + "deadline: 2027-02-01T00:00:00Z\nnotice: 7d":                  "",
		all + "deadline: 2026-02-01T00:00:00Z":                              "deadline: 2026-02-01T00:00:00Z has passed",
		all + "deadline: 2027-01-08T00:00:00Z\nnotice: 7d":                  "is within the notice period of 7d",
		all + "deadline: 2027-02-01T00:00:00Z\nstart: 2027-03-01T00:00:00Z": "is not after the start",

		"reverts: bad\nkind: db\nwaves: [{name: a, select: {ids: [a1]}}]": "",
		"reverts: bad\nwaves: [{name: a, select: {ids: [a3]}}]":           "matches no runtime",
		"reverts: other\nkind: db":                                        `the earlier rollout "bad"`,
	} {
		spec, err := config.ReadRollout("rollout", strings.NewReader(rollout))
		require.NoError(t, err)
		problems := config.Review(config.Inputs{
			Spec: &spec, Inventory: fleet, Earlier: []orchestration.Orchestration{bad}, At: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC),
		})
		if want == "" {
			assert.Empty(t, problems, rollout)
		} else if assert.Len(t, problems, 1, rollout) {
			assert.Contains(t, problems[0].Error(), want)
		}
	}
}
