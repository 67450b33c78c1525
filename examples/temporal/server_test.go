package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/testsuite"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
)

// roleVariable makes the test binary act as another process.
const roleVariable = "DRYDOCK_TEST_ROLE"

var (
	quiet  = slog.New(slog.DiscardHandler)
	server *testsuite.DevServer

	startServer = sync.OnceValue(func() error {
		path, err := exec.LookPath("temporal")
		if err != nil {
			return err
		}
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		l.Close()
		// With a path, the SDK downloads nothing. It turns the UI and the version check off.
		server, err = testsuite.StartDevServer(context.Background(), testsuite.DevServerOptions{
			ExistingPath:  path,
			ClientOptions: &client.Options{HostPort: l.Addr().String(), Logger: quiet},
			ExtraArgs:     []string{"--disable-config-file", "--disable-config-env"},
			LogLevel:      "error",
			Stdout:        io.Discard,
		})
		return err
	})
)

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "main":
		main()
	case "doomed manager":
		fmt.Fprintln(os.Stderr, doomedManager(os.Args[1], os.Args[2], os.Args[3]))
	default:
		m.Run()
		if server != nil {
			server.Client().Close()
			_ = server.Stop() // Its error is only the exit status.
		}
	}
}

// connect returns a client of the server that all tests share.
func connect(t *testing.T) client.Client {
	t.Helper()
	if _, err := exec.LookPath("temporal"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs temporal on PATH: install conda-forge's temporalio-cli")
	}
	require.NoError(t, startServer(), "needs temporal on PATH: conda-forge's temporalio-cli")
	t.Parallel()
	return server.Client()
}

// spawn prepares the test binary in a role. The test's end kills it.
func spawn(t *testing.T, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

func startWorker(t *testing.T, c client.Client, do upgrade) {
	t.Helper()
	w := newWorker(c, t.Name(), 2, do)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
}

func fleetOf(ids string) (fleet orchestration.Fleet) {
	for id := range strings.FieldsSeq(ids) {
		fleet = append(fleet, orchestration.Runtime{ID: id})
	}
	return fleet
}

func newManager(store storage.Store, fleet orchestration.Fleet, e orchestration.Executor) (*orchestration.Manager, error) {
	return orchestration.New(orchestration.Config{
		Store: store, Resolver: fleet, Executor: e, PollInterval: 100 * time.Millisecond, Lease: 2 * time.Second,
	})
}

func operations(t require.TestingT, m *orchestration.Manager, id string) map[string]orchestration.Operation {
	page, err := m.Operations(context.Background(), id, orchestration.Query{})
	require.NoError(t, err)
	byRuntime := map[string]orchestration.Operation{}
	for _, op := range page.Items {
		byRuntime[op.Runtime.ID] = op
	}
	return byRuntime
}

func describe(t require.TestingT, c client.Client, op orchestration.Operation) *client.WorkflowExecutionDescription {
	workflow, err := c.DescribeWorkflow(context.Background(), op.ID, "")
	require.NoError(t, err)
	return workflow
}

func awaitStatus(t *testing.T, c client.Client, op orchestration.Operation, status enums.WorkflowExecutionStatus) {
	t.Helper()
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, status, describe(t, c, op).Status) })
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 50*time.Millisecond)
}
