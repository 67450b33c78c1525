package config_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

func Example() {
	policy, err := config.LoadPolicy("testdata/policy.yaml")
	if err != nil {
		log.Fatal(err)
	}
	fleet, err := config.LoadFleet("testdata/fleet.csv")
	if err != nil {
		log.Fatal(err)
	}
	spec, err := config.LoadRollout("testdata/rollout.yaml")
	if err != nil {
		log.Fatal(err)
	}

	runtime, at := fleet[4], time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	span, _ := window.NewCalculator(policy, nil).Schedule(runtime).Next(at, spec.Estimate)
	fmt.Println(spec.ID, "can reach", runtime.ID, "in", span)
	// Output: postgres-17 can reach db-005 in 2027-01-06T01:00:00Z..2027-01-06T03:00:00Z
}

func ExampleReadPolicy() {
	data := map[string]string{"maintenancePolicy": "zone: Europe/Berlin\ndefault: Saturdey\n"}

	_, err := config.ReadPolicy("maintenancePolicy", strings.NewReader(data["maintenancePolicy"]))
	fmt.Println(err)
	// Output: maintenancePolicy:2: default: unknown day "Saturdey" (did you mean "Sat"?)
}

func ExampleFollowFleet() {
	cfg := orchestration.Config{
		Resolver:   config.FollowFleet("testdata/fleet.csv"),
		PolicyFunc: config.FollowPolicy("testdata/policy.yaml"),
	}

	runtimes, err := cfg.Resolver.Resolve(context.Background(), orchestration.IDs("db-004"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(runtimes[0].Labels["name"])
	// Output: Orders Zürich
}

func ExampleReview() {
	sheet := strings.NewReader("Host Name,Blackout\ndb-1,from 2027-12-20 until further notice\n")

	inventory, err := config.ReadInventory("hosts.csv", sheet, config.Field{Name: "id", Path: "Host Name"})
	if err != nil {
		log.Fatal(err)
	}
	spec := orchestration.Spec{Targets: orchestration.All()}
	for _, problem := range config.Review(config.Inputs{Spec: &spec, Inventory: inventory}) {
		fmt.Println(problem.Severity, "at", problem.Place)
	}
	// Output: error at hosts.csv: Blackout
}
