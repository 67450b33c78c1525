package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

// Error is everything that is wrong with a file's content. It matches
// [orchestration.ErrInvalid]. A file that cannot be read at all gives the
// operating system's error instead.
type Error struct {
	// File is the path or name that the caller gave.
	File string
	// Problems are in the order of their lines. A line is 0 if the problem is the
	// whole file's, and in a table the place is a column's name.
	Problems window.Problems
}

// Error gives a line for each problem: "policy.yaml:14: rules[2].allow: cause".
func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, f := range e.Problems {
		where := e.File
		if f.Line > 0 {
			where += fmt.Sprintf(":%d", f.Line)
		}
		if f.Place != "" {
			where += ": " + f.Place
		}
		lines[i] = where + ": " + f.Message
	}
	return strings.Join(lines, "\n")
}

// Is reports whether target is [orchestration.ErrInvalid].
func (e *Error) Is(target error) bool { return target == orchestration.ErrInvalid }

// faultf is an error of one fault, which has no place.
func faultf(line int, format string, args ...any) error {
	return document.Faults{{Line: line, Message: fmt.Sprintf(format, args...)}}
}

// faultsOf returns the faults in err, or else its text as one.
func faultsOf(err error) document.Faults {
	if faults, ok := errors.AsType[document.Faults](err); ok || err == nil {
		return faults
	}
	if problems, ok := errors.AsType[window.Problems](err); ok {
		faults := make(document.Faults, len(problems))
		for i, p := range problems {
			faults[i] = document.Fault{Line: p.Line, Place: p.Place, Message: p.Message}
		}
		return faults
	}
	return document.Faults{{Message: err.Error()}}
}

// inFile turns what a parser found into the [Error] of a file.
func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	e := &Error{File: name}
	for _, f := range faultsOf(err) {
		e.Problems = append(e.Problems, window.Problem{Severity: window.SeverityError, Line: f.Line, Place: f.Place, Message: f.Message})
	}
	// As unsigned numbers less one, faults with no line come last.
	slices.SortStableFunc(e.Problems, func(a, b window.Problem) int { return cmp.Compare(uint(a.Line-1), uint(b.Line-1)) })
	return e
}
