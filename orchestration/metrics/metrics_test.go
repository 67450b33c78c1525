package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/metrics"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

var errCut = errors.New("no route to the store")

type replica struct {
	*orchestration.Manager
	t         *testing.T
	link      *teststore.Store
	collector prometheus.Collector
	// stop ends the driving of a scene.
	stop func()
}

// newReplica has the runtimes "bad", which fails, "good" and "slow", and 200
// whose windows open on Monday. A bubble's time begins on a Saturday.
func newReplica(t *testing.T, store storage.Store) *replica { return newReplicaUnder(t, store, nil) }

func newReplicaUnder(t *testing.T, store storage.Store, policy *window.Policy) *replica {
	monday, err := window.Parse("Mon 01:00-05:00 UTC")
	require.NoError(t, err)
	fleet := orchestration.Fleet{
		{ID: "bad", Labels: map[string]string{"cluster": "a", "role": "replica"}},
		{ID: "good", Labels: map[string]string{"cluster": "a", "role": "primary"}},
		{ID: "slow"},
	}
	for i := range 200 {
		fleet = append(fleet, orchestration.Runtime{ID: fmt.Sprint("weekly-", i), Windows: []window.Window{monday}})
	}
	r := &replica{t: t, link: teststore.Wrap(store)}
	r.Manager, err = orchestration.New(orchestration.Config{
		Store: r.link, Resolver: fleet, Policy: policy,
		Notifier: orchestration.NotifierFunc(func(_ context.Context, notices []orchestration.Notice) error {
			if notices[0].Type == orchestration.NoticeCanceled || notices[0].Orchestration == "unheard" {
				return errors.New("the mail server is down")
			}
			return nil
		}),
		Verifier: orchestration.VerifierFunc(verify),
		Kinds:    map[string]orchestration.Kind{"patch": {Executor: orchestration.ExecutorFunc(execute)}},
	})
	require.NoError(t, err)
	r.collector, err = metrics.New(metrics.Config{Manager: r.Manager})
	require.NoError(t, err)
	return r
}

func verify(ctx context.Context, soak orchestration.Soak) error {
	switch soak.Orchestration.ID {
	case "unanswered":
		<-ctx.Done()
		return ctx.Err()
	case "undecided":
		return orchestration.Temporary(errors.New("the monitoring is down"))
	case "unhealthy":
		return errors.New("errors are up")
	}
	return nil
}

func execute(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
	switch op.Runtime.ID {
	case "bad":
		return orchestration.Result{}, errors.New("no")
	case "slow":
		return orchestration.Poll(time.Hour), nil
	}
	time.Sleep(10 * time.Second)
	return orchestration.Result{}, nil
}

func (r *replica) start() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		assert.NoError(r.t, r.Start(ctx))
	}()
	return func() { cancel(); <-done }
}

// drive submits a spec, and drives for half a minute.
func (r *replica) drive(spec orchestration.Spec) {
	if spec.Kind = "patch"; spec.Targets.Include == nil {
		spec.Targets = orchestration.All()
	}
	_, err := r.Submit(r.t.Context(), spec)
	require.NoError(r.t, err)
	defer r.start()()
	time.Sleep(30 * time.Second)
}

// scrape returns the series whose names and labels match the pattern, without "drydock_".
func (r *replica) scrape(pattern string) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	require.NoError(r.t, registry.Register(r.collector))
	w := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	require.Equal(r.t, http.StatusOK, w.Code, w.Body)
	series, wanted := map[string]float64{}, regexp.MustCompile(pattern)
	for _, line := range regexp.MustCompile(`(?m)^drydock_(.*) (\S+)$`).FindAllStringSubmatch(w.Body.String(), -1) {
		if wanted.MatchString(line[1]) {
			value, err := strconv.ParseFloat(line[2], 64)
			require.NoError(r.t, err)
			series[line[1]] = value
		}
	}
	return series
}

func inBubble(t *testing.T, test func(*testing.T, *replica)) {
	synctest.Test(t, func(t *testing.T) { test(t, newReplica(t, memory.New())) })
}

