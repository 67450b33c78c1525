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
	"github.com/drydock/drydock/orchestration"
)

const (
	crashFleet = 80
	// crashKills stays under the five crashes after which an operation fails as poisonous.
	crashKills = 4
)

// crashRounds runs $DRYDOCK_TEST_CRASH_ROUNDS rounds, or one, each with a seed of its own.
func crashRounds(t *testing.T, round func(*site, *rand.Rand)) {
	t.Parallel()
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("DRYDOCK_TEST_CRASH_ROUNDS"), "1"))
	require.NoError(t, err)
	fleet := "id\n"
	for i := range crashFleet {
		fleet += fmt.Sprintf("r%02d\n", i)
	}
	for seed := range uint64(rounds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rollout := everything + "parallel: 5\nwaves: [{name: canary, size: 5, soak: 20ms}, {name: half, size: 50%}]"
			round(newSite(t, rollout, fleet), rand.New(rand.NewPCG(seed, 0)))
		})
	}
}

func TestRunSurvivesKillsOnSQLite(t *testing.T) {
	crashRounds(t, func(s *site, random *rand.Rand) { surviveKills(s, random, nil) })
}

func TestRunSurvivesKillsAndCrashesOfPostgreSQL(t *testing.T) {
	crashRounds(t, func(s *site, random *rand.Rand) {
		server := pgtest.Private(s.t)
		s.store = server.URL()
		surviveKills(s, random, server)
	})
}

// surviveKills has one process after another drive a rollout, and holds what
// the commands noted against what the store said after each death.
func surviveKills(s *site, random *rand.Rand, server *pgtest.Server) {
	t := s.t
	const script = `echo $LIFE/$DRYDOCK_RUNTIME/$DRYDOCK_OPERATION >>calls; sleep 0.02`
	begin := func(life int) *process {
		return s.start(s.runArgs(script, "--lease", "300ms"), fmt.Sprint("LIFE=", life))
	}
	workAWhile := func(p *process) {
		calls := len(s.words("calls")) + 1 + random.IntN(10)
		s.await("calls", func() bool { return p.gone() || len(s.words("calls")) >= calls })
		<-time.After(time.Duration(random.IntN(30_000)) * time.Microsecond) // into a command, or into a commit
	}

	var afterDeath []map[string]string
	for life := range crashKills {
		p := begin(life)
		if life == 3 && random.IntN(2) == 0 {
			<-time.After(time.Duration(random.IntN(500)) * time.Millisecond) // into its start, or into the takeover
		} else {
			workAWhile(p)
		}
		if server != nil && life < 2 {
			require.NoError(t, server.Crash())
			if life == 0 {
				p.kill() // The first dies while the database is away, and the second outlasts that.
			}
			require.NoError(t, server.Restart(t.Context()))
			workAWhile(p)
		}
		if p.kill(); p.cmd.ProcessState.Exited() {
			p.exits(0) // It may finish early, but must not give up.
		}
		afterDeath = append(afterDeath, s.states())
	}
	begin(crashKills).exits(0)

	final := s.status()
	require.Equal(t, map[string]int{"succeeded": crashFleet}, final.Counts)
	calls, repeated := s.words("calls"), 0 // in the order of the lives
	for _, op := range final.Operations {
		last := -1
		for _, call := range calls {
			parts := strings.Split(call, "/")
			if parts[1] != op.Runtime {
				continue
			}
			life, err := strconv.Atoi(parts[0])
			require.NoError(t, err)
			assert.Equal(t, op.ID, parts[2], "%s ran under another ID", op.Runtime)
			assert.Greater(t, life, last, "%s ran twice in one process", op.Runtime)
			if life < crashKills {
				assert.NotEqual(t, "pending", afterDeath[life][op.Runtime], "%s ran before its start was committed", op.Runtime)
			}
			if last >= 0 && life > last {
				repeated++
				assert.Equal(t, "in progress", afterDeath[life-1][op.Runtime], "%s ran again", op.Runtime)
			}
			last = life
		}
		assert.NotEqual(t, -1, last, "%s never ran", op.Runtime)
	}

	successes := 0
	for i, e := range s.events() {
		require.Equal(t, int64(i+1), e.Number)
		if e.Type == orchestration.OperationEvent && e.State == orchestration.Succeeded {
			successes++
		}
	}
	assert.Equal(t, crashFleet, successes, "each end is told once")
	t.Logf("%d calls were repeated", repeated)
}
