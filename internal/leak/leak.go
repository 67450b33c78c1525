// Package leak fails a package's tests if they leave a goroutine behind.
package leak

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Check runs the tests, for TestMain, and exits.
func Check(m *testing.M) {
	code := m.Run()
	if code == 0 {
		// A goroutine that has been told to end needs a moment to be scheduled.
		left := running()
		for deadline := time.Now().Add(10 * time.Second); len(left) > 0 && time.Now().Before(deadline); left = running() {
			time.Sleep(10 * time.Millisecond)
		}
		if len(left) > 0 {
			fmt.Fprintf(os.Stderr, "FAIL: the tests left goroutines running:\n\n%s\n", strings.Join(left, "\n\n"))
			code = 1
		}
	}
	os.Exit(code)
}

// running returns the stacks of all goroutines but the caller's and those that last for the process's life.
func running() (stacks []string) {
	buf := make([]byte, 8<<20)
	for _, stack := range strings.Split(string(buf[:runtime.Stack(buf, true)]), "\n\n")[1:] {
		if !strings.Contains(stack, "created by os/signal.") && !strings.Contains(stack, "created by runtime.") {
			stacks = append(stacks, stack)
		}
	}
	return stacks
}
