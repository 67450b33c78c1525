package metrics_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// Each scene has a real manager, which is scraped once a minute. Its rollout is
// submitted before the first scrape.
const (
	troubleMinute = 35
	lastMinute    = 60
)

type scene struct {
	spec    orchestration.Spec
	policy  *window.Policy
	trouble func(*replica)
	// lastMinute is how long the scene goes on, if that is longer than usual.
	lastMinute int
	// firing are the alerts that must fire at some time, and no others may.
	firing []string
}

var (
	waitsForMonday = orchestration.Spec{ID: "v2", Kind: "patch", Targets: orchestration.IDs("good", "weekly-1")}
	standing       = orchestration.Spec{Kind: "patch", Targets: orchestration.IDs("good"), Standing: true}

	scenes = map[string]scene{
		"waiting for a window": {spec: waitsForMonday},
		"paused by a person": {spec: waitsForMonday, trouble: func(r *replica) {
			require.NoError(r.t, r.Pause(r.t.Context(), "v2"))
		}},
		"past its failure budget": {
			spec:   orchestration.Spec{Kind: "patch", Targets: orchestration.All(), MaxFailures: strategy.Count(0)},
			firing: []string{"OperationsAreFailing", "RolloutNeedsAPerson"},
		},
		"a later failure": {
			spec: waitsForMonday,
			trouble: func(r *replica) {
				require.NoError(r.t, r.Insert(r.t.Context(), "v2", orchestration.IDs("bad")))
			},
			firing: []string{"OperationsAreFailing"},
		},
		"waiting for a busy runtime": {
			spec:   orchestration.Spec{Kind: "patch", Targets: orchestration.IDs("slow", "weekly-1"), IgnoreWindows: true, Parallel: strategy.Count(2)},
			policy: oneDown(),
		},
		"waiting for a broken runtime": {
			spec:   orchestration.Spec{Kind: "patch", Targets: orchestration.IDs("bad", "good")},
			policy: oneDown(),
			firing: []string{"BrokenRuntimesBlockARollout", "OperationsAreFailing"},
		},
		"a primary behind its failed replica": {
			spec: orchestration.Spec{
				Kind: "patch", Targets: orchestration.IDs("bad", "good"),
				Order: &strategy.Order{Per: "cluster", By: "role", Values: []string{"replica"}},
			},
			firing: []string{"BrokenRuntimesBlockARollout", "OperationsAreFailing"},
		},
		"a kind that no replica has": {
			spec:   orchestration.Spec{Kind: "reboot", Targets: orchestration.IDs("good")},
			firing: []string{"NobodyIsDriving"},
		},
		"a driver that shuts down": {
			spec:    waitsForMonday,
			trouble: func(r *replica) { r.stop() },
			firing:  []string{"NobodyIsDriving"},
		},
		"an idle standing rollout":                  {spec: standing},
		"an idle standing rollout between two runs": {spec: standing, trouble: func(r *replica) { r.stop() }},
		"a standing rollout with work left and no driver": {
			spec:    orchestration.Spec{Kind: "patch", Targets: orchestration.IDs("weekly-1"), Standing: true},
			trouble: func(r *replica) { r.stop() },
			firing:  []string{"NobodyIsDriving"},
		},
		"a content verifier":            {spec: verifiedAlways("healthy")},
		"a verifier that hangs":         {spec: verifiedAlways("unanswered"), firing: []string{"RolloutsAreHeldUp"}},
		"a verifier that cannot tell":   {spec: verifiedAlways("undecided"), firing: []string{"RolloutsAreHeldUp"}},
		"a verifier that objects":       {spec: verifiedAlways("unhealthy"), firing: []string{"RolloutNeedsAPerson"}},
		"everything paused for a while": {spec: waitsForMonday, trouble: pauseEverything},
		"everything paused and forgotten": {
			spec: waitsForMonday, trouble: pauseEverything, lastMinute: 13 * 60,
			firing: []string{"EverythingIsStillPaused"},
		},
		"a notifier that fails": {
			spec:   orchestration.Spec{ID: "unheard", Kind: "patch", Targets: orchestration.IDs("good"), Notify: true},
			firing: []string{"RolloutsAreHeldUp"},
		},
		"a store that is away": {
			spec:    waitsForMonday,
			trouble: func(r *replica) { r.link.Fail(errCut) },
			firing:  []string{"RolloutsAreHeldUp", "StoreCallsAreFailing"},
		},
		"a store that is away for two minutes": {spec: waitsForMonday, trouble: func(r *replica) {
			r.link.Fail(errCut)
			time.AfterFunc(2*time.Minute, func() { r.link.Fail(nil) })
		}},
		"a store that refuses writes": {
			spec: waitsForMonday,
			trouble: func(r *replica) {
				r.link.BeforeCommit(func([]storage.Write) error { return errors.New("the disk is full") })
			},
			firing: []string{"StoreCallsAreFailing"},
		},
		"a store whose writes hang": {
			spec: waitsForMonday,
			trouble: func(r *replica) {
				r.link.Intercept(func(ctx context.Context, call teststore.Call, proceed func() error) error {
					if call.Commit {
						<-ctx.Done()
					}
					return proceed()
				})
			},
			firing: []string{"StoreCallsAreFailing"},
		},
	}
)

func verifiedAlways(id string) orchestration.Spec {
	spec := waitsForMonday
	spec.ID = id
	spec.Verify = orchestration.VerifyAlways
	return spec
}

func pauseEverything(r *replica) { require.NoError(r.t, r.PauseAll(r.t.Context(), nil)) }

func (s scene) end() int { return max(s.lastMinute, lastMinute) }

// play returns the values of each series, in promtool's notation.
func (s scene) play(t *testing.T) map[string][]string {
	series := map[string][]string{}
	synctest.Test(t, func(t *testing.T) {
		r := newReplicaUnder(t, memory.New(), s.policy)
		_, err := r.Submit(t.Context(), s.spec)
		require.NoError(t, err)
		r.stop = r.start()
		defer r.stop()
		synctest.Wait()
		for minute := range s.end() + 1 {
			if minute == troubleMinute && s.trouble != nil {
				s.trouble(r)
			}
			for name, value := range r.scrape("") {
				if series[name] == nil {
					series[name] = slices.Repeat([]string{"stale"}, s.end()+1)
				}
				series[name][minute] = fmt.Sprint(value)
			}
			time.Sleep(time.Minute)
		}
	})
	return series
}

func TestTheManualsAlertsFireWhenTheyShould(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs promtool on PATH: install prometheus")
	}
	page, err := os.ReadFile("../../docs/metrics.md")
	require.NoError(t, err)
	rules := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]

	type object = map[string]any
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			var input, alerts []object
			for series, values := range s.play(t) {
				input = append(input, object{"series": "drydock_" + series, "values": strings.Join(values, " ")})
			}
			for _, alert := range s.firing {
				alerts = append(alerts, object{"labels": fmt.Sprintf("{alertname=%q}", alert), "value": 1})
			}
			const fired = `max by (alertname) (max_over_time(ALERTS{alertstate="firing"}[1d]))`
			test, err := json.Marshal(object{"rule_files": []string{"rules.yaml"}, "tests": []object{{
				"interval": "1m", "input_series": input,
				"promql_expr_test": []object{{
					"expr": fired, "eval_time": fmt.Sprint(s.end(), "m"), "exp_samples": alerts,
				}},
			}}})
			require.NoError(t, err)

			dir := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "test.yaml"), test, 0o600))
			output, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", filepath.Join(dir, "test.yaml")).CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
}
