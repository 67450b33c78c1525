package main

import (
	"strconv"
	"strings"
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

// bothEnds shortens a message to a number of columns. Of several lines it keeps
// the first and the last, since a program may say what went wrong in either.
func bothEnds(text string, columns int) string {
	first, rest, several := strings.Cut(text, "\n")
	if !several {
		return shorten(safe(text), columns)
	}
	last := " … " + safe(strings.TrimSpace(rest[strings.LastIndexByte(rest, '\n')+1:]))
	first = shorten(safe(first), max(columns/2, columns-displayWidth(last)))
	return shorten(first+last, columns)
}

// shorten cuts text to a number of a terminal's columns.
func shorten(text string, columns int) string {
	used, fits := 0, 0
	for i, r := range text {
		if used < columns {
			fits = i
		}
		used += runeWidth(r)
		if used > columns {
			return text[:fits] + "…"
		}
	}
	return text
}

// displayWidth is how many of a terminal's columns safe text takes.
func displayWidth(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.Is(unicode.Mn, r): // An accent lies on the letter before it.
		return 0
	case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

// indented is safe text whose further lines cannot pass for the program's own.
func indented(text string) string { return strings.ReplaceAll(safeLines(text), "\n", "\n    ") }
