package deployment

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/storage"
)

// Instance is one use of a type in a deployment's latest manifest. A nested
// template counts as a type, under its name.
type Instance struct {
	Type       string `json:"type"`
	Name       string `json:"name"`
	Deployment string `json:"deployment"`
	Manifest   int    `json:"manifest"`
	// Path leads to it in the manifest's layout, such as
	// $.resources[0].resources[2].
	Path string `json:"path"`
}

// Types returns the types in use, sorted. Its cost grows with their number, and
// not with that of the deployments.
func (m *Manager) Types(ctx context.Context) ([]string, error) {
	var types []string
	q := storage.Query{Prefix: indexPrefix, Limit: 1}
	for {
		records, err := m.list(ctx, q)
		if err != nil {
			return nil, err
		}
		if len(records) == 0 {
			return types, nil
		}
		typ, _, _ := strings.Cut(strings.TrimPrefix(records[0].Key, indexPrefix), separator)
		types = append(types, typ)
		// A space is the byte after the separator, so this skips the type's records.
		q.After = indexPrefix + typ + " "
	}
}

// Instances returns the instances of a type, or for "" of every type, ordered
// by type, deployment and place in the layout. Beside [ErrUnreadable] it returns
// those that it could read.
func (m *Manager) Instances(ctx context.Context, typ string) ([]Instance, error) {
	prefix := indexPrefix
	if typ != "" {
		if err := record.CheckName(typ); err != nil {
			return nil, errorf(ErrInvalid, "the type %w", err)
		}
		prefix = indexKey(typ, "")
	}
	records, err := m.list(ctx, storage.Query{Prefix: prefix})
	if err != nil {
		return nil, err
	}
	var instances []Instance
	var faults []error
	for _, r := range records {
		if some, err := decode[[]Instance](r); err != nil {
			faults = append(faults, err)
		} else {
			instances = append(instances, some...)
		}
	}
	return instances, errors.Join(faults...)
}

// reindex returns the writes that take the index from one layout to the next.
func (m *Manager) reindex(ctx context.Context, name string, previous Layout, next Manifest) ([]storage.Write, error) {
	instances := map[string][]Instance{}
	err := errors.Join(
		previous.walk("$", 0, func(_ string, node Layout) error {
			instances[indexKey(node.Type, name)] = nil
			return nil
		}),
		next.Layout.walk("$", 0, func(path string, node Layout) error {
			key := indexKey(node.Type, name)
			instances[key] = append(instances[key], Instance{node.Type, node.Name, name, next.Number, path})
			return nil
		}),
	)
	if err != nil || len(instances) == 0 {
		return nil, err
	}
	keys := slices.Sorted(maps.Keys(instances))
	records, err := m.list(ctx, storage.Query{Keys: keys})
	if err != nil {
		return nil, err
	}
	versions := make(map[string]storage.Version, len(records))
	for _, r := range records {
		if _, err := decode[[]Instance](r); err != nil {
			return nil, err
		}
		versions[r.Key] = r.Version
	}
	writes := make([]storage.Write, len(keys))
	for i, key := range keys {
		if instances[key] == nil {
			writes[i] = storage.Write{Action: storage.Delete, Key: key, Expect: versions[key]}
		} else if writes[i], err = put(key, versions[key], instances[key]); err != nil {
			return nil, err
		}
	}
	return writes, nil
}
