package metrics

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
)

// countTimeout bounds the reading of one orchestration, which may outlast the scrape that began it.
const countTimeout = 5 * time.Minute

// waits counts an orchestration's pending operations.
type waits struct {
	byCode map[strategy.Code]int
	// blocked are those that broken runtimes alone keep back, through a guard or the order.
	blocked int
}

// waitCache remembers why the operations of each orchestration wait.
type waitCache struct {
	config   Config
	counting singleflight.Group

	mu      sync.Mutex
	counted map[string]count
}

type count struct {
	waits waits
	at    time.Time
	// The count is of no use once the orchestration is in another state, or is another under the same ID.
	state   orchestration.State
	created time.Time
}

func (c count) describes(o orchestration.Orchestration) bool {
	return c.state == o.State && c.created.Equal(o.CreatedAt)
}

// get returns the waits by orchestration, and forgets those of all others. If
// counting takes longer than ctx allows, it goes on for the next scrape: else
// the largest rollouts would never have a count.
func (c *waitCache) get(ctx context.Context, unfinished []orchestration.Orchestration) map[string]waits {
	pending := slices.DeleteFunc(slices.Clone(unfinished), func(o orchestration.Orchestration) bool {
		return o.Counts[orchestration.Pending] == 0
	})
	select {
	case <-c.counting.DoChan("", func() (any, error) { c.refresh(pending); return nil, nil }):
	case <-ctx.Done():
	}
	known, byID := c.snapshot(), map[string]waits{}
	for _, o := range pending {
		if known[o.ID].describes(o) {
			byID[o.ID] = known[o.ID].waits
		}
	}
	return byID
}

func (c *waitCache) snapshot() map[string]count {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.counted)
}

func (c *waitCache) refresh(pending []orchestration.Orchestration) {
	known, kept := c.snapshot(), map[string]count{}
	var stale []orchestration.Orchestration
	for _, o := range pending {
		kept[o.ID] = known[o.ID]
		if !known[o.ID].describes(o) || time.Since(known[o.ID].at) >= c.config.WaitsInterval {
			stale = append(stale, o)
		}
	}
	c.mu.Lock()
	c.counted = kept
	c.mu.Unlock()

	for _, o := range stale {
		// A failure is remembered too, as no waits, so that it is not paid for at each scrape.
		w, err := countWaits(c.config.Manager, o.ID)
		if err != nil && !errors.Is(err, orchestration.ErrNotFound) {
			c.config.Logger.Error(err, "The waits could not be counted", "orchestration", o.ID)
		}
		c.mu.Lock()
		c.counted[o.ID] = count{w, time.Now(), o.State, o.CreatedAt}
		c.mu.Unlock()
	}
}

func countWaits(m *orchestration.Manager, id string) (waits, error) {
	ctx, cancel := context.WithTimeout(context.Background(), countTimeout)
	defer cancel()
	view, err := m.View(ctx, id)
	if err != nil {
		return waits{}, err
	}
	w := waits{byCode: map[strategy.Code]int{}}
	for op := range view.Operations() {
		if op.State != orchestration.Pending {
			continue
		}
		wait, err := view.Explain(op.Runtime.ID)
		if err != nil {
			return waits{}, err
		}
		w.byCode[wait.Code]++
		if wait.NeedsPerson {
			w.blocked++
		}
	}
	return w, nil
}
