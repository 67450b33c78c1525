package strategy

import (
	"maps"
	"slices"

	"github.com/drydock/drydock/internal/label"
)

// limit is one of Pace.Limits or, if it has no label, a wave's parallel.
type limit struct {
	label   string
	amount  Amount
	buckets map[string]*bucket
}

// bucket is the items that share one value of a limited label, or those of one
// class in a guard's group.
type bucket struct {
	// These are for a limit.
	limit    *limit
	value    string
	targeted int
	busy     int

	// These are for a guard. The view is nil for a limit.
	view  *groupView
	class class
	stuck bool // its items are kept out of the queue

	awaited bool // gates is not empty
	own     gate // the gate of this bucket alone

	gates        tree[gate] // those that last found this bucket full
	node[bucket]            // under the key of its first gate, if it has any
}

func newBucket() *bucket {
	b := new(bucket)
	b.owner = b
	b.own = gate{bucket: b, awaits: b}
	b.own.owner = &b.own
	return b
}

// newSlots returns the one bucket of a wave's parallel.
func newSlots(wave string, parallel Amount) *bucket {
	b := newBucket()
	b.limit = &limit{amount: parallel}
	b.value = wave
	return b
}

// ofLabel reports whether b belongs to one of Pace.Limits.
func (b *bucket) ofLabel() bool { return b.limit != nil && b.limit.label != "" }

func (b *bucket) room() int { return b.limit.amount.room(b.targeted) }

func (b *bucket) full() bool {
	if b.view != nil {
		return b.view.full(b.class)
	}
	return b.busy >= b.room()
}

// gate is a set of buckets, as a list, and the lanes that are parked until all
// of them have room. Items that two limits block by turns come to rest at the
// gate of both, so that it is one gate that moves between them and not each item.
// The nil gate is the empty set.
type gate struct {
	bucket     *bucket
	rest       *gate
	awaits     *bucket // whose gates it is among
	lanes      tree[lane]
	node[gate] // under the key of its first lane, if it has any
}

// find returns a bucket of g for which the function holds, or nil.
func (g *gate) find(holds func(*bucket) bool) *bucket {
	for ; g != nil; g = g.rest {
		if holds(g.bucket) {
			return g.bucket
		}
	}
	return nil
}

func (g *gate) has(holds func(*bucket) bool) bool { return g.find(holds) != nil }

// fullBucket returns a bucket of g that has no room, or nil.
func (g *gate) fullBucket() *bucket { return g.find((*bucket).full) }

// stuckBucket returns a bucket of g that broken runtimes alone keep full, or nil.
func (g *gate) stuckBucket() *bucket { return g.find(func(b *bucket) bool { return b.stuck }) }

// fits reports whether g, which has a bucket of every limit, has those of the labels.
func (g *gate) fits(labels map[string]string) bool {
	return !g.has(func(b *bucket) bool { return b.ofLabel() && label.Value(labels, b.limit.label) != b.value })
}

// limiter keeps the buckets, and knows which of them have lanes waiting.
type limiter struct {
	limits  []limit
	joined  map[joint]*gate
	freed   tree[bucket] // have lanes waiting, and room
	crowded tree[bucket] // have lanes waiting, and no room
}

type joint struct {
	rest   *gate
	bucket *bucket
}

func newLimiter(limits map[string]Amount) limiter {
	l := limiter{joined: map[joint]*gate{}}
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		l.limits = append(l.limits, limit{key, limits[key], map[string]*bucket{}})
	}
	return l
}

// bucketsOf returns the buckets that an item with these labels is in.
func (l *limiter) bucketsOf(labels map[string]string) *gate {
	var g *gate
	for i := range l.limits {
		limit := &l.limits[i]
		value := label.Value(labels, limit.label)
		b := limit.buckets[value]
		if b == nil {
			b = newBucket()
			b.limit = limit
			b.value = value
			limit.buckets[value] = b
		}
		g = l.join(g, b)
	}
	return g
}

// join returns the gate of rest's buckets and b.
func (l *limiter) join(rest *gate, b *bucket) *gate {
	if rest == nil {
		return &b.own
	}
	g := l.joined[joint{rest, b}]
	if g == nil {
		g = &gate{bucket: b, rest: rest, awaits: b}
		g.owner = g
		l.joined[joint{rest, b}] = g
	}
	return g
}

// count adds to the numbers of every bucket of g.
func (l *limiter) count(g *gate, targeted, busy int) {
	for ; g != nil; g = g.rest {
		g.bucket.targeted += targeted
		g.bucket.busy += busy
		if g.bucket.awaited {
			l.fileBucket(g.bucket)
		}
	}
}

// fileGate lets g wait for b, under the key of g's first lane.
func (l *limiter) fileGate(g *gate, b *bucket) {
	was := g.awaits
	g.awaits = b
	if first := g.lanes.first(); first != nil {
		b.gates.put(&g.node, first.key)
	} else {
		g.leave()
	}
	if was != b {
		l.fileBucket(was)
	}
	l.fileBucket(b)
}

func (l *limiter) fileBucket(b *bucket) {
	first := b.gates.first()
	b.awaited = first != nil
	if first == nil {
		b.leave()
		return
	}
	to := &l.freed
	if b.full() {
		to = &l.crowded
	}
	if b.in != to || b.key != first.key {
		to.put(&b.node, first.key)
	}
}
