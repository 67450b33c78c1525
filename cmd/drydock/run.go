package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/orchestration"
)

type runOptions struct {
	driveOptions
	wait bool
}

func runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run ROLLOUT --fleet FILE [flags] -- COMMAND [ARG...]",
		Short: "Roll a command out over a fleet",
		Long: `Roll a command out over a fleet, each runtime inside its own maintenance window.

Run again, it carries on where it was and takes up a changed pace, deadline or
"standing". A second run beside a live one waits, and takes over if that dies.
The fleet and the policy are read again when they change.

` + commandHelp + `

The exit status is 0 if the rollout succeeded, 1 if it failed, was canceled or
was interrupted, and 3 if it can go no further without a person. Without --wait,
a standing rollout exits once every known runtime has had its turn: with 0, or
with 1 if some operation has failed. Until then it waits for windows, so from cron
start it under "flock -n".`,
		Example: `  drydock run rollout.yaml --fleet fleet.csv --policy policy.yaml -- ./upgrade.sh
  drydock run reboot.yaml --fleet hosts.csv --wait -- sh -c 'ssh "$DRYDOCK_RUNTIME" sudo systemctl restart app'`,
		Args: beforeCommand(1, "one rollout file"),
		RunE: o.run,
	}
	o.addFlags(cmd)
	addStrictFlag(cmd, &o.strict)
	cmd.Flags().BoolVar(&o.wait, "wait", false, "wait for a person to resume or approve, and in a standing rollout for new runtimes, instead of exiting")
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, args []string) error {
	ctx, out := cmd.Context(), newConsole(cmd.ErrOrStderr())
	spec, err := o.loadSpec(cmd, args[0])
	if err != nil {
		return badInput(err)
	}
	r, err := o.rig(ctx, cmd, out, args[1:], new(spec))
	if err != nil {
		return err
	}
	if err := r.checkCommand(ctx, spec); err != nil {
		return badInput(err)
	}
	if len(r.runtimes) == 0 {
		out.log(fmt.Sprintf("warning: the targets select no runtime of %s", o.fleet.path))
	}
	r.runtimes = nil

	store, err := openStore(ctx, cmd, true)
	if err != nil {
		return err
	}
	defer store.Close()
	log := logr.New(logSink{out: out, hidden: []any{"state", "problem"}}) // Those are events too.
	m, err := r.manager(store, log, spec.Kind)
	if err != nil {
		return err
	}
	earlier, err := earlierThan(ctx, m, spec.ID)
	if err != nil {
		return err
	}
	inputs := config.Inputs{Spec: &spec, Earlier: earlier}
	// A deadline that the store already has may well have passed.
	if stored, err := m.Get(ctx, spec.ID); err != nil || !stored.Spec.Deadline.At.Equal(spec.Deadline.At) {
		inputs.At = time.Now()
	}
	if err := heed(config.Review(inputs), o.strict, out.log); err != nil {
		return err
	}
	ctx, release := onSignals(ctx, out, r.stopCommands)
	defer release()

	shown := progress{m: m, id: spec.ID, out: out, verbose: o.verbose}
	shown.skipPast(ctx)
	if spec, err = submit(ctx, m, spec); err != nil {
		return err
	}
	drive := m.RunUnattended
	if o.wait {
		drive = m.Run
	}
	stop := shown.watch(ctx)
	result, err := drive(ctx, spec)
	stop()
	return conclude(cmd, m, result, err)
}

// checkCommand refuses today what would fail an operation in three weeks.
func (r *rig) checkCommand(ctx context.Context, spec orchestration.Spec) error {
	if spec.Reverts != "" { // A runtime that it may never touch must not stop a rollback.
		_, err := r.executor.DryRun(ctx, orchestration.Operation{Parameters: spec.Parameters})
		return err
	}
	for _, runtime := range r.runtimes {
		if _, err := r.executor.DryRun(ctx, orchestration.Operation{Runtime: runtime, Parameters: spec.Parameters}); err != nil {
			return fmt.Errorf("cannot run the command for runtime %q: %w", runtime.ID, err)
		}
	}
	return nil
}

func (o *runOptions) loadSpec(cmd *cobra.Command, path string) (orchestration.Spec, error) {
	spec, err := config.LoadRollout(path)
	switch {
	case err != nil:
		return spec, err
	case spec.ID == "":
		return spec, fmt.Errorf("%s: a rollout from a pipe needs an id, by which a later run can carry it on", path)
	case (spec.Notify || spec.Notice > 0 || spec.Remind > 0 || spec.NotifyProgress) && !spec.DryRun && !cmd.Flags().Changed("notify"):
		return spec, fmt.Errorf("%s wants notices, so nothing would ever start: name the command that delivers them with --notify", path)
	case spec.Verify == orchestration.VerifyAlways && !spec.DryRun && !cmd.Flags().Changed("verify"):
		return spec, fmt.Errorf("%s has verify: always, so nothing would ever start: name the command that checks health with --verify", path)
	}
	spec.Kind = cmp.Or(spec.Kind, spec.ID)
	return spec, nil
}

// submit records a spec, or its changed pace, and returns the spec that is in the store.
func submit(ctx context.Context, m *orchestration.Manager, spec orchestration.Spec) (orchestration.Spec, error) {
	_, err := m.Submit(ctx, spec, asker())
	if errors.Is(err, orchestration.ErrConflict) {
		err = m.Update(ctx, spec, asker())
	}
	if errors.Is(err, orchestration.ErrState) { // It has ended or is about to, so its pace is of no account.
		stored, err := m.Get(ctx, spec.ID)
		return stored.Spec, err
	}
	return spec, err
}

// conclude reports how far a run came, and gives its exit status.
func conclude(cmd *cobra.Command, m *orchestration.Manager, o orchestration.Orchestration, err error) error {
	blocked, interrupted := errors.Is(err, orchestration.ErrBlocked), errors.Is(err, context.Canceled)
	if err != nil && !blocked && !interrupted {
		return err
	}
	o.Driver = nil // That was this process, as the reader knows.
	if interrupted {
		o.Waiting = nil // It waits for the next run.
	}
	if o.ID != "" {
		if err := errors.Join(writeSummary(cmd.OutOrStdout(), cmd, o), writeFailures(cmd, m, o)); err != nil {
			return err
		}
	}
	switch {
	case blocked: // The summary has said why.
		return statusError{errors.New("it can go no further without a person; run it again after that, or with --wait"), statusBlocked}
	case interrupted && (!o.State.Ended() || o.UndeliveredNotices > 0):
		return errors.New("interrupted; run it again to carry on")
	case o.Spec.Standing && !o.State.Ended() && o.Counts[orchestration.Failed] == 0:
		return nil // Nothing is left to do for now.
	case o.State != orchestration.Succeeded:
		return statusFailed
	}
	return nil
}

// writeFailures lists the first failed operations.
func writeFailures(cmd *cobra.Command, m *orchestration.Manager, o orchestration.Orchestration) error {
	if o.Counts[orchestration.Failed] == 0 {
		return nil
	}
	failed, err := m.Operations(cmd.Context(), o.ID, orchestration.Query{States: []orchestration.State{orchestration.Failed}, Limit: 10})
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout())
	t := newTable(cmd.OutOrStdout(), "FAILED", "MESSAGE")
	for _, op := range failed.Items {
		t.row(op.Runtime.ID, bothEnds(op.Message, messageColumns))
	}
	if more := failed.Total - len(failed.Items); more > 0 {
		t.row("…", fmt.Sprintf("and %d more", more))
	}
	return t.flush()
}
