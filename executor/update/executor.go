package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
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
// An operation is skipped if the workload already has the spec, and a new one
// retries an update that had failed. It polls while its snapshot is being taken
// and once the workload has been touched. Any other wait defers it, so that an
// update never begins outside a window. Errors are temporary, except for a
// failed update, a bad spec or config, and those marked [Permanent]. After a
// timeout, an update that has touched the workload stays pending for a retry or
// [Updater.Step] to finish, and one that has not is failed.
//
// The executor is an [orchestration.DryRunner], which names the fields that
// would change.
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
	case !polling:
		if err := m.set(ctx, revision); err != nil {
			return orchestration.Result{}, retryable(err)
		}
		if !ours && m.Next == 0 {
			return orchestration.Skip(fmt.Sprintf("revision %d already has this spec", m.Current)), retryable(m.save(ctx))
		}
		if !ours {
			m.retry()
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
	m.Failure = cmp.Or(m.Failure, "the operation timed out before the workload was touched")
	return orchestration.Result{Message: m.Failure}, m.save(ctx)
}

func (e executor[S]) DryRun(ctx context.Context, op orchestration.Operation) (string, error) {
	m, revision, err := e.open(ctx, op)
	if err != nil {
		return "", err
	}
	if err := m.set(ctx, revision); err != nil {
		return "", err
	}
	if m.Next == 0 {
		return "would change nothing", nil
	}
	verb := "would update"
	if m.Intent.Update.ScaleOnly {
		verb = "would scale"
	}
	var paths []string
	if current := m.revision(m.Current); current != nil {
		for _, d := range m.marks.diff(current.Spec, revision.Spec) {
			paths = append(paths, d.Path)
		}
	}
	return verb + " " + cmp.Or(strings.Join(paths, ", "), "the workload"), nil
}

func retryable(err error) error {
	if errors.Is(err, ErrFailed) || isPermanent(err) {
		return err
	}
	return orchestration.Temporary(err)
}
