package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/calendar"
)

func upcomingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upcoming RUNTIME",
		Short: "Show the maintenance that a runtime has ahead, in all rollouts",
		Long: `Show a runtime's pending and running operations in all rollouts, soonest first.

The time is the first at which an operation could start. Limits, guards, the order
or a pause may make it later. There is none until it is known when its wave opens.`,
		Example: `  drydock upcoming db-007
  drydock upcoming db-007 --ics > db-007.ics`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := cmd.Flags().Bool("json", false, "write JSON")
	asCalendar := cmd.Flags().Bool("ics", false, "write an iCalendar file, with an event for each window that is known")
	cmd.MarkFlagsMutuallyExclusive("json", "ics")
	return clientCommand(cmd, func(ctx context.Context, c client, args []string) error {
		runtime := args[0]
		upcoming, err := c.Upcoming(ctx, runtime)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return writeJSON(cmd.OutOrStdout(), upcoming)
		case *asCalendar:
			return calendar.Write(cmd.OutOrStdout(), runtime, upcoming, time.Now())
		case len(upcoming) == 0:
			return c.say("No rollout has a pending or running operation on runtime %q.", runtime)
		}
		t := newTable(cmd.OutOrStdout(), "ROLLOUT", "STATE", "NOT BEFORE", "WINDOW ENDS", "DEADLINE")
		for _, op := range upcoming {
			t.row(upcomingCells(op)...)
		}
		return t.flush()
	})
}

func upcomingCells(op orchestration.UpcomingOperation) []string {
	notBefore, windowEnds := "not known yet", "-"
	if op.Window != nil {
		notBefore = localTime(op.NotBefore.Truncate(time.Second), time.Local)
		windowEnds = localTime(op.Window.End, time.Local)
	}
	return []string{op.Orchestration, string(op.State) + forcedMark(op.Forced), notBefore, windowEnds, localTime(op.Deadline, time.Local)}
}
