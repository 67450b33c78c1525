package orchestration

import (
	"sync"
	"time"
)

// mailbox carries letters from the goroutines that run users' code to the
// driver. A letter is a function for the driver to call. Posting never blocks.
type mailbox struct {
	bell     chan struct{} // rung by each letter
	lastBell chan struct{} // rung when no more are awaited

	mu      sync.Mutex
	letters []func()
	awaited int
}

// A ticket stands for one awaited letter.
type ticket struct{ used bool }

func newMailbox() *mailbox {
	return &mailbox{bell: make(chan struct{}, 1), lastBell: make(chan struct{}, 1)}
}

func (b *mailbox) expect() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.awaited++
}

// post uses a ticket up. A second letter on one ticket is dropped.
func (b *mailbox) post(t *ticket, letter func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t.used {
		return
	}
	t.used, b.letters = true, append(b.letters, letter)
	if b.awaited--; b.awaited == 0 {
		ring(b.lastBell)
	}
	ring(b.bell)
}

// open calls the letters that have come, in order.
func (b *mailbox) open() {
	b.mu.Lock()
	letters := b.letters
	b.letters = nil
	b.mu.Unlock()
	for _, letter := range letters {
		letter()
	}
}

// quiet reports whether no letter is awaited.
func (b *mailbox) quiet() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.awaited == 0
}

// idle reports whether no letter is awaited or unopened.
func (b *mailbox) idle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.awaited == 0 && len(b.letters) == 0
}

func (b *mailbox) awaitAll() {
	for !b.quiet() {
		<-b.lastBell
	}
}

// linger is awaitAll with a limit.
func (b *mailbox) linger(limit time.Duration) {
	if limit <= 0 || b.quiet() {
		return
	}
	timeout := time.After(limit)
	for !b.quiet() {
		select {
		case <-b.lastBell:
		case <-timeout:
			return
		}
	}
}
