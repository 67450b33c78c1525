package deployment

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Templates returns an expander whose templates are files: text/template over
// YAML, with the properties as the dot. Each entry has a name, and either the
// type of a resource or another template, named from the root of the files:
//
//	resources:
//	  - name: settings
//	    type: ConfigMap
//	    properties:
//	      image: shop:{{ .version }}
//	      replicas: {{ get . "replicas" 1 }}
//	  - name: orders
//	    template: database.yaml
//	    properties:
//	      users: {{ .users }}
//
// What an action prints is put in after the YAML has been parsed, so it needs no
// quoting and cannot change the structure. An action that is a whole unquoted
// value keeps its type, be it a number, a list or a map. Anywhere else it is
// text.
//
// A missing property is an error, also for index. The added function get takes
// a map, a key, and the value to use if the key is missing.
//
// A template may not lead back to itself. A file may have 1 MiB, and an
// expansion 4 MiB, 2,000 entries, 64 levels and a million steps. Files are read
// afresh for each expansion.
func Templates(files fs.FS) Expander { return templates{files} }

const (
	maxTemplateSize  = 1 << 20
	maxExpansionSize = 4 << 20
	maxSteps         = 1_000_000
)

type templates struct{ files fs.FS }

// expansion is the state of one call of Expand.
type expansion struct {
	files     fs.FS
	parsed    map[string]*source
	chain     []string // the templates being expanded, outermost first
	resources []Resource
	entries   int

	// marker brackets the number of a value in the rendered text. No template
	// can have it, so none is mistaken for one.
	marker string
	values []any

	steps        int
	text, loaded budget
}

// budget counts bytes against the limit of an expansion.
type budget int

var errTooLarge = errors.New("the expansion is past the limit of 4 MiB")

func (b *budget) spend(size int) error {
	if *b += budget(size); *b > maxExpansionSize {
		return errTooLarge
	}
	return nil
}

func (t templates) Expand(ctx context.Context, in Input) (Expansion, error) {
	if t.files == nil {
		return Expansion{}, errorf(ErrInvalid, "the expander has no files")
	}
	properties, err := in.Properties.canonical()
	if err != nil {
		return Expansion{}, kindError{ErrInvalid, err}
	}
	e := expansion{files: t.files, parsed: map[string]*source{}, marker: "V" + rand.Text()[:11]}
	layout, err := e.expand(ctx, in.Template, properties)
	switch {
	case ctx.Err() != nil:
		return Expansion{}, ctx.Err()
	case err != nil:
		return Expansion{}, kindError{ErrInvalid, err}
	}
	return Expansion{Resources: e.resources, Layout: layout}, nil
}

func (e *expansion) expand(ctx context.Context, name string, properties Properties) (Layout, error) {
	if i := slices.Index(e.chain, name); i >= 0 {
		return Layout{}, cycle(e.chain[i:])
	}
	if len(e.chain) == maxDepth {
		return Layout{}, fmt.Errorf("templates are nested deeper than the limit of %d levels", maxDepth)
	}
	e.chain = append(e.chain, name)
	defer func() { e.chain = e.chain[:len(e.chain)-1] }()

	doc, err := e.render(ctx, name, properties)
	if err != nil {
		return Layout{}, err
	}
	items, err := doc.resources()
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Type: name, Template: true}
	for i, item := range items {
		node, err := e.add(ctx, item.value)
		if err != nil {
			return Layout{}, doc.errorf(item.line, "resources[%d]: %w", i, err)
		}
		layout.Resources = append(layout.Resources, node)
	}
	return layout, nil
}

func cycle(chain []string) error {
	return fmt.Errorf("a template leads back to itself: %s -> %s", strings.Join(chain, " -> "), chain[0])
}

// add takes one entry of a template's resources.
func (e *expansion) add(ctx context.Context, value any) (Layout, error) {
	if e.entries++; e.entries > maxEntries {
		return Layout{}, errTooMany
	}
	node, properties, err := readEntry(value)
	if err != nil {
		return Layout{}, err
	}
	if properties, err = properties.canonical(); err != nil {
		return Layout{}, err
	}
	if !node.Template {
		e.resources = append(e.resources, Resource{Type: node.Type, Name: node.Name, Properties: properties})
		return node, nil
	}
	nested, err := e.expand(ctx, node.Type, properties)
	node.Resources = nested.Resources
	return node, err
}

func readEntry(value any) (node Layout, properties Properties, err error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return node, nil, errors.New("an entry must be a map with a name, and a type or a template")
	}
	_, typed := fields["type"]
	_, node.Template = fields["template"]
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch field := fields[key]; key {
		case "name":
			node.Name, err = text(field)
		case "type", "template":
			node.Type, err = text(field)
		case "properties":
			if properties, ok = field.(map[string]any); !ok && field != nil {
				err = errors.New("it must be a map")
			}
		default:
			return node, nil, fmt.Errorf("unknown key %.40q: an entry has name, type, template and properties", key)
		}
		if err != nil {
			return node, nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	if typed == node.Template {
		return node, nil, errors.New("an entry must have either a type or a template")
	}
	return node, properties, checkIdentity(node.Type, node.Name)
}
