package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
)

func eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events ID",
		Short: "Show all that has happened in a rollout, and who steered it",
		Example: `  drydock events postgres-17 --follow
  drydock events postgres-17 --json --after 120`,
		Args: cobra.ExactArgs(1),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the rollout has ended")
	after := cmd.Flags().Uint32("after", 0, "leave out the events up to this `NUMBER`")
	asJSON := cmd.Flags().Bool("json", false, "write a JSON object on each line")
	return clientCommand(cmd, func(ctx context.Context, c client, args []string) error {
		events := pastEvents(ctx, c.Manager, args[0], int64(*after))
		if *follow {
			events = c.Follow(ctx, args[0], int64(*after))
		}
		for e, err := range events {
			if err == nil {
				err = writeEvent(cmd.OutOrStdout(), e, *asJSON)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// pastEvents is Manager.Follow that ends at the present.
func pastEvents(ctx context.Context, m *orchestration.Manager, id string, after int64) iter.Seq2[orchestration.Event, error] {
	const page = 5000
	return func(yield func(orchestration.Event, error) bool) {
		for {
			events, err := m.Events(ctx, id, after, page)
			if err != nil {
				yield(orchestration.Event{}, err)
			}
			for _, e := range events {
				if after = e.Number; !yield(e, nil) {
					return
				}
			}
			if err != nil || len(events) < page {
				return
			}
		}
	}
}

func writeEvent(w io.Writer, e orchestration.Event, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Fprintf(w, "%4d  %s\n", e.Number, logLine(e.Time, describeEvent(e)))
		return err
	}
	line, err := encodeJSON(e, "")
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

func logLine(at time.Time, text string) string {
	return at.Local().Format("2006-01-02 15:04:05 MST  ") + indented(text)
}

func describeEvent(e orchestration.Event) string {
	var subject, detail string
	switch e.Type {
	case orchestration.OperationEvent:
		subject, detail = e.Runtime+" "+string(e.State), e.Message
	case orchestration.OrchestrationEvent:
		subject, detail = "the rollout "+stateClause(e.State), e.Message
	case orchestration.WarningEvent:
		subject, detail = "warning", e.Message
	default:
		subject, detail = e.Message, e.Reason
		if e.By != "" {
			subject = e.By + " " + subject
		}
	}
	if detail == "" {
		return subject
	}
	return subject + ": " + detail
}
