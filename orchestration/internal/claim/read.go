package claim

import (
	"context"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// LockOf returns a runtime's lock among records that were read. A runtime that has no record is free.
func LockOf(found record.Found, runtime string) Lock {
	stored, exists := found[LockKey(runtime)]
	if !exists {
		return Unused(runtime)
	}
	return decodeLock(stored)
}

func decodeLock(stored storage.Record) Lock {
	c := &content{stored: string(stored.Value)}
	if c.unreadable = record.Decode(stored, record.NewestFormat, &c.lockRecord); c.unreadable != nil {
		c.lockRecord = lockRecord{}
	}
	return Lock{key: stored.Key, version: stored.Version, shared: c}
}

// ReadLocks returns the runtimes' locks, in their order.
func ReadLocks(ctx context.Context, store storage.Store, runtimes []string) ([]Lock, error) {
	keys := make([]string, len(runtimes))
	for i, runtime := range runtimes {
		keys[i] = LockKey(runtime)
	}
	found, err := record.Fetch(ctx, store, keys...)
	if err != nil {
		return nil, err
	}
	locks := make([]Lock, len(runtimes))
	decoded := map[string]*content{} // by what is stored
	for i, key := range keys {
		stored, exists := found[key]
		same := decoded[string(stored.Value)]
		switch {
		case !exists:
			locks[i] = Lock{key: key}
		case same != nil && same.unreadable == nil: // An error names its own lock.
			locks[i] = Lock{key: key, version: stored.Version, shared: same}
		default:
			locks[i] = decodeLock(stored)
			decoded[locks[i].shared.stored] = locks[i].shared
		}
	}
	return locks, nil
}

// Uncounted returns the runtimes whose locks are held and not counted. It reads every lock.
func Uncounted(ctx context.Context, store storage.Store) (runtimes []string, err error) {
	for stored, err := range record.Scan(ctx, store, storage.Query{Prefix: lockTable.Prefix()}) {
		if err != nil {
			return nil, err
		}
		if l := decodeLock(stored); l.Holder() != "" && !l.Counted() {
			runtimes = append(runtimes, record.LastPart(stored.Key))
		}
	}
	return runtimes, nil
}
