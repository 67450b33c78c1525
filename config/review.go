package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/internal/selector"
	"github.com/drydock/drydock/orchestration"
	"github.com/drydock/drydock/strategy"
	"github.com/drydock/drydock/window"
)

// Inputs are what [Review] looks at together. Any of them may be missing.
type Inputs struct {
	Spec      *orchestration.Spec
	Inventory *Inventory
	Policy    *window.Policy
	// Earlier are orchestrations that were submitted before the spec.
	Earlier []orchestration.Orchestration
	// At is when the spec is to be submitted. Without it, the deadline is not looked at.
	At time.Time
}

// Review names what is probably a mistake, although each input is valid by itself:
// a column of windows that is read as a label, a selector that misses a runtime by
// letter case, and the like. Do not start a rollout that has an error.
//
// A problem's place is a key of the spec, such as "targets.exclude[0]", a guard of
// the policy, such as "guards[1]", or the inventory's file and a heading in it,
// such as "fleet.csv: Blackout".
func Review(in Inputs) window.Problems {
	r := review{Inputs: in}
	if in.Inventory != nil {
		r.unusedLabels()
		r.missingKeys(keysOfGuards(in.Policy))
	}
	if in.Inventory != nil && in.Spec != nil {
		r.targeted, _ = in.Inventory.Fleet.Resolve(context.Background(), widestTargets(in.Spec)) // A Fleet never fails.
		explained := r.missingKeys(keysOf(in.Spec))
		r.selectors(explained)
		r.budget()
		r.ranks(explained)
		r.wavePaces()
	}
	if in.Spec != nil {
		r.earlier()
		r.deadline()
	}
	return r.problems
}

type review struct {
	Inputs
	targeted []orchestration.Runtime
	problems window.Problems
}

func (r *review) add(severity window.Severity, place, format string, args ...any) {
	r.problems = append(r.problems, window.Problem{Severity: severity, Place: place, Message: fmt.Sprintf(format, args...)})
}

func (r *review) warnf(place, format string, args ...any) {
	r.add(window.SeverityWarning, place, format, args...)
}

// widestTargets are the spec's targets. For a revert, they are the most that it could touch.
func widestTargets(spec *orchestration.Spec) orchestration.Targets {
	targets := spec.Targets
	if spec.Reverts != "" && targets.Include == nil {
		targets.Include = orchestration.All().Include
	}
	return targets
}

// keyUse is a label's key where a spec or a guard names it.
type keyUse struct{ place, key string }

// keysOf lists every label that a spec names.
func keysOf(spec *orchestration.Spec) (uses []keyUse) {
	if spec == nil {
		return nil
	}
	use := func(place string, keys ...string) {
		for _, key := range keys {
			uses = append(uses, keyUse{place, key})
		}
	}
	for _, list := range selectorListsOf(spec) {
		for i, s := range list.selectors {
			use(list.placeOf(i), slices.Sorted(maps.Keys(s.Labels))...)
			use(list.placeOf(i), slices.Sorted(maps.Keys(s.Match))...)
		}
	}
	use("limits", slices.Sorted(maps.Keys(spec.Limits))...)
	if order := spec.Order; order != nil {
		use("order.per", order.Per)
		use("order.by", order.By)
	}
	return uses
}

// keysOfGuards lists every label that a guard names. With one misspelt, it may protect nothing.
func keysOfGuards(policy *window.Policy) (uses []keyUse) {
	for i, guard := range policy.Guards() {
		for _, key := range guard.LabelKeys() {
			uses = append(uses, keyUse{document.IndexPlace("guards", i), key})
		}
	}
	return uses
}

// selectorList is the targets' include or exclude, or a wave's one selector.
type selectorList struct {
	place     string
	selectors []selector.Selector
	ofWave    bool
}

func (l selectorList) placeOf(i int) string {
	if l.ofWave {
		return l.place
	}
	return document.IndexPlace(l.place, i)
}

