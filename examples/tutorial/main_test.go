package main

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/pgtest"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/postgres"
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// blocks returns the tutorial's blocks of code in one language, in order.
func blocks(t *testing.T, language string) (texts []string) {
	page := read(t, "../../docs/tutorial.md")
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		texts = append(texts, block[1])
	}
	require.NotEmpty(t, texts, language)
	return texts
}

// startBroker runs the program until the test ends or stop is called.
func startBroker(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		assert.NoError(t, run(ctx))
	}()
	stop = func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	return stop
}

func TestTheTutorialHasTheWholeProgram(t *testing.T) {
	_, program, _ := strings.Cut(read(t, "main.go"), "\n") // The first line is the package's comment.
	assert.Equal(t, program, strings.Join(blocks(t, "go"), "\n"))
}

func TestTheGuardSparesTheTwinOfAFailedInstanceUntilARetry(t *testing.T) {
	ctx, url := t.Context(), pgtest.URL(t)
	sql, policy := blocks(t, "sql"), blocks(t, "yaml")[0]
	createInstances, freeTheDisk := sql[0], sql[1]
	t.Chdir(t.TempDir())
	t.Setenv("DATABASE_URL", url)
	require.NoError(t, os.WriteFile("policy.yaml", []byte(policy), 0o600))

	db, err := pgxpool.New(ctx, url)
	require.NoError(t, err)
	defer db.Close()
	// The window must be closed on whichever day the test runs.
	inThreeDays := time.Now().AddDate(0, 0, 3).Format("Mon")
	_, err = db.Exec(ctx, strings.Replace(createInstances, "'Sat ", "'"+inThreeDays+" ", 1))
	require.NoError(t, err)
	upgraded := func() []string {
		rows, err := db.Query(ctx, "SELECT id FROM instances WHERE version = '17' ORDER BY id")
		require.NoError(t, err)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		return ids
	}

	store, err := postgres.New(ctx, db, postgres.Options{})
	require.NoError(t, err)
	operator, err := orchestration.New(orchestration.Config{Store: store})
	require.NoError(t, err)
	await := func(runtime, code string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			wait, err := operator.Explain(ctx, "v17", runtime)
			require.NoError(t, err)
			assert.EqualValues(t, code, wait.Code, wait.Message)
		}, time.Minute, 20*time.Millisecond)
	}

	stop := startBroker(t)
	await("pg-1b", "succeeded")
	await("pg-2a", "failed")
	await("pg-2b", "guard")
	await("pg-3a", "window")
	stop()
	assert.Equal(t, []string{"pg-1a", "pg-1b"}, upgraded())

	startBroker(t)
	_, err = db.Exec(ctx, freeTheDisk)
	require.NoError(t, err)
	_, err = operator.Retry(ctx, "v17", orchestration.RetryRequest{})
	require.NoError(t, err)
	await("pg-2b", "succeeded")
	assert.Equal(t, []string{"pg-1a", "pg-1b", "pg-2a", "pg-2b"}, upgraded())

	require.NoError(t, operator.Reschedule(ctx, "v17", []string{"pg-3a"}, orchestration.When{Immediate: true}))
	ended, err := operator.Wait(ctx, "v17")
	require.NoError(t, err)
	assert.Equal(t, orchestration.Succeeded, ended.State)
	assert.Len(t, upgraded(), 5)
}
