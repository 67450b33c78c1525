//go:build unix

package command

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// ownGroup asks for a session, and not only a process group: a background
// group that prompts at the terminal is stopped, and would hang unseen.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// endFamily ends a program and all that it started, which have the mark in their
// environment. Every process gets the delay, not only the leader, which is often
// a shell that dies at once while its child is cleaning up.
func endFamily(leader *os.Process, mark string, delay time.Duration) {
	f := family{mark: mark, sessions: map[int]bool{leader.Pid: true}}
	groups := f.groups()
	if !slices.Contains(groups, leader.Pid) { // The processes could not be listed.
		groups = append(groups, leader.Pid)
	}
	signal(groups, syscall.SIGTERM)

	for began := time.Now(); len(groups) > 0 && time.Since(began) < delay; {
		time.Sleep(10 * time.Millisecond)
		groups = slices.DeleteFunc(groups, func(group int) bool { return syscall.Kill(-group, 0) != nil })
		if len(groups) == 0 {
			groups = f.groups() // Cleaning up may have started more.
		}
	}

	// A process can make a new group between a look and the signal. The rounds
	// are bounded, as one that has become another user's cannot be killed.
	for round := 0; len(groups) > 0 && round < 5; round++ {
		latest := f.groups()
		signal(slices.Concat(groups, latest), syscall.SIGKILL)
		groups = latest
	}
}

func signal(groups []int, sig syscall.Signal) {
	for _, group := range groups {
		_ = syscall.Kill(-group, sig) // It fails if the group is gone, or is another user's.
	}
}

// process is one that is running on this machine.
type process struct{ id, parent, group, session int }

// A family is a program and all that it started. It is kept as a set of
// sessions, because a session holds only descendants of the process that made
// it, and keeps them when their parents die.
type family struct {
	mark     string
	sessions map[int]bool
}

// groups returns the family's process groups as they are now.
func (f family) groups() []int {
	processes := listProcesses()
	sessionOf := make(map[int]int, len(processes))
	for _, p := range processes {
		sessionOf[p.id] = p.session
		if !f.sessions[p.session] && hasVariable(p.id, f.mark) {
			f.sessions[p.session] = true
		}
	}
	for grown := true; grown; {
		grown = false
		for _, p := range processes {
			if !f.sessions[p.session] && f.sessions[sessionOf[p.parent]] {
				f.sessions[p.session] = true
				grown = true
			}
		}
	}
	var groups []int
	for _, p := range processes {
		if f.sessions[p.session] && !slices.Contains(groups, p.group) {
			groups = append(groups, p.group)
		}
	}
	return groups
}
