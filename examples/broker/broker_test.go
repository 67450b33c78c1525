package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/orchestration"
)

func sample(dir string, n int) tenant { return tenant{dir, fmt.Sprintf("tenant-%03d", n)} }

// contents gives every run that a tenant has had, and a digest of its orders.
func contents(t *testing.T, of tenant, column string) (text string) {
	require.NoError(t, of.with("rw", func(db *sql.DB) error {
		return db.QueryRow(`SELECT format('%s; %d orders, %d ` + column + `; %s',
			(SELECT group_concat('v' || version || ' ' || state, ', ') FROM runs),
			count(*), sum(` + column + `), (SELECT * FROM pragma_integrity_check)) FROM orders`).Scan(&text)
	}), of.id)
	return text
}

func migratedOnce(n int) string {
	orders := 99 + n
	return fmt.Sprintf("v1 Canceled, v2 Running; %d orders, %d cents; ok", orders, 100*orders*(orders+1)/2)
}

func TestThreeReplicasMigrateEveryTenantOnceWhileTheOwnerIsKilled(t *testing.T) {
	const fleet = 300
	var noticed sync.Map
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var notices []orchestration.Notice
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&notices))
		for _, n := range notices {
			noticed.Store(n.Runtime.ID, true)
		}
	}))
	t.Cleanup(hook.Close)
	dir, database := t.TempDir(), pgtest.URL(t)
	var replicas []*process
	for range 3 {
		replicas = append(replicas, startBroker(t, testToken,
			"-postgres", database, "-dir", dir, "-tenants", fmt.Sprint(fleet), "-webhook", hook.URL, "-lease", "2s"))
	}
	for _, p := range replicas {
		p.logged("url")
	}

	// A writer keeps one tenant from being stopped, so the kill is sure to come
	// in the middle of an update. The other seven are wherever they happen to be.
	held := sample(dir, fleet/3)
	db, err := sql.Open("sqlite", sqliteSource(held.path(""), "rw"))
	require.NoError(t, err)
	defer db.Close()
	writer, err := db.Begin()
	require.NoError(t, err)

	id := replicas[0].submit(`{"targets": {"include": [{"all": true}]}, "parallel": 8, "ignoreWindows": true, "notify": true}`)
	until(t, "the held tenant's snapshot", func() bool {
		snapshots, _ := filepath.Glob(held.path(".snapshot-*"))
		return len(snapshots) > 0
	})
	owner := slices.IndexFunc(replicas, func(p *process) bool { return p.metric("drydock_operations_started_total") > 0 })
	require.NotEqual(t, -1, owner)
	replicas[owner].kill()
	survivors := slices.Delete(replicas, owner, owner+1)
	midway := call[status](survivors[0], http.MethodGet, "/orchestrations/"+id, "")
	require.Positive(t, midway.Stats["in progress"])
	require.Positive(t, midway.Stats["succeeded"])
	t.Log("killed at", midway.Stats)
	require.NoError(t, writer.Rollback())

	end := survivors[1].finished(id)
	assert.Equal(t, "succeeded", end.State)
	assert.Equal(t, fleet, end.Stats["succeeded"], end.Stats)
	assert.Positive(t, survivors[0].metric("drydock_takeovers_total")+survivors[1].metric("drydock_takeovers_total"))
	for n := 1; n <= fleet; n++ {
		assert.Equal(t, migratedOnce(n), contents(t, sample(dir, n), "cents"), "tenant %d", n)
		_, told := noticed.Load(sample(dir, n).id)
		assert.True(t, told, "tenant %d had no notice", n)
	}
}

func TestItRunsWithNoSetUp(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not yet there #1")
	p := startBroker(t, "", "-dir", dir)
	code, _ := p.send("", http.MethodGet, "/maintenance/orchestrations", "")
	assert.Equal(t, http.StatusUnauthorized, code)

	code, body := p.send(p.logged("token"), http.MethodPost, "/maintenance/upgrade/kyma",
		`{"targets": {"include": [{"planName": "trial"}]}, "strategy": {"maintenanceWindow": true}, "notification": true}`)
	require.Equal(t, http.StatusAccepted, code, "%s", body)
	until(t, "the trial tenants", func() bool { return p.metric(`drydock_orchestrations{state="succeeded"}`) == 1 })
	assert.Equal(t, migratedOnce(1), contents(t, sample(dir, 1), "cents"))
	assert.Equal(t, "v1 Running; 101 orders, 5151 price; ok", contents(t, sample(dir, 2), "price"))
	assert.Equal(t, 4, p.metric("drydock_operations_started_total"))
	assert.Equal(t, "scheduled", p.logged("type"))

	if runtime.GOOS != "windows" {
		require.NoError(t, p.Process.Signal(os.Interrupt))
		require.NoError(t, p.Wait(), "it stops cleanly")
	}
	p.kill()
	again := startBroker(t, testToken, "-dir", dir)
	end := again.finished(again.submit(`{"targets": {"include": [{"all": true}]}, "parallel": 4, "ignoreWindows": true}`))
	assert.Equal(t, 4, end.Stats["skipped"], "the trial tenants were migrated before the restart")
	assert.Equal(t, 8, end.Stats["succeeded"])
}

func TestAFailedMigrationLosesNothing(t *testing.T) {
	dir := t.TempDir()
	p, one := startBroker(t, testToken, "-dir", dir, "-tenants", "1"), sample(dir, 1)
	migrate := func(version string) string {
		return p.finished(p.submit(`{"targets": {"include": [{"all": true}]}, "parameters": {"version": "` + version + `"}}`)).State
	}
	for _, version := range []string{"0", "4", "latest"} {
		assert.Equal(t, "failed", migrate(version))
	}
	assert.Equal(t, "v1 Running; 100 orders, 5050 price; ok", contents(t, one, "price"), "a wrong version stops nothing")

	require.NoError(t, one.exec(t.Context(), `INSERT INTO orders VALUES ('order-1', 7)`))
	assert.Equal(t, "failed", migrate("3"), "the references are not unique")
	assert.Equal(t, "v1 Canceled; 101 orders, 5057 price; ok", contents(t, one, "price"))

	assert.Equal(t, "succeeded", migrate("1"))
	assert.Equal(t, "v1 Canceled, v1 Running; 101 orders, 5057 price; ok", contents(t, one, "price"))
}

func TestOnlyA2xxIsADelivery(t *testing.T) {
	var answer atomic.Int32
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.Header().Set("Location", "/login")
			w.WriteHeader(int(answer.Load()))
		}
	}))
	defer hook.Close()
	notify := func(code int32) error {
		answer.Store(code)
		return webhook(hook.URL+"/secret").Notify(t.Context(), []orchestration.Notice{{ID: "1"}})
	}
	assert.NoError(t, notify(http.StatusNoContent))
	assert.ErrorContains(t, notify(http.StatusFound), "302")
	assert.ErrorContains(t, notify(http.StatusServiceUnavailable), "503")

	hook.Close()
	err := notify(http.StatusOK)
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "secret")
}
