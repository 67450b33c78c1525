package main

import (
	"errors"
	"net/http"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/metrics"
	"github.com/drydock/drydock/storage"
)

// monitor adds drydock's metrics to controller-runtime's, and sets the probes up.
// A replica is ready while it can read the store, whether or not it leads.
func monitor(mgr ctrl.Manager, rollouts *orchestration.Manager, store storage.Store) error {
	collector, err := metrics.New(metrics.Config{Manager: rollouts, Logger: ctrl.Log.WithName("metrics")})
	if err != nil {
		return err
	}
	readsStore := func(r *http.Request) error {
		_, err := store.List(r.Context(), storage.Query{Limit: 1})
		return err
	}
	return errors.Join(
		ctrlmetrics.Registry.Register(collector),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("store", readsStore),
	)
}
