package guard

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/wake"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// sweepLimit is how many records of runtimes whose rests are over one commit deletes.
const sweepLimit = 5000

// A Ledger is one manager's copy of the [Down] records, counted under its policy.
// All its owners share it, and change it in turns.
type Ledger struct {
	store storage.Store
	now   func() time.Time
	turn  *semaphore.Weighted
	// readLongestRest asks the store for the longest rest that any guard has had.
	readLongestRest func(context.Context) (time.Duration, error)

	// Only the holder of the turn uses these.
	version     storage.Version // the shared one, as last read or written
	longestRest time.Duration
	savedSurvey []byte

	// Changing records takes both the turn and the mutex, and reading them either.
	mu      sync.Mutex
	records map[string]Down
	// trusted is unset if the records have to be read again. unchecked is set if it is time to ask whether they do.
	trusted, unchecked bool

	// guards counts the records under the policy and the listing. unsaved is its survey, until that is stored.
	guards  *down.Census
	policy  *window.Policy
	listing *Listing
	unsaved *down.Survey

	revision int // counts the changes of all the above
	waiting  map[wake.Signal]bool
}

// NewLedger returns a ledger that has read nothing yet.
func NewLedger(store storage.Store, now func() time.Time, readLongestRest func(context.Context) (time.Duration, error)) *Ledger {
	return &Ledger{
		store: store, now: now, readLongestRest: readLongestRest,
		turn: semaphore.NewWeighted(1), records: map[string]Down{}, waiting: map[wake.Signal]bool{},
	}
}

// Guards returns the guards of a policy over a listing, which may be nil. It
// returns the same ones for as long as it is given the same pointers, and keeps them up to date.
func (l *Ledger) Guards(policy *window.Policy, listing *Listing) *down.Census {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.guards != nil && policy == l.policy && listing == l.listing {
		return l.guards
	}
	// Operations that were in progress before the first guard are counted without a swap of the version.
	l.trusted = l.trusted && policy == l.policy
	l.policy = policy
	l.listing = listing
	l.unsaved = nil
	if listing != nil {
		l.unsaved = down.NewSurvey(policy, listing.Runtimes, listing.At)
	}
	l.guards = down.NewCensus(policy, l.unsaved)
	for runtime, d := range l.records {
		l.guards.Set(runtime, d.Condition)
	}
	l.changed()
	return l.guards
}

// Revision is a number that rises whenever a waiting operation may have become free to start.
func (l *Ledger) Revision() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.revision
}

// AwaitChange raises the signal once, when the revision is past the given one.
func (l *Ledger) AwaitChange(signal wake.Signal, revision int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revision != revision {
		signal.Raise()
		return
	}
	l.waiting[signal] = true
}

// StopAwaiting undoes [Ledger.AwaitChange].
func (l *Ledger) StopAwaiting(signal wake.Signal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.waiting, signal)
}

// Changed wakes those who await a change, as after a new listing.
func (l *Ledger) Changed() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changed()
}

func (l *Ledger) changed() {
	l.revision++
	for signal := range l.waiting {
		signal.Raise()
	}
	clear(l.waiting)
}

// CheckSoon has the next turn ask the store whether others have changed the records.
func (l *Ledger) CheckSoon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unchecked = true
}

// IsBehind reports whether the next turn has something to read or to store.
func (l *Ledger) IsBehind() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.trusted || l.unchecked || l.unsaved != nil
}

// Poll looks for the changes of other processes, if anything is down or anybody
// waits. If the turn is taken, it leaves that to the next holder.
func (l *Ledger) Poll(ctx context.Context) error {
	l.mu.Lock()
	inUse := len(l.records) > 0 || len(l.waiting) > 0
	l.unchecked = l.unchecked || inUse
	l.mu.Unlock()
	if !inUse || !l.turn.TryAcquire(1) {
		return nil
	}
	defer l.turn.Release(1)
	return l.catchUp(ctx)
}

