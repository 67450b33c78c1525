package strategy

import (
	"hash/maphash"
	"iter"
)

// A chunk of this size gets pages of its own, so entries begin on cache lines.
const chunkSize = 256

// roster owns the entries, and finds them by ID. A Go map would do, but was a
// third of the cost of an item: this table holds no pointers for the collector to
// follow, and grows without reading an ID again.
type roster struct {
	seed   maphash.Seed
	table  []slot // linear probing; a power of two long, and at most half full
	chunks []*[chunkSize]entry
	made   int32   // entries handed out of chunks
	free   []int32 // serials of entries that were removed
}

type slot struct {
	hash uint32 // zero if the slot is empty
	who  int32  // an entry's serial
}

func newRoster() roster { return roster{seed: maphash.MakeSeed(), table: make([]slot, 16)} }

func (r *roster) at(serial int32) *entry { return &r.chunks[serial/chunkSize][serial%chunkSize] }

// probe returns the slot that has the ID or would get it, and the ID's hash.
func (r *roster) probe(id string) (int, uint32) {
	hash, mask := uint32(maphash.String(r.seed, id))|1<<31, len(r.table)-1
	for i := int(hash) & mask; ; i = (i + 1) & mask {
		if s := r.table[i]; s.hash == 0 || s.hash == hash && r.at(s.who).id == id {
			return i, hash
		}
	}
}

// find returns the entry with the ID, or nil.
func (r *roster) find(id string) *entry {
	i, _ := r.probe(id)
	if r.table[i].hash == 0 {
		return nil
	}
	return r.at(r.table[i].who)
}

// add returns an entry to be filled in, or nil if the ID is taken.
func (r *roster) add(id string) *entry {
	if 2*(int(r.made)-len(r.free)) >= len(r.table) {
		r.grow()
	}
	i, hash := r.probe(id)
	if r.table[i].hash != 0 {
		return nil
	}
	serial := r.made
	if n := len(r.free); n > 0 {
		serial, r.free = r.free[n-1], r.free[:n-1]
	} else if r.made++; serial%chunkSize == 0 {
		r.chunks = append(r.chunks, new([chunkSize]entry))
	}
	r.table[i] = slot{hash, serial}
	e := r.at(serial)
	// The hash is as random as a weight has to be, and remove finds it there.
	e.owner, e.id, e.weight, e.serial = e, id, hash, serial
	return e
}

// remove lets e be used again.
func (r *roster) remove(e *entry) {
	mask := len(r.table) - 1
	hole := int(e.weight) & mask
	for r.table[hole] != (slot{e.weight, e.serial}) {
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; r.table[i].hash != 0; i = (i + 1) & mask {
		// A slot moves into the hole unless that is before where its probe begins.
		if (i-int(r.table[i].hash))&mask >= (i-hole)&mask {
			r.table[hole], hole = r.table[i], i
		}
	}
	r.table[hole] = slot{}
	r.free = append(r.free, e.serial)
}

func (r *roster) grow() {
	old := r.table
	r.table = make([]slot, 2*len(old))
	mask := len(r.table) - 1
	for _, s := range old {
		if s.hash != 0 {
			i := int(s.hash) & mask
			for r.table[i].hash != 0 {
				i = (i + 1) & mask
			}
			r.table[i] = s
		}
	}
}

// pending yields the entries in that phase.
func (r *roster) pending() iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for serial := range r.made {
			if e := r.at(serial); e.phase == pending && !yield(e) {
				return
			}
		}
	}
}
