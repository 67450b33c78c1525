package config

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

// yamlReader reads a list in parts, because the parser's tree of a whole fleet
// would be thirty times the size of the file.
type yamlReader struct {
	enclosure
	cutter *listCutter
	// shift is how much too high the parser counts lines, because of the cuts so far.
	shift int
	// spent is the size of the runtimes so far, as JSON and with aliases expanded.
	spent int64
	// enclosed is whether the file is an enclosure.
	enclosed bool
}

func (b *fleetBuilder) readYAML(text []byte) {
	commentOutVersion(text)
	newYAMLReader(b, bytes.NewReader(text)).read(func(err error) error { return yamlSyntaxFault(text, err) })
}

// streamYAML reads an enclosure that is too large to hold.
func (b *fleetBuilder) streamYAML(r io.Reader) { newYAMLReader(b, r).read(nil) }

func newYAMLReader(b *fleetBuilder, r io.Reader) *yamlReader {
	return &yamlReader{enclosure: enclosure{fleetBuilder: b}, cutter: newListCutter(r)}
}

// read takes the parts as the documents of one stream, in which anchors stay
// known. If it is not nil, locate finds the line of a syntax error in an uncut file.
func (y *yamlReader) read(locate func(error) error) {
	dec := yaml.NewDecoder(y.cutter)
	for part := 0; !y.givenUp(); part++ {
		root, err := nextDocument(dec)
		y.shift = min(part, y.cutter.cuts)
		switch {
		case errors.Is(err, io.EOF) && part == 0:
			y.fail(errEmpty())
		case errors.Is(err, io.EOF):
		case y.cutter.tooManyValues():
			y.fail(errTooManyValues(0))
		case err != nil && y.cutter.cuts == 0 && locate != nil:
			y.fail(locate(err))
		case err != nil:
			line, cause := splitYAMLError(err)
			y.failf(max(line-y.shift, 0), "", "%s, on this line or below", cause)
		case part > y.cutter.cuts:
			y.failf(root.Line-y.shift, "", "%s", secondDocument)
		case y.readPart(root, part == 0):
			continue
		}
		return
	}
}

// readPart reports whether to go on with the next.
func (y *yamlReader) readPart(root *yaml.Node, isFirst bool) bool {
	if err := checkValues(root); err != nil {
		y.fail(err)
		return false
	}
	if isFirst && root.Kind == yaml.MappingNode {
		data, err := transcode(root)
		if err != nil {
			y.fail(err)
			return false
		}
		y.enclosed = y.isEnclosure(data, true)
		if !y.enclosed && isListed(data) {
			return y.items([]*yaml.Node{root})
		}
	}
	switch {
	case root.Kind == yaml.SequenceNode:
		return y.items(root.Content)
	case root.Kind == yaml.MappingNode && y.enclosed:
		return y.members(root)
	}
	y.failf(root.Line-y.shift, "", "%s", wantList)
	return false
}

// members reads the list among some keys and values of an enclosure.
func (y *yamlReader) members(object *yaml.Node) bool {
	for i := 0; i < len(object.Content); i += 2 {
		key, value := object.Content[i], unalias(object.Content[i+1])
		if value.Kind == yaml.SequenceNode && (!y.enter(key.Value, key.Line-y.shift) || !y.items(value.Content)) {
			return false
		}
	}
	return true
}

// items reads runtimes, and reports whether to go on.
func (y *yamlReader) items(items []*yaml.Node) bool {
	var t transcoder
	for _, item := range items {
		// Aliases may add as much as a policy's, and a multiple of a large file.
		budget := min(maxDocumentSize+8*y.cutter.size, 2*maxFleetSize) - y.spent
		t = transcoder{out: t.out[:0], line: item.Line, budget: int(min(budget, maxDocumentSize))}
		if err := t.value(item, 1); err != nil {
			fault := faultsOf(err)[0]
			y.failf(fault.Line-y.shift, "", "%s", fault.Message)
		} else {
			y.readObject(t.out, item.Line-y.shift)
		}
		if t.withinLimits(0) != nil || y.givenUp() {
			return false
		}
		y.spent += int64(len(t.out) + t.merged)
	}
	return true
}
