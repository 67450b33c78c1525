package metrics_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/orchestration/metrics"
	"github.com/drydock/drydock/storage/memory"
)

func Example() {
	manager, err := orchestration.New(orchestration.Config{
		Store: memory.New(), Resolver: orchestration.Fleet{{ID: "eu-1"}, {ID: "eu-2"}},
		Executor: orchestration.ExecutorFunc(func(context.Context, orchestration.Operation) (orchestration.Result, error) {
			return orchestration.Result{}, nil
		}),
	})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()

	collector, err := metrics.New(metrics.Config{Manager: manager})
	if err != nil {
		log.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	if _, err := manager.Run(context.Background(), orchestration.Spec{Targets: orchestration.All()}); err != nil {
		log.Fatal(err)
	}
	scrape := httptest.NewRecorder()
	mux.ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(scrape.Body.String()) {
		if strings.HasPrefix(line, "drydock_operations_") {
			fmt.Print(line)
		}
	}

	// Output:
	// drydock_operations_ended_total{state="canceled"} 0
	// drydock_operations_ended_total{state="failed"} 0
	// drydock_operations_ended_total{state="skipped"} 0
	// drydock_operations_ended_total{state="succeeded"} 2
	// drydock_operations_started_total 2
}
