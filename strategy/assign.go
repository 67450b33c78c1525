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
//
// Under an [Order], a wave takes each item with its whole group, if it selects
// every member, until it has its size or more. An inserted item goes with its group.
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
	left, mates := c.Order.gather(left, items)
	for i, w := range c.Waves {
		room := targeted
		if !w.Size.IsZero() {
			room = w.Size.room(targeted)
		}
		// Those passed over gather at the front, and then move up to those not
		// looked at, so that a small wave costs little.
		seen, kept := 0, 0
		for ; seen < len(left) && room > 0; seen++ {
			if item := left[seen].item; w.selects(item) && w.selectsAll(mates[item]) {
				item.Wave = i
				room -= 1 + countTargeted(mates[item])
			} else {
				left[kept] = left[seen]
				kept++
			}
		}
		copy(left[seen-kept:], left[:kept])
		left = left[seen-kept:]
	}
	for first, others := range mates {
		for _, item := range others {
			item.Wave = first.Wave
		}
	}
}

func (w *Wave) selects(item *Item) bool { return w.Select == nil || w.Select(item.ID, item.Labels) }

func (w *Wave) selectsAll(items []*Item) bool {
	return !slices.ContainsFunc(items, func(item *Item) bool { return !w.selects(item) })
}

func countTargeted(items []*Item) (n int) {
	for _, item := range items {
		if !item.Inserted {
			n++
		}
	}
	return n
}

// gather keeps only the first candidate of each group, and returns the group's other items by that one's.
func (o *Order) gather(candidates []candidate, items []Item) (firsts []candidate, mates map[*Item][]*Item) {
	if o == nil {
		return candidates, nil
	}
	firstOf := map[string]*Item{}
	for _, c := range candidates {
		if group := o.Group(c.item.Labels); group == "" {
			firsts = append(firsts, c)
		} else if firstOf[group] == nil {
			firstOf[group] = c.item
			firsts = append(firsts, c)
		}
	}
	mates = map[*Item][]*Item{}
	for i := range items {
		if first := firstOf[o.Group(items[i].Labels)]; first != nil && first != &items[i] {
			mates[first] = append(mates[first], &items[i])
		}
	}
	return firsts, mates
}

// Reassign returns the wave for a pending item whose labels may have changed
// since it was assigned. That is its own for as long as that selects it, and
// otherwise the first later one that does, whatever its size.
//
// Under an [Order], pass all the pending items of a group, as they move together.
// Their wave is the first that selects them all, from the latest that any is in.
func (c Config) Reassign(items ...Item) int {
	wave := 0
	for _, item := range items {
		wave = max(wave, item.Wave)
	}
	leftOut := func(item Item) bool { return !c.Waves[wave].selects(&item) }
	for wave < len(c.Waves) && slices.ContainsFunc(items, leftOut) {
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
		outlook.tie = item.ID
		candidates[i].outlook = outlook
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		if by := cmp.Or(cmp.Compare(a.outlook.sec, b.outlook.sec), cmp.Compare(a.outlook.nsec, b.outlook.nsec)); by != 0 {
			return by
		}
		return strings.Compare(a.outlook.tie, b.outlook.tie)
	})
}
