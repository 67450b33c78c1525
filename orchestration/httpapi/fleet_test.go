package httpapi_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
	"github.com/drydock/drydock/window"
)

func withFleetWrites(c *httpapi.Config) { c.FleetWrites = true }

func TestWritesAcrossOrchestrationsAreRefusedUnlessTurnedOn(t *testing.T) {
	b := newBroker(t, fleet(1))
	for _, path := range []string{"/pause", "/resume", "/repaired", "/refresh"} {
		b.post(path, "").refuses(http.StatusForbidden, "FleetWrites")
	}
	assert.Equal(t, "false", b.get("/pause").is(http.StatusOK).field("paused"))
	assert.JSONEq(t, `[]`, b.get("/down").is(http.StatusOK).body)
}

func TestPausingEverything(t *testing.T) {
	b := newBroker(t, fleet(1), withFleetWrites)
	const paused = `{"paused": true, "by": "ops", "reason": "an outage", "since": "2027-01-04T12:00:00Z", "except": ["rollback"], "unbound": []}`
	assert.JSONEq(t, paused, b.post("/pause", `{"except": ["rollback"], "reason": "an outage"}`).is(http.StatusOK).body)
	assert.JSONEq(t, paused, b.get("/pause").body)

	b.start("/orchestrations", `{"id": "x", "ignoreWindows": true, `+everyone+`}`)
	b.start("/orchestrations", `{"id": "rollback", "ignoreWindows": true, `+everyone+`}`)
	assert.Equal(t, `"succeeded"`, b.get("/orchestrations/rollback").field("state"))
	wait := b.get("/orchestrations/x/explain?runtime=rt-000")
	assert.Equal(t, `"paused"`, wait.field("code"))
	assert.Contains(t, wait.field("message"), "an outage")

	b.post("/pause", `{"excepts": ["x"]}`).refuses(http.StatusBadRequest, `did you mean "except"`)
	b.post("/pause", `{"except": [""]}`).is(http.StatusBadRequest)
	b.post("/pause?except=x", "").refuses(http.StatusBadRequest, "unknown query parameter")
	assert.Equal(t, "[]", b.post("/pause", "").is(http.StatusOK).field("except"))

	assert.JSONEq(t, `{"paused": false, "by": "", "reason": "", "since": null, "except": [], "unbound": []}`, b.post("/resume", "").is(http.StatusOK).body)
	b.drive("x")
	assert.Equal(t, `"succeeded"`, b.get("/orchestrations/x").field("state"))
}

func TestAFailedRuntimeKeepsItsGroupBackUntilItIsRepaired(t *testing.T) {
	policy, err := window.ParsePolicy([]byte(`{"guards": [{"name": "capacity", "per": "region", "maxDown": 1}]}`))
	require.NoError(t, err)
	b := newBrokerUnder(t, policy, fleet(4), withFleetWrites)
	b.answers.Store("rt-000", errors.New("the disk is full"))
	b.answers.Store("rt-001", orchestration.Poll(time.Hour))
	b.start("/orchestrations", `{"id": "x", "parallel": 4, "ignoreWindows": true, `+everyone+`}`)

	assert.JSONEq(t, `[
		{"runtime": "rt-000", "why": "failed", "since": "2027-01-04T12:00:00Z", "orchestration": "x"},
		{"runtime": "rt-001", "why": "busy", "since": "2027-01-04T12:00:00Z", "orchestration": "x"}]`, b.get("/down").body)
	behindFailed, behindBusy := b.get("/orchestrations/x/explain?runtime=rt-002"), b.get("/orchestrations/x/explain?runtime=rt-003")
	assert.Equal(t, []string{`"guard"`, "true"}, []string{behindFailed.field("code"), behindFailed.field("needsPerson")})
	assert.Equal(t, []string{`"guard"`, ""}, []string{behindBusy.field("code"), behindBusy.field("needsPerson")})

	b.post("/repaired", `{}`).refuses(http.StatusBadRequest, "name at least one runtime")
	b.post("/repaired", `{"runtimes": ["rt-000"]}`).is(http.StatusOK)
	b.drive("x")
	assert.Equal(t, `"succeeded"`, b.get("/orchestrations/x/explain?runtime=rt-002").field("code"))
}

func TestWhatIsInProgressIsListedAcrossOrchestrations(t *testing.T) {
	b := newBroker(t, fleet(3))
	for _, runtime := range []string{"rt-000", "rt-002"} {
		b.answers.Store(runtime, orchestration.Poll(time.Hour))
		b.start("/orchestrations", `{"ignoreWindows": true, "parallel": 2, "targets": {"include": [{"ids": ["rt-001", "`+runtime+`"]}]}}`)
	}
	type page struct {
		Data       []struct{ RuntimeID string }
		TotalCount int
	}
	second := as[page](b.get("/operations?state=in+progress&page_size=1&page=2").is(http.StatusOK))
	assert.Equal(t, page{Data: []struct{ RuntimeID string }{{"rt-002"}}, TotalCount: 2}, second)
	b.get("/operations?state=failed").refuses(http.StatusBadRequest, `"runtime" is required`)
	b.get("/operations?state=in+progress&state=failed").is(http.StatusBadRequest)
}

func TestRefreshMakesANewFreezeHoldAtOnce(t *testing.T) {
	runtimes := fleet(2)
	b := newBroker(t, runtimes, withFleetWrites)
	b.start("/orchestrations", `{"id": "x", "ignoreWindows": true, "parallel": 2, "start": "2027-01-04T12:01:00Z", `+everyone+`}`)
	runtimes[0].Freezes = []window.Window{window.MustParse("2027-01-04")}
	b.post("/refresh", `{"runtimes": ["rt-000"]}`).is(http.StatusOK)
	b.clock.Advance(time.Minute)
	b.drive("x")
	assert.Equal(t, `"freeze"`, b.get("/orchestrations/x/explain?runtime=rt-000").field("code"))
	assert.Equal(t, `"succeeded"`, b.get("/orchestrations/x/explain?runtime=rt-001").field("code"))
}

func TestAStatusNamesItsDriver(t *testing.T) {
	b := newBroker(t, fleet(1))
	b.post("/orchestrations", `{"id": "x", `+everyone+`}`).is(http.StatusAccepted)
	assert.Equal(t, "null", b.get("/orchestrations/x").field("driver"))
	b.drive("x")
	driver := as[struct{ Driver orchestration.Driver }](b.get("/orchestrations/x")).Driver
	assert.Equal(t, "broker-1", driver.Name)
	assert.True(t, driver.Alive)
}
