package kubernetes

import (
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/drydock/drydock/storage"
)

// An entry is a record or, if its version is zero, a tombstone: the mark that
// the record was deleted. Its fields' names are part of the stored format.
type entry struct {
	Key     string
	Version storage.Version
	Tag     string
	Value   []byte
}

func (e entry) tombstone() bool { return e.Version == 0 }

// size is what the entry counts for in the store's size.
func (e entry) size() int64 {
	const overhead = 16 // the version and the lengths
	return int64(len(e.Key) + len(e.Tag) + len(e.Value) + overhead)
}

// A layer is a set of changes: entries in key order, one for each key. It is
// never modified once it is made.
type layer []entry

// layerOf returns what a commit changes.
func layerOf(writes []storage.Write) layer {
	var changes layer
	for _, w := range writes {
		if w.Action == storage.Put || w.Action == storage.Delete && w.Expect != 0 {
			changes = append(changes, entry{Key: w.Key, Version: w.Version, Tag: w.Tag, Value: w.Value})
		}
	}
	slices.SortFunc(changes, func(a, b entry) int { return strings.Compare(a.Key, b.Key) })
	return changes
}

func (l layer) size() int64 {
	var total int64
	for _, e := range l {
		total += e.size()
	}
	return total
}

// from returns the position of the first entry whose key is not less than key.
func (l layer) from(key string) int {
	return sort.Search(len(l), func(i int) bool { return l[i].Key >= key })
}

// within returns the part of the layer that a query's Prefix and After allow.
func (l layer) within(q storage.Query) layer {
	l = l[l.from(q.Prefix):]
	l = l[:l.from(q.Prefix+"\xff")] // No key has this byte, as keys are UTF-8.
	switch {
	case q.After == "":
		return l
	case q.Reverse:
		return l[:l.from(q.After)]
	default:
		return l[l.from(q.After+"\x00"):]
	}
}

// A stack is layers from the oldest to the newest. Where several have an entry
// for a key, the newest counts.
type stack []layer

// find returns the record with the key, if there is one.
func (s stack) find(key string) (entry, bool) {
	for _, l := range slices.Backward(s) {
		if i := l.from(key); i < len(l) && l[i].Key == key {
			return l[i], !l[i].tombstone()
		}
	}
	return entry{}, false
}

// entries yields the newest entry of each key that a query's Prefix and After
// allow, tombstones included, in the query's order.
func (s stack) entries(q storage.Query) iter.Seq[entry] {
	next := func(l layer) *entry { return &l[0] }
	advance := func(l layer) layer { return l[1:] }
	precedes := func(a, b *entry) bool { return a.Key < b.Key }
	if q.Reverse {
		next = func(l layer) *entry { return &l[len(l)-1] }
		advance = func(l layer) layer { return l[:len(l)-1] }
		precedes = func(a, b *entry) bool { return a.Key > b.Key }
	}
	return func(yield func(entry) bool) {
		left := make(stack, len(s))
		for i, l := range s {
			left[i] = l.within(q)
		}
		for {
			var first *entry
			for _, l := range slices.Backward(left) {
				if len(l) > 0 && (first == nil || precedes(next(l), first)) {
					first = next(l)
				}
			}
			if first == nil || !yield(*first) {
				return
			}
			for i, l := range left {
				if len(l) > 0 && next(l).Key == first.Key {
					left[i] = advance(l)
				}
			}
		}
	}
}

// mergeFrom returns the stack with its layers from position i on merged into
// one. It keeps only the tombstones that hide a record in the layers below.
func (s stack) mergeFrom(i int) stack {
	below := s[:i]
	var merged layer
	for e := range s[i:].entries(storage.Query{}) {
		if e.tombstone() {
			if _, hides := below.find(e.Key); !hides {
				continue
			}
		}
		merged = append(merged, e)
	}
	return below.with(merged)
}

// with returns a new stack that has one more layer on top.
func (s stack) with(top layer) stack { return slices.Concat(s, stack{top}) }

func (s stack) top() layer { return s[len(s)-1] }

// records yields what a query selects, before its Tags, Offset and Limit apply.
func (s stack) records(q storage.Query) iter.Seq[storage.Record] {
	if q.Keys != nil {
		s = stack{s.pick(q.Keys)}
	}
	return func(yield func(storage.Record) bool) {
		for e := range s.entries(q) {
			if !e.tombstone() && !yield(storage.Record(e)) {
				return
			}
		}
	}
}

// pick returns the records with these keys, as a layer.
func (s stack) pick(keys []string) layer {
	var picked layer
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if e, ok := s.find(key); ok {
			picked = append(picked, e)
		}
	}
	return picked
}

// list answers a query.
func (s stack) list(q storage.Query) []storage.Record {
	var records []storage.Record
	skip := q.Offset
	for record := range s.records(q) {
		if len(q.Tags) > 0 && !slices.Contains(q.Tags, record.Tag) {
			continue
		}
		if skip > 0 {
			skip--
			continue
		}
		records = append(records, record)
		if len(records) == q.Limit {
			break
		}
	}
	return records
}

// check returns a conflict unless every record is as its write expects.
func (s stack) check(writes []storage.Write) error {
	for _, w := range writes {
		if found, _ := s.find(w.Key); found.Version != w.Expect {
			return &storage.ConflictError{Key: w.Key}
		}
	}
	return nil
}
