package strategy

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/window"
)

// Assign sets the Wave of each item, and does not reorder them. The result does
// not depend on their order.
//
// Each wave in turn takes the items that it selects from those not yet taken.
// If it has a size, it prefers those that can start soonest after from, and then
// the lowest ID. Items that can never start come after the others, and those
// that have ended last, since they can prove nothing. Inserted items join
// [Config.LastWave].
func (c Config) Assign(items []Item, from time.Time) {
	left := make([]candidate, 0, len(items))
	for i := range items {
		item := &items[i]
		if item.Inserted {
			item.Wave = c.LastWave()
			continue
		}
		item.Wave = len(c.Waves)
		left = append(left, candidate{item: item})
	}
	if slices.ContainsFunc(c.Waves, func(w Wave) bool { return !w.Size.IsZero() }) {
		c.sortBySoonest(left, from)
	}
	targeted := len(left)
	for i, w := range c.Waves {
		room := targeted
		if !w.Size.IsZero() {
			room = w.Size.room(targeted)
		}
		// Those passed over gather at the front, and then move up to those not
		// looked at, so that a small wave costs little.
		seen, kept := 0, 0
		for ; seen < len(left) && room > 0; seen++ {
			if item := left[seen].item; w.Select == nil || w.Select(item.ID, item.Labels) {
				item.Wave = i
				room--
			} else {
				left[kept] = left[seen]
				kept++
			}
		}
		copy(left[seen-kept:], left[:kept])
		left = left[seen-kept:]
	}
}

// Reassign returns the wave for a pending item whose labels may have changed
// since it was assigned. That is its own for as long as that selects it, and
// otherwise the first later one that does, whatever its size.
func (c Config) Reassign(item Item) int {
	wave := max(item.Wave, 0)
	for wave < len(c.Waves) && c.Waves[wave].Select != nil && !c.Waves[wave].Select(item.ID, item.Labels) {
		wave++
	}
	return wave
}

type candidate struct {
	outlook key
	item    *Item
}

func (c Config) sortBySoonest(candidates []candidate, from time.Time) {
	type question struct {
		schedule *window.Schedule
		need     time.Duration
	}
	answers := map[question]key{}
	for i := range candidates {
		item, outlook := candidates[i].item, key{sec: never + 1}
		if !item.State.Ended() {
			q := question{item.schedule(), c.Pace.EstimateOf(*item)}
			var known bool
			if outlook, known = answers[q]; !known {
				outlook = key{sec: never}
				if at, _, ok := item.Earliest(from, c.Pace); ok {
					outlook = keyAt(at, "")
				}
				answers[q] = outlook
			}
		}
		outlook.id = item.ID
		candidates[i].outlook = outlook
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		if by := cmp.Or(cmp.Compare(a.outlook.sec, b.outlook.sec), cmp.Compare(a.outlook.nsec, b.outlook.nsec)); by != 0 {
			return by
		}
		return strings.Compare(a.outlook.id, b.outlook.id)
	})
}
