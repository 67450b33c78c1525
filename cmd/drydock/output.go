package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// steersTerminal reports whether r could move the cursor, begin an escape
// sequence or reorder the text around it.
func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// safe makes a user's text one line that a terminal only shows, by writing
// whatever could steer it as an escape such as \x1b.
func safe(text string) string {
	text = strings.ToValidUTF8(text, string(utf8.RuneError))
	if !strings.ContainsFunc(text, steersTerminal) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if steersTerminal(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// safeLines is safe for text that may have several lines.
func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = safe(line)
	}
	return strings.Join(lines, "\n")
}

// table aligns rows in columns, and makes every cell safe.
type table struct{ w *tabwriter.Writer }

func newTable(w io.Writer, header ...string) table {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	t.row(header...)
	return t
}

func (t table) row(cells ...string) {
	line := make([]string, len(cells))
	for i, cell := range cells {
		line[i] = safe(cell)
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(line, "\t"), "\t"))
}

func (t table) flush() error { return t.w.Flush() }

// localTime shows t to a person in a zone, or "-" if t is absent.
func localTime(t time.Time, zone *time.Location) string {
	switch t = t.In(zone); {
	case t.IsZero():
		return "-"
	case t.Second() != 0:
		return t.Format("Mon 2006-01-02 15:04:05 MST")
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}

// plural gives "1 error" or "2 errors".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// lastLine shortens a message of several lines to its last, where programs
// say what went wrong, and that to a number of columns.
func lastLine(text string, columns int) string {
	if i := strings.LastIndexByte(text, '\n'); i >= 0 {
		text = "… " + strings.TrimSpace(text[i+1:])
	}
	return shorten(safe(text), columns)
}

// shorten cuts text to a number of a terminal's columns.
func shorten(text string, columns int) string {
	used, fits := 0, 0
	for i, r := range text {
		if used < columns {
			fits = i
		}
		if used++; r >= 0x1100 && isWide(r) {
			used++
		}
		if used > columns {
			return text[:fits] + "…"
		}
	}
	return text
}

func isWide(r rune) bool {
	kind := width.LookupRune(r).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}

// indented is safe text whose further lines cannot pass for the program's own.
func indented(text string) string { return strings.ReplaceAll(safeLines(text), "\n", "\n    ") }
