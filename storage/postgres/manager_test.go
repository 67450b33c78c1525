package postgres_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/orchestration"
)

// pair is a primary with a synchronous standby.
type pair struct {
	t                *testing.T
	primary, standby *pgtest.Server
	executed         atomic.Int64
}

func newPair(t *testing.T) *pair {
	p := &pair{t: t, primary: pgtest.Private(t)}
	open(t, p.primary.URL())
	p.standby = pgtest.Standby(t, p.primary)
	require.NoError(t, p.primary.RequireStandby(t.Context()))
	return p
}

// manager has sessions with that name, and a statement_timeout. Its runtime "bad" fails.
func (p *pair) manager(name string) *orchestration.Manager {
	m, err := orchestration.New(orchestration.Config{
		Store:    open(p.t, pgtest.URLOfAll(p.primary, p.standby)+"&statement_timeout=1000&application_name="+name),
		Resolver: orchestration.Fleet{{ID: "bad"}, {ID: "good"}},
		Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
			p.executed.Add(1)
			if op.Runtime.ID == "bad" {
				return orchestration.Result{}, errors.New("no")
			}
			return orchestration.Result{}, nil
		}),
	})
	require.NoError(p.t, err)
	return m
}

// waits makes a call with a manager of its own, and returns once that has passed
// its statement_timeout and still waits for the standby.
func (p *pair) waits(ctx context.Context, name string, call func(context.Context, *orchestration.Manager) error) <-chan error {
	p.t.Helper()
	m, admin := p.manager(name), newPool(p.t, p.primary.URL())
	defer admin.Close()
	answer := make(chan error, 1)
	go func() { answer <- call(ctx, m) }()
	eventually(p.t, func() bool {
		return len(answer) > 0 || selectOne[bool](p.t, admin, "SELECT count(*) > 0 "+waitingIn(name, inConfirmation))
	})
	assert.Empty(p.t, answer, "%s was answered without the standby", name)
	return answer
}

func (p *pair) failOver() {
	require.NoError(p.t, p.primary.Crash())
	require.NoError(p.t, p.standby.Promote(p.t.Context()))
}

func specOf(id string, runtimes ...string) orchestration.Spec {
	return orchestration.Spec{ID: id, Targets: orchestration.IDs(runtimes...)}
}

func TestNoExecutorIsCalledWhileTheSynchronousStandbyIsAway(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	spec := specOf("r", "good")
	_, err := p.manager("submit").Submit(t.Context(), spec)
	require.NoError(t, err)
	require.NoError(t, p.standby.Crash())

	ran := p.waits(t.Context(), "run", func(ctx context.Context, m *orchestration.Manager) error {
		_, err := m.Run(ctx, spec)
		return err
	})
	assert.Zero(t, p.executed.Load())

	require.NoError(t, p.standby.Restart(t.Context()))
	require.NoError(t, <-ran)
	p.failOver()
	o, err := p.manager("after").Run(t.Context(), spec)
	require.NoError(t, err)
	assert.Equal(t, orchestration.Succeeded, o.State)
	assert.EqualValues(t, 1, p.executed.Load())
}

func TestARepeatedControlWaitsForTheSynchronousStandbyToo(t *testing.T) {
	t.Parallel()
	p := newPair(t)
	setup := p.manager("setup")
	for _, id := range []string{"pause", "cancel", "update"} {
		_, err := setup.Submit(t.Context(), specOf(id, "good"))
		require.NoError(t, err)
	}
	_, err := setup.Run(t.Context(), specOf("retry", "bad"))
	require.NoError(t, err)
	require.NoError(t, p.standby.Crash())

	// Each is named as its orchestration is.
	controls := map[string]func(context.Context, *orchestration.Manager) error{
		"pause":  func(ctx context.Context, m *orchestration.Manager) error { return m.Pause(ctx, "pause") },
		"cancel": func(ctx context.Context, m *orchestration.Manager) error { return m.Cancel(ctx, "cancel") },
		"submit": func(ctx context.Context, m *orchestration.Manager) error {
			_, err := m.Submit(ctx, specOf("submit", "good"))
			return err
		},
		"update": func(ctx context.Context, m *orchestration.Manager) error {
			spec := specOf("update", "good")
			spec.Spacing = time.Hour
			return m.Update(ctx, spec)
		},
		"retry": func(ctx context.Context, m *orchestration.Manager) error {
			_, err := m.Retry(ctx, "retry", orchestration.RetryRequest{})
			return err
		},
	}
	var repeats []<-chan error
	for name, control := range controls {
		// The first caller gives up after statement_timeout has made its commit visible.
		ctx, giveUp := context.WithCancel(t.Context())
		first := p.waits(ctx, name, control)
		giveUp()
		require.Error(t, <-first)
		repeats = append(repeats, p.waits(t.Context(), name+"-again", control))
	}

	require.NoError(t, p.standby.Restart(t.Context()))
	for _, repeat := range repeats {
		require.NoError(t, <-repeat)
	}
	p.failOver()
	all, err := p.manager("after").List(t.Context(), orchestration.Query{})
	require.NoError(t, err)
	states := map[string]orchestration.State{}
	for _, o := range all.Items {
		states[o.ID] = o.State
		assert.Equal(t, o.ID == "update", o.Spec.Spacing == time.Hour, o.ID)
	}
	assert.Equal(t, map[string]orchestration.State{
		"pause": orchestration.Paused, "cancel": orchestration.Canceled, "submit": orchestration.Pending,
		"update": orchestration.Pending, "retry": orchestration.Retrying,
	}, states)
}
