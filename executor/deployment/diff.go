package deployment

import (
	"context"
	"fmt"
	"reflect"
	"strings"
)

// Diff is what a put would do.
type Diff struct {
	Added []Difference `json:"added,omitempty"`
	// Changed also has the resources that an unfinished or failed change left
	// in doubt, even if their properties are the same. With [Config.RepairDrift],
	// it has those that have drifted too.
	Changed []Difference `json:"changed,omitempty"`
	Removed []Difference `json:"removed,omitempty"`
}

// Difference is one resource of a [Diff], with its properties as last recorded
// and as they would be.
type Difference struct {
	Type   string     `json:"type"`
	Name   string     `json:"name"`
	Before Properties `json:"before,omitempty"`
	After  Properties `json:"after,omitempty"`
}

// String lists the resources on one line, or is "no change".
func (d Diff) String() string {
	var parts []string
	list := func(verb string, differences []Difference) {
		for _, r := range differences {
			parts = append(parts, fmt.Sprintf("%s %s %q", verb, r.Type, r.Name))
		}
	}
	list("add", d.Added)
	list("change", d.Changed)
	list("remove", d.Removed)
	if parts == nil {
		return "no change"
	}
	return strings.Join(parts, ", ")
}

// Diff compares an input with a deployment's latest manifest, and changes
// nothing. As for [Manager.Put], an unknown or deleted name is [ErrNotFound].
func (m *Manager) Diff(ctx context.Context, name string, in Input) (Diff, error) {
	h, err := m.head(ctx, name)
	if err == nil && !h.live() {
		err = ErrNotFound
	}
	if err != nil {
		return Diff{}, about(name, err)
	}
	diff, err := m.diff(ctx, h, in)
	return diff, about(name, err)
}

func (m *Manager) diff(ctx context.Context, h head, in Input) (Diff, error) {
	next, err := m.expand(ctx, in)
	if err != nil {
		return Diff{}, err
	}
	if err := m.validate(ctx, h.Name, next.Resources); err != nil {
		return Diff{}, err
	}
	var previous storedManifest
	if h.live() {
		if previous, err = m.latest(ctx, h); err != nil {
			return Diff{}, err
		}
	}
	var drifted map[identity]string
	if m.repairDrift {
		if drifted, err = m.detectDrift(ctx, h.Name, previous.Resources); err != nil {
			return Diff{}, err
		}
	}
	standing := map[identity]Resource{}
	for _, r := range previous.standing() {
		standing[r.identity()] = r
	}
	var diff Diff
	for _, r := range next.Resources {
		old, known := standing[r.identity()]
		difference := Difference{r.Type, r.Name, old.Properties, r.Properties}
		if !known {
			diff.Added = append(diff.Added, difference)
		} else if old.State != Deployed || drifted[r.identity()] != "" || !reflect.DeepEqual(old.Properties, r.Properties) {
			diff.Changed = append(diff.Changed, difference)
		}
	}
	for _, r := range previous.lacking(next.Resources) {
		diff.Removed = append(diff.Removed, Difference{Type: r.Type, Name: r.Name, Before: r.Properties})
	}
	return diff, nil
}
