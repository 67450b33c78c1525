package lease

import (
	"context"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Vacancies remembers since when each lease has been seen unchanged. The zero
// Vacancies has seen none. It is safe for concurrent use.
type Vacancies struct {
	mu       sync.Mutex
	seen     map[string]*observation // by the orchestration's ID
	listings int
}

// observation is one version of a lease. It is decoded only once.
type observation struct {
	version storage.Version
	since   time.Time
	lease   Record
	err     error
	listing int // the last listing that had begun when it was seen
}

func (o *observation) vacant() bool {
	return o.lease.Owner == "" || time.Since(o.since) >= o.lease.Duration
}

// Observe takes note of a lease as it was just read, and reports whether it is
// free or has run out.
func (v *Vacancies) Observe(stored storage.Record) (lease Record, vacant bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	id := record.LastPart(stored.Key)
	o := v.seen[id]
	if o == nil || o.version != stored.Version {
		o = &observation{version: stored.Version, since: time.Now()}
		o.lease, o.err = Decode(stored)
		if v.seen == nil {
			v.seen = map[string]*observation{}
		}
		v.seen[id] = o
	}
	o.listing = v.listings
	return o.lease, o.vacant(), o.err
}

// Forget drops what is known of an orchestration's lease. Call it when the lease
// is taken or gone, and when it could not be read: after an outage of the store,
// an owner gets a whole lease in which to show that it is alive.
func (v *Vacancies) Forget(id string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.seen, id)
}

// List returns the IDs of the orchestrations of the wanted kinds that nobody
// drives. It includes those whose lease is unreadable, so that trying to drive
// them reports it.
func (v *Vacancies) List(ctx context.Context, store storage.Store, wanted func(kind string) bool) ([]string, error) {
	listing := v.beginListing()
	var ids []string
	for stored, err := range record.Scan(ctx, store, storage.Query{Prefix: table.Prefix()}) {
		if err != nil {
			v.forgetBefore(v.beginListing())
			return nil, err
		}
		lease, vacant, unreadable := v.Observe(stored)
		if unreadable != nil || vacant && wanted(lease.Kind) {
			ids = append(ids, record.LastPart(stored.Key))
		}
	}
	v.forgetBefore(listing)
	return ids, nil
}

func (v *Vacancies) beginListing() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.listings++
	return v.listings
}

// forgetBefore drops the leases that have not been seen since a listing began.
func (v *Vacancies) forgetBefore(listing int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, o := range v.seen {
		if o.listing < listing {
			delete(v.seen, id)
		}
	}
}
