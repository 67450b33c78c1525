package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
)

func TestATenantLearnsWhenItsMaintenanceIs(t *testing.T) {
	p := startBroker(t, testToken, "-dir", t.TempDir(), "-tenants", "3", "-replicas", "1")
	ahead := func(tenant string) (byDatabase map[string][]orchestration.UpcomingOperation) {
		code, body := p.send(testToken, http.MethodGet, "/tenants/"+tenant+"/maintenance", "")
		require.Equal(t, http.StatusOK, code, "%s", body)
		require.NoError(t, json.Unmarshal(body, &byDatabase))
		return byDatabase
	}
	assert.Equal(t, map[string][]orchestration.UpcomingOperation{"tenant-002": {}, "tenant-002-replica-1": {}}, ahead("tenant-002"))

	// It begins on a Monday, and forces on the Sunday at 03:00 UTC: after Berlin's window has opened, and before New York's.
	monday := time.Now().UTC().Truncate(7*24*time.Hour).AddDate(0, 0, 14)
	deadline := monday.Add(6*24*time.Hour + 3*time.Hour)
	p.submit(fmt.Sprintf(`{"targets": {"include": [{"all": true}]}, "estimate": "1m", "start": %q, "deadline": %q}`,
		monday.Format(time.RFC3339), deadline.Format(time.RFC3339)))
	until(t, "the operations", func() bool { return len(ahead("tenant-003")["tenant-003"]) > 0 })

	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	inWindow := ahead("tenant-002")["tenant-002-replica-1"][0]
	assert.Equal(t, "Sat 22:00", inWindow.NotBefore.In(berlin).Format("Mon 15:04"))
	assert.False(t, inWindow.Forced)
	forced := ahead("tenant-003")["tenant-003"][0]
	assert.Equal(t, deadline, forced.NotBefore.UTC())
	assert.True(t, forced.Forced)

	code, _ := p.send(testToken, http.MethodGet, "/tenants/tenant-004/maintenance", "")
	assert.Equal(t, http.StatusNotFound, code)
	code, _ = p.send("", http.MethodGet, "/tenants/tenant-002/maintenance", "")
	assert.Equal(t, http.StatusUnauthorized, code)
}
