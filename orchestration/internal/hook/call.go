// Package hook calls users' code, which may fail, panic, hang or end its goroutine.
//
// [Go] and [Call] turn all of that but hanging into an error. A [Hook] is a call
// that an owner makes again and again: it runs beside the owner, one at a time,
// is tried again with backoff, and keeps a sentence about what is wrong.
package hook

import (
	"errors"
	"fmt"
	"time"
)

var errNoReturn = errors.New("it ended its goroutine without returning")

// Go runs users' code on a goroutine of its own, and then done with its error.
// A panic is an error, and so is a call of runtime.Goexit.
func Go(code func() error, done func(error)) {
	go func() {
		err := errNoReturn
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("panic: %v", r)
			}
			done(err)
		}()
		returned := code()
		if returned != nil {
			_ = returned.Error() // A nil pointer in an error panics here, and not in the manager.
		}
		err = returned
	}()
}

// Call is [Go] for a caller that waits.
func Call(code func() error) error {
	done := make(chan error, 1)
	Go(code, func(err error) { done <- err })
	return <-done
}

// Backoff is the delay after a number of failures in a row: a second, doubling up to five minutes.
func Backoff(failures int) time.Duration {
	doublings := min(max(failures-1, 0), 10)
	return min(time.Second<<doublings, 5*time.Minute)
}
