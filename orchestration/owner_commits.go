package orchestration

import (
	"context"
	"errors"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// maxRightOfWay bounds how long the owner asks controls to wait for it.
const maxRightOfWay = time.Second

// commits is the owner's part that sends its batches, one at a time, and finds
// out what became of each. It completes a batch's progress record, and
// keeps that record's version in the summary. It changes no operation.
type commits struct {
	store storage.Store
	// sent is the batch whose outcome is not known yet, or nil.
	sent *sentBatch

	landedAt time.Time     // of the last batch, by the monotonic clock like the others here
	took     time.Duration // how long the store needed for it
	// refusedSince is when the owner began on work that no commit has landed for, or zero.
	refusedSince   time.Time
	rightOfWayEnds time.Time
}

type sentBatch struct {
	batch  *batch
	commit *record.Commit
	// fence rewrites the progress record as it is, so that the batch can never land.
	fence        *record.Commit
	fenceVersion storage.Version
}

func (c *commits) unsettled() bool { return c.sent != nil }

// begin completes a batch with the progress record, and makes it the one to settle.
func (c *commits) begin(b *batch, committed *summary) {
	if b.progress.Events != committed.progress.Events || len(b.saves) > 0 {
		b.progress.UpdatedAt = b.now
	}
	b.versions.progress = b.writes.Put(progressTable.Key(committed.id), committed.versions.progress, "", &b.progress)
	c.sent = &sentBatch{batch: b, commit: b.writes.Commit()}
}

// settle sends the unsettled batch, and returns it once it is known whether it
// has landed. After an error it is still unsettled, and the owner decides nothing.
func (c *commits) settle(ctx context.Context, committed *summary) (b *batch, landed bool, err error) {
	b = c.sent.batch
	began := time.Now()
	if landed, err = c.send(ctx, committed); err != nil {
		return nil, false, err
	}
	c.sent = nil
	switch {
	case landed:
		c.landedAt = time.Now()
		c.took = time.Since(began)
		if b.hasWork {
			c.refusedSince = time.Time{}
		}
	case b.hasWork && c.refusedSince.IsZero():
		c.refusedSince = b.decided
	}
	return b, landed, nil
}

func (c *commits) send(ctx context.Context, committed *summary) (landed bool, err error) {
	sent := c.sent
	if sent.fence == nil {
		err := sent.commit.Send(ctx, c.store)
		if !record.Conflicted(err) {
			return err == nil, err
		}
		// A fence after a takeover in doubt would depose an owner that may be alive.
		if !errors.Is(err, record.ErrOvertaken) || sent.batch.takeover != nil {
			return false, nil
		}
		// An earlier attempt may be on its way. The conflict may pass, as a lock does, and let it land.
		var w record.Writes
		sent.fenceVersion = w.Put(progressTable.Key(committed.id), committed.versions.progress, "", new(committed.progress))
		sent.fence = w.Commit()
	}
	err = sent.fence.Send(ctx, c.store)
	if err == nil {
		committed.versions.progress = sent.fenceVersion
	}
	if !record.Conflicted(err) {
		return false, err
	}
	// Either the batch has landed after all, or a new owner has written the progress record.
	landed, err = sent.commit.Landed(ctx, c.store)
	if err == nil && !landed {
		return false, errDeposed
	}
	return landed, err
}

// claimRightOfWay has controls wait if they have cost the owner a commit. They wait
// for longer than the owner has lost, so it keeps most of its time however many come.
func (c *commits) claimRightOfWay(p *progress) {
	if !c.refusedSince.IsZero() {
		p.RightOfWay = min(6*time.Since(c.refusedSince), maxRightOfWay)
		c.rightOfWayEnds = time.Now().Add(p.RightOfWay)
	}
}

// yieldRightOfWay lets controls go on at once, if the owner's time is over or it has no use for it.
func (c *commits) yieldRightOfWay(p *progress, busy bool) {
	if !busy {
		c.refusedSince = time.Time{}
	}
	if !busy || !time.Now().Before(c.rightOfWayEnds) {
		p.RightOfWay = 0
	}
}
