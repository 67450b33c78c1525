package deployment_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/deployment"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
)

const cartFile, dataFile = "web/Service/cart.yaml", "web/Volume/data.yaml"

func (s *site) removeFile(path string) { require.NoError(s.t, os.Remove(filepath.Join(s.dir, path))) }

func (s *site) editFile(path string, edit func(string) string) {
	path = filepath.Join(s.dir, path)
	content, err := os.ReadFile(path)
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(path, []byte(edit(string(content))), 0o600))
}

func (s *site) drift() []deployment.Drift {
	s.t.Helper()
	drifts, err := s.Drift(s.ctx, "web")
	require.NoError(s.t, err)
	return drifts
}

func (s *site) restartRepairing() {
	s.repairDrift = true
	s.restart()
}

func TestDriftIsReportedAndRepairedOnlyIfAskedFor(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		in := shop("1", "cart", "mail")
		s.must(s.Create(s.ctx, "web", in))
		assert.Empty(t, s.drift())

		s.removeFile(dataFile)
		s.editFile(cartFile, func(text string) string { return text + "debug: true\n" })
		s.restart()
		s.must(s.Ensure(s.ctx, "web", in))
		assert.Empty(t, s.calls)
		assert.Equal(t, []deployment.Drift{
			{Type: "Volume", Name: "data", Message: dataFile + " is missing"},
			{Type: "Service", Name: "cart", Message: cartFile + " was changed"},
		}, s.drift())

		s.restartRepairing()
		d := s.must(s.Ensure(s.ctx, "web", in))
		assert.Equal(t, deployment.Deployed, d.State)
		assert.Equal(t, 1, d.Manifest)
		assert.Equal(t, []string{"apply data", "apply cart"}, s.calls)
		assert.Equal(t, shopFiles("1", "cart", "mail"), s.files())
		assert.Empty(t, s.drift())

		records := s.records()
		s.must(s.Ensure(s.ctx, "web", in))
		assert.Equal(t, records, s.records(), "with no drift, nothing is written")
	})
}

func TestAFileSavedOnWindowsHasNotDrifted(t *testing.T) {
	s := newSite(t, memory.New())
	created(s)
	s.editFile(cartFile, func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") })
	assert.Empty(t, s.drift())
	s.must(s.Put(s.ctx, "web", shop("2", "cart")))
	assert.Equal(t, shopFiles("2", "cart"), s.files())
}

func TestPropertiesOfEveryTypeAreNoDriftOnceStored(t *testing.T) {
	s := newSite(t, memory.New())
	in := shop("1", "cart")
	in.Properties["size"] = []any{1 << 60, 0.1, 1e21, "a\r\nb", nil, true, map[string]any{"b": 1, "a": []any{}}}
	s.must(s.Create(s.ctx, "web", in))
	assert.Empty(t, s.drift())
}

func TestARepairLeavesSomebodyElsesFileAndSaysSo(t *testing.T) {
	s := newSite(t, memory.New())
	created(s)
	s.editFile(cartFile, func(string) string { return "# Mine.\nimage: other\n" })
	s.restartRepairing()
	d, err := s.Ensure(s.ctx, "web", shop("1", "cart"))
	require.ErrorContains(t, err, "was not written for this resource")
	assert.Equal(t, deployment.Failed, d.State)
	assert.Equal(t, "image: other\n", s.files()[cartFile])
}

func TestAResumedChangeRepairsWhatItHadDeployed(t *testing.T) {
	s := newSite(t, memory.New())
	s.answer("apply cart", deployment.Report{}, errQuota)
	_, err := s.Create(s.ctx, "web", shop("1", "cart"))
	require.ErrorIs(t, err, errQuota)
	s.removeFile(dataFile)

	s.restartRepairing()
	assert.Equal(t, deployment.Deployed, s.must(s.Ensure(s.ctx, "web", shop("1", "cart"))).State)
	assert.Equal(t, shopFiles("1", "cart"), s.files())
}

func TestARepairIsResumedWhereverItCrashes(t *testing.T) {
	// From its first commit on, which is point 1, the repair is on record.
	for point := 1; point < 10; point++ {
		s := newSite(t, memory.New())
		created(s)
		s.removeFile(dataFile)
		s.removeFile(cartFile)
		s.restartRepairing()
		require.True(t, s.crashAt(point, func() { _, _ = s.Ensure(s.ctx, "web", shop("1", "cart")) }))

		s.restart()
		s.clock.Advance(hold)
		assert.Equal(t, deployment.Deployed, s.must(s.Resume(s.ctx, "web")).State, point)
		assert.Equal(t, shopFiles("1", "cart"), s.files(), point)
	}
}

func TestAnOperationRepairsDriftAndItsDryRunSaysSo(t *testing.T) {
	s := newSite(t, memory.New())
	created(s)
	s.removeFile(cartFile)
	s.restartRepairing()
	message, err := s.executor().(orchestration.DryRunner).DryRun(s.ctx, *upgradeTo("1"))
	require.NoError(t, err)
	assert.Equal(t, `change Service "cart"`, message)
	assert.Empty(t, s.calls)

	s.requireAnswer(upgradeTo("1"), orchestration.AnswerDone)
	assert.Equal(t, shopFiles("1", "cart"), s.files())
}

func TestDriftThatCannotBeJudgedIsAnError(t *testing.T) {
	s := newSite(t, memory.New())
	_, err := s.Drift(s.ctx, "web")
	require.ErrorIs(t, err, deployment.ErrNotFound)
	created(s)

	config := deployment.Config{Store: s.store, Expander: templates, Deployer: struct{ deployment.Deployer }{}}
	blind, err := deployment.New(config)
	require.NoError(t, err)
	_, err = blind.Drift(s.ctx, "web")
	require.ErrorIs(t, err, deployment.ErrInvalid)
	config.RepairDrift = true
	_, err = deployment.New(config)
	require.ErrorContains(t, err, "its Deployer is not a DriftDetector")

	require.NoError(t, os.RemoveAll(s.dir))
	s.restartRepairing()
	_, err = s.Ensure(s.ctx, "web", shop("1", "cart"))
	assert.ErrorContains(t, err, `checking Volume "data" for drift`)
}
