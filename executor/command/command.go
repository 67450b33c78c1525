// Package command makes a program the executor, the notifier or the verifier
// of an orchestration. It is what "drydock run" and "drydock serve" use.
//
// The program is started directly, with no shell and no substitution in its
// arguments. It learns of its runtime from the environment:
//
//	DRYDOCK_ORCHESTRATION  the orchestration's ID
//	DRYDOCK_KIND           its kind
//	DRYDOCK_OPERATION      the operation's ID, the same after a crash
//	DRYDOCK_RUNTIME        the runtime's ID
//	DRYDOCK_WAVE           its wave, if there are waves
//	DRYDOCK_WINDOW_END     in RFC 3339 and UTC, if the window has an end
//	DRYDOCK_INTERRUPTED    "true" if an earlier run may have done part of the work
//	DRYDOCK_RUN            a random text, which marks the processes of this run
//	DRYDOCK_LABEL_<KEY>    each of the runtime's labels
//	DRYDOCK_PARAM_<KEY>    each of the operation's parameters
//	DRYDOCK_OUTPUT         an empty file, for KEY=VALUE lines that are to be kept
//	DRYDOCK_OUTPUT_<KEY>   each that an earlier run or attempt wrote
//
// In a revert, it also learns of the operation that it is to undo:
//
//	DRYDOCK_REVERTS               that orchestration's ID
//	DRYDOCK_REVERTS_STATE         "succeeded" or "failed"
//	DRYDOCK_REVERTS_PARAM_<KEY>   each of its parameters
//	DRYDOCK_REVERTS_OUTPUT_<KEY>  each of its outputs
//
// A key is put in upper case, with "_" for all but ASCII letters and digits.
// The program answers with its exit status: 0 for success, 75 for a temporary
// error, 77 for a skip, and anything else for a failure. The beginning and
// the end of its output become the message.
//
// Outputs are read once the program has exited, whatever its status. So to record
// how a runtime was, write that and exit with 75, and change it in the next run.
// If an output's key is new, that status is [orchestration.Continue], and no error.
// A line that cannot be kept fails the operation, and the other lines are kept.
// The file is in the temporary folder. If none can be made there, DRYDOCK_OUTPUT
// is empty, and a program that needs no outputs runs all the same.
//
// If the program leaves a process running, redirect that one's output, because
// the pipe closes a second after the program exits.
//
// The program runs in a session of its own, so a Ctrl-C at the terminal does not
// reach it and it cannot prompt there. To end it, it and all that it started are sent
// SIGTERM, and SIGKILL after [Config.KillDelay]. A process whose parent has
// exited is missed only if, on Linux, it has left the session and lacks
// DRYDOCK_RUN or, on other Unix systems, it has left the process group. On
// Windows, the program's process tree is ended at once.
package command

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// The exit statuses are EX_TEMPFAIL of sysexits.h, and the skip of Automake and Meson.
const (
	exitTemporary = 75
	exitSkip      = 77
)

// Config says what to run. Only Args is required.
type Config struct {
	// Args are the program and its arguments. A name without a slash is looked
	// up in $PATH, once.
	Args []string
	// Env is the environment to add to, as KEY=VALUE. Nil is this process's.
	// The variables that this package sets are never inherited, and neither
	// are DRYDOCK_TOKEN and DRYDOCK_STORE, which may hold secrets.
	Env []string
	// Output, if set, gets each line that the program writes to standard output
	// or standard error, as it is written. The runtime is empty for a notifier
	// or a verifier. It is called from many goroutines.
	Output func(runtime, line string)
	// KillDelay is how long a program has to clean up between SIGTERM and
	// SIGKILL. The default is three seconds.
	KillDelay time.Duration
	// LogDir, if set, is a folder that gets a file with each operation's output,
	// which the operation's message names. A file has at most 1 MiB, and loses its
	// middle when it is full. New makes the folder. Nothing removes old files.
	LogDir string
}

// Command is an [orchestration.Executor], an [orchestration.Notifier] and an
// [orchestration.Verifier]. It is safe for concurrent use.
type Command struct {
	config Config
	path   string

	stopped context.Context
	stop    context.CancelCauseFunc
}

