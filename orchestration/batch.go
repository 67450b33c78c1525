package orchestration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/strategy"
)

const (
	// A task makes at most three writes, and a plan proposes at most 1,024
	// starts, so these keep a commit well under the store's limits.
	batchTasks = 2000
	batchCalls = 1000
	batchSize  = 4 << 20
)

// A batch is one commit of the owner: the answers that came in, and the starts
// and calls that they allow.
type batch struct {
	writeSet
	now      time.Time
	prepared time.Time // by the monotonic clock
	progress progress
	events   []eventRecord
	saves    []save
	created  int
	then     []func() // run once it has landed

	version storage.Version // of the progress record
	doubted bool            // it was sent with no clear answer, so it may land at any time
	fence   writeSet        // the commit that rules that out
	bid     bool            // it is for another's lease, so a fence would depose the owner
}

// save is a task as the batch writes it.
type save struct {
	*task
	version storage.Version
	lock    *lock
	// proposed is what a task that is about to be called becomes. It is nil for
	// a task that is only saved.
	proposed *attempt
}

func (d *driver) newBatch(now time.Time) *batch {
	return &batch{now: now, prepared: time.Now(), progress: d.progress}
}

// reserve makes room for about so many tasks, each with its lock and its event.
func (b *batch) reserve(tasks int) {
	if tasks > 0 {
		b.writes, b.saves, b.events = make([]storage.Write, 0, 2*tasks+4), make([]save, 0, tasks), make([]eventRecord, 0, tasks)
	}
}

// prepare returns the next commit, or nil if there is nothing to do. A batch
// with no writes asks only for another step.
func (d *driver) prepare(ctx context.Context, plan strategy.Plan, now time.Time) (*batch, error) {
	b := d.newBatch(now)
	b.reserve(min(len(d.unsaved), batchTasks) + len(plan.Start))
	d.wake = plan.Wake
	whole := !d.savePolicy(b) && d.saveTasks(b)
	again := false
	if whole {
		moved, err := d.saveHeader(b, plan)
		if err != nil {
			return nil, err
		}
		b.progress.milestones = d.milestones
		if notes := len(d.notes); notes > 0 {
			b.events = append(b.events, d.notes...)
			b.then = append(b.then, func() { d.notes = d.notes[notes:] })
		}
		saves := len(b.saves)
		if !moved {
			if again, err = d.proposeWork(ctx, b, plan); err != nil {
				return nil, err
			}
		}
		// Why nothing starts is worth a commit of its own only once things have calmed down.
		calm := d.calls == 0 || time.Since(d.committed) >= d.m.config.PollInterval
		if d.blocked = false; !again && (calm || len(b.writes) > 0) {
			b.progress.outlook = d.look(plan, len(b.saves) > saves && b.starts(), now)
		}
	}
	if b.created > 0 {
		created := eventRecord{Time: now, Type: InfoEvent, Message: "created " + plural(b.created, "operation")}
		b.events = append([]eventRecord{created}, b.events...)
	}
	d.logEvents(&b.writeSet, &b.progress, b.events)
	switch {
	case len(b.writes) > 0 || b.progress.milestones != d.progress.milestones || !b.progress.equal(d.progress.outlook):
		b.check(inboxTable.key(d.id), d.inboxVersion)
	case !again:
		return nil, nil
	}
	return b, nil
}

// starts reports whether the batch starts an operation. Those come last.
func (b *batch) starts() bool { return b.saves[len(b.saves)-1].State == Pending }

// saveTasks adds unsaved tasks to the batch, and reports whether that was all of them.
func (d *driver) saveTasks(b *batch) bool {
	for _, t := range d.unsaved {
		if !t.dirty {
			continue
		}
		if len(b.writes) >= batchTasks || b.size >= batchSize {
			return false
		}
		for i := range t.replaced {
			old := &t.replaced[i]
			b.put(historyTable.key(d.id, t.Runtime.ID, ordinal(old.Number)), 0, old.State, old)
		}
		lock := t.lock
		if lock != nil && t.State != InProgress {
			lock.release(&b.writeSet)
			lock = nil
		}
		created := t.version == 0 || len(t.replaced) > 0
		if created {
			b.created++
		}
		if t.newsworthy || created && t.State != Pending || !created && t.State != t.stored.state {
			b.events = append(b.events, operationEvent(&t.attempt, latest(t.EndedAt, b.now)))
		}
		d.write(b, save{task: t, lock: lock}, &t.attempt)
	}
	return true
}

func (d *driver) write(b *batch, s save, a *attempt) {
	s.version = b.put(operationTable.key(d.id, a.Runtime.ID), s.task.version, a.State, a)
	b.progress.Tally.replace(s.stored, a.share())
	b.saves = append(b.saves, s)
}

// saveHeader adds a change of the header to the batch. It reports whether the
// plan was made for another state, and must be made again before it is followed.
func (d *driver) saveHeader(b *batch, plan strategy.Plan) (moved bool, err error) {
	h, changed, err := d.nextHeader(plan, b.progress.Tally.plus(d.inbox.Tally), b.now)
	if err != nil || !changed {
		return false, err
	}
	h.UpdatedAt = b.now
	version := b.put(headerTable.key(d.id), d.headerVersion, h.State, &h)
	b.events = append(b.events, headerEvents(&d.header, &h, b.now)...)
	b.then = append(b.then, func() {
		if h.Verified != d.header.Verified {
			d.waves = nil
		}
		if h.State != d.header.State {
			d.log.Info("The orchestration changed state", "state", h.State)
		}
		d.header, d.headerVersion = h, version
		d.m.signals.send(d.id, stateChanged)
	})
	return true, nil
}

