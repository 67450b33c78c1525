package deployment

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/drydock/drydock/internal/record"
)

// Expander turns a template into resources. It changes nothing.
type Expander interface {
	Expand(ctx context.Context, in Input) (Expansion, error)
}

// ExpanderFunc makes a function an [Expander].
type ExpanderFunc func(ctx context.Context, in Input) (Expansion, error)

// Expand calls f.
func (f ExpanderFunc) Expand(ctx context.Context, in Input) (Expansion, error) { return f(ctx, in) }

// Expansion is what a template expands to.
type Expansion struct {
	// Resources are in the order in which to deploy them.
	Resources []Resource `json:"resources,omitempty"`
	// Layout has the same resources in the same order. An expander that leaves
	// it out gets a flat one.
	Layout Layout `json:"layout,omitzero"`
}

// Layout is the tree that shows which template produced which resource. Its
// root is the input's template.
type Layout struct {
	// Name is empty at the root.
	Name string `json:"name,omitempty"`
	// Type is a resource's type, or a template's name.
	Type string `json:"type,omitempty"`
	// Template tells a template from a resource.
	Template bool `json:"template,omitempty"`
	// Resources are what a template produced.
	Resources []Layout `json:"resources,omitempty"`
}

// walk visits everything below l, parents first, with its path.
func (l Layout) walk(path string, depth int, visit func(path string, node Layout) error) error {
	if depth > maxDepth {
		return fmt.Errorf("the layout is deeper than the limit of %d levels", maxDepth)
	}
	for i, node := range l.Resources {
		path := path + ".resources[" + strconv.Itoa(i) + "]"
		if err := visit(path, node); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := node.walk(path, depth+1, visit); err != nil {
			return err
		}
	}
	return nil
}

// Expand previews a template. It stores and deploys nothing.
func (m *Manager) Expand(ctx context.Context, in Input) (Expansion, error) {
	manifest, err := m.expand(ctx, in)
	return manifest.Expansion, err
}

// expand returns a manifest with only its input and expansion.
func (m *Manager) expand(ctx context.Context, in Input) (Manifest, error) {
	var err error
	if err = record.CheckName(in.Template); err != nil {
		return Manifest{}, errorf(ErrInvalid, "the template's name %w", err)
	}
	kept := in
	if kept.Properties, err = in.Properties.canonical(); err != nil {
		return Manifest{}, kindError{ErrInvalid, err}
	}
	// The expander has a copy of its own, in which it may fill in defaults.
	if in.Properties, err = kept.Properties.canonical(); err != nil {
		return Manifest{}, kindError{ErrInvalid, err}
	}
	expansion, err := m.expander.Expand(ctx, in)
	if err != nil {
		return Manifest{}, err
	}
	if expansion, err = expansion.checked(in.Template); err != nil {
		return Manifest{}, errorf(ErrInvalid, "%s: %w", in.Template, err)
	}
	return Manifest{Input: kept, Expansion: expansion}, nil
}

// checked returns a canonical copy of any expander's answer, or its fault.
func (e Expansion) checked(template string) (Expansion, error) {
	if e.Layout.Type == "" && len(e.Layout.Resources) == 0 {
		e.Layout = Layout{Type: template, Template: true}
		for _, r := range e.Resources {
			e.Layout.Resources = append(e.Layout.Resources, Layout{Name: r.Name, Type: r.Type})
		}
	}
	var resources []Resource
	entries, paths := 0, map[identity]string{}
	err := e.Layout.walk("$", 0, func(path string, node Layout) error {
		if entries++; entries > maxEntries {
			return errTooMany
		}
		if err := checkIdentity(node.Type, node.Name); err != nil || node.Template {
			return err
		}
		id, i := identity{node.Type, node.Name}, len(resources)
		if i == len(e.Resources) || e.Resources[i].identity() != id {
			return fmt.Errorf("the layout has %s %q where the resources do not", node.Type, node.Name)
		}
		if first, ok := paths[id]; ok {
			return fmt.Errorf("%s %q is already at %s", node.Type, node.Name, first)
		}
		paths[id] = path
		properties, err := e.Resources[i].Properties.canonical()
		resources = append(resources, Resource{Type: node.Type, Name: node.Name, Properties: properties})
		return err
	})
	if err == nil && len(resources) < len(e.Resources) {
		r := e.Resources[len(resources)]
		err = fmt.Errorf("the layout lacks %.255s %.255q", r.Type, r.Name)
	}
	return Expansion{Resources: resources, Layout: e.Layout}, err
}

var errTooMany = errors.New("the expansion is past the limit of 2,000 resources and nested templates")
