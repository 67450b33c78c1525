package orchestration

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
)

// Event is one thing that happened, committed with the change that it tells of.
type Event struct {
	// Number counts an orchestration's events from 1, with no gap. It is the
	// cursor for [Manager.Events].
	Number int64     `json:"number"`
	Time   time.Time `json:"time"`
	Type   EventType `json:"type"`
	// Runtime and Operation are the IDs that an [OperationEvent] is about.
	Runtime   string `json:"runtime,omitempty"`
	Operation string `json:"operation,omitempty"`
	// State is the operation's or the orchestration's, after the event.
	State   State  `json:"state,omitempty"`
	Message string `json:"message,omitempty"`
	// By and Reason say who asked for a control and why, if they were given.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// EventType says what an event is about.
type EventType string

// The types of event. Later releases may add others.
const (
	OrchestrationEvent EventType = "orchestration" // it changed state
	OperationEvent     EventType = "operation"     // one changed state, or is to be called again after a fault
	ControlEvent       EventType = "control"       // somebody submitted or steered it
	WaveEvent          EventType = "wave"          // one opened or passed
	InfoEvent          EventType = "info"          // operations were created, notices delivered, the policy changed
	WarningEvent       EventType = "warning"       // something failed and is tried again, or an owner died
)

// eventRecord is a stored event. Its place in the log is its number.
type eventRecord struct {
	Time    time.Time `json:"time"`
	Type    EventType `json:"type"`
	Runtime string    `json:"runtime,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	State   State     `json:"state,omitempty"`
	Message string    `json:"message,omitempty"`
	By      string    `json:"by,omitempty"`
	Reason  string    `json:"reason,omitempty"`
}

// eventBatch holds the events of one commit.
type eventBatch struct {
	stamp
	First  int64         `json:"first"`
	Events []eventRecord `json:"events"`
}

func (s *summary) logEvents(w *writeSet, p *progress, events []eventRecord) {
	if len(events) == 0 {
		return
	}
	batch := eventBatch{First: p.Events + 1, Events: events}
	p.Events += int64(len(events))
	w.put(eventTable.key(s.id, ordinal(p.Events)), 0, "", &batch)
}

func operationEvent(a *attempt, now time.Time) eventRecord {
	return eventRecord{Time: now, Type: OperationEvent, Runtime: a.Runtime.ID, Attempt: a.Number, State: a.State, Message: a.Message}
}

// headerEvents tells of the difference between two headers.
func headerEvents(before, after *header, now time.Time) (events []eventRecord) {
	was, is, spec := before.Checkpoint, after.Checkpoint, &after.Spec
	tell := func(wave int, what string) {
		events = append(events, eventRecord{Time: now, Type: WaveEvent, Message: fmt.Sprintf("wave %q %s", spec.waveName(wave), what)})
	}
	if is.Wave != was.Wave {
		if was.Passed.IsZero() {
			tell(was.Wave, "is over")
		}
		tell(is.Wave, "opened")
	}
	if !is.Passed.IsZero() && (is.Wave != was.Wave || !is.Passed.Equal(was.Passed)) && is.Wave < len(spec.Waves) {
		what := "passed"
		if after.Pause != nil && after.Pause.Cause != strategy.CauseUser {
			what = "has run" // Beside its failures, "passed" would read as a success.
		}
		if soak := spec.Waves[is.Wave].Soak; soak > 0 {
			what += ", and soaks until " + formatTime(is.Passed.Add(soak))
		}
		tell(is.Wave, what)
	}
	newCause := before.Pause != nil && after.Pause != nil && before.Pause.Cause != after.Pause.Cause
	if before.State != after.State || newCause {
		event := eventRecord{Time: now, Type: OrchestrationEvent, State: after.State}
		if after.Pause != nil {
			event.Message = after.Pause.Message
		}
		events = append(events, event)
	}
	return events
}

// Events returns the events that follow the one numbered after, in order. Zero
// is the beginning. It returns at most limit of them, or all if that is zero.
func (m *Manager) Events(ctx context.Context, id string, after int64, limit int) ([]Event, error) {
	if after < 0 || limit < 0 {
		return nil, errorf(ErrInvalid, "the cursor (%d) and the limit (%d) must not be negative", after, limit)
	}
	events, _, err := m.events(ctx, id, after, limit)
	return events, err
}

// Follow yields the events after the one numbered after, as they happen. It
// ends once the orchestration has, or with an error. What the owner records
// after that, such as the delivery of last notices, is left to [Manager.Events].
func (m *Manager) Follow(ctx context.Context, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		bell, stop := m.signals.listen(eventsLogged, id)
		defer stop()
		for cursor := max(after, 0); ; {
			events, s, err := m.events(ctx, id, cursor, pageSize)
			for _, e := range events {
				if cursor = e.Number; !yield(e, nil) {
					return
				}
			}
			if err == nil && len(events) < pageSize {
				if s.header.State.Ended() {
					return
				}
				err = doze(ctx, bell, m.config.PollInterval)
			}
			if err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}

// events reads the log, and then the controls that no owner has taken in yet.
// Those have their numbers already, as an owner logs nothing else before them.
func (m *Manager) events(ctx context.Context, id string, after int64, limit int) ([]Event, *summary, error) {
	s, err := readSummary(ctx, m.store, id)
	if err != nil {
		return nil, nil, err
	}
	var events []Event
	full := func() bool { return limit > 0 && len(events) >= limit }
	take := func(first int64, records []eventRecord) {
		for i, e := range records {
			if first+int64(i) == after+1 && !full() {
				after++
				events = append(events, s.event(after, e))
			}
		}
	}
	// The inbox is read first, so that what an owner moves meanwhile is found in the log.
	entries, err := s.readInbox(ctx, m.store, 0)
	if err != nil {
		return nil, nil, err
	}
	for last := s.progress.Events + s.inbox.Events - s.progress.Inbox.Events; after < last && !full(); {
		q := storage.Query{Prefix: eventTable.prefix(id), After: eventTable.key(id, ordinal(after)), Limit: 16}
		records, err := m.store.List(ctx, q)
		if err != nil {
			return nil, nil, err
		}
		for _, record := range records {
			var batch eventBatch
			if err := decode(record, &batch); err != nil {
				return nil, nil, err
			}
			if batch.First > after+1 {
				return nil, nil, damaged(record.Key, fmt.Errorf("events %d to %d are missing before it", after+1, batch.First-1))
			}
			if take(batch.First, batch.Events); full() {
				break
			}
		}
		if len(records) < q.Limit {
			break
		}
	}
	for _, e := range entries {
		take(s.progress.Events+e.Mark.Events-s.progress.Inbox.Events-int64(len(e.Events))+1, e.Events)
	}
	return events, s, nil
}

func (s *summary) event(number int64, e eventRecord) Event {
	event := Event{
		Number: number, Time: e.Time, Type: e.Type, Runtime: e.Runtime,
		State: e.State, Message: e.Message, By: e.By, Reason: e.Reason,
	}
	if e.Runtime != "" {
		event.Operation = operationID(s.header.UID, e.Runtime, e.Attempt)
	}
	return event
}
