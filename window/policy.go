package window

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/internal/label"
)

// Policy gives runtimes their windows and freezes, by their labels. It is
// immutable and safe to share. A nil *Policy is no policy at all.
//
// A runtime's freezes are the policy's, those of every rule that matches, and its
// own. Its windows come from the first of:
//
//  1. its own, if the policy prefers them;
//  2. the first matching rule, passing over rules that have only freezes;
//  3. the default;
//  4. its own;
//  5. "always", if the policy has nothing but freezes and guards. Otherwise it has none.
//
// A policy also holds the fleet's guards. See [Guard].
type Policy struct {
	zone      *zone
	deny      []placed
	rules     []rule
	fallback  *grant // the default, or nil
	preferOwn bool
	guards    []Guard
	down      conditions

	keys     []string       // of the labels that rules look at, as first spelt
	keyIndex map[string]int // into keys, by canonical key
	format   uint8

	// Only lint looks at these, and they are not stored.
	calendars     []calendar
	blankPatterns []string // the places of patterns that are null
}

// placed is a window as it was written, and where.
type placed struct {
	Window
	place string
	// event is set if the window is one of a calendar's, whose place it has.
	event bool
}

func unplaced(list []placed) []Window {
	windows := make([]Window, len(list))
	for i, p := range list {
		windows[i] = p.Window
	}
	return windows
}

// grant is the windows that a rule or the default gives.
type grant struct {
	allow   []placed // nil if it borrows from a runtime's own window
	partial partial
}

type rule struct {
	name, place string
	match       conditions
	grant       *grant   // nil if it has only freezes
	deny        []placed // nil if it has no such key
}

type condition struct {
	key, place string
	keyIndex   int
	pattern    *pattern
}

// title is how a schedule names the rule.
func (r *rule) title() string { return cmp.Or(r.name, r.place) }

// matches takes the labels' values in the order of the policy's keys.
func (r *rule) matches(values []string) bool {
	for i := range r.match {
		if c := &r.match[i]; !c.pattern.matches(values[c.keyIndex]) {
			return false
		}
	}
	return true
}

// Zone names the zone of windows that have none of their own.
func (p *Policy) Zone() string {
	if p == nil {
		return utc.name
	}
	return p.home().name
}

// LabelKeys returns the keys of the labels that the policy looks at, in its
// rules, its guards and "down".
func (p *Policy) LabelKeys() []string {
	if p == nil {
		return nil
	}
	keys := slices.Clone(p.keys)
	listed := map[string]bool{}
	for _, key := range p.guardKeys() {
		canonical := label.Key(key)
		if _, inRule := p.keyIndex[canonical]; !inRule && !listed[canonical] {
			listed[canonical] = true
			keys = append(keys, key)
		}
	}
	return keys
}

func (p *Policy) home() *zone { return cmp.Or(p.zone, utc) }

func (p *Policy) onlyFreezes() bool {
	return p.fallback == nil && !slices.ContainsFunc(p.rules, func(r rule) bool { return r.grant != nil })
}

// PolicySpec is a policy written in Go. In its lists of windows, nil means not
// given, and an empty list that is not nil means never.
type PolicySpec struct {
	// Zone is for windows that name none, runtimes' own too. The default is UTC.
	Zone string
	// Deny is freezes for every runtime.
	Deny []Window
	// Rules are tried in order.
	Rules []Rule
	// Default is the windows of a runtime to which no rule gives any.
	Default []Window
	// PreferOwnWindow puts a runtime's own windows before the rules. Freezes still hold.
	PreferOwnWindow bool
	// Guards cap how many runtimes may be down, across all orchestrations.
	Guards []GuardSpec
	// Down is the labels that mark a runtime as broken, written as [Rule.Match] is.
	// If it is not nil, it may not be empty.
	Down map[string]string
}

// Rule gives windows, freezes or both to the runtimes that it matches. With
// neither, it keeps their own windows, and later rules give them none.
type Rule struct {
	// Name is shown in explanations, in place of "rules[2]".
	Name string
	// Match holds unanchored regular expressions by label, which must all match.
	// Keys ignore letter case, a missing label is "", and an empty pattern is ignored.
	Match map[string]string
	// Allow is the windows, if this is the first matching rule to give any.
	Allow []Window
	// Deny is freezes, which hold whatever other rules match.
	Deny []Window
}

