package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/config"
	"github.com/drydock/drydock/executor/command"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
)

const commandHelp = `COMMAND is run once for each runtime, with no shell. It gets DRYDOCK_RUNTIME,
DRYDOCK_OPERATION, DRYDOCK_ORCHESTRATION, DRYDOCK_WINDOW_END, DRYDOCK_LABEL_<KEY>
and DRYDOCK_PARAM_<KEY>. Exit status 0 is success, 75 a temporary error, 77 a
skip, and anything else a failure. After a crash it may be run again. KEY=VALUE
lines that it writes to the file $DRYDOCK_OUTPUT are kept, for later runs as
DRYDOCK_OUTPUT_<KEY> and for a revert as DRYDOCK_REVERTS_OUTPUT_<KEY>.

The first interrupt or SIGTERM starts nothing more and lets running commands
finish. The second ends them, and they run again when the rollout carries on.`

// driveOptions are the flags that run and serve share.
type driveOptions struct {
	fleet          fleetFlags
	policy         fileFlag
	strict         bool // only run has the flag
	logDir         fileFlag
	name           string
	lease          durationFlag
	notify, verify string
	verifyTimeout  durationFlag
	verifyInterval durationFlag
	verbose        bool
}

func (o *driveOptions) addFlags(cmd *cobra.Command) {
	addFleetFlags(cmd, &o.fleet, &o.policy)
	_ = cmd.MarkFlagRequired("fleet") // It fails only for a flag that does not exist.
	addStoreFlag(cmd)
	o.lease.Duration = 15 * time.Second
	cmd.Flags().Var(&o.lease, "lease", "how long after this process has died another may take over")
	cmd.Flags().StringVar(&o.name, "name", "", "the `NAME` under which status shows this process as the driver (default its host and process ID)")
	cmd.Flags().StringVar(&o.notify, "notify", "", "the `COMMAND` that delivers notices, given as JSON on its standard input")
	cmd.Flags().StringVar(&o.verify, "verify", "", "the `COMMAND` that checks health during a soak, or throughout with verify: always; a failure pauses the rollout")
	o.verifyInterval.Duration = time.Minute
	cmd.Flags().Var(&o.verifyInterval, "verify-interval", "how often to run that check")
	cmd.Flags().Var(&o.verifyTimeout, "verify-timeout", "end a check that takes longer than this, and ask again later")
	cmd.Flags().BoolVarP(&o.verbose, "verbose", "v", false, "show the commands' output as it comes")
	cmd.Flags().Var(&o.logDir, "log-dir", "keep each operation's output in a file of up to 1 MiB in `DIR`")
	_ = cmd.MarkFlagDirname("log-dir") // It fails only for a flag that does not exist.
}

// beforeCommand accepts n arguments, then "--" and a command.
func beforeCommand(n int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch dash := cmd.ArgsLenAtDash(); {
		case dash < 0 || dash == len(args):
			return errors.New(`name the command to run on each runtime, after "--"`)
		case dash != n:
			return fmt.Errorf(`want %s before "--", and got %s`, what, plural(dash, "argument"))
		}
		return nil
	}
}

// A rig is all that a manager needs to drive, but for its store and its kinds.
type rig struct {
	config   orchestration.Config
	executor *command.Command
	commands []*command.Command
	// runtimes are those that the targets selected when the rig was made.
	runtimes []orchestration.Runtime
}

