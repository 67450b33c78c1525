package orchestration

import (
	"errors"
	"fmt"
	"strings"
)

// PartialError is the error of a control on many runtimes that was applied to
// some of them and not to others. Such a control takes several commits, and an
// operation may start, or the store may fail, between two of them.
//
// It matches neither [ErrState] nor [ErrNotFound], which mean that nothing has
// changed. The control was applied to every runtime that it does not name.
type PartialError struct {
	// Refused says, by runtime, why its operation no longer allowed the control.
	Refused map[string]string
	// Unfinished are the runtimes that were left when the control had to stop, in
	// order. It may have been applied to the first of them, and is safe to repeat.
	Unfinished []string

	stopped error // why it had to
}

func newPartialError(refused refusals, unfinished []string, stopped error) *PartialError {
	e := &PartialError{Refused: map[string]string{}, Unfinished: unfinished, stopped: stopped}
	for runtime, err := range refused {
		e.Refused[runtime] = err.Error()
	}
	return e
}

// Error counts what was not done, and gives the reasons for the first few runtimes.
func (e *PartialError) Error() string {
	lines := []string{fmt.Sprintf("it was done for all but %s:", plural(len(e.Refused)+len(e.Unfinished), "runtime"))}
	for i, runtime := range sortedKeys(e.Refused) {
		if i == maxRefusals {
			lines = append(lines, fmt.Sprintf("and %d more were refused", len(e.Refused)-i))
			break
		}
		lines = append(lines, e.Refused[runtime])
	}
	if len(e.Unfinished) > 0 {
		lines = append(lines, fmt.Sprintf("it stopped at runtime %q, with %d left: %v", e.Unfinished[0], len(e.Unfinished), e.stopped))
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the error of the store or the context that stopped the control, or nil.
func (e *PartialError) Unwrap() error {
	if errors.Is(e.stopped, ErrState) || errors.Is(e.stopped, ErrNotFound) {
		return nil
	}
	return e.stopped
}
