package window

import "slices"

// shadowIndex finds an earlier rule that matches all that a later one does. It
// never claims so wrongly, and may miss it where patterns are not plain
// literals. Rules are filed by a pattern, since a policy may have 20,000.
type shadowIndex struct {
	rules   []*rule
	byText  map[filing][]int // by the pattern, and by each of its literals
	lengths []int            // of those literals
	general []int            // rules that are tried for every later one
}

type filing struct {
	keyIndex int
	text     string
}

// maxTries bounds how many rules of one kind are tried for each later one.
const maxTries = 64

func (c condition) filings() []filing {
	filings := []filing{{c.keyIndex, c.pattern.text}}
	for _, l := range c.pattern.literals {
		if l.text != c.pattern.text {
			filings = append(filings, filing{c.keyIndex, l.text})
		}
	}
	return filings
}

// add files the rule by the condition that it shares with the fewest others.
func (x *shadowIndex) add(r *rule) {
	index := len(x.rules)
	if x.rules = append(x.rules, r); x.byText == nil {
		x.byText = map[filing][]int{}
	}
	var narrow []condition
	for _, c := range r.match {
		if !c.pattern.covers(literal{}) {
			narrow = append(narrow, c)
		}
	}
	if len(narrow) == 0 {
		x.general = append([]int{index}, x.general[:min(len(x.general), maxTries)]...)
		return
	}
	sharing := func(c condition) int { return len(x.byText[filing{c.keyIndex, c.pattern.text}]) }
	c := slices.MinFunc(narrow, func(a, b condition) int { return sharing(a) - sharing(b) })
	for _, f := range c.filings() {
		if len(x.byText[f]) < maxTries {
			x.byText[f] = append(x.byText[f], index)
		}
	}
	for _, l := range c.pattern.literals {
		if !slices.Contains(x.lengths, len(l.text)) {
			x.lengths = append(x.lengths, len(l.text))
		}
	}
	if c.pattern.literals == nil && len(x.general) < maxTries {
		x.general = append(x.general, index)
	}
}

// find returns the first rule that is known to shadow r, or nil.
func (x *shadowIndex) find(r *rule) *rule {
	candidates := slices.Clone(x.general)
	for _, c := range r.match {
		candidates = append(candidates, x.byText[filing{c.keyIndex, c.pattern.text}]...)
		if c.pattern.literals == nil {
			continue
		}
		// What covers the pattern has a literal that is part of its first.
		text := c.pattern.literals[0].text
		for _, n := range x.lengths {
			for i := 0; i+n <= len(text); i++ {
				candidates = append(candidates, x.byText[filing{c.keyIndex, text[i : i+n]}]...)
			}
		}
	}
	slices.Sort(candidates)
	for _, i := range slices.Compact(candidates) {
		if x.rules[i].shadows(r) {
			return x.rules[i]
		}
	}
	return nil
}

func (r *rule) shadows(later *rule) bool {
	for _, wide := range r.match {
		literals := []literal{{}} // any value at all
		if i := slices.IndexFunc(later.match, func(c condition) bool { return c.keyIndex == wide.keyIndex }); i >= 0 {
			if narrow := later.match[i].pattern; narrow == wide.pattern {
				continue
			} else if narrow.literals != nil {
				literals = narrow.literals
			}
		}
		if slices.ContainsFunc(literals, func(l literal) bool { return !wide.pattern.covers(l) }) {
			return false
		}
	}
	return true
}
