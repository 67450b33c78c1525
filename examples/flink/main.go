// Flink rolls a new version out over the jobs of an Apache Flink cluster, each in
// its window, with a canary first and without losing their state.
//
//	flink [flags] run ROLLOUT FLEET POLICY
//	flink [flags] revert JOB
//	flink [flags] start JOB LOCATION
//
// A change of parallelism alone rescales the same Flink job. A job that has failed or
// was canceled from outside is started by the next rollout, if it left a checkpoint
// that was at most five minutes old. A job that was running before its first rollout
// keeps its state, but has no earlier version to revert to.
//
// The program finds a job by its pipeline.name, so it refuses a jar that gives
// itself another name. Flink forgets a job an hour after it has ended, or when its
// job manager restarts. A savepoint that the store has not recorded by then must be
// named with start. Uptimes and the ages of checkpoints compare Flink's clock with
// this machine's, so keep the two in step.
//
// The tests start a real cluster, and need a JDK 17 on PATH and Flink's jars:
//
//	micromamba create -p DIR -c conda-forge --no-deps apache-flink-libraries=2.1.0
//	FLINK_HOME=DIR/pyflink go test .
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
	_ "time/tzdata" // Policies name time zones, and a container may have none.

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/sqlite"
)

var (
	address      = flag.String("address", "http://127.0.0.1:8081", "the `URL` of Flink's REST API")
	storePath    = flag.String("store", "drydock.db", "the SQLite `file` that keeps the rollouts and each job's history")
	minUptime    = flag.Duration("min-uptime", 30*time.Second, "how long a job must stay up after a change")
	startTimeout = flag.Duration("start-timeout", 2*time.Minute, "how long a job may take to come up")
	lease        = flag.Duration("lease", 15*time.Second, "how long after a crash another run takes over")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, flag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func dispatch(ctx context.Context, args []string) error {
	var command func(storage.Store) error
	switch {
	case len(args) == 4 && args[0] == "run":
		command = func(store storage.Store) error { return rollOut(ctx, store, args[1], args[2], args[3]) }
	case len(args) == 2 && args[0] == "revert":
		command = func(store storage.Store) error { return revert(ctx, store, args[1]) }
	case len(args) == 3 && args[0] == "start":
		command = func(store storage.Store) error { return startFrom(ctx, store, args[1], args[2]) }
	default:
		return errors.New("usage: [flags] run ROLLOUT FLEET POLICY, revert JOB, or start JOB LOCATION; -h lists the flags")
	}
	store, err := sqlite.Open(ctx, *storePath, sqlite.Options{})
	if err != nil {
		return err
	}
	defer store.Close()
	return command(store)
}

// configFor describes one job to package update.
func configFor(store storage.Store, name string) update.Config[spec] {
	return update.Config[spec]{
		Name:         name,
		Workload:     job{cluster(*address), name},
		Keeper:       update.InStore(store),
		Fields:       update.Fields{Scale: []string{"parallelism"}},
		MinUptime:    *minUptime,
		StartTimeout: *startTimeout,
		Events: func(_ context.Context, event update.Event) {
			log.Printf("%s: %s %q", name, event.Reason, event.Message)
		},
	}
}
