package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
)

// drainTime bounds the wait for more output once the program has exited, as
// something that it left running may hold the pipe open for ever.
const drainTime = time.Second

// exit is how a program ended.
type exit struct {
	status      int    // negative if a signal ended it
	description string // such as "exit status 3"
	output      string // only the end of it
}

func (e exit) lastLine() string {
	return strings.TrimSpace(e.output[strings.LastIndexAny(e.output, "\r\n")+1:])
}

func (e exit) err() error {
	switch err := e.explain(errors.New(e.description)); e.status {
	case 0:
		return nil
	case exitTemporary:
		return orchestration.Temporary(err)
	default:
		return err
	}
}

func (e exit) explain(err error) error {
	if e.output == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, e.output)
}

// run runs the program to its end. The error says that it could not be
// started, or why it was ended: its status then tells nothing of the work.
func (c *Command) run(ctx context.Context, runtime string, env []string, input io.Reader) (exit, error) {
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.stopped)); err != nil {
		return exit{}, err
	}
	var out output
	if c.config.Output != nil {
		out.forward = func(line string) { c.config.Output(runtime, line) }
	}
	cmd := &exec.Cmd{
		Path: c.path, Args: c.config.Args, Env: slices.Concat(c.config.Env, env),
		Stdin: input, Stdout: &out, Stderr: &out, SysProcAttr: ownGroup(), WaitDelay: drainTime,
	}
	if err := cmd.Start(); err != nil {
		return exit{}, c.startError(err)
	}
	var waitErr, cause error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		waitErr = cmd.Wait()
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		cause = context.Cause(ctx)
	case <-c.stopped.Done():
		cause = context.Cause(c.stopped)
	}
	if cause != nil {
		endGroup(cmd.Process, c.config.KillDelay)
		<-exited
	}
	if cmd.ProcessState == nil {
		return exit{}, waitErr
	}
	ended := exit{status: cmd.ProcessState.ExitCode(), description: cmd.ProcessState.String(), output: out.close()}
	if cause != nil {
		return ended, ended.explain(cause)
	}
	return ended, nil
}

func (c *Command) startError(err error) error {
	if inPath, ok := errors.AsType[*os.PathError](err); ok {
		err = inPath.Err
	}
	err = fmt.Errorf("cannot start %s: %w%s", c.path, err, startAdvice(c.path, err))
	if shortage(err) {
		return orchestration.Temporary(err)
	}
	return err
}
