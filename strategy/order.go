package strategy

import (
	"fmt"
	"slices"

	"github.com/drydock/drydock/internal/label"
)

const maxRanks = 100

// Order has the members of each group start one rank after another, as replicas
// before their primary. An item starts only when all of a lower rank in its group
// have succeeded, been skipped or been canceled. Waves take whole groups.
type Order struct {
	// Per is the label whose value makes items a group. One without it is a group of its own.
	Per string `json:"per"`
	// By is the label that gives an item its rank.
	By string `json:"by"`
	// Values are those of By, first to last. All others share a rank after the last.
	Values []string `json:"values"`
}

// Group names the group of an item with these labels. It is empty if the item
// is a group of its own, as every item is under a nil Order.
func (o *Order) Group(labels map[string]string) string {
	if o == nil {
		return ""
	}
	return label.Value(labels, o.Per)
}

// Rank returns the rank of an item with these labels, from 0 to len(o.Values).
func (o *Order) Rank(labels map[string]string) int {
	if rank := slices.Index(o.Values, label.Value(labels, o.By)); rank >= 0 {
		return rank
	}
	return len(o.Values)
}

func (f *faults) order(o *Order) {
	if o == nil {
		return
	}
	if o.Per == "" {
		f.add("order.per", "is missing: name the label that makes runtimes a group, such as cluster")
	}
	if o.By == "" {
		f.add("order.by", "is missing: name the label that gives each its rank, such as role")
	} else if label.Key(o.By) == label.Key(o.Per) {
		f.add("order.by", "is the same label as order.per, so all of a group would share one rank")
	}
	switch {
	case len(o.Values) == 0:
		f.add("order.values", "is missing: list the values of order.by, first to last")
	case len(o.Values) > maxRanks:
		f.add("order.values", "there are %d, and the limit is %d", len(o.Values), maxRanks)
		return
	}
	for i, value := range o.Values {
		if first := slices.Index(o.Values, value); first < i {
			f.add(fmt.Sprintf("order.values[%d]", i), "%q is already order.values[%d]", value, first)
		}
	}
}
