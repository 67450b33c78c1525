package command

import (
	"cmp"
	"context"
	"crypto/rand"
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
	output      string // only both ends of it, if it is long
	logNote     string // names the log file, if there is one
}

// message is some of the output, and then where to find more.
func (e exit) message(output string) string {
	return strings.TrimSpace(output + " " + e.logNote)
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
	message := e.message(e.output)
	if message == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, message)
}

// invocation is what differs from one run of the program to the next.
type invocation struct {
	// operation and runtime are empty for a notifier or a verifier.
	operation, runtime string
	env                []string
	input              io.Reader
}

// run runs the program to its end. The error says that it could not be
// started, or why it was ended: its status then tells nothing of the work.
func (c *Command) run(ctx context.Context, in invocation) (exit, error) {
	if err := cmp.Or(context.Cause(ctx), context.Cause(c.stopped)); err != nil {
		return exit{}, err
	}
	var kept excerpt
	outputs := []io.Writer{&kept}
	if c.config.Output != nil {
		lines := &lineWriter{forward: func(line string) { c.config.Output(in.runtime, line) }}
		defer lines.flush()
		outputs = append(outputs, lines)
	}
	var log *logFile
	if c.config.LogDir != "" && in.operation != "" {
		log = openLog(c.config.LogDir, in.operation)
		outputs = append(outputs, log)
	}

	state, err := c.supervise(ctx, in, io.MultiWriter(outputs...))
	ended := exit{output: kept.String()}
	if log != nil {
		ended.logNote = log.close()
	}
	if state == nil {
		return exit{}, err
	}
	ended.status = state.ExitCode()
	ended.description = state.String()
	if err != nil {
		return ended, ended.explain(err)
	}
	return ended, nil
}

// supervise starts the program and waits for it. If ctx ends or the command is
// stopped first, it ends the program, and returns the cause beside the state.
func (c *Command) supervise(ctx context.Context, in invocation, output io.Writer) (*os.ProcessState, error) {
	mark := runVariable + "=" + rand.Text()
	cmd := &exec.Cmd{
		Path: c.path, Args: c.config.Args, Env: slices.Concat(c.config.Env, in.env, []string{mark}),
		Stdin: in.input, Stdout: output, Stderr: output, SysProcAttr: ownGroup(), WaitDelay: drainTime,
	}
	if err := cmd.Start(); err != nil {
		return nil, c.startError(err)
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
		endFamily(cmd.Process, mark, c.config.KillDelay)
		<-exited
	}
	if cmd.ProcessState == nil {
		return nil, waitErr
	}
	return cmd.ProcessState, cause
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
