package promises

import (
	"context"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/teststore"
	"github.com/drydock/drydock/storage"
)

// This file has all that the test knows of the stored layout. It only saves
// reading what cannot have changed, or what no check looks at.

// concerns reports whether a commit may change what readers see of an
// orchestration. Taking, renewing or releasing a lease does not.
func concerns(writes []storage.Write, id string) bool {
	others := slices.DeleteFunc(slices.Clone(writes), func(w storage.Write) bool { return strings.HasPrefix(w.Key, "lease") })
	own := slices.ContainsFunc(others, func(w storage.Write) bool { return strings.Contains(w.Key, id) })
	return own && (len(others) == len(writes) || len(others) > 1)
}

func onlyLeases(writes []storage.Write) bool {
	return !slices.ContainsFunc(writes, func(w storage.Write) bool { return !strings.HasPrefix(w.Key, "lease") })
}

// changesSomething is false for a commit that only confirms what its sender has read.
func changesSomething(writes []storage.Write) bool {
	return slices.ContainsFunc(writes, func(w storage.Write) bool { return w.Action != storage.Check })
}

// withoutPolicies spares a reader the parsing of a policy, which it needs only
// for the windows and reasons of pending operations.
func withoutPolicies(store storage.Store) storage.Store {
	return teststore.Wrap(store).Intercept(func(_ context.Context, call teststore.Call, proceed func() error) error {
		if call.Touches("policy") {
			return storage.ErrNotFound
		}
		return proceed()
	})
}
