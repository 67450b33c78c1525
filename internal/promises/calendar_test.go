package promises

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/window"
)

var (
	regions = []string{"eu", "us", "ap"}
	plans   = []string{"trial", "paid"}
)

// A span is a window or a freeze, as time since the world began. The test works
// out what is open from these numbers, and asks package window nothing.
type span struct{ from, to time.Duration }

func (s span) String() string { return fmt.Sprintf("%v..%v", s.from, s.to) }

// An edition is one version of the policy.
type edition struct {
	since   time.Time
	windows map[string][]span // by region
	freezes map[string][]span // by region; "" is everywhere
	guards  []window.GuardSpec
	policy  *window.Policy
}

type calendar struct {
	editions   []edition
	ownFreezes map[string][]span // by runtime
}

func (c *calendar) current() edition { return c.editions[len(c.editions)-1] }

// between returns the editions that were current at some time in a period.
func (c *calendar) between(from, to time.Time) (found []edition) {
	for i, e := range c.editions {
		if !e.since.After(to) && (i+1 == len(c.editions) || !c.editions[i+1].since.Before(from)) {
			found = append(found, e)
		}
	}
	return found
}

// inventWindows returns windows that do not touch, the last of which outlasts the world.
func (w *world) inventWindows() (spans []span) {
	at := pick(w.dice, 0, w.dice.seconds(0, 60))
	for at < turmoil-2*time.Minute && w.dice.chance(80) {
		end := at + w.dice.seconds(5, 70)
		spans, at = append(spans, span{at, end}), end+w.dice.seconds(5, 45)
	}
	return append(spans, span{at, 24 * time.Hour})
}

func (w *world) inventFreeze() span {
	from := time.Since(w.began).Truncate(time.Second) + pick(w.dice, 0, w.dice.seconds(0, 60))
	return span{from, from + w.dice.seconds(5, 60)}
}

func (w *world) asWindows(spans []span) (windows []window.Window) {
	text := func(d time.Duration) string { return w.began.Add(d).UTC().Format(time.RFC3339) }
	for _, s := range spans {
		windows = append(windows, window.MustParse(text(s.from)+".."+text(s.to)))
	}
	return windows
}

func (w *world) publish(e edition) {
	spec := window.PolicySpec{Deny: w.asWindows(e.freezes[""])}
	if w.guarded {
		spec.Guards, spec.Down = e.guards, labels{"health": "failing"}
	}
	for _, region := range regions {
		spec.Rules = append(spec.Rules, window.Rule{
			Match: map[string]string{"region": region},
			Allow: w.asWindows(e.windows[region]), Deny: w.asWindows(e.freezes[region]),
		})
	}
	e.since, e.policy = time.Now(), must(window.NewPolicy(spec))
	w.calendar.editions = append(w.calendar.editions, e)
	w.tell("the policy has windows %v and freezes %v", e.windows, e.freezes)
	if w.guarded {
		w.tell("the guards are %s", describe(e.guards))
	}
}

func (w *world) changePolicy() {
	e := w.calendar.current()
	e.windows, e.freezes = maps.Clone(e.windows), maps.Clone(e.freezes)
	if region := pick(w.dice, regions...); w.dice.chance(30) {
		e.windows[region] = w.inventWindows()
	} else {
		where := pick(w.dice, "", region)
		e.freezes[where] = append(slices.Clip(e.freezes[where]), w.inventFreeze())
	}
	w.publish(e)
}

// open reports whether an operation may start at a time, under one edition.
func (w *world) open(e edition, op *operation, spec orchestration.Spec, at time.Time) bool {
	from := at.Sub(w.began)
	to := from + max(1, op.estimate(spec))
	inside := slices.ContainsFunc(e.windows[op.Runtime.Labels["region"]], func(s span) bool { return s.from <= from && to <= s.to })
	frozen := slices.ContainsFunc(w.freezes(e, op), func(s span) bool { return s.from < to && from < s.to })
	return (inside || spec.IgnoreWindows || op.immediate) && (!frozen || spec.IgnoreFreezes)
}

func (w *world) freezes(e edition, op *operation) []span {
	return slices.Concat(e.freezes[""], e.freezes[op.Runtime.Labels["region"]], w.calendar.ownFreezes[op.Runtime.ID])
}
