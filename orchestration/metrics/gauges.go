package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

var (
	storeUp = gauge("drydock_store_up", "Whether this scrape could read the store.")
	// It has no label for the kind: each rollout of the command has a kind of its own.
	orchestrations = gauge("drydock_orchestrations", "Orchestrations in the store.", "state")
	notices        = gauge("drydock_notices_undelivered", "Notices that wait for delivery, also those of finished orchestrations.")
	pauseAll       = gauge("drydock_pause_all", "1 while everything is paused.")
	broken         = gauge("drydock_runtimes_broken", "Runtimes that a failed operation has left broken, since the store first had a guard.")

	operations = gauge("drydock_operations", "Each runtime's latest operation in an unfinished orchestration.",
		"orchestration", "kind", "state")
	waiting = gauge("drydock_operations_waiting", "Pending operations by what they wait for, as last counted.",
		"orchestration", "kind", "reason")
	blocked = gauge("drydock_operations_blocked", "Pending operations that broken runtimes alone keep back, as last counted.",
		"orchestration", "kind")
	driven = gauge("drydock_orchestration_driven", "Whether an unfinished orchestration has a driver that is alive.",
		"orchestration", "kind")
	idle = gauge("drydock_orchestration_idle", "1 for each standing orchestration that had nothing left to do when it was last driven.",
		"orchestration", "kind")
	paused = gauge("drydock_orchestration_paused", "1 for each paused orchestration.",
		"orchestration", "kind", "cause")
	problems = gauge("drydock_orchestration_problems", "Present errors of an unfinished orchestration's resolver, policy, notifier or verifier.",
		"orchestration", "kind")

	gauges = []*prometheus.Desc{storeUp, orchestrations, notices, pauseAll, broken, operations, waiting, blocked, driven, idle, paused, problems}
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	orchestrationStates = []orchestration.State{
		orchestration.Pending, orchestration.InProgress, orchestration.Paused, orchestration.Retrying,
		orchestration.Canceling, orchestration.Canceled, orchestration.Succeeded, orchestration.Failed,
	}
	operationStates = []orchestration.State{
		orchestration.Pending, orchestration.InProgress, orchestration.Succeeded,
		orchestration.Failed, orchestration.Skipped, orchestration.Canceled,
	}
)

func (c *collector) collectGauges(ch chan<- prometheus.Metric) {
	set := func(d *prometheus.Desc, n int, labels ...string) {
		// Only a damaged record can have an ID that is no valid label, and it must not fail the scrape.
		if metric, err := prometheus.NewConstMetric(d, prometheus.GaugeValue, float64(n), labels...); err == nil {
			ch <- metric
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.config.Timeout)
	defer cancel()
	store, err := readStore(ctx, c.config.Manager)
	if err != nil {
		c.config.Logger.Error(err, "The metrics could not be read from the store")
		set(storeUp, 0)
		return
	}
	set(storeUp, 1)
	set(pauseAll, oneIf(store.paused))
	set(broken, store.broken)

	var unfinished []orchestration.Orchestration
	byState, undelivered := map[orchestration.State]int{}, 0
	for _, o := range store.orchestrations {
		byState[o.State]++
		undelivered += o.UndeliveredNotices
		if !o.State.Ended() {
			unfinished = append(unfinished, o)
		}
	}
	set(notices, undelivered)
	for _, state := range orchestrationStates {
		set(orchestrations, byState[state], string(state))
	}

	waits := c.waits.get(ctx, unfinished)
	for _, o := range unfinished {
		set(problems, len(o.Problems), o.ID, o.Spec.Kind)
		set(driven, oneIf(o.Driver != nil && o.Driver.Alive), o.ID, o.Spec.Kind)
		if o.Waiting != nil && o.Waiting.Code == strategy.WaitStanding {
			set(idle, 1, o.ID, o.Spec.Kind)
		}
		if o.Pause != nil {
			set(paused, 1, o.ID, o.Spec.Kind, string(o.Pause.Cause))
		}
		for _, state := range operationStates {
			set(operations, o.Counts[state], o.ID, o.Spec.Kind, string(state))
		}
		for reason, n := range waits[o.ID].byCode {
			set(waiting, n, o.ID, o.Spec.Kind, string(reason))
		}
		set(blocked, waits[o.ID].blocked, o.ID, o.Spec.Kind)
	}
}

// storeFacts is what every scrape reads afresh.
type storeFacts struct {
	orchestrations []orchestration.Orchestration
	paused         bool
	broken         int
}

func readStore(ctx context.Context, m *orchestration.Manager) (storeFacts, error) {
	all, err := m.List(ctx, orchestration.Query{})
	if err != nil {
		return storeFacts{}, err
	}
	status, err := m.StoreStatus(ctx)
	if err != nil {
		return storeFacts{}, err
	}
	facts := storeFacts{orchestrations: all.Items, paused: status.Pause != nil}
	if !status.Guarded {
		return facts, nil
	}
	down, err := m.Down(ctx)
	for _, r := range down {
		if r.Why == orchestration.DownFailed {
			facts.broken++
		}
	}
	return facts, err
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
