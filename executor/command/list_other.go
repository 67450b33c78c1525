//go:build unix && !linux

package command

import (
	"fmt"
	"os/exec"
	"strings"
)

// listProcesses asks ps, and leaves out what it cannot learn. There is no portable
// way to show a session, so each process group counts as one.
func listProcesses() []process {
	table, err := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=").Output()
	if err != nil {
		return nil
	}
	var processes []process
	for line := range strings.Lines(string(table)) {
		var p process
		if _, err := fmt.Sscan(line, &p.id, &p.parent, &p.group); err != nil {
			continue
		}
		p.session = p.group
		processes = append(processes, p)
	}
	return processes
}

// hasVariable is always false, as there is no portable way to tell.
func hasVariable(int, string) bool { return false }
