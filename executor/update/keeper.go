package update

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Keeper keeps the statuses of workloads. A version is any text that tells one
// saved status from the next, such as a Kubernetes resource version.
type Keeper interface {
	// Load returns the workload's status, or the zero Status if it has none.
	Load(ctx context.Context, name string) (status Status, version string, err error)
	// Save replaces the status that has the version, durably, and returns the new
	// version. If another has been saved since, it changes nothing and fails;
	// requests then try again if the error matches [storage.ErrConflict].
	Save(ctx context.Context, name string, status Status, version string) (string, error)
}

// InStore keeps each status in one record of the store, which a manager may
// share. The key is "update", the byte 0x1F and the workload's name.
func InStore(store storage.Store) Keeper {
	if store == nil {
		return nil
	}
	return storeKeeper{store}
}

type storeKeeper struct{ store storage.Store }

const table record.Table = "update"

func (k storeKeeper) Load(ctx context.Context, name string) (Status, string, error) {
	r, err := k.store.Get(ctx, table.Key(name))
	if errors.Is(err, storage.ErrNotFound) {
		return Status{}, "0", nil
	}
	if err != nil {
		return Status{}, "", err
	}
	// A status has its stamp as a field of its own, as other keepers need it too.
	if err := record.Decode(r, newestFormat, new(record.Stamp)); err != nil {
		return Status{}, "", Permanent(err)
	}
	var status Status
	if err := json.Unmarshal(r.Value, &status); err != nil {
		return Status{}, "", Permanent(record.Damaged(r.Key, err))
	}
	return status, strconv.FormatInt(int64(r.Version), 10), nil
}

func (k storeKeeper) Save(ctx context.Context, name string, status Status, version string) (string, error) {
	expect, err := parseVersion(version)
	if err != nil {
		return "", err
	}
	value, err := json.Marshal(status)
	if err != nil {
		return "", err
	}
	write := storage.Write{
		Action: storage.Put, Key: table.Key(name), Expect: expect,
		Version: record.NewVersion(), Tag: string(status.State), Value: value,
	}
	if err := record.Do(ctx, k.store, write); err != nil {
		return "", err
	}
	return strconv.FormatInt(int64(write.Version), 10), nil
}

// confirm makes sure that a status which was only read is durable, and has not been lost in a failover.
func (k storeKeeper) confirm(ctx context.Context, name, version string) error {
	read, err := parseVersion(version)
	if err != nil {
		return err
	}
	return record.Confirm(ctx, k.store, storage.Record{Key: table.Key(name), Version: read})
}

func parseVersion(version string) (storage.Version, error) {
	number, err := strconv.ParseInt(version, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the version %q did not come from Load or Save", version)
	}
	return storage.Version(number), nil
}
