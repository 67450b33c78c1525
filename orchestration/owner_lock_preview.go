package orchestration

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

const (
	// Locks are read early only while commits have at least previewMinStarts
	// starts and follow each other within previewMaxGap.
	previewMinStarts = 4
	previewMaxGap    = 250 * time.Millisecond

	// previewReach is how many times the number of its starts the preview looks
	// beyond a batch. Limits, guards and other schedules spread the next starts out.
	previewReach = 8
	// previewMaxLocks bounds the locks that pile up for operations which do not start.
	previewMaxLocks = 20_000
)

// lockPreview has the locks of the operations that are likely to start next.
// They are read while a commit is on its way, so a busy rollout waits for the
// store once in a step and not twice.
//
// A lock may change after it was read. The commit that takes it is then
// refused, as it would be for a lock that was read a moment before.
type lockPreview struct {
	// locks has only free ones, by runtime.
	locks map[string]claim.Lock
	// lastStarts is when the last batch with starts was sent, by the monotonic clock.
	lastStarts time.Time
	reading    sync.WaitGroup
}

// begin starts to read the locks that the batch after b is likely to take. No other
// method may be called until p.reading is done.
func (p *lockPreview) begin(ctx context.Context, store storage.Store, r *rollout, b *batch) {
	busy := p.busy()
	if b.starts > 0 {
		p.lastStarts = time.Now()
	}
	if !busy || len(p.locks) > previewMaxLocks {
		p.locks = nil
	}
	if !busy || b.starts < previewMinStarts {
		return
	}
	if p.locks == nil {
		p.locks = map[string]claim.Lock{}
	}
	runtimes := p.likelyNext(r, b)
	p.reading.Go(func() {
		locks, _ := claim.ReadLocks(ctx, store, runtimes) // What could not be read now is read when it is needed.
		for i, lock := range locks {
			if lock.IsFree() {
				p.locks[runtimes[i]] = lock
			}
		}
	})
}

func (p *lockPreview) busy() bool { return time.Since(p.lastStarts) < previewMaxGap }

// likelyNext returns the runtimes whose locks are worth reading. The strategy
// takes the operations of a schedule by ID, which is mostly their order in the
// rollout. So those are likely that closely follow a start with the same schedule.
func (p *lockPreview) likelyNext(r *rollout, b *batch) (runtimes []string) {
	starts := map[*window.Schedule][]int{}
	for _, s := range b.saves[len(b.saves)-b.starts:] {
		starts[s.op.schedule] = append(starts[s.op.schedule], int(s.op.index))
	}
	for schedule, indexes := range starts {
		slices.Sort(indexes)
		next := 0
		for _, start := range indexes {
			end := min(start+previewReach*b.starts, len(r.operations))
			for next = max(next, start); next < end; next++ {
				op := r.operations[next]
				if op.schedule != schedule || op.committed.state != Pending {
					continue
				}
				_, starting := slices.BinarySearch(indexes, next)
				if _, has := p.locks[op.Runtime.ID]; !has && !starting {
					runtimes = append(runtimes, op.Runtime.ID)
				}
			}
		}
	}
	return runtimes
}

// take returns the runtimes' locks, and forgets them. It reports false unless it had them all.
func (p *lockPreview) take(runtimes []string) (locks []claim.Lock, complete bool) {
	locks = make([]claim.Lock, 0, len(runtimes))
	for _, runtime := range runtimes {
		if lock, has := p.locks[runtime]; has {
			locks = append(locks, lock)
			delete(p.locks, runtime)
		}
	}
	return locks, len(locks) == len(runtimes) && p.busy()
}
