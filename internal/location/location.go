// Package location opens the store that a command line names.
package location

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/postgres"
	"github.com/drydock/drydock/storage/sqlite"
)

// KubernetesScheme begins the location of a Kubernetes store. [Open] cannot
// open one, since that store is in another module.
const KubernetesScheme = "kubernetes://"

// serverLike also matches a mistyped URL and a connection string. Taken for a
// file's name, either would put its password in a message, or on the disk.
var serverLike = regexp.MustCompile(`(?i)://|^\s*postgres(ql)?:|:.*@|(^|\s)(host|password|dbname)\s*=`)

// IsServer reports whether a location is no file's name, and so may hold a password.
func IsServer(location string) bool { return serverLike.MatchString(location) }

// IsKubernetes reports whether a location names a Kubernetes store.
func IsKubernetes(location string) bool { return strings.HasPrefix(location, KubernetesScheme) }

// Store is a store that has to be closed.
type Store interface {
	storage.Store
	Close() error
}

// Open opens a SQLite file or a postgres:// URL.
func Open(ctx context.Context, location string, create bool) (Store, error) {
	if IsKubernetes(location) {
		return nil, errors.New("only drydock copy can open a Kubernetes store; to look at one, copy it to a file")
	}
	if IsServer(location) {
		return postgres.Open(ctx, location, postgres.Options{MustExist: !create})
	}
	return sqlite.Open(ctx, location, sqlite.Options{MustExist: !create})
}
