package update

import "errors"

var (
	// ErrFailed means that the update has failed, and that stepping will not
	// help. [Updater.Retry], [Updater.Rollback] or another spec may.
	ErrFailed = errors.New("the update failed")
	// ErrBusy means that a control was refused because another is running.
	ErrBusy = errors.New("another control is running")
)

// Permanent marks an error of a [Workload]'s Stop, Apply or Restore as one that
// repeating the call cannot mend, so that it fails the update. It returns nil
// for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

func isPermanent(err error) bool { return errors.As(err, new(permanentError)) }
