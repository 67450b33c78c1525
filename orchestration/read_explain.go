package orchestration

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration/internal/claim"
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
	wait, err := v.explain(runtime)
	if err == nil && !State(wait.Code).Ended() {
		wait.Message += v.rollout.foretell(runtime) + v.driver.absence()
	}
	return wait, err
}

func (v *View) explain(runtime string) (strategy.Wait, error) {
	r := v.rollout
	op := r.byRuntime[runtime]
	if op == nil {
		if r.awaitsOperations() {
			return strategy.Wait{}, errorf(ErrNotFound, "orchestration %q has no operations yet: %s", r.id(), r.waitingToBegin())
		}
		return strategy.Wait{}, unknownRuntime(r.id(), runtime)
	}
	if r.committed.seen(op.State) != Pending {
		return r.describe(op), nil
	}
	if r.committed.header.Pause != nil {
		wait := pausedWait(runtime, r.committed.header.Pause, r.committed.header.UserPause)
		wait.ID = runtime
		return wait, nil
	}
	if pause := r.committed.pauseOfAll(); pause != nil {
		wait := pausedAllWait(runtime, pause)
		wait.ID = runtime
		return wait, nil
	}
	if r.waves == nil {
		if _, err := r.plan(v.at); err != nil {
			return strategy.Wait{}, err
		}
	}
	wait := r.committed.progress.Gate
	switch {
	case wait.Code != "":
	case r.waves == nil:
		wait = strategy.Wait{Code: strategy.WaitUnlisted, Message: runtime + " waits for the other operations to be created."}
	default:
		wait = r.reword(r.waves.Explain(runtime, v.at), r.committed.progress.outlook)
	}
	wait.ID = runtime
	return wait, nil
}

// foretell is a sentence to add to another if a runtime's pending operation is bound never to start, and otherwise empty.
func (r *rollout) foretell(runtime string) string {
	verdict, ok := r.foregone[r.byRuntime[runtime]]
	switch {
	case !ok || r.byRuntime[runtime].keptOut != nil: // The holder of the lock may yet begin nothing.
		return ""
	case verdict.Ruling == claim.Superseded:
		return fmt.Sprintf(" It will not start, as orchestration %q supersedes this one there.", verdict.By)
	}
	return fmt.Sprintf(" It will not start, as the later orchestration %q has started there.", verdict.By)
}

func (r *rollout) waitingToBegin() string {
	if waiting := r.committed.orchestration().Waiting; waiting != nil {
		return waiting.Message
	}
	return "they are being created"
}

// describe explains an operation that is not pending.
func (r *rollout) describe(op *operation) strategy.Wait {
	seen := r.committed.operation(&op.operationRecord)
	wait := strategy.Wait{ID: op.Runtime.ID, Code: strategy.Code(seen.State)}
	clause := fmt.Sprintf("%s at %s", seen.State, r.localTime(op, seen.EndedAt))
	switch seen.State {
	case InProgress:
		clause = "has been in progress since " + r.localTime(op, seen.StartedAt)
		if op.Forced {
			clause += ", forced by the deadline"
		}
		if !op.StalledSince.IsZero() {
			clause += ", and waits for its turn while the operations that crashes interrupted are resumed one at a time; that time does not count towards its timeout"
		} else if !op.Calling && !op.NextCall.IsZero() {
			clause += ", and is called again at " + r.localTime(op, op.NextCall)
			wait.Until = op.NextCall
		}
	case Skipped, Canceled:
		clause = "was " + clause
	}
	if op.SkippedBy != "" {
		clause += " " + op.SkippedBy
	} else if seen.Message != "" {
		clause += ": " + seen.Message
	}
	wait.Message = op.Runtime.ID + " " + clause + "."
	return wait
}

// reword says more of a hold than the strategy knows.
func (r *rollout) reword(wait strategy.Wait, told outlook) strategy.Wait {
	problems := told.ProblemOf
	if wait.Code == strategy.WaitParallel && told.ResumingSuspects {
		wait.Message = wait.ID + " waits while the operations that crashes interrupted are resumed one at a time."
	}
	if wait.Code == strategy.WaitSoak && wait.Until.IsZero() {
		wait.Message = strings.TrimSuffix(wait.Message, ".") + inBrackets(problems.Verifier) + "."
	}
	if wait.Code == strategy.WaitGuard {
		wait.Message = strings.TrimSuffix(wait.Message, ".") + inBrackets(problems.Fleet) + "."
	}
	op := r.byRuntime[wait.ID]
	if op == nil {
		return wait
	}
	hold := r.hold(op)
	waitsForStart := wait.Code == strategy.WaitStartTime && hold.Until.Before(r.spec().Start)
	if hold.Code == wait.Code && !waitsForStart {
		clause := r.holdClause(op, hold, problems)
		if wait.Until.After(hold.Until) && !hold.Until.IsZero() {
			clause += ", and its next window after that opens " + r.localTime(op, wait.Until)
		}
		wait.Message = wait.ID + " " + clause + "."
	}
	return r.tellOfForcing(op, r.tellOfLapsing(op, wait))
}

