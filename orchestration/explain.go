package orchestration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/strategy"
)

// Explain says what a runtime's operation is waiting for. It needs only the
// store, and reads the whole orchestration: to explain many, use a [View].
func (m *Manager) Explain(ctx context.Context, id, runtime string) (strategy.Wait, error) {
	v, err := m.View(ctx, id)
	if err != nil {
		return strategy.Wait{}, err
	}
	return v.Explain(runtime)
}

// Explain says what a runtime's operation is waiting for. If that is not
// pending, the code is its state.
func (v *View) Explain(runtime string) (strategy.Wait, error) {
	r := v.rollout
	t := r.byRuntime[runtime]
	if t == nil {
		if !r.milestones.Created && !r.header.State.stopped() {
			return strategy.Wait{}, errorf(ErrNotFound, "orchestration %q has no operations yet: %s", r.id, r.waitingToBegin())
		}
		return strategy.Wait{}, unknownRuntime(r.id, runtime)
	}
	if r.seen(t.State) != Pending {
		return r.describe(t), nil
	}
	if r.header.Pause != nil {
		wait := pausedWait(runtime, r.header.Pause)
		wait.ID = runtime
		return wait, nil
	}
	if r.waves == nil {
		if _, err := r.plan(v.at); err != nil {
			return strategy.Wait{}, err
		}
	}
	wait := r.progress.Gate
	switch {
	case wait.Code != "":
	case r.waves == nil:
		wait = strategy.Wait{Code: strategy.WaitUnlisted, Message: runtime + " waits for the other operations to be created."}
	default:
		wait = r.reword(r.waves.Explain(runtime, v.at), r.progress.Problems)
	}
	wait.ID = runtime
	return wait, nil
}

func (r *rollout) waitingToBegin() string {
	if waiting := r.orchestration().Waiting; waiting != nil {
		return waiting.Message
	}
	return "they are being created"
}

// describe explains an operation that is not pending.
func (r *rollout) describe(t *task) strategy.Wait {
	op := r.operation(&t.attempt)
	wait := strategy.Wait{ID: t.Runtime.ID, Code: strategy.Code(op.State)}
	clause := fmt.Sprintf("%s at %s", op.State, r.localTime(t, op.EndedAt))
	switch op.State {
	case InProgress:
		clause = "has been in progress since " + r.localTime(t, op.StartedAt)
		if !t.Calling && !t.NextCall.IsZero() {
			clause, wait.Until = clause+", and is called again at "+r.localTime(t, t.NextCall), t.NextCall
		}
	case Skipped, Canceled:
		clause = "was " + clause
	}
	if op.State == Skipped && (strings.HasPrefix(op.Message, "skipped by ") || strings.HasPrefix(op.Message, "skipped on request")) {
		clause += strings.TrimPrefix(op.Message, "skipped")
	} else if op.Message != "" {
		clause += ": " + op.Message
	}
	wait.Message = t.Runtime.ID + " " + clause + "."
	return wait
}

// reword says more of a hold than the strategy knows.
func (r *rollout) reword(wait strategy.Wait, problems []string) strategy.Wait {
	because := func(subject string) string {
		if i := slices.IndexFunc(problems, func(p string) bool { return strings.HasPrefix(p, subject) }); i >= 0 {
			return " (" + problems[i] + ")"
		}
		return ""
	}
	if wait.Code == strategy.WaitSoak && wait.Until.IsZero() {
		wait.Message = strings.TrimSuffix(wait.Message, ".") + because(verifierProblem) + "."
	}
	t := r.byRuntime[wait.ID]
	if t == nil {
		return wait
	}
	hold := r.hold(t)
	if hold.Code != wait.Code || wait.Code == strategy.WaitStartTime && hold.Until.Before(r.header.Spec.Start) {
		return wait
	}
	var clause string
	switch {
	case t.Missing:
		clause = "is held, as the resolver no longer lists it; it is canceled if it is missing again" + because(resolverProblem)
	case t.Unconfirmed:
		clause = "waits for the targets to be resolved again before its retry" + because(resolverProblem)
	case t.Unmade:
		clause = "waits for its work to be decided: " + t.Message
	case hold.Code == strategy.WaitLocked:
		clause = fmt.Sprintf("waits for orchestration %q, which has an operation in progress on it", t.lockedBy)
	case hold.Code == strategy.WaitStartTime:
		clause = "was rescheduled to not before " + r.localTime(t, hold.Until)
	case hold.Code == strategy.WaitDeferred:
		clause = fmt.Sprintf("was put off by the executor until %s (%s)", r.localTime(t, hold.Until), t.Message)
	case t.told():
		clause = "has had its notice, and may not start before " + r.localTime(t, hold.Until)
	case t.Notices != nil && t.Notices.Rejection != "":
		clause = "waits for its notice, which the notifier rejected: " + t.Notices.Rejection
	default:
		clause = "waits for its notice to be delivered" + because(notifierProblem)
	}
	if wait.Until.After(hold.Until) && !hold.Until.IsZero() {
		clause += ", and its next window after that opens " + r.localTime(t, wait.Until)
	}
	wait.Message = wait.ID + " " + clause + "."
	return wait
}

func pausedWait(subject string, pause *Pause) strategy.Wait {
	advice := "Resume it to go on."
	if pause.Cleared {
		advice = "That no longer holds: resume it to go on."
	} else if pause.Cause != strategy.CauseUser {
		advice = "Mend that and resume it, or resume it accepting the cause."
	}
	return strategy.Wait{
		Code:    strategy.WaitPaused,
		Message: fmt.Sprintf("%s waits, as the orchestration is paused: %s. %s", subject, pause.Message, advice),
	}
}

func undrivenWait(kind string) strategy.Wait {
	return strategy.Wait{
		Code:    strategy.WaitUnlisted,
		Message: fmt.Sprintf("No manager with an executor for %s has taken it up yet.", describeKind(kind)),
	}
}

func describeKind(kind string) string {
	if kind == "" {
		return "the unnamed kind"
	}
	return fmt.Sprintf("the kind %q", kind)
}

// localTime writes a time as the owner of the runtime reads it.
func (r *rollout) localTime(t *task, at time.Time) string {
	return formatLocal(at.In(r.scheduleOf(t).Location()))
}

func formatTime(t time.Time) string { return formatLocal(t.UTC()) }

func formatLocal(t time.Time) string {
	if t.Second() != 0 {
		return t.Format("2006-01-02 15:04:05 MST")
	}
	return t.Format("2006-01-02 15:04 MST")
}
