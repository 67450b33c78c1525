package component

import (
	"strings"
	"time"
)

// Verdict is how a pass ended.
type Verdict string

// The ways in which a pass can end.
const (
	// PassDone means that every component has had its turn and none is waiting.
	// Optional ones may have failed to install.
	PassDone Verdict = "Done"
	// PassWaiting means that another pass is needed: a component is waiting, be
	// it an optional one, an optional one could not be removed, or the object's
	// deletion began during this pass.
	PassWaiting Verdict = "Waiting"
	// PassFailed means that a required component or a hook returned an error.
	PassFailed Verdict = "Failed"
	// PassGone means that there is no such object, and so nothing to do.
	PassGone Verdict = "Gone"
	// PassFiltered means that the filter passed the object over.
	PassFiltered Verdict = "Filtered"
)

// Outcome is what came of a pass.
type Outcome struct {
	Verdict Verdict
	// After is the earliest wake-up that was asked for, whatever the verdict, or
	// zero if none was. "At once" is one nanosecond.
	After time.Duration
	// Statuses are those of the components that the pass reached, in its order.
	Statuses []Status
	// HeldBack names the components that got no turn because the pass stopped
	// before them, in its order. Those that are skipped are not among them.
	HeldBack []string
	// Err joins all the errors, those of hooks and optional components too.
	Err error
}

// fault is one error of a pass.
type fault struct {
	err error
	// optional marks an error that does not fail the pass.
	optional bool
	// bookkeeping marks an error in reading the object or writing its status,
	// which says nothing about the work itself.
	bookkeeping bool
}

// faults is [errors.Join] that remembers the weight of each error.
type faults []fault

func (fs faults) Error() string {
	texts := make([]string, len(fs))
	for i, f := range fs {
		texts[i] = f.err.Error()
	}
	return strings.Join(texts, "\n")
}

func (fs faults) Unwrap() []error {
	errs := make([]error, len(fs))
	for i, f := range fs {
		errs[i] = f.err
	}
	return errs
}
