package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/timeline"
	"github.com/drydock/drydock/strategy"
)

const (
	// tableRows is how many operations a person is shown without --all.
	tableRows = 100
	// messageColumns is how much of a message a table shows; explain has all of it.
	messageColumns = 100
)

type statusOptions struct {
	runtime string
	all     bool
	down    bool
	running bool
	json    bool
	html    fileFlag
}

func statusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show the rollouts in the store, or one with its operations",
		Long: `Show the rollouts in the store, or one with each runtime's latest operation.

With --runtime, show all of that runtime's operations, retries included: in one
rollout, or without an ID in all of them.

--running and --down look across all rollouts. If everything is paused, that is
said first.`,
		Example: `  drydock status
  drydock status postgres-17 --html timeline.html
  drydock status --runtime db-007
  drydock status --down`,
		Args: cobra.MaximumNArgs(1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if o.html != "" && (len(args) == 0 || cmd.Flags().Changed("runtime")) {
				return errors.New("--html shows one whole rollout, so it needs an ID and no --runtime")
			}
			if (o.down || o.running) && len(args) > 0 {
				return errors.New("--down and --running look across all rollouts, so they take no ID")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.runtime, "runtime", "", "show only this `RUNTIME`, with its earlier operations")
	cmd.Flags().BoolVar(&o.all, "all", false, fmt.Sprintf("list every operation, also if there are more than %d", tableRows))
	cmd.Flags().BoolVar(&o.json, "json", false, "write JSON")
	cmd.Flags().BoolVar(&o.down, "down", false, "list the runtimes that operations have left busy or failed, as guards count them")
	cmd.Flags().BoolVar(&o.running, "running", false, "list the operations that are in progress now")
	cmd.MarkFlagsMutuallyExclusive("down", "running", "runtime")
	addHTMLFlag(cmd, &o.html)
	return clientCommand(cmd, func(ctx context.Context, c client, args []string) error {
		forPeople := cmd.OutOrStdout()
		if o.json {
			forPeople = cmd.ErrOrStderr()
		}
		if err := c.tellOfStore(ctx, forPeople); err != nil {
			return err
		}
		switch oneRuntime := cmd.Flags().Changed("runtime"); {
		case o.down:
			return o.showDown(ctx, c)
		case o.running:
			return o.showRunning(ctx, c)
		case len(args) == 0 && oneRuntime:
			return o.showHistory(ctx, c)
		case len(args) == 0:
			return o.showList(ctx, c)
		case oneRuntime:
			return o.showAttempts(ctx, c, args[0])
		}
		return o.showOne(ctx, c, args[0])
	})
}

func (o *statusOptions) showList(ctx context.Context, c client) error {
	page, err := c.List(ctx, orchestration.Query{})
	switch {
	case err != nil:
		return err
	case o.json:
		return writeJSON(c.cmd.OutOrStdout(), append([]orchestration.Orchestration{}, page.Items...))
	case len(page.Items) == 0:
		return c.say("The store has no rollouts.")
	}
	t := newTable(c.cmd.OutOrStdout(), "ID", "STATE", "WAVE", "SUBMITTED", "OPERATIONS")
	for _, item := range page.Items {
		about := countsText(item)
		if isUndriven(item) {
			about += "; nobody is driving"
		}
		if len(item.Problems) > 0 {
			about += "; " + bothEnds(item.Problems[0], 2*messageColumns)
		}
		t.row(item.ID, string(item.State), cmp.Or(item.Wave, "-"), localTime(item.CreatedAt.Truncate(time.Minute), time.Local), about)
	}
	return t.flush()
}

func (o *statusOptions) showOne(ctx context.Context, c client, id string) error {
	view, err := c.View(ctx, id)
	if err != nil {
		return err
	}
	if o.html != "" {
		if err := writePage(o.html, func(w io.Writer) error { return timeline.Write(ctx, w, view, timeline.Options{}) }); err != nil {
			return err
		}
	}
	w := c.cmd.OutOrStdout()
	if o.json {
		object := beginObject(w, view.Orchestration())
		addList(object, "operations", view.Operations(), operationAsJSON)
		return object.end()
	}
	if err := writeSummary(w, c.cmd, view.Orchestration()); err != nil {
		return err
	}
	_, total := endedOf(view.Orchestration())
	var shown []orchestration.Operation
	if o.all || total <= tableRows {
		shown = slices.Collect(view.Operations())
	} else {
		shown = mostPressing(view.Operations())
	}
	if len(shown) == 0 {
		return nil
	}
	fmt.Fprintln(w)
	t := newTable(w, "RUNTIME", "WAVE", "STATE", "STARTED", "TOOK", "MESSAGE")
	for _, op := range shown {
		if op.State == orchestration.Pending {
			if op.Message, err = briefWait(view, op.Runtime.ID); err != nil {
				return err
			}
		}
		t.row(append([]string{op.Runtime.ID, cmp.Or(op.Wave, "-")}, outcomeCells(op)...)...)
	}
	if err := t.flush(); err != nil || len(shown) >= total {
		return err
	}
	return c.say("… and %d more; --all lists them", total-len(shown))
}

