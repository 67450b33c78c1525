package update_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
)

type crash struct{}

// survives runs f, and reports whether it got to its end.
func survives(f func()) (ok bool) {
	defer func() {
		if r := recover(); r != nil && r != (crash{}) {
			panic(r)
		}
	}()
	f()
	return true
}

// everyCrash calls try with a hook that crashes at its first point, then with one
// that crashes at its second, and so on until try gets through.
func everyCrash(t *testing.T, try func(around func(point string))) {
	t.Helper()
	var points []string
	for n := 0; len(points) == n; n++ {
		left := n
		try(func(point string) {
			if left--; left == -1 {
				points = append(points, point)
				panic(crash{})
			}
		})
		require.False(t, t.Failed(), "crash %d, the last of %q", n, points)
	}
	require.Subset(t, points, []string{"before save", "after save"})
	t.Logf("%d crashes", len(points))
}

func TestACrashAtAnyPointLosesNothingAndStartsNothingTwice(t *testing.T) {
	set := func(s spec) func(*job) { return func(j *job) { j.set(s) } }
	scenarios := map[string]struct {
		before, request func(*job)
		data            []string
		state           update.RunState
		runs            int
	}{
		"update": {nil, set(v2), []string{"v1", "v2"}, update.Running, 1},
		"scale":  {nil, set(spec{Image: "v1", Replicas: 3}), []string{"v1"}, update.Running, 0},
		"own IDs": {
			func(j *job) { j.ownIDs = true }, set(v2), []string{"v1", "v2"}, update.Running, 1,
		},
		"stop with snapshot": {
			func(j *job) { j.stopsWithSnapshot = true }, set(v2), []string{"v1", "v2"}, update.Running, 1,
		},
		"failing snapshots": {
			func(j *job) { j.triggerFailures, j.snapshotFailures = 1, 1 }, set(v2), []string{"v1", "v2"}, update.Running, 1,
		},
		"new spec midway": {
			func(j *job) { j.stuckImage = "v2"; _ = j.update(v2) }, set(v3), []string{"v1", "v3"}, update.Running, 2,
		},
		"rollback": {
			func(j *job) { require.NoError(j.t, j.update(v2)) },
			func(j *job) {
				if j.status().Next == 0 {
					require.NoError(j.t, j.updater().Rollback(j.t.Context(), 1, update.RollbackOptions{Snapshot: true}))
				}
			},
			[]string{"v1", "v1"}, update.Running, 2,
		},
		"with an uptime and a validator": {
			func(j *job) { j.config.MinUptime, j.config.Workload = 3*time.Second, validating{j} },
			set(v2), []string{"v1", "v2"}, update.Running, 1,
		},
		"stop with a final snapshot": {
			func(j *job) { j.stopsWithSnapshot, j.saysFinal, j.noEndedAt = true, true, true },
			set(v2), []string{"v1", "v2"}, update.Running, 1,
		},
		"from a checkpoint": {
			func(j *job) { j.known = j.checkpoint("chk"); j.end(update.Failed) }, set(v2), []string{"v1", "v2"}, update.Running, 1,
		},
		"rollback with no new snapshot": {
			func(j *job) {
				require.NoError(j.t, j.update(v2))
				j.triggerFailures, j.unguarded = 99, true
			},
			func(j *job) {
				if j.status().Next == 0 {
					require.NoError(j.t, j.updater().Rollback(j.t.Context(), 1, update.RollbackOptions{Snapshot: true}))
				}
			},
			[]string{"v1", "v1"}, update.Running, 2,
		},
		"cancel": {
			nil, func(j *job) { require.NoError(j.t, j.updater().Cancel(j.t.Context())) }, []string{"v1"}, update.Canceled, 0,
		},
	}
	for name, s := range scenarios {
		for resumed, outage := range map[string]time.Duration{"at once": 0, "soon": time.Second, "an hour later": time.Hour} {
			t.Run(name+", resumed "+resumed, func(t *testing.T) {
				everyCrash(t, func(around func(string)) {
					j := runningJob(t)
					if s.before != nil {
						s.before(j)
					}
					j.around = around
					for !survives(func() { s.request(j) }) {
						continue
					}
					for !survives(func() { assert.NoError(t, j.settle()) }) {
						if outage > 0 {
							j.pass(outage)
						}
					}
					status := j.status()
					assert.Equal(t, s.data, j.data)
					assert.Equal(t, s.state, j.state)
					assert.Len(t, j.runs, s.runs)
					assert.Zero(t, status.Next)
					assert.Equal(t, status.History[len(status.History)-1].Name, j.parts["workers"])
					if name == "cancel" {
						assert.Equal(t, j.data, j.snapshots[status.LastSnapshot.ID].data)
					}
				})
			})
		}
	}
}

// The job checks each call for safety. This checks that whatever is asked for and
// whatever crashes, every run starts from all that the runs before it did.
func TestRandomRequestsAndCrashesNeverLoseState(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		j := runningJob(t)
		j.ownIDs, j.stopsWithSnapshot = seed%2 == 0, seed%3 == 0
		j.badImage, j.stuckImage = "bad", "stuck"
		j.saysFinal = seed%4 == 0
		if seed%5 == 0 {
			j.config.MinUptime, j.config.StartTimeout, j.config.Workload = 2*time.Second, 5*time.Second, validating{j}
		}
		j.around = func(string) {
			if random.IntN(25) == 0 {
				panic(crash{})
			}
		}
		most := j.data
		checkData := func() {
			if j.state == update.Running {
				require.Equal(t, most, j.data[:min(len(most), len(j.data))], "seed %d", seed)
				most = slices.Clone(j.data)
			}
		}
		for range 80 {
			survives(func() {
				switch u := j.updater(); random.IntN(24) {
				case 0, 1, 2:
					j.set(spec{Image: []string{"v1", "v2", "bad", "stuck"}[random.IntN(4)], Replicas: random.IntN(2)})
				case 3:
					_ = u.Cancel(t.Context())
				case 4:
					_ = u.RequestSnapshot(t.Context())
				case 5:
					require.NoError(t, u.Retry(t.Context()))
				case 6:
					require.NoError(t, u.Rollback(t.Context(), j.status().Current, update.RollbackOptions{}))
				case 7:
					j.pass(time.Hour)
				case 8:
					j.snapshotFailures = 1
				default:
					_, _ = j.step()
				}
			})
			checkData()
		}
		j.around = func(string) {}
		_ = j.settle()
		require.NoError(t, j.update(v3), "seed %d: %s", seed, j.status().Message)
		checkData()
		require.Equal(t, "v3", most[len(most)-1], "seed %d", seed)
		require.False(t, t.Failed(), "seed %d", seed)
	}
}
