package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// asker is who gives a control, for the event log.
func asker() orchestration.Option {
	name := cmp.Or(os.Getenv("USER"), "uid "+strconv.Itoa(os.Getuid()))
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	if person := os.Getenv("SUDO_USER"); person != "" && person != name {
		name = person + " as " + name
	}
	return orchestration.By(name)
}

// A control is a client with the orchestration to steer, and who asks and why.
type control struct {
	client
	id      string
	options []orchestration.Option
}

// controlCommand does cmd's work on the orchestration in its first argument.
// With no argument, the control is for all of them.
func controlCommand(cmd *cobra.Command, work func(ctx context.Context, c control, rest []string) error) *cobra.Command {
	reason := cmd.Flags().String("reason", "", "record this `TEXT` in the events, as why")
	return clientCommand(cmd, func(ctx context.Context, c client, args []string) error {
		asked := control{client: c, options: []orchestration.Option{asker(), orchestration.Because(*reason)}}
		if len(args) > 0 {
			asked.id = args[0]
			args = args[1:]
		}
		err := work(ctx, asked, args)
		if partial, ok := errors.AsType[*orchestration.PartialError](err); ok {
			// Whatever stopped it, this is not the status that says that nothing has changed.
			return statusError{errors.Join(err, c.sayNotDone(partial)), statusFailed}
		}
		return err
	})
}

// sayNotDone lists every runtime that a control has left out, as its error names only a few.
func (c client) sayNotDone(partial *orchestration.PartialError) error {
	for _, runtime := range slices.Concat(slices.Sorted(maps.Keys(partial.Refused)), partial.Unfinished) {
		if err := c.say("Not done: %s", runtime); err != nil {
			return err
		}
	}
	return nil
}

// sayState tells where a control has left the orchestration.
func (c control) sayState(ctx context.Context) (orchestration.Orchestration, error) {
	o, err := c.Get(ctx, c.id)
	if err != nil {
		return o, err
	}
	if n := o.Counts[orchestration.InProgress]; n > 0 && o.State != orchestration.InProgress {
		return o, c.say("%s; %s in progress will run to the end", headline(o), plural(n, "operation"))
	}
	return o, c.say("%s", headline(o))
}

func pauseCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "pause (ID | --all [--except ID]...)",
		Short: "Start no more operations until resumed",
		Long: `Start no more operations until resumed. Those in progress run to their end.

With --all, that holds for every rollout on the store, also for those that are
submitted later. Pausing everything again replaces the list of exceptions.`,
		Example: `  drydock pause postgres-17 --reason "latency is up in eu-west"
  drydock pause --all --except rollback-16 --reason "incident 4711"`,
		Args: idOrAll(&all),
	}
	cmd.Flags().BoolVar(&all, "all", false, "pause everything on the store")
	except := cmd.Flags().StringArray("except", nil, "with --all, let the rollout with this `ID` go on; may be repeated")
	return controlCommand(cmd, func(ctx context.Context, c control, _ []string) (err error) {
		if all {
			return c.pauseAll(ctx, *except)
		}
		if err = c.Pause(ctx, c.id, c.options...); err == nil {
			_, err = c.sayState(ctx)
		}
		return err
	})
}

func resumeCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "resume (ID | --all)",
		Short: "End a pause",
		Long: `End a pause.

A rollout that paused itself, as for too many failures, resumes only once the
cause is mended, or with --accept. That forgives the cause that status shows,
and no other: if a second one holds, it stays paused and the exit status is 1.
A person's pause is such a second cause, which a plain resume then ends.

With --all, end the pause of everything. Rollouts keep their own pauses.`,
		Example: `  drydock resume postgres-17
  drydock resume postgres-17 --accept --reason "both hosts are being retired"
  drydock resume --all`,
		Args: idOrAll(&all),
	}
	cmd.Flags().BoolVar(&all, "all", false, "end the pause of everything")
	accept := cmd.Flags().Bool("accept", false, "go on although the cause of the pause still holds")
	cmd.MarkFlagsMutuallyExclusive("all", "accept")
	return controlCommand(cmd, func(ctx context.Context, c control, _ []string) error {
		if all {
			return c.resumeAll(ctx)
		}
		before, err := c.Get(ctx, c.id)
		if err != nil {
			return err
		}
		if *accept && before.Pause != nil {
			err = c.Accept(ctx, c.id, before.Pause.Cause, c.options...)
		} else {
			err = c.Resume(ctx, c.id, c.options...)
		}
		if errors.Is(err, orchestration.ErrState) && before.Pause != nil && !*accept {
			return fmt.Errorf("%w\nTo accept it: %s", err, commandLine(cmd, "resume --accept", c.id))
		} else if err != nil {
			return err
		}
		after, err := c.sayState(ctx)
		switch {
		case err != nil:
			return err
		case after.Pause == nil:
			return c.remindOfPauseAll(ctx)
		case after.Pause.Cause == strategy.CauseUser:
			return fmt.Errorf("it stays paused, as a person's pause remains: %s\nTo end that too: %s",
				after.Pause.Message, commandLine(cmd, "resume", c.id))
		}
		return fmt.Errorf("it stays paused, for the cause %q; mend that, or accept it too", after.Pause.Cause)
	})
}

