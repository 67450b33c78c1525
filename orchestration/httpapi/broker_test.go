package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/window"
	"github.com/drydock/drydock/window/windowtest"
)

var monday = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

const (
	prefix   = "/broker/v1"
	formType = "application/x-www-form-urlencoded"
	everyone = `"targets": {"include": [{"all": true}]}`
)

// fleet has n runtimes whose windows open on Saturday night. Odd ones are European trials.
func fleet(n int) orchestration.Fleet {
	saturday, _ := window.Parse("Sat 22:00-04:00 UTC")
	runtimes := make(orchestration.Fleet, n)
	for i := range runtimes {
		plan, region := []string{"azure", "trial"}[i%2], []string{"us-east", "eu-west"}[i%2]
		runtimes[i] = orchestration.Runtime{ID: fmt.Sprintf("rt-%03d", i), Windows: []window.Window{saturday}, Labels: map[string]string{
			"globalAccountID": fmt.Sprint("ga-", i%3), "subAccountID": fmt.Sprint("sa-", i), "instanceID": fmt.Sprint("in-", i),
			"shootName": fmt.Sprint("shoot-", i), "plan": plan, "planID": "id-of-" + plan, "region": region,
		}}
	}
	return runtimes
}

// broker is the handler under a prefix of a real server. Its manager drives only when told to.
type broker struct {
	t       *testing.T
	store   *teststore.Store
	clock   *windowtest.Clock
	manager *orchestration.Manager
	server  *httptest.Server
	// answers has the executor's error or Result by runtime. Others succeed.
	answers sync.Map
	route   atomic.Value
	log     atomic.Value
}

func newBroker(t *testing.T, runtimes orchestration.Fleet, adjust ...func(*httpapi.Config)) *broker {
	return newBrokerUnder(t, nil, runtimes, adjust...)
}

func newBrokerUnder(t *testing.T, policy *window.Policy, runtimes orchestration.Fleet, adjust ...func(*httpapi.Config)) *broker {
	b := &broker{t: t, store: teststore.Wrap(memory.New()), clock: windowtest.NewClock(monday)}
	executor := orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
		answer, _ := b.answers.Load(op.Runtime.ID)
		result, _ := answer.(orchestration.Result)
		err, _ := answer.(error)
		return result, err
	})
	var err error
	b.manager, err = orchestration.New(orchestration.Config{
		Name: "broker-1", Store: b.store, Resolver: runtimes, Policy: policy, Clock: b.clock, Executor: executor,
		Kinds: map[string]orchestration.Kind{
			"upgradeKyma":    {Executor: executor, Parameters: map[string]string{"version": "2.0.0"}},
			"upgradeCluster": {Executor: executor},
		},
	})
	require.NoError(t, err)
	tokens, err := httpapi.BearerTokens(
		httpapi.Token{Secret: "writes\n", Caller: "ops"}, httpapi.Token{Secret: "reads", Caller: "dashboard", ReadOnly: true})
	require.NoError(t, err)
	config := httpapi.Config{
		Manager: b.manager, TrustedOrigins: []string{"https://console.example.com"},
		Logger: funcr.New(func(_, line string) { b.log.Store(line) }, funcr.Options{}),
		Authorizer: httpapi.AuthorizerFunc(func(r *http.Request, access httpapi.Access) (string, error) {
			b.route.CompareAndSwap("", r.Pattern) // A revert asks a second time.
			return tokens.Authorize(r, access)
		}),
	}
	for _, f := range adjust {
		f(&config)
	}
	api, err := httpapi.New(config)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, api))
	b.server = httptest.NewServer(mux)
	t.Cleanup(b.server.Close)
	return b
}

// drive makes passes until one starts and ends nothing.
func (b *broker) drive(id string) {
	for last := ""; ; {
		_, err := b.manager.Reconcile(b.t.Context(), id)
		require.NoError(b.t, err)
		o, err := b.manager.Get(b.t.Context(), id)
		require.NoError(b.t, err)
		now := fmt.Sprint(o.State, o.Counts)
		if now == last {
			return
		}
		last = now
	}
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// do sends JSON as the writer, unless the headers, in pairs, say otherwise.
func (b *broker) do(method, path, body string, headers ...string) answer {
	b.t.Helper()
	request, err := http.NewRequest(method, b.server.URL+prefix+path, strings.NewReader(body))
	require.NoError(b.t, err)
	request.Header.Set("Authorization", "Bearer writes")
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	b.route.Store("")
	commits := b.store.Counts().Commits
	response, err := b.server.Client().Do(request)
	require.NoError(b.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)

	got := answer{b.t, response.StatusCode, response.Header, string(data)}
	if route := b.route.Load().(string); route != "" {
		checkExchange(b.t, route, body, got)
	}
	if got.status >= 400 && got.status != http.StatusUnprocessableEntity || method == http.MethodGet {
		require.Equal(b.t, commits, b.store.Counts().Commits, "%s %s wrote to the store", method, path)
	}
	return got
}

func (b *broker) get(path string) answer        { return b.do(http.MethodGet, path, "") }
func (b *broker) post(path, body string) answer { return b.do(http.MethodPost, path, body) }

// start submits a body, drives it as far as it goes, and returns the ID.
func (b *broker) start(path, body string) string {
	b.t.Helper()
	id := as[kymaStatus](b.post(path, body).is(http.StatusAccepted)).OrchestrationID
	b.drive(id)
	return id
}

func (a answer) is(status int) answer {
	a.t.Helper()
	require.Equal(a.t, status, a.status, a.body)
	return a
}

func (a answer) refuses(status int, saying string) {
	a.t.Helper()
	require.Contains(a.t, as[map[string]string](a.is(status))["error"], saying)
}

func (a answer) field(name string) string {
	return string(as[map[string]json.RawMessage](a)[name])
}

func as[T any](a answer) (value T) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.body), &value), a.body)
	return value
}
