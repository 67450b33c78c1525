package orchestration

import (
	"context"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/storage"
)

// inboxHead counts the controls. Only they write it, so a busy owner cannot
// starve them. The owner's commits check it, so none of them lands after a
// control that the owner has not seen.
type inboxHead struct {
	record.Stamp
	inboxMark
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Tally sums the changes that controls made.
	Tally tally `json:"tally,omitzero"`
}

// inboxMark is a place in the inbox: after so many controls, which had so many events.
type inboxMark struct {
	Controls int64 `json:"controls"`
	Events   int64 `json:"events"`
}

// inboxEntry tells the owner what one control did.
type inboxEntry struct {
	record.Stamp
	// Mark is the place after this control.
	Mark inboxMark `json:"mark"`
	// Runtimes are those whose operations it wrote.
	Runtimes []string `json:"runtimes,omitempty"`
	// Refreshed are those on which nothing may start until the targets have been resolved again.
	Refreshed []string        `json:"refreshed,omitempty"`
	Events    []journal.Event `json:"events"`

	version storage.Version
}

func controlKey(id string, number int64) string { return controlTable.Key(id, record.Ordinal(number)) }

// unread is how many controls and events no owner has taken in.
func (s *summary) unread() inboxMark {
	return inboxMark{Controls: s.inbox.Controls - s.progress.Inbox.Controls, Events: s.inbox.Events - s.progress.Inbox.Events}
}

// readInbox returns the entries that no owner had taken in, up to the summary's
// head. A limit of zero is none.
func (s *summary) readInbox(ctx context.Context, store storage.Store, limit int) ([]inboxEntry, error) {
	if s.unread().Controls <= 0 {
		return nil, nil
	}
	records, err := store.List(ctx, storage.Query{Prefix: controlTable.Prefix(s.id), Limit: limit})
	if err != nil {
		return nil, err
	}
	var entries []inboxEntry
	for _, stored := range records {
		entry := inboxEntry{version: stored.Version}
		if err := decode(stored, &entry); err != nil {
			return nil, err
		}
		if entry.Mark.Controls <= s.inbox.Controls {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
