package orchestration

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/orchestration/internal/lease"
	"github.com/drydock/drydock/storage"
)

// Delete removes a finished orchestration whose notices are delivered, with
// its operations and events. If it is interrupted, calling it again finishes.
// One that has superseded another, or is being reverted, stays until that other has finished too.
//
// A damaged record does not keep it, and its undelivered notices are then lost.
// A record in a newer format does.
func (m *Manager) Delete(ctx context.Context, id string) error {
	if record.CheckName(id) != nil {
		return unknownOrchestration(id)
	}
	return m.delete(ctx, id, func(found record.Found) error {
		s, err := decodeSummary(id, found)
		if record.IsDamaged(err) {
			return m.checkDamagedDeletable(ctx, id, found, err)
		}
		if err != nil {
			return err
		}
		if refusal := s.deletable(); refusal != nil && !m.cannotBeDriven(ctx, s) {
			return refusal
		}
		return m.checkUnneeded(ctx, &s.header)
	})
}

// checkUnneeded refuses to delete an orchestration that another may still have to read.
func (m *Manager) checkUnneeded(ctx context.Context, h *header) error {
	if err := m.checkPredecessors(ctx, h); err != nil {
		return err
	}
	return m.checkReverts(ctx, h)
}

// cannotBeDriven reports whether an orchestration has ended, and a damaged record
// keeps every owner from delivering its last notices.
func (m *Manager) cannotBeDriven(ctx context.Context, s *summary) bool {
	if !s.header.State.Ended() {
		return false
	}
	found, err := record.Fetch(ctx, m.store, lease.Key(s.id))
	if stored, ok := found[lease.Key(s.id)]; ok {
		_, err = lease.Decode(stored)
	}
	if err == nil {
		_, err = s.readInbox(ctx, m.store, 0)
	}
	if err == nil {
		_, err = loadRollout(ctx, m.store, s)
	}
	return record.IsDamaged(err)
}

// checkDamagedDeletable judges an orchestration whose summary is damaged by what
// is left: the state in its header's tag, and the formats of its other records.
func (m *Manager) checkDamagedDeletable(ctx context.Context, id string, found record.Found, damage error) error {
	if _, err := decodeStoreState(found); err != nil {
		return err
	}
	for _, stored := range found {
		if err := decode(stored, &record.Stamp{}); err != nil && !record.IsDamaged(err) {
			return err
		}
	}
	stored := found[headerTable.Key(id)]
	if !State(stored.Tag).Ended() {
		return damage
	}
	var h header
	if decode(stored, &h) != nil {
		return nil
	}
	return m.checkUnneeded(ctx, &h)
}

// Purge deletes every orchestration that ended before a time and has delivered
// its notices, and returns their IDs. It passes over one that cannot be read,
// and reports it in the error.
func (m *Manager) Purge(ctx context.Context, before time.Time) (deleted []string, err error) {
	for trash, err := range record.Scan(ctx, m.store, storage.Query{Prefix: trashTable.Prefix()}) {
		if err == nil {
			err = m.emptyTrash(ctx, trash)
		}
		if err != nil {
			return nil, err
		}
	}
	var unreadable []error
	ended := storage.Query{Prefix: headerTable.Prefix(), Tags: []string{string(Succeeded), string(Failed), string(Canceled)}}
	for stored, err := range record.Scan(ctx, m.store, ended) {
		if err != nil {
			return deleted, err
		}
		id := record.LastPart(stored.Key)
		err := m.delete(ctx, id, func(found record.Found) error {
			s, err := decodeSummary(id, found)
			if err != nil {
				return err
			}
			if s.deletable() != nil || !s.header.EndedAt.Before(before) {
				return ErrState
			}
			return m.checkUnneeded(ctx, &s.header)
		})
		switch {
		case err == nil:
			deleted = append(deleted, id)
		case errors.Is(err, ErrUnreadable):
			unreadable = append(unreadable, err)
		case !errors.Is(err, ErrState) && !errors.Is(err, ErrNotFound):
			return deleted, err
		}
	}
	return deleted, errors.Join(append(unreadable, record.Confirm(ctx, m.store))...)
}

