package policyfeed

import (
	"context"
	"sync"
	"time"

	"github.com/drydock/drydock/orchestration/internal/wake"
)

// A Feed keeps the latest answer of a [Source].
type Feed struct {
	source   *Source
	interval time.Duration
	now      func() time.Time
	asked    wake.Signal

	mu          sync.Mutex
	subscribers map[*Subscription]bool
	// Fetches are numbered from 1. These are the last to have begun, to have been
	// answered, and to have been answered with a policy.
	begun, answered, good int
	policy                Policy // of the good one
	err                   error  // of the answered one
	// When the last answer came, by the monotonic clock and by the manager's.
	answeredAt, answeredByClock time.Time
}

// A Subscription is one owner's use of a feed. It counts only the fetches that
// began after it did, so an owner never acts on a policy from before its time.
type Subscription struct {
	feed   *Feed
	signal wake.Signal
	first  int // the first fetch that counts

	awaiting bool // guarded by the feed's mutex
}

// Answer is what a subscriber knows of the policy.
type Answer struct {
	// Answered is set once a fetch has returned, well or not. Err is the last one's error.
	Answered bool
	Err      error
	// Read is set once a fetch has worked. Policy is from the last that did.
	Read   bool
	Policy Policy
	// Fresh says that the last answer came within the interval, by both clocks.
	Fresh bool

	number int
}

// New returns a feed that fetches once each interval, and reads the manager's clock with now.
func New(source *Source, interval time.Duration, now func() time.Time) *Feed {
	return &Feed{source: source, interval: interval, now: now, asked: wake.NewSignal(), subscribers: map[*Subscription]bool{}}
}

// Run fetches the policy until the context ends.
func (f *Feed) Run(ctx context.Context) {
	if f.source.Func == nil {
		return
	}
	for f.asked.Wait(ctx, f.interval) == nil {
		if f.begin() {
			f.publish(f.source.get(ctx))
		}
	}
}

// begin reports whether anybody has a use for a fetch, and if so counts it.
func (f *Feed) begin() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asked.Lower()
	if len(f.subscribers) == 0 {
		return false
	}
	f.begun++
	return true
}

// publish wakes everybody for a new policy, and when a spell of errors begins or
// ends. The errors' texts are not compared, as they may differ each time.
func (f *Feed) publish(policy Policy, err error) {
	now := f.now()
	f.mu.Lock()
	defer f.mu.Unlock()
	changed := (err == nil) != (f.err == nil) || err == nil && policy.Value != f.policy.Value
	f.answered = f.begun
	f.answeredAt = time.Now()
	f.answeredByClock = now
	f.err = err
	if err == nil {
		f.good = f.begun
		f.policy = policy
	}
	for s := range f.subscribers {
		if changed || s.awaiting {
			s.awaiting = false
			s.signal.Raise()
		}
	}
}

// Subscribe returns a subscription that raises the signal when the answer changes.
func (f *Feed) Subscribe(signal wake.Signal) *Subscription {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := &Subscription{feed: f, signal: signal, first: f.begun + 1}
	f.subscribers[s] = true
	return s
}

// Latest returns what is known at the given time of the manager's clock. A
// fixed policy is always known, and always fresh.
func (s *Subscription) Latest(ctx context.Context, now time.Time) Answer {
	f := s.feed
	if f.source.Func == nil {
		policy, err := f.source.get(ctx)
		return Answer{Answered: true, Err: err, Read: err == nil, Policy: policy, Fresh: true}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	answer := Answer{number: f.answered}
	if f.answered >= s.first {
		answer.Answered = true
		answer.Err = f.err
		answer.Fresh = time.Since(f.answeredAt) < f.interval && now.Sub(f.answeredByClock).Abs() < f.interval
	}
	if f.good >= s.first {
		answer.Read = true
		answer.Policy = f.policy
	}
	return answer
}

// AwaitNext asks for an answer after the given one without delay, and raises
// the subscription's signal when there is one.
func (s *Subscription) AwaitNext(after Answer) {
	f := s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.answered != after.number {
		s.signal.Raise()
		return
	}
	s.awaiting = true
	if onItsWay := f.begun > f.answered && f.begun >= s.first; !onItsWay {
		f.asked.Raise()
	}
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	delete(s.feed.subscribers, s)
}
