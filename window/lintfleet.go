package window

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
)

// fleetKeys are the keys of all the labels that a fleet has.
type fleetKeys struct {
	spelt     []string
	canonical map[string]bool
}

func keysOf(fleet []Runtime) fleetKeys {
	spelt := map[string]bool{}
	for _, r := range fleet {
		for key := range r.Labels {
			spelt[key] = true
		}
	}
	keys := fleetKeys{spelt: slices.Sorted(maps.Keys(spelt)), canonical: map[string]bool{}}
	for key := range spelt {
		keys.canonical[label.Key(key)] = true
	}
	return keys
}

func (k fleetKeys) has(key string) bool { return k.canonical[label.Key(key)] }

func (k fleetKeys) suggest(key string) string { return document.Suggest(key, k.spelt...) }

func (l *linter) missingKeys(match conditions, keys fleetKeys) {
	for _, c := range match {
		if !keys.has(c.key) {
			l.warnf(c.place, "no runtime has the label %q%s", c.key, keys.suggest(c.key))
		}
	}
}

// unmatched warns of rules that match no runtime, and says why if it can.
func (l *linter) unmatched(keys fleetKeys) {
	distinct := map[string]map[string]string{}
	var key []byte
	for _, r := range l.Fleet {
		if key = l.appendLabels(key[:0], r.Labels); distinct[string(key)] == nil {
			distinct[string(key)] = r.Labels
		}
	}

	var strict, folded []*rule
	for i := range l.rules {
		r, before := &l.rules[i], len(l.problems)
		l.missingKeys(r.match, keys)
		if len(l.problems) == before {
			strict = append(strict, r)
		}
	}
	strict = l.withoutMatch(strict, distinct, func(value string) string { return value })
	for _, r := range strict {
		folded = append(folded, r.ignoringCase())
	}
	folded = l.withoutMatch(folded, distinct, strings.ToLower)
	for _, r := range strict {
		if len(folded) > 0 && folded[0].place == r.place {
			folded = folded[1:]
			l.warnf(r.place, "the rule matches no runtime")
		} else {
			l.warnf(r.place, `the rule matches no runtime, but would with other letter case: "(?i)" before a pattern ignores case`)
		}
	}
}

// withoutMatch keeps the rules that match none of the sets of labels.
func (l *linter) withoutMatch(rules []*rule, fleet map[string]map[string]string, prepare func(string) string) []*rule {
	for _, labels := range fleet {
		if len(rules) == 0 {
			break
		}
		values := l.values(labels)
		for i, value := range values {
			values[i] = prepare(value)
		}
		rules = slices.DeleteFunc(rules, func(r *rule) bool { return r.matches(values) })
	}
	return rules
}

// ignoringCase returns the rule's conditions, for values in lower case.
func (r *rule) ignoringCase() *rule {
	folded := &rule{place: r.place, match: slices.Clone(r.match)}
	for i, c := range r.match {
		p := &pattern{literals: slices.Clone(c.pattern.literals), regexp: c.pattern.regexp}
		for j := range p.literals {
			p.literals[j].text = strings.ToLower(p.literals[j].text)
		}
		if p.literals == nil {
			if re, err := regexp.Compile("(?i)" + c.pattern.text); err == nil {
				p.regexp = re
			}
		}
		folded.match[i].pattern = p
	}
	return folded
}

// stranded warns of runtimes that can never start, once for each cause.
func (l *linter) stranded() {
	type cause struct{ place, why string }
	calculator := NewCalculator(l.Policy, nil)
	causes := map[*Schedule]cause{}
	ids := map[cause][]string{}
	for _, r := range l.Fleet {
		s := calculator.Schedule(r)
		c, known := causes[s]
		if !known {
			if c.why = l.whyStranded(s); c.why != "" {
				c.place = "default"
				if by := l.judge(r.Labels).rule; by != nil && by.title() == s.Rule() {
					c.place = by.place
				}
			}
			causes[s] = c
		}
		if c.why != "" {
			ids[c] = append(ids[c], r.ID)
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(ids), func(a, b cause) int { return strings.Compare(a.place+a.why, b.place+b.why) }) {
		l.warnf(c.place, "%s no window: %s", namesHave(ids[c]), c.why)
	}
}

// whyStranded returns "" if the schedule has a span to come that is long enough.
func (l *linter) whyStranded(s *Schedule) string {
	opens := func(s *Schedule) bool {
		_, ok := s.Next(l.at, l.Need)
		return ok
	}
	source := "none of its windows"
	if s.Rule() == ownWindow {
		source = "none of the runtime's own windows"
	}
	switch {
	case opens(s):
		return ""
	case len(s.Windows()) == 0 && s.Rule() == "":
		return "no rule gives one, and there is no default"
	case len(s.Windows()) == 0:
		return "what is left out here cannot be had from the runtime's own window"
	case opens(s.IgnoreFreezes()):
		return "freezes leave too little in the next ten years"
	case l.Need > 0:
		return source + " is open for " + document.FormatDuration(l.Need) + " in the next ten years"
	}
	return source + " opens in the next ten years"
}

// namesHave begins a sentence about some runtimes.
func namesHave(ids []string) string {
	const most = 5
	slices.Sort(ids)
	var quoted []string
	for _, id := range ids[:min(len(ids), most)] {
		quoted = append(quoted, document.Quote(id))
	}
	list := strings.Join(quoted, ", ")
	if len(ids) == 1 {
		return "the runtime " + list + " has"
	}
	if len(ids) > most {
		list += ", …"
	}
	return fmt.Sprintf("%d runtimes (%s) have", len(ids), list)
}
