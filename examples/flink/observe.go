package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/drydock/drydock/executor/update"
)

// statisticsLag is longer than Flink caches a job's checkpoint statistics, which
// is its web.refresh-interval: three seconds by default.
const statisticsLag = 5 * time.Second

// run is one entry of GET /jobs/overview, which Flink does not cache. Its times
// are in milliseconds.
type run struct {
	ID        string `json:"jid"`
	Name      string
	State     string
	Tasks     update.FlinkTasks
	StartedAt int64 `json:"start-time"`
	EndedAt   int64 `json:"end-time"`
	// ChangedAt is when a task last changed its state.
	ChangedAt int64 `json:"last-modification"`
}

func (r run) ended() bool { return r.EndedAt > 0 }

// Observe reports the latest Flink job that has this job's name.
func (j job) Observe(ctx context.Context) (update.Observation, error) {
	latest, err := j.latestRun(ctx)
	if err != nil {
		return update.Observation{}, err
	}
	if latest.ID == "" {
		return update.Observation{State: update.Absent}, nil
	}
	seen := update.Observation{Run: latest.ID, State: update.FlinkJobState(latest.State, latest.Tasks)}
	if seen.State == update.Running {
		seen.RunningSince = time.UnixMilli(latest.ChangedAt)
		return seen, nil
	}

	newest, err := j.newestCheckpoint(ctx, latest.ID)
	if err != nil {
		return update.Observation{}, err
	}
	if latest.ended() {
		seen.EndedAt = time.UnixMilli(latest.EndedAt)
	}
	switch {
	case newest.Discarded && time.Since(seen.EndedAt) < statisticsLag:
		seen.State = update.Unknown // What replaced the checkpoint may not show yet.
	case !newest.Discarded && newest.restorable():
		seen.Snapshot = update.ObservedSnapshot{
			Location: newest.Path,
			TakenAt:  time.UnixMilli(newest.TriggeredAt),
			Final:    newest.Type == "SYNC_SAVEPOINT" && seen.State == update.Succeeded,
		}
	}
	seen.Message = j.lastException(ctx, latest)
	return seen, nil
}

// latestRun returns the run that has not ended, or else the last to have started.
// It is the zero value if Flink knows of none.
func (j job) latestRun(ctx context.Context) (run, error) {
	var overview struct{ Jobs []run }
	if err := j.cluster.get(ctx, "/jobs/overview", &overview); err != nil {
		return run{}, err
	}
	var live, latest run
	for _, r := range overview.Jobs {
		switch {
		case r.Name != j.name:
		case !r.ended() && live.ID != "":
			return run{}, fmt.Errorf("the Flink jobs %s and %s are both named %q; cancel one", live.ID, r.ID, j.name)
		case !r.ended():
			live = r
		case r.StartedAt > latest.StartedAt:
			latest = r
		}
	}
	return cmp.Or(live, latest), nil
}

// checkpoint is a completed checkpoint or savepoint.
type checkpoint struct {
	ID          int64
	Type        string `json:"checkpoint_type"`
	Path        string `json:"external_path"`
	TriggeredAt int64  `json:"trigger_timestamp"`
	Discarded   bool
}

// restorable is false for no checkpoint, and for one that is kept only in memory.
func (c checkpoint) restorable() bool {
	return c.Path != "" && c.Path != "<checkpoint-not-externally-addressable>"
}

// newestCheckpoint returns the zero value if the run has none.
func (j job) newestCheckpoint(ctx context.Context, id string) (checkpoint, error) {
	var statistics struct {
		Latest struct{ Completed, Savepoint checkpoint }
	}
	err := j.cluster.get(ctx, "/jobs/"+id+"/checkpoints", &statistics)
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return checkpoint{}, err
	}
	if latest := statistics.Latest; latest.Savepoint.ID > latest.Completed.ID {
		return latest.Savepoint, nil
	}
	return statistics.Latest.Completed, nil
}

// failure is an exception, as Flink reports it in the result of a job or a savepoint.
type failure struct {
	Trace string `json:"stack-trace"`
}

// lastException returns "" if there is none or Flink does not tell, as it only
// adds to a message.
func (j job) lastException(ctx context.Context, r run) string {
	if r.State == "FAILED" {
		// A job that could not restore its state has a result, and no history.
		var answer struct {
			Result struct {
				Failure failure `json:"failure-cause"`
			} `json:"job-execution-result"`
		}
		_ = j.cluster.get(ctx, "/jobs/"+r.ID+"/execution-result", &answer)
		return rootCause(answer.Result.Failure.Trace)
	}
	var answer struct {
		ExceptionHistory struct{ Entries []struct{ Stacktrace string } }
	}
	_ = j.cluster.get(ctx, "/jobs/"+r.ID+"/exceptions?maxExceptions=1", &answer)
	if entries := answer.ExceptionHistory.Entries; len(entries) > 0 {
		return rootCause(entries[0].Stacktrace)
	}
	return ""
}
