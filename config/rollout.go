package config

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
	"github.com/drydock/drydock/orchestration"
)

var rolloutFormat = format[orchestration.Spec]{limit: maxDocumentSize, parse: parseRollout}

// LoadRollout reads a valid spec from a YAML or JSON file. A spec with no ID
// gets the file's name without its extension, unless the file is a pipe, whose
// name says nothing of what comes through it.
func LoadRollout(path string) (orchestration.Spec, error) {
	spec, err := rolloutFormat.load(path)
	if info, statErr := os.Stat(path); err == nil && spec.ID == "" && statErr == nil && info.Mode().IsRegular() {
		return nameAfter(path, spec)
	}
	return spec, err
}

// ReadRollout is [LoadRollout] for text that is not in a file. The name is for
// messages, and a spec with no ID keeps none.
func ReadRollout(name string, r io.Reader) (orchestration.Spec, error) {
	return rolloutFormat.read(name, r)
}

func nameAfter(path string, spec orchestration.Spec) (orchestration.Spec, error) {
	spec.ID = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if err := spec.Validate(); err != nil {
		return orchestration.Spec{}, inFile(path, faultf(0, "the file's name cannot be the rollout's id, so give it one: %v", err))
	}
	return spec, nil
}

func parseRollout(name string, text []byte) (spec orchestration.Spec, err error) {
	data, err := toJSON(name, text)
	if err != nil {
		return spec, err
	}
	faults := faultsOf(spec.UnmarshalJSON(data))
	foldSelectors(&spec)
	if invalid := spec.Validate(); invalid != nil {
		faults = withValidation(faults, invalid, data)
	}
	if len(faults) > 0 {
		return spec, faults
	}
	return spec, nil
}

// foldSelectors treats IDs and labels as a fleet file does. Otherwise a stray
// space in an exclusion would make it exclude nothing.
func foldSelectors(spec *orchestration.Spec) {
	selectors := slices.Concat(spec.Targets.Include, spec.Targets.Exclude)
	for _, w := range spec.Waves {
		if w.Select != nil {
			selectors = append(selectors, *w.Select)
		}
	}
	for _, s := range selectors {
		for i, id := range s.IDs {
			s.IDs[i] = trim(id)
		}
		for key, value := range s.Labels {
			s.Labels[key] = fold(trim(value))
		}
		for key, pattern := range s.Match {
			s.Match[key] = fold(pattern)
		}
		foldKeys(s.Labels)
		foldKeys(s.Match)
	}
	foldKeys(spec.Limits)
	if order := spec.Order; order != nil {
		order.Per, order.By = fold(order.Per), fold(order.By)
		for i, value := range order.Values {
			order.Values[i] = fold(trim(value))
		}
	}
	for i, s := range spec.Targets.Exclude {
		spec.Targets.Exclude[i].IDs = withSpellings(s.IDs)
	}
}

func foldKeys[V any](m map[string]V) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if _, taken := m[fold(key)]; !taken {
			m[fold(key)] = m[key]
			delete(m, key)
		}
	}
}

// withSpellings adds the IDs that look the same, so that an exclusion holds
// however the fleet stores its accents.
func withSpellings(ids []string) []string {
	listed := make(map[string]bool, len(ids))
	for _, id := range ids {
		listed[id] = true
	}
	for _, id := range ids {
		for _, other := range spellings(id) {
			if !listed[other] {
				listed[other], ids = true, append(ids, other)
			}
		}
	}
	return ids
}

// withValidation adds the lines of [orchestration.Spec.Validate] to the faults
// of reading, except those that only follow from a value that was not read.
func withValidation(faults document.Faults, invalid error, data []byte) document.Faults {
	const mostToCompare = 1000
	if len(faults) > mostToCompare {
		return faults
	}
	unread, around, misspelt := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, f := range faults {
		if f.Place == "" {
			return faults
		}
		place := strings.ToLower(f.Place)
		unread[place], around[parentPlace(place)] = true, true
		if strings.HasPrefix(f.Message, "unknown key") {
			misspelt[parentPlace(place)] = true
		}
	}
	lines := outlineOf(data)
	follows := func(place string) bool {
		for p := place; p != ""; p = parentPlace(p) {
			if _, written := lines[p]; unread[p] || !written && misspelt[parentPlace(p)] {
				return true
			}
		}
		return around[place]
	}
	for line := range strings.SplitSeq(invalid.Error(), "\n") {
		place, message, ok := strings.Cut(line, ": ")
		if !ok {
			place, message = "", line
		}
		if !follows(strings.ToLower(place)) {
			faults = append(faults, document.Fault{Line: lines.line(place), Place: place, Message: message})
		}
	}
	return faults
}
