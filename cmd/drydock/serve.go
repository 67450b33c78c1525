package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/httpapi"
	"github.com/drydock/drydock/orchestration/metrics"
)

// requestGrace is how long requests may take to finish once driving has stopped.
const requestGrace = 10 * time.Second

// gcPercent is how far the heap may grow past what is in use. With Go's default
// of 100, the garbage of two specs of the largest size takes a server past 1 GB.
const gcPercent = 40

type serveOptions struct {
	driveOptions
	listen string
	kinds  []string
	kyma   bool
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve --fleet FILE [flags] -- COMMAND [ARG...]",
		Short: "Take rollouts over HTTP, and drive them",
		Long: `Serve the HTTP API and /metrics, and drive the rollouts of the kinds named.

Every request needs the bearer token in $DRYDOCK_TOKEN. Several servers may share
a store. It speaks plain HTTP, so off this machine put a TLS proxy before it.
A request has 10 seconds for its headers, a minute for its body, and five minutes
for its answer. While it stops, it answers until the running commands have finished.

` + commandHelp,
		Example: `  export DRYDOCK_TOKEN=$(openssl rand -hex 32)
  drydock serve --fleet fleet.csv --policy policy.yaml -- ./upgrade.sh`,
		Args: beforeCommand(0, "only flags"),
		RunE: o.run,
	}
	o.addFlags(cmd)
	cmd.Flags().StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on")
	cmd.Flags().StringArrayVar(&o.kinds, "kind", []string{"", "upgradeKyma", "upgradeCluster"},
		"drive this `KIND` of rollout; may be repeated, and \"\" is the unnamed kind")
	cmd.Flag("kind").DefValue = `"", upgradeKyma and upgradeCluster`
	cmd.Flags().BoolVar(&o.kyma, "kyma", false, "list failed operations all on the first page, as Kyma's client expects")
	return cmd
}

func (o *serveOptions) run(cmd *cobra.Command, args []string) error {
	ctx, out := cmd.Context(), newConsole(cmd.ErrOrStderr())
	secret := os.Getenv("DRYDOCK_TOKEN")
	if strings.TrimSpace(secret) == "" {
		return badInput(errors.New("set $DRYDOCK_TOKEN to the bearer token that clients must send"))
	}
	authorizer, err := httpapi.BearerTokens(httpapi.Token{Secret: secret, Caller: "an API client"})
	if err != nil {
		return badInput(fmt.Errorf("$DRYDOCK_TOKEN: %w", err))
	}
	// An empty address, as from an unset variable, would mean every interface.
	if _, port, err := net.SplitHostPort(o.listen); err != nil || port == "" {
		return badInput(fmt.Errorf("--listen %q: want a host and a port, such as 127.0.0.1:8080", o.listen))
	}
	r, err := o.rig(ctx, cmd, out, args, nil)
	if err != nil {
		return err
	}
	r.runtimes = nil
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return badInput(err)
	}
	defer listener.Close()
	store, err := openStore(ctx, cmd, true)
	if err != nil {
		return err
	}
	defer store.Close()

	log := logr.New(logSink{out: out, named: true})
	m, err := r.manager(store, log, o.kinds...)
	if err != nil {
		return err
	}
	m.Observe(orchestration.Observer{Ended: func(op orchestration.Operation) {
		e := orchestration.Event{Type: orchestration.OperationEvent, Runtime: op.Runtime.ID, State: op.State, Message: op.Message}
		out.log(op.Orchestration + ": " + describeEvent(e))
	}})
	handler, err := routes(httpapi.Config{Manager: m, Authorizer: authorizer, Logger: log, Kyma: o.kyma, FleetWrites: true})
	if err != nil {
		return err
	}
	ctx, release := onSignals(ctx, out, r.stopCommands)
	defer release()
	if os.Getenv("GOGC") == "" {
		before := debug.SetGCPercent(gcPercent)
		defer debug.SetGCPercent(before)
	}
	out.log("listening on http://" + listener.Addr().String())
	return serve(ctx, m, listener, &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      5 * time.Minute, // for the forecast of a very large fleet
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelError),
	})
}

// serve answers requests for as long as commands run, so that during a long
// shutdown people can still look, and abandon what is stuck.
func serve(ctx context.Context, m *orchestration.Manager, listener net.Listener, server *http.Server) error {
	ctx, stopDriving := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer stopDriving()
		served <- server.Serve(listener)
	}()
	driveErr := m.Start(ctx)

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // The listener is closed already, and that alone can fail.
	}
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(driveErr, err)
	}
	return driveErr
}

func routes(config httpapi.Config) (http.Handler, error) {
	api, err := httpapi.New(config)
	if err != nil {
		return nil, err
	}
	collector, err := metrics.New(metrics.Config{Manager: config.Manager, Logger: config.Logger})
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
			if _, err := config.Authorizer.Authorize(r, httpapi.Read); err == nil {
				scrape.ServeHTTP(w, r)
				return
			}
		}
		api.ServeHTTP(w, r) // It also refuses a scrape, as it would any request.
	}), nil
}
