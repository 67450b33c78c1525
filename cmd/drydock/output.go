package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"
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

// writeJSON writes a result for programs. People look at it too, so it also
// escapes what JSON allows and a terminal obeys.
func writeJSON(w io.Writer, result any) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(result); err != nil {
		return err
	}
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	for rest := buf.Bytes(); len(rest) > 0; {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && steersTerminal(r) })
		if i < 0 {
			_, _ = out.Write(rest)
			break
		}
		r, size := utf8.DecodeRune(rest[i:])
		fmt.Fprintf(out, `%s\u%04x`, rest[:i], r)
		rest = rest[i+size:]
	}
	return out.Flush()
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
