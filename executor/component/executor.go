package component

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/drydock/drydock/orchestration"
)

// begunMark is an operation's saved state once a step may have changed something.
const begunMark = `{"format":1,"begun":true}`

// Executor makes one pass for each call of an operation. The operation is the
// dispatcher's key, so Get can put its runtime and parameters into the object.
//
// [PassDone] is success, and [PassGone] and [PassFiltered] skip the operation.
// [PassWaiting] polls, or defers if every step so far has answered [Defer].
// [PassFailed] is temporary if each error that failed the pass is marked with
// [orchestration.Temporary] or came from Get, Filter or Report. If all that is
// left is an optional component that could not be removed, its error is temporary
// too. An operation that has timed out gets no further pass.
func Executor[T any](d *Dispatcher[orchestration.Operation, T]) orchestration.Executor {
	return orchestration.ExecutorFunc(func(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
		if op.TimedOut {
			return orchestration.Result{}, nil
		}
		p := pass[orchestration.Operation, T]{Config: d.config, key: op, begun: len(op.Saved) > 0}
		outcome, err := p.run(ctx)

		result := orchestration.Result{Message: summarize(outcome)}
		switch {
		case outcome.Verdict == PassGone:
			result = orchestration.Skip("the object is gone")
		case outcome.Verdict == PassFiltered:
			result = orchestration.Skip("the filter passed the object over")
		case outcome.Verdict == PassWaiting && p.begun:
			result.Answer, result.After = orchestration.AnswerPoll, outcome.After
		case outcome.Verdict == PassWaiting:
			result = orchestration.Defer(outcome.After, result.Message)
		}
		if p.begun {
			result.Saved = []byte(begunMark)
		}
		if outcome.Verdict == PassWaiting && p.unremoved && !slices.ContainsFunc(outcome.Statuses, isWaiting) {
			// Unlike polls, retries run out, so a removal that never works frees its slot.
			return result, orchestration.Temporary(outcome.Err)
		}
		return result, classify(err)
	})
}

func isWaiting(s Status) bool { return s.State == Reconciling }

// classify keeps a temporary error from making the whole pass look temporary.
func classify(err error) error {
	all, ok := errors.AsType[faults](err)
	if !ok {
		return err
	}
	for _, f := range all {
		if f.optional || f.bookkeeping || orchestration.IsTemporary(f.err) {
			continue
		}
		if orchestration.IsTemporary(err) {
			return errors.New(err.Error())
		}
		return err
	}
	return orchestration.Temporary(err)
}

// summarize names the components that are waiting, have failed or were held back.
func summarize(outcome Outcome) string {
	var parts []string
	for _, s := range outcome.Statuses {
		verb := map[State]string{Reconciling: " is waiting", Failed: " failed"}[s.State]
		switch {
		case verb == "":
		case s.Message == "":
			parts = append(parts, s.Name+verb)
		default:
			parts = append(parts, s.Name+verb+": "+s.Message)
		}
	}
	if len(outcome.HeldBack) > 0 {
		parts = append(parts, "held back: "+strings.Join(outcome.HeldBack, ", "))
	}
	return strings.Join(parts, "; ")
}
