package orchestration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/storage"
)

// inboxHead is written only by controls, so a busy owner cannot starve them.
// The owner polls it with one Get, and checks it in every commit that acts.
type inboxHead struct {
	stamp
	inboxMark
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// Tally sums the changes that controls made.
	Tally tally `json:"tally,omitzero"`
}

// inboxMark is a place in the inbox.
type inboxMark struct {
	Controls int64 `json:"controls"`
	Events   int64 `json:"events"`
}

// inboxEntry tells the owner what one control did.
type inboxEntry struct {
	stamp
	Mark     inboxMark     `json:"mark"`
	Runtimes []string      `json:"runtimes,omitempty"`
	Events   []eventRecord `json:"events"`

	version storage.Version
}

func (c *change) appendToInbox(events []eventRecord) {
	c.inbox.Controls++
	c.inbox.Events += int64(len(events))
	c.inbox.UpdatedAt = c.now
	c.put(inboxTable.key(c.id), c.inboxVersion, "", &c.inbox)
	entry := inboxEntry{Mark: c.inbox.inboxMark, Runtimes: c.runtimes, Events: events}
	c.put(controlTable.key(c.id, ordinal(c.inbox.Controls)), 0, "", &entry)
}

// readInbox returns the entries that no owner had taken in, up to the summary's head.
func (s *summary) readInbox(ctx context.Context, store storage.Store, limit int) ([]inboxEntry, error) {
	if s.progress.Inbox.Controls >= s.inbox.Controls {
		return nil, nil
	}
	records, err := store.List(ctx, storage.Query{Prefix: controlTable.prefix(s.id), Limit: limit})
	if err != nil {
		return nil, err
	}
	var entries []inboxEntry
	for _, record := range records {
		entry := inboxEntry{version: record.Version}
		if err := decode(record, &entry); err != nil {
			return nil, err
		}
		if entry.Mark.Controls <= s.inbox.Controls {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// takeInbox brings the owner's memory up to date with the controls. They have
// done their work in the store, so it only reads again what they wrote, and
// moves their events into the log.
func (d *driver) takeInbox(ctx context.Context, now time.Time) error {
	head, err := d.m.store.Get(ctx, inboxTable.key(d.id))
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return err
	}
	if head.Version != d.inboxVersion || d.conflicted {
		if err := d.reloadSummary(ctx); err != nil {
			return err
		}
	}
	for d.progress.Inbox.Controls < d.inbox.Controls {
		entries, err := d.readInbox(ctx, d.m.store, 4)
		if err != nil {
			return err
		}
		b := d.newBatch(now)
		for _, entry := range entries {
			if entry.Mark.Controls != b.progress.Inbox.Controls+1 {
				break
			}
			if err := d.reloadTasks(ctx, entry.Runtimes); err != nil {
				return err
			}
			d.logEvents(&b.writeSet, &b.progress, entry.Events)
			b.delete(controlTable.key(d.id, ordinal(entry.Mark.Controls)), entry.version)
			b.progress.Inbox, b.progress.Waiting = entry.Mark, b.progress.Gate
		}
		if len(b.writes) == 0 {
			// A new owner has taken the entry, unless it is lost.
			if err := d.reloadSummary(ctx); err != nil {
				return err
			}
			return damaged(controlTable.key(d.id, ordinal(d.progress.Inbox.Controls+1)), errors.New("it is missing"))
		}
		if err := d.send(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) reloadSummary(ctx context.Context) error {
	s, err := readSummary(ctx, d.m.store, d.id)
	if errors.Is(err, ErrNotFound) || err == nil && s.progressVersion != d.progressVersion {
		return errDeposed
	} else if err != nil {
		return err
	}
	before := d.header
	paceChanged := s.headerVersion != d.headerVersion && len(differences(before.Spec, s.header.Spec)) > 0
	*d.summary, d.conflicted = *s, false

	// What the strategy decided since the last commit, it decided without the controls.
	if paceChanged || d.waves != nil && !d.waves.Checkpoint().Equal(d.header.Checkpoint) {
		d.waves = nil
	}
	for _, t := range d.unsaved {
		// Readers have seen it canceled, so another end that is not saved yet came second.
		stored := &t.attempt
		if len(t.replaced) > 0 {
			stored = &t.replaced[0]
		}
		if d.header.State.stopped() && t.stored.state == Pending && stored.State.Ended() {
			stored.State, stored.Message = Canceled, canceledMessage
		}
		if t.State == Failed && t.stored.state != Failed && int(t.Round) != d.header.Checkpoint.Round {
			t.Round, d.waves = int32(d.header.Checkpoint.Round), nil // Nobody has accepted this failure.
		}
	}
	if d.header.lastInsert() != before.lastInsert() || d.header.AcceptedVanishing != before.AcceptedVanishing {
		d.resolver.hurry()
	}
	if paceChanged || d.header.State.stopped() && !before.State.stopped() {
		for _, t := range d.tasks {
			d.track(t)
		}
	}
	return nil
}

// reloadTasks replaces tasks with what a control wrote. Whatever the owner had
// not yet saved of them came second, and is dropped.
func (d *driver) reloadTasks(ctx context.Context, runtimes []string) error {
	keys := make([]string, len(runtimes))
	for i, runtime := range runtimes {
		keys[i] = operationTable.key(d.id, runtime)
	}
	records, err := fetch(ctx, d.m.store, keys...)
	if err != nil {
		return err
	}
	for i, runtime := range runtimes {
		t, record := d.byRuntime[runtime], records[keys[i]]
		if t == nil || record.Version == 0 {
			if err := d.reloadSummary(ctx); err != nil {
				return err
			}
			return damaged(keys[i], fmt.Errorf("a control names runtime %q, which has no operation", runtime))
		}
		if record.Version == t.version {
			continue
		}
		var a attempt
		if err := d.decodeAttempt(record, &a); err != nil {
			return err
		}
		d.dropCall(t)
		t.attempt, t.version, t.stored, t.schedule = a, record.Version, a.share(), nil
		t.lock, t.replaced, t.dirty, t.newsworthy = nil, nil, false, false
		if t.Unconfirmed {
			d.retriesSeen++
			d.resolver.hurry()
		}
		d.track(t)
	}
	return nil
}
