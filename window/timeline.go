package window

import (
	"slices"
	"sync/atomic"
)

// timeline is the times at which windows hold and freezes do not. It is worked
// out in blocks of some seven weeks, as they are asked for, and remembers them:
// a scheduler asks about the same few weeks over and over.
type timeline struct {
	allow *union
	deny  []*union
	// changeover, unless it is nil, decides in place of allow and deny.
	changeover *changeover
	cache      atomic.Pointer[blockCache]
}

const (
	blockShift        = 42
	blockSize  micros = 1 << blockShift
	// maxBlocks lets a cache hold about 140 years.
	maxBlocks = 1024
)

// block is an immutable piece of a timeline.
type block struct {
	begin micros
	// open leaves out what is shorter than floor, unless it touches an edge of the
	// block. So a long search for a span that never comes leaves little behind.
	open    intervals
	floor   micros
	longest micros
}

// blockCache has a size that is a power of two, and one slot for each block.
type blockCache []atomic.Pointer[block]

func (c blockCache) slot(t micros) *atomic.Pointer[block] { return &c[int(t>>blockShift)&(len(c)-1)] }

// block returns the block around t, with at least the spans as long as need.
func (l *timeline) block(t, need micros) *block {
	t &^= blockSize - 1
	if c := l.cache.Load(); c != nil {
		if b := c.slot(t).Load(); b != nil && b.begin == t && b.floor <= need {
			return b
		}
	}
	b := l.build(interval{t, t + blockSize}, need)
	l.remember(b)
	return b
}

func (l *timeline) openWithin(bounds interval) intervals {
	if l.changeover != nil {
		return l.changeover.openWithin(bounds)
	}
	open := l.allow.within(bounds)
	for _, freezes := range l.deny {
		if len(open) > 0 {
			open = open.minus(freezes.within(bounds))
		}
	}
	return open
}

func (l *timeline) build(bounds interval, floor micros) *block {
	open := l.openWithin(bounds)
	b := &block{begin: bounds.begin}
	kept := open[:0]
	for _, i := range open {
		if size := i.end - i.begin; size >= floor || i.begin == bounds.begin || i.end == bounds.end {
			kept, b.longest = append(kept, i), max(b.longest, size)
		} else {
			b.floor = max(b.floor, size+1)
		}
	}
	if len(kept) > 0 {
		b.open = slices.Clone(kept)
	}
	return b
}

// remember grows the cache rather than evict a block, up to its limit. A race
// between two callers can lose a block, which is then built again.
func (l *timeline) remember(b *block) {
	c := l.cache.Load()
	if c == nil {
		c = new(make(blockCache, 2))
		l.cache.Store(c)
	}
	for len(*c) < maxBlocks {
		if other := c.slot(b.begin).Load(); other == nil || other.begin == b.begin {
			break
		}
		larger := make(blockCache, 2*len(*c))
		for i := range *c {
			if old := (*c)[i].Load(); old != nil {
				larger.slot(old.begin).Store(old)
			}
		}
		c = &larger
		l.cache.Store(c)
	}
	c.slot(b.begin).Store(b)
}

// candidate returns the first piece that ends after t and begins by limit, and
// that is as long as need or may go on in a neighbouring block.
func (l *timeline) candidate(t, limit, need micros) (interval, bool) {
	for t <= limit {
		b := l.block(t, need)
		rest := b.open.after(t)
		if b.longest < need && len(rest) > 1 && rest[0].begin != b.begin {
			rest = rest[len(rest)-1:]
		}
		for _, i := range rest {
			if i.end-i.begin >= need || i.begin == b.begin || i.end == b.begin+blockSize {
				return i, i.begin <= limit
			}
		}
		t = b.begin + blockSize
	}
	return interval{}, false
}

// trueEnd follows a piece through the blocks until it ends, or is past limit.
func (l *timeline) trueEnd(end, limit, need micros) micros {
	for end%blockSize == 0 && end <= limit {
		open := l.block(end, need).open
		if len(open) == 0 || open[0].begin != end {
			break
		}
		end = open[0].end
	}
	return end
}

// trueBegin follows a piece back until it begins, or is before limit.
func (l *timeline) trueBegin(begin, limit, need micros) micros {
	for begin%blockSize == 0 && begin >= limit {
		open := l.block(begin-1, need).open
		if len(open) == 0 || open[len(open)-1].end != begin {
			break
		}
		begin = open[len(open)-1].begin
	}
	return begin
}