// tellOfLapsing corrects a wait that outlasts the time until which an operation is immediate.
func (r *rollout) tellOfLapsing(op *operation, wait strategy.Wait) strategy.Wait {
	if op.State != Pending || op.ImmediateUntil.IsZero() || wait.Until.Before(op.ImmediateUntil) {
		return wait
	}
	next, ok := r.earliest(op, wait.Until)
	wait.Message += " By then it is no longer immediate"
	if ok {
		wait.Message += ", and its window next lets it start at " + r.localTime(op, next.at) + "."
	} else {
		wait.Message += ", and it has no window."
	}
	wait.Until = next.at
	return wait
}

// tellOfForcing says so if a wait ends in a start that the deadline forces.
func (r *rollout) tellOfForcing(op *operation, wait strategy.Wait) strategy.Wait {
	if wait.Until.IsZero() || r.spec().Deadline.IsZero() {
		return wait
	}
	next, ok := r.earliest(op, wait.Until)
	switch {
	case !ok || !next.forced:
	case wait.Code == strategy.WaitWindow:
		wait.Message = fmt.Sprintf("%s has no usable window before the deadline, and is forced at %s.", wait.ID, r.localTime(op, next.at))
	default:
		wait.Message += " The deadline then forces it."
	}
	return wait
}

func (r *rollout) holdClause(op *operation, hold strategy.Hold, problems hookProblems) string {
	switch {
	case op.Missing:
		return "is held, as the resolver no longer lists it; it is canceled if it stays missing" + inBrackets(problems.Resolver)
	case op.AwaitsResolver && op.Retry:
		return "waits for the targets to be resolved again before its retry" + inBrackets(problems.Resolver)
	case op.AwaitsResolver:
		return "waits for the targets to be resolved again, as it has changed" + inBrackets(problems.Resolver)
	case op.AwaitsFactory:
		return "waits for its work to be decided: " + op.Message
	case hold.Code == strategy.WaitLocked && op.keptOut.Ruling == claim.Unreadable:
		return "waits for a person, as its lock cannot be read: " + op.keptOut.By
	case hold.Code == strategy.WaitLocked:
		return fmt.Sprintf("waits for orchestration %q, which has an operation in progress on it", op.keptOut.By)
	case hold.Code == strategy.WaitStartTime && op.Inherited:
		return "was rescheduled, in an orchestration that this one supersedes, to not before " + r.localTime(op, hold.Until)
	case hold.Code == strategy.WaitStartTime:
		return "was rescheduled to not before " + r.localTime(op, hold.Until)
	case hold.Code == strategy.WaitDeferred:
		return fmt.Sprintf("was put off by the executor until %s (%s)", r.localTime(op, hold.Until), op.Message)
	case op.Notices.Told():
		return "has had its notice, and may not start before " + r.localTime(op, hold.Until)
	case op.Notices != nil && op.Notices.Rejection != "":
		return "waits for its notice, which the notifier rejected: " + op.Notices.Rejection
	}
	return "waits for its notice to be delivered" + inBrackets(problems.Notifier)
}

func inBrackets(problem string) string {
	if problem == "" {
		return ""
	}
	return " (" + problem + ")"
}

// pausedWait explains a pause, given the person's pause that lies beneath it, or nil.
func pausedWait(subject string, pause, beneath *Pause) strategy.Wait {
	advice := "Resume it to go on."
	switch {
	case beneath != nil:
		advice = fmt.Sprintf("Besides, %s. Mend or accept the cause, and then resume it.", beneath.Message)
	case pause.Cleared:
		advice = "That no longer holds: resume it to go on."
	case pause.Cause != strategy.CauseUser:
		advice = "Mend that and resume it, or resume it accepting the cause."
	}
	return strategy.Wait{
		Code:    strategy.WaitPaused,
		Message: fmt.Sprintf("%s waits, as the orchestration is paused: %s. %s", subject, pause.Message, advice),
	}
}

func pausedAllWait(subject string, pause *StorePause) strategy.Wait {
	return strategy.Wait{Code: strategy.WaitPaused, Message: fmt.Sprintf("%s waits, as %s. Resume everything to go on.", subject, pause)}
}

func undrivenWait(kind string) strategy.Wait {
	return strategy.Wait{
		Code:    strategy.WaitUnlisted,
		Message: fmt.Sprintf("No manager with an executor for %s has taken it up yet.", describeKind(kind)),
	}
}

// localTime writes a time as the owner of the runtime reads it.
func (r *rollout) localTime(op *operation, at time.Time) string {
	return formatLocal(at.In(r.scheduleOf(op).Location()))
}
