package config

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/document"
)

// table reads the rows of CSV or TSV.
type table struct {
	*fleetBuilder
	names      []string   // the header, trimmed
	uses       [][]column // what each cell is for, which may be several things
	named      int        // the cells that a row needs to reach the last column with a name
	id         int
	rows       int // read so far, below the header
	inUse      columnSet
	lowerNames map[string]bool
	// The first row's, which any row that is wider than the header must match.
	width, widthLine int
}

func (b *fleetBuilder) readTable(text []byte) {
	h, err := findHeader(text, idColumn(b.fields.path(idRole)))
	if err != nil {
		b.fail(err)
		return
	}
	body, err := tightenQuotes(text[h.offset:], h.separator, h.line)
	if err != nil {
		b.fail(err)
		return
	}
	// Growing step by step would need the fleet's memory twice. The cap is for
	// files of empty lines.
	rows := min(bytes.Count(body, []byte{'\n'}), len(body)/8, 2_000_000)
	b.fleet, b.lines = slices.Grow(b.fleet, rows), make(map[string]int32, rows)

	t, r := table{fleetBuilder: b, inUse: columnSet{}, lowerNames: map[string]bool{}}, newCSVReader(body, h.separator)
	for !b.givenUp() {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			b.fail(err)
			return
		}
		line, _ := r.FieldPos(0)
		if line += h.line - 1; t.names != nil {
			t.row(cells, line)
		} else if t.header(cells, line); len(b.faults) > 0 {
			return
		}
	}
}

// newCSVReader reads text that [tightenQuotes] has passed, so the only quotes
// left for LazyQuotes are those inside a cell, as in 19" rack.
func newCSVReader(text []byte, separator byte) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = rune(separator), -1, true, true
	return r
}

func (t *table) header(cells []string, line int) {
	t.uses = make([][]column, len(cells))
	for i, cell := range cells {
		name := trim(cell)
		t.names = append(t.names, name)
		if name == "" {
			continue
		}
		t.named = i + 1
		t.lowerNames[strings.ToLower(name)] = true
		if err := t.assign(i); err != nil && !t.givenUp() {
			t.failf(line, document.KeyPlace("", name), "%v", err)
		}
		if slices.ContainsFunc(t.uses[i], func(c column) bool { return c.role == idRole }) {
			t.id = i
		}
	}
	for _, f := range t.fields {
		if !f.found {
			t.failf(line, "", "%s: there is no such column; the columns are %s", fieldFlag(f.Name, f.Path), listNames(t.names[:t.named]))
		}
	}
}

// assign settles what a column is for: the fields that name it, or else what its heading says.
func (t *table) assign(i int) error {
	name := t.names[i]
	for _, f := range t.fields {
		if !sameHeading(name, f.Path) {
			continue
		}
		if f.found {
			return errors.New("two columns have this name; rename or remove one of them")
		}
		f.found = true
		t.uses[i] = append(t.uses[i], f.column)
	}
	if t.uses[i] != nil {
		return nil
	}
	c := t.column(name)
	t.uses[i] = []column{c}
	return t.inUse.add(c, name)
}

func (t *table) row(cells []string, line int) {
	for i := range cells {
		cells[i] = cellText(cells[i])
	}
	isRepeatedHeader := len(cells) >= t.named && slices.Equal(cells[:t.named], t.names[:t.named])
	if filled(cells) == 0 || isRepeatedHeader || t.isDecoration(cells) {
		return
	}
	t.rows++
	if t.dropRowNumber(cells); !t.fits(cells, line) {
		return
	}
	if t.isHeader(cells) {
		t.failf(line, "", "this is a second header, unlike the first; give all rows the same columns, under one header")
		return
	}
	if cause := doubtID(cells[t.id]); cause != "" {
		t.failf(line, "", "the id %s %s", document.Quote(cells[t.id]), cause)
		return
	}
	for i, cell := range cells[:t.named] {
		for _, c := range t.uses[i] {
			var err error
			if c.role == labelsRole {
				err = t.setPairs(cell, c.rank)
			} else {
				err = t.set(c, cell)
			}
			if err != nil {
				t.failf(line, document.KeyPlace("", t.names[i]), "%v", err)
			}
		}
	}
	t.finish(line)
}

// cellText trims a cell, and unwraps ="007", with which exports keep a
// spreadsheet from dropping the zeros.
func cellText(cell string) string {
	cell = trim(cell)
	if inner, ok := strings.CutPrefix(cell, `="`); ok && strings.HasSuffix(inner, `"`) && strings.Count(inner, `"`) == 1 {
		return trim(inner[:len(inner)-1])
	}
	return cell
}

// isDecoration reports whether cells are the line that Markdown and SQL shells
// draw below a header, or the count that psql prints below the rows.
func (t *table) isDecoration(cells []string) bool {
	if t.rows == 0 && !slices.ContainsFunc(cells, func(cell string) bool { return strings.Trim(cell, "-+:= ") != "" }) {
		return true
	}
	return strings.HasPrefix(cells[0], "(") && filled(cells) == 1 &&
		strings.Replace(cells[0], "rows", "row", 1) == fmt.Sprintf("(%d row)", t.rows)
}

