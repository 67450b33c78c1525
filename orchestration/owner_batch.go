package orchestration

import (
	"context"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/orchestration/internal/claim"
	"github.com/drydock/drydock/orchestration/internal/journal"
	"github.com/drydock/drydock/storage"
)

const (
	// An operation makes at most four writes, and a plan proposes at most 1,024
	// starts, so these keep a commit well under the store's limits.
	batchSaveWrites = 2000
	batchCalls      = 1000
	batchSaveBytes  = 4 << 20
	batchBytes      = 2 * batchSaveBytes
)

// A batch is one commit of the owner: what has happened, and the starts and
// calls that it allows. Those are only proposals, and change memory in owner.land,
// once the store has them. An operation that is in a batch must not change until
// the batch is settled, as the change would pass for saved.
type batch struct {
	writes  record.Writes
	encoder operationEncoder
	locks   claim.Writer
	now     time.Time
	decided time.Time // now, by the monotonic clock

	// These are what the store will have. The header is nil if it stays as it is.
	progress progress
	header   *header
	saves    []save
	versions batchVersions
	events   []journal.Event
	// copies holds the records that the saves' field called points to.
	copies []operationRecord

	created  int  // how many of the saves are new operations
	starts   int  // how many of them are starts
	notes    int  // how many of the events are the rollout's working ones
	hasWork  bool // it does more than keep readers and the inbox up to date
	endsPass bool // it has the last starts of a pass
	// raisesFormat says that it stands in for a batch that needs a higher format, and has none of its writes.
	raisesFormat bool
	takeover     *takeover
}

// batchVersions are those of the records that a batch writes, or zero.
type batchVersions struct {
	progress, header, policy storage.Version
}

// save is an operation as a batch writes it.
type save struct {
	op      *operation
	version storage.Version
	// called is what an operation becomes that is called once the batch has
	// landed. It is nil for one that is saved as it is.
	called *operationRecord
	// call is that call. It is set while the batch is on its way.
	call *call
	// lock is the runtime's, if the batch takes that.
	lock *claim.Lock
}

func newBatch(committed *summary, now time.Time) *batch {
	b := &batch{now: now, decided: time.Now(), progress: committed.progress}
	b.locks = claim.NewWriter(&b.writes, committed.header.claimant())
	if b.progress.LastStart.After(now) {
		b.progress.LastStart = now // The clock has gone back.
	}
	return b
}

// reuse gives an empty batch the memory of one that is no longer needed. A busy
// owner's batches are much alike, so this spares the garbage collector a good deal.
func (b *batch) reuse(spent *batch) {
	b.writes.Grow(spent.writes.Len())
	b.saves = spent.saves[:0]
	b.events = spent.events[:0]
	b.copies = spent.copies[:0]
}

// copyOf returns a copy of an operation's record, which lasts as long as the batch.
func (b *batch) copyOf(op *operation) *operationRecord {
	b.copies = append(b.copies, op.operationRecord)
	return &b.copies[len(b.copies)-1]
}

func (b *batch) full() bool { return b.writes.Size() >= batchBytes }

// stored is the record that the save writes.
func (s save) stored() *operationRecord {
	if s.called != nil {
		return s.called
	}
	return &s.op.operationRecord
}

func (b *batch) save(id string, s save) {
	stored := s.stored()
	s.version = b.writes.PutEncoded(operationTable.Key(id, stored.Runtime.ID), s.op.committed.version, string(stored.State), b.encoder.encode(stored))
	b.progress.Tally.replace(s.op.committed.share, stored.share())
	b.saves = append(b.saves, s)
}

func (b *batch) setHeader(committed *summary, h header) {
	h.UpdatedAt = b.now
	b.header = &h
	b.versions.header = b.writes.Put(headerTable.Key(committed.id), committed.versions.header, string(h.State), b.header)
	b.events = append(b.events, committed.headerEvents(&committed.header, &h, b.now)...)
}

// logEvents adds the batch's events to the journal.
func (b *batch) logEvents(id string) {
	if b.created > 0 {
		created := journal.Event{Time: b.now, Type: string(InfoEvent), Message: "created " + plural(b.created, "operation")}
		b.events = append([]journal.Event{created}, b.events...)
	}
	b.progress.Events = journal.Append(&b.writes, id, b.progress.Events, b.events)
}

// commit sends a batch, and reports whether it has landed.
func (o *owner) commit(ctx context.Context, b *batch) (landed bool, err error) {
	o.commits.begin(b, o.rollout.committed)
	o.lookAhead(ctx, b)
	defer o.locks.awaitPreview() // The calls of a batch that has landed do not wait for it.
	return o.settle(ctx)
}

// settle finds out what became of the unsettled batch, if there is one.
func (o *owner) settle(ctx context.Context) (landed bool, err error) {
	if !o.commits.unsettled() {
		return false, nil
	}
	b, landed, err := o.commits.settle(ctx, o.rollout.committed)
	o.lookingAhead.Wait()
	switch {
	case err != nil:
		return false, err
	case landed:
		o.land(b)
	default:
		o.behind = true
		o.refused = true
	}
	return landed, nil
}

// land makes memory what the store now is, and makes the calls that were committed.
func (o *owner) land(b *batch) {
	r := o.rollout
	r.committed.progress = b.progress
	r.committed.versions.progress = b.versions.progress
	r.working.events = r.working.events[b.notes:]
	if b.takeover != nil {
		o.tookOver(b)
	}
	if b.versions.policy != 0 {
		o.policy.saved(b.versions.policy)
	}
	if b.header != nil {
		o.landHeader(b)
	}
	if b.endsPass {
		o.session.stage = collecting
	}
	at := o.moment()
	for _, s := range b.saves {
		o.landSave(b, s, at)
	}
	if len(b.events) > 0 {
		o.manager.eventsLogged.Raise(o.id)
	}
	o.spent = b
}

func (o *owner) landHeader(b *batch) {
	r := o.rollout
	if b.header.Verified != r.committed.header.Verified {
		r.dropStrategy()
	}
	if b.header.State != r.state() {
		o.log.Info("The orchestration changed state", "state", b.header.State)
	}
	r.committed.header = *b.header
	r.committed.versions.header = b.versions.header
	o.manager.headerWritten.Raise(o.id)
}

func (o *owner) landSave(b *batch, s save, at moment) {
	r, op := o.rollout, s.op
	was := op.committed.state
	if s.called != nil {
		op.operationRecord = *s.called
	}
	r.saved(op, committedOperation{share: op.share(), version: s.version})
	o.locks.saved(op, s.lock)
	o.notices.saved(op)

	if s.call != nil && s.call.first {
		r.waves.Started(op.Runtime.ID, b.now)
		r.working.lastStart = b.now
		o.showObservers(op, func(o Observer) func(Operation) { return o.Started })
	}
	if was == InProgress && op.State.Ended() {
		o.showObservers(op, func(o Observer) func(Operation) { return o.Ended })
	}
	if s.call != nil {
		o.calls.launch(r, s.call, at, b.decided)
	}
}

// showObservers gives an operation to the function that pick chooses of each observer.
func (o *owner) showObservers(op *operation, pick func(Observer) func(Operation)) {
	if o.manager.observers.Load() != nil {
		observe(o.manager, pick, func() Operation { return o.rollout.committed.operation(&op.operationRecord) })
	}
}
