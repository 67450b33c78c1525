package window

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/label"
)

// Clock tells the time. Wherever one is taken, nil means the system's.
type Clock interface {
	Now() time.Time
}

// Runtime is one thing to maintain.
type Runtime struct {
	ID string `json:"id"`
	// Labels are what rules match. Their keys ignore letter case.
	Labels map[string]string `json:"labels,omitempty"`
	// Windows are its own, which a [Policy] may override.
	Windows []Window `json:"windows,omitempty"`
	// Freezes are its own, and hold under any policy.
	Freezes []Window `json:"freezes,omitempty"`
}

// Calculator applies a policy to runtimes. Runtimes that are alike in all that
// the policy looks at share the work. It is safe for concurrent use.
type Calculator struct {
	policy      *Policy
	clock       Clock
	onlyFreezes bool
	deny        *union // the policy's own freezes, which all schedules share
	denied      map[Window]bool

	verdicts memo[verdict]   // by the labels that rules look at
	inputs   memo[*Schedule] // by those, and own windows and freezes

	grants    sync.Map // *grant to *union
	schedules sync.Map // outcome to *Schedule; never forgotten, as callers compare pointers
}

// ownWindow is what a schedule names as its rule if it keeps a runtime's windows.
const ownWindow = "own window"

// verdict is what the rules say about some labels.
type verdict struct {
	rule    *rule // the first that gives windows, or nil
	freezes []Window
}

// outcome identifies a schedule.
type outcome struct {
	grant            *grant
	title            string
	windows, freezes string // windows only if the grant does not fix them
}

// NewCalculator returns a calculator for a policy, which may be nil for none.
func NewCalculator(p *Policy, clock Clock) *Calculator {
	p = cmp.Or(p, &Policy{})
	c := &Calculator{policy: p, clock: clock, onlyFreezes: p.onlyFreezes(), deny: newUnion(unplaced(p.deny), p.home(), true), denied: map[Window]bool{}}
	for _, w := range c.deny.windows {
		c.denied[w] = true
	}
	return c
}

// Next returns the runtime's span that is open by the clock, or else its next,
// with at least need left, as [Schedule.Next] does. It names the rule that
// applied, as [Schedule.Rule] does, even if there is no such span.
func (c *Calculator) Next(r Runtime, need time.Duration) (span Span, rule string, ok bool) {
	now := time.Now
	if c.clock != nil {
		now = c.clock.Now
	}
	s := c.Schedule(r)
	span, ok = s.Next(now(), need)
	return span, s.Rule(), ok
}

// Schedule returns the runtime's schedule, which is never nil. Runtimes that end
// up with the same rule, windows and freezes get the same pointer, so it can be
// used to group them.
func (c *Calculator) Schedule(r Runtime) *Schedule {
	var buffer [256]byte
	labels := c.policy.appendLabels(buffer[:0], r.Labels)
	input := appendWindows(appendWindows(labels, r.Windows), r.Freezes)
	s, ok := c.inputs.get(input)
	if ok {
		return s
	}
	v, ok := c.verdicts.get(labels)
	if !ok {
		v = c.policy.judge(r.Labels)
		c.verdicts.put(labels, v, 8*len(v.freezes))
	}
	s = c.resolve(v, r)
	c.inputs.put(input, s, 0)
	return s
}

// appendLabels encodes the labels that the rules look at, and no others.
func (p *Policy) appendLabels(key []byte, labels map[string]string) []byte {
	var buffer [8]int
	indexes := buffer[:0]
	if len(p.keys) <= len(buffer) {
		for i := range p.keys {
			indexes = append(indexes, i)
		}
	} else {
		for k := range labels {
			if i, ok := p.keyIndex[label.Key(k)]; ok {
				indexes = append(indexes, i)
			}
		}
		slices.Sort(indexes)
	}
	for _, i := range indexes {
		if value := label.Value(labels, p.keys[i]); value != "" {
			key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(i)+1), uint64(len(value)))
			key = append(key, value...)
		}
	}
	return append(key, 0)
}

func appendWindows(key []byte, windows []Window) []byte {
	for _, w := range windows {
		key = append(append(key, w.String()...), ';')
	}
	return append(key, 0)
}

// values lists the labels in the order of the policy's keys.
func (p *Policy) values(labels map[string]string) []string {
	values := make([]string, len(p.keys))
	for k := range labels {
		if i, ok := p.keyIndex[label.Key(k)]; ok {
			values[i] = label.Value(labels, p.keys[i])
		}
	}
	return values
}

func (p *Policy) judge(labels map[string]string) (v verdict) {
	values := p.values(labels)
	for i := range p.rules {
		r := &p.rules[i]
		decides := v.rule == nil && r.grant != nil
		if (decides || len(r.deny) > 0) && r.matches(values) {
			if v.freezes = append(v.freezes, unplaced(r.deny)...); decides {
				v.rule = r
			}
		}
	}
	return v
}

func (c *Calculator) resolve(v verdict, r Runtime) *Schedule {
	p, home := c.policy, c.policy.home()
	var o outcome
	var windows []Window
	switch hasOwn := len(r.Windows) > 0; {
	case hasOwn && (p.preferOwn || v.rule == nil && p.fallback == nil):
		o.title, windows = ownWindow, r.Windows
	case v.rule != nil:
		o.title, o.grant = v.rule.title(), v.rule.grant
	case p.fallback != nil:
		o.title, o.grant = "default", p.fallback
	case c.onlyFreezes:
		windows = []Window{always}
	}
	if o.grant != nil && o.grant.allow == nil {
		windows = o.grant.partial.windows(r.Windows, home)
	}
	windows = sorted(windows, home)
	freezes := slices.DeleteFunc(sorted(slices.Concat(v.freezes, r.Freezes), home), func(w Window) bool { return c.denied[w] })
	o.windows, o.freezes = string(appendWindows(nil, windows)), string(appendWindows(nil, freezes))

	s, ok := c.schedules.Load(o)
	if !ok {
		s, _ = c.schedules.LoadOrStore(o, newSchedule(o.title, p.zone, c.allowed(o.grant, windows), c.deny, newUnion(freezes, home, true)))
	}
	return s.(*Schedule)
}

// allowed returns the grant's windows if it has fixed ones, and else those given.
func (c *Calculator) allowed(g *grant, windows []Window) *union {
	if g == nil || g.allow == nil {
		return newUnion(windows, utc, false)
	}
	u, ok := c.grants.Load(g)
	if !ok {
		u, _ = c.grants.LoadOrStore(g, newUnion(unplaced(g.allow), c.policy.home(), false))
	}
	return u.(*union)
}

// sorted resolves windows into an order that does not depend on how the first
// runtime to have them listed them.
func sorted(windows []Window, home *zone) []Window {
	windows = resolve(windows, home)
	slices.SortFunc(windows, func(a, b Window) int { return cmp.Compare(a.String(), b.String()) })
	return windows
}

// memo remembers results. It starts afresh when it is full, so that a label that
// differs for every runtime does not cost memory for each.
type memo[V verdict | *Schedule] struct {
	mu      sync.RWMutex
	results map[string]V
	size    int // in bytes, roughly
}

const maxMemoSize = 16 << 20

func (m *memo[V]) get(key []byte) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	v, ok := m.results[string(key)]
	return v, ok
}

func (m *memo[V]) put(key []byte, v V, size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.results == nil || m.size > maxMemoSize {
		m.results, m.size = map[string]V{}, 0
	}
	m.results[string(key)] = v
	m.size += len(key) + size + 64
}
