package config

import "go.yaml.in/yaml/v3"

// maxYAMLValues bounds the parser's tree, which takes about 200 bytes a value.
const maxYAMLValues = 2_000_000

func checkValues(root *yaml.Node) error {
	if countValues(root) > maxYAMLValues {
		return errTooManyValues(root.Line)
	}
	return nil
}

func errTooManyValues(line int) error {
	return faultf(line, "more values than the limit of 2,000,000 for YAML; write the file as JSON")
}

// countSeparators counts each ",", "- " and ": " outside quotes and comments. As
// each stands for a value, a text with too many can be refused before the parser
// has spent gigabytes on it.
func countSeparators(text []byte) (count int) {
	var closer byte // of the quote or comment that is open
	for i, c := range text {
		switch {
		case c == '\n' || c == closer:
			closer = 0
		case closer != 0:
		case c == '"' || c == '\'':
			closer = c
		case c == '#':
			closer = '\n'
		case c == ',', (c == '-' || c == ':') && i+1 < len(text) && text[i+1] <= ' ':
			count++
		}
	}
	return count
}

func countValues(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += countValues(child)
	}
	return count
}
