package httpapi_test

import (
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration/httpapi"
)

func TestUpcomingAsAListAndAsACalendar(t *testing.T) {
	b := newBroker(t, fleet(2))
	b.start("/orchestrations", `{"id": "v2", "waves": [{"name": "canary", "size": 1}], `+everyone+`}`)
	assert.Contains(t, b.get("/upcoming?runtime=rt-000").is(http.StatusOK).body, `"notBefore":"2027-01-09T22:00:00Z"`)
	assert.Contains(t, b.get("/upcoming?runtime=rt-001").is(http.StatusOK).body, `"window":null`)
	assert.JSONEq(t, "[]", b.get("/upcoming?runtime=other").is(http.StatusOK).body)
	b.get("/upcoming.ics").refuses(http.StatusBadRequest, `"runtime" is required`)

	before := b.get("/upcoming.ics?runtime=rt-000").is(http.StatusOK)
	assert.Equal(t, "text/calendar; charset=utf-8", before.header.Get("Content-Type"))
	assert.Contains(t, before.body, "DTSTART:20270109T220000Z\r\nDTEND:20270110T040000Z\r\n")
	b.post("/orchestrations/v2/reschedule", `{"runtimes": ["rt-000"], "notBefore": "2027-01-11T00:00:00Z"}`).is(http.StatusOK)
	after := b.get("/upcoming.ics?runtime=rt-000").body
	assert.Contains(t, after, "DTSTART:20270116T220000Z")
	uid := regexp.MustCompile("UID:.+").FindString(before.body)
	require.NotEmpty(t, uid)
	assert.Contains(t, after, uid)
}

func TestAnAuthorizerCanKeepATenantToItsOwnRuntime(t *testing.T) {
	b := newBroker(t, fleet(2), func(c *httpapi.Config) {
		c.Authorizer = httpapi.AuthorizerFunc(func(r *http.Request, _ httpapi.Access) (string, error) {
			if (r.Pattern == "GET /upcoming" || r.Pattern == "GET /upcoming.ics") && r.URL.Query().Get("runtime") == "rt-000" {
				return "tenant", nil
			}
			return "", httpapi.ErrForbidden
		})
	})
	for _, path := range []string{"/upcoming", "/upcoming.ics"} {
		b.get(path + "?runtime=rt-000").is(http.StatusOK)
		b.get(path + "?runtime=rt-001").is(http.StatusForbidden)
		b.get(path + "?runtime=rt-000&runtime=rt-001").is(http.StatusBadRequest)
	}
}

func TestImmediateEndsAtUntil(t *testing.T) {
	b := newBroker(t, fleet(1))
	b.start("/orchestrations", `{"id": "v2", `+everyone+`}`)
	const now = `{"runtimes": ["rt-000"], "until": "2027-01-04T13:00:00Z"`
	b.post("/orchestrations/v2/reschedule", now+`}`).is(http.StatusBadRequest)
	b.post("/orchestrations/v2/reschedule", now+`, "immediate": true}`).is(http.StatusOK)
	assert.Contains(t, b.get("/orchestrations/v2/operations").body, `"immediate":true,"until":"2027-01-04T13:00:00Z"`)
	b.clock.Advance(2 * time.Hour)
	b.drive("v2")
	assert.Equal(t, `"window"`, b.get("/orchestrations/v2/explain?runtime=rt-000").field("code"))
}
