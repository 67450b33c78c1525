package orchestration

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/storage"
)

// leaseRecord exists for as long as an orchestration needs driving, so listing
// the leases finds all the work, however many orchestrations have finished.
type leaseRecord struct {
	stamp
	Kind string `json:"kind,omitempty"`
	// Owner is empty while it is free.
	Owner string `json:"owner,omitempty"`
	// Duration is the owner's, as replicas may be configured differently.
	Duration time.Duration `json:"duration,omitempty"`
}

// sightings remember since when each lease has been seen unchanged, on this
// process's monotonic clock. No two clocks are ever compared.
type sightings struct {
	mu   sync.Mutex
	seen map[string]sighting
}

type sighting struct {
	version storage.Version
	since   time.Time
}

// vacant reports whether a lease is free, or has run out.
func (s *sightings) vacant(id string, version storage.Version, l leaseRecord) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.Owner == "" {
		delete(s.seen, id)
		return true
	}
	if s.seen[id].version != version {
		if s.seen == nil {
			s.seen = map[string]sighting{}
		}
		s.seen[id] = sighting{version, time.Now()}
	}
	return time.Since(s.seen[id].since) >= l.Duration
}

// keep forgets all but some orchestrations.
func (s *sightings) keep(wanted func(id string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.seen {
		if !wanted(id) {
			delete(s.seen, id)
		}
	}
}

// vacancies lists the orchestrations that this manager could drive and nobody does.
func (m *Manager) vacancies(ctx context.Context) (ids []string, err error) {
	listed := map[string]bool{}
	// After an outage every owner gets a whole lease in which to show that it is alive.
	defer func() { m.sightings.keep(func(id string) bool { return err == nil && listed[id] }) }()
	for record, err := range scan(ctx, m.store, storage.Query{Prefix: leaseTable.prefix()}) {
		if err != nil {
			return nil, err
		}
		id := lastPart(record.Key)
		listed[id] = true
		var l leaseRecord
		unreadable := decode(record, &l) != nil // Its driver reports that.
		if _, ours := m.config.Kinds[l.Kind]; unreadable || ours && m.sightings.vacant(id, record.Version, l) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// acquire takes the orchestration's lease. With no lease and no error, the
// orchestration needs no more driving.
func (d *driver) acquire(ctx context.Context) (*lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if checkName(d.id) != nil {
		return nil, unknownOrchestration(d.id)
	}
	d.lease = &lease{}
	if err := d.settle(ctx); errors.Is(err, errDeposed) {
		d.forget()
	} else if err != nil {
		return nil, err
	}
	key := leaseTable.key(d.id)
	records, err := fetch(ctx, d.m.store, append(summaryKeys(d.id), key)...)
	if err != nil {
		d.m.sightings.keep(func(id string) bool { return id != d.id })
		return nil, err
	}
	s, err := decodeSummary(d.id, records)
	if err != nil {
		return nil, err
	}
	ours := d.token != "" && s.progressVersion == d.progressVersion
	if !ours {
		d.forget()
		d.summary = s
	}
	record, needed := records[key]
	if !needed {
		d.m.sightings.keep(func(id string) bool { return id != d.id })
		if d.summary = s; !s.header.State.Ended() {
			return nil, damaged(key, errors.New("it is missing"))
		}
		return nil, nil
	}
	var held leaseRecord
	if err := decode(record, &held); err != nil {
		return nil, err
	}
	if d.kind, err = d.m.kind(s.header.Spec.Kind); err != nil {
		return nil, err
	}
	if !ours && !d.m.sightings.vacant(d.id, record.Version, held) {
		return nil, errOwned
	}

	b, token := d.newBatch(d.m.now()), d.token
	if b.bid = !ours; b.bid {
		token = randomName()
		b.progress.Fence++
	}
	l := &lease{store: d.m.store, id: d.id, record: leaseRecord{Kind: held.Kind, Owner: token, Duration: d.m.config.Lease}}
	var won bool
	l.version = b.put(key, record.Version, "", &l.record)
	b.then = append(b.then, func() {
		d.token = token
		if won, l.renewed = true, b.prepared; !ours && held.Owner != "" {
			d.log.Info("Took the orchestration over, as its lease had run out")
			d.note(WarningEvent, "its owner stopped answering, and another took over", b.now)
			observe(d.m, func(o Observer) func(string) { return o.TookOver }, func() string { return d.id })
		}
	})
	// Were this canceled halfway, the lease could be left with an owner who has gone.
	switch err := d.send(context.WithoutCancel(ctx), b); {
	case errors.Is(err, errDeposed):
		d.forget()
	case err != nil:
		return nil, err
	case won:
		return l, nil
	}
	return nil, errOwned
}

// A lease is renewed by a goroutine of its own, so that nothing the driver or
// users' code does can make it run out. The zero lease is one that is not held.
type lease struct {
	store   storage.Store
	id      string
	record  leaseRecord
	version storage.Version
	stop    func()
	lost    atomic.Bool

	mu      sync.Mutex
	renewed time.Time       // when the last renewal that worked was sent
	current context.Context // ends shortly before anybody could take over
}

// term is the context for executors. It has ended if the lease cannot be relied on.
func (l *lease) term() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil || time.Since(l.renewed) >= l.safe() {
		ended, cancel := context.WithCancelCause(context.Background())
		cancel(ErrLeaseLost)
		return ended
	}
	return l.current
}

func (l *lease) valid() bool { return l.term().Err() == nil }

func (l *lease) safe() time.Duration { return l.record.Duration / 5 * 4 }

// keep renews the lease until release. If the store is away for too long the
// term ends, and if nobody has taken over when it is back, a new one begins.
func (l *lease) keep(work context.Context, bell chan struct{}) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(work))
	stopped := make(chan struct{})
	l.stop = func() {
		cancel()
		<-stopped
	}
	var expiry *time.Timer
	var end context.CancelCauseFunc
	extend := func(sent time.Time) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if expiry == nil || !expiry.Stop() {
			l.current, end = context.WithCancelCause(work)
			ring(bell)
		}
		end := end
		l.renewed, expiry = sent, time.AfterFunc(l.safe()-time.Since(sent), func() { end(ErrLeaseLost) })
	}
	extend(l.renewed)
	go func() {
		defer close(stopped)
		defer func() { expiry.Stop() }()
		for delay := l.record.Duration/3 - time.Since(l.renewed); doze(ctx, nil, delay) == nil; {
			sent := time.Now()
			switch err := l.renew(ctx); {
			case err == nil:
				extend(sent)
				delay = l.record.Duration/3 - time.Since(sent)
			case errors.Is(err, errDeposed):
				l.lost.Store(true)
				end(ErrLeaseLost)
				ring(bell)
				return
			default:
				delay = l.record.Duration / 15
			}
		}
	}()
}

