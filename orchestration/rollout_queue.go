package orchestration

import (
	"container/heap"
	"iter"
	"time"
)

// A queue is a set of operations, in the order in which they were pushed. The zero queue is empty.
type queue struct {
	order   []*operation       // has nil where one was removed, but never first
	dropped int                // how many have left the front of order
	place   map[*operation]int // in order, counting those dropped
}

func (q *queue) len() int { return len(q.place) }

func (q *queue) has(op *operation) bool {
	_, ok := q.place[op]
	return ok
}

// push does nothing if the operation is in the queue.
func (q *queue) push(op *operation) {
	if q.has(op) {
		return
	}
	if q.place == nil {
		q.place = map[*operation]int{}
	}
	q.place[op] = q.dropped + len(q.order)
	q.order = append(q.order, op)
}

// remove does nothing if the operation is not in the queue.
func (q *queue) remove(op *operation) {
	place, ok := q.place[op]
	if !ok {
		return
	}
	delete(q.place, op)
	q.order[place-q.dropped] = nil
	for len(q.order) > 0 && q.order[0] == nil {
		q.order = q.order[1:]
		q.dropped++
	}
	if len(q.order) == 0 && q.dropped > 4096 {
		*q = queue{} // A map keeps the memory of the most that it ever had.
	}
}

// all yields the operations in order. The loop's body may remove, but not push.
func (q *queue) all() iter.Seq[*operation] {
	return func(yield func(*operation) bool) {
		for _, op := range q.order {
			if op != nil && !yield(op) {
				return
			}
		}
	}
}

// first returns the first operations, at most n of them.
func (q *queue) first(n int) []*operation {
	operations := make([]*operation, 0, min(n, q.len()))
	for op := range q.all() {
		if len(operations) == n {
			break
		}
		operations = append(operations, op)
	}
	return operations
}

// timers has, for some operations, the time at which to look at them again. The zero timers has none.
type timers struct {
	heap timerHeap
	of   map[*operation]*timer
}

type timer struct {
	op    *operation
	due   time.Time
	index int // in the heap
}

// set moves an operation's timer. The zero time stops it.
func (t *timers) set(op *operation, due time.Time) {
	if old := t.of[op]; old != nil {
		heap.Remove(&t.heap, old.index)
		delete(t.of, op)
	}
	if due.IsZero() {
		return
	}
	if t.of == nil {
		t.of = map[*operation]*timer{}
	}
	t.of[op] = &timer{op: op, due: due}
	heap.Push(&t.heap, t.of[op])
}

// next is the time of the first timer, or zero.
func (t *timers) next() time.Time {
	if len(t.heap) == 0 {
		return time.Time{}
	}
	return t.heap[0].due
}

// takeDue stops the timers whose time has come, and returns their operations.
func (t *timers) takeDue(now time.Time) (due []*operation) {
	for len(t.heap) > 0 && !t.heap[0].due.After(now) {
		op := t.heap[0].op
		t.set(op, time.Time{})
		due = append(due, op)
	}
	return due
}

type timerHeap []*timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].due.Before(h[j].due) }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index = i
	h[j].index = j
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
