package kubernetes

import "fmt"

const (
	// maxRecentSize is the size of the largest layer that the head holds itself.
	// Every read fetches it, and etcd keeps each version of it for some minutes.
	maxRecentSize = 32 << 10
	// reserveFactor is how many times its size limit a store may reach through
	// work that it has already taken. An operation that has run takes about three
	// times the room of one that is pending.
	reserveFactor = 4
)

// A draft is the store as it will be once a swap has succeeded. It does no I/O.
type draft struct {
	// segments are those of the base that are kept.
	segments []segment
	// layers has a layer for each of these, and then one that is yet to be stored.
	layers stack
	// size is the size of all live records, and changed that of the commits' entries.
	size, changed int64
}

func newDraft(base *snapshot) *draft {
	return &draft{segments: base.Segments, layers: base.layers, size: base.Size}
}

// add applies a commit, or says why it is refused.
func (d *draft) add(c *commit, sizeLimit int64) error {
	if err := d.layers.check(c.writes); err != nil {
		return err
	}
	size, created := d.size, 0
	for _, e := range c.changes {
		if old, ok := d.layers.find(e.Key); ok {
			size -= old.size()
		} else {
			created++
		}
		if !e.tombstone() {
			size += e.size()
		}
	}
	// New work mostly creates records, and work that goes on mostly replaces them.
	newWork := created > 2*(len(c.changes)-created)
	tooLarge := newWork && size > sizeLimit || size/reserveFactor > sizeLimit
	if tooLarge && size > d.size {
		return fmt.Errorf("%w: it would hold %d bytes, and its limit is %d; delete finished rollouts, or raise the limit", ErrFull, size, sizeLimit)
	}
	d.size = size
	d.changed += c.changes.size()
	d.layers = d.layers.with(c.changes).mergeFrom(len(d.segments))
	return nil
}

// compact merges segments into the top layer, so that the store has few of them
// and little that is dead.
func (d *draft) compact() {
	topSize := d.layers.top().size()
	keep := len(d.segments)
	switch {
	case topSize+totalSize(d.segments) > 2*d.size+maxRecentSize:
		keep = 0 // More than half is dead.
	case topSize > maxRecentSize:
		// The top layer will become a segment. Each is kept over twice the size
		// of the next, so their number grows with the logarithm of the store's size.
		for keep > 0 && d.segments[keep-1].Size <= 2*topSize {
			keep--
			topSize += d.segments[keep].Size
		}
	}
	if keep < len(d.segments) {
		d.segments = d.segments[:keep]
		d.layers = d.layers.mergeFrom(keep)
	}
}

func totalSize(segments []segment) int64 {
	var total int64
	for _, seg := range segments {
		total += seg.Size
	}
	return total
}
