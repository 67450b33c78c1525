package orchestration

import (
	"context"
	"errors"
	"time"
)

// Executor does the work. It is called again after a crash, with the same
// op.ID, so it must be safe to repeat. An error or a panic fails the
// operation, unless the error is [Temporary]. It must return soon after its
// context is canceled; [context.Cause] says why that was.
type Executor interface {
	Execute(ctx context.Context, op Operation) (Result, error)
}

// ExecutorFunc makes a function an [Executor].
type ExecutorFunc func(ctx context.Context, op Operation) (Result, error)

// Execute calls f.
func (f ExecutorFunc) Execute(ctx context.Context, op Operation) (Result, error) { return f(ctx, op) }

// DryRunner is an [Executor] that can say what it would do, changing nothing.
// In a dry run, its answer or its error becomes the operation's message.
type DryRunner interface {
	DryRun(ctx context.Context, op Operation) (string, error)
}

// Result is an executor's answer. The zero Result is success; [Poll], [Defer],
// [Skip] and [Continue] make the others.
type Result struct {
	// Answer is ignored if the executor also returns an error.
	Answer Answer
	// After is when to call again, for a poll or a deferral. Zero is the
	// manager's poll interval.
	After time.Duration
	// Message becomes the operation's message.
	Message string
	// Saved is committed and handed to the next call as [Operation.Saved],
	// beside an error too. Nil keeps what was saved before. At most 64 KiB.
	Saved []byte
	// Outputs are strings to keep, such as the version that was found. They are laid
	// over the earlier ones and committed, beside an error too. Together they may take 64 KiB.
	// To have them committed before the work begins, answer with [Continue].
	Outputs map[string]string
}

// Answer is the kind of a [Result].
type Answer int

// The answers that an executor can give.
const (
	AnswerDone Answer = iota
	AnswerPoll
	AnswerDefer
	AnswerSkip
	AnswerContinue
)

// Poll answers that the work is under way elsewhere. The operation keeps its
// slot and its lock, holds no goroutine, and is called again.
func Poll(after time.Duration) Result { return Result{Answer: AnswerPoll, After: after} }

// Defer answers that the work was not begun, as the runtime is busy. The
// operation frees its slot and its lock, and waits for a window again.
func Defer(after time.Duration, why string) Result {
	return Result{Answer: AnswerDefer, After: after, Message: why}
}

// Skip answers that there is nothing to do, or that the runtime is gone. That
// is neither a success nor a failure.
func Skip(why string) Result { return Result{Answer: AnswerSkip, Message: why} }

// Continue answers that the outputs are to be committed, and the executor then
// called again. Use it to record how a runtime is before changing anything: after
// a crash, a second look would find it changed. Unlike [Poll] it does not say that
// work is under way, so [Spec.Overrun] still holds for the next call.
//
// That call comes at once if an output is new, and otherwise after the manager's poll interval.
func Continue(outputs map[string]string) Result {
	return Result{Answer: AnswerContinue, Outputs: outputs}
}

// Temporary marks an error of an [Executor], an [OperationFactory] or a
// [Verifier] as worth another try. It returns nil for nil.
func Temporary(err error) error {
	if err == nil {
		return nil
	}
	return kindError{errTemporary, err}
}

// IsTemporary reports whether err, or an error that it wraps, came from [Temporary].
func IsTemporary(err error) bool { return errors.Is(err, errTemporary) }

var errTemporary = errors.New("temporary error")
