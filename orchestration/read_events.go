package orchestration

import (
	"cmp"
	"context"
	"iter"
	"math"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/journal"
)

// Events returns the events that follow the one numbered after, in order. Zero
// is the beginning. It returns at most limit of them, or all if that is zero.
func (m *Manager) Events(ctx context.Context, id string, after int64, limit int) ([]Event, error) {
	if after < 0 || limit < 0 {
		return nil, errorf(ErrInvalid, "the cursor (%d) and the limit (%d) must not be negative", after, limit)
	}
	events, _, err := m.events(ctx, id, new(identity), after, limit)
	return events, err
}

// Follow yields the events after the one numbered after, as they happen. It
// ends once the orchestration has, or with an error. What the owner records
// after that, such as the delivery of last notices, is left to [Manager.Events].
func (m *Manager) Follow(ctx context.Context, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		logged, stop := m.eventsLogged.Listen(id)
		defer stop()
		var same identity
		for cursor := max(after, 0); ; {
			events, s, err := m.events(ctx, id, &same, cursor, record.PageSize)
			for _, e := range events {
				cursor = e.Number
				if !yield(e, nil) {
					return
				}
			}
			if err == nil && len(events) < record.PageSize {
				if s.header.State.Ended() {
					return
				}
				err = logged.Wait(ctx, m.config.PollInterval)
			}
			if err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}

// events reads the journal, and then the controls that no owner has taken in yet.
// Those have their numbers already, as an owner logs nothing else before them.
func (m *Manager) events(ctx context.Context, id string, same *identity, after int64, limit int) ([]Event, *summary, error) {
	s, err := same.read(ctx, m.store, id)
	if err != nil {
		return nil, nil, err
	}
	if last := s.progress.Events + s.unread().Events; after >= last {
		return nil, s, nil
	}
	limit = cmp.Or(limit, math.MaxInt)
	// The inbox is read first, so that what an owner moves meanwhile is found in the journal.
	entries, err := s.readInbox(ctx, m.store, 0)
	if err != nil {
		return nil, nil, err
	}
	logged, err := journal.Read(ctx, m.store, id, after, limit)
	if err != nil {
		return nil, nil, err
	}

	var events []Event
	// take passes over the events that it has already, given the number of the first.
	take := func(first int64, stored []journal.Event) {
		for i, e := range stored {
			if number := first + int64(i); number == after+int64(len(events))+1 && len(events) < limit {
				events = append(events, s.event(number, e))
			}
		}
	}
	take(after+1, logged)
	for _, entry := range entries {
		last := s.progress.Events + entry.Mark.Events - s.progress.Inbox.Events
		take(last-int64(len(entry.Events))+1, entry.Events)
	}
	return events, s, nil
}

func (s *summary) event(number int64, e journal.Event) Event {
	event := Event{
		Number: number, Time: e.Time, Type: EventType(e.Type), Runtime: e.Runtime,
		State: State(e.State), Message: e.Message, By: e.By, Reason: e.Reason,
	}
	if e.Runtime != "" {
		event.Operation = operationID(s.header.UID, e.Runtime, e.Attempt)
	}
	return event
}
