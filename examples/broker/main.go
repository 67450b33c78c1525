// Broker is a small service broker whose tenants are clusters of SQLite databases.
// It migrates their schemas with drydock, each in its own maintenance window, and
// serves the API under /maintenance, the metrics at /metrics, and what each tenant
// has ahead at /tenants/ID/maintenance.
//
// It needs no set-up. For several brokers, give each the same -postgres and -dir.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
	_ "time/tzdata" // Windows name time zones, and a container may have none.

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
	"github.com/drydock/drydock/orchestration/metrics"
	"github.com/drydock/drydock/window"
)

var (
	dir         = flag.String("dir", "broker-data", "the folder of the tenants' databases")
	postgresURL = flag.String("postgres", "", "the URL of a PostgreSQL database, for several brokers (default: SQLite files in -dir)")
	listen      = flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	tenants     = flag.Int("tenants", 12, "how many sample tenants there should be")
	replicas    = flag.Int("replicas", 0, "how many replicas each sample tenant should have beside its primary")
	webhookURL  = flag.String("webhook", "", "the URL to post notices to (default: log them)")
	lease       = flag.Duration("lease", 15*time.Second, "how long a dead broker keeps its rollouts")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := run(ctx); err != nil {
		slog.Error("The broker failed", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	logger := logr.FromSlogHandler(slog.Default().Handler())
	db, store, err := openDatabases(ctx, *dir, *postgresURL)
	if err != nil {
		return err
	}
	defer db.Close()
	defer store.Close()
	if err := provision(ctx, db, *dir, *tenants, *replicas, *postgresURL != ""); err != nil {
		return err
	}

	// Whatever rollouts are under way, at most one database of a cluster is down.
	policy, err := window.NewPolicy(window.PolicySpec{Guards: []window.GuardSpec{{Name: "quorum", Per: "cluster", MaxDown: "1"}}})
	if err != nil {
		return err
	}
	migrate := orchestration.Kind{Executor: newMigrator(*dir, store), Parameters: map[string]string{"version": "2"}}
	manager, err := orchestration.New(orchestration.Config{
		Store:    store,
		Resolver: catalog{db},
		Kinds:    map[string]orchestration.Kind{"": migrate, "upgradeKyma": migrate},
		Notifier: webhook(*webhookURL),
		Verifier: prober{*dir},
		Policy:   policy,
		Lease:    *lease,
		Logger:   logger,
	})
	if err != nil {
		return err
	}
	handler, err := routes(manager, catalog{db}, logger)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	slog.Info("Listening", "url", "http://"+listener.Addr().String())

	server := &http.Server{Handler: handler, ReadTimeout: time.Minute, WriteTimeout: time.Minute}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return manager.Start(ctx) })
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return server.Shutdown(grace)
	})
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func routes(manager *orchestration.Manager, tenants catalog, logger logr.Logger) (http.Handler, error) {
	token := cmp.Or(os.Getenv("BROKER_TOKEN"), rand.Text())
	if os.Getenv("BROKER_TOKEN") == "" {
		slog.Info("$BROKER_TOKEN is not set, so this run has one of its own", "token", token)
	}
	authorizer, err := httpapi.BearerTokens(httpapi.Token{Secret: token, Caller: "operator"})
	if err != nil {
		return nil, err
	}
	api, err := httpapi.New(httpapi.Config{Manager: manager, Authorizer: authorizer, Logger: logger})
	if err != nil {
		return nil, err
	}
	collector, err := metrics.New(metrics.Config{Manager: manager, Logger: logger})
	if err != nil {
		return nil, err
	}
	prometheus.MustRegister(collector)

	mux := http.NewServeMux()
	mux.Handle("/maintenance/", http.StripPrefix("/maintenance", api))
	mux.Handle("GET /tenants/{tenant}/maintenance", maintenancePage{authorizer: authorizer, catalog: tenants, manager: manager})
	mux.Handle("GET /metrics", promhttp.Handler())
	return mux, nil
}
