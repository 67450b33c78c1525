package config

import (
	"bufio"
	"bytes"
	"io"
)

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

	partSize, partValues int // since the last cut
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
		if c.tooManyValues() {
			return 0, errTooManyValues(0)
		}
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

func (c *listCutter) tooManyValues() bool { return c.partValues > maxYAMLValues }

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
