package main

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/drydock/drydock/orchestration"
)

const (
	activityName = "upgrade"
	// longestUpgrade is how long one attempt may take.
	longestUpgrade = 12 * time.Hour
)

// upgrade does the work on one runtime. Temporal runs it again after an error
// or a worker's death, so it must be safe to repeat.
type upgrade func(ctx context.Context, op orchestration.Operation) (message string, err error)

// newWorker returns a worker that runs up to slots upgrades at once. It needs
// no store, fleet or policy.
func newWorker(c client.Client, queue string, slots int, do upgrade) worker.Worker {
	w := worker.New(c, queue, worker.Options{
		MaxConcurrentActivityExecutionSize: slots,
		MaxHeartbeatThrottleInterval:       time.Second,
		// By default, stopping the worker cancels the upgrades that it is running.
		WorkerStopTimeout: longestUpgrade,
	})
	w.RegisterWorkflow(maintain)
	w.RegisterActivityWithOptions(do.activity, activity.RegisterOptions{Name: activityName})
	return w
}

// maintain is the workflow. A real one would have more steps: back up, drain, upgrade, verify.
func maintain(ctx workflow.Context, op orchestration.Operation) (message string, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestUpgrade,
		HeartbeatTimeout:    30 * time.Second,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 3}, // The default is for ever.
	})
	err = workflow.ExecuteActivity(ctx, activityName, op).Get(ctx, &message)
	return message, err
}

func (do upgrade) activity(ctx context.Context, op orchestration.Operation) (string, error) {
	// drydock started the workflow inside the window, but it may have queued since.
	if end := op.Window.End; activity.GetInfo(ctx).Attempt == 1 && !end.IsZero() && time.Now().After(end) {
		return "", temporal.NewNonRetryableApplicationError("the window closed before a worker was free; nothing was done", "MissedWindow", nil)
	}

	// An activity learns that it is canceled only through its heartbeats.
	beating, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for beating.Err() == nil {
			activity.RecordHeartbeat(ctx)
			select {
			case <-beating.Done():
			case <-time.After(time.Second):
			}
		}
	}()
	message, err := do(ctx, op)
	if err != nil && ctx.Err() != nil {
		return "", ctx.Err()
	}
	return message, err
}
