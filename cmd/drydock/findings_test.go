//go:build unix

package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
)

const lostWindow = "id,Maintenance Window\ndb-1,Sat 22:00-04:00 ET\n"

func TestALostWindowStartsNothing(t *testing.T) {
	s := newSite(t, everything, lostWindow)
	got := drydock(t, s.driving("touch started", "run", s.path("r.yaml"))...)
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "--field 'window=Maintenance Window'")

	serve := program(t, s.driving("touch started", "serve", "--listen", "127.0.0.1:0")...)
	serve.Env = append(serve.Env, "DRYDOCK_TOKEN="+strings.Repeat("x", 32))
	output, _ := serve.CombinedOutput()
	assert.Equal(t, 2, serve.ProcessState.ExitCode())
	assert.Contains(t, string(output), "Maintenance Window")

	assert.NoFileExists(t, s.path("started"))
	assert.NoFileExists(t, s.store)
}

func TestRunWarnsBeforeItStartsOrIfStrictRefuses(t *testing.T) {
	s := newSite(t, "targets: {include: [{all: true}], exclude: [{labels: {plan: dedicated}}]}", "Host,Tier\nledger,Dedicated\n")
	args := []string{"run", s.path("r.yaml"), "--field", "id=Host", "--field", "plan=Tier"}

	got := drydock(t, s.driving("touch started", append(args, "--strict")...)...)
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, `misses "ledger"`)
	assert.NoFileExists(t, s.path("started"))

	got = drydock(t, s.driving("touch started", args...)...)
	assert.Zero(t, got.status)
	assert.Regexp(t, `^[^\n]*warning: targets.exclude\[0\]: the selector misses "ledger"`, got.stderr)
	assert.FileExists(t, s.path("started"))
}

func TestOnlyTheLaterOfTwoRolloutsIsWarnedOfTheOther(t *testing.T) {
	const waiting = everything + "kind: postgres\nwaves: [{name: all, approval: true}]\n"
	s := newSite(t, waiting, "id\na\n")
	s.write("later.yaml", waiting)
	run := func(name string, flags ...string) outcome {
		return drydock(t, s.driving("true", append([]string{"run", s.path(name)}, flags...)...)...)
	}
	require.Equal(t, 3, run("r.yaml", "--strict").status)
	assert.Equal(t, 2, run("later.yaml", "--strict").status)
	assert.Equal(t, 2, drydock(t, "status", "later", "--store", s.store).status, "it was not submitted")
	for range 2 {
		assert.Contains(t, run("later.yaml").stderr, `warning: kind: the earlier rollout "r"`)
	}
	assert.NotContains(t, run("r.yaml").stderr, "warning:")
}

func TestAFleetThatLosesItsWindowsMidwayIsAnErrorOfTheResolver(t *testing.T) {
	text := "id,window\ndb-1,Sat 22:00-04:00\n"
	fleet := &reviewedFleet{inventory: func(context.Context) (*config.Inventory, error) {
		return config.ReadInventory("fleet.csv", strings.NewReader(text))
	}}
	runtimes, err := fleet.Resolve(t.Context(), orchestration.All())
	require.NoError(t, err)
	assert.Len(t, runtimes, 1)

	text = lostWindow
	_, err = fleet.Resolve(t.Context(), orchestration.All())
	assert.ErrorContains(t, err, "Maintenance Window")

	text = "id,freeze_exempt\ndb-1,true\n"
	_, err = fleet.Resolve(t.Context(), orchestration.All())
	assert.NoError(t, err, "a warning stops nothing")
}

func TestAFieldNeedsANameAPathAndAFleet(t *testing.T) {
	policy := file(t, "policy.yaml", "default: Sat")
	for want, args := range map[string][]string{
		"want NAME=PATH":  {"--fleet", file(t, "f.csv", "id\na\n"), "--field", "id"},
		"needs a --fleet": {"--field", "id=host"},
	} {
		got := drydock(t, append([]string{"lint", policy}, args...)...)
		assert.Equal(t, 2, got.status)
		assert.Contains(t, got.stderr, want)
	}
}

func TestTheManualsPipelinesGiveAForecast(t *testing.T) {
	manual, err := os.ReadFile("../../docs/inventories.md")
	require.NoError(t, err)
	dir := filepath.Dir(file(t, "rollout.yaml", everything+"estimate: 20m"))
	for tool, listing := range map[string][2]string{
		"kubectl": {"nodes.yaml", "garden-a/shop"},
		"aws":     {"instances.json", "orders-1"},
		"gcloud":  {"clusters.json", "europe-west1/shop"},
	} {
		line := regexp.MustCompile(`(?m)^` + tool + ` .* \| drydock (.*)$`).FindSubmatch(manual)
		require.NotNil(t, line, tool)
		data, err := os.ReadFile(filepath.Join("../../config/testdata", listing[0]))
		require.NoError(t, err)
		cmd := program(t, strings.Fields(string(line[1]))...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(string(data))
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Contains(t, string(output), listing[1])
		assert.NotContains(t, string(output), "warning")
	}
}
