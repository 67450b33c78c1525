package orchestration

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/storage"
)

// Delete removes a finished orchestration whose notices are delivered, with
// its operations and events. If it is interrupted, calling it again finishes.
// One that has superseded another stays until that has finished too.
func (m *Manager) Delete(ctx context.Context, id string) error {
	if checkName(id) != nil {
		return unknownOrchestration(id)
	}
	return m.delete(ctx, id, func(*header) error { return nil })
}

// Purge deletes every orchestration that ended before a time and has delivered
// its notices, and returns their IDs. It passes over one that cannot be read,
// and reports it in the error.
func (m *Manager) Purge(ctx context.Context, before time.Time) (deleted []string, err error) {
	for trash, err := range scan(ctx, m.store, storage.Query{Prefix: trashTable.prefix()}) {
		if err == nil {
			err = m.emptyTrash(ctx, trash)
		}
		if err != nil {
			return nil, err
		}
	}
	var unreadable []error
	ended := storage.Query{Prefix: headerTable.prefix(), Tags: []string{string(Succeeded), string(Failed), string(Canceled)}}
	for record, err := range scan(ctx, m.store, ended) {
		if err != nil {
			return deleted, err
		}
		id := lastPart(record.Key)
		err := m.delete(ctx, id, func(h *header) error {
			if !h.EndedAt.Before(before) {
				return ErrState
			}
			return nil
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
	return deleted, errors.Join(unreadable...)
}

// delete takes the orchestration away in one commit, which leaves a trash
// record. That keeps the ID from being used until the rest is gone too.
func (m *Manager) delete(ctx context.Context, id string, allow func(*header) error) error {
	trash, committed := storage.Record{}, false
	err := contend(ctx, func() error {
		keys := append(summaryKeys(id), leaseTable.key(id), policyTable.key(id))
		records, err := fetch(ctx, m.store, append(keys, trashTable.key(id))...)
		if err != nil {
			return err
		}
		if trash = records[trashTable.key(id)]; trash.Version != 0 {
			return nil
		}
		s, err := decodeSummary(id, records)
		if committed && errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if err := errors.Join(s.deletable(), allow(&s.header)); err != nil {
			return err
		}
		if err := m.checkPredecessors(ctx, s); err != nil {
			return err
		}
		var w writeSet
		trash.Key, committed = trashTable.key(id), true
		trash.Version = w.put(trash.Key, 0, "", &stamp{})
		for _, key := range keys {
			w.delete(key, records[key].Version)
		}
		return w.commit(ctx, m.store)
	})
	if err != nil || trash.Version == 0 {
		return err
	}
	m.parked.Delete(id)
	return m.emptyTrash(ctx, trash)
}

func (s *summary) deletable() error {
	t := s.stored()
	switch {
	case !s.header.State.Ended():
		return errorf(ErrState, "cannot delete orchestration %q: it is %s; cancel it first", s.id, s.header.State)
	case t.Notices > 0 || t.Pending > 0 && s.header.Spec.notifies():
		return errorf(ErrState, "cannot delete orchestration %q: it has notices to deliver; a manager with a notifier must drive it first", s.id)
	}
	return nil
}

// emptyTrash deletes the records of a deleted orchestration. Each commit checks
// the trash record, so that a slow deleter cannot touch a successor of that ID.
func (m *Manager) emptyTrash(ctx context.Context, trash storage.Record) error {
	id := lastPart(trash.Key)
	for done := false; !done; {
		err := contend(ctx, func() error {
			current, err := fetch(ctx, m.store, trash.Key)
			if done = current[trash.Key].Version != trash.Version; err != nil || done {
				return err
			}
			var w writeSet
			for _, t := range []table{operationTable, historyTable, eventTable, controlTable} {
				records, err := m.store.List(ctx, storage.Query{Prefix: t.prefix(id), Limit: pageSize / 4})
				if err != nil {
					return err
				}
				for _, r := range records {
					w.delete(r.Key, r.Version)
				}
			}
			if len(w.writes) == 0 {
				w.delete(trash.Key, trash.Version)
			} else {
				w.check(trash.Key, trash.Version)
			}
			return w.commit(ctx, m.store)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