// proposeWork adds the calls that are due and the starts that may go ahead. It
// reports whether the plan has been overtaken, so that another step must follow.
func (d *driver) proposeWork(ctx context.Context, b *batch, plan strategy.Plan) (again bool, err error) {
	if d.stopping || !d.lease.valid() {
		return false, nil
	}
	if exclusive := d.proposeCalls(b); exclusive || len(plan.Start) == 0 {
		return false, nil
	}
	if gate, _ := d.gate(); gate.Code != "" || !d.progress.Sealed || !d.policyFresh(b.now) {
		return false, nil
	}
	if d.phase == catchingUp || d.phase == collecting {
		d.wake = b.now
		return false, nil
	}
	admitted, err := d.admit(ctx, plan.Start, b.now)
	if err != nil {
		return false, err
	}
	again = len(admitted) < len(plan.Start)
	for _, a := range admitted {
		if b.size >= 2*batchSize {
			return true, nil
		}
		started := a.attempt
		if err := d.become(&started, InProgress, "", b.now); err != nil {
			return false, fmt.Errorf("orchestration %q: %w", d.id, err)
		}
		started.Window, b.progress.LastStart = a.window, b.now
		b.events = append(b.events, operationEvent(&started, b.now))
		d.write(b, save{task: a.task, lock: a.free.take(&b.writeSet, &d.header), proposed: &started}, &started)
	}
	if d.phase == starting && !again && (plan.Wake.IsZero() || plan.Wake.After(b.now)) {
		b.then = append(b.then, func() { d.phase = collecting })
	}
	return again, nil
}

// send commits a batch, with the progress record that fences it.
func (d *driver) send(ctx context.Context, b *batch) error {
	if b.progress.Events != d.progress.Events || len(b.saves) > 0 {
		b.progress.UpdatedAt = b.now
	}
	if b.version = b.put(progressTable.key(d.id), d.progressVersion, "", &b.progress); b.err != nil {
		return b.err
	}
	d.unsettled = b
	return d.settle(ctx)
}

// settle finds out what became of the unsettled batch, by sending it until the
// store gives a clear answer. Until then the driver decides nothing.
func (d *driver) settle(ctx context.Context) error {
	b := d.unsettled
	if b == nil {
		return nil
	}
	began := time.Now()
	err := d.m.store.Commit(ctx, b.writes...)
	landed := err == nil
	if errors.Is(err, storage.ErrConflict) {
		landed, err = d.trace(ctx, b)
	} else if err != nil {
		b.doubted = true
	}
	if err != nil {
		return err
	}
	d.unsettled, d.conflicted, d.contended = nil, d.conflicted || !landed, d.contended || !landed
	if landed {
		d.committed, d.commitTook = time.Now(), time.Since(began)
		d.land(b)
	}
	return nil
}

// trace tells from the progress record whose commit a batch conflicted with:
// its own earlier self, a control's, or a new owner's.
func (d *driver) trace(ctx context.Context, b *batch) (landed bool, err error) {
	key := progressTable.key(d.id)
	for {
		record, err := d.m.store.Get(ctx, key)
		switch {
		case err != nil && !errors.Is(err, storage.ErrNotFound):
			return false, err
		case record.Version == b.version:
			return true, nil
		case len(b.fence.writes) > 0 && record.Version == b.fence.writes[0].Version:
			d.progressVersion = record.Version
			return false, nil
		case record.Version != d.progressVersion:
			return false, errDeposed
		case !b.doubted || b.bid:
			return false, nil
		}
		// The conflict may pass, as a lock does, and let the earlier self land after all.
		if len(b.fence.writes) == 0 {
			b.fence.put(key, d.progressVersion, "", new(d.progress))
		}
		if err := d.m.store.Commit(ctx, b.fence.writes...); err != nil && !errors.Is(err, storage.ErrConflict) {
			return false, err
		}
	}
}

// land makes memory what the store now is, and makes the calls that were committed.
func (d *driver) land(b *batch) {
	d.progress, d.progressVersion = b.progress, b.version
	for _, then := range b.then {
		then()
	}
	for _, s := range b.saves {
		t, was := s.task, s.stored.state
		if s.proposed != nil {
			t.attempt = *s.proposed
		}
		t.version, t.stored, t.lock = s.version, t.share(), s.lock
		t.dirty, t.newsworthy, t.replaced = false, false, nil
		operation := func() Operation { return d.operation(&t.attempt) }
		switch first := was == Pending; {
		case s.proposed != nil:
			if first {
				d.waves.Started(t.Runtime.ID, b.now)
				observe(d.m, func(o Observer) func(Operation) { return o.Started }, operation)
			}
			d.launch(t, first, b.prepared)
		case was == InProgress && t.State.Ended():
			observe(d.m, func(o Observer) func(Operation) { return o.Ended }, operation)
		}
		d.queueDelivery(t)
	}
	// Tasks are saved from the front of the queue, which may be very long.
	for len(d.unsaved) > 0 && !d.unsaved[0].dirty {
		d.unsaved[0].queues &^= inUnsaved
		d.unsaved = d.unsaved[1:]
	}
	if len(b.events) > 0 {
		d.m.signals.send(d.id, eventsLogged)
	}
}
