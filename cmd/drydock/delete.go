package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
)

func deleteCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "delete ID",
		Short: "Remove a finished rollout from the store",
		Long: `Remove a finished rollout from the store, with its operations and events.

Running its file after that begins again, on every runtime.`,
		Example: "  drydock delete postgres-17",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, c client, args []string) error {
		if err := c.Delete(ctx, args[0]); err != nil {
			return err
		}
		return c.say("Deleted %s", args[0])
	})
}

func purgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "purge --before TIME",
		Short:             "Remove all rollouts that finished before a time",
		Example:           "  drydock purge --before 2027-01-01T00:00:00Z",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var before timeFlag
	cmd.Flags().Var(&before, "before", "the time, in RFC 3339")
	_ = cmd.MarkFlagRequired("before") // It fails only for a flag that does not exist.
	return clientCommand(cmd, func(ctx context.Context, c client, _ []string) error {
		deleted, err := c.Purge(ctx, before.Time)
		for _, id := range deleted {
			err = errors.Join(err, c.say("Deleted %s", id))
		}
		if err == nil && len(deleted) == 0 {
			return c.say("Nothing to delete from before %s", localTime(before.Time, time.Local))
		}
		return err
	})
}
