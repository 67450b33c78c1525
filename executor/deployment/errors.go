package deployment

import (
	"errors"
	"fmt"
)

// Kinds of error that a [Manager] returns. Tell them apart with [errors.Is].
var (
	// ErrInvalid is a name, template or property that cannot be used. Nothing
	// was changed.
	ErrInvalid = errors.New("invalid input")
	// ErrNotFound is an unknown deployment or manifest. From [Deployer.Delete]
	// it is a resource that is already gone.
	ErrNotFound = errors.New("not found")
	// ErrExists is a name that cannot be created, because it is in use.
	ErrExists = errors.New("the name is in use")
	// ErrConflict means that another change of the same name came first.
	ErrConflict = errors.New("another change is under way")
	// ErrUnreadable is a stored record that is damaged or in a newer format. It
	// stops its own deployment and no other, and is left untouched.
	ErrUnreadable = errors.New("unreadable record")
)

// errStore marks a failure of the store, which is worth another try.
var errStore = errors.New("the store failed")

// kindError matches a sentinel without repeating the sentinel's words.
type kindError struct{ kind, cause error }

func (e kindError) Error() string   { return e.cause.Error() }
func (e kindError) Unwrap() []error { return []error{e.kind, e.cause} }

func errorf(kind error, format string, args ...any) error {
	return kindError{kind, fmt.Errorf(format, args...)}
}

func storeFailed(err error) error { return fmt.Errorf("%w: %w", errStore, err) }

// about names the deployment in an error, if there is one.
func about(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("deployment %.255q: %w", name, err)
}
