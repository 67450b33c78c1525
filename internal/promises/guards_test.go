package promises

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// This file is the test's own account of who is down. It counts from the
// operations that readers saw, and asks neither strategy nor window.

// longestRest is the longest that any guard of any world has.
const longestRest = 30 * time.Second

type labels = map[string]string

// A census is the whole fleet as the resolver listed it for a manager's guards.
type census struct {
	labels          map[string]labels // by runtime
	asked, answered time.Time
}

// A condition is what operations have left of one runtime.
type condition struct {
	last *operation // to have started there
	// labels are those that it started with.
	labels labels
	since  time.Time
	busy   bool
	// counted says that the guards must know of that operation, and keep its end for the rest.
	counted bool
	rest    time.Duration

	ended time.Time // when an operation last succeeded or failed there
	// restsFor is how long the guards must remember that.
	restsFor time.Duration
	// failed has the kinds whose failures nothing has repaired. One from before
	// the store had guards is false, as it may be left out.
	failed map[string]bool
	// failedBy has the latest orchestration of each kind to have failed there.
	failedBy map[string]*rollout
}

func (c *condition) surelyFailed() bool {
	return slices.Contains(slices.Collect(maps.Values(c.failed)), true)
}

func (w *world) condition(runtime string) *condition {
	if w.conditions[runtime] == nil {
		w.conditions[runtime] = &condition{failed: map[string]bool{}, failedBy: map[string]*rollout{}}
	}
	return w.conditions[runtime]
}

func (w *world) inventGuards() (guards []window.GuardSpec) {
	d := w.dice
	for range pick(d, 0, 1, 1, 1, 1, 2, 2) {
		g := window.GuardSpec{
			Per: pick(d, "", "region", "region", "plan", "rack"), MaxDown: pick(d, "1", "1", "1", "2", "2", "50%"),
			IgnoreFailed: d.chance(30),
		}
		if d.chance(25) {
			g.Match = labels{"plan": pick(d, plans...)}
		}
		if d.chance(35) && !w.jumpy {
			g.Rest = d.seconds(1, int(longestRest.Seconds()))
		}
		guards = append(guards, g)
	}
	return guards
}

func (w *world) changeGuards() {
	e := w.calendar.current()
	e.guards = w.inventGuards()
	w.publish(e)
}

func (w *world) changeHealth() {
	w.disturb(2 * resolveInterval)
	r := &w.fleet[w.dice.IntN(len(w.fleet))]
	w.relabel(r, "health", pick(w.dice, "failing", "good", "good"))
}

func unhealthy(l labels) bool { return l["health"] == "failing" }

func covers(g window.GuardSpec, l labels) bool { return g.Match == nil || g.Match["plan"] == l["plan"] }

// together reports whether a guard has a runtime in the group of one that it covers.
func together(g window.GuardSpec, covered, other labels) bool {
	return covers(g, other) && other[g.Per] == covered[g.Per]
}

func maxDown(g window.GuardSpec, own labels, fleet map[string]labels) int {
	text, isPercentage := strings.CutSuffix(g.MaxDown, "%")
	n := must(strconv.Atoi(text))
	if !isPercentage {
		return n
	}
	size := 0
	for _, other := range fleet {
		if together(g, own, other) {
			size++
		}
	}
	return max(1, n*size/100)
}

// enterCondition follows an operation's change of state.
func (w *world) enterCondition(r *rollout, op *operation, was orchestration.State) {
	c := w.condition(op.Runtime.ID)
	if op.State == orchestration.InProgress {
		c.last, c.labels, c.since = op, op.Runtime.Labels, w.truly(op.StartedAt)
		c.busy, c.counted, c.rest = true, w.storeIsGuarded(), 0
		return
	}
	if was != orchestration.InProgress {
		return
	}
	c.busy = false
	kind := r.Spec.Kind
	mended := op.State == orchestration.Succeeded || op.State == orchestration.Skipped
	if other := r.reverted; other != nil && mended && c.failedBy[other.Spec.Kind] == other {
		delete(c.failed, other.Spec.Kind)
	}
	switch op.State {
	case orchestration.Failed:
		c.failed[kind] = c.failed[kind] || c.counted
		c.failedBy[kind] = r
		c.ended, c.restsFor = op.EndedAt, c.rest
	case orchestration.Succeeded:
		delete(c.failed, kind)
		c.ended, c.restsFor = op.EndedAt, c.rest
	case orchestration.Skipped:
		delete(c.failed, kind)
	}
}

