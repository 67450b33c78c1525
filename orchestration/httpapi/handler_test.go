package httpapi_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
)

// eachRoute names the orchestration x, and fills in what a route requires.
func eachRoute(visit func(method, path string)) {
	for route := range httpapi.Routes() {
		method, path, _ := strings.Cut(strings.NewReplacer("{id}", "x", "{operationID}", "y").Replace(route), " ")
		if method == http.MethodGet {
			path += "?runtime=rt-000"
		}
		visit(method, path)
	}
}

func TestEveryRouteAsksTheAuthorizer(t *testing.T) {
	b := newBroker(t, fleet(1))
	b.start("/orchestrations", `{"id": "x", `+everyone+`}`)
	eachRoute(func(method, path string) {
		for _, header := range []string{"", "Bearer", "Bearer write", "Bearer writes2", "Basic writes", "writes"} {
			got := b.do(method, path, "", "Authorization", header)
			got.refuses(http.StatusUnauthorized, "not authenticated")
			assert.Contains(t, got.header.Get("WWW-Authenticate"), "Bearer")
		}
		if got := b.do(method, path, "", "Authorization", "bearer reads"); method == http.MethodGet {
			assert.NotContains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, got.status, path)
		} else {
			got.refuses(http.StatusForbidden, "may only read")
		}
	})
	b.do(http.MethodGet, "/nothing", "", "Authorization", "").is(http.StatusUnauthorized)
}

func TestABrowserMayNotWriteAcrossOrigins(t *testing.T) {
	b := newBroker(t, nil)
	eachRoute(func(method, path string) {
		if method != http.MethodGet {
			b.do(method, path, "", "Sec-Fetch-Site", "cross-site").refuses(http.StatusForbidden, "another origin")
			b.do(method, path, "", "Origin", "https://other.example.com").refuses(http.StatusForbidden, "another origin")
		}
	})
	b.do(http.MethodGet, "/orchestrations", "", "Sec-Fetch-Site", "cross-site").is(http.StatusOK)
	b.do(http.MethodPost, "/upgrade/kyma", upgradeAll, "Origin", b.server.URL).is(http.StatusAccepted)
	b.do(http.MethodPost, "/upgrade/kyma", upgradeAll, "Origin", "https://console.example.com", "Sec-Fetch-Site", "cross-site").is(http.StatusAccepted)
}

func TestUnknownRoutesMethodsAndOrchestrations(t *testing.T) {
	b := newBroker(t, nil)
	for _, path := range []string{"/", "/orchestrations/", "/orchestrations/x/nothing", "/upgrade"} {
		b.get(path).refuses(http.StatusNotFound, "there is no route")
	}
	for _, path := range []string{"x", "%00", "%FF", "x%1Fy", strings.Repeat("x", 5000), "x/operations", "x/events", "x/forecast", "x/timeline"} {
		b.get("/orchestrations/"+path).refuses(http.StatusNotFound, "orchestration")
	}
	b.do(http.MethodPut, "/orchestrations/x/cancel", "").is(http.StatusNotFound)
	b.retry("x", "").is(http.StatusNotFound)
	wrong := b.get("/orchestrations/x/cancel")
	wrong.refuses(http.StatusMethodNotAllowed, "PUT")
	assert.Equal(t, "PUT", wrong.header.Get("Allow"))
	assert.Empty(t, b.do(http.MethodHead, "/orchestrations", "", "Authorization", "Bearer reads").is(http.StatusOK).body)
}

func TestA500ShowsNoInternals(t *testing.T) {
	b := newBroker(t, nil)
	b.store.Fail(errors.New("db.internal refuses the password hunter2"))
	got := b.get("/orchestrations/x")
	got.refuses(http.StatusInternalServerError, "internal error")
	assert.NotContains(t, got.body, "hunter2")
	assert.Contains(t, b.log.Load(), "hunter2")
}

func TestABodyOfAnotherTypeIsRefused(t *testing.T) {
	b := newBroker(t, nil)
	spec := `{` + everyone + `}`
	b.do(http.MethodPost, "/orchestrations", spec, "Content-Type", "application/yaml").refuses(http.StatusUnsupportedMediaType, "application/json")
	b.do(http.MethodPost, "/upgrade/kyma", upgradeAll, "Content-Encoding", "gzip").refuses(http.StatusUnsupportedMediaType, "gzip")
	b.do(http.MethodPost, "/orchestrations", spec, "Content-Type", "Application/JSON; charset=utf-8").is(http.StatusAccepted)
}

