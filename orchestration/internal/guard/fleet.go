package guard

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/down"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/hook"
	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/window"
)

// minOverdue is how late a busy process may be in renewing a listing, however short the interval.
const minOverdue = 10 * time.Second

// Listing is the whole fleet in the order of its IDs, as it was at a time. It never changes.
type Listing struct {
	Runtimes []window.Runtime
	At       time.Time
}

// Fleet has one manager's last listing of all runtimes. Whichever of its owners
// finds that the next is due makes that for all. The zero Fleet has none, and is due.
type Fleet struct {
	mu      sync.Mutex
	listing *Listing
	// claimed is set while some owner is listing.
	claimed bool
	// tried is when the last attempt ended.
	tried, due time.Time
	failures   int
	problem    string
}

// FleetState is how a [Fleet] stands.
type FleetState struct {
	// Listing is nil if there is none. It is the same pointer for as long as no label has changed.
	Listing *Listing
	// Due is when to call Claim, or zero while some owner is listing.
	Due time.Time
	// Problem says why the last attempt failed, or is empty.
	Problem string
}

// State returns how it stands.
func (f *Fleet) State() FleetState {
	f.mu.Lock()
	defer f.mu.Unlock()
	state := FleetState{Listing: f.listing, Due: f.due, Problem: f.problem}
	if f.claimed {
		state.Due = time.Time{}
	}
	return state
}

// Claim reports whether a listing is due by the horizon. If so, the caller has
// to make it, and then to call Listed, Failed or Interrupted. A listing that
// is long overdue, as no owner has needed one, is dropped so that nothing is decided from it.
func (f *Fleet) Claim(now, horizon time.Time, interval time.Duration) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.claimed || f.due.After(horizon) && !now.Before(f.tried.Add(-interval)) {
		return false
	}
	overdue := min(now.Sub(f.due), now.Sub(f.tried))
	if overdue > max(interval/10, minOverdue) && f.failures == 0 {
		f.listing = nil
	}
	f.claimed = true
	return true
}

// Listed ends a claim with a listing. The next is due an interval after this one began.
func (f *Fleet) Listed(listing *Listing, now time.Time, interval time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sameLabels := func(a, b window.Runtime) bool { return a.ID == b.ID && maps.Equal(a.Labels, b.Labels) }
	if f.listing == nil || !slices.EqualFunc(f.listing.Runtimes, listing.Runtimes, sameLabels) {
		f.listing = listing
	}
	f.claimed = false
	f.tried = now
	took := max(now.Sub(listing.At), 0) // The clock may have gone back meanwhile.
	f.due = now.Add(interval - took)
	f.failures = 0
	f.problem = ""
}

// Failed ends a claim with an error. The last listing stays in force.
func (f *Fleet) Failed(err error, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.claimed = false
	f.failures++
	f.tried = now
	f.due = now.Add(hook.Backoff(f.failures))
	f.problem = record.Clip(FleetSubject + ": " + err.Error())
}

// Interrupted ends a claim with nothing learnt, so that another owner takes it.
func (f *Fleet) Interrupted() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.claimed = false
}

// FleetSubject begins the sentence about a listing that fails.
const FleetSubject = "the whole fleet cannot be listed for the guards"

// surveyKey names the record that tells readers, who have no resolver, what the last listing showed.
const surveyKey = "survey"

type surveyRecord struct {
	record.Stamp
	*down.Survey
}

// NeedsFormat implements [record.Demanding].
func (*surveyRecord) NeedsFormat() record.Format { return Format }

// saveSurvey stores a survey unless its JSON is what was last stored, and
// returns what now is. It decides nothing, so it gives way to another writer.
func saveSurvey(ctx context.Context, store storage.Store, survey *down.Survey, last []byte) ([]byte, error) {
	value := &surveyRecord{Survey: survey}
	data, err := record.Encode(value)
	if err != nil || bytes.Equal(data, last) || len(data) > storage.MaxValueSize {
		return last, err
	}
	found, err := record.Fetch(ctx, store, surveyKey)
	if err != nil {
		return last, err
	}
	if bytes.Equal(data, found[surveyKey].Value) {
		return data, nil
	}
	var w record.Writes
	w.Put(surveyKey, found[surveyKey].Version, "", value)
	if err := w.Commit().Send(ctx, store); err != nil && !record.Conflicted(err) {
		return last, err
	}
	return data, nil
}

// Read returns the guards of a policy as the store has their facts, for a reader.
func Read(ctx context.Context, store storage.Store, policy *window.Policy) (*down.Census, error) {
	found, err := record.Fetch(ctx, store, surveyKey)
	if err != nil {
		return nil, err
	}
	var r surveyRecord
	if stored, ok := found[surveyKey]; ok {
		r.Survey = new(down.Survey)
		if err := record.Decode(stored, record.NewestFormat, &r); err != nil {
			return nil, err
		}
	}
	return ReadWith(ctx, store, policy, r.Survey)
}

// ReadWith is [Read] for a reader who has surveyed the fleet itself.
func ReadWith(ctx context.Context, store storage.Store, policy *window.Policy, survey *down.Survey) (*down.Census, error) {
	guards := down.NewCensus(policy, survey)
	for d, err := range Scan(ctx, store) {
		if err != nil {
			return nil, err
		}
		guards.Set(d.Runtime, d.Condition)
	}
	return guards, nil
}
