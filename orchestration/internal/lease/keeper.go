package lease

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/wake"
	"github.com/drydock/drydock/storage"
)

const (
	// perCommit is how many leases one commit renews.
	perCommit = 1000
	// splitInto is the number of parts into which a commit that hangs is split.
	// Three rounds single a blocked lease out, well before the others' terms end.
	splitInto = 10
)

// A Keeper renews leases, three times in each duration. It runs on a goroutine
// of its own, so that nothing an owner or users' code does makes one run out.
type Keeper struct {
	store    storage.Store
	duration time.Duration
	now      func() time.Time
	changed  wake.Signal // due has moved forward

	mu   sync.Mutex
	held map[*Lease]*upkeep
	due  time.Time     // of the next renewal, or zero if there is none
	took time.Duration // the last commit of several leases that worked
}

// upkeep is where the renewing of one lease stands.
type upkeep struct {
	due      time.Time
	renewing bool
	// apart gives it a commit of its own until one works, as its row may be blocked.
	apart bool
}

// NewKeeper returns a keeper of leases that have the given duration. It reads
// the manager's clock with now, only to tell readers.
func NewKeeper(store storage.Store, duration time.Duration, now func() time.Time) *Keeper {
	return &Keeper{store: store, duration: duration, now: now, changed: wake.NewSignal(), held: map[*Lease]*upkeep{}}
}

// Hold begins to renew a lease that was taken. The contexts of its terms derive
// from parent. The signal is raised when a term begins, and when the lease is lost.
func (k *Keeper) Hold(parent context.Context, l *Lease, changed wake.Signal) {
	l.parent = parent
	l.changed = changed
	taken := l.renewed
	l.extend(taken)

	k.mu.Lock()
	defer k.mu.Unlock()
	k.held[l] = &upkeep{}
	k.schedule(k.held[l], taken.Add(k.duration/3))
}

// Release frees a lease, so that another replica can take it at once. Back is
// when this manager means to take it again, or zero.
func (k *Keeper) Release(ctx context.Context, l *Lease, back time.Time) error {
	now := k.now()
	_, err := k.letGo(ctx, l, func(w *record.Writes, key string, version storage.Version, lease Record) storage.Version {
		lease.Owner = ""
		lease.Seen = now
		lease.Back = back
		return w.Put(key, version, "", &lease)
	})
	if err != nil {
		return fmt.Errorf("cannot release the lease: %w", err)
	}
	return nil
}

// Remove deletes the lease of an orchestration that needs no more driving,
// provided that another record still has the given version. It reports whether
// it did. If not, it releases the lease.
func (k *Keeper) Remove(ctx context.Context, l *Lease, unchanged string, at storage.Version) (removed bool, err error) {
	removed, _ = k.letGo(ctx, l, func(w *record.Writes, key string, version storage.Version, _ Record) storage.Version {
		w.Delete(key, version)
		w.Check(unchanged, at)
		return 0
	})
	if removed {
		return true, nil
	}
	return false, k.Release(ctx, l, k.now())
}

// letGo stops renewing a lease, and makes a last change of it unless it is lost.
func (k *Keeper) letGo(ctx context.Context, l *Lease, last change) (changed bool, err error) {
	k.mu.Lock()
	delete(k.held, l)
	k.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, k.duration)
	defer cancel()
	l.stopRenewing(ctx)
	if l.Lost() {
		return false, nil
	}
	written, err := rewrite(ctx, k.store, []*Lease{l}, last)
	return len(written) == 1, err
}

// Run renews the leases that are held, until the context ends.
func (k *Keeper) Run(ctx context.Context) {
	var renewals sync.WaitGroup
	defer renewals.Wait()
	for k.changed.Wait(ctx, k.untilDue()) == nil {
		for _, group := range k.takeDue() {
			renewals.Go(func() {
				if k.renew(ctx, group, k.hangsAfter()) == hung {
					k.split(ctx, group)
				}
			})
		}
	}
}