func (w *world) storeIsGuarded() bool {
	if w.guarded && !w.hasHadGuards {
		w.hasHadGuards = must(w.reader.StoreStatus(context.Background())).Guarded
	}
	return w.hasHadGuards
}

// neverPastAGuard is promise 2 across orchestrations. The start must be right by
// some policy and some listing of the fleet that its manager may rightly have had.
func (w *world) neverPastAGuard(op *operation, p *process) {
	const promise = "never past a guard"
	editions := w.editionsKnownTo(p, op, time.Now())
	var objection string
	allowed := slices.ContainsFunc(editions, func(e edition) bool {
		return slices.ContainsFunc(p.censusesAt(w.truly(op.StartedAt)), func(fleet *census) bool {
			objection = w.objection(e, fleet, op)
			return objection == ""
		})
	})
	w.require(allowed, promise, "%s started, and %s", op.name, objection)

	if slices.ContainsFunc(editions, func(e edition) bool { return len(e.guards) == 0 }) {
		return
	}
	// A manager that is bound by guards has had everything counted that is in progress.
	rest := longestRest
	for _, e := range editions {
		rest = min(rest, slices.MaxFunc(e.guards, func(a, b window.GuardSpec) int { return int(a.Rest - b.Rest) }).Rest)
	}
	w.condition(op.Runtime.ID).rest = rest
	for _, c := range w.conditions {
		c.counted = c.counted || c.busy
	}
	// What no guard covers does not wait for a listing.
	needsNoListing := func(e edition) bool { return w.objection(e, nil, op) == "" }
	if n := len(p.censuses); n > 0 && w.calm() && !slices.ContainsFunc(editions, needsNoListing) {
		w.require(time.Since(p.censuses[n-1].asked) < resolveInterval+patience, promise,
			"%s started, and %s last listed the fleet at %s", op.name, p.name, w.clock(p.censuses[n-1].asked))
	}
}

// censusesAt returns the listings that may have been a process's latest at a time. It may have had none, which is nil.
func (p *process) censusesAt(t time.Time) []*census {
	found := []*census{nil}
	for _, c := range p.censuses {
		switch {
		case c.answered.IsZero() || c.answered.After(t):
		case c.answered.Equal(t):
			found = append(found, c)
		default:
			found = []*census{c}
		}
	}
	return found
}

// objection says which guard a start has passed, or is empty.
func (w *world) objection(e edition, fleet *census, op *operation) string {
	id := op.Runtime.ID
	for _, g := range e.guards {
		if fleet == nil {
			if covers(g, op.Runtime.Labels) {
				return "its manager has not listed the fleet"
			}
			continue
		}
		// The orchestration and the guards list at different times. Either may be the one that is behind.
		passes := func(own labels) bool {
			return covers(g, own) && len(w.surelyDown(g, fleet, op, own)) >= maxDown(g, own, fleet.labels)
		}
		if listed, ok := fleet.labels[id]; passes(op.Runtime.Labels) && (!ok || passes(listed)) {
			return describe(w.surelyDown(g, fleet, op, op.Runtime.Labels)) + " are down under the guard " + describe(g)
		}
	}
	return ""
}

// surelyDown returns the others of a group that count against an operation which has just started.
func (w *world) surelyDown(g window.GuardSpec, fleet *census, op *operation, own labels) (down []string) {
	id := op.Runtime.ID
	repairs := unhealthy(op.Runtime.Labels) || unhealthy(fleet.labels[id]) || len(w.condition(id).failed) > 0 && !g.IgnoreFailed
	for _, other := range w.fleet {
		c := w.condition(other.ID)
		// A runtime has the labels of the listing, or those that it started with, if that was later.
		var possible []labels
		listed, isListed := fleet.labels[other.ID]
		if isListed {
			possible = append(possible, listed)
		}
		if c.last != nil && (!isListed || !c.since.Before(fleet.asked)) {
			possible = append(possible, c.labels)
		}
		always := func(holds func(labels) bool) bool {
			return len(possible) > 0 && !slices.ContainsFunc(possible, func(l labels) bool { return !holds(l) })
		}
		busy := c.busy || c.ended.Add(min(g.Rest, c.restsFor)).After(op.StartedAt) && g.Rest > 0
		broken := isListed && always(unhealthy) || c.surelyFailed() && !g.IgnoreFailed
		if other.ID != id && always(func(l labels) bool { return together(g, own, l) }) && (busy || broken && !repairs) {
			down = append(down, other.ID)
		}
	}
	return down
}