func (l *lease) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.record.Duration)
	defer cancel()
	return l.rewrite(ctx, func(w *writeSet, key string) storage.Version {
		return w.put(key, l.version, "", new(l.record))
	})
}

// rewrite commits a change of the lease, also if an earlier one landed unseen.
// It returns a conflict only if that is on another record.
func (l *lease) rewrite(ctx context.Context, write func(w *writeSet, key string) storage.Version) error {
	key := leaseTable.key(l.id)
	for {
		var w writeSet
		version := write(&w, key)
		conflict := l.store.Commit(ctx, w.writes...)
		if conflict == nil {
			l.version = version
		}
		if !errors.Is(conflict, storage.ErrConflict) {
			return conflict
		}
		record, err := l.store.Get(ctx, key)
		var found leaseRecord
		switch {
		case err != nil && !errors.Is(err, storage.ErrNotFound):
			return err
		case err != nil || decode(record, &found) != nil || found.Owner != l.record.Owner:
			return errDeposed
		case record.Version == l.version:
			return conflict
		}
		l.version = record.Version
	}
}

// release frees the lease at once. For a finished orchestration it removes it,
// unless a control has come meanwhile, and reports whether it did.
func (l *lease) release(ctx context.Context, finished bool, inbox storage.Version) (removed bool, err error) {
	l.stop()
	ctx, cancel := context.WithTimeout(ctx, l.record.Duration)
	defer cancel()
	if finished {
		err := l.rewrite(ctx, func(w *writeSet, key string) storage.Version {
			w.delete(key, l.version)
			w.check(inboxTable.key(l.id), inbox)
			return 0
		})
		if err == nil {
			return true, nil
		}
	}
	err = l.rewrite(ctx, func(w *writeSet, key string) storage.Version {
		return w.put(key, l.version, "", &leaseRecord{Kind: l.record.Kind})
	})
	if err != nil && !errors.Is(err, errDeposed) {
		return false, fmt.Errorf("cannot release the lease: %w", err)
	}
	return false, nil
}
