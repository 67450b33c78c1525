package orchestration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/drydock/drydock/internal/label"
	"github.com/drydock/drydock/internal/record"
	"github.com/drydock/drydock/window"
)

// Runtime is one thing to maintain: an ID, labels, and perhaps windows and
// freezes of its own.
type Runtime = window.Runtime

func cloneRuntime(r Runtime) Runtime {
	r.Labels = maps.Clone(r.Labels)
	r.Windows = slices.Clone(r.Windows)
	r.Freezes = slices.Clone(r.Freezes)
	return r
}

func sameRuntime(a, b Runtime) bool {
	return a.ID == b.ID && maps.Equal(a.Labels, b.Labels) && slices.Equal(a.Windows, b.Windows) && slices.Equal(a.Freezes, b.Freezes)
}

// RuntimeResolver lists the runtimes that targets select. It may list more:
// the manager keeps only those that match by ID and labels. The manager reads
// what it is given for as long as it drives, so do not change it afterwards.
type RuntimeResolver interface {
	Resolve(ctx context.Context, targets Targets) ([]Runtime, error)
}

// RuntimeResolverFunc makes a function a [RuntimeResolver].
type RuntimeResolverFunc func(ctx context.Context, targets Targets) ([]Runtime, error)

// Resolve calls f.
func (f RuntimeResolverFunc) Resolve(ctx context.Context, targets Targets) ([]Runtime, error) {
	return f(ctx, targets)
}

// Fleet is a fixed list of runtimes, and a ready-made [RuntimeResolver].
type Fleet []Runtime

// Resolve returns the runtimes that match, in the fleet's order.
func (f Fleet) Resolve(_ context.Context, targets Targets) ([]Runtime, error) {
	return targets.filter(f), nil
}

// Targets selects the runtimes that match some selector of Include and none of Exclude.
type Targets struct {
	Include []Selector `json:"include"`
	Exclude []Selector `json:"exclude,omitempty"`
}

// Selector matches the runtimes for which all of its parts hold. It needs at
// least one. Label keys ignore letter case, and a missing label is empty.
type Selector struct {
	// All holds for every runtime.
	All bool `json:"all,omitempty"`
	// IDs holds for a runtime with one of these IDs.
	IDs []string `json:"ids,omitempty"`
	// Labels holds for a runtime with exactly these values.
	Labels map[string]string `json:"labels,omitempty"`
	// Match holds if each unanchored regular expression matches its label.
	Match map[string]string `json:"match,omitempty"`
}

// All targets every runtime.
func All() Targets { return Targets{Include: []Selector{{All: true}}} }

// IDs targets the runtimes with these IDs.
func IDs(ids ...string) Targets { return Targets{Include: []Selector{{IDs: ids}}} }

// Matches reports whether the targets select r. Invalid targets select
// nothing. It compiles the patterns on each call, so filter a large list with
// [Fleet.Resolve] instead.
func (t Targets) Matches(r Runtime) bool { return len(t.filter([]Runtime{r})) == 1 }

func (t Targets) filter(runtimes []Runtime) []Runtime {
	include, exclude := compileAll(t.Include, runtimes), compileAll(t.Exclude, runtimes)
	if slices.ContainsFunc(slices.Concat(include, exclude), func(m matcher) bool { return m.invalid }) {
		return nil
	}
	// Room for the whole fleet would be wasted on targets that name a few runtimes.
	room := len(runtimes)
	if len(include) == 1 && include[0].ids != nil {
		room = min(room, len(include[0].ids))
	}
	selected := make([]Runtime, 0, room)
	for _, r := range runtimes {
		holds := func(m matcher) bool { return m.matches(r.ID, r.Labels) }
		if slices.ContainsFunc(include, holds) && !slices.ContainsFunc(exclude, holds) {
			selected = append(selected, r)
		}
	}
	return selected
}

