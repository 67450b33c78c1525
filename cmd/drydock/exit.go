package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
)

// status is an exit status. As an error it ends the program with no message,
// for a command that has already shown its result.
type status int

const (
	statusFailed   status = 1 // the work failed or was canceled, or a check found faults
	statusBadInput status = 2 // bad usage or input
	statusBlocked  status = 3 // no further without a person
)

func (s status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// statusError is an error that says which status to exit with.
type statusError struct {
	error
	status status
}

func (e statusError) Unwrap() error { return e.error }

// badInput marks err, which may be nil, as the fault of what the user gave.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return statusError{err, statusBadInput}
}

// report tells of a command's error, and returns the status to exit with.
func report(stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if s, ok := errors.AsType[status](err); ok {
		return int(s)
	}
	// A file's faults begin with "name:line:", which editors can follow.
	prefix := "drydock: "
	if inFile, ok := errors.AsType[*config.Error](err); ok && inFile.Error() == err.Error() {
		prefix = ""
	}
	fmt.Fprintln(stderr, prefix+safeLines(err.Error()))
	return int(statusOf(err))
}

func statusOf(err error) status {
	if marked, ok := errors.AsType[statusError](err); ok {
		return marked.status
	}
	for _, kind := range []error{
		orchestration.ErrInvalid, orchestration.ErrNotFound, orchestration.ErrConflict,
		orchestration.ErrState, orchestration.ErrUnreadable,
	} {
		if errors.Is(err, kind) {
			return statusBadInput
		}
	}
	return statusFailed
}

func reportUsage(stderr io.Writer, cmd *cobra.Command, err error) int {
	message := strings.TrimSpace(strings.ReplaceAll(err.Error(), "\n\t", "\n  "))
	fmt.Fprintf(stderr, "drydock: %s\nRun \"%s --help\" for usage.\n", safeLines(message), cmd.CommandPath())
	return int(statusBadInput)
}