// New returns a command, or an error that matches [orchestration.ErrInvalid]
// if the program cannot be found or is not executable, or the folder for logs
// cannot be written to.
func New(config Config) (*Command, error) {
	switch {
	case len(config.Args) == 0 || config.Args[0] == "":
		return nil, fmt.Errorf("%w: no command is given", orchestration.ErrInvalid)
	case slices.ContainsFunc(config.Args, hasNUL):
		return nil, fmt.Errorf("%w: a command's argument cannot hold a NUL character", orchestration.ErrInvalid)
	case config.KillDelay < 0:
		return nil, fmt.Errorf("%w: KillDelay is negative", orchestration.ErrInvalid)
	}
	path, err := exec.LookPath(config.Args[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, notFoundError{config.Args[0], err}
	}
	if config.LogDir != "" {
		if config.LogDir, err = prepareLogDir(config.LogDir); err != nil {
			return nil, fmt.Errorf("%w: cannot keep logs: %w", orchestration.ErrInvalid, err)
		}
	}
	if config.Env == nil {
		config.Env = os.Environ()
	}
	config.Args, config.Env = slices.Clone(config.Args), inheritable(config.Env)
	config.KillDelay = cmp.Or(config.KillDelay, 3*time.Second)
	c := &Command{config: config, path: path}
	c.stopped, c.stop = context.WithCancelCause(context.Background())
	return c, nil
}

type notFoundError struct {
	name  string
	cause error
}

func (e notFoundError) Unwrap() []error { return []error{e.cause, orchestration.ErrInvalid} }

func (e notFoundError) Error() string {
	cause := e.cause
	for errors.Unwrap(cause) != nil { // The outer ones only repeat the name.
		cause = errors.Unwrap(cause)
	}
	return fmt.Sprintf("cannot run %q: %v", e.name, cause)
}

// Execute runs the program for one operation, with nothing on standard input.
//
// When ctx ends, the program is ended too, unless the cause is a lost lease:
// half an upgrade is worse than a late one, so it may then go on until the
// operation's deadline. An operation fails, with nothing run, if a label, a
// parameter or an output holds a NUL, or if two with different values would be one variable.
func (c *Command) Execute(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	env, err := operationEnvironment(op)
	if err != nil {
		return orchestration.Result{}, err
	}
	if ctx.Err() != nil {
		return orchestration.Result{}, context.Cause(ctx)
	}
	ctx, release := outliveLease(ctx, op.Deadline)
	defer release()
	file, noFile := createOutputsFile()
	defer file.remove()
	env = append(env, outputVariable+"="+file.path)

	exit, stopped := c.run(ctx, invocation{operation: op.ID, runtime: op.Runtime.ID, env: env})
	result, err := answer(exit, stopped)
	var fault error
	result.Outputs, fault = file.read(op.Outputs, stopped != nil || exit.status < 0)
	switch {
	case stopped != nil: // The caller must see why, to resume the operation.
	case fault != nil:
		err = fmt.Errorf("%w; the command ended with %s", fault, exit.explain(errors.New(exit.description)).Error())
	case exit.status == exitTemporary && hasNewKey(result.Outputs, op.Outputs):
		return orchestration.Continue(result.Outputs), nil
	case err != nil && noFile != nil:
		err = fmt.Errorf("%w (it had no $%s: %s)", err, outputVariable, noFile.Error())
	}
	return result, err
}

// answer is what the end of a run means for its operation.
func answer(exit exit, err error) (orchestration.Result, error) {
	switch {
	case err != nil:
		return orchestration.Result{Message: exit.message(exit.output)}, err
	case exit.status == 0:
		return orchestration.Result{Message: exit.message(exit.lastLine())}, nil
	case exit.status == exitSkip:
		return orchestration.Skip(exit.message(cmp.Or(exit.output, exit.description))), nil
	}
	return orchestration.Result{}, exit.err()
}

// outliveLease returns a context that ends with ctx or, if that ends for a
// lost lease, at the deadline.
func outliveLease(ctx context.Context, deadline time.Time) (_ context.Context, release func()) {
	lasting, end := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if cause := context.Cause(ctx); !errors.Is(cause, orchestration.ErrLeaseLost) {
			end(cause)
		} else if !deadline.IsZero() {
			select {
			case <-time.After(time.Until(deadline)):
				end(orchestration.ErrTimeout)
			case <-lasting.Done():
			}
		}
	})
	return lasting, func() {
		stop()
		end(nil)
	}
}

// DryRun says what Execute would run, or gives the error with which it would
// refuse the operation. It starts nothing.
func (c *Command) DryRun(_ context.Context, op orchestration.Operation) (string, error) {
	if _, err := operationEnvironment(op); err != nil {
		return "", err
	}
	// The arguments are left out: they may hold secrets, and this is stored.
	return "would run " + c.config.Args[0], nil
}

// Notify runs the program with the notices on standard input, as a JSON array.
// Exit status 0 means that all are delivered; after any other, all come again.
func (c *Command) Notify(ctx context.Context, notices []orchestration.Notice) error {
	if len(notices) == 0 {
		return nil
	}
	var env environment
	env.set(orchestrationVariable, notices[0].Orchestration)
	env.set(kindVariable, notices[0].Kind)
	return c.ask(ctx, env, notices)
}

// Verify runs the program with the soak on standard input, as a JSON object,
// and the orchestration, its parameters and the wave in the environment. Exit
// status 0 means healthy, 75 to ask again later, and any other pauses the
// orchestration.
func (c *Command) Verify(ctx context.Context, soak orchestration.Soak) error {
	var env environment
	env.set(orchestrationVariable, soak.Orchestration.ID)
	env.set(kindVariable, soak.Orchestration.Spec.Kind)
	env.set(waveVariable, soak.Wave)
	env.setEach(parameterPrefix, "parameter", soak.Orchestration.Parameters)
	return c.ask(ctx, env, soak)
}

func (c *Command) ask(ctx context.Context, env environment, question any) error {
	if env.err != nil {
		return env.err
	}
	var input bytes.Buffer
	encoder := json.NewEncoder(&input)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(question); err != nil {
		return err
	}
	exit, err := c.run(ctx, invocation{env: env.variables, input: &input})
	if err != nil {
		return err
	}
	return exit.err()
}

// Stop ends the programs that are running, also those that have outlived a
// lease, and lets no more start. It does not wait for them. Their calls return
// [orchestration.ErrShutdown], so a manager that is shutting down leaves their
// operations to be resumed. Call it to cut [orchestration.Config.Grace] short.
func (c *Command) Stop() { c.stop(orchestration.ErrShutdown) }

func hasNUL(text string) bool { return strings.ContainsRune(text, 0) }
