//go:build unix

package command

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// ownGroup asks for a session, and not only a process group: a background
// group that prompts at the terminal is stopped, and would hang unseen.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// endGroup gives every process of the group the delay, not only its leader,
// which is often a shell that dies at once while its child is cleaning up.
func endGroup(leader *os.Process, delay time.Duration) {
	group := -leader.Pid
	_ = syscall.Kill(group, syscall.SIGTERM) // These fail only if it is gone.
	for began := time.Now(); time.Since(began) < delay; time.Sleep(10 * time.Millisecond) {
		if syscall.Kill(group, 0) != nil {
			return
		}
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
}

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
