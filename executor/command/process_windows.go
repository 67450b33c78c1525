package command

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// ownGroup keeps the console's Ctrl-C from the program.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// endFamily has no gentle way: Windows has no signal that every program heeds.
func endFamily(leader *os.Process, _ string, _ time.Duration) {
	if exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run() != nil {
		_ = leader.Kill() // It fails only if the process is gone.
	}
}

func shortage(error) bool { return false }

func startAdvice(string, error) string { return "" }