func selectorListsOf(spec *orchestration.Spec) []selectorList {
	convert := func(selectors ...orchestration.Selector) (converted []selector.Selector) {
		for _, s := range selectors {
			converted = append(converted, selector.Selector(s))
		}
		return converted
	}
	lists := []selectorList{
		{place: "targets.include", selectors: convert(spec.Targets.Include...)},
		{place: "targets.exclude", selectors: convert(spec.Targets.Exclude...)},
	}
	for i, wave := range spec.Waves {
		if wave.Select != nil {
			lists = append(lists, selectorList{place: document.IndexPlace("waves", i) + ".select", selectors: convert(*wave.Select), ofWave: true})
		}
	}
	return lists
}

// missingKeys warns of keys that no runtime has, and returns their places.
func (r *review) missingKeys(uses []keyUse) map[string]bool {
	if len(uses) == 0 || len(r.Inventory.Fleet) == 0 {
		return nil
	}
	spelled := map[string]bool{}
	for _, runtime := range r.Inventory.Fleet {
		for key := range runtime.Labels {
			spelled[key] = true
		}
	}
	fleetKeys := slices.Sorted(maps.Keys(spelled))
	has := map[string]bool{}
	for _, key := range fleetKeys {
		has[label.Key(key)] = true
	}
	places := map[string]bool{}
	for _, use := range uses {
		if !has[label.Key(use.key)] {
			r.warnf(use.place, "no runtime has the label %s%s", document.Quote(use.key), document.Suggest(use.key, fleetKeys...))
			places[use.place] = true
		}
	}
	return places
}

// selectors warns of near misses, and of selectors that match nothing for no reason given yet.
func (r *review) selectors(explained map[string]bool) {
	for _, list := range selectorListsOf(r.Spec) {
		runtimes, of := []orchestration.Runtime(r.Inventory.Fleet), ""
		if list.ofWave {
			runtimes, of = r.targeted, " of the targets"
		}
		for i, outcome := range selector.Survey(list.selectors, runtimes) {
			switch place := list.placeOf(i); {
			case outcome.NearMiss() != "":
				r.warnf(place, "%s", outcome.NearMiss())
			case outcome.Matches == 0 && !explained[place]:
				r.warnf(place, "the selector %s matches no runtime%s", list.selectors[i], of)
			}
		}
	}
}

// budget warns if so much of the first wave may fail that it proves little, unless that wave has a budget of its own.
func (r *review) budget() {
	spec, total := r.Spec, len(r.targeted)
	if len(spec.Waves) == 0 || spec.Reverts != "" || !spec.Waves[0].MaxFailures.IsZero() {
		return
	}
	first, size := spec.Waves[0], total
	if first.Select != nil {
		size = selector.Survey([]selector.Selector{selector.Selector(*first.Select)}, r.targeted)[0].Matches
	}
	if !first.Size.IsZero() {
		size = min(size, max(countOf(first.Size, total), 1))
	}
	if budget := countOf(spec.MaxFailures, total); size > 0 && 2*budget > size {
		r.warnf("maxFailures", "the budget of %d is more than half of the first wave, %s, which has %d: most of it may fail without pausing the rollout",
			budget, document.Quote(first.Name), size)
	}
}

// countOf returns how many of total an amount is, rounded down. One that is not set is 0.
func countOf(amount strategy.Amount, total int) int {
	digits, isPercent := strings.CutSuffix(amount.String(), "%")
	n, _ := strconv.Atoi(cmp.Or(digits, "0"))
	if isPercent {
		return total * n / 100
	}
	return n
}

// earlier warns of orchestrations that may still apply their older change after this one.
func (r *review) earlier() {
	spec := r.Spec
	if spec.Overtakes {
		return
	}
	for _, other := range r.Earlier {
		competes := spec.Kind != "" && other.Spec.Kind == spec.Kind && other.ID != spec.ID && other.ID != spec.Reverts && !other.State.Ended()
		if competes && !spec.DryRun && !other.Spec.DryRun && !slices.Contains(spec.Supersedes, other.ID) {
			r.warnf("kind", `the earlier rollout %s of the kind %s is unfinished, and may undo this one's change: cancel it, name it in "supersedes", or set "overtakes: true"`,
				document.Quote(other.ID), document.Quote(spec.Kind))
		}
	}
}
