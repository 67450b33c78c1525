package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A snapshot is the whole store as one head describes it. It is never modified.
type snapshot struct {
	head *corev1.Secret
	manifest
	// layers has a layer for each segment, and then the one in the head.
	layers stack
}

var errNoHead = fmt.Errorf("%w: its head, the Secret of the same name, is missing; %s", ErrDamaged, restoreAdvice)

// loadOrCreate returns the first snapshot.
func (s *Store) loadOrCreate(ctx context.Context, mustExist bool) (*snapshot, error) {
	first, err := s.load(ctx, nil)
	if errors.Is(err, errNoHead) {
		if err := s.create(ctx, mustExist); err != nil {
			return nil, err
		}
		first, err = s.load(ctx, nil)
	}
	if err != nil {
		return nil, err
	}
	// A restore leaves such chunks if a new, empty store was there before it.
	stray, err := s.secrets.findChunk(ctx, first.ID)
	if err != nil {
		return nil, err
	}
	if stray != "" {
		return nil, fmt.Errorf("%w: the Secret %s is from an earlier store of this name; restore that store's head, or delete its chunks", ErrDamaged, stray)
	}
	return first, nil
}

// create makes a store where no head was found, unless there are chunks. Then
// either the head is lost, or another process has just made the store.
func (s *Store) create(ctx context.Context, mustExist bool) error {
	chunk, err := s.secrets.findChunk(ctx, "")
	switch {
	case err != nil || chunk != "":
		return err
	case mustExist:
		return ErrNoStore
	}
	return s.secrets.createHead(ctx)
}

// refresh returns a snapshot with every commit that returned before the call.
// Callers who wait for the same request share its answer.
func (s *Store) refresh(ctx context.Context) (*snapshot, error) {
	begunBefore := s.refreshes.Load()
	if err := s.refreshing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.refreshing.Release(1)
	if s.lastRefresh > begunBefore {
		return s.latest.Load(), nil
	}
	number := s.refreshes.Add(1)
	current, err := s.load(ctx, s.latest.Load())
	if err != nil {
		return nil, err
	}
	s.publish(current)
	s.lastRefresh = number
	return current, nil
}

// publish makes a snapshot the latest, unless a newer one got there first.
func (s *Store) publish(next *snapshot) {
	for {
		latest := s.latest.Load()
		if latest.Generation > next.Generation || s.latest.CompareAndSwap(latest, next) {
			return
		}
	}
}

// load reads the head, and those of its segments that known, which may be nil, lacks.
func (s *Store) load(ctx context.Context, known *snapshot) (*snapshot, error) {
	loaded := map[segment]layer{}
	if known != nil {
		for i, seg := range known.Segments {
			loaded[seg] = known.layers[i]
		}
	}
	var missed segment // a segment that could not be read
	var whyMissed error
	for {
		head, err := s.secrets.readHead(ctx)
		if apierrors.IsNotFound(err) {
			return nil, errNoHead
		}
		if err != nil {
			return nil, err
		}
		if known != nil && head.ResourceVersion == known.head.ResourceVersion {
			return known, nil
		}
		m, recent, err := decodeHead(head)
		if err != nil {
			return nil, err
		}
		if known != nil && (head.UID != known.head.UID || m.Generation < known.Generation) {
			return nil, fmt.Errorf("%w: it was replaced or restored while this process had it open; restart the process", ErrDamaged)
		}
		if whyMissed != nil && slices.Contains(m.Segments, missed) {
			return nil, whyMissed
		}

		missed, whyMissed = s.loadSegments(ctx, m.Segments, loaded)
		if errors.Is(whyMissed, ErrDamaged) {
			continue // A writer may have compacted and collected it since the head was read.
		}
		if whyMissed != nil {
			return nil, whyMissed
		}
		var layers stack
		for _, seg := range m.Segments {
			layers = append(layers, loaded[seg])
		}
		return &snapshot{head: head, manifest: m, layers: layers.with(recent)}, nil
	}
}

// loadSegments adds to loaded the segments that it lacks. With an error, it
// returns the one that failed.
func (s *Store) loadSegments(ctx context.Context, segments []segment, loaded map[segment]layer) (segment, error) {
	for _, seg := range segments {
		if _, ok := loaded[seg]; ok {
			continue
		}
		l, err := s.secrets.readSegment(ctx, seg)
		if err != nil {
			return seg, err
		}
		loaded[seg] = l
	}
	return segment{}, nil
}
