package memory

import (
	"iter"
	"slices"
	"sort"
	"strings"
	"unique"

	"github.com/drydock/drydock/storage"
)

// entry is a record packed so that the garbage collector has one object to
// mark for it, and nothing in that object to scan.
type entry struct {
	data    string // the key, then the value
	keySize int
	version storage.Version
	tag     unique.Handle[string]
}

func newEntry(w *storage.Write) entry {
	var data strings.Builder
	data.Grow(len(w.Key) + len(w.Value))
	data.WriteString(w.Key)
	data.Write(w.Value)
	return entry{data: data.String(), keySize: len(w.Key), version: w.Version, tag: unique.Make(w.Tag)}
}

func (e *entry) key() string { return e.data[:e.keySize] }

// record copies the key too, or a caller that kept it would keep the value alive.
func (e *entry) record() storage.Record {
	return storage.Record{Key: strings.Clone(e.key()), Version: e.version, Tag: e.tag.Value(), Value: []byte(e.data[e.keySize:])}
}

const leafSize = 128

// index is a B+ tree of two levels: a sorted slice of leaves, none of them
// empty. A split shifts the root, but that is a pointer for every hundred
// records, moved once in a hundred inserts, which stays small beside the insert
// itself up to tens of millions of records.
type index struct {
	leaves []*leaf
}

type leaf struct {
	low     string // keys from here up to the next leaf's belong here; unused in the first
	entries []entry
}

// position is a place in the index, or the end of a leaf. A search starts from
// the one before it, since the keys of one call are mostly neighbours. Any
// position will do for that, even one that is out of date.
type position struct{ leaf, entry int }

// seek moves at to where key is or belongs, and reports whether it is there.
func (x *index) seek(key string, at *position) bool {
	n := len(x.leaves)
	if n == 0 {
		*at = position{}
		return false
	}
	if l := at.leaf; l >= n || l > 0 && key < x.leaves[l].low || l+1 < n && key >= x.leaves[l+1].low {
		at.leaf = sort.Search(n-1, func(i int) bool { return key < x.leaves[i+1].low })
	}
	entries := x.leaves[at.leaf].entries
	belongs := func(i int) bool {
		return i <= len(entries) && (i == len(entries) || key <= entries[i].key()) && (i == 0 || entries[i-1].key() < key)
	}
	switch {
	case belongs(at.entry + 1):
		at.entry++
	case !belongs(at.entry):
		at.entry = sort.Search(len(entries), func(i int) bool { return key <= entries[i].key() })
	}
	return at.entry < len(entries) && entries[at.entry].key() == key
}

// get returns nil or an entry that is good until the next insert or delete.
func (x *index) get(key string, at *position) *entry {
	if !x.seek(key, at) {
		return nil
	}
	return &x.leaves[at.leaf].entries[at.entry]
}

// insert adds an entry whose key is not in the index.
func (x *index) insert(e entry, at *position) {
	if len(x.leaves) == 0 {
		x.leaves = []*leaf{{entries: []entry{e}}}
		return
	}
	x.seek(e.key(), at)
	l := x.leaves[at.leaf]
	if len(l.entries) == leafSize {
		// Splitting at the new entry leaves full leaves behind a sorted run.
		cut := min(max(at.entry, leafSize/2), leafSize-1)
		right := &leaf{
			low:     strings.Clone(l.entries[cut].key()),
			entries: append(make([]entry, 0, leafSize), l.entries[cut:]...),
		}
		l.entries = slices.Delete(l.entries, cut, leafSize)
		x.leaves = slices.Insert(x.leaves, at.leaf+1, right)
		x.seek(e.key(), at)
		l = x.leaves[at.leaf]
	}
	l.entries = slices.Insert(l.entries, at.entry, e)
}

// delete removes a key that is in the index.
func (x *index) delete(key string, at *position) {
	x.seek(key, at)
	l := x.leaves[at.leaf]
	l.entries = slices.Delete(l.entries, at.entry, at.entry+1)
	if len(l.entries) == 0 {
		x.leaves = slices.Delete(x.leaves, at.leaf, at.leaf+1)
		return
	}
	x.mergeIfSparse(at.leaf)
	x.mergeIfSparse(at.leaf - 1)
}

// mergeIfSparse joins leaf i and the next, so that deleting gives memory back.
func (x *index) mergeIfSparse(i int) {
	if i < 0 || i+1 >= len(x.leaves) {
		return
	}
	if left, right := x.leaves[i], x.leaves[i+1]; len(left.entries)+len(right.entries) <= leafSize/2 {
		left.entries = append(left.entries, right.entries...)
		x.leaves = slices.Delete(x.leaves, i+1, i+2)
	}
}

// span returns the leaves' entries with from <= key < to, as a function of the
// leaf's number, and the first and last of those numbers.
func (x *index) span(from, to string) (part func(int) []entry, first, last int) {
	if len(x.leaves) == 0 || from >= to {
		return nil, 0, -1
	}
	var start, end position
	x.seek(from, &start)
	x.seek(to, &end)
	return func(i int) []entry {
		entries := x.leaves[i].entries
		if i == end.leaf {
			entries = entries[:end.entry]
		}
		if i == start.leaf {
			entries = entries[start.entry:]
		}
		return entries
	}, start.leaf, end.leaf
}

// ascend yields the entries with from <= key < to, least first.
func (x *index) ascend(from, to string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		part, first, last := x.span(from, to)
		for i := first; i <= last; i++ {
			entries := part(i)
			for j := range entries {
				if !yield(&entries[j]) {
					return
				}
			}
		}
	}
}

// descend yields the entries with from <= key < to, greatest first.
func (x *index) descend(from, to string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		part, first, last := x.span(from, to)
		for i := last; i >= first; i-- {
			entries := part(i)
			for j := len(entries) - 1; j >= 0; j-- {
				if !yield(&entries[j]) {
					return
				}
			}
		}
	}
}
