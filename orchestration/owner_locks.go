package orchestration

import (
	"context"
	"fmt"
	"slices"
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

	// owned are the locks of this orchestration's operations, as they are stored.
	owned map[*operation]*claim.Lock
	// holders are the orchestrations that operations wait for, by ID.
	holders map[string]*holder
	// unreadable wait for their locks' records to change.
	unreadable queue
	// stale are the pending operations whose locks have to be read.
	stale   queue
	preview lockPreview

	// wary is set once a commit has met a lock that the owner did not know of.
	wary bool
	// heldStale and holdersStale ask for those to be read before anything is decided.
	heldStale, holdersStale bool
	// fruitless counts the rounds in a row in which every proposed start was locked.
	fruitless int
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
	l.owned = map[*operation]*claim.Lock{}
	for i, op := range running {
		if found[i].Holder() == r.id() {
			l.owned[op] = &found[i]
		}
	}
	// The store may have got its first guard since the summary was read.
	if !r.committed.store.Guarded && l.holdsCounted() {
		r.committed.store, err = readStoreState(ctx, l.store)
	}
	return err
}

// holdsCounted reports whether the guards count one of the operations in progress.
func (l *locks) holdsCounted() bool {
	for _, lock := range l.owned {
		if lock.Counted() {
			return true
		}
	}
	return false
}

// release adds the write that frees an operation's lock, if it has one.
func (l *locks) release(b *batch, op *operation) {
	switch lock, held := l.owned[op]; {
	case held && op.beganNothing:
		b.locks.GiveBack(*lock)
	case held:
		b.locks.Release(*lock)
	}
}

// saved follows a commit of an operation, which took the given lock unless that is nil.
func (l *locks) saved(op *operation, taken *claim.Lock) {
	if taken != nil {
		l.owned[op] = taken
	} else if op.State != InProgress {
		delete(l.owned, op)
	}
}

// distrust follows a commit that was refused for no other reason than a lock.
func (l *locks) distrust() {
	// Until it is wary, the owner takes locks unread, which explains the refusal.
	l.heldStale = l.wary
	l.wary = true
	l.preview = lockPreview{}
}

// takesUnread reports whether the owner takes locks without reading them. The first
// orchestration of a kind seldom finds a lock's record. It saves the round trip
// until a commit, which expects there to be none, is refused.
func (l *locks) takesUnread(s *summary) bool {
	return s.header.Serial == 1 && s.header.Spec.Reverts == "" && !l.wary
}

// beginPreview reads the next starts' locks while b is being committed, unless
// other orchestrations have been found to be at work on the same runtimes.
func (l *locks) beginPreview(ctx context.Context, r *rollout, b *batch) {
	if !l.wary && !l.takesUnread(r.committed) {
		l.preview.begin(ctx, l.store, r, b)
	}
}

// awaitPreview must follow beginPreview before starts are admitted.
func (l *locks) awaitPreview() { l.preview.reading.Wait() }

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
	runtimes := make([]string, 0, len(starts))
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
			// An unsaved operation is in this batch already, and a further change to it would pass for saved.
			if !slices.ContainsFunc(r.behind(a.op), r.working.unsaved.has) {
				skipOvertaken(r, a.op, verdict.By, now)
			}
		case claim.MovedOn:
			r.move(a.op, Skipped, fmt.Sprintf("not reverted, as the later orchestration %q has started on this runtime", verdict.By), now)
		case claim.Outdated:
			r.move(a.op, Failed, fmt.Sprintf("the retry was refused: the later orchestration %q has since started on this runtime", verdict.By), now)
		case claim.Superseded:
			r.move(a.op, Skipped, supersededMessage(verdict.By), now)
		case claim.Locked, claim.Unreadable:
			l.follow(r, a.op, facts[i].Lock)
			locked++
		case claim.Admitted:
			if a.op.Reverts != nil && a.op.Reverts.State == InProgress {
				if err := l.learnRevertedEnd(ctx, r, a.op, now); err != nil {
					return nil, err
				}
				continue // It is saved first, and starts with the next commit.
			}
			a.lock = facts[i].Lock
			admitted = append(admitted, a)
		}
	}
	l.readAheadIfFruitless(r, locked > 0 && len(admitted) == 0)
	return admitted, nil
}

// learnRevertedEnd gives a revert's operation the end of the one that it undoes.
// That was in progress when the revert began, and has now freed the lock.
func (l *locks) learnRevertedEnd(ctx context.Context, r *rollout, op *operation, now time.Time) error {
	runtime := op.Runtime.ID
	reverted, err := readReverted(ctx, l.store, &r.committed.header, runtime)
	if err != nil {
		return err
	}
	if ended := reverted[runtime]; ended != nil && ended.State == InProgress {
		return fmt.Errorf("orchestration %q has an operation in progress on runtime %q, but not its lock", r.spec().Reverts, runtime)
	}
	op.Reverts = reverted[runtime]
	if op.Reverts == nil {
		r.move(op, Skipped, fmt.Sprintf("orchestration %q has left nothing to revert on this runtime", r.spec().Reverts), now)
	} else {
		r.changed(op)
	}
	return nil
}

// skipOvertaken skips an operation with those that the order has behind it. They
// are saved first, so that no crash leaves them free to start.
func skipOvertaken(r *rollout, op *operation, by string, now time.Time) {
	for _, later := range r.behind(op) {
		r.move(later, Skipped, fmt.Sprintf("it comes after %s, which the later orchestration %q has overtaken", op.Runtime.ID, by), now)
	}
	r.move(op, Skipped, fmt.Sprintf("overtaken by the later orchestration %q, which has started on this runtime", by), now)
}

func (l *locks) readFacts(ctx context.Context, s *summary, runtimes []string) ([]claim.Facts, error) {
	successors, err := readSuccessors(ctx, l.store, s, runtimes)
	if err != nil {
		return nil, err
	}
	found, err := l.readLocks(ctx, s, runtimes)
	if err != nil {
		return nil, err
	}
	facts := make([]claim.Facts, len(runtimes))
	for i, runtime := range runtimes {
		facts[i] = claim.Facts{Lock: found[i], Successor: successors[runtime]}
	}
	return facts, nil
}

// readLocks returns the locks of proposed starts, and asks the store only if it has to.
func (l *locks) readLocks(ctx context.Context, s *summary, runtimes []string) ([]claim.Lock, error) {
	if l.takesUnread(s) {
		unused := make([]claim.Lock, len(runtimes))
		for i, runtime := range runtimes {
			unused[i] = claim.Unused(runtime)
		}
		return unused, nil
	}
	if previewed, complete := l.preview.take(runtimes); complete {
		return previewed, nil
	}
	return claim.ReadLocks(ctx, l.store, runtimes)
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
		if op.State == Pending && op.keptOut == nil {
			l.stale.push(op)
		}
	}
}