// NewPolicy checks a spec and returns its policy. Its error is of type [Problems].
func NewPolicy(spec PolicySpec) (*Policy, error) {
	j := policyJSON[[]Window]{Zone: spec.Zone, PreferOwnWindow: spec.PreferOwnWindow, Deny: spec.Deny, Default: spec.Default, Down: spec.Down}
	for i, r := range spec.Rules {
		if !isUTF8(r.Match) {
			return nil, notUTF8(document.IndexPlace("rules", i) + ".match")
		}
		j.Rules = append(j.Rules, ruleJSON{Name: r.Name, Match: r.Match, Allow: r.Allow, Deny: r.Deny})
	}
	for i, g := range spec.Guards {
		if !utf8.ValidString(g.Per) {
			return nil, notUTF8(document.IndexPlace("guards", i) + ".per")
		}
		if !isUTF8(g.Match) {
			return nil, notUTF8(document.IndexPlace("guards", i) + ".match")
		}
		j.Guards = append(j.Guards, g.json())
	}
	if !isUTF8(spec.Down) {
		return nil, notUTF8("down")
	}
	data, err := json.Marshal(j)
	if err != nil {
		return nil, fmt.Errorf("encoding the policy: %w", err)
	}
	return ParsePolicy(data)
}

// isUTF8 is checked before encoding, since encoding/json would quietly mend the text.
func isUTF8(match map[string]string) bool {
	for key, pattern := range match {
		if !utf8.ValidString(key) || !utf8.ValidString(pattern) {
			return false
		}
	}
	return true
}

func notUTF8(place string) Problems {
	return Problems{{Severity: SeverityError, Place: place, Message: "the text is not valid UTF-8"}}
}

type policyJSON[Default []Window | *partialJSON] struct {
	Zone            string            `json:"zone,omitempty"`
	PreferOwnWindow bool              `json:"preferOwnWindow,omitempty"`
	Deny            []Window          `json:"deny,omitempty"`
	Rules           []ruleJSON        `json:"rules,omitempty"`
	Default         Default           `json:"default,omitzero"`
	Guards          []guardJSON       `json:"guards,omitempty"`
	Down            map[string]string `json:"down,omitzero"`
}

type guardJSON struct {
	Name         string            `json:"name,omitempty"`
	Per          string            `json:"per,omitempty"`
	MaxDown      json.RawMessage   `json:"maxDown,omitempty"` // a number, or a string for a percentage
	Match        map[string]string `json:"match,omitempty"`
	Rest         string            `json:"rest,omitempty"`
	IgnoreFailed bool              `json:"ignoreFailed,omitempty"`
}

func (g GuardSpec) json() guardJSON {
	j := guardJSON{Name: g.Name, Per: g.Per, Match: g.Match, IgnoreFailed: g.IgnoreFailed}
	if count, err := strconv.Atoi(g.MaxDown); err == nil {
		j.MaxDown = json.RawMessage(strconv.Itoa(count))
	} else if g.MaxDown != "" {
		j.MaxDown, _ = json.Marshal(g.MaxDown) // A string always encodes.
	}
	if g.Rest != 0 {
		j.Rest = document.FormatDuration(g.Rest)
	}
	return j
}

type ruleJSON struct {
	Name  string            `json:"name,omitempty"`
	Match map[string]string `json:"match,omitempty"`
	Allow []Window          `json:"allow,omitzero"`
	partialJSON
	Deny []Window `json:"deny,omitzero"`
}

// MarshalJSON writes the policy in a canonical form, so that equal bytes mean
// equal policies.
func (p *Policy) MarshalJSON() ([]byte, error) {
	switch {
	case p == nil:
		return []byte("null"), nil
	case p.fallback == nil:
		return marshalPolicy[[]Window](p, nil)
	case p.fallback.allow == nil:
		return marshalPolicy(p, new(p.fallback.partial.json()))
	}
	return marshalPolicy(p, unplaced(p.fallback.allow))
}

func marshalPolicy[Default []Window | *partialJSON](p *Policy, fallback Default) ([]byte, error) {
	j := policyJSON[Default]{PreferOwnWindow: p.preferOwn, Deny: unplaced(p.deny), Default: fallback}
	if p.zone != nil {
		j.Zone = p.zone.name
	}
	for _, r := range p.rules {
		out := ruleJSON{Name: r.name, Match: r.match.patterns()}
		if r.deny != nil {
			out.Deny = unplaced(r.deny)
		}
		if r.grant != nil && r.grant.allow != nil {
			out.Allow = unplaced(r.grant.allow)
		} else if r.grant != nil {
			out.partialJSON = r.grant.partial.json()
		}
		j.Rules = append(j.Rules, out)
	}
	for _, g := range p.guards {
		spec := GuardSpec{Name: g.Name, Per: g.Per, MaxDown: g.maxDown.String(), Match: g.match.patterns(), Rest: g.Rest, IgnoreFailed: g.IgnoreFailed}
		j.Guards = append(j.Guards, spec.json())
	}
	if len(p.down) > 0 {
		j.Down = p.down.patterns()
	}
	return json.Marshal(j)
}

// UnmarshalJSON reads a policy as [ParsePolicy] does. It is for filling in a new
// value: never call it on a policy that is in use.
func (p *Policy) UnmarshalJSON(data []byte) error {
	parsed, err := ParsePolicy(data)
	if err == nil {
		*p = *parsed
	}
	return err
}
