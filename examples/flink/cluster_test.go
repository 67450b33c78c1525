package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flinkClassPath skips the test without Flink and a JDK, or fails it in CI.
func flinkClassPath(t *testing.T) string {
	home := os.Getenv("FLINK_HOME")
	if _, err := exec.LookPath("javac"); err == nil && home != "" {
		return filepath.Join(home, "lib", "*")
	}
	const why = "needs javac on PATH, and Flink 2's jars in $FLINK_HOME/lib: see go doc"
	require.NotEqual(t, "true", os.Getenv("CI"), why)
	t.Skip(why)
	return ""
}

// buildJar compiles the counting job into the directory.
func buildJar(t *testing.T, classPath, dir string) {
	classes := t.TempDir()
	for _, command := range [][]string{
		{"javac", "-proc:none", "-cp", classPath, "-d", classes, "job/Counter.java"},
		{"jar", "--create", "--file", filepath.Join(dir, "counter.jar"), "--main-class", "Counter", "-C", classes, "."},
	} {
		out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}

// startCluster starts a job manager and a task manager on loopback, which the
// test's end kills.
func startCluster(t *testing.T, classPath string) cluster {
	dir := t.TempDir()
	restPort := freePort(t)
	config, err := os.ReadFile("testdata/config.yaml")
	require.NoError(t, err)
	config = fmt.Appendf(config, `
rest.port: %[1]d
jobmanager.rpc.port: %[2]d
io.tmp.dirs: %[3]s
web.tmpdir: %[3]s
execution.checkpointing.dir: file://%[3]s/checkpoints
execution.checkpointing.savepoint-dir: file://%[3]s/savepoints
`, restPort, freePort(t), filepath.ToSlash(dir))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), config, 0o600))

	for _, class := range []string{"entrypoint.StandaloneSessionClusterEntrypoint", "taskexecutor.TaskManagerRunner"} {
		java := exec.CommandContext(t.Context(), "java", "-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
			"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
			"-Djava.io.tmpdir="+dir, "-cp", classPath, "org.apache.flink.runtime."+class, "--configDir", dir)
		java.Stdout, java.Stderr = t.Output(), t.Output()
		require.NoError(t, java.Start())
		t.Cleanup(func() { _ = java.Wait() })
	}

	c := cluster(fmt.Sprintf("http://127.0.0.1:%d", restPort))
	eventually(t, func(check *assert.CollectT) {
		var overview struct{ TaskManagers int }
		require.NoError(check, c.get(t.Context(), "/overview", &overview))
		assert.Equal(check, 1, overview.TaskManagers)
	})
	return c
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*time.Minute, 200*time.Millisecond)
}
