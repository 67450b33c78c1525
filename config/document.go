package config

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

func errEmpty() error { return faultf(0, "the file is empty") }

// toJSON returns a policy's or a rollout's text, which is JSON or YAML, as JSON
// with the same lines.
func toJSON(name string, text []byte) ([]byte, error) {
	body := bytes.TrimSpace(text)
	switch {
	case len(body) == 0:
		return nil, errEmpty()
	case json.Valid(text):
	case extension(name) == ".json" && strings.IndexByte("{[/", body[0]) >= 0:
		_, err := document.Parse(text)
		return nil, explainJSON(err)
	default:
		var err error
		if text, err = yamlToJSON(text); err != nil {
			return nil, err
		}
	}
	if string(bytes.Trim(text, "{} \t\n")) == "" || string(bytes.TrimSpace(text)) == "null" {
		return nil, errEmpty()
	}
	return text, nil
}

// explainJSON adds the likely cause to the words of encoding/json.
func explainJSON(err error) error {
	faults := faultsOf(err)
	for i, f := range faults {
		switch has := func(text string) bool { return strings.Contains(f.Message, text) }; {
		case has("'/'"), has("'#'"):
			faults[i].Message += " (JSON has no comments)"
		case has("'}' looking for"), has("']' looking for"):
			faults[i].Message += " (JSON allows no comma after the last item)"
		}
	}
	return faults
}

// outline gives the line of every place in a document, in lower case.
type outline map[string]int

func outlineOf(data []byte) outline {
	o := outline{}
	if root, err := document.Parse(data); err == nil {
		o.add("", root)
	}
	return o
}

func (o outline) add(place string, n *document.Node) {
	for i := range n.Children {
		child := &n.Children[i]
		inner := place + "[" + strconv.Itoa(i) + "]"
		if n.Kind == document.Map {
			inner = strings.ToLower(document.KeyPlace(place, child.Key))
		}
		if _, repeated := o[inner]; !repeated {
			o[inner] = int(child.Line)
			o.add(inner, child)
		}
	}
}

// line returns the line of a place, or of the nearest one around it.
func (o outline) line(place string) int {
	for place = strings.ToLower(place); place != ""; place = parentPlace(place) {
		if line, ok := o[place]; ok {
			return line
		}
	}
	return 0
}

func parentPlace(place string) string { return place[:max(strings.LastIndexAny(place, ".["), 0)] }
