package guard

import (
	"context"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// A Turn lets one owner at a time decide from the ledger and commit what follows.
//
// Its changes show in the ledger at once, so that a start can take the place
// that an end in the same commit frees. If that commit does not land, the ledger
// is read again before the next turn.
type Turn struct {
	ledger  *Ledger
	changed bool
	// next is the shared version that the commit brings, or zero if it has no start.
	next storage.Version
}

// TakeTurn waits for the turn, and brings the ledger up to date if it is behind.
// A runtime's record is kept for the longest rest that any guard of the store has had.
func (l *Ledger) TakeTurn(ctx context.Context, longestRest time.Duration) (*Turn, error) {
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	l.longestRest = max(l.longestRest, longestRest)
	if err := l.catchUp(ctx); err != nil {
		l.turn.Release(1)
		return nil, err
	}
	return &Turn{ledger: l}, nil
}

// ExpectInProgress reads the ledger again unless it has an orchestration's
// operation in progress on each of the runtimes. Another process may have started them.
func (t *Turn) ExpectInProgress(ctx context.Context, orchestration string, runtimes []string) error {
	for _, runtime := range runtimes {
		if !t.ledger.records[runtime].heldBy(orchestration) {
			return t.ledger.read(ctx)
		}
	}
	return nil
}

func (d Down) heldBy(orchestration string) bool { return d.InProgress && d.Rollout == orchestration }

// Covers reports whether starts may be decided from the guards, which are nil
// for an owner that is not bound. They may not if the policy or the listing has changed during the turn.
func (t *Turn) Covers(guards *down.Census) bool {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	return guards == nil || l.trusted && guards == l.guards
}

// Start adds the write that makes a runtime busy.
func (t *Turn) Start(w *record.Writes, orchestration, runtime string, labels map[string]string, now time.Time) {
	l := t.ledger
	if t.next == 0 {
		t.next = w.Put(versionKey, l.version, "", &downRecord{})
	}
	d := l.records[runtime]
	d.Runtime = runtime
	l.set(d.Become(w, d.Start(orchestration, labels, now), l.longestRest, now))
	t.changed = true
}

// Ending is an operation that has left its progress.
type Ending struct {
	Orchestration, Kind string
	// Reverts is the ID of the orchestration whose work it undoes, or empty.
	Reverts string
	Outcome down.Outcome
	At      time.Time
}

// Apply returns the condition in which the operation leaves its runtime.
func (e Ending) Apply(c down.Condition) down.Condition {
	if e.Reverts != "" {
		c = c.Revert(e.Reverts, e.Outcome)
	}
	return c.End(e.Kind, e.Outcome, e.At)
}

// End adds the write for an operation that has left its progress, and returns
// the record as it will then be. It adds none if the operation was never counted.
func (d Down) End(w *record.Writes, e Ending, longestRest time.Duration) Down {
	if !d.heldBy(e.Orchestration) {
		return d
	}
	return d.Become(w, e.Apply(d.Condition), longestRest, e.At)
}

// End is [Down.End] for a runtime as the ledger has it.
func (t *Turn) End(w *record.Writes, runtime string, e Ending) {
	l := t.ledger
	if d := l.records[runtime]; d.heldBy(e.Orchestration) {
		l.set(d.End(w, e, l.longestRest))
		t.changed = true
	}
}

// Close gives the turn up, given whether a commit with its writes is known to have landed.
func (t *Turn) Close(landed bool) {
	l := t.ledger
	defer l.turn.Release(1)
	if !t.changed {
		return
	}
	if landed && t.next != 0 {
		l.version = t.next
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trusted = l.trusted && landed
	l.changed()
}
