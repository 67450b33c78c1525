package window

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
)

const (
	maxRules = 20_000
	maxName  = 255
	// maxPatternsSize bounds the time and memory that compiling takes.
	maxPatternsSize = 8 << 20
)

// ParsePolicy reads a policy from JSON; package config reads YAML. It also reads
// the policies of Kyma's broker and lifecycle-manager as they are. Its error is
// of type [Problems], and lists every fault.
func ParsePolicy(data []byte) (*Policy, error) { return ParsePolicyWithCalendars(data, nil) }

// ParsePolicyWithCalendars is [ParsePolicy] for a policy that may have
// {"calendar": NAME} in place of a window. The policy keeps the windows that
// calendars gives, and not the name, so its JSON stands alone.
func ParsePolicyWithCalendars(data []byte, calendars Calendars) (*Policy, error) {
	r := policyReader{
		policy: &Policy{keyIndex: map[string]int{}}, calendars: calendars,
		patterns: map[string]*pattern{}, texts: map[string]Window{}, size: len(data),
	}
	if err := document.Decode(data, r.read); err != nil {
		return nil, problemsOf(err)
	}
	return r.policy, nil
}

type policyReader struct {
	policy    *Policy
	calendars Calendars
	patterns  map[string]*pattern
	texts     map[string]Window

	// What was read so far, for the limits.
	windows, patternsSize int
	size                  int // of the policy's text, with its calendars' windows
}

func (r *policyReader) read(v document.Value) {
	if !v.Present() {
		v.Failf("the policy is empty")
	}
	p, o := r.policy, v.Object("zone", "deny", "rules", "default", "preferOwnWindow", "guards", "down")
	p.zone, p.preferOwn = readZone(o.Get("zone")), o.Get("preferOwnWindow").Bool()
	p.deny = r.list(o.Get("deny"))
	p.fallback = r.fallback(o.Get("default"))
	p.guards = r.guards(o.Get("guards"))
	p.down = r.down(o.Get("down"))
	rules := o.Get("rules")
	if rules.Len() > maxRules {
		rules.Failf("%d rules are more than the limit of %d", rules.Len(), maxRules)
		return
	}
	for item := range rules.List() {
		p.rules = append(p.rules, r.rule(item))
	}
	p.indexKeys()
	p.format = p.storedFormat()
	if v.Faults() == 0 {
		if err := p.checkLoad(); err != nil {
			v.Failf("%v", err)
		}
	}
}

// list reads one window or several. It returns nil only if the key is missing.
func (r *policyReader) list(v document.Value) []placed {
	if !v.Written() {
		return nil
	}
	list := []placed{}
	for item := range v.OneOrList() {
		if r.windows > maxWindows {
			break
		}
		if item.Has("calendar") && r.calendars != nil {
			list = append(list, r.calendar(item)...)
		} else {
			list = append(list, placed{Window: r.window(item), place: item.Place()})
		}
		if r.windows > maxWindows {
			v.Failf("the policy has more windows and freezes than the limit of %d, or %d if all differ, and fewer if they are rules", maxWindows, maxWindows/parseCost)
		}
	}
	return list
}

// window parses each text once, since a large policy repeats a few.
func (r *policyReader) window(v document.Value) Window {
	isText := v.Kind() == document.Scalar
	if isText {
		if w, ok := r.texts[v.Text()]; ok {
			r.windows++
			return w
		}
	}
	w := readWindow(v)
	r.windows += w.parseCost()
	if isText && w != (Window{}) {
		r.texts[v.Text()] = w
	}
	d := w.definition()
	if _, ok := d.days.untilInstant(); ok {
		// Whether a rule occurs before its UNTIL may depend on the zone.
		if _, err := w.In(r.policy.Zone()); err != nil {
			v.Failf("%v", err)
		}
	}
	return w
}

func (r *policyReader) allow(v document.Value) *grant {
	if !v.Present() {
		v.Failf(`want a window or a list of them, not nothing (write "never" for none)`)
	}
	g := &grant{allow: r.list(v)}
	if len(g.allow) == 0 {
		g.allow = []placed{{place: v.Place()}}
	}
	return g
}

