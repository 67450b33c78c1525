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
	"github.com/drydock/drydock/strategy"
)

// Each scene has a real manager, which is scraped once a minute. Its rollout is
// submitted before the first scrape.
const (
	troubleMinute = 35
	lastMinute    = 60
)

type scene struct {
	spec    orchestration.Spec
	trouble func(*replica)
	// firing are the alerts that must fire at some time, and no others may.
	firing []string
}

var (
	waitsForMonday = orchestration.Spec{ID: "v2", Kind: "patch", Targets: orchestration.IDs("good", "weekly-1")}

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

// play returns the values of each series, in promtool's notation.
func (s scene) play(t *testing.T) map[string][]string {
	series := map[string][]string{}
	inBubble(t, func(t *testing.T, r *replica) {
		_, err := r.Submit(t.Context(), s.spec)
		require.NoError(t, err)
		defer r.start()()
		synctest.Wait()
		for minute := range lastMinute + 1 {
			if minute == troubleMinute && s.trouble != nil {
				s.trouble(r)
			}
			for name, value := range r.scrape("") {
				if series[name] == nil {
					series[name] = slices.Repeat([]string{"stale"}, lastMinute+1)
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
			const fired = `max by (alertname) (max_over_time(ALERTS{alertstate="firing"}[2h]))`
			test, err := json.Marshal(object{"rule_files": []string{"rules.yaml"}, "tests": []object{{
				"interval": "1m", "input_series": input,
				"promql_expr_test": []object{{
					"expr": fired, "eval_time": fmt.Sprint(lastMinute, "m"), "exp_samples": alerts,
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
