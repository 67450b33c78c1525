package orchestration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/storage"
)

// Option adds to the event that records a control.
type Option struct{ by, reason string }

// By names who asks.
func By(who string) Option { return Option{by: who} }

// Because says why.
func Because(reason string) Option { return Option{reason: reason} }

func controlEvent(what string, options []Option, now time.Time) eventRecord {
	event := eventRecord{Time: now, Type: ControlEvent, Message: clip(what)}
	for _, o := range options {
		if o.by != "" {
			event.By = clip(o.by)
		}
		if o.reason != "" {
			event.Reason = clip(o.reason)
		}
	}
	return event
}

// A change is one commit of a control. A control writes the header and the
// operations itself, so every reader sees it at once, and appends to the inbox,
// which makes the owner's next commit fail until it has read them again.
type change struct {
	*summary
	writeSet
	now time.Time

	what         string // for the control's event; empty if nobody asked for the change
	headerEdited bool
	runtimes     []string
	events       []eventRecord
}

// editHeader notes that the control has changed c.header.
func (c *change) editHeader(format string, args ...any) {
	c.what, c.headerEdited = fmt.Sprintf(format, args...), true
}

// unfinished refuses a control on an orchestration that will start nothing more.
func (c *change) unfinished(verb string) error {
	if state := c.header.State; state.Ended() || state.stopped() {
		return errorf(ErrState, "cannot %s: orchestration %q is %s", verb, c.id, state)
	}
	return nil
}

// control applies a function to the present state and commits its writes,
// starting again if the state moved meanwhile.
func (m *Manager) control(ctx context.Context, id string, options []Option, apply func(*change) error) error {
	return contend(ctx, func() error {
		s, err := readSummary(ctx, m.store, id)
		if err != nil {
			return err
		}
		before, c := s.header, &change{summary: s, now: m.now()}
		if err := apply(c); err != nil || len(c.runtimes) == 0 && !c.headerEdited {
			return err
		}
		if c.what != "" {
			c.events = slices.Insert(c.events, 0, controlEvent(c.what, options, c.now))
		}
		c.appendToInbox(append(c.events, headerEvents(&before, &c.header, c.now)...))
		if c.headerEdited {
			c.header.UpdatedAt = c.now
			c.put(headerTable.key(id), c.headerVersion, c.header.State, &c.header)
		} else {
			c.check(headerTable.key(id), c.headerVersion)
		}
		if err := c.commit(ctx, m.store); err != nil {
			return err
		}
		m.signals.send(id, controlled, stateChanged, eventsLogged)
		return nil
	})
}

// target is an operation that a control names.
type target struct {
	attempt
	runtime string
	found   bool
	version storage.Version
	stored  share
	lock    lock
}

// save writes a target that the control has changed.
func (c *change) save(t *target) {
	c.put(operationTable.key(c.id, t.runtime), t.version, t.State, &t.attempt)
	c.inbox.Tally.replace(t.stored, t.share())
	c.runtimes = append(c.runtimes, t.runtime)
	if t.State != t.stored.state {
		c.events = append(c.events, operationEvent(&t.attempt, c.now))
	}
}

// operationControl is a control that acts on operations.
type operationControl struct {
	// did words the event, given "runtime a" or "12 runtimes".
	did func(runtimes string) string
	// edit may be called more than once for a target, and the last call counts.
	edit func(*change, *target) error
}

const (
	controlChunk     = 1000
	controlChunkSize = 8 << 20
)

var errChunkTooLarge = errors.New("the chunk does not fit in one commit")

// controlOperations applies a control to the latest operations of some
// runtimes. If they take more than one commit, all are checked first, so that
// a refused control changes nothing.
func (m *Manager) controlOperations(ctx context.Context, id string, runtimes []string, options []Option, oc operationControl) error {
	runtimes = slices.Compact(slices.Sorted(slices.Values(runtimes)))
	size := controlChunk
	pass := func(rehearsal bool) error {
		for left := runtimes; len(left) > 0; {
			chunk := left[:min(size, len(left))]
			err := m.control(ctx, id, options, func(c *change) error {
				err := c.editOperations(ctx, m.store, chunk, oc)
				if rehearsal {
					c.runtimes, c.headerEdited = nil, false
				}
				return err
			})
			if errors.Is(err, errChunkTooLarge) {
				size = len(chunk) / 2
				continue
			} else if err != nil {
				return err
			}
			left = left[len(chunk):]
		}
		return nil
	}
	if len(runtimes) > 1 {
		if err := pass(true); err != nil {
			return err
		}
	}
	return pass(false)
}

func (c *change) editOperations(ctx context.Context, store storage.Store, runtimes []string, oc operationControl) error {
	var keys []string
	for _, runtime := range runtimes {
		if checkName(runtime) == nil {
			keys = append(keys, operationTable.key(c.id, runtime), lockTable.key(runtime))
		}
	}
	records, err := fetch(ctx, store, keys...)
	if err != nil {
		return err
	}
	var refusals []error
	for _, runtime := range runtimes {
		t := &target{runtime: runtime}
		if record, ok := records[operationTable.key(c.id, runtime)]; ok {
			if err := c.decodeAttempt(record, &t.attempt); err != nil {
				return err
			}
			if t.lock, err = decodeLock(records, runtime); err != nil {
				return err
			}
			t.found, t.version, t.stored = true, record.Version, t.share()
		}
		if err := oc.edit(c, t); err != nil {
			if refusals = append(refusals, err); len(refusals) == 10 {
				break
			}
		}
		if c.size > controlChunkSize && len(runtimes) > 1 {
			return errChunkTooLarge
		}
	}
	if len(c.runtimes) == 1 {
		c.what = oc.did("runtime " + c.runtimes[0])
	} else if len(c.runtimes) > 1 {
		c.what = oc.did(plural(len(c.runtimes), "runtime"))
	}
	return errors.Join(refusals...)
}

// require refuses a target that is unknown or in another state.
func (c *change) require(t *target, state State, verb string) error {
	if !t.found {
		return unknownRuntime(c.id, t.runtime)
	}
	if seen := c.seen(t.State); seen != state {
		return errorf(ErrState, "cannot %s runtime %q: its operation is %s, not %s", verb, t.runtime, seen, state)
	}
	return nil
}

func unknownRuntime(id, runtime string) error {
	return errorf(ErrNotFound, "orchestration %q has no operation on runtime %q", id, clip(runtime))
}
