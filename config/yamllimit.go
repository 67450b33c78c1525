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

// estimateValues counts what "," and "- " announce, and the key and value around
// each ": ", outside quotes and comments. So a text with too many is refused before
// the parser, which cannot be stopped, has spent seconds and gigabytes on it.
func estimateValues(text []byte) (count int) {
	var closer byte // of the quote or comment that is open
	for i, c := range text {
		beforeSpace := i+1 < len(text) && text[i+1] <= ' '
		switch {
		case c == '\n' || c == closer:
			closer = 0
		case closer != 0:
		case c == '"' || c == '\'':
			closer = c
		case c == '#':
			closer = '\n'
		case c == ',' || c == '-' && beforeSpace:
			count++
		case c == ':' && beforeSpace:
			count += 2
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
