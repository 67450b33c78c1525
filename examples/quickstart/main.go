// Quickstart migrates a dozen tenants' files, each inside its maintenance
// window. One tenant has to wait for its window, and one fails and is retried.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/memory"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

func main() {
	dir, err := os.MkdirTemp("", "drydock-quickstart-")
	if err == nil {
		err = run(context.Background(), dir, os.Stdout)
		os.RemoveAll(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string, out io.Writer) (err error) {
	fleet, err := createTenants(dir)
	if err != nil {
		return err
	}

	// The premium tenant's window opens in three seconds. A real one would be
	// something like "Sat 22:00-04:00 Europe/Berlin".
	soon := time.Now().UTC().Add(3*time.Second).Format(time.TimeOnly) + " for 1h UTC"
	policy, err := window.ParsePolicy([]byte(`{
		"rules": [{"name": "premium", "match": {"plan": "premium"}, "allow": "` + soon + `"}],
		"default": "always"
	}`))
	if err != nil {
		return err
	}

	m, err := orchestration.New(orchestration.Config{
		Store:    memory.New(), // With sqlite.Open, it would survive a restart.
		Resolver: fleet,
		Policy:   policy,
		Executor: orchestration.ExecutorFunc(func(_ context.Context, op orchestration.Operation) (orchestration.Result, error) {
			return migrate(filepath.Join(dir, op.Runtime.ID), op.Parameters["format"])
		}),
	})
	if err != nil {
		return err
	}

	// Drive in the background, as a service would.
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- m.Start(ctx) }()
	defer func() {
		stop()
		err = errors.Join(err, <-stopped)
	}()

	o, err := m.Submit(ctx, orchestration.Spec{
		ID:         "format-2",
		Parameters: map[string]string{"format": "2"},
		Targets:    orchestration.All(),
		Parallel:   strategy.Count(3),
	})
	if err != nil {
		return err
	}
	seen, err := watch(ctx, m, o.ID, 0, out)
	if err != nil {
		return err
	}

	fmt.Fprintln(out, "\nMending the damaged file, and retrying what failed.")
	if err := writeTenant(dir, "tenant-05"); err != nil {
		return err
	}
	if _, err := m.Retry(ctx, o.ID, orchestration.RetryRequest{}); err != nil {
		return err
	}
	if _, err := watch(ctx, m, o.ID, seen, out); err != nil {
		return err
	}

	if o, err = m.Get(ctx, o.ID); err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s: %d tenants migrated. %s.\n", o.State, o.Counts[orchestration.Succeeded], o.Description)
	return nil
}

// migrate does the work. It may be called again after a crash, so it looks
// before it acts, and replaces the file in one step.
func migrate(path, format string) (orchestration.Result, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return orchestration.Result{}, err
	}
	first, rest, _ := strings.Cut(string(data), "\n")
	switch first {
	case "format " + format:
		return orchestration.Result{Message: "already migrated"}, nil
	case "format 1":
	default:
		return orchestration.Result{}, fmt.Errorf("the file begins with %q, which is no format", first)
	}
	migrated := "format " + format + "\n" + strings.ReplaceAll(rest, "=", ": ")
	if err := os.WriteFile(path+".new", []byte(migrated), 0o600); err != nil {
		return orchestration.Result{}, err
	}
	return orchestration.Result{Message: "now in format " + format}, os.Rename(path+".new", path)
}

// watch prints the events after a given one until the orchestration has ended,
// and returns the number of the last.
func watch(ctx context.Context, m *orchestration.Manager, id string, after int64, out io.Writer) (int64, error) {
	for event, err := range m.Follow(ctx, id, after) {
		if err != nil {
			return after, err
		}
		after = event.Number
		subject := id
		if event.Runtime != "" {
			subject = event.Runtime
		}
		line := fmt.Sprintf("%s  %-9s  %-11s  %s", event.Time.Format("15:04:05.000"), subject, event.State, event.Message)
		fmt.Fprintln(out, strings.TrimSpace(line))

		// Every wait has a reason. Ask for one when the last of the others is done.
		if event.Runtime == "tenant-12" && event.State.Ended() {
			wait, err := m.Explain(ctx, id, "tenant-08")
			if err != nil {
				return after, err
			}
			fmt.Fprintf(out, "\n%s\n\n", wait.Message)
		}
	}
	return after, nil
}

// createTenants writes a file for each tenant, and damages one.
func createTenants(dir string) (orchestration.Fleet, error) {
	var fleet orchestration.Fleet
	for i := 1; i <= 12; i++ {
		tenant := orchestration.Runtime{ID: fmt.Sprintf("tenant-%02d", i), Labels: map[string]string{"plan": "standard"}}
		if i == 8 {
			tenant.Labels["plan"] = "premium"
		}
		if err := writeTenant(dir, tenant.ID); err != nil {
			return nil, err
		}
		fleet = append(fleet, tenant)
	}
	return fleet, os.WriteFile(filepath.Join(dir, "tenant-05"), []byte("garbage\n"), 0o600)
}

func writeTenant(dir, id string) error {
	return os.WriteFile(filepath.Join(dir, id), []byte("format 1\nname="+id+"\ntheme=dark\n"), 0o600)
}