func (k *Keeper) schedule(u *upkeep, due time.Time) {
	u.due = due
	if k.due.IsZero() || due.Before(k.due) {
		k.due = due
		k.changed.Raise()
	}
}

func (k *Keeper) untilDue() time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.due.IsZero() {
		return k.duration
	}
	return time.Until(k.due)
}

// takeDue returns the leases to renew now, a group for each commit. Those that
// are nearly due come along, so that leases taken at different times fall into step.
func (k *Keeper) takeDue() (groups [][]*Lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.due.IsZero() || time.Until(k.due) > 0 {
		return nil
	}
	k.due = time.Time{}
	var together []*Lease
	for _, l := range slices.Collect(maps.Keys(k.held)) {
		switch u := k.held[l]; {
		case u.renewing:
		case time.Until(u.due) > k.duration/6:
			k.schedule(u, u.due)
		case u.apart:
			u.renewing = true
			groups = append(groups, []*Lease{l})
		default:
			u.renewing = true
			together = append(together, l)
		}
	}
	return slices.AppendSeq(groups, slices.Chunk(together, perCommit))
}

// hangsAfter is how long a commit of several leases may take before it is split.
func (k *Keeper) hangsAfter() time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	return max(k.duration/8, 2*k.took)
}

// outcome is what became of a renewal.
type outcome int

const (
	answered outcome = iota // well or not; the next renewal is scheduled
	hung                    // the caller must renew the leases in another way
)

// renew makes one commit for a group. A single lease cannot be split, so it
// never counts as hung, and gets its whole duration whatever the limit is.
func (k *Keeper) renew(ctx context.Context, group []*Lease, limit time.Duration) outcome {
	if len(group) == 1 {
		limit = k.duration
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	done := make(chan struct{})
	defer close(done)
	wanted := slices.DeleteFunc(slices.Clone(group), func(l *Lease) bool { return !l.joinRenewal(done) })

	sent, now := time.Now(), k.now()
	renewed, err := rewrite(ctx, k.store, wanted, func(w *record.Writes, key string, version storage.Version, lease Record) storage.Version {
		lease.Seen = now
		return w.Put(key, version, "", &lease)
	})
	timedOut := err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
	if timedOut && limit < k.duration {
		return hung
	}
	for _, l := range renewed {
		l.extend(sent)
	}
	k.reschedule(group, sent, err)
	return answered
}

// reschedule sets the next renewal of a group whose commit has been answered.
func (k *Keeper) reschedule(group []*Lease, sent time.Time, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	due := sent.Add(k.duration / 3)
	if err != nil {
		due = time.Now().Add(k.duration / 15)
	} else if len(group) > 1 {
		k.took = time.Since(sent)
	}
	for _, l := range group {
		if l.Lost() {
			delete(k.held, l)
		}
		if u := k.held[l]; u != nil {
			u.renewing = false
			u.apart = err != nil && len(group) == 1
			k.schedule(u, due)
		}
	}
}

// split renews in parts a group whose commit hung, so that a row which another
// transaction has blocked holds up only its own lease.
func (k *Keeper) split(ctx context.Context, group []*Lease) {
	parts := slices.Collect(slices.Chunk(group, (len(group)+splitInto-1)/splitInto))
	outcomes := make([]outcome, len(parts))
	var renewals sync.WaitGroup
	defer renewals.Wait()
	for i, part := range parts {
		renewals.Go(func() { outcomes[i] = k.renew(ctx, part, k.hangsAfter()) })
	}
	renewals.Wait()

	if !slices.Contains(outcomes, answered) {
		// No row is to blame. The store is slow, and more commits would slow it further.
		k.renew(ctx, group, k.duration)
		return
	}
	for i, part := range parts {
		if outcomes[i] == hung {
			renewals.Go(func() { k.split(ctx, part) })
		}
	}
}
