package orchestration

import (
	"context"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/watch"
	"github.com/drydock/drydock/storage"
)

// This file is the share of the part locks that keeps operations waiting for
// others' locks, and finds out when to read those again.

// holder is another orchestration, whose locks some operations wait for.
type holder struct {
	waiting queue
	// A lock of the holder's can have changed hands only if one of these has changed.
	events  int64
	started time.Time
	inbox   storage.Version
}

// waiting reports whether some operation waits for another orchestration.
func (l *locks) waiting() bool {
	for _, h := range l.holders {
		if h.waiting.len() > 0 {
			return true
		}
	}
	return l.stale.len() > 0
}

// problem tells of a lock that cannot be read, or is empty.
func (l *locks) problem() string {
	for op := range l.unreadable.all() {
		return record.Clip(fmt.Sprintf("%s cannot start: %s", plural(l.unreadable.len(), "operation"), op.keptOut.By))
	}
	return ""
}

// follow makes a pending operation wait for its runtime's lock as it was just read, or frees it.
func (l *locks) follow(r *rollout, op *operation, lock claim.Lock) {
	l.stopWaiting(op)
	verdict := r.keptOut(op, lock)
	changed := (verdict == nil) != (op.keptOut == nil)
	op.keptOut = verdict
	if changed {
		r.touch(op)
	}
	switch {
	case verdict == nil:
	case verdict.Ruling == claim.Unreadable:
		l.unreadable.push(op)
		l.watch.Watch(claim.LockKey(op.Runtime.ID), lock.Version())
	default:
		l.holderOf(verdict.By).waiting.push(op)
	}
}

func (l *locks) holderOf(id string) *holder {
	if l.holders[id] == nil {
		if l.holders == nil {
			l.holders = map[string]*holder{}
		}
		// The holder may move before it is first seen, so that counts as a move.
		l.holders[id] = &holder{events: -1}
		l.watchHolder(id)
	}
	return l.holders[id]
}

func (l *locks) stopWaiting(op *operation) {
	l.stale.remove(op)
	switch {
	case op.keptOut == nil:
	case op.keptOut.Ruling == claim.Unreadable:
		l.unreadable.remove(op)
		l.watch.Unwatch(claim.LockKey(op.Runtime.ID))
	case l.holders[op.keptOut.By] != nil:
		l.holders[op.keptOut.By].waiting.remove(op)
	}
}

// track lets go of an operation that is no longer pending.
func (l *locks) track(op *operation) {
	if op.State != Pending {
		l.stopWaiting(op)
		op.keptOut = nil
	}
}

func holderKeys(id string) []string { return []string{progressTable.Key(id), inboxTable.Key(id)} }

func (l *locks) watchHolder(id string) {
	for _, key := range holderKeys(id) {
		l.watch.Watch(key, watch.Unknown)
	}
}

// watchWith gives the part the subscription of a new session.
func (l *locks) watchWith(subscription *watch.Subscription) {
	l.watch = subscription
	l.holdersStale = len(l.holders) > 0
	for id := range l.holders {
		l.watchHolder(id)
	}
	for op := range l.unreadable.all() {
		l.stale.push(op)
	}
}

// pollHolders looks at the holders at the beginning of a session, as a pass ends before the next poll.
func (l *locks) pollHolders(ctx context.Context) error {
	if !l.holdersStale {
		return nil
	}
	var keys []string
	for id := range l.holders {
		keys = append(keys, holderKeys(id)...)
	}
	err := l.watch.Poll(ctx, keys)
	l.holdersStale = err != nil
	return err
}

// observe has the locks of each holder that has moved read again.
func (l *locks) observe(changes record.Found) {
	if len(changes) == 0 {
		return
	}
	for op := range l.unreadable.all() {
		if _, changed := changes[claim.LockKey(op.Runtime.ID)]; changed {
			l.stale.push(op)
		}
	}
	for _, id := range sortedKeys(l.holders) {
		if h := l.holders[id]; h.moved(id, changes) {
			for op := range h.waiting.all() {
				l.stale.push(op)
			}
		}
	}
}

// moved takes in a holder's changed records. Its progress also changes whenever
// one of its operations is polled, but only a start or an end is an event.
func (h *holder) moved(id string, changes record.Found) (moved bool) {
	if stored, changed := changes[progressTable.Key(id)]; changed {
		var p progress
		moved = decode(stored, &p) != nil || p.Events != h.events || !p.LastStart.Equal(h.started)
		h.events = p.Events
		h.started = p.LastStart
	}
	if stored, changed := changes[inboxTable.Key(id)]; changed {
		moved = moved || stored.Version != h.inbox
		h.inbox = stored.Version
	}
	return moved
}

// readAgain reads a page of the stale locks, and reports whether there are more.
// Between two pages the owner goes on with its other work.
func (l *locks) readAgain(ctx context.Context, r *rollout) (more bool, err error) {
	if l.heldStale {
		if err := l.readHeld(ctx, r); err != nil {
			return false, err
		}
		l.heldStale = false
	}
	page := l.stale.first(record.PageSize)
	found, err := claim.ReadLocks(ctx, l.store, runtimeIDs(page))
	if err != nil {
		return false, err
	}
	for i, op := range page {
		l.follow(r, op, found[i])
	}
	l.dropIdleHolders()
	return l.stale.len() > 0, nil
}

func (l *locks) dropIdleHolders() {
	for id, h := range l.holders {
		if h.waiting.len() > 0 {
			continue
		}
		delete(l.holders, id)
		for _, key := range holderKeys(id) {
			l.watch.Unwatch(key)
		}
	}
}
