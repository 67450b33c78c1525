package main

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/drydock/drydock/storage"
	"github.com/drydock/drydock/storage/kubernetes"
	"github.com/drydock/drydock/storage/sqlite"
)

// formerDefault is where the first release kept its rollouts without -store.
const formerDefault = "drydock.db"

// openStore opens the SQLite file, or without one the store in the cluster.
func openStore(ctx context.Context, config *rest.Config, file string) (_ storage.Store, closeStore func() error, _ error) {
	if _, err := os.Stat(formerDefault); file == "" && !errors.Is(err, fs.ErrNotExist) {
		ctrl.Log.Info("Using the SQLite store in the working directory, and not the one in the cluster", "file", formerDefault)
		file = formerDefault
	}
	if file != "" {
		store, err := sqlite.Open(ctx, file, sqlite.Options{})
		return store, store.Close, err
	}
	store, err := kubernetes.Open(ctx, config, kubernetes.Options{Namespace: home})
	return store, func() error { return nil }, err
}
