package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
)

func repairedCommand() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "repaired RUNTIME...",
		Short: "Say that runtimes on which an operation failed are up again",
		Long: `Say that runtimes on which an operation failed are up again, so that guards no
longer count them as down. Their operations stay failed. A runtime whose labels
match the policy's "down" counts until its labels change.`,
		Example: `  drydock status --down
  drydock repaired db-007`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}, markRepaired)
}

// markRepaired tells apart the runtimes that were not down, as one may be misspelt.
func markRepaired(ctx context.Context, c client, runtimes []string) error {
	down, err := c.Down(ctx)
	if err != nil {
		return err
	}
	if err := c.MarkRepaired(ctx, runtimes); err != nil {
		return err
	}
	wasDown := map[string]bool{}
	for _, r := range down {
		wasDown[r.Runtime] = true
	}
	var repaired, others []string
	for _, runtime := range runtimes {
		if wasDown[runtime] {
			repaired = append(repaired, runtime)
		} else {
			others = append(others, runtime)
		}
	}
	if len(repaired) > 0 {
		err = c.say("Marked %s as repaired", some(repaired))
	}
	if len(others) > 0 && err == nil {
		err = c.say("Nothing to do for %s, which no operation has left broken", some(others))
	}
	return err
}

func (o *statusOptions) showDown(ctx context.Context, c client) error {
	down, err := c.Down(ctx)
	switch {
	case err != nil:
		return err
	case o.json:
		return writeJSON(c.cmd.OutOrStdout(), append([]orchestration.DownRuntime{}, down...))
	case len(down) == 0:
		return c.sayNoneIsDown(ctx)
	}
	t := newTable(c.cmd.OutOrStdout(), "RUNTIME", "WHY", "SINCE", "ROLLOUT")
	for _, r := range down {
		t.row(r.Runtime, string(r.Why), localTime(r.Since.Truncate(time.Minute), time.Local), r.Orchestration)
	}
	return t.flush()
}

// sayNoneIsDown keeps a store that does not count from looking like a healthy fleet.
func (c client) sayNoneIsDown(ctx context.Context) error {
	store, err := c.StoreStatus(ctx)
	switch {
	case err != nil:
		return err
	case !store.Guarded:
		return c.say("The store has never had a guard, so it keeps no track of failures. Nothing is in progress.")
	}
	return c.say("No operation has left a runtime down.")
}

func (o *statusOptions) showRunning(ctx context.Context, c client) error {
	running, err := c.Running(ctx)
	switch {
	case err != nil:
		return err
	case o.json:
		return writeOperationsJSON(c.cmd.OutOrStdout(), running)
	case len(running) == 0:
		return c.say("No operation is in progress.")
	}
	t := newTable(c.cmd.OutOrStdout(), "RUNTIME", "ROLLOUT", "WAVE", "STARTED", "FOR", "MESSAGE")
	for _, op := range running {
		t.row(op.Runtime.ID, op.Orchestration, cmp.Or(op.Wave, "-"), localTime(op.StartedAt.Truncate(time.Minute), time.Local),
			roughly(time.Since(op.StartedAt)), bothEnds(op.Message, messageColumns))
	}
	return t.flush()
}