// mostPressing picks the operations that a person looks for first.
func mostPressing(operations iter.Seq[orchestration.Operation]) (picked []orchestration.Operation) {
	byState := map[orchestration.State][]orchestration.Operation{}
	for op := range operations {
		if len(byState[op.State]) < tableRows {
			byState[op.State] = append(byState[op.State], op)
		}
	}
	for _, s := range []orchestration.State{
		orchestration.Failed, orchestration.InProgress, orchestration.Pending,
		orchestration.Canceled, orchestration.Skipped, orchestration.Succeeded,
	} {
		picked = append(picked, byState[s]...)
	}
	return picked[:min(len(picked), tableRows)]
}

func briefWait(view *orchestration.View, runtime string) (string, error) {
	wait, err := view.Explain(runtime)
	switch {
	case wait.Code == strategy.WaitPaused: // The summary says why.
		return "waits: paused", err
	case wait.Until.IsZero():
		return strings.TrimSuffix(strings.TrimPrefix(wait.Message, runtime+" "), "."), err
	}
	return fmt.Sprintf("waits: %s, until %s", wait.Code, localTime(wait.Until, time.Local)), err
}

func outcomeCells(op orchestration.Operation) []string {
	took := "-"
	if !op.StartedAt.IsZero() {
		took = roughly(cmp.Or(op.EndedAt, time.Now()).Sub(op.StartedAt))
	}
	state := string(op.State) + forcedMark(op.Forced)
	return []string{state, localTime(op.StartedAt.Truncate(time.Minute), time.Local), took, bothEnds(op.Message, messageColumns)}
}

func forcedMark(forced bool) string {
	if forced {
		return " (forced)"
	}
	return ""
}

func (o *statusOptions) showHistory(ctx context.Context, c client) error {
	history, err := c.History(ctx, o.runtime)
	switch {
	case err != nil:
		return err
	case o.json:
		return writeOperationsJSON(c.cmd.OutOrStdout(), history)
	case len(history) == 0:
		return c.say("No rollout has an operation on runtime %q.", o.runtime)
	}
	return writeHistory(c.cmd.OutOrStdout(), history)
}

func (o *statusOptions) showAttempts(ctx context.Context, c client, id string) error {
	attempts, err := c.attempts(ctx, id, o.runtime)
	if err != nil {
		return err
	}
	if !o.json {
		return errors.Join(writeHistory(c.cmd.OutOrStdout(), attempts), c.sayOutputs(attempts[len(attempts)-1]))
	}
	whole, err := c.Get(ctx, id)
	if err != nil {
		return err
	}
	object, last := beginObject(c.cmd.OutOrStdout(), whole), len(attempts)-1
	addList(object, "operations", slices.Values(attempts[last:]), operationAsJSON)
	addList(object, "earlier", slices.Values(attempts[:last]), operationAsJSON)
	return object.end()
}

// sayOutputs shows what an operation has recorded, and what it undoes.
func (c client) sayOutputs(op orchestration.Operation) (err error) {
	list := func(title string, values map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			err = errors.Join(err, c.say("%s %s=%s", title, key, values[key]))
		}
	}
	list("Output", op.Outputs)
	if reverted := op.Reverts; reverted != nil {
		err = errors.Join(err, c.say("Reverts the operation of %s, which %s", reverted.Orchestration, stateClause(reverted.State)))
		list("  its parameter", reverted.Parameters)
		list("  its output", reverted.Outputs)
	}
	return err
}

func writeHistory(w io.Writer, history []orchestration.Operation) error {
	t := newTable(w, "ROLLOUT", "ATTEMPT", "STATE", "STARTED", "TOOK", "MESSAGE")
	for _, op := range history {
		t.row(append([]string{op.Orchestration, strconv.Itoa(op.Attempt)}, outcomeCells(op)...)...)
	}
	return t.flush()
}

func writeOperationsJSON(w io.Writer, operations []orchestration.Operation) error {
	items := make([]operationJSON, len(operations))
	for i, op := range operations {
		items[i] = operationAsJSON(op)
	}
	return writeJSON(w, items)
}

type operationJSON struct {
	ID            string              `json:"id"`
	Orchestration string              `json:"orchestration"`
	Runtime       string              `json:"runtime"`
	Wave          string              `json:"wave"`
	Attempt       int                 `json:"attempt"`
	State         orchestration.State `json:"state"`
	Message       string              `json:"message"`
	NotBefore     jsonTime            `json:"notBefore"`
	Immediate     bool                `json:"immediate"`
	Until         jsonTime            `json:"until,omitzero"`
	timesJSON
	Forced  bool                             `json:"forced"`
	Outputs map[string]string                `json:"outputs,omitempty"`
	Reverts *orchestration.RevertedOperation `json:"reverts,omitempty"`
}

func operationAsJSON(op orchestration.Operation) operationJSON {
	return operationJSON{
		ID: op.ID, Orchestration: op.Orchestration, Runtime: op.Runtime.ID, Wave: op.Wave, Attempt: op.Attempt,
		State: op.State, Message: op.Message, NotBefore: jsonTime(op.NotBefore), Immediate: op.Immediate, Until: jsonTime(op.Until),
		timesJSON: timesOf(op.StartedAt, op.EndedAt, op.Window), Forced: op.Forced, Outputs: op.Outputs, Reverts: op.Reverts,
	}
}
