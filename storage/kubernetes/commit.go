package kubernetes

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drydock/drydock/storage"
)

// Commit implements [storage.Store]. A commit that changes nothing is a read.
func (s *Store) Commit(ctx context.Context, writes ...storage.Write) error {
	if err := storage.Validate(writes...); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil || len(writes) == 0 {
		return err
	}
	changes := layerOf(writes)
	if len(changes) == 0 {
		current, err := s.refresh(ctx)
		if err != nil {
			return s.named(err)
		}
		return current.layers.check(writes)
	}

	// The writes are copied, as another caller may still be writing them when this one gives up.
	c := &commit{writes: slices.Clone(writes), changes: changes, result: make(chan error, 1)}
	s.queue.add(c)
	select {
	case err := <-c.result:
		return s.named(err)
	case <-ctx.Done():
		s.queue.withdraw(c)
		return ctx.Err()
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
		if len(c.result) == 0 {
			s.writeQueue(ctx, c)
		}
		return s.named(<-c.result)
	}
}

// errInterrupted is for a commit that shared a swap with one whose context ended.
var errInterrupted = errors.New("the write was interrupted, and may or may not have been applied")

// writeQueue writes all waiting commits, of which own is the caller's, and
// gives each its result.
func (s *Store) writeQueue(ctx context.Context, own *commit) {
	batch := s.queue.takeAll()
	verdicts, err := s.writeBatch(ctx, batch)
	for i, c := range batch {
		switch {
		case err == nil:
			c.result <- verdicts[i]
		case ctx.Err() != nil && c != own:
			c.result <- errInterrupted
		default:
			c.result <- err
		}
	}
}

// writeBatch applies those of the commits that it can, in one swap. It returns
// a verdict for each: nil, or why it was refused.
//
// It begins from the latest snapshot without reading the head, since a swap
// that succeeds proves that the snapshot was current.
func (s *Store) writeBatch(ctx context.Context, batch []*commit) ([]error, error) {
	base, refreshed := s.latest.Load(), false
	var contest contest
	for {
		began := time.Now()
		d := newDraft(base)
		verdicts := make([]error, len(batch))
		for i, c := range batch {
			verdicts[i] = d.add(c, s.sizeLimit)
		}
		switch {
		case d.changed == 0 && refreshed:
			return verdicts, nil
		case d.changed == 0:
			// All were refused, but by a snapshot that may be out of date.
		case contest.shouldYield(base):
			if err := contest.yield(ctx, base); err != nil {
				return nil, err
			}
		default:
			err := s.writeDraft(ctx, base, d)
			if !errors.Is(err, errLostSwap) {
				return verdicts, err
			}
			if err := contest.lost(ctx, s.secrets, time.Since(began)); err != nil {
				return nil, err
			}
		}

		var err error
		if base, err = s.refresh(ctx); err != nil {
			return nil, err
		}
		refreshed = true
	}
}

// writeDraft makes a draft the store's state, unless base is no longer current.
func (s *Store) writeDraft(ctx context.Context, base *snapshot, d *draft) error {
	d.compact()
	dropped := base.Segments[len(d.segments):]
	var written []segment
	if top := d.layers.top(); top.size() > maxRecentSize {
		seg, err := s.secrets.writeSegment(ctx, base.manifest, top)
		if err != nil {
			s.clearAway(ctx, base)
			return err
		}
		written = []segment{seg}
		d.segments = slices.Concat(d.segments, written)
		d.layers = d.layers.with(nil)
	}

	next, err := s.swap(ctx, base, d)
	if err != nil {
		s.garbage.add(written) // Even a second try on the same head writes its own.
		return err
	}
	s.garbage.add(dropped)
	// A small commit that had to write a chunk leaves collecting to the next,
	// so that it makes no more than two requests.
	postpone := len(written) > 0 && d.changed <= maxRecentSize/2
	if s.garbage.due(next.manifest) && !postpone {
		s.collect(ctx, next.manifest)
	}
	return nil
}

// swap replaces the head of base with that of a draft whose segments are all stored.
func (s *Store) swap(ctx context.Context, base *snapshot, d *draft) (*snapshot, error) {
	m := manifest{Format: format, ID: base.ID, Generation: base.Generation + 1, Size: d.size, Segments: d.segments}
	head, err := s.secrets.swapHead(ctx, base.head, m, d.layers.top())
	if err != nil {
		return nil, err
	}
	next := &snapshot{head: head, manifest: m, layers: d.layers}
	s.publish(next)
	return next, nil
}