func TestARolloutUnderWay(t *testing.T) {
	inBubble(t, func(t *testing.T, r *replica) {
		r.drive(orchestration.Spec{ID: "v2"})
		r.drive(orchestration.Spec{ID: "v3", Targets: orchestration.IDs("slow")})
		series := r.scrape("")
		maps.DeleteFunc(series, func(name string, value float64) bool { return value == 0 || strings.Contains(name, "_bucket") })
		assert.Equal(t, map[string]float64{
			`store_up`:                            1,
			`orchestrations{state="in progress"}`: 2,

			`operations{kind="patch",orchestration="v2",state="pending"}`:         200,
			`operations{kind="patch",orchestration="v2",state="in progress"}`:     1,
			`operations{kind="patch",orchestration="v2",state="succeeded"}`:       1,
			`operations{kind="patch",orchestration="v2",state="failed"}`:          1,
			`operations{kind="patch",orchestration="v3",state="pending"}`:         1,
			`operations_waiting{kind="patch",orchestration="v2",reason="window"}`: 200,
			`operations_waiting{kind="patch",orchestration="v3",reason="locked"}`: 1,

			`operations_started_total`:                                         3,
			`operations_ended_total{state="succeeded"}`:                        1,
			`operations_ended_total{state="failed"}`:                           1,
			`operation_duration_seconds_count{kind="patch",state="failed"}`:    1,
			`operation_duration_seconds_count{kind="patch",state="succeeded"}`: 1,
			`operation_duration_seconds_sum{kind="patch",state="succeeded"}`:   10,
		}, series)
	})
}

func TestFinishedOrchestrationsLeaveNoSeries(t *testing.T) {
	inBubble(t, func(t *testing.T, r *replica) {
		r.drive(orchestration.Spec{ID: "first", Targets: orchestration.IDs("good", "bad")})
		before := slices.Collect(maps.Keys(r.scrape("")))
		r.drive(orchestration.Spec{ID: "second", Targets: orchestration.IDs("good", "bad", "weekly-1")})
		_, err := r.Submit(t.Context(), orchestration.Spec{ID: "third", Kind: "of its own", Targets: orchestration.All()})
		require.NoError(t, err)
		require.NotEmpty(t, r.scrape("waiting.*second"))

		require.NoError(t, errors.Join(r.Cancel(t.Context(), "second"), r.Cancel(t.Context(), "third")))
		assert.ElementsMatch(t, before, slices.Collect(maps.Keys(r.scrape(""))))
		assert.Equal(t, map[string]float64{`orchestrations{state="canceled"}`: 2}, r.scrape("^orchestrations.*canceled"))
	})
}

func TestTheBacklogCountsFinishedOrchestrationsToo(t *testing.T) {
	inBubble(t, func(t *testing.T, r *replica) {
		r.drive(orchestration.Spec{ID: "called off", Targets: orchestration.IDs("weekly-1", "weekly-2"), Notify: true})
		require.NoError(t, r.Cancel(t.Context(), "called off"))
		r.drive(orchestration.Spec{ID: "unheard", Targets: orchestration.IDs("good"), Notify: true})
		assert.Equal(t, map[string]float64{
			`notices_undelivered`: 3,
			`orchestration_problems{kind="patch",orchestration="unheard"}`:             1,
			`operations_waiting{kind="patch",orchestration="unheard",reason="notice"}`: 1,
		}, r.scrape("notice|problems"))
	})
}

