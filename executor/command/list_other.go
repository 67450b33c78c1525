//go:build unix && !linux

package command

import (
	"fmt"
	"os/exec"
	"strings"
)

// listProcesses asks ps. That has no portable way to show a session, so each
// process group counts as one.
func listProcesses() ([]process, error) {
	table, err := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=").Output()
	if err != nil {
		return nil, err
	}
	var processes []process
	for line := range strings.Lines(string(table)) {
		var p process
		if _, err := fmt.Sscan(line, &p.id, &p.parent, &p.group); err != nil {
			return nil, err
		}
		p.session = p.group
		processes = append(processes, p)
	}
	return processes, nil
}

// hasVariable is always false, as there is no portable way to tell.
func hasVariable(int, string) bool { return false }
