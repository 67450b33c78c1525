package kubernetes

import (
	"slices"
	"sync"

	"github.com/drydock/drydock/storage"
)

// A commit is a call of [Store.Commit] that changes something.
type commit struct {
	writes  []storage.Write
	changes layer
	result  chan error // has room for the one result
}

// A queue holds the commits that wait while another is being written. They then
// share one swap, so the API server's pace limits swaps and not commits.
type queue struct {
	mu      sync.Mutex
	waiting []*commit
}

func (q *queue) add(c *commit) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, c)
}

// withdraw removes a commit, if it has not been taken.
func (q *queue) withdraw(c *commit) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(other *commit) bool { return other == c })
}

func (q *queue) takeAll() []*commit {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.waiting
	q.waiting = nil
	return batch
}
