// Package metrics is a Prometheus collector for an [orchestration.Manager].
//
// It has two sorts of series. The counters and the histogram tell what this
// process did, so add them up over replicas. The gauges are read from the store
// at each scrape and are the same on every replica, so take their maximum.
//
// No label has a value per runtime, and only an unfinished orchestration has
// series of its own. While the store cannot be read, a scrape still succeeds:
// it has the counters, and drydock_store_up is 0.
package metrics

import (
	"cmp"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/drydock/drydock/orchestration"
)

// Config sets the collector up. Only Manager is required.
type Config struct {
	// Manager is observed for the rest of its life, so make one collector for it,
	// before it begins to drive.
	Manager *orchestration.Manager
	// WaitsInterval is how long a count of waits by reason is used again. Making
	// one reads a whole orchestration. The default is a minute.
	WaitsInterval time.Duration
	// Timeout is the longest that a scrape waits for the store. Keep it below
	// Prometheus's own. The default is five seconds.
	Timeout time.Duration
	// Logger is told why the store could not be read. It is silent by default.
	Logger logr.Logger
}

type collector struct {
	config Config
	// activity is what this process has done.
	activity []prometheus.Collector
	waits    waitCache
}

// New returns a collector to register, or an error that names the field at fault.
func New(config Config) (prometheus.Collector, error) {
	switch {
	case config.Manager == nil:
		return nil, errors.New("metrics: Config.Manager is required")
	case config.WaitsInterval < 0:
		return nil, errors.New("metrics: Config.WaitsInterval is negative")
	case config.Timeout < 0:
		return nil, errors.New("metrics: Config.Timeout is negative")
	}
	config.WaitsInterval = cmp.Or(config.WaitsInterval, time.Minute)
	config.Timeout = cmp.Or(config.Timeout, 5*time.Second)
	return &collector{config: config, activity: observe(config.Manager), waits: waitCache{config: config}}, nil
}

func (c *collector) Describe(ch chan<- *prometheus.Desc) {
	for _, a := range c.activity {
		a.Describe(ch)
	}
	for _, d := range gauges {
		ch <- d
	}
}

func (c *collector) Collect(ch chan<- prometheus.Metric) {
	c.collectGauges(ch)
	for _, a := range c.activity {
		a.Collect(ch)
	}
}
