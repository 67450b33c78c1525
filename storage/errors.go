package storage

import (
	"errors"
	"fmt"
)

var (
	// ErrNotFound means that Get found no record with the key.
	ErrNotFound = errors.New("no such record")

	// ErrConflict matches every [*ConflictError].
	ErrConflict = errors.New("conflict with another writer")

	// ErrInvalid means that a commit or query breaks the contract of [Store],
	// for example by passing a limit. Nothing was applied, and trying again
	// cannot help.
	ErrInvalid = errors.New("invalid storage request")
)

// ConflictError means that nothing of a commit was applied, because a record
// was not as a write expected.
type ConflictError struct {
	// Key names the record, or any one of them if there are several. A store
	// that gives a commit up to end a deadlock names any key of that commit.
	Key string
}

// Error names the record.
func (e *ConflictError) Error() string {
	return fmt.Sprintf("%v on record %q", ErrConflict, e.Key)
}

// Is reports whether target is [ErrConflict].
func (e *ConflictError) Is(target error) bool { return target == ErrConflict }
