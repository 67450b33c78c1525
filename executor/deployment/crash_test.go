package deployment_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
)

type crash struct{}

// crashAt runs a change and ends it dead at its nth point, counting one before
// and one after each commit and each call of the deployer. It reports whether
// the change got that far.
func (s *site) crashAt(n int, change func()) (crashed bool) {
	point := func() {
		if n--; n < 0 {
			panic(crash{})
		}
	}
	s.onCommit = func(_ []storage.Write, do func() error) error { point(); defer point(); return do() }
	s.onCall = func(_ context.Context, _ string, do deploy) (deployment.Report, error) {
		point()
		defer point()
		return do()
	}
	defer func() {
		if r := recover(); r != nil {
			require.Equal(s.t, crash{}, r)
			crashed = true
		}
	}()
	change()
	return false
}

// scenario is a change of "web", which is at shop("1", "cart") unless setUp says otherwise.
type scenario struct {
	name      string
	setUp     func(*site)
	change    func(*site) (deployment.Deployment, error)
	calls     []string
	commits   int
	manifests int
	files     map[string]string
}

func created(s *site) { s.must(s.Create(s.ctx, "web", shop("1", "cart"))) }

var scenarios = []scenario{
	{
		"create", func(*site) {},
		func(s *site) (deployment.Deployment, error) { return s.Create(s.ctx, "web", shop("1", "cart")) },
		[]string{"apply data", "apply cart"}, 3, 1, shopFiles("1", "cart"),
	},
	{
		"put", created,
		func(s *site) (deployment.Deployment, error) { return s.Put(s.ctx, "web", shop("2", "pay")) },
		[]string{"apply data", "apply pay", "delete cart"}, 4, 2, shopFiles("2", "pay"),
	},
	{
		"rollback of a failed put", func(s *site) {
			created(s)
			s.answer("delete cart", deployment.Report{}, errQuota)
			_, err := s.Put(s.ctx, "web", shop("2", "pay"))
			require.ErrorIs(s.t, err, errQuota)
		},
		func(s *site) (deployment.Deployment, error) { return s.Rollback(s.ctx, "web", 1) },
		[]string{"apply data", "apply cart", "delete pay"}, 4, 3, shopFiles("1", "cart"),
	},
	{
		"delete", created,
		func(s *site) (deployment.Deployment, error) { return s.Delete(s.ctx, "web", keep) },
		[]string{"delete cart", "delete data"}, 3, 2, map[string]string{},
	},
	{
		"forget", created,
		func(s *site) (deployment.Deployment, error) { return s.Delete(s.ctx, "web", forget) },
		[]string{"delete cart", "delete data"}, 4, 0, map[string]string{},
	},
}

func (c scenario) start(t *testing.T, store storage.Store) *site {
	s := newSite(t, store)
	s.clear()
	c.setUp(s)
	s.restart()
	return s
}

func (c scenario) requireDone(t *testing.T, s *site) {
	t.Helper()
	require.Equal(t, c.files, s.files())
	requireIndexMatches(t, s)
	if c.manifests == 0 {
		require.Empty(t, s.records())
		return
	}
	d := s.must(s.Get(s.ctx, "web"))
	require.Equal(t, c.manifests, d.Manifest)
	require.Contains(t, []deployment.State{deployment.Deployed, deployment.Deleted}, d.State)
	m := s.manifest("web", d.Manifest)
	for _, r := range m.Resources {
		require.Equal(t, deployment.Deployed, r.State)
	}
	for _, r := range m.Removed {
		require.Equal(t, deployment.Deleted, r.State)
	}
}

// eachCrash calls check after a crash at each point of each scenario.
func eachCrash(t *testing.T, store storage.Store, check func(t *testing.T, c scenario, s *site, point int, calls []string)) {
	for _, c := range scenarios {
		for point := range 2 * (len(c.calls) + c.commits) {
			t.Run(fmt.Sprint(c.name, "/", point), func(t *testing.T) {
				s := c.start(t, store)
				require.True(t, s.crashAt(point, func() { s.must(c.change(s)) }))
				calls := s.calls
				s.restart()
				s.clock.Advance(hold)
				requireIndexMatches(t, s)
				check(t, c, s, point, calls)
			})
		}
		s := c.start(t, store)
		require.False(t, s.crashAt(2*(len(c.calls)+c.commits), func() { s.must(c.change(s)) }), "%s has points that were not tried", c.name)
	}
}