func TestWaitsAreCountedOnceAnIntervalOrWhenTheStateChanges(t *testing.T) {
	inBubble(t, func(t *testing.T, r *replica) {
		const byWindow = `operations_waiting{kind="patch",orchestration="v2",reason="window"}`
		r.drive(orchestration.Spec{ID: "v2"})
		assert.Equal(t, map[string]float64{byWindow: 200}, r.scrape("waiting"))

		require.NoError(t, r.Skip(t.Context(), "v2", []string{"weekly-1"}))
		before := r.link.Counts()
		time.Sleep(59 * time.Second)
		assert.Equal(t, map[string]float64{byWindow: 200}, r.scrape("waiting"))
		assert.Less(t, r.link.Counts().Since(before).Records, 10, "it read no operations")
		time.Sleep(time.Second)
		assert.Equal(t, map[string]float64{byWindow: 199}, r.scrape("waiting"))

		require.NoError(t, r.Pause(t.Context(), "v2"))
		assert.Equal(t, map[string]float64{
			`operations_waiting{kind="patch",orchestration="v2",reason="paused"}`: 199,
			`orchestration_paused{cause="user",kind="patch",orchestration="v2"}`:  1,
		}, r.scrape("waiting|_paused"))

		require.NoError(t, r.Cancel(t.Context(), "v2"))
		before = r.link.Counts()
		assert.Empty(t, r.scrape("waiting"))
		assert.Less(t, r.link.Counts().Since(before).Records, 10)
	})
}

func TestACountThatOutlastsAScrapeServesTheNext(t *testing.T) {
	inBubble(t, func(t *testing.T, r *replica) {
		r.drive(orchestration.Spec{ID: "v2"})
		r.link.LagPerRecord(100 * time.Millisecond)
		began := time.Now()
		assert.Equal(t, map[string]float64{"store_up": 1}, r.scrape("waiting|_up"))
		assert.Equal(t, 5*time.Second, time.Since(began))
		time.Sleep(30 * time.Second)
		assert.Len(t, r.scrape("waiting"), 1)

		r.link.LagPerRecord(time.Hour)
		assert.Equal(t, map[string]float64{"store_up": 0}, r.scrape("waiting|_up"), "a store that hangs is down")
	})
}

func TestAReplicaLosesTheStoreAndAnotherTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		first, second := newReplica(t, store), newReplica(t, store)
		_, err := first.Submit(t.Context(), orchestration.Spec{Kind: "patch", Targets: orchestration.All()})
		require.NoError(t, err)
		defer first.start()()
		time.Sleep(30 * time.Second)
		defer second.start()()
		first.link.Fail(errCut)
		time.Sleep(time.Minute)

		assert.Equal(t, map[string]float64{"store_up": 1, "takeovers_total": 1, "store_errors_total": 0}, second.scrape("store|takeovers"))
		assert.Equal(t, map[string]float64{"store_up": 0, "operations_started_total": 3}, first.scrape("_up|started|^orchestration|^operations{|notices"))
		assert.Positive(t, first.scrape("")["store_errors_total"])
	})
}

func TestTheManualNamesExactlyTheMetricsThatThereAre(t *testing.T) {
	inBubble(t, func(t *testing.T, r *replica) {
		r.drive(orchestration.Spec{ID: "v2", MaxFailures: strategy.Count(0)})
		r.drive(orchestration.Spec{ID: "standing", Targets: orchestration.IDs("good"), Standing: true})
		problems, err := testutil.CollectAndLint(r.collector)
		require.NoError(t, err)
		assert.Empty(t, problems)

		page, err := os.ReadFile("../../docs/metrics.md")
		require.NoError(t, err)
		names := func(text string) []string {
			text = regexp.MustCompile(`_(bucket|sum|count)\b`).ReplaceAllString(text, "")
			return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`drydock_\w+`).FindAllString(text, -1))))
		}
		scraped := " drydock_" + strings.Join(slices.Collect(maps.Keys(r.scrape(""))), " drydock_")
		assert.Equal(t, names(scraped), names(string(page)))
	})
}

func TestABadConfigIsRefused(t *testing.T) {
	manager := newReplica(t, memory.New()).Manager
	for field, config := range map[string]metrics.Config{
		"Manager": {}, "Timeout": {Manager: manager, Timeout: -1}, "WaitsInterval": {Manager: manager, WaitsInterval: -1},
	} {
		_, err := metrics.New(config)
		assert.ErrorContains(t, err, field)
	}
}
