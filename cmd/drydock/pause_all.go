package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
)

// idOrAll accepts one ID, or none beside the flag --all.
func idOrAll(all *bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case *all && len(args) > 0:
			return errors.New("--all is for every rollout, so it takes no ID")
		case *all:
			return nil
		case cmd.Flags().Changed("except"):
			return errors.New("--except goes with --all")
		case len(args) != 1:
			return fmt.Errorf("want one rollout's ID or --all, and got %s", plural(len(args), "argument"))
		}
		return nil
	}
}

func (c control) pauseAll(ctx context.Context, except []string) error {
	if err := c.PauseAll(ctx, except, c.options...); err != nil {
		return err
	}
	// The pause holds by now, so that is said before anything else can fail.
	text := "Everything is paused"
	if len(except) > 0 {
		text += ", except " + some(except)
	}
	if err := c.say("%s. Operations in progress run to their end: %s", text, commandLine(c.cmd, "status --running")); err != nil {
		return err
	}
	store, err := c.StoreStatus(ctx)
	warnOfUnbound(c.cmd, store)
	return err
}

func (c control) resumeAll(ctx context.Context) error {
	if err := c.ResumeAll(ctx, c.options...); err != nil {
		return err
	}
	if err := c.say("The pause of everything is over"); err != nil {
		return err
	}
	paused, err := c.List(ctx, orchestration.Query{States: []orchestration.State{orchestration.Paused}})
	if err != nil || len(paused.Items) == 0 {
		return err
	}
	var ids []string
	for _, o := range paused.Items {
		ids = append(ids, o.ID)
	}
	return c.say("Still under a pause of its own: %s", some(ids))
}

// remindOfPauseAll keeps a rollout that was resumed from seeming to go on while everything is paused.
func (c control) remindOfPauseAll(ctx context.Context) error {
	store, err := c.StoreStatus(ctx)
	if err != nil || store.Pause == nil || slices.Contains(store.Pause.Except, c.id) {
		return err
	}
	return c.say("It starts nothing yet, as %s\nTo end that: %s", store.Pause, commandLine(c.cmd, "resume --all"))
}

// tellOfStore says what holds for every rollout, before status says anything else.
func (c client) tellOfStore(ctx context.Context, w io.Writer) error {
	store, err := c.StoreStatus(ctx)
	if err != nil {
		return err
	}
	if store.Pause != nil {
		text := "PAUSED: " + indented(store.Pause.String())
		if len(store.Pause.Except) > 0 {
			text += "\nExcept: " + safe(some(store.Pause.Except))
		}
		_, err = fmt.Fprintf(w, "%s\nTo go on: %s\n\n", text, safe(commandLine(c.cmd, "resume --all")))
	}
	warnOfUnbound(c.cmd, store)
	return err
}

// warnOfUnbound names the rollouts that a process of the first release drives.
func warnOfUnbound(cmd *cobra.Command, store orchestration.StoreStatus) {
	if len(store.Unbound) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: a process of the first release holds the lease of %s, and obeys neither guards nor the pause of everything: "+
			"upgrade it, or stop it with \"drydock pause ID\"\n", safe(some(store.Unbound)))
	}
}
