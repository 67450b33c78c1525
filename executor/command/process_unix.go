//go:build unix

package command

import (
	"errors"
	"os"
	"syscall"
)

// shortage reports whether a program could not start for a reason that passes.
func shortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno.Temporary() || errno == syscall.ENOMEM || errno == syscall.ENFILE || errno == syscall.ETXTBSY
}

func startAdvice(path string, err error) string {
	if errors.Is(err, syscall.ENOEXEC) {
		return " (a script needs a first line such as #!/bin/sh)"
	}
	if _, missing := os.Stat(path); missing == nil && errors.Is(err, syscall.ENOENT) {
		return " (the interpreter in its first line is missing, or that line ends with a carriage return)"
	}
	return ""
}
