package update_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/executor/update"
)

func TestAStatusHasFormatTwoOnlyWhileTheFirstReleaseWouldDoHarm(t *testing.T) {
	always1, forAWhile := []int{1}, []int{1, 2, 1}
	for name, tc := range map[string]struct {
		request func(*job)
		formats []int
	}{
		"an update":       {func(j *job) { j.set(v2) }, always1},
		"a start timeout": {func(j *job) { j.config.StartTimeout = time.Minute; j.set(v2) }, always1},
		"a cancel":        {func(j *job) { require.NoError(t, j.updater().Cancel(t.Context())) }, always1},
		"a named snapshot": {func(j *job) {
			require.NoError(t, j.updater().SetFrom(t.Context(), v2, j.checkpoint("chk").Location))
		}, always1},
		"a reported snapshot":    {func(j *job) { j.known = j.checkpoint("chk"); j.end(update.Failed); j.set(v2) }, always1},
		"a quick final snapshot": {func(j *job) { j.stopsWithSnapshot, j.saysFinal = true, true; j.set(v2) }, always1},

		"an uptime":             {func(j *job) { j.config.MinUptime = time.Second; j.set(v2) }, forAWhile},
		"a validator":           {func(j *job) { validates(j); j.set(v2) }, forAWhile},
		"a slow final snapshot": {func(j *job) { stopsSlowly(j); j.set(v2); j.finishSlowSnapshot() }, forAWhile},
		"a cancel without a snapshot": {func(j *job) {
			j.unguarded = true
			require.NoError(t, j.updater().CancelWithoutSnapshot(t.Context()))
		}, forAWhile},
	} {
		j := runningJob(t)
		tc.request(j)
		require.NoError(t, j.settle(), name)
		assert.Equal(t, tc.formats, j.formats, name)
	}
}

func TestAStatusKeepsFormatTwoUntilTheUptimeHasPassed(t *testing.T) {
	assert.Equal(t, []int{1, 2}, onProbation(t, v2, 0).formats)
}

func TestWithNothingNewInUseAStatusIsWrittenAsTheFirstReleaseDid(t *testing.T) {
	j := runningJob(t)
	j.set(v2)
	j.stepUntil("apply")
	record, err := j.store.Get(t.Context(), clicksKey)
	require.NoError(t, err)
	released, err := os.ReadFile("testdata/status-1.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(released), string(record.Value))
}
