package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/location"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage/postgres"
)

// storeFlag is where the state is, or empty if the flag was not given. It may
// hold a password, so it is never shown.
type storeFlag string

func (f *storeFlag) String() string { return "" }
func (f *storeFlag) Type() string   { return "STORE" }

func (f *storeFlag) Set(text string) error {
	if text == "" {
		return errors.New("want a file's name or a postgres:// URL")
	}
	*f = storeFlag(text)
	return nil
}

func addStoreFlag(cmd *cobra.Command) {
	cmd.Flags().Var(new(storeFlag), "store", "a SQLite file, or a postgres:// URL that may have ?schema=NAME&table=NAME (default $DRYDOCK_STORE, then drydock.db)")
}

func givenStore(cmd *cobra.Command) string {
	return string(*cmd.Flag("store").Value.(*storeFlag))
}

// openStore opens the command's store. Only a command that drives creates one,
// so that a mistyped name does not look like a store with nothing in it.
func openStore(ctx context.Context, cmd *cobra.Command, create bool) (location.Store, error) {
	store, err := location.Open(ctx, cmp.Or(givenStore(cmd), os.Getenv("DRYDOCK_STORE"), "drydock.db"), create)
	const advice = "Name the store with --store or $DRYDOCK_STORE; only run and serve create one"
	switch {
	case errors.Is(err, postgres.ErrNoTable):
		err = fmt.Errorf("%w\n%s\nIf it has another schema or table, add schema=NAME or table=NAME to the URL's parameters", err, advice)
	case errors.Is(err, fs.ErrNotExist) && !create:
		err = fmt.Errorf("%w\n%s", err, advice)
	}
	return store, badInput(err)
}

// A client reads and controls the orchestrations in a command's store.
type client struct {
	*orchestration.Manager
	cmd *cobra.Command
}

// clientCommand gives cmd a store, and does its work with a client of that.
func clientCommand(cmd *cobra.Command, work func(ctx context.Context, c client, args []string) error) *cobra.Command {
	addStoreFlag(cmd)
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = completeID
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withClient(cmd.Context(), cmd, func(c client) error { return work(cmd.Context(), c, args) })
	}
	return cmd
}

func withClient(ctx context.Context, cmd *cobra.Command, work func(client) error) error {
	store, err := openStore(ctx, cmd, false)
	if err != nil {
		return err
	}
	defer store.Close()
	m, err := orchestration.New(orchestration.Config{Store: store})
	if err != nil {
		return err
	}
	return work(client{m, cmd})
}

// say writes a line of the result.
func (c client) say(format string, args ...any) error {
	_, err := fmt.Fprintln(c.cmd.OutOrStdout(), indented(fmt.Sprintf(format, args...)))
	return err
}

// completeID completes the first argument as an orchestration, and the second
// of approve as a wave.
func completeID(cmd *cobra.Command, args []string, prefix string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	offer := func(name, about string) {
		if strings.HasPrefix(name, prefix) && name == safe(name) {
			found = append(found, cobra.CompletionWithDesc(name, about))
		}
	}
	_ = withClient(ctx, cmd, func(c client) error { // A shell has no place for an error.
		page, err := c.List(ctx, orchestration.Query{})
		for _, o := range page.Items {
			if len(args) == 0 {
				offer(o.ID, string(o.State))
			} else if len(args) == 1 && args[0] == o.ID && cmd.Name() == "approve" {
				for _, w := range o.Spec.Waves {
					if w.Approval {
						offer(w.Name, "wave")
					}
				}
			}
		}
		return err
	})
	return found, cobra.ShellCompDirectiveNoFileComp
}
