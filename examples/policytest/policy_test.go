package policytest

import (
	"testing"
	"time"
	_ "time/tzdata" // for machines that have no zone files

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/orchestrationtest"
	"github.com/drydock/drydock/window/windowtest"
)

const week = 7 * 24 * time.Hour

var newYear = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

func TestEuropeanProductionIsLeftAloneInOfficeHours(t *testing.T) {
	europe := orchestration.Selector{Match: map[string]string{"region": "^eu-", "stage": "production"}}
	// The hour's margin is for work that runs past the end of its window.
	year(t, europe).NeverOpenDuring(t, "Mon-Fri 08:00-18:00 Europe/Berlin", time.Hour)
}

func TestEveryoneGetsTwoHoursAtLeastEveryFiveWeeks(t *testing.T) {
	year(t, orchestration.Selector{All: true}).OpenEvery(t, 2*time.Hour, 5*week)
}

func TestTheRolloutIsDoneByTheEndOfMarch(t *testing.T) {
	april := time.Date(2027, time.April, 1, 0, 0, 0, 0, time.UTC)
	upgrade := rollout(t)
	upgrade.FinishesBy(t, april)

	upgrade.WhatIf.ApprovalDelay = 3 * week // even if the approver is on holiday
	upgrade.FinishesBy(t, april)
}

func TestTheRolloutIsCareful(t *testing.T) {
	staging := orchestration.Selector{Labels: map[string]string{"stage": "staging"}}
	production := orchestration.Selector{Labels: map[string]string{"stage": "production"}}
	upgrade := rollout(t)
	upgrade.Before(t, staging, production)
	upgrade.AtMostPer(t, "region", 1)
}

// year is 2027, for some of the fleet.
func year(t *testing.T, some orchestration.Selector) windowtest.Check {
	fleet := load(t, config.LoadFleet, "fleet.csv")
	runtimes, err := fleet.Resolve(t.Context(), orchestration.Targets{Include: []orchestration.Selector{some}})
	if err != nil {
		t.Fatal(err)
	}
	return windowtest.Check{Policy: load(t, config.LoadPolicy, "policy.yaml"), Runtimes: runtimes, From: newYear, To: newYear.AddDate(1, 0, 0)}
}

// rollout is the upgrade, submitted on New Year's Day.
func rollout(t *testing.T) orchestrationtest.Check {
	return orchestrationtest.Check{
		Spec:     load(t, config.LoadRollout, "rollout.yaml"),
		Runtimes: load(t, config.LoadFleet, "fleet.csv"),
		Policy:   load(t, config.LoadPolicy, "policy.yaml"),
		At:       newYear,
	}
}

func load[T any](t *testing.T, read func(path string) (T, error), path string) T {
	t.Helper()
	value, err := read(path)
	if err != nil {
		t.Fatal(err)
	}
	return value
}