// catchUp needs the turn.
func (l *Ledger) catchUp(ctx context.Context) (err error) {
	l.mu.Lock()
	trusted, unchecked, survey := l.trusted, l.unchecked, l.unsaved
	l.trusted = true
	l.unchecked = false
	l.unsaved = nil
	l.mu.Unlock()

	if trusted && unchecked {
		trusted, err = l.agreesWithStore(ctx)
	}
	if err == nil && !trusted {
		err = l.read(ctx)
	}
	if err == nil && unchecked {
		err = l.sweep(ctx)
	}
	if err == nil && survey != nil {
		l.savedSurvey, err = saveSurvey(ctx, l.store, survey.ForReaders(l.conditions), l.savedSurvey)
	}
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.trusted = false
		if l.unsaved == nil {
			l.unsaved = survey
		}
	}
	return err
}

// conditions needs the turn.
func (l *Ledger) conditions(yield func(string, down.Condition) bool) {
	for runtime, d := range l.records {
		if !yield(runtime, d.Condition) {
			return
		}
	}
}

// agreesWithStore reports whether no record has changed. A start swaps the
// version, and every other change shows in the counts of the tags.
func (l *Ledger) agreesWithStore(ctx context.Context) (bool, error) {
	stored, err := l.store.Count(ctx, downTable.Prefix())
	if err != nil {
		return false, err
	}
	found, err := record.Fetch(ctx, l.store, versionKey)
	if err != nil {
		return false, err
	}
	known := map[string]int{}
	for _, d := range l.records {
		known[d.tag]++
	}
	if l.version != 0 {
		known[""]++
	}
	return found[versionKey].Version == l.version && maps.Equal(stored, known), nil
}

// read lists the records, and decodes those that have changed.
func (l *Ledger) read(ctx context.Context) error {
	var version storage.Version
	var changed []Down
	found := make(map[string]bool, len(l.records))
	for stored, err := range record.Scan(ctx, l.store, storage.Query{Prefix: downTable.Prefix()}) {
		if err != nil {
			return err
		}
		if stored.Key == versionKey {
			version = stored.Version
			continue
		}
		runtime := record.LastPart(stored.Key)
		found[runtime] = true
		if l.records[runtime].version != stored.Version {
			d, err := decodeDown(stored)
			if err != nil {
				return err
			}
			changed = append(changed, d)
		}
	}
	for runtime := range l.records {
		if !found[runtime] {
			changed = append(changed, Down{Runtime: runtime})
		}
	}
	l.version = version
	for _, d := range changed {
		l.set(d)
	}
	if len(changed) > 0 {
		l.Changed()
	}
	return nil
}

// set needs the turn.
func (l *Ledger) set(d Down) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if d.version == 0 {
		delete(l.records, d.Runtime)
	} else {
		l.records[d.Runtime] = d
	}
	if l.guards != nil {
		l.guards.Set(d.Runtime, d.Condition)
	}
}

// sweep deletes the records of runtimes whose rests are over.
func (l *Ledger) sweep(ctx context.Context) error {
	now := l.now()
	if !l.anyIsUp(now) {
		return nil
	}
	// Another manager may have a guard with a longer rest than this one has heard of.
	longestRest, err := l.readLongestRest(ctx)
	if err != nil {
		return err
	}
	l.longestRest = max(l.longestRest, longestRest)

	var w record.Writes
	var swept []Down
	for _, d := range l.records {
		if d.IsUp(l.longestRest, now) && len(swept) < sweepLimit {
			swept = append(swept, d.Become(&w, down.Condition{}, l.longestRest, now))
		}
	}
	if len(swept) == 0 {
		return nil
	}
	if err := w.Commit().Send(ctx, l.store); record.Conflicted(err) {
		return l.read(ctx)
	} else if err != nil {
		return err
	}
	for _, d := range swept {
		l.set(d)
	}
	l.Changed()
	return nil
}

// anyIsUp needs the turn.
func (l *Ledger) anyIsUp(now time.Time) bool {
	for _, d := range l.records {
		if d.IsUp(l.longestRest, now) {
			return true
		}
	}
	return false
}
