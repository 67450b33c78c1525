package promises

import (
	"context"
	"slices"
	"strings"

	"github.com/drydock/drydock/storage"
)

// This file has all that the test knows of the stored layout. It only saves
// reading what cannot have changed, or what no check looks at.

// concerns reports whether a commit may change what readers see of an
// orchestration. Taking, renewing or releasing a lease does not.
func concerns(writes []storage.Write, id string) bool {
	lease := slices.ContainsFunc(writes, func(w storage.Write) bool { return strings.HasPrefix(w.Key, "lease") })
	own := slices.ContainsFunc(writes, func(w storage.Write) bool { return strings.Contains(w.Key, id) })
	return own && (!lease || len(writes) > 2)
}

// withoutPolicies spares a reader the parsing of a policy, which it needs only
// for the windows and reasons of pending operations.
type withoutPolicies struct{ storage.Store }

func (s withoutPolicies) Get(ctx context.Context, key string) (storage.Record, error) {
	if strings.HasPrefix(key, "policy") {
		return storage.Record{}, storage.ErrNotFound
	}
	return s.Store.Get(ctx, key)
}
