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
