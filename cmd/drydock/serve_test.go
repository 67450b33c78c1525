//go:build unix

package main

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const token = "a-token-for-this-test-alone"

type server struct {
	*process
	url string
}

func (s *site) serve(script string, flags ...string) server {
	p := s.start(s.driving(script, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...),
		"DRYDOCK_TOKEN="+token, "DRYDOCK_STORE="+s.store)
	p.awaitOutput("listening on")
	return server{p, regexp.MustCompile(`http://\S+`).FindString(p.output())}
}

func (s server) ask(bearer, method, path, body string) (int, string) {
	t := s.site.t
	request, err := http.NewRequestWithContext(t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(answer)
}

func TestServeDrivesWhatIsPostedAndStopsGracefully(t *testing.T) {
	s := newSite(t, "", "id\na\nb\n")
	server := s.serve("env >env; " + gated)
	code, body := server.ask(token, "POST", "/upgrade/kyma", `{"targets": {"include": [{"target": "all"}]}, "kyma": {"version": "2.12.0"}}`)
	require.Equal(t, http.StatusAccepted, code, body)
	id := decoded[struct{ OrchestrationID string }](t, body).OrchestrationID
	s.awaitWords("started", 1)
	assert.Subset(t, s.words("env"), []string{"DRYDOCK_PARAM_VERSION=2.12.0", "DRYDOCK_KIND=upgradeKyma"})
	assert.NotRegexp(t, "DRYDOCK_TOKEN|DRYDOCK_STORE", s.read("env"))

	for _, path := range []string{"/metrics", "/orchestrations"} {
		for _, bearer := range []string{"", "wrong"} {
			code, _ = server.ask(bearer, "GET", path, "")
			assert.Equal(t, http.StatusUnauthorized, code, path)
		}
	}
	server.signal(syscall.SIGTERM)
	server.awaitOutput("stopping")
	code, body = server.ask(token, "GET", "/metrics", "")
	assert.Equal(t, http.StatusOK, code, "it answers for as long as a command runs")
	assert.Contains(t, body, "drydock_store_up 1")

	s.write("go", "")
	server.exits(0)
	assert.Equal(t, map[string]int{"succeeded": 1, "pending": 1}, decoded[statusResult](t, s.must("status", id, "--json")).Counts)
	assert.NotContains(t, server.output(), token)
}

func TestServeDrivesOnlyTheKindsNamed(t *testing.T) {
	s := newSite(t, "", "id\na\n")
	server := s.serve(`echo $DRYDOCK_ORCHESTRATION >>done`, "--kind", "reboot")
	for _, spec := range []string{`"id": "other"`, `"id": "r", "kind": "reboot"`} {
		code, body := server.ask(token, "POST", "/orchestrations", `{`+spec+`, "targets": {"include": [{"all": true}]}}`)
		require.Less(t, code, 300, body)
	}
	server.awaitOutput("r: a succeeded")
	assert.Equal(t, []string{"r"}, s.words("done"))
	assert.Contains(t, s.must("status", "other"), "other is pending")
}

func TestServeRefusesToStart(t *testing.T) {
	s := newSite(t, "", "id\na\n")
	for want, given := range map[string]struct{ token, listen string }{
		"set $DRYDOCK_TOKEN":     {" ", "127.0.0.1:0"},
		"want a host and a port": {token, "127.0.0.1"},
	} {
		p := s.start(s.driving("true", "serve", "--listen", given.listen), "DRYDOCK_TOKEN="+given.token)
		p.exits(2)
		assert.Contains(t, p.output(), want)
	}
	assert.NoFileExists(t, s.store)
}

func TestServeForKymaPutsFailedOperationsOnOnePageAndKeepsLogs(t *testing.T) {
	s := newSite(t, "", "id\na\nb\n")
	server := s.serve("false", "--kyma", "--log-dir", s.path("logs"))
	_, body := server.ask(token, "POST", "/upgrade/kyma", `{"targets": {"include": [{"target": "all"}]}}`)
	id := decoded[struct{ OrchestrationID string }](t, body).OrchestrationID
	server.awaitOutput("a failed: exit status 1: (log: " + s.path("logs"))
	server.awaitOutput("b failed")
	_, body = server.ask(token, "GET", "/orchestrations/"+id+"/operations?state=failed&page_size=1", "")
	assert.Contains(t, body, `"count":2,"totalCount":2`)
}
