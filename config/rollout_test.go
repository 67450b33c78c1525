package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
)

const everyRuntime = "targets: {include: [{all: true}]}\n"

func TestARolloutsValuesStayAsTyped(t *testing.T) {
	assert.JSONEq(t, `{"id": "007", "parameters": {"version": "1.10", "country": "NO", "hex": "0x1F", "day": "2027-01-09", "sql": "a\n\tb\n"},
		"targets": {"include": [{"ids": ["1e3", "010"]}], "exclude": [{"labels": {"plan": "dedicated"}}]},
		"start": "2027-01-09T21:00:00Z", "parallel": 10, "notice": "2d", "dryRun": true}`,
		mustRead(t, "rollout.yaml", `
id: 007
parameters: {version: 1.10, country: NO, hex: 0x1F, day: 2027-01-09, sql: "a\n\tb\n"}
Targets:
  include: [{ids: [1e3, 010]}]
  exclude: [{labels: {plan: " dedicated "}}]
start: 2027-01-09T22:00:00+01:00
parallel: 010
notice: 48h
dryrun: True
`))
}

func TestARolloutIsNamedAfterItsFile(t *testing.T) {
	for text, want := range map[string]string{everyRuntime: "pg-17.2", everyRuntime + "id: mine": "mine"} {
		spec, err := config.LoadRollout(write(t, "pg-17.2.yaml", text))
		require.NoError(t, err)
		assert.Equal(t, want, spec.ID)
	}

	_, err := config.LoadRollout(write(t, "old.yaml", everyRuntime+"supersedes: [old]"))
	assert.ErrorContains(t, err, "cannot supersede itself")
}

func TestFaultsOfReadingAndOfMeaningComeTogether(t *testing.T) {
	_, err := read("rollout.yaml", everyRuntime+`parallel: 0
estimat: 45m
Waves:
  - name: canary
    soak: soon
  - name: canary
  - size: 2
`)
	assert.EqualError(t, err, `rollout.yaml:2: parallel: must be at least 1, not 0
rollout.yaml:3: estimat: unknown key "estimat" (did you mean "estimate"?)
rollout.yaml:6: Waves[0].soak: "soon" is not a duration such as 45m, 2h30m or 7d
rollout.yaml:7: waves[1].name: "canary" is already the name of waves[0]
rollout.yaml:8: waves[2].name: is missing`)
}

func TestOneMistakeIsOneFault(t *testing.T) {
	for _, text := range []string{
		"target: {include: [{all: true}]}",
		"targets: {include: [{al: true}]}",
		"targets: {include: all}",
		"targets:\n",
		"[1]",
		everyRuntime + "limits: {region: two}",
		everyRuntime + "waves:\n- name: a\n  select:\n",
	} {
		_, err := read("rollout.yaml", text)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestBadRolloutsAreRefused(t *testing.T) {
	refused(t, "rollout.yaml", [][2]string{
		{"", "the file is empty"},
		{"id: a", "rollout.yaml: targets.include: is empty"},
		{everyRuntime + "maxFailures:\n", "rollout.yaml:2: maxFailures: has no value"},
		{everyRuntime + "estimate: 45", "rollout.yaml:2: estimate: "},
		{"targets:\n  include:\n  - match:\n      k8s.io/zone: (", "rollout.yaml:4: targets.include[0].match.k8s.io/zone: "},
		{everyRuntime + "waves:\n" + strings.Repeat("- name: a\n", 1001), "1,000"},
		{everyRuntime + "waves:\n" + strings.Repeat("- name: a\n", 100_000), "rollout.yaml:2: waves: there are 100000, and the limit is 1,000"},
	})
}
