package config

import (
	"bufio"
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
	newYAMLReader(b, bytes.NewReader(text)).read(func(err error) error {
		commentOutVersion(text)
		return yamlSyntaxFault(text, err)
	})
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
		case y.cutter.tooManyValues:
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
		if y.enclosed = y.isEnclosure(data, true); !y.enclosed && isListed(data) {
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

// listCutter passes YAML on, with "---" put between items of a long block list
// that is at the top, or directly under a key there. A cut that falls inside
// quotes or brackets makes the parser fail, so it never changes the meaning.
type listCutter struct {
	lines   *bufio.Reader
	pending []byte // what is left to pass on of the current line
	size    int64  // of the text so far
	cuts    int

	began    bool // a line with content has been seen
	afterKey bool // the last such line was at the top, and was no item
	underKey bool // the list is an enclosure's
	indent   int  // of the list's items, or -1 outside the list
	listCut  bool // the list has been cut

	partSize, partValues int
	tooManyValues        bool
}

func newListCutter(r io.Reader) *listCutter {
	return &listCutter{lines: bufio.NewReader(r), indent: -1}
}

func (c *listCutter) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		line, err := c.lines.ReadBytes('\n')
		if len(line) == 0 {
			return 0, err
		}
		c.pending = c.pass(line)
		if c.tooManyValues = c.partValues > maxYAMLValues; c.tooManyValues {
			return 0, errTooManyValues(0)
		}
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

// pass returns a line, with a cut before it if one is due.
func (c *listCutter) pass(line []byte) []byte {
	if !c.began {
		commentOutVersion(line)
	}
	c.size += int64(len(line))
	if c.cutsBefore(line) {
		c.cuts++
		c.partSize, c.partValues = 0, 0
		line = append([]byte("---\n"), line...)
	}
	c.partSize += len(line)
	c.partValues += estimateValues(line)
	return line
}

func (c *listCutter) cutsBefore(line []byte) bool {
	content := bytes.TrimLeft(line, " ")
	column := len(line) - len(content)
	if first := bytes.TrimSpace(content); len(first) == 0 || first[0] == '#' || first[0] == '%' || bytes.HasPrefix(line, []byte("---")) {
		return false
	}
	item, began, afterKey := isItem(content), c.began, c.afterKey
	c.began, c.afterKey = true, column == 0 && !item
	switch {
	case item && c.indent < 0 && (!began || afterKey):
		c.indent, c.underKey = column, began
	case item && column == c.indent && c.partSize >= smallYAML:
		c.listCut = true
		return true
	case c.afterKey && c.underKey:
		// The enclosure goes on. After a cut, its keys cannot follow the items in one part.
		wasCut := c.listCut
		c.indent, c.listCut = -1, false
		return wasCut
	}
	return false
}

func isItem(content []byte) bool {
	return len(content) > 0 && content[0] == '-' && (len(content) == 1 || bytes.IndexByte([]byte(" \t\r\n"), content[1]) >= 0)
}
