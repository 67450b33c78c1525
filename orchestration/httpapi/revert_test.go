package httpapi_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
)

func TestForcedOperationsTheirOutputsAndARevertAreShown(t *testing.T) {
	b := newBroker(t, fleet(2))
	b.answers.Store("rt-000", orchestration.Result{Outputs: map[string]string{"previous": "17.2"}})
	b.start("/orchestrations", `{"id": "bad", "parameters": {"version": "17.3"}, "estimate": "1h",
		"deadline": {"at": "2027-01-05T00:00:00Z", "ignoreFreezes": "own"}, "targets": {"include": [{"ids": ["rt-000"]}]}}`)
	assert.Contains(t, b.get("/orchestrations/bad/forecast").is(http.StatusOK).body, `"forced":true`)
	b.post("/orchestrations/bad/reschedule", `{"runtimes": ["rt-000"], "notBefore": "2035-01-01T00:00:00Z"}`).
		refuses(http.StatusBadRequest, "2027-01-05")
	b.clock.Advance(12 * time.Hour)
	b.drive("bad")
	for _, path := range []string{"/orchestrations/bad/operations", "/orchestrations/bad/explain?runtime=rt-000"} {
		body := b.get(path).is(http.StatusOK).body
		assert.Contains(t, body, `"forced":true`)
		assert.Contains(t, body, `"outputs":{"previous":"17.2"}`)
	}

	b.start("/orchestrations", `{"id": "undo", "reverts": "bad", "ignoreWindows": true}`)
	operations := b.get("/orchestrations/undo/operations").is(http.StatusOK)
	assert.Equal(t, "1", operations.field("totalCount"))
	assert.Contains(t, operations.body,
		`"reverts":{"orchestration":"bad","state":"succeeded","parameters":{"version":"17.3"},"outputs":{"previous":"17.2"}}`)

	// Kyma's client reads the status, and cannot send its parameters back as an upgrade of everything.
	status := b.get("/orchestrations/undo").is(http.StatusOK)
	assert.Equal(t, "undo", as[kymaStatus](status).OrchestrationID)
	b.post("/upgrade/kyma", status.field("parameters")).refuses(http.StatusBadRequest, "targets.include")
	b.do(http.MethodPost, "/orchestrations/bad/retry", "runtime=rt-000", "Content-Type", formType).is(http.StatusConflict)
}

func TestAStandingOrchestrationEndsOnceAnUpdateClearsTheKey(t *testing.T) {
	b := newBroker(t, fleet(2))
	b.start("/orchestrations", `{"id": "s", "standing": true, "ignoreWindows": true, `+everyone+`}`)
	assert.Contains(t, b.get("/orchestrations/s").field("waiting"), `"code":"standing"`)
	b.do(http.MethodPut, "/orchestrations/s", `{"ignoreWindows": true, `+everyone+`}`).is(http.StatusOK)
	b.drive("s")
	assert.Equal(t, `"succeeded"`, b.get("/orchestrations/s").field("state"))
}

func TestARevertTakesTheRightToCancelTheOther(t *testing.T) {
	for name, isTheirs := range map[string]func(*http.Request) bool{
		"by ID": func(r *http.Request) bool { return r.PathValue("id") == "their/v2" },
		"by path": func(r *http.Request) bool {
			return strings.HasPrefix(r.URL.EscapedPath(), "/orchestrations/their%2Fv2/")
		},
		"by route": func(r *http.Request) bool { return r.Pattern == "PUT /orchestrations/{id}/cancel" },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, fleet(2), func(c *httpapi.Config) {
				c.Authorizer = httpapi.AuthorizerFunc(func(r *http.Request, access httpapi.Access) (string, error) {
					if access == httpapi.Write && isTheirs(r) && r.Header.Get("Team") != "theirs" {
						return "", httpapi.ErrForbidden
					}
					return "", nil
				})
			})
			state := func() orchestration.State {
				o, err := b.manager.Get(t.Context(), "their/v2")
				require.NoError(t, err)
				return o.State
			}
			b.start("/orchestrations", `{"id": "their/v2", `+everyone+`}`)
			b.post("/orchestrations", `{"reverts": "their/v2"}`).refuses(http.StatusForbidden, "PUT /orchestrations/their%2Fv2/cancel")
			b.post("/orchestrations", `{"reverts": "their/v2", "dryRun": true}`).is(http.StatusAccepted)
			assert.False(t, state().Ended())
			b.do(http.MethodPost, "/orchestrations", `{"reverts": "their/v2"}`, "Team", "theirs").is(http.StatusAccepted)
			assert.Equal(t, orchestration.Canceled, state())
		})
	}
}
