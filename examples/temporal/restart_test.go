package main

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/sqlite"
	"github.com/drydock/drydock/strategy"
)

var (
	restartFleet = fleetOf("a b c d e f")
	restartSpec  = orchestration.Spec{ID: "restart", Targets: orchestration.All(), Parallel: strategy.Count(4)}
)

// doomedManager runs until it is killed. It starts the workflows of a and b
// but never records that, which is the worst moment for a crash.
func doomedManager(address, queue, path string) error {
	ctx := context.Background()
	c, err := client.Dial(client.Options{HostPort: address, Logger: quiet})
	if err != nil {
		return err
	}
	store, err := sqlite.Open(ctx, path, sqlite.Options{})
	if err != nil {
		return err
	}
	m, err := newManager(store, restartFleet, orchestration.ExecutorFunc(func(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
		result, err := executor{c, queue}.Execute(ctx, op)
		if op.Runtime.ID <= "b" {
			select {}
		}
		return result, err
	}))
	if err != nil {
		return err
	}
	return m.Start(ctx)
}

func TestRestartStartsNoWorkflowTwice(t *testing.T) {
	c, ctx := connect(t), t.Context()
	var (
		mu       sync.Mutex
		runs     = map[string]int{}
		byWorker = map[string]int{}
		gates    = map[string]chan struct{}{}
	)
	for _, r := range restartFleet {
		gates[r.ID] = make(chan struct{})
	}
	for _, name := range []string{"first", "second"} {
		startWorker(t, c, func(ctx context.Context, op orchestration.Operation) (string, error) {
			mu.Lock()
			runs[op.Runtime.ID]++
			byWorker[name]++
			mu.Unlock()
			select {
			case <-gates[op.Runtime.ID]:
			case <-ctx.Done():
			}
			return "upgraded " + op.Runtime.ID, ctx.Err()
		})
	}
	path := filepath.Join(t.TempDir(), "drydock.db")
	store, err := sqlite.Open(ctx, path, sqlite.Options{})
	require.NoError(t, err)
	defer store.Close()
	m, err := newManager(store, restartFleet, executor{c, t.Name()})
	require.NoError(t, err)
	_, err = m.Submit(ctx, restartSpec)
	require.NoError(t, err)

	doomed := spawn(t, "doomed manager", server.FrontendHostPort(), t.Name(), path)
	doomed.Stderr = os.Stderr
	require.NoError(t, doomed.Start())
	eventually(t, func(t *assert.CollectT) {
		ops := operations(t, m, restartSpec.ID)
		assert.NotEmpty(t, ops["c"].Saved)
		assert.NotEmpty(t, ops["d"].Saved)
		mu.Lock()
		defer mu.Unlock()
		assert.Equal(t, map[string]int{"first": 2, "second": 2}, byWorker)
	})
	require.NoError(t, doomed.Process.Kill())
	require.Error(t, doomed.Wait())

	before, runIDs := operations(t, m, restartSpec.ID), map[string]string{}
	require.Empty(t, before["a"].Saved)
	require.Equal(t, orchestration.Pending, before["e"].State)
	for _, id := range []string{"a", "b", "c", "d"} {
		runIDs[id] = describe(t, c, before[id]).WorkflowExecution.RunID
	}
	// One unrecorded and one recorded workflow finish while no manager is up.
	for _, id := range []string{"a", "c"} {
		close(gates[id])
		awaitStatus(t, c, before[id], enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)
	}

	// The other two are still running when the next manager takes them up.
	var driving sync.WaitGroup
	driving.Go(func() {
		o, err := m.Run(ctx, restartSpec)
		assert.NoError(t, err)
		assert.Equal(t, orchestration.Succeeded, o.State)
	})
	t.Cleanup(driving.Wait)
	eventually(t, func(t *assert.CollectT) { assert.NotEmpty(t, operations(t, m, restartSpec.ID)["b"].Saved) })
	for _, id := range []string{"b", "d", "e", "f"} {
		close(gates[id])
	}
	driving.Wait()

	after := operations(t, m, restartSpec.ID)
	for id, runID := range runIDs {
		assert.Equal(t, runID, describe(t, c, after[id]).WorkflowExecution.RunID, id)
		assert.Equal(t, "upgraded "+id, after[id].Message)
	}
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1, "d": 1, "e": 1, "f": 1}, runs)
}
