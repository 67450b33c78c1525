package orchestration

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/record"
)

// overdueAfter is how many poll intervals an owner stays parked with no call of
// Reconcile. A controller that is still interested calls far sooner.
const overdueAfter = 20 * longestSleep

// parking keeps owners between calls of Reconcile, by their orchestrations' IDs.
// That only saves loading them again, unless one has an answer that is not committed.
type parking struct {
	mu      sync.Mutex
	owners  map[string]*parkedOwner
	checked time.Time // when dropDeleted last looked, by the monotonic clock
}

type parkedOwner struct {
	owner  *owner
	expiry *time.Timer // nil if it must be kept
}

// put parks an owner, and drops it after a time if all that it knows is in the store.
func (p *parking) put(o *owner, expiry time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.owners == nil {
		p.owners = map[string]*parkedOwner{}
	}
	p.remove(o.id)
	parked := &parkedOwner{owner: o}
	p.owners[o.id] = parked
	if o.calls.idle() && !o.commits.unsettled() && o.rollout.working.unsaved.len() == 0 {
		parked.expiry = time.AfterFunc(expiry, func() { p.drop(parked) })
	}
}

// take removes an owner and returns it, or nil if there is none.
func (p *parking) take(id string) *owner {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.remove(id)
}

// drop removes an owner, unless it has been taken since it was parked.
func (p *parking) drop(parked *parkedOwner) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if id := parked.owner.id; p.owners[id] == parked {
		p.remove(id)
	}
}

func (p *parking) remove(id string) *owner {
	parked := p.owners[id]
	if parked == nil {
		return nil
	}
	delete(p.owners, id)
	if parked.expiry != nil {
		parked.expiry.Stop()
	}
	return parked.owner
}

// dueForCheck returns all the parked owners, or none if it has done so within the interval.
func (p *parking) dueForCheck(interval time.Duration) []*parkedOwner {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.owners) == 0 || time.Since(p.checked) < interval {
		return nil
	}
	p.checked = time.Now()
	return slices.Collect(maps.Values(p.owners))
}

// dropDeleted frees the memory of orchestrations that another manager has
// deleted, for which Reconcile may never be called again. After an error, a later call does.
func (m *Manager) dropDeleted(ctx context.Context) {
	all := m.parked.dueForCheck(m.config.PollInterval)
	keys := make([]string, len(all))
	for i, parked := range all {
		keys[i] = inboxTable.Key(parked.owner.id)
	}
	found, err := record.Fetch(ctx, m.store, keys...)
	if err != nil {
		return
	}
	for i, parked := range all {
		if _, exists := found[keys[i]]; !exists {
			m.parked.drop(parked)
		}
	}
}
