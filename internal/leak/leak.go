// Package leak fails a package's tests if they leave a goroutine behind.
package leak

import (
	"fmt"
	"os"
	"regexp"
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

// lasting are the creators of goroutines that are meant to last as long as the
// process. The PostgreSQL that a package's tests share is watched by one.
var lasting = regexp.MustCompile(`created by (os/signal|runtime|\S+/internal/pgtest)\.`)

// running returns the stacks of all goroutines but the caller's and the lasting ones.
func running() (stacks []string) {
	buf := make([]byte, 8<<20)
	for _, stack := range strings.Split(string(buf[:runtime.Stack(buf, true)]), "\n\n")[1:] {
		if !lasting.MatchString(stack) {
			stacks = append(stacks, stack)
		}
	}
	return stacks
}
