package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/internal/document"
)

const wantList = "a fleet is a list of runtimes, each an object with an id"

// looksLikeJSON tells JSON from YAML in brackets by its first key's quotes.
func looksLikeJSON(text []byte) bool {
	rest := bytes.TrimLeft(text, "[{ \t\n")
	return len(rest) == 0 || rest[0] == '"'
}

// readJSON reads a list, or objects one after another, an object at a time.
func readJSON(b *fleetBuilder, text []byte) {
	dec := json.NewDecoder(bytes.NewReader(text))
	isList := bytes.TrimSpace(text)[0] == '['
	if isList {
		_, _ = dec.Token() // It is the bracket.
	}
	line, counted, seen := 1, 0, fieldSet{}
	var item json.RawMessage
	var err error
	for err == nil && dec.More() && !b.givenUp() {
		if err = dec.Decode(&item); err == nil {
			start := int(dec.InputOffset()) - len(item)
			line, counted = line+bytes.Count(text[counted:start], []byte{'\n'}), start
			b.object(item, line, seen)
		}
	}
	if err == nil && isList {
		_, err = dec.Token()
	}
	rest := bytes.TrimSpace(text[dec.InputOffset():])
	switch {
	case b.givenUp():
	case err != nil:
		b.fail(jsonSyntaxFault(text, int(dec.InputOffset()), isList, err))
	case len(rest) > 0:
		b.failf(lineAt(text, bytes.LastIndex(text, rest)), "", "not valid JSON: there is more after the end")
	}
}

// jsonSyntaxFault finds the fault that a decoder met after offset. Its own
// offsets leave out what it has read as tokens.
func jsonSyntaxFault(text []byte, offset int, isList bool, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return faultf(lineAt(text, len(bytes.TrimRight(text, " \t\n"))), "not valid JSON: the file ends too soon")
	}
	if isList {
		offset = 0
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[offset:], new(json.RawMessage))); ok {
		offset += max(int(syntax.Offset)-1, 0)
	}
	if strings.Contains(err.Error(), "max depth") {
		return faultf(lineAt(text, offset), "%s", tooDeep)
	}
	return explainJSON(faultf(lineAt(text, offset), "not valid JSON: %v", err))
}

// object reads one runtime from JSON that begins on the given line.
func (b *fleetBuilder) object(data []byte, line int, seen fieldSet) {
	clear(seen)
	err := document.Decode(data, func(v document.Value) {
		if v.Kind() != document.Map {
			v.Failf("%s, not %s", wantList, v.Kind())
			return
		}
		for key, entry := range v.Entries() {
			// A label is never a list, so these are as encoding/json writes a Runtime.
			if entry.Kind() == document.List && (strings.EqualFold(key, "windows") || strings.EqualFold(key, "freezes")) {
				key = key[:len(key)-1]
			}
			b.entry(b.field(key), entry, seen)
		}
		b.finish(line)
	})
	for _, f := range faultsOf(err) {
		b.failf(line+max(f.Line-1, 0), f.Place, "%s", f.Message)
	}
}

func (b *fleetBuilder) entry(f field, v document.Value, seen fieldSet) {
	err := seen.add(f, v.Place())
	switch {
	case err != nil:
	case f.role == labelsRole:
		for key, entry := range v.Entries() {
			b.entry(b.field(labelPrefix+key), entry, seen)
		}
	case f.role == windowRole || f.role == freezeRole:
		var parts []string
		for item := range v.OneOrList() {
			parts = append(parts, item.Text())
		}
		err = b.set(f, strings.Join(parts, ";"))
	default:
		err = b.set(f, v.Text())
	}
	if err != nil {
		v.Failf("%v", err)
	}
}

// readYAML reads a list in parts, because the parser's tree of a whole fleet
// would be thirty times the size of the file.
func readYAML(b *fleetBuilder, text []byte) {
	parts, err := splitList(text)
	if err != nil {
		b.fail(err)
		return
	}
	// The parts are the documents of one stream, in which anchors stay known.
	var stream []io.Reader
	for i, part := range parts {
		if i > 0 {
			stream = append(stream, strings.NewReader("---\n"))
		}
		stream = append(stream, bytes.NewReader(part))
	}
	dec := yaml.NewDecoder(io.MultiReader(stream...))
	// Aliases may add as much as a policy's, and a multiple of a large file.
	budget, seen := min(maxDocumentSize+8*int64(len(text)), 2*maxFleetSize), fieldSet{}
	for markers := 0; !b.givenUp(); markers++ {
		list, err := nextDocument(dec)
		inserted := min(markers, len(parts)-1)
		switch {
		case errors.Is(err, io.EOF) && markers == 0:
			b.fail(errEmpty())
		case errors.Is(err, io.EOF):
		case err != nil && len(parts) == 1:
			b.fail(yamlSyntaxFault(text, err))
		case err != nil:
			line, cause := splitYAMLError(err)
			b.failf(max(line-inserted, 0), "", "%s, on this line or below", cause)
		case markers == len(parts):
			b.failf(list.Line-inserted, "", "%s", secondDocument)
		case list.Kind != yaml.SequenceNode:
			b.failf(list.Line-inserted, "", "%s", wantList)
		default:
			if budget = b.items(list, inserted, budget, seen); budget >= 0 {
				continue
			}
		}
		return
	}
}

// items reads runtimes whose lines the parser counts too high by shift. It
// returns what is left of the budget for their size, or -1 if it ran out.
func (b *fleetBuilder) items(list *yaml.Node, shift int, budget int64, seen fieldSet) int64 {
	var t transcoder
	for _, item := range list.Content {
		t = transcoder{out: t.out[:0], line: item.Line, budget: int(min(budget, maxDocumentSize))}
		if err := t.value(item, 1); err != nil {
			fault := faultsOf(err)[0]
			b.failf(fault.Line-shift, "", "%s", fault.Message)
		} else {
			b.object(t.out, item.Line-shift, seen)
		}
		if t.withinLimits(0) != nil || b.givenUp() {
			return -1
		}
		budget -= int64(len(t.out) + t.merged)
	}
	return budget
}

// splitList cuts a block list between items. A cut that falls inside quotes or
// brackets makes the parser fail, so it never changes the meaning.
func splitList(text []byte) (parts [][]byte, err error) {
	indent, start, offset := -1, 0, 0
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		switch column := len(line) - len(content); {
		case !isItem(content):
		case indent < 0:
			indent = column
		case column == indent && offset-start >= smallYAML:
			parts, start = append(parts, text[start:offset]), offset
		}
		offset += len(line)
	}
	parts = append(parts, text[start:])
	offset = 0
	for _, part := range parts {
		if len(part) > 2*smallYAML {
			if faults := faultsOf(surveyYAML(part)); faults != nil {
				faults[0].Line += lineAt(text, offset) - 1
				return nil, faults
			}
		}
		offset += len(part)
	}
	return parts, nil
}

func isItem(content []byte) bool {
	return len(content) > 0 && content[0] == '-' && (blankAt(content, 1) || content[1] == '\n')
}
