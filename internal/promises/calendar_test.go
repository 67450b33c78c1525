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

func (s span) empty() bool { return s.from >= s.to }

func (s span) within(other span) bool { return other.from <= s.from && s.to <= other.to }

func (s span) overlaps(other span) bool { return max(s.from, other.from) < min(s.to, other.to) }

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

// open reports whether an operation may start at a time, under one edition. Forcing begins at the deadline, unless that is zero.
func (w *world) open(e edition, op *operation, spec orchestration.Spec, deadline, at time.Time) bool {
	work := span{from: at.Sub(w.began)}
	work.to = work.from + max(1, op.estimate(spec))
	var forced span // the part of the work from the deadline on
	if begins := deadline.Sub(w.began); !deadline.IsZero() && begins < work.to {
		forced = span{max(work.from, begins), work.to}
		work.to = forced.from
	}
	inside := work.empty() || slices.ContainsFunc(e.windows[op.Runtime.Labels["region"]], work.within)
	frozen := slices.ContainsFunc(w.freezes(e, op, ""), work.overlaps) || slices.ContainsFunc(w.freezes(e, op, spec.Deadline.IgnoreFreezes), forced.overlaps)
	return (inside || spec.IgnoreWindows || op.immediateAt(at)) && (!frozen || spec.IgnoreFreezes)
}

// freezes returns those of an operation's runtime that are not lifted.
func (w *world) freezes(e edition, op *operation, lifted orchestration.FreezeScope) []span {
	policys := slices.Concat(e.freezes[""], e.freezes[op.Runtime.Labels["region"]])
	switch lifted {
	case orchestration.AllFreezes:
		return nil
	case orchestration.OwnFreezes:
		return policys
	}
	return append(policys, w.calendar.ownFreezes[op.Runtime.ID]...)
}
