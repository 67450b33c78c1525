package main

import (
	"context"
	"crypto/rand"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/window"
)

func newOperation() orchestration.Operation {
	return orchestration.Operation{ID: rand.Text(), Runtime: orchestration.Runtime{ID: "a"}, StartedAt: time.Now()}
}

// begin makes an operation's first call, and returns it as the next would get it.
func begin(t *testing.T, e executor, op orchestration.Operation) orchestration.Operation {
	t.Helper()
	result, err := e.Execute(t.Context(), op)
	require.NoError(t, err)
	require.Equal(t, orchestration.AnswerPoll, result.Answer)
	op.Saved = result.Saved
	return op
}

func TestFailedWorkflowFailsItsOperationAndARetryIsANewWorkflow(t *testing.T) {
	c, ctx := connect(t), t.Context()
	startWorker(t, c, func(_ context.Context, op orchestration.Operation) (string, error) {
		if op.Attempt == 1 {
			return "", temporal.NewNonRetryableApplicationError("the disk is full", "", nil)
		}
		return "upgraded", nil
	})
	m, err := newManager(memory.New(), fleetOf("a"), executor{c, t.Name()})
	require.NoError(t, err)
	spec := orchestration.Spec{ID: "retry", Targets: orchestration.All()}

	o, err := m.Run(ctx, spec)
	require.NoError(t, err)
	first := operations(t, m, spec.ID)["a"]
	assert.Equal(t, orchestration.Failed, o.State)
	assert.Contains(t, first.Message, "the disk is full")

	_, err = m.Retry(ctx, spec.ID, orchestration.RetryRequest{})
	require.NoError(t, err)
	o, err = m.Run(ctx, spec)
	require.NoError(t, err)
	assert.Equal(t, orchestration.Succeeded, o.State)
	assert.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_FAILED, describe(t, c, first).Status)
	assert.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED, describe(t, c, operations(t, m, spec.ID)["a"]).Status)
}

func TestTimeoutStopsTheWorkBeforeTheSlotIsFreed(t *testing.T) {
	c, ctx := connect(t), t.Context()
	var begun, stopped atomic.Bool
	startWorker(t, c, func(ctx context.Context, _ orchestration.Operation) (string, error) {
		begun.Store(true)
		<-ctx.Done()
		stopped.Store(true)
		return "", ctx.Err()
	})
	m, err := newManager(memory.New(), fleetOf("a"), executor{c, t.Name()})
	require.NoError(t, err)
	spec := orchestration.Spec{ID: "timeout", Targets: orchestration.All()}
	_, err = m.Submit(ctx, spec)
	require.NoError(t, err)
	eventually(t, func(t *assert.CollectT) {
		_, err := m.Reconcile(ctx, spec.ID)
		assert.NoError(t, err)
		assert.True(t, begun.Load())
	})

	spec.Timeout = time.Millisecond
	require.NoError(t, m.Update(ctx, spec))
	_, err = m.Run(ctx, spec)
	require.NoError(t, err)

	assert.True(t, stopped.Load())
	op := operations(t, m, spec.ID)["a"]
	assert.Equal(t, orchestration.Failed, op.State)
	assert.Regexp(t, "^timed out .*the workflow has ended", op.Message)
	assert.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CANCELED, describe(t, c, op).Status)
}

func TestTimeoutSaysWhatBecameOfTheWorkflow(t *testing.T) {
	c := connect(t)
	e := executor{c, t.Name()}
	stop := func(op orchestration.Operation, grace time.Duration) string {
		ctx, cancel := context.WithTimeout(t.Context(), grace)
		defer cancel()
		op.TimedOut = true
		result, err := e.Execute(ctx, op)
		require.NoError(t, err)
		return result.Message
	}
	assert.Contains(t, stop(begin(t, e, newOperation()), time.Second), "may still be running", "with no worker")

	startWorker(t, c, func(context.Context, orchestration.Operation) (string, error) { return "upgraded", nil })
	op := begin(t, e, newOperation())
	awaitStatus(t, c, op, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)
	assert.Contains(t, stop(op, time.Minute), "succeeded all the same")
}

func TestWorkThatQueuedPastItsWindowIsNotDone(t *testing.T) {
	c := connect(t)
	e, op := executor{c, t.Name()}, newOperation()
	op.Window = window.Span{Begin: op.StartedAt.Add(-time.Hour), End: op.StartedAt}
	op = begin(t, e, op)
	startWorker(t, c, func(context.Context, orchestration.Operation) (string, error) {
		t.Error("the work began after its window")
		return "", nil
	})
	awaitStatus(t, c, op, enums.WORKFLOW_EXECUTION_STATUS_FAILED)
	_, err := e.Execute(t.Context(), op)
	assert.ErrorContains(t, err, "the window closed before a worker was free")
}

func TestTerminatedWorkflowFailsItsOperation(t *testing.T) {
	c := connect(t)
	e := executor{c, t.Name()}
	op := begin(t, e, newOperation())
	require.NoError(t, c.TerminateWorkflow(t.Context(), op.ID, "", "by hand"))
	_, err := e.Execute(t.Context(), op)
	assert.ErrorContains(t, err, "terminated")
	assert.False(t, orchestration.IsTemporary(err))
}

func TestForgottenWorkflowIsNotStartedAgain(t *testing.T) {
	c := connect(t)
	recorded, unrecorded := newOperation(), newOperation()
	recorded.Saved = []byte("a run's ID")
	unrecorded.Interrupted, unrecorded.StartedAt = true, time.Now().Add(-retention-time.Minute)
	for want, op := range map[string]orchestration.Operation{"history is gone": recorded, "not started again": unrecorded} {
		_, err := executor{c, t.Name()}.Execute(t.Context(), op)
		assert.ErrorContains(t, err, want)
		assert.False(t, orchestration.IsTemporary(err))
		_, err = c.DescribeWorkflow(t.Context(), op.ID, "")
		assert.ErrorContains(t, err, "not found")
	}
}

func TestOutageFailsNoRunningWorkflow(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	c, err := client.NewLazyClient(client.Options{HostPort: silent.Addr().String(), Logger: quiet})
	require.NoError(t, err)
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	e, op := executor{c, t.Name()}, newOperation()

	_, err = e.Execute(ctx, op)
	assert.True(t, orchestration.IsTemporary(err), "a start is tried again: %v", err)

	op.Saved = []byte("a run's ID")
	result, err := e.Execute(ctx, op)
	require.NoError(t, err)
	assert.Equal(t, orchestration.AnswerPoll, result.Answer)
	assert.Contains(t, result.Message, "cannot ask Temporal")
}
