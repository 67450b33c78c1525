package config

import (
	"slices"

	"github.com/drydock/drydock/internal/document"
)

// An enclosure is an object around a fleet's list, such as {"items": [...]}.

// isEnclosure tells whether a file's first object is an enclosure or a runtime.
// It is alone if no other follows it.
func (b *fleetBuilder) isEnclosure(data []byte, alone bool) (is bool) {
	_ = document.Decode(data, func(v document.Value) { // Whoever reads the object reports its faults.
		hasID := func(v document.Value) bool { return b.hasID(v, listingOf(v)) }
		is = slices.ContainsFunc(v.Keys(), func(key string) bool {
			list := v.Find(key)
			if list.Kind() != document.List {
				return false
			}
			if hasID(v) {
				return alone && len(b.fields) > 0 && hasID(list.First())
			}
			return listingUnder(key) != nil || list.First().Kind() == document.Map || list.Len() == 0 && len(b.fields) > 0
		})
	})
	return is
}

// isListed reports whether an object is one that a tool has written, as
// "kubectl get node NAME" does without a list around it.
func isListed(data []byte) (is bool) {
	_ = document.Decode(data, func(v document.Value) { is = listingOf(v) != nil })
	return is
}

// enclosure keeps track of the lists in one.
type enclosure struct {
	*fleetBuilder
	key   string // of its list
	found bool
}

// enter reports whether the list under a key is the fleet, and records a fault if not.
func (e *enclosure) enter(key string, line int) bool {
	switch {
	case e.found:
		e.failf(line, "", "the object has two lists, %s and %s; give only the one with the runtimes", document.Quote(e.key), document.Quote(key))
		return false
	case len(e.fields) == 0 && listingUnder(key) == nil:
		e.failf(line, "", "%s; to read the list under %s, say where its objects have their IDs, as in %s", wantList, document.Quote(key), fieldFlag("id", "name"))
		return false
	case len(e.fields) == 0:
		e.listing = listingUnder(key)
	}
	e.key, e.found = key, true
	return true
}