// dropRowNumber empties a first column with no name that only counts the rows,
// from 0 as pandas does or from 1 as R does.
func (t *table) dropRowNumber(cells []string) {
	if t.names[0] == "" && (cells[0] == strconv.Itoa(t.rows-1) || cells[0] == strconv.Itoa(t.rows)) {
		cells[0] = ""
	}
}

// isHeader reports whether cells are all names of the header's columns.
func (t *table) isHeader(cells []string) bool {
	isValue := func(cell string) bool { return cell != "" && !t.lowerNames[strings.ToLower(cell)] }
	return !slices.ContainsFunc(cells, isValue) && filled(cells) > 1
}

// fits refuses a row whose cells may have slipped into other columns.
func (t *table) fits(cells []string, line int) bool {
	const slipped = "the row has %d cells and the header has %d; put a value that has the separator in double quotes"
	if len(cells) < t.named {
		t.failf(line, "", "the row has only %d of the header's %d cells; give it a separator for each empty one", len(cells), t.named)
		return false
	}
	for i, cell := range cells {
		switch {
		case cell == "":
		case i >= len(t.names):
			t.failf(line, "", slipped, len(cells), len(t.names))
			return false
		case t.names[i] == "":
			t.failf(line, "", "%s is in column %d, which has no name in the header", document.Quote(cell), i+1)
			return false
		}
	}
	switch width := len(cells); {
	case t.width == 0:
		t.width, t.widthLine = width, line
	case width > t.width && width > len(t.names):
		t.failf(line, "", slipped, width, len(t.names))
		return false
	case width < t.width && t.width > len(t.names):
		t.failf(t.widthLine, "", slipped, t.width, len(t.names))
		t.width = width
	}
	return true
}

var (
	spreadsheetError = regexp.MustCompile(`^#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|#+)$`)
	roundedNumber    = regexp.MustCompile(`^\d([.,]\d+)?E\+\d\d$`)
	totalRow         = regexp.MustCompile(`(?i)^(grand |sub)?totals?(:.*)?$`)
)

// doubtID says why a cell is more likely something else than a runtime's ID.
func doubtID(id string) string {
	switch {
	case id == "" || len(id) > maxNameSize:
	case strings.HasPrefix(id, "# "):
		return "looks like a comment, and a table has none below its header; remove the row"
	case id[0] == '#' && spreadsheetError.MatchString(id):
		return "is a spreadsheet's error"
	case strings.Contains(id, "E+") && roundedNumber.MatchString(id):
		return "is a number that a spreadsheet has rounded; format the column as text and export it again"
	case strings.IndexByte("gGsStT", id[0]) >= 0 && totalRow.MatchString(id):
		return "looks like a row of totals; remove the row"
	}
	return ""
}

// setPairs reads a cell of labels as kubectl shows them: "plan=trial,region=eu".
func (t *table) setPairs(cell string, r rank) error {
	seen := columnSet{}
	for pair := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == ',' || r == ';' }) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("want labels such as plan=trial,region=eu, not %s", document.Quote(cell))
		}
		c := t.label(key, r)
		if name, ok := t.inUse[c.identity]; ok && r == topLevelRank {
			seen[c.identity] = name
		}
		if err := errors.Join(seen.add(c, trim(key)), t.set(c, value)); err != nil {
			return err
		}
	}
	return nil
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if trim(cell) != "" {
			n++
		}
	}
	return n
}

// tightenQuotes drops the spaces around quoted cells, in place, and refuses
// quotes that do not pair up. encoding/csv can drop only leading spaces, and
// takes the tabs between empty cells with them.
func tightenQuotes(text []byte, separator byte, firstLine int) ([]byte, error) {
	const maxCells = 1 << 16
	out, line, cells := text[:0], firstLine, 0
	isPadding := func(c byte) bool { return (c == ' ' || c == '\t') && c != separator }
	endsCell := func(i int) bool { return i == len(text) || text[i] == separator || text[i] == '\n' }
	for i := 0; i <= len(text); i++ {
		for i < len(text) && isPadding(text[i]) {
			i++
		}
		start := i
		quoted := i < len(text) && text[i] == '"'
		if quoted {
			if i = closingQuote(text, i); i < 0 {
				return nil, faultf(line, "a cell opens a double quote that is never closed")
			}
		}
		for !quoted && !endsCell(i) {
			i++
		}
		lines := 0
		if quoted {
			lines = bytes.Count(text[start:i], []byte{'\n'})
		}
		out = append(out, text[start:i]...)
		for i < len(text) && isPadding(text[i]) {
			i++
		}
		if !endsCell(i) {
			return nil, faultf(line, `a quoted cell goes on after its closing quote; close every quote, and write one inside a cell as ""`)
		}
		if line, cells = line+lines, cells+1; cells > maxCells {
			return nil, faultf(line, "the row has more cells than the limit of %d", maxCells)
		}
		if i < len(text) {
			if out = append(out, text[i]); text[i] == '\n' {
				line, cells = line+1, 0
			}
		}
	}
	return out, nil
}

// closingQuote returns the end of the quoted cell that begins at i, or -1.
func closingQuote(text []byte, i int) int {
	for i < len(text) && text[i] == '"' {
		n := bytes.IndexByte(text[i+1:], '"')
		if n < 0 {
			return -1
		}
		i += n + 2
	}
	return i
}
