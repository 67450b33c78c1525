// Package watch is one poll of the store for a whole manager.
//
// Each owner subscribes to the few records that other processes may change
// under it. The [Watcher] reads them all together, compares only their
// versions, and wakes the owners whose records have changed. It looks at the
// clock in the same round, as that may jump while an owner sleeps.
package watch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/internal/sleep"
	"github.com/drydock/drydock/orchestration/internal/wake"
	"github.com/drydock/drydock/storage"
)

// Config sets a [Watcher] up.
type Config struct {
	Store    storage.Store
	Interval time.Duration
	Now      func() time.Time
	Log      logr.Logger
	// Also is whatever else the manager polls, in the same rounds.
	Also func(context.Context) error
}

// A Watcher polls on behalf of its subscriptions.
type Watcher struct {
	config Config

	mu     sync.Mutex
	all    map[*Subscription]bool
	byKey  map[string]map[*Subscription]storage.Version // the version that each has last been told of
	sorted []string                                     // the keys of byKey, or nil if they have changed
}

// A Subscription is what one owner watches.
type Subscription struct {
	watcher *Watcher
	signal  wake.Signal

	// The watcher's mutex guards these.
	keys    map[string]bool
	changes record.Found
	asleep  time.Time // by the clock, when the owner went to sleep
	alarm   time.Time
}

// New returns a watcher with no subscriptions.
func New(config Config) *Watcher {
	return &Watcher{config: config, all: map[*Subscription]bool{}, byKey: map[string]map[*Subscription]storage.Version{}}
}

// Run polls once each interval, until the context ends.
func (w *Watcher) Run(ctx context.Context) {
	failing := false
	for delay := w.config.Interval; sleep.For(ctx, delay) == nil; {
		began := time.Now()
		w.checkAlarms()
		err := w.poll(ctx, w.keys())
		if err == nil {
			err = w.config.Also(ctx)
		}
		if err != nil && !failing && ctx.Err() == nil {
			w.config.Log.Error(err, "Cannot poll the store; controls are noticed when it is back")
		}
		failing = err != nil
		delay = max(w.config.Interval-time.Since(began), w.config.Interval/2)
	}
}

func (w *Watcher) checkAlarms() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.config.Now()
	for s := range w.all {
		if now.Before(s.asleep) || !s.alarm.IsZero() && !now.Before(s.alarm) {
			s.signal.Raise()
		}
	}
}

func (w *Watcher) keys() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sorted == nil {
		w.sorted = slices.Sorted(maps.Keys(w.byKey))
	}
	return w.sorted
}

func (w *Watcher) poll(ctx context.Context, keys []string) error {
	for page := range slices.Chunk(keys, record.PageSize) {
		records, err := w.config.Store.List(ctx, storage.Query{Keys: page})
		if err != nil {
			return err
		}
		w.mu.Lock()
		// Both are in the order of their keys.
		for _, key := range page {
			found := storage.Record{Key: key}
			if len(records) > 0 && records[0].Key == key {
				found = records[0]
				records = records[1:]
			}
			w.tell(found)
		}
		w.mu.Unlock()
	}
	return nil
}

// Announce tells of a record that this process has written, sooner than the next poll would.
func (w *Watcher) Announce(r storage.Record) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tell(r)
}

func (w *Watcher) tell(r storage.Record) {
	watchers := w.byKey[r.Key]
	for s, version := range watchers {
		if version == r.Version {
			continue
		}
		watchers[s] = r.Version
		if s.changes == nil {
			s.changes = record.Found{}
		}
		s.changes[r.Key] = r
		s.signal.Raise()
	}
}

// Subscribe returns a subscription to nothing yet, which raises the signal when it has news.
func (w *Watcher) Subscribe(signal wake.Signal) *Subscription {
	s := &Subscription{watcher: w, signal: signal, keys: map[string]bool{}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.all[s] = true
	return s
}

// Unknown is the version to watch from if the record's first reading is to count as a change.
const Unknown storage.Version = -1

// Watch reports a record once its version differs from the given one, and at
// each change after that. It does nothing if the key is watched already.
func (s *Subscription) Watch(key string, known storage.Version) {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.keys[key] {
		return
	}
	if w.byKey[key] == nil {
		w.byKey[key] = map[*Subscription]storage.Version{}
		w.sorted = nil
	}
	w.byKey[key][s] = known
	s.keys[key] = true
}

// Unwatch undoes [Subscription.Watch].
func (s *Subscription) Unwatch(key string) {
	w := s.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	s.unwatch(key)
}

func (s *Subscription) unwatch(key string) {
	w := s.watcher
	delete(s.keys, key)
	delete(w.byKey[key], s)
	if len(w.byKey[key]) == 0 {
		delete(w.byKey, key)
		w.sorted = nil
	}
}

// Poll reads some of the watched records now, and does not wait for the next round.
func (s *Subscription) Poll(ctx context.Context, keys []string) error {
	return s.watcher.poll(ctx, slices.Sorted(slices.Values(keys)))
}

// Changes returns the records that have changed since it was last called. One
// that is gone has the version zero. A slow poll may report an older version
// after a newer one, and the next poll then corrects it.
func (s *Subscription) Changes() record.Found {
	s.watcher.mu.Lock()
	defer s.watcher.mu.Unlock()
	changes := s.changes
	s.changes = nil
	return changes
}

// SetAlarm raises the signal once the clock has reached a time, unless that is
// zero, or has gone back to before now.
func (s *Subscription) SetAlarm(now, alarm time.Time) {
	s.watcher.mu.Lock()
	defer s.watcher.mu.Unlock()
	s.asleep = now
	s.alarm = alarm
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.watcher.mu.Lock()
	defer s.watcher.mu.Unlock()
	for key := range s.keys {
		s.unwatch(key)
	}
	delete(s.watcher.all, s)
}