func TestManyFaultsGetAShortAnswer(t *testing.T) {
	got := newBroker(t, nil).post("/upgrade/kyma", `{"targets": {"include": [{}`+strings.Repeat(",{}", 5000)+`]}}`)
	assert.Less(t, len(got.is(http.StatusBadRequest).body), 12<<10)
}

// serve calls a handler with no server between.
func serve(t *testing.T, authorizer httpapi.Authorizer, r *http.Request) answer {
	b := newBroker(t, fleet(1))
	b.start("/orchestrations", `{"id": "é/x", `+everyone+`}`)
	api, err := httpapi.New(httpapi.Config{Manager: b.manager, Authorizer: authorizer})
	require.NoError(t, err)
	w := httptest.NewRecorder()
	http.StripPrefix("/api/", api).ServeHTTP(w, r)
	return answer{t, w.Code, w.Header(), w.Body.String()}
}

func TestABodyMayHave16MiB(t *testing.T) {
	post := func(path string, body io.Reader) answer {
		r := httptest.NewRequest(http.MethodPost, "/api"+path, body)
		r.Header.Set("Content-Type", formType)
		return serve(t, httpapi.AllowEveryone(), r)
	}
	full := upgradeAll + strings.Repeat(" ", 16<<20-len(upgradeAll))
	post("/upgrade/kyma", strings.NewReader(full)).is(http.StatusAccepted)
	for _, path := range []string{"/upgrade/kyma", "/orchestrations", "/orchestrations/x/retry", "/orchestrations/x/pause"} {
		announced := strings.NewReader(full + " ")
		post(path, announced).refuses(http.StatusRequestEntityTooLarge, "16 MiB")
		assert.Equal(t, len(full)+1, announced.Len(), "it is refused unread")
	}
	post("/upgrade/kyma", io.MultiReader(strings.NewReader(full+" "))).refuses(http.StatusRequestEntityTooLarge, "16 MiB")
}

func TestAnAuthorizerSeesTheRouteAndTheID(t *testing.T) {
	var seen string
	serve(t, httpapi.AuthorizerFunc(func(r *http.Request, access httpapi.Access) (string, error) {
		seen = fmt.Sprintln(access, r.Pattern, r.PathValue("id"))
		return "", nil
	}), httptest.NewRequest(http.MethodPost, "/api/orchestrations/é%2Fx/pause", nil)).is(http.StatusOK)
	assert.Equal(t, "write POST /orchestrations/{id}/pause é/x\n", seen)
}

func TestAnAuthorizerThatFailsLetsNobodyIn(t *testing.T) {
	got := serve(t, httpapi.AuthorizerFunc(func(*http.Request, httpapi.Access) (string, error) {
		return "ops", fmt.Errorf("directory.internal: %w", orchestration.ErrNotFound)
	}), httptest.NewRequest(http.MethodGet, "/api/orchestrations", nil))
	assert.NotContains(t, got.is(http.StatusInternalServerError).body, "directory")
}

func TestItCannotBeBuiltOpenByAccident(t *testing.T) {
	manager := newBroker(t, nil).manager
	for _, c := range []struct {
		config httpapi.Config
		saying string
	}{
		{httpapi.Config{Authorizer: httpapi.AllowEveryone()}, "Manager"},
		{httpapi.Config{Manager: manager}, "Authorizer"},
		{httpapi.Config{Manager: manager, Authorizer: httpapi.AuthorizerFunc(nil)}, "Authorizer"},
		{httpapi.Config{Manager: manager, Authorizer: httpapi.AllowEveryone(), TrustedOrigins: []string{"*"}}, "TrustedOrigins"},
	} {
		_, err := httpapi.New(c.config)
		assert.ErrorContains(t, err, c.saying)
	}
	for saying, tokens := range map[string][]httpapi.Token{
		"at least one":      nil,
		"2 is empty":        {{Secret: "a"}, {Secret: " \n"}},
		"2 repeats":         {{Secret: "a"}, {Secret: "a", ReadOnly: true}},
		"control character": {{Secret: "a\nb"}},
	} {
		_, err := httpapi.BearerTokens(tokens...)
		assert.ErrorContains(t, err, saying)
	}
}
