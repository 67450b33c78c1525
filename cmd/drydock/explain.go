package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/strategy"
)

type waitJSON struct {
	Code        strategy.Code `json:"code"`
	Message     string        `json:"message"`
	Until       jsonTime      `json:"until"`
	NeedsPerson bool          `json:"needsPerson,omitempty"`
}

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explain ID RUNTIME",
		Short:   "Say what a runtime is waiting for, or how its operation ended",
		Example: "  drydock explain postgres-17 db-007",
		Args:    cobra.ExactArgs(2),
	}
	asJSON := cmd.Flags().Bool("json", false, "write JSON")
	return clientCommand(cmd, func(ctx context.Context, c client, args []string) error {
		wait, err := c.Explain(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		if *asJSON {
			return writeJSON(cmd.OutOrStdout(), waitJSON{wait.Code, wait.Message, jsonTime(wait.Until), wait.NeedsPerson})
		}
		return c.say("%s", wait.Message)
	})
}
