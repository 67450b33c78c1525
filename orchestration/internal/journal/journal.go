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
type batch struct {
	record.Stamp
	position
	Events []Event `json:"events"`
}

type position struct {
	// First is the number of the batch's first event.
	First int64 `json:"first"`
}

// Append adds events after the one numbered last, and returns the new last number.
func Append(w *record.Writes, id string, last int64, events []Event) int64 {
	if len(events) == 0 {
		return last
	}
	encoded := record.Join(new(batch), record.NewPart(&position{First: last + 1}), encodeEvents(events))
	last += int64(len(events))
	w.PutEncoded(Table.Key(id, record.Ordinal(last)), 0, "", encoded)
	return last
}

// encodeEvents encodes a batch's field Events. Most events of a commit differ
// from the one before only in their runtime, so the rest is encoded once for them all.
func encodeEvents(events []Event) record.Part {
	const usualSize = 128
	var (
		list = record.NewList("events", usualSize*len(events))
		own  struct {
			Runtime string `json:"runtime,omitempty"`
		}
		rest        Event
		encodedRest record.Part
	)
	for i, event := range events {
		own.Runtime = event.Runtime
		event.Runtime = ""
		if i == 0 || event != rest {
			rest = event
			encodedRest = record.NewPart(&rest)
		}
		list.Add(encodedRest, record.NewPart(&own))
	}
	return list.Part()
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
			var b batch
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