func cancelCommand() *cobra.Command {
	return controlCommand(&cobra.Command{
		Use:     "cancel ID",
		Short:   "Stop a rollout for good",
		Long:    "Stop a rollout for good. Pending operations are canceled, and those in progress run to their end.",
		Example: `  drydock cancel postgres-17 --reason "17.3 is out"`,
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, c control, _ []string) (err error) {
		if err = c.Cancel(ctx, c.id, c.options...); err == nil {
			_, err = c.sayState(ctx)
		}
		return err
	})
}

func approveCommand() *cobra.Command {
	return controlCommand(&cobra.Command{
		Use:     "approve ID WAVE",
		Short:   "Let a wave that needs approval open",
		Long:    "Let a wave that needs approval open. It may be given ahead: the wave still waits for those before it.",
		Example: "  drydock approve postgres-17 everyone",
		Args:    cobra.ExactArgs(2),
	}, func(ctx context.Context, c control, rest []string) error {
		if err := c.Approve(ctx, c.id, rest[0], c.options...); err != nil {
			return err
		}
		return c.say("Approved wave %q of %s", rest[0], c.id)
	})
}

func skipCommand() *cobra.Command {
	return controlCommand(&cobra.Command{
		Use:     "skip ID RUNTIME...",
		Short:   "Leave runtimes out of a rollout",
		Long:    "Leave runtimes out of a rollout: their pending operations end as skipped.",
		Example: `  drydock skip postgres-17 db-008 --reason "it moves next week"`,
		Args:    cobra.MinimumNArgs(2),
	}, func(ctx context.Context, c control, runtimes []string) error {
		if err := c.Skip(ctx, c.id, runtimes, c.options...); err != nil {
			return err
		}
		return c.say("Skipped %s", some(runtimes))
	})
}

func abandonCommand() *cobra.Command {
	return controlCommand(&cobra.Command{
		Use:   "abandon ID RUNTIME...",
		Short: "Give up operations that are stuck in progress",
		Long: `Give up operations that are stuck in progress. They fail, their commands are
ended, and their runtimes are free for other rollouts. It needs no live run.`,
		Example: `  drydock abandon postgres-17 db-009 --reason "the host is gone"`,
		Args:    cobra.MinimumNArgs(2),
	}, func(ctx context.Context, c control, runtimes []string) error {
		if err := c.Abandon(ctx, c.id, runtimes, c.options...); err != nil {
			return err
		}
		return c.say("Abandoned %s", some(runtimes))
	})
}

func dropNoticesCommand() *cobra.Command {
	return controlCommand(&cobra.Command{
		Use:   "drop-notices ID RUNTIME...",
		Short: "Give up notices that cannot be delivered",
		Long: `Give up the runtimes' undelivered notices, which keep a rollout from being deleted.

A pending operation keeps its own notices, as it must not start unannounced:
skip it first.`,
		Example: `  drydock drop-notices postgres-17 db-003 --reason "the tenant has left"`,
		Args:    cobra.MinimumNArgs(2),
	}, func(ctx context.Context, c control, runtimes []string) error {
		if err := c.DropNotices(ctx, c.id, runtimes, c.options...); err != nil {
			return err
		}
		return c.say("Dropped the undelivered notices of %s", some(runtimes))
	})
}

func rescheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reschedule ID RUNTIME... (--not-before TIME | --immediate [--until TIME])",
		Short: "Move runtimes' pending operations",
		Example: `  drydock reschedule postgres-17 db-004 db-005 --not-before 2027-02-20T00:00:00+01:00
  drydock reschedule postgres-17 db-007 --immediate --until 2027-01-12T18:00:00Z`,
		Args: cobra.MinimumNArgs(2),
	}
	var notBefore, until timeFlag
	cmd.Flags().Var(&notBefore, "not-before", "wait for the first window from this time, in RFC 3339")
	immediate := cmd.Flags().Bool("immediate", false, immediateUsage)
	cmd.Flags().Var(&until, "until", "with --immediate, wait for the window again if it has not started by this time")
	cmd.MarkFlagsMutuallyExclusive("not-before", "until")
	cmd.MarkFlagsOneRequired("not-before", "immediate")
	cmd.MarkFlagsMutuallyExclusive("not-before", "immediate")
	return controlCommand(cmd, func(ctx context.Context, c control, runtimes []string) error {
		when := orchestration.When{NotBefore: notBefore.Time, Immediate: *immediate, Until: until.Time}
		if err := c.Reschedule(ctx, c.id, runtimes, when, c.options...); err != nil {
			return err
		}
		if !when.Until.IsZero() {
			return c.say("Rescheduled %s to start at once, or else after %s in its window", some(runtimes), localTime(when.Until, time.Local))
		}
		if when.Immediate {
			return c.say("Rescheduled %s to start at once", some(runtimes))
		}
		return c.say("Rescheduled %s to not before %s", some(runtimes), localTime(when.NotBefore, time.Local))
	})
}

const immediateUsage = "ignore the window and the notice period, but not freezes, limits, guards, the order or waves"

// some names a few, and counts the rest.
func some(names []string) string {
	const most = 5
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	text := names[0]
	for _, name := range names[1:min(len(names), most)] {
		text += ", " + name
	}
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
