package command

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// listProcesses reads /proc, since a container often has no ps. It leaves out
// what it cannot read.
func listProcesses() []process {
	// A /proc that is missing, or is of another namespace, has no entry for this process.
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil
	}
	var processes []process
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
		if err != nil {
			continue // It has ended.
		}
		// The fields follow the program's name, which is in brackets and may hold anything.
		fields := stat[bytes.LastIndexByte(stat, ')')+1:]
		p := process{id: id}
		var state string
		// Session 0 was made outside this namespace, and so by no program of ours.
		if _, err := fmt.Sscan(string(fields), &state, &p.parent, &p.group, &p.session); err == nil && state != "Z" && p.session != 0 {
			processes = append(processes, p)
		}
	}
	return processes
}

// hasVariable reports whether a process was started with KEY=VALUE in its environment.
func hasVariable(id int, variable string) bool {
	env, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", id))
	return err == nil && slices.Contains(strings.Split(string(env), "\x00"), variable)
}
