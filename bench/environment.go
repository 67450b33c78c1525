package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/drydock/drydock/internal/pgtest"
)

// environment gives each run an empty database. Both sides share one server and one disk.
type environment struct {
	postgres *pgtest.Server
	// profile, unless it is nil, gets a CPU profile of what is timed.
	profile io.Writer
}

// startClock begins to time some work. It first collects the garbage of the
// preparations. Stopping the clock gives the pieces of work done a second.
func (e *environment) startClock() (stop func(pieces int) (rate float64)) {
	runtime.GC()
	if e.profile != nil {
		_ = pprof.StartCPUProfile(e.profile) // It fails only while another profile is being taken.
	}
	began := time.Now()
	return func(pieces int) float64 {
		defer pprof.StopCPUProfile()
		return float64(pieces) / time.Since(began).Seconds()
	}
}

func (e *environment) close() {
	if e.postgres != nil {
		e.postgres.Close()
	}
}

func (e *environment) newPool(ctx context.Context) (pool *pgxpool.Pool, remove func(), err error) {
	if e.postgres == nil {
		if e.postgres, err = pgtest.Open(ctx); err != nil {
			return nil, nil, err
		}
	}
	url, drop, err := e.postgres.NewDatabase(ctx)
	if err != nil {
		return nil, nil, err
	}
	config, err := pgxpool.ParseConfig(url)
	if err == nil {
		config.MaxConns = 16
		pool, err = pgxpool.NewWithConfig(ctx, config)
	}
	if err != nil {
		_ = drop()
		return nil, nil, err
	}
	return pool, func() { pool.Close(); _ = drop() }, nil
}

func newFile() (path string, remove func(), err error) {
	dir, err := os.MkdirTemp("", "drydock-bench-")
	return filepath.Join(dir, "bench.db"), func() { os.RemoveAll(dir) }, err
}
