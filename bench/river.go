package main

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // the driver that our store uses
)

type jobArgs struct {
	Runtime string            `json:"runtime"`
	Labels  map[string]string `json:"labels"`
}

func (jobArgs) Kind() string { return "nothing" }

const countCompleted = "SELECT count(*) FROM river_job WHERE state = 'completed'"

// workJobs times River, on its fastest settings, from the insert until every
// job is stored as completed.
func workJobs[Tx any](ctx context.Context, env *environment, driver riverdriver.Driver[Tx], size int, completed func() (int, error)) (float64, error) {
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return 0, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return 0, err
	}
	var calls atomic.Int64
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[jobArgs]) error {
		calls.Add(1)
		return nil
	}))
	client, err := river.NewClient(driver, &river.Config{
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: atOnce}},
		FetchCooldown:     time.Millisecond,
		FetchPollInterval: 2 * time.Millisecond,
		Workers:           workers,
		Logger:            quiet,
	})
	if err != nil {
		return 0, err
	}
	jobs := make([]river.InsertManyParams, size)
	for i, runtime := range newFleet(size) {
		jobs[i].Args = jobArgs{Runtime: runtime.ID, Labels: runtime.Labels}
	}
	// River tells of a job once its completion is committed.
	events, unsubscribe := client.SubscribeConfig(&river.SubscribeConfig{ChanSize: size, Kinds: []river.EventKind{river.EventKindJobCompleted}})
	defer unsubscribe()

	stopClock := env.startClock()
	if _, err := client.InsertManyFast(ctx, jobs); err != nil {
		return 0, err
	}
	if err := client.Start(ctx); err != nil {
		return 0, err
	}
	stalled := time.After(5 * time.Minute)
	for i := 0; i < size && err == nil; i++ {
		select {
		case <-events:
		case <-ctx.Done():
			err = ctx.Err()
		case <-stalled:
			err = errors.New("the jobs were not done in five minutes")
		}
	}
	rate := stopClock(size)

	if err := errors.Join(err, client.Stop(context.WithoutCancel(ctx))); err != nil {
		return 0, err
	}
	stored, err := completed()
	return rate, errors.Join(err, expect("jobs ran", int(calls.Load()), size), expect("jobs are stored as completed", stored, size))
}

func riverSQLite(ctx context.Context, env *environment, size int) (float64, error) {
	path, remove, err := newFile()
	if err != nil {
		return 0, err
	}
	defer remove()
	db, err := sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return 0, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // As River's driver advises.
	return workJobs(ctx, env, riversqlite.New(db), size, func() (n int, err error) {
		err = db.QueryRowContext(ctx, countCompleted).Scan(&n)
		return n, err
	})
}

func riverPostgres(ctx context.Context, env *environment, size int) (float64, error) {
	pool, remove, err := env.newPool(ctx)
	if err != nil {
		return 0, err
	}
	defer remove()
	return workJobs(ctx, env, riverpgxv5.New(pool), size, func() (n int, err error) {
		err = pool.QueryRow(ctx, countCompleted).Scan(&n)
		return n, err
	})
}
