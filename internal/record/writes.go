package record

import (
	"context"
	"fmt"
	"slices"

	"github.com/drydock/drydock/storage"
)

// Writes gathers the writes of one commit. The zero Writes is empty.
type Writes struct {
	list   []storage.Write
	size   int
	format Format
	err    error // of the first value that could not be encoded
}

// Grow makes room for so many more writes.
func (w *Writes) Grow(writes int) { w.list = slices.Grow(w.list, writes) }

// Put stamps and writes a value, and returns the version that its record will have.
func (w *Writes) Put(key string, expect storage.Version, tag string, value Value) storage.Version {
	return w.PutEncoded(key, expect, tag, Prepare(value))
}

// PutEncoded is [Writes.Put] for a value that has been encoded already.
func (w *Writes) PutEncoded(key string, expect storage.Version, tag string, value Encoded) storage.Version {
	if value.err != nil && w.err == nil {
		w.err = fmt.Errorf("%w: record %q cannot be stored: %w", storage.ErrInvalid, key, value.err)
	}
	version := NewVersion()
	w.list = append(w.list, storage.Write{Action: storage.Put, Key: key, Expect: expect, Version: version, Tag: tag, Value: value.data})
	w.size += len(key) + len(value.data)
	w.format = max(w.format, value.format)
	return version
}

// Delete removes a record.
func (w *Writes) Delete(key string, expect storage.Version) {
	w.list = append(w.list, storage.Write{Action: storage.Delete, Key: key, Expect: expect})
}

// Check makes the commit depend on a record that it does not change.
func (w *Writes) Check(key string, expect storage.Version) {
	w.list = append(w.list, storage.Write{Action: storage.Check, Key: key, Expect: expect})
}

// Len is the number of writes.
func (w *Writes) Len() int { return len(w.list) }

// Size is the number of bytes in the keys and values that are put.
func (w *Writes) Size() int { return w.size }

// Format is the highest format among the values, or zero if there are none.
func (w *Writes) Format() Format { return w.format }

// Commit returns the writes as a commit that has not been sent yet.
func (w *Writes) Commit() *Commit { return &Commit{writes: w.list, invalid: w.err} }

// Do commits the writes, as [Do] does.
func (w *Writes) Do(ctx context.Context, store storage.Store) error {
	if w.err != nil {
		return w.err
	}
	return Do(ctx, store, w.list...)
}
