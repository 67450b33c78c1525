package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/drydock/drydock/orchestration"
)

// retention is how long Temporal is sure to remember a finished workflow, and
// so to refuse its ID. It must not exceed the namespace's setting.
const retention = 24 * time.Hour

// executor runs each operation as one workflow, whose ID is the operation's.
type executor struct {
	temporal client.Client
	queue    string
}

// Execute starts the workflow on the first call, and looks at it on later ones.
func (e executor) Execute(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	switch {
	case op.TimedOut:
		return e.stop(ctx, op)
	case len(op.Saved) == 0:
		return e.start(ctx, op)
	default:
		return e.check(ctx, op)
	}
}

// start is safe to repeat: if the ID is taken, by a workflow that is running or
// has finished, ExecuteWorkflow returns that one.
func (e executor) start(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	if time.Since(op.StartedAt) > retention {
		return orchestration.Result{}, errors.New("the workflow may have run and been forgotten, so it is not started again")
	}
	run, err := e.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:        op.ID,
		TaskQueue: e.queue,
		// The default would run a finished workflow again.
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	}, maintain, op)
	if err != nil {
		return orchestration.Result{}, orchestration.Temporary(err)
	}
	result := poll("the workflow has started")
	result.Saved = []byte(run.GetRunID())
	return result, nil
}

// check keeps polling while Temporal cannot be reached. Temporary errors would
// soon fail the operation, and free the slot of a workflow that is still running.
func (e executor) check(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	workflow, err := e.temporal.DescribeWorkflow(ctx, op.ID, "")
	if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
		return orchestration.Result{}, errors.New("the workflow's history is gone, so its outcome is unknown")
	} else if err != nil {
		return poll("cannot ask Temporal: " + err.Error()), nil
	}
	if status := workflow.Status; status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING || status == enums.WORKFLOW_EXECUTION_STATUS_PAUSED {
		return poll("the workflow is " + status.String()), nil
	}

	var message string
	err = e.temporal.GetWorkflow(ctx, op.ID, "").Get(ctx, &message)
	if failure, ok := errors.AsType[*temporal.WorkflowExecutionError](err); ok {
		return orchestration.Result{}, failure.Unwrap()
	} else if err != nil {
		return poll("cannot read the workflow's result: " + err.Error()), nil
	}
	return orchestration.Result{Message: message}, nil
}

// stop is the last call of an operation that has timed out. Cancellation is
// only a request, so it holds the slot until the workflow has ended, or the
// manager's grace period has.
func (e executor) stop(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	cancelErr := e.temporal.CancelWorkflow(ctx, op.ID, "")
	err := e.temporal.GetWorkflow(ctx, op.ID, "").Get(ctx, nil)
	if failure, ok := errors.AsType[*temporal.WorkflowExecutionError](err); ok {
		return orchestration.Result{Message: "the workflow has ended: " + failure.Unwrap().Error()}, nil
	} else if err != nil {
		return orchestration.Result{Message: fmt.Sprint("the workflow may still be running: ", errors.Join(cancelErr, err))}, nil
	}
	return orchestration.Result{Message: "the workflow has succeeded all the same"}, nil
}

// poll asks to be called again after the manager's poll interval.
func poll(message string) orchestration.Result {
	return orchestration.Result{Answer: orchestration.AnswerPoll, Message: message}
}
