package config

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

const (
	separators = ",;\t|"
	// The header must be among this many of the first lines that are not empty.
	maxTitleLines = 50
	maxHeaderSize = 1 << 20
)

var separatorLine = regexp.MustCompile(`(?i)^"?sep=([\t!#-/:-@|~])"?[,;\t ]*\n?$`)

// header is where a table begins.
type header struct {
	offset, line int
	separator    byte
}

// findHeader passes over titles to the first line with a cell that names the
// ID. The separator is the one with which the line has such a cell.
func findHeader(text []byte, id idColumn) (header, error) {
	candidates, h, titles := separators, header{}, 0
	var above []byte
	var names, widest []string
	for line := range bytes.Lines(text) {
		h.line++
		switch {
		case titles > maxTitleLines || len(line) > maxHeaderSize:
			return h, id.errNoHeader(names, widest)
		case len(bytes.Trim(line, separators+" \n")) == 0:
		case separatorLine.Match(line):
			candidates = string(separatorLine.FindSubmatch(line)[1])
		default:
			titles++
			var cells []string
			for _, separator := range []byte(candidates) {
				split := splitLine(line, separator)
				if len(split) > len(cells) && slices.ContainsFunc(split, id.isNamedBy) {
					cells, h.separator = split, separator
				}
				if filled(split) > filled(widest) {
					widest = split
				}
				names = append(names, split[:min(len(split), 100)]...)
			}
			if cells != nil {
				return h, checkAbove(above, line, cells, h)
			}
		}
		h.offset, above = h.offset+len(line), line
	}
	return h, id.errNoHeader(names, widest)
}

// idColumn is the heading that a [Field] gives the ID, or "" for the usual ones.
type idColumn string

func (id idColumn) isNamedBy(cell string) bool {
	if id != "" {
		return sameHeading(cell, string(id))
	}
	return roles[strings.ToLower(trim(cell))] == idRole
}

func sameHeading(a, b string) bool { return strings.EqualFold(fold(trim(a)), fold(trim(b))) }

// errNoHeader is given all the cells that were tried, and those of the likeliest header.
func (id idColumn) errNoHeader(names, likeliest []string) error {
	var columns []string
	for _, cell := range likeliest {
		if name := trim(cell); name != "" {
			columns = append(columns, name)
		}
	}
	if id != "" {
		return faultf(0, "no header has a column named %s; the columns are %s", document.Quote(string(id)), listNames(columns))
	}
	hint := onlyNear("runtimeID", names)
	if i := slices.IndexFunc(names, func(name string) bool {
		return len(name) < 32 && !strings.ContainsAny(name, separators) && strings.HasSuffix(strings.ToLower(name), "id")
	}); hint == "" && i >= 0 {
		hint = onlyNear(names[i], names[i:i+1])
	}
	return faultf(0, `no header has a column named "id" or "runtimeID"%s; the columns are %s: %s`, hint, listNames(columns), showIDFlag(columns))
}

// checkAbove refuses a header right below a row that is as full. It may be a
// runtime in Indonesia, in a table with no id column, and then the rows above
// it would be lost as titles.
func checkAbove(above, line []byte, cells []string, h header) error {
	spaced := []byte{h.separator, ' '}
	isProse := bytes.Contains(above, spaced) && !bytes.Contains(line, spaced) || bytes.HasPrefix(above, []byte("#"))
	if n := filled(cells); n < 2 || isProse || separatorLine.Match(above) || filled(splitLine(above, h.separator)) < n {
		return nil
	}
	return faultf(h.line, `this is the first row with "id" in it, but the row above looks like a header or a runtime; `+
		`name the header's id column, or put an empty line below the title`)
}

// splitLine returns the cells of one line, or nil if its quotes do not fit the separator.
func splitLine(line []byte, separator byte) []string {
	tight, err := tightenQuotes(bytes.Clone(line), separator, 0)
	if err != nil {
		return nil
	}
	cells, _ := newCSVReader(tight, separator).Read()
	return cells
}
