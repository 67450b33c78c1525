//go:build unix

package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
)

const (
	guardedClusters = 8
	clusterMembers  = 3
)

// outageScript logs when it takes its runtime down and when that is up again. A
// command outlives a driver that is killed, which no guard can know of. So one
// that is run again first waits for the earlier one, as a careful script would.
const outageScript = `
for earlier in $(cat pids.$DRYDOCK_OPERATION 2>/dev/null); do
	while ! grep -q "^up .* $earlier$" outages; do sleep 0.02; done
done
echo $$ >>pids.$DRYDOCK_OPERATION
echo down $DRYDOCK_LABEL_CLUSTER $DRYDOCK_RUNTIME $$ >>outages
sleep 0.1
echo up $DRYDOCK_LABEL_CLUSTER $DRYDOCK_RUNTIME $$ >>outages`

func TestThreeRolloutsThatAreKilledNeverTakeTwoOfAClusterDown(t *testing.T) {
	t.Parallel()
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("DRYDOCK_TEST_CRASH_ROUNDS"), "1"))
	require.NoError(t, err)
	for seed := range uint64(rounds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := contendAndDie(t, onePerCluster, seed)
			assert.Empty(t, twoDownAtOnce(s.read("outages")))
			assert.Equal(t, "[]\n", s.must("status", "--down", "--json"), "no place has leaked")
		})
	}
	t.Run("without the guard they do", func(t *testing.T) {
		s := contendAndDie(t, "default: always", 0)
		assert.NotEmpty(t, twoDownAtOnce(s.read("outages")))
	})
}

// contendAndDie runs three rollouts over the same clusters to their ends, each in
// a process that is killed again and again. Each rollout is safe by itself.
func contendAndDie(t *testing.T, policy string, seed uint64) *site {
	fleet := "id,cluster\n"
	for i := range guardedClusters * clusterMembers {
		fleet += fmt.Sprintf("c%[1]d-%[2]d,c%[1]d\n", i/clusterMembers, i%clusterMembers)
	}
	s := newSite(t, "", fleet)
	s.store = pgtest.URL(t)
	s.write("policy.yaml", policy)
	start := func(id string) *process {
		return s.start(s.driving(outageScript, "run", s.path(id+".yaml"), "--policy", s.path("policy.yaml"), "--lease", "400ms"))
	}
	ids := []string{"os", "db", "certs"}
	processes := map[string]*process{}
	for _, id := range ids {
		s.write(id+".yaml", everything+"parallel: 2\nlimits: {cluster: 1}")
		processes[id] = start(id)
	}

	random := rand.New(rand.NewPCG(seed, 0))
	lines := func() int { return strings.Count(s.read("outages"), "\n") }
	allGone := func() bool { return processes["os"].gone() && processes["db"].gone() && processes["certs"].gone() }
	kills := 0
	for range crashKills {
		for _, i := range random.Perm(len(ids)) {
			enough := lines() + 1 + random.IntN(6)
			s.await("more work", func() bool { return allGone() || lines() >= enough })
			<-time.After(time.Duration(random.IntN(120)) * time.Millisecond) // into a command, or into a commit
			p := processes[ids[i]]
			p.kill()
			if p.cmd.ProcessState.Exited() {
				p.exits(0) // It may finish early, but must not give up.
				continue
			}
			kills++
			processes[ids[i]] = start(ids[i])
		}
	}
	for _, id := range ids {
		processes[id].exits(0)
		counts := decoded[statusResult](t, s.must("status", id, "--json")).Counts
		assert.Equal(t, map[string]int{"succeeded": guardedClusters * clusterMembers}, counts, id)
	}
	assert.GreaterOrEqual(t, kills, len(ids), "the rollouts ended too soon to prove anything")
	t.Logf("%d kills, %d commands", kills, lines()/2)
	return s
}

// twoDownAtOnce returns the lines of a log at which a second member of a cluster went down.
func twoDownAtOnce(log string) (faults []string) {
	commands := map[string]map[string]string{} // by cluster and then by process ID, the runtime
	for line := range strings.Lines(log) {
		words := strings.Fields(line)
		event, cluster, runtime, pid := words[0], words[1], words[2], words[3]
		if event == "up" {
			delete(commands[cluster], pid)
			continue
		}
		for _, other := range commands[cluster] {
			if other != runtime {
				faults = append(faults, runtime+" went down beside "+other)
			}
		}
		if commands[cluster] == nil {
			commands[cluster] = map[string]string{}
		}
		commands[cluster][pid] = runtime
	}
	return faults
}
