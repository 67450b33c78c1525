package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
)

func retryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry ID [RUNTIME...]",
		Short: "Try failed operations again",
		Long: `Try the failed operations on these runtimes again, or all if none is named.

Each gets a new operation with the same parameters, which waits for its window.
A retry is refused, with exit status 1, where a later rollout of the same kind
has since started on the runtime.`,
		Example: `  drydock retry postgres-17
  drydock retry postgres-17 db-002 --immediate --reason "freed the disk"`,
		Args: cobra.MinimumNArgs(1),
	}
	immediate := cmd.Flags().Bool("immediate", false, immediateUsage)
	return controlCommand(cmd, func(ctx context.Context, c control, runtimes []string) error {
		// The manager would retry the others. A command with a mistake in it should change nothing.
		for _, runtime := range runtimes {
			attempts, err := c.attempts(ctx, c.id, runtime)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(attempts, func(op orchestration.Operation) bool { return op.State == orchestration.Failed }) {
				return badInput(fmt.Errorf("cannot retry runtime %q: its operation is %s, not failed", runtime, attempts[len(attempts)-1].State))
			}
		}
		result, err := c.Retry(ctx, c.id, orchestration.RetryRequest{Runtimes: runtimes, Immediate: *immediate}, c.options...)
		// A retry that was done in part has a result beside its error.
		if err != nil && len(result.Retried)+len(result.Refused)+len(result.Invalid) == 0 {
			return err
		}
		return errors.Join(c.sayRetried(ctx, result), err)
	})
}

func (c control) sayRetried(ctx context.Context, result orchestration.RetryResult) (err error) {
	if len(result.Invalid) > 0 {
		err = c.say("Already retried %s", some(result.Invalid))
	}
	if len(result.Retried) > 0 {
		err = errors.Join(err, c.say("Retrying %s", some(runtimesOf(result.Retried))))
		// The retry is recorded, so a failure to add this advice is not the command's.
		if o, unread := c.Get(ctx, c.id); unread == nil && o.Pause != nil {
			fmt.Fprintf(c.cmd.ErrOrStderr(), "It is paused, so nothing starts before: %s\n", safe(commandLine(c.cmd, "resume", c.id)))
		} else if o.State == orchestration.Retrying {
			fmt.Fprintln(c.cmd.ErrOrStderr(), "It had ended, so unless a server drives it, run it again.")
		}
	}
	switch {
	case len(result.Refused) > 0:
		return fmt.Errorf("refused to retry %s: a later rollout of the same kind has since started there, and a retry could undo it",
			some(runtimesOf(result.Refused)))
	case len(result.Retried)+len(result.Invalid) == 0:
		return c.say("Nothing to retry: %s has no failed operation", c.id)
	}
	return err
}

func runtimesOf(operations []orchestration.Operation) []string {
	ids := make([]string, len(operations))
	for i, op := range operations {
		ids[i] = op.Runtime.ID
	}
	return ids
}

// attempts returns a runtime's operations in one orchestration, oldest first. There is at least one.
func (c client) attempts(ctx context.Context, id, runtime string) ([]orchestration.Operation, error) {
	if _, err := c.Get(ctx, id); err != nil {
		return nil, err
	}
	history, err := c.History(ctx, runtime)
	history = slices.DeleteFunc(history, func(op orchestration.Operation) bool { return op.Orchestration != id })
	if err == nil && len(history) == 0 {
		err = badInput(fmt.Errorf("orchestration %q has no operation on runtime %q", id, runtime))
	}
	return history, err
}