// borrowing returns the grant of Kyma's three keys. With all three, it is a window.
func borrowing(p partial, place string) *grant {
	if !p.complete() {
		return &grant{partial: p}
	}
	d := definition{form: daysForm, days: *p.days}
	d.fromTo(*p.begin, *p.end)
	return &grant{allow: []placed{{Window: d.window(), place: place}}}
}

func (r *policyReader) fallback(v document.Value) *grant {
	if !v.Written() {
		return nil
	}
	if !v.HasOnly(partialKeys...) {
		return r.allow(v)
	}
	o := v.Object(partialKeys...)
	if begin := (object{begin: o.Get("timeBegin")}); begin.hasInstant() || begin.hasLocalInstant() {
		return r.allow(v)
	}
	if p := readPartial(o); !p.empty() {
		return borrowing(p, v.Place())
	}
	return nil
}

var ruleKeys = append([]string{"name", "match", "allow", "deny", "windows"}, partialKeys...)

func (r *policyReader) rule(v document.Value) rule {
	if !v.Present() {
		v.Failf("want a rule, not nothing")
	}
	o := v.Object(ruleKeys...)
	out := rule{name: readName(o.Get("name")), place: v.Place(), match: r.match(o.Get("match")), deny: r.list(o.Get("deny"))}
	if windows := o.Get("windows"); windows.Written() && len(out.match) > 1 {
		windows.Failf(`"windows" with several keys in "match" is ambiguous, since Kyma's lifecycle-manager takes a rule if any key fits: ` +
			`write "allow" in place of "windows" if all must fit, or one rule for each key if any may`)
	}
	allow, p := either(o, "allow", "windows"), readPartial(o)
	switch {
	case allow.Written() && !p.empty():
		allow.Failf(`a rule has either this or "days", "timeBegin" and "timeEnd", not both`)
	case allow.Written():
		out.grant = r.allow(allow)
	case !p.empty() || out.deny == nil:
		out.grant = borrowing(p, v.Place())
	}
	return out
}

func readName(v document.Value) string {
	name := v.Text()
	if !isName(name) {
		v.Failf("a name has at most %d bytes, and no control characters", maxName)
	}
	return name
}

// isName reports whether a text is short and plain enough to be shown in messages.
func isName(text string) bool {
	return len(text) <= maxName && !strings.ContainsFunc(text, unicode.IsControl)
}

// match returns the conditions in the order of their keys.
func (r *policyReader) match(v document.Value) (conditions []condition) {
	seen := map[string]bool{}
	for key, value := range v.Entries() {
		switch canonical := label.Key(key); {
		case key == "" || !isName(key):
			value.Failf("a label's key has 1 to %d bytes, and no control characters", maxName)
		case seen[canonical]:
			value.Failf("repeated key %s (keys ignore letter case)", document.Quote(key))
		case value.Kind() == document.List:
			value.Failf(`want one pattern, not a list: join alternatives with "|"`)
		case !value.Present():
			seen[canonical] = true
			r.policy.blankPatterns = append(r.policy.blankPatterns, value.Place())
		default:
			if seen[canonical] = true; value.Text() != "" {
				conditions = append(conditions, condition{key: key, place: value.Place(), pattern: r.pattern(value)})
			}
		}
	}
	slices.SortFunc(conditions, func(a, b condition) int { return cmp.Compare(a.key, b.key) })
	return conditions
}

func (r *policyReader) pattern(v document.Value) *pattern {
	text := v.Text()
	if p := r.patterns[text]; p != nil || r.patternsSize > maxPatternsSize {
		return p
	}
	p := document.As(v, parsePattern)
	if r.patternsSize += len(text); p != nil {
		r.patterns[text], r.patternsSize = p, r.patternsSize+p.size
	}
	if r.patternsSize > maxPatternsSize {
		v.Failf("the policy's patterns, with their repeats written out, are larger than the limit of %d MiB", maxPatternsSize>>20)
	}
	return p
}

func (p *Policy) indexKeys() {
	for _, r := range p.rules {
		for i, c := range r.match {
			index, ok := p.keyIndex[label.Key(c.key)]
			if !ok {
				index = len(p.keys)
				p.keyIndex[label.Key(c.key)], p.keys = index, append(p.keys, c.key)
			}
			r.match[i].keyIndex = index
		}
	}
}
