// Package lease keeps all of one manager's leases.
//
// A lease tells other replicas that an orchestration's owner is alive. The
// owner keeps rewriting it, and another replica may take it once it has seen it
// unchanged for its whole duration. Each measures that on its own monotonic
// clock, so no two clocks are ever compared. A lease does not fence a former
// owner out of the store: the orchestration's progress record does.
//
// [Vacancies] finds the leases that may be taken. A [Keeper] takes them, and
// renews them together.
package lease

import (
	"context"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

const table record.Table = "lease"

// Key names the record of an orchestration's lease.
func Key(id string) string { return table.Key(id) }

// Record exists for as long as an orchestration needs driving. So listing the
// leases finds all the work, however many orchestrations have finished.
type Record struct {
	record.Stamp
	// Kind is the orchestration's.
	Kind string `json:"kind,omitempty"`
	// Owner is a random name that the owner chose, or empty while the lease is free.
	Owner string `json:"owner,omitempty"`
	// Duration is the owner's, as replicas may be configured differently.
	Duration time.Duration `json:"duration,omitempty"`

	// The rest is for readers, and decides nothing. It stays when the lease is
	// released. Name is that of the last manager to hold it, and Seen is when that
	// last wrote it, by its clock. The first release leaves both out.
	Name string    `json:"name,omitempty"`
	Seen time.Time `json:"seen,omitzero"`
	// Back is when a controller that has released the lease means to take it again, or zero.
	Back time.Time `json:"back,omitzero"`
}

// Alive reports whether the last holder seems to be driving still, at a time by the reader's clock.
func (r *Record) Alive(now time.Time) bool {
	expected := r.Back
	if r.Owner != "" {
		expected = r.Seen
	}
	return !expected.IsZero() && !now.After(expected.Add(r.Duration))
}

// NeedsFormat keeps the format from ever being lowered. It is the
// orchestration's, so that a release that cannot drive it does not take it.
func (r *Record) NeedsFormat() record.Format { return r.Format }

// Free returns the record of a lease that nobody holds.
func Free(kind string, format record.Format) *Record {
	return &Record{Stamp: record.Stamp{Format: format}, Kind: kind}
}

// Decode reads a lease's record.
func Decode(stored storage.Record) (Record, error) {
	var r Record
	err := record.Decode(stored, record.NewestFormat, &r)
	return r, err
}

// Require makes a commit depend on an orchestration's lease, and raises the
// lease's format if it is lower than the given one. Its owner keeps it. If there
// is no lease, Require adds nothing and reports false.
func Require(ctx context.Context, store storage.Store, w *record.Writes, id string, format record.Format) (exists bool, err error) {
	found, err := record.Fetch(ctx, store, Key(id))
	stored, exists := found[Key(id)]
	if err != nil || !exists {
		return false, err
	}
	lease, err := Decode(stored)
	if err != nil {
		return false, err
	}
	if lease.Format >= format {
		w.Check(stored.Key, stored.Version)
		return true, nil
	}
	lease.Format = format
	w.Put(stored.Key, stored.Version, "", &lease)
	return true, nil
}

// IDs returns those of all the orchestrations that need driving, in order.
func IDs(ctx context.Context, store storage.Store) ([]string, error) {
	return list(ctx, store, func(storage.Record) bool { return true })
}

// HeldByFirstRelease returns the IDs of the orchestrations whose leases a process of the first release holds.
func HeldByFirstRelease(ctx context.Context, store storage.Store) ([]string, error) {
	return list(ctx, store, func(stored storage.Record) bool {
		lease, err := Decode(stored)
		return err == nil && lease.Owner != "" && lease.Name == ""
	})
}

func list(ctx context.Context, store storage.Store, wanted func(storage.Record) bool) (ids []string, err error) {
	for stored, err := range record.Scan(ctx, store, storage.Query{Prefix: table.Prefix()}) {
		if err != nil {
			return nil, err
		}
		if wanted(stored) {
			ids = append(ids, record.LastPart(stored.Key))
		}
	}
	return ids, nil
}
