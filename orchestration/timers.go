package orchestration

import (
	"container/heap"
	"time"
)

// bookkeeping is what only the owner knows about a task.
type bookkeeping struct {
	replaced []attempt // earlier attempts, to be saved as history
	lock     *lock     // as stored, while this task holds it
	call     *call

	due   time.Time
	timer int // its place in the timers, plus one

	look       int32 // the last look of the resolver that listed it
	queues     queue
	dirty      bool
	newsworthy bool // its next save is an event, whatever its state
}

// queue marks a task as being in one of the driver's queues, so that it joins only once.
type queue uint8

const (
	inUnsaved queue = 1 << iota
	inReady
	inUnreviewed
	inOutbox
)

func (t *task) join(tasks *[]*task, q queue) {
	if t.queues&q == 0 {
		t.queues |= q
		*tasks = append(*tasks, t)
	}
}

// sift takes out of a queue the tasks that are not to be kept.
func sift(tasks *[]*task, q queue, keep func(*task) bool) {
	kept := (*tasks)[:0]
	for _, t := range *tasks {
		if keep(t) {
			kept = append(kept, t)
		} else {
			t.queues &^= q
		}
	}
	*tasks = kept
}

// timers is a heap of tasks by when the owner must next look at them.
type timers []*task

func (h timers) Len() int           { return len(h) }
func (h timers) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h timers) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timer, h[j].timer = i+1, j+1
}

func (h *timers) Push(x any) {
	t := x.(*task)
	*h = append(*h, t)
	t.timer = len(*h)
}

func (h *timers) Pop() any {
	t := (*h)[len(*h)-1]
	*h, t.timer = (*h)[:len(*h)-1], 0
	return t
}

// set moves a task's timer. The zero time stops it.
func (h *timers) set(t *task, due time.Time) {
	if t.timer > 0 {
		heap.Remove(h, t.timer-1)
	}
	if t.due = due; !due.IsZero() {
		heap.Push(h, t)
	}
}

func (h timers) next() time.Time {
	if len(h) == 0 {
		return time.Time{}
	}
	return h[0].due
}

// ring acts on the timers that are due.
func (d *driver) ring(now time.Time) {
	for len(d.timers) > 0 && !d.timers[0].due.After(now) {
		switch t := heap.Pop(&d.timers).(*task); {
		case t.State == Pending:
			t.join(&d.unreviewed, inUnreviewed) // It has missed the window of its notice.
		case t.call != nil:
			t.call.cancel(ErrTimeout)
		default:
			t.join(&d.ready, inReady)
		}
	}
}

// arm sets the timer of a task in progress, for its next call or its timeout.
func (d *driver) arm(t *task) {
	var due time.Time
	switch {
	case t.State != InProgress:
	case t.call == nil:
		due = soonest(latest(t.NextCall, time.Unix(0, 0)), d.deadline(t))
	case !t.call.last:
		due = d.deadline(t)
	}
	d.timers.set(t, due)
}
