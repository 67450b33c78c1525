// Package journal is an orchestration's log of events.
//
// Events are numbered from 1 with no gap. Those of one commit share a record,
// whose key ends with the number of the last of them. So the first record after
// the key for a number has the event that follows that number.
package journal

import (
	"context"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Table has the records of all journals. Its keys have an orchestration's ID and a number.
const Table record.Table = "events"

// recordsPerRead is small, as one record may have thousands of events.
const recordsPerRead = 16

// Event is an event as it is stored. Its place in the log is its number.
type Event struct {
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Runtime string    `json:"runtime,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	State   string    `json:"state,omitempty"`
	Message string    `json:"message,omitempty"`
	By      string    `json:"by,omitempty"`
	Reason  string    `json:"reason,omitempty"`
}

// batch holds the events of one commit.
type batch[E Event | writtenEvent] struct {
	record.Stamp
	First  int64 `json:"first"`
	Events []E   `json:"events"`
}

// writtenEvent has the same JSON as its Event. Most events of a commit have the same time, and share its text.
type writtenEvent struct {
	Time *timeText `json:"time"`
	*Event
}

// timeText is the answer of a time's MarshalText.
type timeText struct {
	text []byte
	err  error
}

func (t *timeText) MarshalText() ([]byte, error) { return t.text, t.err }

// Append adds events after the one numbered last, and returns the new last number.
func Append(w *record.Writes, id string, last int64, events []Event) int64 {
	if len(events) == 0 {
		return last
	}
	b := &batch[writtenEvent]{First: last + 1, Events: make([]writtenEvent, len(events))}
	var at *timeText
	for i := range events {
		if i == 0 || !events[i].Time.Equal(events[i-1].Time) {
			at = new(timeText)
			at.text, at.err = events[i].Time.MarshalText()
		}
		b.Events[i] = writtenEvent{Time: at, Event: &events[i]}
	}
	last += int64(len(events))
	w.Put(Table.Key(id, record.Ordinal(last)), 0, "", b)
	return last
}

// Read returns the events that follow the one numbered after, at most limit of
// them. It stops sooner if the log does.
func Read(ctx context.Context, store storage.Store, id string, after int64, limit int) ([]Event, error) {
	var events []Event
	for len(events) < limit {
		records, err := store.List(ctx, storage.Query{
			Prefix: Table.Prefix(id), After: Table.Key(id, record.Ordinal(after)), Limit: recordsPerRead,
		})
		if err != nil {
			return nil, err
		}
		for _, stored := range records {
			var b batch[Event]
			if err := record.Decode(stored, record.NewestFormat, &b); err != nil {
				return nil, err
			}
			if b.First > after+1 {
				return nil, record.Damaged(stored.Key, fmt.Errorf("events %d to %d are missing before it", after+1, b.First-1))
			}
			known := min(after+1-b.First, int64(len(b.Events)))
			fresh := b.Events[known:]
			events = append(events, fresh...)
			after += int64(len(fresh))
			if len(events) >= limit {
				return events[:limit], nil
			}
		}
		if len(records) < recordsPerRead {
			break
		}
	}
	return events, nil
}
