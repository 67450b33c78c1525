package main

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/sqlite"
)

const replicasFirst = `"order": {"per": "cluster", "by": "role", "values": ["replica", "primary"]}`

// reader looks into the store of a broker that is running.
func reader(t *testing.T, dir string) *orchestration.Manager {
	store, err := sqlite.Open(t.Context(), dir+"/drydock.db", sqlite.Options{MustExist: true})
	require.NoError(t, err)
	t.Cleanup(func() { store.Close() })
	m, err := orchestration.New(orchestration.Config{Store: store})
	require.NoError(t, err)
	return m
}

func operations(t *testing.T, m *orchestration.Manager, id string) map[string]orchestration.Operation {
	page, err := m.Operations(t.Context(), id, orchestration.Query{})
	require.NoError(t, err)
	byRuntime := map[string]orchestration.Operation{}
	for _, op := range page.Items {
		byRuntime[op.Runtime.ID] = op
	}
	return byRuntime
}

func TestABadVersionIsStoppedInTheMiddleOfAWaveAndReverted(t *testing.T) {
	dir := t.TempDir()
	p := startBroker(t, testToken, "-dir", dir, "-tenants", "6", "-replicas", "2")
	p.logged("url")
	m := reader(t, dir)
	// The deadline has come, so no tenant's weekend is waited for.
	pace := fmt.Sprintf(`"parallel": 4, "verify": "always", "deadline": %q, %s`, time.Now().UTC().Format(time.RFC3339), replicasFirst)

	// Two tenants get version 2, and the others stay at version 1.
	good := p.submit(`{"parameters": {"version": "2"}, "targets": {"include": [{"match": {"cluster": "00[23]"}}]}, ` + pace + `}`)
	require.Equal(t, "succeeded", p.finished(good).State)
	ops := operations(t, m, good)
	for _, cluster := range []string{"tenant-002", "tenant-003"} {
		first, second, primary := ops[cluster+"-replica-1"], ops[cluster+"-replica-2"], ops[cluster]
		assert.False(t, second.StartedAt.Before(first.EndedAt), "the guard parts the replicas of %s", cluster)
		assert.False(t, primary.StartedAt.Before(second.EndedAt), "the primary of %s goes last", cluster)
	}
	assert.True(t, ops["tenant-002"].Forced || ops["tenant-003"].Forced, "their windows are never both open")
	had := func(op orchestration.Operation) int {
		if _, migrated := ops[op.Runtime.ID]; migrated {
			return 2
		}
		return 1
	}

	bad := p.submit(`{"parameters": {"version": "3"}, "targets": {"include": [{"all": true}]}, "waves": [{"name": "everyone"}], ` + pace + `}`)
	var stopped orchestration.Orchestration
	until(t, "the verifier", func() bool {
		var err error
		stopped, err = m.Get(t.Context(), bad)
		require.NoError(t, err)
		return stopped.State == orchestration.Paused && stopped.Counts[orchestration.InProgress] == 0
	})
	assert.EqualValues(t, "verifier", stopped.Pause.Cause)
	assert.Contains(t, stopped.Pause.Message, "cannot split an order")
	assert.Equal(t, "everyone", stopped.Wave)
	require.Positive(t, stopped.Counts[orchestration.Pending], "the wave is unfinished")

	undo := p.finished(p.submit(fmt.Sprintf(`{"reverts": %q, "ignoreWindows": true, "parallel": 4, "verify": "always"}`, bad)))
	assert.Equal(t, "succeeded", undo.State)
	assert.Equal(t, stopped.Counts[orchestration.Succeeded], undo.Stats["succeeded"])
	assert.Equal(t, "canceled", call[status](p, http.MethodGet, "/orchestrations/"+bad, "").State)
	wentBackTo := map[int]bool{}
	for id, op := range operations(t, m, bad) {
		now, err := tenant{dir, id}.schema(t.Context())
		require.NoError(t, err)
		assert.Equal(t, had(op), now.Version, id)
		if op.State == orchestration.Succeeded {
			wentBackTo[now.Version] = true
		}
	}
	assert.Len(t, wentBackTo, 2, "tenants went back to versions of their own")
	assert.Equal(t, "v1 Canceled, v3 Canceled, v1 Running; 100 orders, 5050 price; ok", contents(t, tenant{dir, "tenant-001-replica-1"}, "price"))
}
