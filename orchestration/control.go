package orchestration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/internal/sleep"
	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/storage"
)

// Option adds to the event that records a control.
type Option struct{ by, reason string }

// By names who asks.
func By(who string) Option { return Option{by: who} }

// Because says why.
func Because(reason string) Option { return Option{reason: reason} }

// merge returns all the options as one, fit to store. A later one wins.
func merge(options []Option) (merged Option) {
	for _, o := range options {
		if o.by != "" {
			merged.by = record.Clip(o.by)
		}
		if o.reason != "" {
			merged.reason = record.Clip(o.reason)
		}
	}
	return merged
}

func controlEvent(what string, options []Option, now time.Time) journal.Event {
	asked := merge(options)
	return journal.Event{Time: now, Type: string(ControlEvent), Message: record.Clip(what), By: asked.by, Reason: asked.reason}
}

// A controlRequest is one call of a control, which may make several commits.
type controlRequest struct {
	id      string
	options []Option
	// urgent keeps it from waiting while the owner has the right of way.
	urgent bool

	identity identity
	// begun is set once one of its commits has been applied, or may have been.
	begun bool
}

// A change is one commit of a control. A control writes the header and the
// operations itself, so every reader sees it at once. It also appends to the
// inbox, which makes the owner's next commit fail until it has read them again.
type change struct {
	// summary is as it was read, and the control changes its header in place.
	summary *summary
	writes  record.Writes
	now     time.Time

	what         string // for the control's event; empty if nobody asked for the change
	headerEdited bool
	runtimes     []string // whose operations it writes
	refreshed    []string // the runtimes about which it asks for fresh facts
	events       []journal.Event
}

// editHeader notes that the control has changed the header, and what its event is to say.
func (c *change) editHeader(format string, args ...any) {
	c.what = fmt.Sprintf(format, args...)
	c.headerEdited = true
}

// unfinished refuses a control on an orchestration that will start nothing more.
func (c *change) unfinished(verb string) error {
	if state := c.summary.header.State; state.closed() {
		return errorf(ErrState, "cannot %s: orchestration %q is %s", verb, c.summary.id, state)
	}
	return nil
}

// control applies a function to the present state and commits its writes,
// starting again if the state has moved meanwhile.
func (m *Manager) control(ctx context.Context, request *controlRequest, apply func(*change) error) error {
	mayWait := !request.urgent
	inDoubt := false
	return record.Contend(ctx, func() error {
		s, err := m.readForControl(ctx, request, mayWait)
		if err != nil {
			return err
		}
		mayWait = false
		before := s.header
		c := &change{summary: s, now: m.now()}
		if err := apply(c); inDoubt && errors.Is(err, ErrState) {
			// ErrState would tell the caller that nothing has changed.
			return fmt.Errorf("%w: the control may have been applied, and cannot be now: %s", record.ErrUnknown, err.Error())
		} else if err != nil {
			return err
		}
		if len(c.runtimes) == 0 && len(c.refreshed) == 0 && !c.headerEdited {
			return s.confirm(ctx, m.store)
		}
		err = m.commitChange(ctx, c, &before, request.options)
		inDoubt = inDoubt || errors.Is(err, record.ErrOvertaken)
		request.begun = request.begun || err == nil || inDoubt
		return err
	})
}

// readForControl reads the summary, after the owner's right of way if it may wait for that.
func (m *Manager) readForControl(ctx context.Context, request *controlRequest, mayWait bool) (*summary, error) {
	s, err := request.identity.read(ctx, m.store, request.id)
	if err != nil || !mayWait || s.progress.RightOfWay <= 0 {
		return s, err
	}
	if err := sleep.For(ctx, min(s.progress.RightOfWay, maxRightOfWay)); err != nil {
		return nil, err
	}
	return request.identity.read(ctx, m.store, request.id)
}

func (m *Manager) commitChange(ctx context.Context, c *change, before *header, options []Option) error {
	s := c.summary
	if err := c.keepLeaseInStep(ctx, m.store, before); err != nil {
		return err
	}
	if c.headerEdited {
		s.header.UpdatedAt = c.now
		c.writes.Put(headerTable.Key(s.id), s.versions.header, string(s.header.State), &s.header)
	} else {
		c.writes.Check(headerTable.Key(s.id), s.versions.header)
	}

	entry := inboxEntry{Runtimes: c.runtimes, Refreshed: c.refreshed, Events: slices.Concat(c.events, s.headerEvents(before, &s.header, c.now))}
	if c.what != "" {
		entry.Events = slices.Insert(entry.Events, 0, controlEvent(c.what, options, c.now))
	}
	s.inbox.Controls++
	s.inbox.Events += int64(len(entry.Events))
	s.inbox.UpdatedAt = c.now
	entry.Mark = s.inbox.inboxMark
	version := c.writes.Put(inboxTable.Key(s.id), s.versions.inbox, "", &s.inbox)
	c.writes.Put(controlKey(s.id, s.inbox.Controls), 0, "", &entry)

	if err := c.writes.Do(ctx, m.store); err != nil {
		return err
	}
	m.services.announce(storage.Record{Key: inboxTable.Key(s.id), Version: version})
	m.headerWritten.Raise(s.id)
	m.eventsLogged.Raise(s.id)
	return nil
}

// keepLeaseInStep raises the header's and the lease's format to that of the
// change's records, and gives an orchestration that has ended and goes on again
// the lease by which replicas find it.
func (c *change) keepLeaseInStep(ctx context.Context, store storage.Store, before *header) error {
	h := &c.summary.header
	h.Format = max(h.NeedsFormat(), c.writes.Format())
	raised := h.Format > before.Format
	reopened := before.State.Ended() && !h.State.Ended()
	if !raised && !reopened {
		return nil
	}
	c.headerEdited = true
	exists, err := lease.Require(ctx, store, &c.writes, h.Spec.ID, h.Format)
	if err == nil && !exists && reopened {
		c.writes.Put(lease.Key(h.Spec.ID), 0, "", lease.Free(h.Spec.Kind, h.Format))
	}
	return err
}
