package deployment

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/storage"
)

// Executor returns an executor that brings one deployment up to date for each
// operation, as [Manager.Ensure] does. The function names it and gives its
// input, and must answer alike for the same operation.
//
// A slow resource becomes a poll. A name that another change holds defers an
// operation that has not begun, and a change that replaces the operation's own
// fails it. Errors of the store are temporary, as are those that the deployer
// marks with [orchestration.Temporary]. A dry run reports the [Diff].
func Executor(m *Manager, describe func(context.Context, orchestration.Operation) (name string, in Input, err error)) orchestration.Executor {
	return executor{m, describe}
}

type executor struct {
	manager  *Manager
	describe func(context.Context, orchestration.Operation) (string, Input, error)
}

// progress is what an operation saves once it may have changed something.
type progress struct {
	record.Stamp
	// Manifest is the operation's own, or zero if it is not known to have one.
	// Numbers start over after a forget, so it takes the digest to be sure.
	Manifest int    `json:"manifest,omitempty"`
	Digest   string `json:"digest,omitempty"`
}

// busyDelay is how long an operation waits for somebody else's change.
const busyDelay = 5 * time.Second

func (e executor) Execute(ctx context.Context, op orchestration.Operation) (orchestration.Result, error) {
	if op.TimedOut {
		return orchestration.Result{}, errors.New("the deployment is left unfinished, to be resumed or rolled back")
	}
	var p progress
	if len(op.Saved) > 0 {
		if err := record.Decode(storage.Record{Value: op.Saved}, newestFormat, &p); err != nil {
			return orchestration.Result{}, errorf(ErrUnreadable, "the operation's saved state is damaged or in a newer format")
		}
	}
	name, in, err := e.describe(ctx, op)
	if err != nil {
		return orchestration.Result{}, err
	}
	d, err := e.manager.change(ctx, name, func(c *change) error { return p.advance(ctx, c, in) })

	var result orchestration.Result
	switch conflict := errors.Is(err, ErrConflict); {
	case conflict && p.Manifest == 0 && len(op.Saved) == 0 && !op.Interrupted:
		return orchestration.Defer(busyDelay, err.Error()), nil
	case conflict && p.Manifest == 0:
		// Not a poll: the change has yet to begin, which only its window allows.
		err = orchestration.Temporary(err)
	case conflict:
		result, err = orchestration.Poll(lookAgain), nil
	case errors.Is(err, errStore):
		err = orchestration.Temporary(err)
	case err != nil:
	case d.State == Deploying:
		result = orchestration.Poll(d.After)
		result.Message = d.Message
	default:
		result.Message = fmt.Sprintf("deployment %q is at manifest %d", name, d.Manifest)
	}
	saved, saveErr := record.Encode(&p)
	result.Saved = saved
	return result, errors.Join(err, saveErr)
}

// advance begins the operation's change or carries it on, and notes which it is.
func (p *progress) advance(ctx context.Context, c *change, in Input) error {
	if p.Manifest != 0 {
		if c.head.Manifest < p.Manifest || c.head.Digest != p.Digest {
			return fmt.Errorf("another change has replaced manifest %d", p.Manifest)
		}
		return c.resume(ctx)
	}
	before := c.head.version
	err := c.ensure(ctx, in)
	if err == nil || c.head.version != before && c.saved.Manifest == c.head.Manifest && c.head.Digest != "" {
		p.Manifest, p.Digest = c.head.Manifest, c.head.Digest
	}
	return err
}

func (e executor) DryRun(ctx context.Context, op orchestration.Operation) (string, error) {
	name, in, err := e.describe(ctx, op)
	if err != nil {
		return "", err
	}
	h, err := e.manager.head(ctx, name)
	if err != nil {
		return "", about(name, err)
	}
	diff, err := e.manager.diff(ctx, h, in)
	if err != nil {
		return "", about(name, err)
	}
	return diff.String(), nil
}