// delete takes the orchestration away in one commit, which leaves a trash
// record. That keeps the ID from being used until the rest is gone too.
func (m *Manager) delete(ctx context.Context, id string, allow func(record.Found) error) error {
	var trash storage.Record
	var sent *storage.Record // the header that a commit was sent for
	err := record.Contend(ctx, func() error {
		keys := []string{headerTable.Key(id), progressTable.Key(id), inboxTable.Key(id), policyTable.Key(id), lease.Key(id)}
		found, err := record.Fetch(ctx, m.store, append(keys, trashTable.Key(id), storeTable.Key())...)
		if err != nil {
			return err
		}
		trash = found[trashTable.Key(id)]
		if trash.Version != 0 {
			return nil
		}
		if sent != nil && !sameOrchestration(*sent, found[headerTable.Key(id)]) {
			return record.Confirm(ctx, m.store, found.Of(headerTable.Key(id)))
		}
		if err := allow(found); err != nil {
			return err
		}
		var w record.Writes
		trash.Key = trashTable.Key(id)
		trash.Version = w.Put(trash.Key, 0, "", &record.Stamp{})
		for _, key := range keys {
			w.Delete(key, found[key].Version)
		}
		sent = new(found[headerTable.Key(id)])
		return w.Do(ctx, m.store)
	})
	if err != nil || trash.Version == 0 {
		return err
	}
	m.parked.take(id)
	return m.emptyTrash(ctx, trash)
}

// sameOrchestration reports whether a header is still there, and is no namesake's.
func sameOrchestration(before, now storage.Record) bool {
	if now.Version == 0 {
		return false
	}
	var was, is header
	if decode(before, &was) != nil || decode(now, &is) != nil {
		return before.Version == now.Version
	}
	return was.UID == is.UID
}

func (s *summary) deletable() error {
	t := s.tally()
	switch {
	case !s.header.State.Ended():
		return errorf(ErrState, "cannot delete orchestration %q: it is %s; cancel it first", s.id, s.header.State)
	case t.Notices > 0 || t.Pending > 0 && s.header.Spec.notifies():
		return errorf(ErrState, "cannot delete orchestration %q: it has notices to deliver; a manager with a notifier must drive it first, and those that it rejects can be dropped", s.id)
	}
	return nil
}

// emptyTrash deletes the records of a deleted orchestration. Each commit checks
// the trash record, so that a slow deleter cannot touch a successor of that ID.
func (m *Manager) emptyTrash(ctx context.Context, trash storage.Record) error {
	for empty := false; !empty; {
		err := record.Contend(ctx, func() (err error) {
			empty, err = m.emptySomeTrash(ctx, trash)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// emptySomeTrash makes one commit, and reports whether that has left nothing.
func (m *Manager) emptySomeTrash(ctx context.Context, trash storage.Record) (empty bool, err error) {
	current, err := record.Fetch(ctx, m.store, trash.Key)
	if err != nil {
		return false, err
	}
	if current[trash.Key].Version != trash.Version {
		return true, record.Confirm(ctx, m.store, current.Of(trash.Key)) // Somebody else has emptied it.
	}
	var w record.Writes
	tables := []record.Table{operationTable, historyTable, journal.Table, controlTable}
	for _, table := range tables {
		records, err := m.store.List(ctx, storage.Query{Prefix: table.Prefix(record.LastPart(trash.Key)), Limit: record.PageSize / len(tables)})
		if err != nil {
			return false, err
		}
		for _, r := range records {
			w.Delete(r.Key, r.Version)
		}
	}
	empty = w.Len() == 0
	if empty {
		w.Delete(trash.Key, trash.Version)
	} else {
		w.Check(trash.Key, trash.Version)
	}
	return empty, w.Do(ctx, m.store)
}
