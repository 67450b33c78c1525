// Temporal rolls a command out over a fleet with Temporal workers doing the
// work, while drydock keeps the windows and limits.
//
//	temporal [flags] worker COMMAND [ARGUMENT...]
//	temporal [flags] run ROLLOUT FLEET POLICY
//
// Each operation is one workflow, which runs the command with RUNTIME and VERSION in
// its environment. The operation polls while the workflow runs, even if Temporal is
// unreachable, and ends as the workflow does. It fails if Temporal has forgotten the
// workflow. At the rollout's timeout it cancels the workflow, and waits for its end
// for up to the manager's grace period.
//
// Each operation in progress asks Temporal once a second. For hundreds at once,
// answer with a longer Result.After.
//
// After SIGTERM or Ctrl-C a worker takes no more work, and exits when its commands
// have finished. A second signal ends them, which costs each an attempt.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // Policies name time zones, and a container may have none.

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/client"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/executor/command"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/sqlite"
)

var (
	address   = flag.String("address", "127.0.0.1:7233", "Temporal's `host:port`")
	queue     = flag.String("queue", "maintenance", "the task queue's `name`")
	slots     = flag.Int("slots", 2, "how many commands a worker runs at once")
	storePath = flag.String("store", "drydock.db", "the SQLite `file` that keeps the rollouts")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	c, err := client.NewLazyClient(client.Options{HostPort: *address, Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer c.Close()
	switch {
	case len(args) >= 2 && args[0] == "worker" && *slots > 0:
		return work(ctx, c, args[1:])
	case len(args) == 4 && args[0] == "run":
		return rollOut(ctx, c, args[1], args[2], args[3])
	}
	return errors.New("usage: [-slots 1 or more] worker COMMAND [ARGUMENT...], or [-store FILE] run ROLLOUT FLEET POLICY")
}

// rollOut drives a rollout to its end. Run again, it carries on where it was.
func rollOut(ctx context.Context, c client.Client, rollout, fleet, policy string) error {
	// The manager would wait for a faulty fleet or policy to be mended.
	spec, specErr := config.LoadRollout(rollout)
	_, fleetErr := config.LoadFleet(fleet)
	_, policyErr := config.LoadPolicy(policy)
	if err := errors.Join(specErr, fleetErr, policyErr); err != nil {
		return err
	}
	if _, err := c.CheckHealth(ctx, nil); err != nil {
		return fmt.Errorf("cannot reach Temporal at %s: %w", *address, err)
	}
	store, err := sqlite.Open(ctx, *storePath, sqlite.Options{})
	if err != nil {
		return err
	}
	defer store.Close()
	m, err := orchestration.New(orchestration.Config{
		Store:      store,
		Resolver:   config.FollowFleet(fleet),
		PolicyFunc: config.FollowPolicy(policy),
		Executor:   executor{temporal: c, queue: *queue},
		Logger:     logr.FromSlogHandler(slog.Default().Handler()),
	})
	if err != nil {
		return err
	}
	o, err := m.Run(ctx, spec)
	if err != nil {
		return err
	}
	if o.State != orchestration.Succeeded {
		return fmt.Errorf("%s %s: %v", o.ID, o.State, o.Counts)
	}
	fmt.Printf("%s %s: %s\n", o.ID, o.State, o.Description)
	return nil
}

// work runs a worker until ctx ends and its commands have finished. A second
// signal ends them, and Temporal then gives their upgrades to another worker.
func work(ctx context.Context, c client.Client, args []string) error {
	if _, err := command.New(command.Config{Args: args}); err != nil {
		return err
	}
	forced, force := context.WithCancel(context.Background())
	defer force()
	w := newWorker(c, *queue, *slots, runCommand(forced, args))
	if err := w.Start(); err != nil {
		return err
	}
	<-ctx.Done()

	again, release := signal.NotifyContext(forced, os.Interrupt, syscall.SIGTERM)
	defer release()
	context.AfterFunc(again, force)
	log.Print("stopping: running commands may finish; interrupt again to end them")
	w.Stop()
	return nil
}

// runCommand runs a program, with the runtime and the version in its environment.
// When the activity is canceled or forced ends, so does all that the program started.
func runCommand(forced context.Context, args []string) upgrade {
	return func(ctx context.Context, op orchestration.Operation) (string, error) {
		version := op.Parameters["version"]
		program, err := command.New(command.Config{
			Args:   args,
			Env:    append(os.Environ(), "RUNTIME="+op.Runtime.ID, "VERSION="+version),
			Output: func(_, line string) { fmt.Println(line) },
		})
		if err != nil {
			return "", err
		}
		unwatch := context.AfterFunc(forced, program.Stop)
		defer unwatch()
		result, err := program.Execute(ctx, op)
		if result.Answer == orchestration.AnswerSkip {
			return "", errors.New("exit status 77: " + result.Message) // A workflow cannot skip.
		}
		return "upgraded to " + version, err
	}
}
