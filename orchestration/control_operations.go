package orchestration

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/guard"
	"github.com/drydock/drydock/storage"
)

const (
	// One commit of a control has at most so many operations, and about so many bytes.
	controlChunk      = 1000
	controlChunkBytes = 8 << 20
	// maxRefusals is how many operations a refusal names.
	maxRefusals = 10
)

var errChunkTooLarge = errors.New("the chunk does not fit in one commit")

// operationControl is a control that acts on operations.
type operationControl struct {
	// did words the event, given "runtime a" or "12 runtimes".
	did func(runtimes string) string
	// edit may be called more than once for a target, and the last call counts.
	edit func(*change, *target) error
}

// target is the latest operation of a runtime that a control names.
type target struct {
	// The record is zero, and so is committed, if the runtime has no operation.
	operationRecord
	committed committedOperation
	runtime   string
	lock      claim.Lock
	down      guard.Down
}

func (t *target) exists() bool { return t.committed.version != 0 }

// controlOperations applies a control to the latest operations of some
// runtimes. All are checked first, so that a refused control changes nothing.
// Once it has begun to commit, it goes on past an operation that it must refuse.
func (m *Manager) controlOperations(ctx context.Context, request *controlRequest, runtimes []string, oc operationControl) error {
	runtimes = slices.Compact(slices.Sorted(slices.Values(runtimes)))
	if len(runtimes) == 1 {
		return m.control(ctx, request, func(c *change) error {
			refused, err := c.editOperations(ctx, m.store, runtimes, oc)
			return cmp.Or(err, refused.err())
		})
	}
	err := inChunks(runtimes, func(chunk []string) error {
		s, err := m.readForControl(ctx, request, false)
		if err != nil {
			return err
		}
		trial := &change{summary: s, now: m.now()}
		refused, err := trial.editOperations(ctx, m.store, chunk, oc)
		return cmp.Or(err, refused.err())
	})
	if err != nil {
		return err
	}

	notDone := refusals{}
	handled := 0
	err = inChunks(runtimes, func(chunk []string) error {
		var refused refusals
		err := m.control(ctx, request, func(c *change) (err error) {
			refused, err = c.editOperations(ctx, m.store, chunk, oc)
			if err == nil && !request.begun {
				return refused.err()
			}
			return err
		})
		if err == nil {
			maps.Copy(notDone, refused)
			handled += len(chunk)
		}
		return err
	})
	if !request.begun || err == nil && len(notDone) == 0 {
		return err
	}
	return newPartialError(notDone, runtimes[handled:], err)
}

// refusals says, by runtime, why a control cannot be applied to its operation.
type refusals map[string]error

// err joins the first few, and is nil if there are none.
func (r refusals) err() error {
	var first []error
	for _, runtime := range sortedKeys(r)[:min(len(r), maxRefusals)] {
		first = append(first, r[runtime])
	}
	return errors.Join(first...)
}

// inChunks hands over the runtimes a chunk at a time, and halves a chunk that is too large.
func inChunks(runtimes []string, do func(chunk []string) error) error {
	for size := controlChunk; len(runtimes) > 0; {
		chunk := runtimes[:min(size, len(runtimes))]
		switch err := do(chunk); {
		case errors.Is(err, errChunkTooLarge):
			size = len(chunk) / 2
		case err != nil:
			return err
		default:
			runtimes = runtimes[len(chunk):]
		}
	}
	return nil
}

// editOperations adds to the change all that the control does not refuse.
func (c *change) editOperations(ctx context.Context, store storage.Store, runtimes []string, oc operationControl) (refusals, error) {
	targets, err := c.readTargets(ctx, store, runtimes)
	if err != nil {
		return nil, err
	}
	refused := refusals{}
	for i := range targets {
		if err := oc.edit(c, &targets[i]); err != nil {
			refused[runtimes[i]] = err
		}
		if c.writes.Size() > controlChunkBytes && len(runtimes) > 1 {
			return nil, errChunkTooLarge
		}
	}
	if len(c.runtimes) > 0 {
		c.what = oc.did(describeRuntimes(c.runtimes))
	}
	return refused, nil
}

func (c *change) readTargets(ctx context.Context, store storage.Store, runtimes []string) ([]target, error) {
	s := c.summary
	var keys []string
	for _, runtime := range runtimes {
		if record.CheckName(runtime) == nil {
			keys = append(keys, operationTable.Key(s.id, runtime), claim.LockKey(runtime), guard.DownKey(runtime))
		}
	}
	found, err := record.Fetch(ctx, store, keys...)
	if err != nil {
		return nil, err
	}
	targets := make([]target, len(runtimes))
	for i, runtime := range runtimes {
		t := &targets[i]
		t.runtime = runtime
		stored, ok := found[operationTable.Key(s.id, runtime)]
		if !ok {
			continue
		}
		if err := s.decodeOperation(stored, &t.operationRecord); err != nil {
			return nil, err
		}
		t.committed = committedOperation{share: t.share(), version: stored.Version}
		t.lock = claim.LockOf(found, runtime)
		if t.down, err = guard.DownOf(found, runtime); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// require refuses a target that is unknown or in another state.
func (c *change) require(t *target, state State, verb string) error {
	if !t.exists() {
		return unknownRuntime(c.summary.id, t.runtime)
	}
	if seen := c.summary.seen(t.State); seen != state {
		return errorf(ErrState, "cannot %s runtime %q: its operation is %s, not %s", verb, t.runtime, seen, state)
	}
	return nil
}

// save writes a target that the control has changed.
func (c *change) save(t *target) {
	putOperation(&c.writes, c.summary.id, t.committed.version, &t.operationRecord)
	c.summary.inbox.Tally.replace(t.committed.share, t.share())
	c.runtimes = append(c.runtimes, t.runtime)
	if t.State != t.committed.state {
		c.events = append(c.events, operationEvent(&t.operationRecord, c.now))
	}
}

// end ends a target and saves it.
func (c *change) end(t *target, state State, message string) error {
	if err := t.become(state, message, c.summary.header.Checkpoint.Round, c.now); err != nil {
		return err
	}
	t.down.End(&c.writes, c.summary.ending(t.State, c.now), c.summary.store.LongestRest)
	c.save(t)
	return nil
}

func unknownRuntime(id, runtime string) error {
	return errorf(ErrNotFound, "orchestration %q has no operation on runtime %q", id, record.Clip(runtime))
}
