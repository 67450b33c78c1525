package deployment

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is a rendered template: YAML with placeholders for its values.
type document struct {
	*expansion
	name    string
	content []byte
	lines   []int // for each line of the content, its line in the template
}

// item is one entry of a document's resources.
type item struct {
	value any
	line  int
}

func (d *document) errorf(line int, format string, args ...any) error {
	line = d.lines[min(max(line, 1), len(d.lines))-1]
	return fmt.Errorf("%s:%d: %w", d.name, line, fmt.Errorf(format, args...))
}

var yamlFault = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (d *document) parse() (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(d.content))
	var first, second yaml.Node
	err := decoder.Decode(&first)
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			return nil, d.errorf(second.Line, "a template must be one YAML document")
		}
	}
	if !errors.Is(err, io.EOF) {
		if match := yamlFault.FindStringSubmatch(err.Error()); match != nil && match[1] != "" {
			line, _ := strconv.Atoi(match[1])
			return nil, d.errorf(line, "%s", strings.TrimPrefix(err.Error(), match[0]))
		}
		return nil, fmt.Errorf("%s: %w", d.name, err)
	}
	if len(first.Content) == 0 {
		return &first, nil
	}
	return first.Content[0], nil
}

// resources insists on its key, so that a file that was emptied by mistake does
// not remove everything.
func (d *document) resources() ([]item, error) {
	root, err := d.parse()
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode || len(root.Content) == 0 {
		return nil, d.errorf(root.Line, `a template must be a map with the key "resources"`)
	}
	for i := 0; i < len(root.Content); i += 2 {
		if key := root.Content[i]; i > 0 || key.Value != "resources" {
			return nil, d.errorf(key.Line, `unexpected key %.40q: a template has "resources", once, and nothing else`, key.Value)
		}
	}
	list := root.Content[1]
	value, err := d.value(list, 0)
	if err != nil {
		return nil, err
	}
	values, ok := value.([]any)
	if !ok && value != nil {
		return nil, d.errorf(list.Line, "resources must be a list")
	}
	items := make([]item, len(values))
	for i, value := range values {
		items[i] = item{value, list.Line}
		if list.Kind == yaml.SequenceNode {
			items[i].line = list.Content[i].Line
		}
	}
	return items, nil
}

// value converts a node. An alias is paid for each time that it is used.
func (d *document) value(node *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, d.errorf(node.Line, "the YAML is deeper than the limit of %d levels", maxDepth)
	}
	if err := d.loaded.spend(valueCost + len(node.Value)); err != nil {
		return nil, d.errorf(node.Line, "%w", err)
	}
	if node.Style&yaml.TaggedStyle != 0 && (node.Kind != yaml.ScalarNode || node.Tag != "!!str") {
		return nil, d.errorf(node.Line, "the only tag that a template may use is !!str, on text")
	}
	switch node.Kind {
	case yaml.AliasNode:
		return d.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return d.mapping(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, child := range node.Content {
			var err error
			if list[i], err = d.value(child, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	value, err := d.scalar(node)
	if err != nil {
		return nil, d.errorf(node.Line, "%w", err)
	}
	return value, nil
}

func (d *document) mapping(node *yaml.Node, depth int) (map[string]any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var merged []any
	for i := 0; i < len(node.Content); i += 2 {
		keyNode := node.Content[i]
		value, err := d.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if keyNode.Kind != yaml.ScalarNode {
			return nil, d.errorf(keyNode.Line, "a key must be text")
		}
		if keyNode.Tag == "!!merge" {
			list, ok := value.([]any)
			if !ok {
				list = []any{value}
			}
			merged = append(merged, list...)
			continue
		}
		key, err := d.interpolate(keyNode.Value)
		if err == nil {
			err = d.loaded.spend(len(keyNode.Value))
		}
		if err != nil {
			return nil, d.errorf(keyNode.Line, "%w", err)
		}
		if _, repeated := fields[key]; repeated {
			return nil, d.errorf(keyNode.Line, "the key %.40q is repeated", key)
		}
		fields[key] = value
	}
	for _, value := range merged {
		defaults, ok := value.(map[string]any)
		if !ok {
			return nil, d.errorf(node.Line, "only maps can be merged with <<")
		}
		for key, value := range defaults {
			fields[key] = get(fields, key, value)
		}
	}
	return fields, nil
}

func (d *document) scalar(node *yaml.Node) (any, error) {
	if parts := strings.Split(node.Value, d.marker); node.Style == 0 && len(parts) == 3 && parts[0]+parts[2] == "" {
		return d.lookUp(parts[1])
	}
	switch node.Tag {
	case "!!int", "!!float":
		if json.Valid([]byte(node.Value)) {
			return json.Number(node.Value), nil
		}
	case "!!bool", "!!null":
	default:
		return d.interpolate(node.Value)
	}
	var value any
	err := node.Decode(&value)
	return value, err
}

// interpolate puts the values in. It never looks at what it has put in.
func (d *document) interpolate(s string) (string, error) {
	parts := strings.Split(s, d.marker)
	for i := 1; i < len(parts); i += 2 {
		value, err := d.lookUp(parts[i])
		if err != nil {
			return "", err
		}
		if parts[i], err = text(value); err != nil {
			return "", err
		}
	}
	return strings.Join(parts, ""), nil
}

func (d *document) lookUp(number string) (any, error) {
	i, err := strconv.Atoi(number)
	if err != nil || i < 0 || i >= len(d.values) {
		return nil, errors.New("an action stands where no value can")
	}
	size, _ := measure(d.values[i])
	return d.values[i], d.loaded.spend(size)
}
