package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// An operation saves only whether its last answer was a poll, as the manager
// does not look at the window before the call that follows one.
const (
	pollingMark  = `{"format":1,"polling":true}`
	deferredMark = `{"format":1}`
)

// Executor updates each runtime's workload to the spec that describe gives for
// it. Describe is asked on every call, and its error is returned as it is.
//
// An operation is skipped if the workload already has the spec and is up, or was
// stopped by [Updater.Cancel]. One that has stopped otherwise is started again.
// A new operation retries an update that had failed.
//
// An operation polls while its snapshot is being taken and once the workload has
// been touched. Any other wait defers it, so that an update never begins outside
// a window. It fails if the workload has stopped and has no snapshot to go on
// from. Errors are temporary, except for a failed update, a bad spec or config,
// and those marked [Permanent]. After a timeout, an update that has touched the
// workload stays pending for a retry or [Updater.Step] to finish, and one that
// has not is failed.
//
// The executor is an [orchestration.DryRunner], which names the fields that
// would change, or says why the update could not begin.
func Executor[S any](describe func(ctx context.Context, op orchestration.Operation) (Config[S], S, error)) orchestration.Executor {
	return executor[S](describe)
}

type executor[S any] func(context.Context, orchestration.Operation) (Config[S], S, error)

func (e executor[S]) open(ctx context.Context, op orchestration.Operation) (*machine[S], Revision, error) {
	config, spec, err := e(ctx, op)
	if err != nil {
		return nil, Revision{}, err
	}
	u, err := New(config)
	if err != nil {
		return nil, Revision{}, err
	}
	revision, err := u.revise(spec)
	if err != nil {
		return nil, Revision{}, err
	}
	m, err := u.load(ctx)
	return m, revision, retryable(err)
}

func (e executor[S]) Execute(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	m, revision, err := e.open(ctx, op)
	if err != nil {
		return orchestration.Result{}, err
	}
	polling := string(op.Saved) == pollingMark
	m.operation, m.mayNotBegin = op.ID, polling
	if op.TimedOut {
		return m.timeOut(ctx)
	}

	switch ours := m.Intent.Operation == op.ID; {
	case ours && polling:
	case polling && !m.wants(revision):
		return orchestration.Result{}, fmt.Errorf("update: %q was given another spec during the operation", m.config.Name)
	case ours:
		if err := m.set(ctx, revision); err != nil {
			return orchestration.Result{}, retryable(err)
		}
	case !polling:
		skip, err := m.takeUp(ctx, revision)
		if err != nil {
			return orchestration.Result{}, retryable(err)
		}
		if skip != "" {
			return orchestration.Skip(skip), retryable(m.conclude(ctx))
		}
	}
	m.Intent.Operation = op.ID
	if err := m.save(ctx); err != nil {
		return orchestration.Result{}, retryable(err)
	}
	after, err := m.step(ctx)
	if err != nil {
		return orchestration.Result{}, retryable(err)
	}
	return m.answer(after), nil
}

// takeUp makes the revision the next one for a new operation, or returns why
// there is nothing to do.
func (m *machine[S]) takeUp(ctx context.Context, r Revision) (skip string, err error) {
	if err := m.set(ctx, r); err != nil {
		return "", err
	}
	if m.Next != 0 {
		m.retry()
		return "", nil
	}
	if err := m.observe(ctx); err != nil {
		return "", fmt.Errorf("update: %q: %w", m.config.Name, err)
	}
	switch {
	case m.looksHealthy():
		return fmt.Sprintf("revision %d already has this spec", m.Current), nil
	case m.seen.State.stopped() && m.wasCanceled():
		return fmt.Sprintf("revision %d already has this spec, and was canceled on request", m.Current), nil
	}
	// An update to the same spec waits for a run that may yet come up, and replaces
	// one that has stopped.
	m.propose(*m.revision(m.Current), Snapshot{})
	m.dropScaleOnlyIfStopped()
	return "", nil
}

// looksHealthy judges the run by one observation.
func (m *machine[S]) looksHealthy() bool {
	if m.seen.State.stopped() {
		return !m.needsNewRun()
	}
	justCameUp := m.config.MinUptime > 0 && m.now().Sub(m.seen.RunningSince) < m.config.MinUptime
	return m.seen.State == Running && !justCameUp
}

// wasCanceled reports whether a cancel is the last thing that happened to the
// workload. A status of the first release shows that only by its last snapshot.
func (m *machine[S]) wasCanceled() bool {
	return m.Intent.Canceled || m.Intent.Final && m.LastSnapshot.Reason == ReasonCancel
}

func (m *machine[S]) answer(after time.Duration) orchestration.Result {
	if m.Next == 0 {
		return orchestration.Result{Message: fmt.Sprintf("updated to revision %d", m.Current)}
	}
	snapshotting := m.Snapshot.active() && m.Snapshot.Reason == ReasonUpdate
	if m.begun() || snapshotting || m.fresh(m.Intent.Update.Halting.Snapshot) {
		result := orchestration.Poll(after)
		result.Message, result.Saved = m.Message, []byte(pollingMark)
		return result
	}
	result := orchestration.Defer(after, m.Message)
	result.Saved = []byte(deferredMark)
	return result
}

func (m *machine[S]) timeOut(ctx context.Context) (orchestration.Result, error) {
	switch {
	case m.Next == 0 || m.Intent.Operation != m.operation:
		return orchestration.Result{}, nil
	case m.begun():
		return orchestration.Result{}, fmt.Errorf("update: %q is left midway to revision %d: %s", m.config.Name, m.Next, m.Message)
	}
	why := "the operation timed out before the workload was touched"
	if m.Snapshot.active() {
		why += ", during a snapshot; if it stops with that snapshot, it stays stopped until a retry"
	}
	m.Failure = cmp.Or(m.Failure, why)
	return orchestration.Result{Message: m.Failure}, m.save(ctx)
}

func retryable(err error) error {
	if errors.Is(err, ErrFailed) || isPermanent(err) {
		return err
	}
	return orchestration.Temporary(err)
}
