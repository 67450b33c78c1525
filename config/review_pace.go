package config

import (
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
)

// ranks warns of an order's value that no runtime has. The runtimes that it was
// meant for then go last, perhaps after those that were to wait for them.
func (r *review) ranks(explained map[string]bool) {
	order := r.Spec.Order
	if order == nil || explained["order.by"] || len(r.Inventory.Fleet) == 0 {
		return
	}
	has := map[string]bool{}
	for _, runtime := range r.Inventory.Fleet {
		has[label.Value(runtime.Labels, order.By)] = true
	}
	for i, value := range order.Values {
		if !has[value] {
			r.warnf(document.IndexPlace("order.values", i), "no runtime's %s is %s%s",
				document.Quote(order.By), document.Quote(value), document.Suggest(value, slices.Sorted(maps.Keys(has))...))
		}
	}
}

// wavePaces warns of a wave that is given more slots than the spec lets it use.
func (r *review) wavePaces() {
	most := max(countOf(r.Spec.Parallel, len(r.targeted)), 1)
	for i, wave := range r.Spec.Waves {
		// A percentage is of the wave, whose size is not known here, and counts as 0.
		if own := countOf(wave.Parallel, 0); own > most {
			r.warnf(document.IndexPlace("waves", i)+".parallel", "%d is never reached, as the rollout's own parallel of %s holds too", own, r.Spec.Parallel)
		}
	}
}

// deadline warns of one that leaves no runtime a window of its own, as after a slip in the year.
func (r *review) deadline() {
	spec := r.Spec
	if r.At.IsZero() || spec.Deadline.IsZero() || spec.IgnoreWindows {
		return
	}
	const outcome = "so no operation will wait for its window"
	switch at := spec.Deadline.At; {
	case !at.After(r.At):
		r.warnf("deadline", "%s has passed, %s", at.Format(time.RFC3339), outcome)
	case !at.After(spec.Start):
		r.warnf("deadline", "%s is not after the start, %s", at.Format(time.RFC3339), outcome)
	case !at.After(r.At.Add(spec.Notice)):
		r.warnf("deadline", "%s is within the notice period of %s, %s", at.Format(time.RFC3339), document.FormatDuration(spec.Notice), outcome)
	}
}
