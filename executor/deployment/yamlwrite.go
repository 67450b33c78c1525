package deployment

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// writeYAML writes properties with sorted keys, so that files diff well.
func writeYAML(p Properties) ([]byte, error) {
	p, err := p.canonical()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(yamlNode(map[string]any(p))), encoder.Close())
	return out.Bytes(), err
}

func yamlNode(value any) *yaml.Node {
	switch v := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			node.Content = append(node.Content, yamlNode(key), yamlNode(v[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v {
			node.Content = append(node.Content, yamlNode(item))
		}
		return node
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: v, Style: yamlStyle(v)}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z/][A-Za-z0-9_./:@-]*$`)
	// keyword includes the booleans of YAML 1.1, which Kubernetes still reads.
	keyword = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// yamlStyle quotes any text that some reader could take for something else.
func yamlStyle(text string) yaml.Style {
	unprintable := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	switch {
	case plainText.MatchString(text) && !keyword.MatchString(text):
		return 0
	case strings.Index(text, "\n") > 0 && text[0] != ' ' && !strings.ContainsFunc(text, unprintable):
		return yaml.LiteralStyle
	}
	return yaml.DoubleQuotedStyle
}
