package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/drydock/drydock/internal/leak"
)

// asProgram makes the test binary the drydock command, for tests of real processes.
const asProgram = "DRYDOCK_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	// No test may reach the developer's own store, or depend on their zone.
	os.Unsetenv("DRYDOCK_STORE")
	os.Unsetenv("DRYDOCK_TOKEN")
	time.Local = time.UTC
	leak.Check(m)
}

func program(t testing.TB, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func decoded[T any](t *testing.T, text string) (result T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &result), text)
	return result
}