func (t Targets) validate(f *faults, place string) {
	if len(t.Include) == 0 {
		f.check(place+".include", errors.New("is empty; to select every runtime, write [{all: true}]"))
	}
	for i, s := range t.Include {
		s.validate(f, fmt.Sprintf("%s.include[%d]", place, i))
	}
	for i, s := range t.Exclude {
		s.validate(f, fmt.Sprintf("%s.exclude[%d]", place, i))
	}
}

func (s Selector) validate(f *faults, place string) {
	if s.empty() {
		f.check(place, errors.New("the selector is empty; give it all, ids, labels or match"))
	} else if s.IDs != nil && len(s.IDs) == 0 {
		f.check(place+".ids", errors.New("is empty; name some runtimes, or leave it out"))
	}
	for i, id := range s.IDs {
		if err := record.CheckName(id); err != nil {
			f.check(fmt.Sprintf("%s.ids[%d]", place, i), err)
		}
	}
	f.check(place+".labels", checkStrings(s.Labels))
	f.check(place+".match", checkStrings(s.Match))
	f.check(place+".labels", checkLabelKeys(s.Labels))
	f.check(place+".match", checkLabelKeys(s.Match))
	for _, key := range sortedKeys(s.Match) {
		_, err := regexp.Compile(s.Match[key])
		if s.Match[key] == "" {
			err = errors.New(`an empty pattern would match every runtime; for a missing label write "^$"`)
		}
		f.check(place+".match."+key, err)
	}
}

func checkLabelKeys(m map[string]string) error {
	seen := map[string]string{}
	for _, key := range sortedKeys(m) {
		if other, ok := seen[label.Key(key)]; ok {
			return fmt.Errorf("%q and %q are one label, as keys ignore letter case", other, key)
		}
		seen[label.Key(key)] = key
	}
	return nil
}

func (s Selector) empty() bool { return !s.All && len(s.IDs)+len(s.Labels)+len(s.Match) == 0 }

func (s Selector) onlyIDs() bool { return len(s.IDs) > 0 && len(s.Labels)+len(s.Match) == 0 }

// matcher is a selector made quick to apply to a whole fleet.
type matcher struct {
	invalid  bool
	ids      map[string]bool
	labels   map[string]string
	patterns map[string]*regexp.Regexp
}

// compileAll returns matchers for some runtimes. It joins the selectors that
// only name IDs, as Kyma's clients send one for each runtime.
func compileAll(selectors []Selector, runtimes []Runtime) []matcher {
	var matchers []matcher
	var named [][]string
	count := 0
	for _, s := range selectors {
		if s.onlyIDs() {
			named = append(named, s.IDs)
			count += len(s.IDs)
		} else {
			matchers = append(matchers, s.compile())
		}
	}
	if count == 0 {
		return matchers
	}
	// A spec may name a million IDs. The set holds them or the runtimes, whichever are fewer.
	ids := make(map[string]bool, min(count, len(runtimes)))
	fewerRuntimes := len(runtimes) < count
	if fewerRuntimes {
		for _, r := range runtimes {
			ids[r.ID] = false
		}
	}
	for _, list := range named {
		for _, id := range list {
			if _, isRuntime := ids[id]; isRuntime || !fewerRuntimes {
				ids[id] = true
			}
		}
	}
	return append(matchers, matcher{ids: ids})
}

func (s Selector) compile() matcher {
	m := matcher{invalid: s.empty(), labels: s.Labels, patterns: map[string]*regexp.Regexp{}}
	if s.IDs != nil {
		m.ids = make(map[string]bool, len(s.IDs))
		for _, id := range s.IDs {
			m.ids[id] = true
		}
	}
	for key, pattern := range s.Match {
		re, err := regexp.Compile(pattern)
		m.patterns[key] = re
		m.invalid = m.invalid || err != nil
	}
	return m
}

func (m matcher) matches(id string, labels map[string]string) bool {
	if m.invalid || m.ids != nil && !m.ids[id] {
		return false
	}
	for key, want := range m.labels {
		if label.Value(labels, key) != want {
			return false
		}
	}
	for key, re := range m.patterns {
		if !re.MatchString(label.Value(labels, key)) {
			return false
		}
	}
	return true
}
