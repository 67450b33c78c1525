package orchestration

import (
	"fmt"
	"slices"

	"github.com/drydock/drydock/internal/selector"
)

// maxWarnings bounds the warnings of each kind, as a spec may have a selector for each runtime.
const maxWarnings = 10

// warnings names what is probably a mistake in a spec's selectors, given the resolver's unfiltered answer.
func (s *Spec) warnings(runtimes []Runtime) []string {
	targeted := s.targets().filter(runtimes)
	nearMisses := slices.Concat(
		selector.NearMisses("targets.include", asSelectors(s.Targets.Include), runtimes),
		selector.NearMisses("targets.exclude", asSelectors(s.Targets.Exclude), runtimes),
	)
	for i, wave := range s.Waves {
		if wave.Select == nil {
			continue
		}
		outcome := selector.Survey(asSelectors([]Selector{*wave.Select}), targeted)[0]
		if miss := outcome.NearMiss(); miss != "" {
			nearMisses = append(nearMisses, fmt.Sprintf("waves[%d].select: %s", i, miss))
		}
	}
	return append(abridge(nearMisses), abridge(s.Targets.ruledOut(targeted))...)
}

func asSelectors(selectors []Selector) []selector.Selector {
	converted := make([]selector.Selector, len(selectors))
	for i, s := range selectors {
		converted[i] = selector.Selector(s)
	}
	return converted
}

// ruledOut returns a sentence for each runtime that a selector names by ID and
// then loses to its own other conditions, given the runtimes that are targeted.
func (t Targets) ruledOut(targeted []Runtime) (sentences []string) {
	conditional := func(s Selector) bool { return len(s.IDs) > 0 && !s.onlyIDs() }
	if !slices.ContainsFunc(t.Include, conditional) {
		return nil
	}
	explained := map[string]bool{}
	for _, r := range targeted {
		explained[r.ID] = true
	}
	for _, s := range t.Exclude {
		for _, id := range s.IDs {
			explained[id] = true
		}
	}
	for i, s := range t.Include {
		for _, id := range s.IDs {
			if conditional(s) && !explained[id] {
				sentences = append(sentences, fmt.Sprintf(
					"targets.include[%d] names runtime %q, but its other conditions or an exclusion rule it out, or there is no such runtime", i, id))
			}
		}
	}
	return sentences
}

func abridge(warnings []string) []string {
	if len(warnings) <= maxWarnings {
		return warnings
	}
	return append(warnings[:maxWarnings], fmt.Sprintf("and %d more like these", len(warnings)-maxWarnings))
}
