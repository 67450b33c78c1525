package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/location"
	"github.com/drydock/drydock/storage"
)

// kubernetesProgram copies from and to Kubernetes stores. It is a program of its
// own, so that this module does not depend on client-go.
const kubernetesProgram = "drydock-kubernetes"

func copyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a whole store into an empty one",
		Long: `Copy a whole store into an empty one, and check the result.

Each is a SQLite file, a postgres:// URL, or kubernetes://NAMESPACE[/NAME], which
needs the program ` + kubernetesProgram + `. TO is created if it is missing.

Stop every process that uses FROM first, and never drive it again: both stores
would run the same operations.`,
		Example: "  drydock copy drydock.db postgres://db.example.com/broker",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An interrupted copy goes on until it has emptied the destination.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			if slices.ContainsFunc(args, location.IsKubernetes) {
				return copyWithKubernetes(ctx, cmd, args[0], args[1])
			}
			return copyStore(ctx, cmd, args[0], args[1])
		},
	}
}

func copyStore(ctx context.Context, cmd *cobra.Command, from, to string) error {
	source, err := location.Open(ctx, from, false)
	if err != nil {
		return badInput(fmt.Errorf("the source: %w", err))
	}
	defer source.Close()
	destination, err := location.Open(ctx, to, true)
	if err != nil {
		return badInput(fmt.Errorf("the destination: %w", err))
	}
	defer destination.Close()

	n, err := storage.Copy(ctx, source, destination)
	if errors.Is(err, storage.ErrNotEmpty) {
		return badInput(err)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Copied and checked %s. Never drive the source again.\n", plural(n, "record"))
	return err
}

func copyWithKubernetes(ctx context.Context, cmd *cobra.Command, from, to string) error {
	program := exec.CommandContext(ctx, kubernetesProgram, "copy", from, to)
	program.Stdout = cmd.OutOrStdout()
	program.Stderr = cmd.ErrOrStderr()
	program.Cancel = func() error { return program.Process.Signal(os.Interrupt) }
	err := program.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return badInput(fmt.Errorf("a Kubernetes store needs the program %s on PATH\nIn a clone, run: go install -C storage/kubernetes ./cmd/%[1]s", kubernetesProgram))
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return status(exit.ExitCode())
	}
	return err
}
