package main

import (
	"fmt"

	"github.com/drydock/drydock/orchestration"
)

// atOnce is the parallelism of every comparison.
const atOnce = 64

// The fleet's clusters are dealt in turn to this many regions and providers.
const (
	regions   = 12
	providers = 3
)

func names(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("runtime-%07d", i)
	}
	return ids
}

// newFleet returns runtimes in clusters of three, with five labels each.
func newFleet(size int) orchestration.Fleet {
	plans := []string{"trial", "standard", "standard", "premium"}
	fleet := make(orchestration.Fleet, size)
	for i, id := range names(size) {
		cluster := i / 3
		fleet[i] = orchestration.Runtime{ID: id, Labels: map[string]string{
			"cluster":  fmt.Sprint("cluster-", cluster),
			"account":  fmt.Sprint("account-", cluster/5),
			"region":   fmt.Sprint("region-", cluster%regions),
			"provider": fmt.Sprint("provider-", cluster%providers),
			"plan":     plans[cluster/regions%len(plans)],
		}}
	}
	return fleet
}
