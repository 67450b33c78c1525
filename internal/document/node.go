// Package document reads JSON that people wrote. It is stricter than
// encoding/json, and reports every fault at once, each with its place:
//
//	err := document.Decode(data, func(v document.Value) {
//		o := v.Object("name", "timeout")
//		name, timeout = o.Get("name").Text(), o.Get("timeout").Duration()
//	})
//
// A scalar is its text as typed, so 1.10 stays "1.10", and "true" and true are
// the same. That lets YAML be turned into JSON with every scalar as a string.
package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits of a document.
const (
	MaxSize  = 16 << 20
	MaxDepth = 64
	// maxValues bounds the tree's memory. It leaves room to list the largest fleet.
	maxValues = 2_500_000
)

// Kind is the shape of a Node.
type Kind uint8

// The kinds. Strings, numbers and booleans are all scalars.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// String names the kind as a message would.
func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "an object"}[k]
}

// Node is one value in a document.
type Node struct {
	Key      string // its key as typed, if it is in an object
	Text     string // a scalar as typed, without quotes and escapes
	Children []Node // a list's items or an object's values, in order
	Line     int32  // from 1; in an object, the line of its key
	Kind     Kind
}

// Parse reads a document into a tree. Its error is of type [Faults]. Repeated
// keys stay in the tree, and are faults when a [Value] reads them.
func Parse(data []byte) (*Node, error) {
	if len(data) > MaxSize {
		return nil, Faults{{Message: fmt.Sprintf("the document is larger than the limit of %d MiB", MaxSize>>20)}}
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if fault, bad := syntaxFault(data); bad {
		return nil, Faults{fault}
	}
	sizes, tooDeep := measure(data)
	if tooDeep >= 0 {
		return nil, Faults{{Line: lineAt(data, tooDeep), Message: fmt.Sprintf("the document is nested deeper than the limit of %d levels", MaxDepth)}}
	}
	values := 1
	for _, commas := range sizes {
		values += int(commas) + 1
	}
	if values > maxValues {
		return nil, Faults{{Message: fmt.Sprintf("the document has more values than the limit of %d", maxValues)}}
	}
	r := reader{rest: string(data), line: 1, sizes: sizes}
	root := r.value()
	return &root, nil
}

func syntaxFault(data []byte) (Fault, bool) {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return Fault{Message: "the document is empty"}, true
	case !utf8.Valid(data):
		valid, i := bytes.ToValidUTF8(data, []byte{0}), 0
		for data[i] == valid[i] {
			i++
		}
		return Fault{Line: lineAt(data, i), Message: "the text is not valid UTF-8"}, true
	case json.Valid(data):
		return Fault{}, false
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	fault := Fault{Message: fmt.Sprintf("not valid JSON: %v", err)}
	if syntax, ok := err.(*json.SyntaxError); ok { //nolint:errorlint // Unmarshal returns it unwrapped
		fault.Line = lineAt(data, max(int(syntax.Offset)-1, 0))
	}
	if strings.Contains(fault.Message, "max depth") {
		fault.Message = fmt.Sprintf("the document is nested deeper than the limit of %d levels", MaxDepth)
	}
	return fault, true
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte{'\n'}) }

// measure counts the commas of each list and object of valid JSON, in the order
// in which they open, so that the tree is allocated once. It also gives the
// offset at which the nesting gets too deep, or -1.
func measure(data []byte) (commas []int32, tooDeep int) {
	var open []int
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			if len(open) == MaxDepth {
				return nil, i
			}
			open, commas = append(open, len(commas)), append(commas, 0)
		case ',':
			commas[open[len(open)-1]]++
		case ']', '}':
			open = open[:len(open)-1]
		}
	}
	return commas, -1
}

// reader builds the tree of JSON that is known to be valid.
type reader struct {
	rest  string
	line  int32
	sizes []int32
}

// peek skips spaces and separators, and returns the next byte.
func (r *reader) peek() byte {
	for ; ; r.rest = r.rest[1:] {
		switch c := r.rest[0]; c {
		case '\n':
			r.line++
		case ' ', '\t', '\r', ',', ':':
		default:
			return c
		}
	}
}

func (r *reader) value() Node {
	c := r.peek()
	n := Node{Kind: Scalar, Line: r.line}
	switch c {
	case '[':
		n.Kind, n.Children = List, r.children(']')
	case '{':
		n.Kind, n.Children = Map, r.children('}')
	case '"':
		n.Text = r.quoted()
	case 'n':
		n.Kind, r.rest = Null, r.rest[len("null"):]
	default:
		end := strings.IndexAny(r.rest, ",]} \t\r\n")
		if end < 0 {
			end = len(r.rest)
		}
		n.Text, r.rest = r.rest[:end], r.rest[end:]
	}
	return n
}

func (r *reader) children(closer byte) (nodes []Node) {
	size := r.sizes[0] + 1
	r.rest, r.sizes = r.rest[1:], r.sizes[1:]
	if r.peek() != closer {
		nodes = make([]Node, size)
	}
	for i := range nodes {
		if closer == ']' {
			nodes[i] = r.value()
			continue
		}
		r.peek()
		line, key := r.line, r.quoted()
		nodes[i] = r.value()
		nodes[i].Key, nodes[i].Line = key, line
	}
	r.peek()
	r.rest = r.rest[1:]
	return nodes
}

func (r *reader) quoted() string {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	literal := r.rest[:end+1]
	r.rest = r.rest[end+1:]
	if !escaped {
		return literal[1:end]
	}
	var text string
	_ = json.Unmarshal([]byte(literal), &text) // the literal is valid
	return text
}
