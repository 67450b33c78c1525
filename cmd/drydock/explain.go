package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

type waitJSON struct {
	Code        strategy.Code `json:"code"`
	Message     string        `json:"message"`
	Until       jsonTime      `json:"until"`
	NeedsPerson bool          `json:"needsPerson,omitempty"`

	Forced  bool                             `json:"forced,omitempty"`
	Outputs map[string]string                `json:"outputs,omitempty"`
	Reverts *orchestration.RevertedOperation `json:"reverts,omitempty"`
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
		view, err := c.View(ctx, args[0])
		if err != nil {
			return err
		}
		wait, err := view.Explain(args[1])
		if err != nil {
			return err
		}
		var latest orchestration.Operation // There is none until the targets have been resolved.
		for op := range view.Operations() {
			if op.Runtime.ID == args[1] {
				latest = op
				break
			}
		}
		if *asJSON {
			return writeJSON(cmd.OutOrStdout(), waitJSON{
				Code: wait.Code, Message: wait.Message, Until: jsonTime(wait.Until), NeedsPerson: wait.NeedsPerson,
				Forced: latest.Forced, Outputs: latest.Outputs, Reverts: latest.Reverts,
			})
		}
		if latest.Forced && !latest.StartedAt.IsZero() {
			wait.Message += " The deadline forced it."
		}
		return errors.Join(c.say("%s", wait.Message), c.sayOutputs(latest))
	})
}
