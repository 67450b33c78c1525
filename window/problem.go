package window

import (
	"errors"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

// Severity says whether a problem keeps a policy from being used.
type Severity string

// An error refuses the policy. A warning is something that its author probably
// did not mean.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Problem is one thing that is wrong with a policy, or doubtful.
type Problem struct {
	Severity Severity `json:"severity"`
	// Place is a path into the policy with keys as they were typed, such as
	// "rules[3].match.region". It is empty for the policy as a whole.
	Place   string `json:"place"`
	Message string `json:"message"`
	// Line counts from 1 in the text that was read, and is 0 if it is not known.
	Line int `json:"-"`
}

// Error gives the place and the message.
func (p Problem) Error() string {
	return document.Fault{Place: p.Place, Line: p.Line, Message: p.Message}.Error()
}

// Problems is all that is wrong with a policy. It is the type of the errors from
// [ParsePolicy] and [NewPolicy]; get it with [errors.As].
type Problems []Problem

// Error gives one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets [errors.As] find the first [Problem].
func (ps Problems) Unwrap() []error {
	errs := make([]error, len(ps))
	for i, p := range ps {
		errs[i] = p
	}
	return errs
}

func problemsOf(err error) error {
	faults, ok := errors.AsType[document.Faults](err)
	if !ok {
		return err
	}
	problems := make(Problems, len(faults))
	for i, f := range faults {
		problems[i] = Problem{Severity: SeverityError, Place: f.Place, Message: f.Message, Line: f.Line}
	}
	return problems
}