func TestResumeAfterACrashAtEveryStep(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		eachCrash(t, s.store, func(t *testing.T, c scenario, s *site, point int, calls []string) {
			if point == 0 { // The intent was not saved, so nothing may have happened.
				require.Empty(t, calls)
				s.must(c.change(s))
			} else if _, err := s.Resume(s.ctx, "web"); c.manifests > 0 || !errors.Is(err, deployment.ErrNotFound) {
				require.NoError(t, err)
			}
			c.requireDone(t, s)
			calls = append(calls, s.calls...)
			assert.LessOrEqual(t, len(calls), len(c.calls)+1, "only the interrupted call is repeated")
			assert.Equal(t, c.calls, slices.Compact(calls))
		})
	})
}

func TestDeleteAfterACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	eachCrash(t, memory.New(), func(t *testing.T, _ scenario, s *site, _ int, _ []string) {
		if _, err := s.Delete(s.ctx, "web", forget); !errors.Is(err, deployment.ErrNotFound) {
			require.NoError(t, err)
		}
		assert.Empty(t, s.files())
		assert.Empty(t, s.records())
	})
}

func TestAnotherChangeAfterACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	eachCrash(t, memory.New(), func(t *testing.T, _ scenario, s *site, _ int, _ []string) {
		assert.Equal(t, deployment.Deployed, s.must(s.Ensure(s.ctx, "web", shop("9", "mail"))).State)
		assert.Equal(t, shopFiles("9", "mail"), s.files())
		requireIndexMatches(t, s)
	})
}

func TestForgettingALongHistorySurvivesACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	for point := range 6 {
		s := newSite(t, memory.New())
		m := newManager(t, s.store, fixed(numbered("T", 250)), idle{})
		s.must(m.Create(s.ctx, "web", deployment.Input{Template: "any"}))
		s.must(m.Delete(s.ctx, "web", keep))
		require.True(t, s.crashAt(point, func() { s.must(s.Delete(s.ctx, "web", forget)) }))
		s.restart()
		s.clock.Advance(hold)

		manifests, err := s.Manifests(s.ctx, "web")
		if point == 0 {
			assert.Len(t, manifests, 2)
			continue
		}
		require.ErrorIs(t, err, deployment.ErrNotFound, "half a history is never shown")
		assert.Equal(t, 1, s.must(s.Create(s.ctx, "web", shop("1", "cart"))).Manifest)
		fresh := newSite(t, memory.New())
		created(fresh)
		assert.Len(t, s.records(), len(fresh.records()))
	}
}

func TestCommitsWhoseAnswerIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errLost := errors.New("connection reset")
		for _, c := range scenarios {
			for _, landed := range []bool{false, true} {
				s, attempts := c.start(t, memory.New()), 0
				s.onCommit = func(writes []storage.Write, do func() error) error {
					if len(writes) == 1 && writes[0].Action == storage.Check {
						return do() // It confirms an attempt, and is not one.
					}
					if attempts++; attempts%2 == 0 {
						return do()
					}
					if landed {
						require.NoError(t, do())
					}
					return errLost
				}
				s.must(c.change(s))
				c.requireDone(t, s)
				assert.Equal(t, c.calls, s.calls)
			}

			s := c.start(t, memory.New())
			s.onCommit = func([]storage.Write, func() error) error { return errLost }
			_, err := c.change(s)
			require.ErrorIs(t, err, errLost)
			assert.Empty(t, s.calls, "nothing is deployed unless the intent is known to be saved")
		}
	})
}

func TestAKilledProcessLeavesNoOrphan(t *testing.T) {
	const variable = "DRYDOCK_TEST_DEPLOY_INTO"
	open := func(dir string) *site {
		s := newSite(t, openSQLite(t, filepath.Join(dir, "drydock.db")))
		s.dir = filepath.Join(dir, "files")
		require.NoError(t, os.MkdirAll(s.dir, 0o777))
		s.restart()
		return s
	}
	if dir := os.Getenv(variable); dir != "" {
		s := open(dir)
		s.onCall = func(_ context.Context, call string, do deploy) (deployment.Report, error) {
			report, err := do()
			if call == "apply cart" {
				fmt.Println("applied")
				_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
			}
			return report, err
		}
		s.must(s.Create(s.ctx, "web", shop("1", "cart", "pay")))
		return
	}

	t.Parallel()
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir, "TMPDIR="+t.TempDir())
	_, err := child.StdinPipe()
	require.NoError(t, err)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	require.Equal(t, "applied\n", line)

	s := open(dir)
	assert.Equal(t, shopFiles("1", "cart"), s.files())
	assert.Equal(t, []string{"data Deployed", "cart Pending", "pay Pending"}, states(s.manifest("web", 1).Resources))
	_, err = s.Delete(s.ctx, "web", keep)
	require.ErrorIs(t, err, deployment.ErrConflict)
	s.clock.Advance(hold)
	s.must(s.Delete(s.ctx, "web", keep))
	assert.Empty(t, s.files())
}
