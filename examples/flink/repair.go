package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/executor/update"
	"github.com/drydock/drydock/storage"
)

// revert takes a job whose update has not finished back to the version before.
func revert(ctx context.Context, store storage.Store, name string) error {
	return repair(ctx, store, name, func(updater *update.Updater[spec], status update.Status) error {
		if status.Next == 0 {
			return fmt.Errorf("%s has no unfinished update; to go back, roll out the earlier version", name)
		}
		if status.Current == 0 {
			return fmt.Errorf("%s has no earlier version on record", name)
		}
		// A new version that was started may be unable to take a savepoint, so go back
		// to the one that it started from. Otherwise the job keeps its present state.
		started := slices.ContainsFunc(status.History, func(r update.Revision) bool {
			return r.Number > status.Current && r.Run != ""
		})
		return updater.Rollback(ctx, status.Current, update.RollbackOptions{Snapshot: started})
	})
}

// startFrom starts the version that was last asked for from a savepoint or a checkpoint.
func startFrom(ctx context.Context, store storage.Store, name, location string) error {
	return repair(ctx, store, name, func(updater *update.Updater[spec], status update.Status) error {
		return updater.Rollback(ctx, cmp.Or(status.Next, status.Current), update.RollbackOptions{Location: location})
	})
}

// repair makes a person's request and carries it out now, whatever the job's window.
func repair(ctx context.Context, store storage.Store, name string, request func(*update.Updater[spec], update.Status) error) error {
	updater, err := update.New(configFor(store, name))
	if err != nil {
		return err
	}
	status, err := updater.Status(ctx)
	if err != nil {
		return err
	}
	if len(status.History) == 0 {
		return fmt.Errorf("%s has no job named %q", *storePath, name)
	}
	if err := request(updater, status); err != nil {
		return err
	}
	var waitingFor string
	for {
		after, err := updater.Step(ctx)
		if after == 0 {
			return err
		}
		if status, err := updater.Status(ctx); err == nil && status.Message != waitingFor {
			waitingFor = status.Message
			fmt.Printf("%s: %q\n", name, waitingFor)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(after):
		}
	}
}
