package window

import (
	"maps"
	"slices"

	"github.com/drydock/drydock/internal/document"
)

// guardPatterns checks the patterns of the guards and of "down" by themselves.
func (l *linter) guardPatterns() {
	for _, g := range l.guards {
		for _, c := range g.match {
			l.lookAlikes(c)
		}
	}
	for _, c := range l.down {
		l.lookAlikes(c)
	}
	if len(l.down) > 0 && len(l.guards) == 0 {
		l.warnf("down", "it has no effect, since the policy has no guards")
	}
}

// guardsOverFleet warns of guards that do not protect the fleet as they seem to.
func (l *linter) guardsOverFleet(keys fleetKeys) {
	for _, g := range l.guards {
		before := len(l.problems)
		if g.Per != "" && !keys.has(g.Per) {
			l.warnf(document.KeyPlace(g.place, "per"), "no runtime has the label %q, so all are one group%s", g.Per, keys.suggest(g.Per))
		}
		l.missingKeys(g.match, keys)
		if len(l.problems) == before {
			l.groups(g)
		}
	}
	for _, c := range l.down {
		// A fleet may have the label only while something is broken, so its
		// absence is suspect only beside a label that is spelt nearly alike.
		if !keys.has(c.key) && keys.suggest(c.key) != "" {
			l.missingKeys(conditions{c}, keys)
		}
	}
}

// groups warns if the guard covers nothing, or lets all of a group of several go down.
func (l *linter) groups(g Guard) {
	sizes := map[string]int{}
	for _, r := range l.Fleet {
		if g.Covers(r.Labels) {
			sizes[g.Group(r.Labels)]++
		}
	}
	if len(sizes) == 0 {
		l.warnf(g.place, "the guard covers no runtime")
		return
	}
	maps.DeleteFunc(sizes, func(_ string, size int) bool { return size == 1 || g.Allows(size) < size })
	if len(sizes) == 0 {
		return
	}
	place := document.KeyPlace(g.place, "maxDown")
	first := slices.Min(slices.Collect(maps.Keys(sizes)))
	switch {
	case g.Per == "":
		l.warnf(place, "%s lets all %d runtimes that the guard covers be down at once", g.maxDown, sizes[first])
	case len(sizes) == 1:
		l.warnf(place, "%s lets all %d runtimes with %s %s be down at once", g.maxDown, sizes[first], g.Per, document.Quote(first))
	default:
		l.warnf(place, "%s lets all of a group be down at once in %d groups, such as the %d runtimes with %s %s",
			g.maxDown, len(sizes), sizes[first], g.Per, document.Quote(first))
	}
}
