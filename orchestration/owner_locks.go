package orchestration

import (
	"context"
	"fmt"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/watch"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// locks is the owner's part that deals with other orchestrations. It holds the
// locks of the operations in progress, admits starts, and keeps back the
// operations whose runtimes others have locked.
//
// It never polls a lock. A lock is freed only by a commit of its holder's owner
// or by a control on the holder, so it watches the records that those write.
type locks struct {
	store storage.Store
	watch *watch.Subscription

	// held are the locks of this orchestration's operations, as they are stored.
	held map[*operation]claim.Lock
	// holders are the orchestrations that operations wait for, by ID.
	holders map[string]*holder
	// stale are the pending operations whose locks have to be read.
	stale queue

	// wary is set once a commit has met a lock that the owner did not know of.
	wary bool
	// heldStale and holdersStale ask for those to be read before anything is decided.
	heldStale, holdersStale bool
	// fruitless counts the rounds in a row in which every proposed start was locked.
	fruitless int
}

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

// readHeld reads the locks of the operations that the store has in progress.
func (l *locks) readHeld(ctx context.Context, r *rollout) error {
	var running []*operation
	for _, op := range r.operations {
		if op.committed.state == InProgress {
			running = append(running, op)
		}
	}
	found, err := claim.ReadLocks(ctx, l.store, runtimeIDs(running))
	if err != nil {
		return err
	}
	l.held = map[*operation]claim.Lock{}
	for i, op := range running {
		if found[i].Holder() == r.id() {
			l.held[op] = found[i]
		}
	}
	return nil
}

// release adds the write that frees an operation's lock, if it has one.
func (l *locks) release(w *record.Writes, op *operation) {
	if lock, ok := l.held[op]; ok {
		lock.Release(w)
	}
}

// saved follows a commit of an operation, which took the given lock unless that is nil.
func (l *locks) saved(op *operation, taken *claim.Lock) {
	if taken != nil {
		l.held[op] = *taken
	} else if op.State != InProgress {
		delete(l.held, op)
	}
}

// distrust follows a commit that was refused for no other reason than a lock.
func (l *locks) distrust() {
	// Until it is wary, the owner takes locks unread, which explains the refusal.
	l.heldStale = l.wary
	l.wary = true
}

// admission is a proposed start that may go ahead, with the free lock that it is to take.
type admission struct {
	op     *operation
	window window.Span
	lock   claim.Lock
}

// admit checks proposed starts against what other orchestrations have done.
// Those that do not pass are held or ended, and the strategy then proposes others.
func (l *locks) admit(ctx context.Context, r *rollout, starts []strategy.Start, now time.Time) ([]admission, error) {
	proposed := make([]admission, 0, len(starts))
	var runtimes []string
	for _, start := range starts {
		// An unsaved operation is saved first, and starts with the next commit.
		if op := r.byRuntime[start.ID]; !r.working.unsaved.has(op) {
			proposed = append(proposed, admission{op: op, window: start.Window})
			runtimes = append(runtimes, start.ID)
		}
	}
	facts, err := l.readFacts(ctx, r.committed, runtimes)
	if err != nil {
		return nil, err
	}
	admitted := proposed[:0]
	locked := 0
	for i, a := range proposed {
		switch verdict := claim.Admit(r.request(a.op), facts[i]); verdict.Ruling {
		case claim.Overtaken:
			r.move(a.op, Failed, fmt.Sprintf("the retry was refused: the later orchestration %q has since started on this runtime", verdict.By), now)
		case claim.Superseded:
			r.move(a.op, Skipped, supersededMessage(verdict.By), now)
		case claim.Locked:
			l.setHolder(r, a.op, verdict.By)
			locked++
		case claim.Admitted:
			a.lock = facts[i].Lock
			admitted = append(admitted, a)
		}
	}
	l.readAheadIfFruitless(r, locked > 0 && len(admitted) == 0)
	return admitted, nil
}

func (r *rollout) request(op *operation) claim.Request {
	return claim.Request{Claimant: r.committed.header.claimant(), Retry: op.Retry}
}

func (l *locks) readFacts(ctx context.Context, s *summary, runtimes []string) ([]claim.Facts, error) {
	successors, err := readSuccessors(ctx, l.store, s, runtimes)
	if err != nil {
		return nil, err
	}
	facts := make([]claim.Facts, len(runtimes))
	for i, runtime := range runtimes {
		facts[i] = claim.Facts{Lock: claim.Unused(runtime), Successor: successors[runtime]}
	}
	// The first orchestration of a kind seldom finds a lock's record. It saves the
	// round trip until a commit, which expects there to be none, is refused.
	if s.header.Serial == 1 && !l.wary {
		return facts, nil
	}
	found, err := claim.ReadLocks(ctx, l.store, runtimes)
	for i, lock := range found {
		facts[i].Lock = lock
	}
	return facts, err
}

// readAheadIfFruitless keeps free runtimes from waiting while thousands of locked
// ones ahead of them are tried a few at a time. Once that has taken as many round
// trips as reading all the pending operations' locks would, it has those read.
func (l *locks) readAheadIfFruitless(r *rollout, fruitless bool) {
	if !fruitless {
		l.fruitless = 0
		return
	}
	l.fruitless++
	if l.fruitless < 4+r.committed.tally().Pending/record.PageSize || l.stale.len() > 0 {
		return
	}
	l.fruitless = 0
	for _, op := range r.operations {
		if op.State == Pending && op.lockedBy == "" {
			l.stale.push(op)
		}
	}
}

// setHolder makes an operation wait for the orchestration with the ID, or frees it if that is empty.
func (l *locks) setHolder(r *rollout, op *operation, id string) {
	l.stopWaiting(op)
	if id != "" {
		if l.holders[id] == nil {
			if l.holders == nil {
				l.holders = map[string]*holder{}
			}
			// The holder may move before it is first seen, so that counts as a move.
			l.holders[id] = &holder{events: -1}
			l.watchHolder(id)
		}
		l.holders[id].waiting.push(op)
	}
	if op.lockedBy != id {
		op.lockedBy = id
		r.touch(op)
	}
}

func (l *locks) stopWaiting(op *operation) {
	l.stale.remove(op)
	if h := l.holders[op.lockedBy]; h != nil {
		h.waiting.remove(op)
	}
}

// track lets go of an operation that is no longer pending.
func (l *locks) track(op *operation) {
	if op.State != Pending {
		l.stopWaiting(op)
		op.lockedBy = ""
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
		l.setHolder(r, op, r.lockedBy(op, found[i]))
	}
	l.dropIdleHolders()
	return l.stale.len() > 0, nil
}

// lockedBy is the ID of the other orchestration that a pending operation has to wait for, or empty.
func (r *rollout) lockedBy(op *operation, lock claim.Lock) string {
	verdict := claim.Admit(r.request(op), claim.Facts{Lock: lock})
	if verdict.Ruling != claim.Locked {
		return ""
	}
	return verdict.By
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
