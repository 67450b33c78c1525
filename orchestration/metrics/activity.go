package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/drydock/drydock/orchestration"
)

// durationBuckets reach from a patch that takes a moment to an upgrade that takes a day.
var durationBuckets = []float64{0.1, 1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 14400, 28800, 86400}

// observe counts what the manager does. The counters have no label for the
// kind, so that all their series exist from the start: increase() cannot see
// the first failure in a series that begins at 1.
func observe(m *orchestration.Manager) []prometheus.Collector {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	started := counter("drydock_operations_started_total", "Operations that this process started.")
	takeovers := counter("drydock_takeovers_total", "Orchestrations that this process took from an owner whose lease ran out.")
	storeErrors := counter("drydock_store_errors_total", "Calls to the store that failed in this process.")
	ended := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "drydock_operations_ended_total", Help: "Operations in progress that this process ended, by their final state.",
	}, []string{"state"})
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "drydock_operation_duration_seconds", Help: "Time from an operation's start to its end.", Buckets: durationBuckets,
	}, []string{"kind", "state"})
	for _, state := range operationStates {
		if state.Ended() {
			ended.WithLabelValues(string(state))
		}
	}

	m.Observe(orchestration.Observer{
		Started: func(orchestration.Operation) { started.Inc() },
		Ended: func(op orchestration.Operation) {
			ended.WithLabelValues(string(op.State)).Inc()
			if !op.StartedAt.IsZero() {
				// The two times may come from the clocks of two replicas.
				durations.WithLabelValues(op.Kind, string(op.State)).Observe(max(op.EndedAt.Sub(op.StartedAt), 0).Seconds())
			}
		},
		TookOver:    func(string) { takeovers.Inc() },
		StoreFailed: func(error) { storeErrors.Inc() },
	})
	return []prometheus.Collector{started, ended, durations, takeovers, storeErrors}
}