// guardMayHold reports whether a guard may keep a pending operation back, when the managers know the fleet as it is.
func (w *world) guardMayHold(op *operation) bool {
	fleet := map[string]labels{}
	for _, runtime := range w.fleet {
		if !w.unlisted[runtime.ID] {
			fleet[runtime.ID] = runtime.Labels
		}
	}
	id := op.Runtime.ID
	own := w.runtime(id).Labels
	return slices.ContainsFunc(w.calendar.current().guards, func(g window.GuardSpec) bool {
		repairs := unhealthy(own) || w.condition(id).surelyFailed() && !g.IgnoreFailed
		down := 0
		for _, other := range w.fleet {
			c := w.condition(other.ID)
			l, listed := fleet[other.ID]
			if !listed {
				l = c.labels
			}
			busy := c.busy || time.Since(w.truly(c.ended)) < g.Rest
			broken := unhealthy(l) || len(c.failed) > 0 && !g.IgnoreFailed
			if other.ID != id && l != nil && together(g, own, l) && (busy || broken && !repairs) {
				down++
			}
		}
		return covers(g, own) && down >= maxDown(g, own, fleet)
	})
}

// downAgrees holds what readers are told is down against the account, after every commit.
func (w *world) downAgrees() {
	const promise = "no place leaks, and none is lost"
	down, err := w.reader.Down(context.Background())
	w.require(err == nil, "every state can be read", "who is down: %v", err)
	told := map[string]orchestration.DownReason{}
	for _, d := range down {
		told[d.Runtime] = d.Why
	}
	for _, runtime := range w.fleet {
		c := w.condition(runtime.ID)
		switch why := told[runtime.ID]; {
		case c.busy:
			w.require(why == orchestration.DownBusy, promise, "%s is in progress, and its runtime is shown as %q", c.last.name, why)
		case why == orchestration.DownFailed:
			w.require(len(c.failed) > 0, promise, "%s is shown as failed", runtime.ID)
		case c.surelyFailed():
			w.require(false, promise, "%s has failures %v, and is shown as %q", runtime.ID, c.failed, why)
		case why == orchestration.DownBusy:
			w.require(time.Since(c.ended) < longestRest, promise, "%s is shown as busy, and its last operation ended at %s", runtime.ID, w.clock(c.ended))
		default:
			w.require(time.Since(c.ended) >= c.restsFor || c.restsFor == 0, promise, "%s is shown as up, and has to rest for %v from %s", runtime.ID, c.restsFor, w.clock(c.ended))
		}
	}
}

func (w *world) repairSome() {
	id := w.someRuntime()
	for _, runtime := range w.fleet {
		if len(w.condition(runtime.ID).failed) > 0 && w.dice.chance(70) {
			id = runtime.ID
		}
	}
	w.repair(id)
}

func (w *world) repair(id string) {
	c := w.condition(id)
	w.askOfStore(&control{
		verb: "repaired", detail: id,
		send:   func(ctx context.Context, m *orchestration.Manager) error { return m.MarkRepaired(ctx, []string{id}) },
		landed: func() { clear(c.failed) },
		shows:  func() bool { return !c.surelyFailed() },
	})
}

// repairAll does what a wait for broken runtimes asks of a person.
func (w *world) repairAll() {
	for i := range w.fleet {
		runtime := &w.fleet[i]
		if unhealthy(runtime.Labels) {
			w.relabel(runtime, "health", "good")
			w.disturb(2 * resolveInterval)
		}
		if len(w.condition(runtime.ID).failed) > 0 {
			w.repair(runtime.ID)
		}
	}
}

func waitsForRepairs(r *rollout) bool {
	return r.Waiting != nil && r.Waiting.Code == strategy.WaitGuard && r.Waiting.NeedsPerson
}