// rig reads the files and finds the commands, so that bad input is refused
// before a store is touched. The spec is nil if rollouts are yet to come.
func (o *driveOptions) rig(ctx context.Context, cmd *cobra.Command, out *console, args []string, spec *orchestration.Spec) (*rig, error) {
	r := &rig{config: orchestration.Config{
		Name:         o.name,
		Lease:        o.lease.Duration,
		PollInterval: min(o.lease.Duration/2, time.Second),
		Grace:        math.MaxInt64, // Only a second signal ends commands.
		// The fleet file is read every few seconds, also while somebody is rewriting it.
		CancelMissingAfter: time.Minute,
		VerifyInterval:     o.verifyInterval.Duration,
		VerifierTimeout:    o.verifyTimeout.Duration,
	}}
	var errs []error
	check := func(flag string, err error) {
		if err != nil && flag != "" {
			err = fmt.Errorf("--%s: %w", flag, err)
		}
		errs = append(errs, err)
	}
	find := func(flag string, args []string) *command.Command {
		c := command.Config{Args: args}
		if flag == "" { // Only operations have logs.
			c.LogDir = string(o.logDir)
		}
		if o.verbose {
			c.Output = func(runtime, line string) { out.print(safe(runtime + flag + " | " + line)) }
		}
		found, err := command.New(c)
		check(flag, err)
		r.commands = append(r.commands, found)
		return found
	}
	findLine := func(flag, line string) *command.Command {
		args, err := splitWords(line)
		if _, missing := exec.LookPath(line); missing == nil {
			args = []string{line} // A path may have spaces in it.
		} else if err != nil {
			check(flag, err)
			return nil
		}
		return find(flag, args)
	}

	if o.lease.Duration < 100*time.Millisecond {
		check("lease", errors.New("want at least 100ms"))
	}
	if o.verifyInterval.Duration == 0 {
		check("verify-interval", errors.New("want more than zero"))
	}
	for _, flag := range []string{"verify-timeout", "verify-interval"} {
		if cmd.Flags().Changed(flag) && !cmd.Flags().Changed("verify") {
			check(flag, errors.New("there is no --verify command to time"))
		}
	}
	r.executor = find("", args)
	if cmd.Flags().Changed("notify") {
		notifier := findLine("notify", o.notify)
		r.config.Notifier = orchestration.NotifierFunc(func(ctx context.Context, notices []orchestration.Notice) error {
			return letFinish(ctx, notifier.Notify, notices)
		})
	}
	if cmd.Flags().Changed("verify") {
		verifier := findLine("verify", o.verify)
		r.config.Verifier = orchestration.VerifierFunc(func(ctx context.Context, soak orchestration.Soak) error {
			return letFinish(ctx, verifier.Verify, soak)
		})
	}
	inputs := config.Inputs{Spec: spec}
	var err error
	if o.policy != "" {
		r.config.PolicyFunc = config.FollowPolicy(string(o.policy))
		inputs.Policy, err = r.config.PolicyFunc(ctx)
		check("", err)
	}
	inventory := config.FollowInventory(string(o.fleet.path), o.fleet.fields...)
	inputs.Inventory, err = inventory(ctx)
	check("", err)
	if err := errors.Join(errs...); err != nil {
		return nil, badInput(err)
	}
	if err := heed(config.Review(inputs), o.strict, out.log); err != nil {
		return nil, err
	}
	r.config.Resolver = &reviewedFleet{inventory: inventory, policy: r.config.PolicyFunc, accepted: inputs}

	targets := orchestration.All()
	if spec != nil && spec.Reverts == "" { // Only the store knows a revert's runtimes.
		targets = spec.Targets
	}
	r.runtimes, err = inputs.Inventory.Fleet.Resolve(ctx, targets)
	// A look costs a few microseconds a runtime, so this keeps looking at a small share of one core.
	listed := len(r.runtimes)
	if len(inputs.Policy.Guards()) > 0 {
		listed = len(inputs.Inventory.Fleet) // Guards look at the whole fleet.
	}
	r.config.ResolveInterval = 2*time.Second + time.Duration(listed)*30*time.Microsecond
	return r, err
}

// letFinish spares a call the cancellation with which a shutdown begins. The
// call still ends at its deadline, and when its rollout is canceled.
func letFinish[T any](ctx context.Context, call func(context.Context, T) error, arg T) error {
	lasting, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	defer context.AfterFunc(ctx, func() {
		if cause := context.Cause(ctx); errors.Is(cause, orchestration.ErrCanceled) {
			end(cause)
		}
	})()
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		lasting, cancel = context.WithDeadline(lasting, deadline)
		defer cancel()
	}
	err := call(lasting, arg)
	if lasting.Err() != nil {
		// The manager's own timer may be a moment behind. Until that has fired, it
		// would take the error of a verifier that ran out of time for an objection.
		<-ctx.Done()
	}
	return err
}

func (r *rig) manager(store storage.Store, log logr.Logger, kinds ...string) (*orchestration.Manager, error) {
	r.config.Store, r.config.Logger, r.config.Kinds = store, log, map[string]orchestration.Kind{}
	for _, kind := range kinds {
		r.config.Kinds[kind] = orchestration.Kind{Executor: r.executor}
	}
	return orchestration.New(r.config)
}

func (r *rig) stopCommands() {
	for _, c := range r.commands {
		c.Stop()
	}
}
