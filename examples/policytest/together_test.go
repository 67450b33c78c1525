package policytest

import (
	"testing"
	"time"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
)

func TestNoPairIsDownTogether(t *testing.T) {
	both := upgradeAndPatch(t)
	both.AtMostDownPer(t, "pair", 1)

	for _, runtime := range both.Runtimes {
		both.WhatIf.Failures = []string{runtime.ID} // even if one member fails
		both.AtMostDownPer(t, "pair", 1)
	}
}

func TestNobodyIsForced(t *testing.T) {
	upgradeAndPatch(t).NobodyIsForced(t)
}

func TestThePatchIsDoneByItsDate(t *testing.T) {
	upgradeAndPatch(t).FinishesBy(t, time.Date(2027, time.January, 15, 0, 0, 0, 0, time.UTC), "kernel-patch")
}

// upgradeAndPatch is both rollouts, submitted on New Year's Day.
func upgradeAndPatch(t *testing.T) orchestrationtest.JointCheck {
	return orchestrationtest.JointCheck{
		Specs:    []orchestration.Spec{load(t, config.LoadRollout, "rollout.yaml"), load(t, config.LoadRollout, "patch.yaml")},
		Runtimes: load(t, config.LoadFleet, "fleet.csv"),
		Policy:   load(t, config.LoadPolicy, "policy.yaml"),
		At:       newYear,
	}
}
